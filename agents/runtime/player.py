"""A player's side of the protocol, with no socket in it: wakes go in, and replies come out."""

import copy
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from unspoken.agents.agent import Agent
from unspoken.agents.errors import IllegalArmError, PullError, RefusalError
from unspoken.agents.grouped import GroupAgent
from unspoken.agents.index import Index
from unspoken.agents.runtime.adapters.choice import Adapter, adapter_for
from unspoken.agents.runtime.adapters.scripts import ScriptAdapter
from unspoken.agents.runtime.code import Code
from unspoken.agents.runtime.sharing import (
    SharingCheck,
    SharingError,
    generator_error,
    generator_states,
    seed_generators,
)
from unspoken.agents.runtime.tracebacks import explain
from unspoken.agents.script import Script
from unspoken.agents.vector import VectorAgent
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.messages import DATE, RECORD, Failure, ProtocolError, Reply, Wake, encode, read_array


class Player:
    """Loads its agent at the first wake. Close it to unload the agent's modules.

    With `watch_sharing`, it fails if a user's trials could affect each other.
    """

    def __init__(
        self, briefings: Sequence[Briefing], code: Code, params: Mapping[str, Any], watch_sharing: bool = True
    ) -> None:
        self._modules = ExitStack()
        self._briefings, self._code, self._params = briefings, code, params
        self._adapter: Adapter | None = None
        self._watching = watch_sharing and len(briefings) > 1 and not code.is_built_in
        self._sharing: SharingCheck | None = None
        self._estimator: Any = None
        self._seconds = self._cpu_at_load = 0.0

    def answer(self, wake: Wake, debug: bool = False) -> bytes:
        """The encoded `Reply` or `Failure`. With `debug`, the debugger stops in the agent's code."""
        round = wake.round
        try:
            adapter = self._adapter or self._load()
            began = time.perf_counter()
            if wake.keys:
                round -= 1
                adapter.learn(wake)
                round += 1
            learnt = len(adapter.recorded) if wake.keys else 0
            orders = (1, b"", b"") if not wake.cells else _debugged(adapter, wake) if debug else adapter.order(wake)
            self._seconds += time.perf_counter() - began
            last = round == self._briefings[0].rounds
            if self._sharing and last:
                self._sharing.check()
            elif self._sharing:
                self._sharing.check_often()
            records = _take_records(adapter.recorded, learnt) if adapter.recorded else ("", b"")
            return encode(tuple.__new__(Reply, (*orders, *records, self._seconds_spent() if last else 0.0)))
        except (SharingError, ProtocolError) as error:
            return encode(Failure(round, -1, str(error)))
        except IllegalArmError as error:
            cause = str(error)
        except RefusalError as error:
            cause = f"its agent cannot play: {error}"
        except PullError as error:
            cause = f"its script cannot be played.\n{explain(error)}"
        except (Exception, SystemExit) as error:
            cause = f"its agent raised an exception.\n{explain(error)}"
        trial = self._adapter.trial if self._adapter else -1
        ahead = read_array(wake.clocks, "<i8").item(trial) - wake.round if wake.clocks and trial >= 0 else 0
        return encode(Failure(round + ahead, trial, cause))

    def close(self) -> None:
        self._modules.close()

    def _load(self) -> Adapter:
        # Seeded first, because a module may draw while it is imported.
        if not self._code.is_built_in:
            seed_generators(self._briefings[0].private_seed)
        seeded = generator_states() if self._watching else {}
        kind = self._modules.enter_context(self._code.loaded(self._imported))
        self._estimator = self._code.estimator and self._code.estimator.load()
        if self._watching:
            self._check_import(seeded)
            # A group's one instance holds all its trials anyway.
            self._sharing = (
                SharingCheck([], [])
                if issubclass(kind, GroupAgent | VectorAgent)
                else SharingCheck(*_own_code(self._code, kind, self._estimator))
            )
            self._sharing.check()
        self._adapter = adapter_for(kind, self._briefings, self._params_of)
        self._cpu_at_load = time.process_time()
        return self._adapter

    def _imported(self) -> None:
        """A module that is imported during play is watched from before any trial can change it."""
        if self._sharing:
            self._sharing.check()

    def _seconds_spent(self) -> float:
        """The CPU clock is too slow to read at every wake, but it bounds what waiting for a core adds to the other."""
        return min(self._seconds, time.process_time() - self._cpu_at_load)

    def _params_of(self, trial: int) -> dict[str, Any]:
        """Each trial has its own copy."""
        if self._sharing and trial == 1:
            self._sharing.check()  # before a second trial could undo what the first has changed
        params = copy.deepcopy(dict(self._params)) if self._params else {}
        return params | {"estimator": self._estimator} if self._estimator else params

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


def _debugged(adapter: Adapter, wake: Wake) -> tuple[int, bytes, bytes]:
    from unspoken.agents.runtime.debugger import stop_at_next_decision, stop_in

    if not isinstance(adapter, ScriptAdapter):
        stop_at_next_decision()
        return adapter.order(wake)
    orders = adapter.order(wake)
    stop_in(adapter.cells[read_array(wake.states, "<i4")[0]].generator)
    return orders


def _own_code(code: Code, kind: type, estimator: type | None) -> tuple[set[str], list[type]]:
    """The user's modules and classes, those of an installed package of agents included."""
    classes = [base for base in kind.__mro__ if issubclass(base, Agent | Script | Index)] + [*filter(None, [estimator])]
    classes = [base for base in classes if not base.__module__.startswith("unspoken.")]
    by_name = code.pickled is None and not (code.estimator and code.estimator.pickled)
    installed = [base.__module__ for base in classes if by_name and base.__module__ not in code.sources]
    packages = {module.partition(".")[0] for module in installed} - sys.stdlib_module_names
    return {*code.sources, *(name for name in list(sys.modules) if name.partition(".")[0] in packages)}, classes


def _take_records(records: list[Any], learnt: int) -> tuple[str, bytes]:
    """Empties the list. Its first `learnt` entries belong to the round just observed, and the rest to this one,
    unless they give a round of their own."""
    names: dict[str, int] = {}
    rows = []
    for place, (trial, name, value, *date) in enumerate(records):
        if date:
            rows.append((0, 0, DATE, date[0]))
        rows.append((trial, names.setdefault(name, len(names)), place >= learnt, value))
    records.clear()
    for name in names:
        if not isinstance(name, str) or not name.isprintable():
            raise TypeError(f"record takes a name, as one line of text, and then a number; got the name {name!r}")
    return "\n".join(names), np.array(rows, RECORD).tobytes()
