"""Carries a class from a script or a notebook to the players, without the rest of that script."""

import functools
import io
import marshal
import operator
import os
import pickle
import sys
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import msgpack

from unspoken.agents.runtime.code import PYTHON, Code, Source
from unspoken.launch.errors import InputError
from unspoken.launch.usercode.captured_values import CACHED, CapturedValues, global_generator
from unspoken.launch.usercode.sources import local_sources


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # marshalled, it keeps its file's name for tracebacks
            return marshal.loads, (marshal.dumps(value),)
        if type(value).__name__ == "TypeAliasType":
            return operator.itemgetter(0), ((value.__value__,),)
        if isinstance(value, CACHED):  # without what it has cached
            return operator.call, (functools.lru_cache(**value.cache_parameters()), value.__wrapped__)
        if isinstance(value, functools.cached_property):  # without its lock
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if generator := global_generator(value):  # the player's own, and not a copy of the launcher's
            return getattr, (generator, value.__name__)
        return super().reducer_override(value)


def code_by_value(kind: type, folder: Path, trusted: bool = False) -> tuple[Code, Path]:
    """The class as `Code`, and the folder in which it should run. A `trusted` class may bring anything along."""
    script = getattr(sys.modules.get(kind.__module__), "__file__", None)
    folder = Path(script).absolute().parent if script and os.path.isfile(script) else folder
    captured = CapturedValues(kind, trusted)
    try:
        pickled = io.BytesIO()
        _Pickler(pickled).dump((kind, captured.lines))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{kind.__name__} cannot be sent to a player: {error}") from None
    sources = local_sources(captured.modules, [folder, Path.cwd()], {})
    return Code(
        "", kind.__name__.strip("<>"), sources, pickled.getvalue(), python=PYTHON, imports=tuple(captured.modules)
    ), folder


def stored_form(code: Code) -> bytes:
    """What is kept with the results. It names the class's local modules, so that nothing is unpickled to find them."""
    stored: bytes = msgpack.packb([sorted(code.sources), code.pickled, code.python])
    return stored


def stored_code(path: Path, name: str, stored: list[Path] | None) -> Code:
    try:
        modules, pickled, *python = msgpack.unpackb(path.read_bytes())
        sources: dict[str, Source] = local_sources(modules, [path.parent], {}, stored)
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path} is not a class that a run stored") from None
    return Code("", name, sources, pickled, python=next(iter(python), None))
