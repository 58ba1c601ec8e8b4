"""Finds what a class from a script or a notebook would bring along, and refuses all but code and constants.

It goes by type alone, because nothing shows what a value was computed from.
"""

import dataclasses
import dis
import functools
import inspect
import linecache
import logging
import os
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from unspoken.launch.errors import InputError
from unspoken.launch.usercode.installed import is_library
from unspoken.launch.usercode.sources import is_importable

_SCALARS = (type(None), bool, int, float, complex, str, np.number, np.bool_, Enum, logging.Logger)
# What Python itself and named tuples keep in a class, besides names with two underscores.
_MACHINERY = ("_abc_impl", "_fields")
CACHED = type(functools.cache(len))


class CapturedValues:
    """Visits all that would be pickled with a class. `modules` are imported by name, and `lines` serve tracebacks."""

    def __init__(self, root: type, trusted: bool) -> None:
        self._root, self._trusted, self._seen = root, trusted, dict[int, object]()
        self.modules: set[str] = set()
        self.lines: dict[str, dict[int, str]] = {}
        self._visit(root.__name__, root, checked=False)

    def _visit(self, name: str, value: Any, checked: bool = True) -> None:
        """A value that is not `checked` may be data."""
        if isinstance(value, _SCALARS) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, ModuleType):
            if value.__name__ == "__main__":
                self._refuse(name, value)
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self._visit_definition(value)
        elif isinstance(value, staticmethod | classmethod):
            self._visit(name, value.__func__)
        elif isinstance(value, CACHED) or _is_compiled(value):
            self._visit(name, value.__wrapped__)
        elif isinstance(value, property):
            for function in (value.fget, value.fset, value.fdel):
                self._visit(name, function)
        elif hasattr(value, "func") and hasattr(value, "attrname"):  # a cached property
            self._visit(name, value.func)
        elif checked and not (_is_library_object(value) or global_generator(value)):
            self._refuse(name, value)

    def _visit_definition(self, value: type | FunctionType) -> None:
        if is_importable(value):
            self.modules.add(value.__module__)
        elif isinstance(value, EnumType):
            for content in (member.value for member in cast(type[Enum], value)):
                self._visit(value.__name__, content, checked=not _is_constant(content))
        elif isinstance(value, type):
            for base in value.__bases__:
                self._visit(base.__name__, base)
            attributes = dict(vars(value))
            for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
                given = (entry for entry in (field.default, field.default_factory) if entry is not dataclasses.MISSING)
                attributes[field.name] = next(given, None)
            for name, attribute in attributes.items():
                internal = name in _MACHINERY or name.startswith("__") or inspect.isdatadescriptor(attribute)
                self._visit(f"{value.__name__}.{name}", attribute, checked=not internal and not _is_constant(attribute))
        else:
            self._visit_function(value)

    def _visit_function(self, function: FunctionType) -> None:
        filename = function.__code__.co_filename
        if filename == "<string>" and function.__name__.startswith("__"):  # written by dataclasses
            return
        if os.path.isfile(filename) and is_library(Path(filename)):
            self._visit(function.__name__, getattr(function, "__wrapped__", None))
            return
        for code in _nested(function.__code__):
            for instruction in dis.get_instructions(code):
                if instruction.opname == "IMPORT_NAME":
                    self.modules.add(instruction.argval)
                elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and instruction.argval in function.__globals__:
                    self._visit(instruction.argval, function.__globals__[instruction.argval])
            # Only the function's own lines travel: the rest of the script may hold the experiment.
            numbers = {line for _, _, line in code.co_lines() if line}
            self.lines.setdefault(filename, {}).update({line: linecache.getline(filename, line) for line in numbers})
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(_EmptyCellError):
                self._visit(name, _contents(cell))
        for default in (
            *(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).values(),
            *vars(function).values(),
        ):
            self._visit(f"a default of {function.__qualname__}", default, checked=not _is_constant(default))

    def _refuse(self, name: str, value: object) -> None:
        if not self._trusted:
            raise InputError(
                f"{self._root.__name__} uses `{name}` ({type(value).__name__}) from the script or notebook, made "
                "outside its methods. That would be copied into every player, which is how true means leak. "
                "Build it inside a method, write it in the class as a tuple, or hand it over on purpose in the team's "
                "params"
            )


class _EmptyCellError(Exception):
    """A closure's variable has no value yet."""


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        raise _EmptyCellError from None


def global_generator(value: Any) -> ModuleType | None:
    """The module, if this is one of the functions of `random` or `numpy.random`."""
    name = getattr(value, "__name__", None) if hasattr(value, "__self__") else None
    return next(
        (module for module in (random, np.random) if isinstance(name, str) and getattr(module, name, None) is value),
        None,
    )


def _is_compiled(value: object) -> bool:
    """By numba or JAX, which pickle the function and compile it again."""
    return type(value).__module__.startswith(("numba.", "jax")) and hasattr(value, "__wrapped__")


def _is_library_object(value: object) -> bool:
    """Such as np.sqrt or a typing alias, which are pickled by name and hold no data."""
    if type(value).__module__ in ("typing", "types") and not isinstance(value, type(vars(type))):
        return type(value).__name__ != "SimpleNamespace"
    home = sys.modules.get(getattr(value, "__module__", None) or "numpy")
    owner = getattr(value, "__self__", None)
    named = (
        home is not None
        and home.__name__ != "__main__"
        and getattr(home, str(getattr(value, "__name__", "")), None) is value
    )
    return named and (owner is None or isinstance(owner, ModuleType))


def _is_constant(value: object) -> bool:
    """Attributes and defaults may be tuples, which is how Python spells a constant of several numbers."""
    return isinstance(value, _SCALARS) or (type(value) is tuple and all(map(_is_constant, value)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
