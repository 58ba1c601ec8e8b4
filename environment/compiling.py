"""Turns the rules into machine code with numba, once, and afterwards loads that code without numba.

Importing numba takes longer than many games do, and its dispatcher would look over every table on every call.
"""

import ctypes
import functools
import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import llvmlite.binding as llvm
import numpy as np

from unspoken.environment import tables
from unspoken.environment.tables import Book, World
from unspoken.protocol import orders

Function = TypeVar("Function", bound=Callable[..., Any])

# The pointers that a rule may take. Python passes the last two as bytes, and nothing checks their length.
Tables = Annotated[Sequence[tuple[World, Book]], "tables"]
Integers = Annotated[Sequence[int], "int64"]
Numbers = Annotated[Sequence[float], "float64"]

# Nothing in the rules allocates or raises, so their code needs nothing from numba's runtime.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}
_ENTRY = "unspoken_entry"
_C_TYPES = {int: ctypes.c_int64, Tables: ctypes.c_void_p, Integers: ctypes.c_char_p, Numbers: ctypes.c_char_p}
_rules: list[Callable[..., Any]] = []
_entries: dict[object, Any] = {}
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """Marks a function as part of the rules. Python can still call it."""
    _rules.append(function)
    return function


def bind(rule: Callable[..., int], world: World, book: Book) -> Callable[..., int]:
    """The rule in machine code, with its first argument, the `Tables`, filled in."""
    arrays = (*world, *book)
    assert all(array.flags.c_contiguous for array in arrays)
    kinds = rule.__name__, *((array.dtype, array.ndim) for array in arrays)
    with _lock:
        if kinds not in _entries:
            _entries[kinds] = _link(rule, _cached(repr(kinds), lambda: _compile(rule, world, book)))
    # This is how numba lays out a tuple of arrays.
    layout = [(0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides) for array in arrays]
    frame = np.concatenate(layout, dtype=np.intp)
    bound = functools.partial(_entries[kinds], frame.ctypes.data)
    vars(bound)["kept_alive"] = frame, arrays
    return bound


def _compile(rule: Callable[..., int], world: World, book: Book) -> bytes:
    from numba import cfunc, float64, int64, typeof
    from numba.types import CPointer

    for each in _rules:
        _register(each)
    pointers = {Tables: CPointer(typeof((world, book))), Integers: CPointer(int64), Numbers: CPointer(float64)}
    *parameters, result = (pointers.get(kind, int64) for kind in rule.__annotations__.values())
    function = cfunc(result(*parameters), **_OPTIONS)(rule)
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = _ENTRY
    code: bytes = _target().emit_object(module)
    return code


@functools.cache
def _register(rule: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(**_OPTIONS)(rule)


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)


def _link(rule: Callable[..., int], code: bytes) -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    *parameters, result = map(_C_TYPES.__getitem__, rule.__annotations__.values())
    entry = ctypes.CFUNCTYPE(result, *parameters)(engine.get_function_address(_ENTRY))
    vars(entry)["kept_alive"] = engine
    return entry


def _cached(label: str, make: Callable[[], bytes]) -> bytes:
    """A file is named for everything that its code came from, and starts with a hash that shows it to be whole."""
    files = sorted({__file__, tables.__file__, orders.__file__, *map(inspect.getfile, _rules)})
    origin = label, llvm.get_process_triple(), [Path(file).read_bytes() for file in files]
    name = f"rules-{hashlib.sha256(repr(origin).encode()).hexdigest()[:32]}"
    for folder in _cache_folders():
        with suppress(OSError):
            content = (folder / name).read_bytes()
            if content[:32] == hashlib.sha256(content[32:]).digest():
                return content[32:]
    code = make()
    for folder in _cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code


def _cache_folders() -> Iterator[Path]:
    yield Path(__file__).with_name("__pycache__")
    import platformdirs

    yield platformdirs.user_cache_path("unspoken")
