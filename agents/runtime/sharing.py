"""Notices when trials that share a process could affect each other, so that the run stops before it saves them.

It watches the global generators, and all that the agent's own modules and classes hold. It guards against accidents;
`verify` is what catches design.
"""

import functools
import gc
import marshal
import random
import sys
import threading
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from enum import Enum, EnumType
from queue import SimpleQueue
from types import FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np

SHARED = "which all the trials in its process share"
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_FREE_SECONDS, _SHARE_OF_TIME = 0.004, 0.005
_CACHED = type(functools.cache(len))


class SharingError(Exception):
    """The trials of a group have something in common that changes."""

    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(
            f"its agent {what}, {SHARED}, so they could affect each other. That may have begun in an earlier round. "
            f"{remedy}, or set `groupable = False` in its class to give each trial a process of its own"
        )


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(divmod(seed, 2**32))


def generator_states() -> dict[str, int]:
    states: dict[str, object] = {"random": random.getstate(), "numpy.random": np.random.get_state(legacy=False)}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy()
    return {name: SharingCheck([], []).digest(state) for name, state in states.items()}


def generator_error(name: str) -> SharingError:
    return SharingError(f"uses the global generator of `{name}`", "Make a generator from the briefing's seeds")


class SharingCheck:
    """`modules` name the agent's own, and `classes` are its own. Everything is compared with when it was first seen."""

    def __init__(self, modules: Collection[str], classes: Iterable[type]) -> None:
        self._modules, self._owners = modules, {*modules, "__main__"}
        self._wakes, self._due = 0, time.perf_counter() - _FREE_SECONDS / _SHARE_OF_TIME
        self._generators: dict[str, int] = {}
        self._holders: dict[int, tuple[str, Any]] = {}
        self._digests: dict[int, dict[str, int]] = {}
        for kind in classes:
            self._owners.add(kind.__module__)
            self._hold(f"{kind.__name__}.", kind)

    def check_often(self) -> None:
        """Call it after each wake. It checks as their count doubles, and in between for a small share of the time."""
        self._wakes += 1
        if (now := time.perf_counter()) >= self._due or self._wakes.bit_count() == 1:
            self.check()
            self._due += (time.perf_counter() - now) / _SHARE_OF_TIME

    def check(self) -> None:
        """Raises `SharingError` if anything has changed."""
        for name, state in generator_states().items():
            if self._generators.setdefault(name, state) != state:
                raise generator_error(name)
        for name in sys.modules.keys() & self._modules:
            self._hold("", vars(sys.modules[name]))
        done: set[int] = set()
        while waiting := [key for key in self._holders if key not in done]:
            for key in waiting:
                prefix, holder = self._holders[key]
                now = {name: self.digest(value) for name, value in _variables(holder)}
                before = self._digests.setdefault(key, now)
                if changed := sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name)):
                    raise SharingError(f"changes `{prefix}{changed[0]}`", "Keep that in the agent's own `self`")
            done.update(waiting)

    def digest(self, value: object) -> int:
        """A checksum of the value's state. The agent's classes and functions within it are watched by themselves."""
        checksum, waiting, seen = 0, [value], dict[int, object]()
        while waiting:
            value = waiting.pop()
            if type(value) in _SCALARS or (type(value) in (tuple, list) and set(map(type, value)) <= _SCALARS):  # type: ignore[call-overload]
                checksum = zlib.crc32(marshal.dumps(value, 2), checksum)  # type: ignore[arg-type]
            elif id(value) not in seen:
                seen[id(value)] = value
                if isinstance(value, np.ndarray) and not value.dtype.hasobject:
                    content = value.ravel("K").view(np.uint8) if value.flags.writeable else b""
                    checksum = zlib.crc32(content, checksum)  # type: ignore[arg-type]
                else:
                    waiting += self._parts(value)
        return checksum

    def _hold(self, prefix: str, holder: object) -> None:
        self._holders.setdefault(id(holder), (prefix, holder))

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType | Enum | EnumType):
            return []
        if isinstance(value, type | FunctionType):
            if value.__module__ in self._owners:
                self._hold(f"{value.__name__}." if isinstance(value, type) else f"{value.__name__}: ", value)
                if isinstance(value, FunctionType):
                    self._hold("", value.__globals__)
            return [value.__name__, vars(value).get("__wrapped__")]
        if type(value) in (tuple, list, set, frozenset):
            return [len(value), *value]
        if type(value) is dict:
            return [list(value), list(value.values())]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, GeneratorType):
            return [value.gi_frame and (value.gi_frame.f_lasti, dict(value.gi_frame.f_locals))]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, _CACHED):
            # A cache may grow, but what it hands out must stay as it is.
            for result in _cached_results(value):
                self._holders.setdefault(id(result), (f"{value.__wrapped__.__name__}", {"(…)": result}))
        if isinstance(value, ContextVar):
            return [value.get(None)]
        if isinstance(value, SimpleQueue):
            return [value.qsize()]
        if isinstance(value, threading.local):
            return [vars(value)]
        with suppress(Exception):
            if hasattr(value, "__wrapped__"):  # such as a function that numba or JAX compiles when it is first called
                return [value.__wrapped__]
            return _pickled_parts(value)
        return []


def _variables(holder: Any) -> Iterator[tuple[str, object]]:
    if isinstance(holder, FunctionType):
        code, defaults = holder.__code__, holder.__defaults__ or ()
        yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(defaults), strict=False)
        yield from (holder.__kwdefaults__ or {}).items()
        for name, cell in zip(code.co_freevars, holder.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                yield name, cell.cell_contents
    for name, value in list((holder if isinstance(holder, Mapping) else vars(holder)).items()):
        if not (name.startswith("__") and name.endswith("__") and not callable(value)) and not isinstance(
            value, ModuleType
        ):
            yield name, value


def _pickled_parts(value: Any) -> list[Any]:
    """What pickling would keep, which leaves out most libraries' internal caches."""
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return []
    _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if type(state) is dict:
        lazy = functools.cached_property
        state = {name: entry for name, entry in state.items() if not isinstance(getattr(type(value), name, None), lazy)}
    return [arguments, state or None, list(items or ()), list(pairs or ())]


def _cached_results(cached: Any) -> list[Any]:
    held = [entry for entry in gc.get_referents(cached) if entry is not vars(cached)]
    tables = [entry for entry in held if type(entry) is dict and len(entry) == cached.cache_info().currsize]
    arguments = {id(key) for table in tables for key in table} | set(map(id, tables))
    results = [*held, *(result for table in tables for result in table.values())]
    return [result for result in results if id(result) not in arguments and type(result) not in _SCALARS]
