"""Finds what a class from a script or a notebook would bring along.

Of the script's variables it may name only modules, functions, classes, and single numbers and strings.
"""

import builtins
import dataclasses
import dis
import functools
import inspect
import linecache
import logging
import os
import random
import sys
import traceback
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
_MACHINERY = ("_abc_impl", "_fields", "_field_defaults")
CACHED = type(functools.cache(len))


class CapturedValues:
    """Visits all that would be pickled with a class. `modules` are imported by name, and `lines` serve tracebacks."""

    def __init__(self, root: type, trusted: bool) -> None:
        self._root, self._trusted, self._seen = root, trusted, dict[int, object]()
        self.modules: set[str] = set()
        self.lines: dict[str, dict[int, str]] = {}
        self._read: set[tuple[str, str]] = set()  # files and qualified names of the classes whose bodies were checked
        variables = vars(sys.modules.get(root.__module__, root)).values()
        self._named = {id(value) for value in variables if type(value) in (list, dict, set)}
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
            return
        written = self._visit_body(value) if isinstance(value, type) else set()
        if isinstance(value, EnumType):
            for member in cast(type[Enum], value):
                self._visit(
                    value.__name__, member.value, checked=not self._is_plain(member.value, member.name in written)
                )
        elif isinstance(value, type):
            for base in value.__bases__:
                self._visit(base.__name__, base)
            attributes = dict(vars(value))
            for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
                given = (entry for entry in (field.default, field.default_factory) if entry is not dataclasses.MISSING)
                attributes[field.name] = next(given, None)
            for name, attribute in attributes.items():
                internal = name in _MACHINERY or name.startswith("__") or inspect.isdatadescriptor(attribute)
                self._visit(
                    f"{value.__name__}.{name}",
                    attribute,
                    checked=not internal and not self._is_plain(attribute, name in written),
                )
        else:
            self._visit_function(value)

    def _visit_body(self, kind: type) -> set[str]:
        """Visit what the class statement read from the script. Returns the names that it set from that alone."""
        script, written = vars(sys.modules.get(kind.__module__, kind)), set[str]()
        for body in _bodies(kind):
            stored, known = {"__annotations__"}, not body.co_freevars  # a function's variables are out of sight
            for instruction in (each for code in _nested(body) for each in dis.get_instructions(code)):
                action, name = instruction.opname, instruction.argval
                if action == "STORE_NAME":
                    stored.add(name)
                elif action == "LOAD_GLOBAL" or (action == "LOAD_NAME" and name not in stored):
                    self._visit(name, script.get(name))
                    known &= action == "LOAD_GLOBAL" or name in script or hasattr(builtins, name)  # or it was deleted
            if known:
                written |= stored
                self._read.add((body.co_filename, body.co_qualname))
        return written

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
        written = (filename, function.__code__.co_qualname.rpartition(".")[0]) in self._read
        for default in (
            *(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).values(),
            *vars(function).values(),
        ):
            self._visit(f"a default of {function.__qualname__}", default, checked=not self._is_plain(default, written))

    def _is_plain(self, value: Any, written: bool) -> bool:
        """Whether an attribute or a default holds only scalars: in tuples, or in lists that the class has `written`."""
        if type(value) not in (tuple, list, dict, set, frozenset) or id(value) in self._named:
            return isinstance(value, _SCALARS)
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return (written or type(value) is tuple or not value) and all(self._is_plain(item, written) for item in items)

    def _refuse(self, name: str, value: object) -> None:
        if not self._trusted:
            raise InputError(
                f"{self._root.__name__} uses `{name}` ({type(value).__name__}) from the script or notebook, made "
                "outside its methods. That would be copied into every player, which is how true means leak. "
                "Build it inside a method, or hand it over on purpose in the team's params"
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


def _bodies(kind: type) -> list[CodeType]:
    """The code of the class statement: a script's is still running, and a notebook keeps its cells' text."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    roots = [frame.f_code for frame in frames if frame.f_globals.get("__name__") == kind.__module__]
    files = {method.__code__.co_filename for method in vars(kind).values() if isinstance(method, FunctionType)}
    cells = (file for file in list(linecache.cache) if not os.path.isfile(file))
    for file in files or [file for file in cells if f"class {kind.__name__}" in "".join(linecache.getlines(file))][-1:]:
        with suppress(SyntaxError):
            roots.append(compile("".join(linecache.getlines(file)), file, "exec"))
    return [code for root in roots for code in _nested(root) if code.co_qualname == kind.__qualname__]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
