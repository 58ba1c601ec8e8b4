"""A player's side of the protocol, with no socket in it: wakes go in, and replies come out."""

import random
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.agents.adapter import GroupAdapter, IllegalArmError, PlainAdapter
from unspoken.agents.agent import Agent
from unspoken.agents.code import Code
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.messages import RECORD, Failure, Reply, Wake

_MACHINERY = {str(Path(__file__).with_name(name)) for name in ("player.py", "adapter.py", "code.py", "traits.py")}


class Player(ExitStack):
    """Loads its agent at the first wake. Close it to unload the agent's modules."""

    def __init__(self, briefings: Sequence[Briefing], code: Code, params: Mapping[str, Any]) -> None:
        super().__init__()
        self._briefings, self._code, self._params = briefings, code, params
        self._adapter: GroupAdapter | PlainAdapter | None = None
        self.uses_globals = False

    def answer(self, wake: Wake) -> Reply | Failure:
        round = wake.round
        try:
            adapter = self._adapter or self._load()
            if wake.keys:
                round -= 1
                adapter.learn(wake)
                round += 1
            learnt = len(adapter.recorded) if wake.keys else 0
            orders = adapter.order(wake) if wake.cells else (1, b"", b"")
            return Reply(*orders, *(_take_records(adapter.recorded, learnt) if adapter.recorded else ("", b"")))
        except (Exception, SystemExit) as error:
            cause = (
                str(error)
                if isinstance(error, IllegalArmError)
                else f"its agent raised an exception.\n{explain(error)}"
            )
            return Failure(round, self._adapter.trial if self._adapter else -1, cause)

    def _load(self) -> GroupAdapter | PlainAdapter:
        # Seeded first, because a module may draw while it is imported.
        if self._code.sources or not self._code.module.startswith("unspoken."):
            seed = self._briefings[0].private_seed
            random.seed(seed)
            np.random.seed(divmod(seed, 2**32))
        kind = self.enter_context(self._code.loaded())
        self.uses_globals = not kind.groupable
        if issubclass(kind, Agent):
            self._adapter = PlainAdapter(self._briefings, lambda briefing: kind(briefing, **self._params))
        else:
            self._adapter = GroupAdapter(self._briefings, kind(self._briefings, **self._params))
        return self._adapter


def _take_records(records: list[tuple[int, str, float]], learnt: int) -> tuple[str, bytes]:
    """Empties the list. Its first `learnt` entries belong to the round just observed, and the rest to this one."""
    names: dict[str, int] = {}
    rows = [
        (trial, names.setdefault(name, len(names)), place >= learnt, value)
        for place, (trial, name, value) in enumerate(records)
    ]
    records.clear()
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
