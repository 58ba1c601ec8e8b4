"""A player's side of the protocol, with no socket in it: wakes go in, and replies come out."""

import copy
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from unspoken.agents.adapter import GroupAdapter, IllegalArmError, PlainAdapter
from unspoken.agents.agent import Agent
from unspoken.agents.code import Code
from unspoken.agents.sharing import SharingError, Watch, generator_error, generator_states, seed_generators
from unspoken.agents.tracebacks import explain
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.messages import RECORD, Failure, ProtocolError, Reply, Wake, encode


class Player(ExitStack):
    """Loads its agent at the first wake. Close it to unload the agent's modules.

    With `watch_sharing`, it fails if a user's trials could affect each other.
    """

    def __init__(
        self, briefings: Sequence[Briefing], code: Code, params: Mapping[str, Any], watch_sharing: bool = True
    ) -> None:
        super().__init__()
        self._briefings, self._code, self._params = briefings, code, params
        self._adapter: GroupAdapter | PlainAdapter | None = None
        self._watching = watch_sharing and len(briefings) > 1 and not code.is_built_in
        self._watch: Watch | None = None
        self._wakes = 0

    def answer(self, wake: Wake) -> bytes:
        """The encoded `Reply` or `Failure`."""
        round = wake.round
        try:
            adapter = self._adapter or self._load()
            if wake.keys:
                round -= 1
                adapter.learn(wake)
                round += 1
            learnt = len(adapter.recorded) if wake.keys else 0
            orders = adapter.order(wake) if wake.cells else (1, b"", b"")
            if self._watch:
                self._wakes += 1
                if self._wakes.bit_count() == 1 or round == self._briefings[0].rounds:
                    self._watch.check()
            records = _take_records(adapter.recorded, learnt) if adapter.recorded else ("", b"")
            return encode(Reply(*orders, *records))
        except (SharingError, ProtocolError) as error:
            return encode(Failure(round, -1, str(error)))
        except IllegalArmError as error:
            cause = str(error)
        except (Exception, SystemExit) as error:
            cause = f"its agent raised an exception.\n{explain(error)}"
        return encode(Failure(round, self._adapter.trial if self._adapter else -1, cause))

    def _load(self) -> GroupAdapter | PlainAdapter:
        # Seeded first, because a module may draw while it is imported.
        if not self._code.is_built_in:
            seed_generators(self._briefings[0].private_seed)
        seeded = generator_states() if self._watching else {}
        kind = self.enter_context(self._code.loaded())
        if self._watching:
            self._check_import(seeded)
            # A group's one instance holds all its trials anyway.
            self._watch = Watch(*_own_code(self._code, kind)) if issubclass(kind, Agent) else Watch([], [])
            self._watch.check()
        if issubclass(kind, Agent):
            self._adapter = PlainAdapter(self._briefings, lambda briefing: self._make(kind, briefing))
        else:
            self._adapter = GroupAdapter(self._briefings, kind(self._briefings, **self._params))
        return self._adapter

    def _make(self, kind: Any, briefing: Briefing) -> Agent:
        if self._watch and briefing is self._briefings[1]:
            self._watch.check()  # it takes in the modules that the first trial has imported
        agent: Agent = kind(briefing, **copy.deepcopy(self._params))
        return agent

    def _check_import(self, seeded: dict[str, int]) -> None:
        """What a module draws as it is imported would follow from the seed of whichever trial leads the group.

        A library's draws, and those after the module has set a seed, do no harm. A second import tells them apart.
        """
        first = generator_states()
        if all(first[name] == state for name, state in seeded.items()):
            return
        seed_generators(self._briefings[1].private_seed)
        reseeded = generator_states()
        with self._code.loaded():
            for name, state in generator_states().items():
                if state not in (first[name], reseeded[name]):
                    raise generator_error(name)


def _own_code(code: Code, kind: type) -> tuple[set[str], list[type]]:
    """The user's modules and classes, those of an installed package of agents included."""
    classes = [base for base in kind.__mro__ if issubclass(base, Agent) and not base.__module__.startswith("unspoken.")]
    packages = {base.__module__.partition(".")[0] for base in classes if code.pickled is None} - sys.stdlib_module_names
    return {*code.sources, *(name for name in list(sys.modules) if name.partition(".")[0] in packages)}, classes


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
