"""Has numba compile the rules once, keeps their machine code, and loads that without numba.

Importing numba takes longer than many games do, and its dispatcher would look over every table on every call.
"""

import ctypes
import functools
import hashlib
import inspect
import os
import pickle
import subprocess
import sys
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

ENTRY = "unspoken_entry"
RULES: list[Callable[..., Any]] = []

_C_TYPES = {int: ctypes.c_int64, Tables: ctypes.c_void_p, Integers: ctypes.c_char_p, Numbers: ctypes.c_char_p}
_Kinds = tuple[tuple[np.dtype[Any], int], ...]  # the type and the number of axes of each table
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """Marks a function as part of the rules. Python can still call it."""
    RULES.append(function)
    return function


def bind(rule: Callable[..., int], world: World, book: Book) -> Callable[..., int]:
    """The rule in machine code, with its first argument, the `Tables`, filled in."""
    arrays = (*world, *book)
    assert all(array.flags.c_contiguous for array in arrays)
    with _lock:
        entry = _load(rule, tuple((array.dtype, array.ndim) for array in arrays))
    # This is how numba lays out a tuple of arrays.
    layout = [(0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides) for array in arrays]
    frame = np.concatenate(layout, dtype=np.intp)
    bound = functools.partial(entry, frame.ctypes.data)
    vars(bound)["kept_alive"] = frame, arrays
    return bound


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)


@functools.cache
def _load(rule: Callable[..., int], kinds: _Kinds) -> Any:
    code = _cached(repr((rule.__name__, kinds)), lambda: _compile(rule, kinds))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    *parameters, result = map(_C_TYPES.__getitem__, rule.__annotations__.values())
    entry = ctypes.CFUNCTYPE(result, *parameters)(engine.get_function_address(ENTRY))
    vars(entry)["kept_alive"] = engine
    return entry


def _compile(rule: Callable[..., int], kinds: _Kinds) -> bytes:
    # In a process of its own, where no setting that the user has made for numba can reach the cache.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    compiler = subprocess.run(
        [sys.executable, "-P", "-m", "unspoken.environment.compiler"],
        input=pickle.dumps((rule, kinds)),
        capture_output=True,
        env=variables | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if compiler.returncode:
        raise OSError(f"the rules could not be compiled:\n{compiler.stderr.decode(errors='replace')[-3000:]}")
    return compiler.stdout


def _cached(label: str, make: Callable[[], bytes]) -> bytes:
    """A file is named for everything that its code came from, and starts with a hash that shows it to be whole."""
    compiler = str(Path(__file__).with_name("compiler.py"))
    files = sorted({__file__, compiler, tables.__file__, orders.__file__, *map(inspect.getfile, RULES)})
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
