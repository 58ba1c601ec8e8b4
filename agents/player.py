"""A player's side of the protocol, with no socket in it: wakes go in, and replies come out."""

import random
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.agents.adapter import Adapter, IllegalArmError
from unspoken.agents.agent import Agent
from unspoken.agents.code import Code
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.messages import RECORD, Failure, Reply, Wake, read_array
from unspoken.protocol.orders import Orders, pack_orders
from unspoken.protocol.problems import PROBLEMS

_MACHINERY = {str(Path(__file__).with_name(name)) for name in ("player.py", "adapter.py", "code.py", "traits.py")}


class Player(ExitStack):
    """Loads its agent at the first wake. Close it to unload the agent's modules."""

    def __init__(self, briefings: Sequence[Briefing], code: Code, params: Mapping[str, Any]) -> None:
        super().__init__()
        self._briefings, self._code, self._params = briefings, code, params
        self._shows_actions = PROBLEMS[briefings[0].problem].shows_actions
        self._agent: GroupAgent | None = None
        self.uses_globals = False

    def answer(self, wake: Wake) -> Reply | Failure:
        round = wake.round
        try:
            agent = self._agent or self._load()
            records: list[tuple[Any, ...]] = []  # (trial, name, value, whether it was deciding)
            if wake.keys:
                round -= 1
                keys, rewards = read_array(wake.keys, "<i4").astype(np.intp), read_array(wake.rewards, "<f8")
                differences = read_array(wake.differences, "<i4", -1, 2) if self._shows_actions else None
                agent.observe(Observations(keys, rewards, differences, agent.joint_arms.count))
                records += [(*entry, False) for entry in agent.__dict__.pop("_recorded", ())]
                round += 1
            orders = None
            if wake.cells:
                states, cells = read_array(wake.states, "<i4"), read_array(wake.cells, "<i8")
                orders = agent.decide(Request(round, states, cells, read_array(wake.visits, "<i8")))
                if not isinstance(orders, Orders):
                    raise TypeError(f"decide must return Orders, not {type(orders).__name__}")
                records += [(*entry, True) for entry in agent.__dict__.pop("_recorded", ())]
            return Reply(*pack_orders(orders), *_pack_records(records))
        except (Exception, SystemExit) as error:
            cause = (
                str(error)
                if isinstance(error, IllegalArmError)
                else f"its agent raised an exception.\n{explain(error)}"
            )
            return Failure(round, self._agent.trial if isinstance(self._agent, Adapter) else -1, cause)

    def _load(self) -> GroupAgent:
        # Seeded first, because a module may draw while it is imported.
        if self._code.sources or not self._code.module.startswith("unspoken."):
            seed = self._briefings[0].private_seed
            random.seed(seed)
            np.random.seed(divmod(seed, 2**32))
        kind = self.enter_context(self._code.loaded())
        self.uses_globals = not kind.groupable
        if issubclass(kind, Agent):
            self._agent = Adapter(self._briefings, lambda briefing: kind(briefing, **self._params))
        else:
            self._agent = kind(self._briefings, **self._params)
        return self._agent


def _pack_records(records: list[tuple[Any, ...]]) -> tuple[str, bytes]:
    if not records:
        return "", b""
    names: dict[str, int] = {}
    rows = [(trial, names.setdefault(name, len(names)), deciding, value) for trial, name, value, deciding in records]
    for name in names:
        if not isinstance(name, str) or not name.isprintable():
            raise TypeError(f"record takes a name, as one line of text, and then a number; got the name {name!r}")
    return "\n".join(names), np.array(rows, RECORD).tobytes()


def explain(error: BaseException) -> str:
    """The traceback as the agent's author would see it, without the frames that led to their code."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if frame.filename not in _MACHINERY and not _is_plumbing(frame.filename)
    ]
    lines = "".join(report.format()).rstrip()
    if isinstance(error, MemoryError):
        lines += "\nA player's memory is capped; --memory raises the cap."
    if isinstance(error, PermissionError):
        lines += "\nA sandboxed player may read only installed libraries and its team's `files`, and write nothing."
    return lines.encode(errors="replace").decode()


def _is_plumbing(filename: str) -> bool:
    return "importlib" in filename or filename.endswith("contextlib.py")
