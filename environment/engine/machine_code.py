"""Keeps the rules' machine code, and loads it without numba, whose import takes longer than many games do."""

import ctypes
import functools
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from unspoken.environment.engine.tables import Book, World
from unspoken.environment.world import collision_game
from unspoken.protocol import orders

PLAY, PLACE = "unspoken_play", "unspoken_place"
AXES = 3  # the most that a table has

Kinds = tuple[type, tuple[tuple[np.dtype[Any], int], ...]]  # the game's tuple, and each table's type and number of axes

_INTEGER, _TABLES = ctypes.c_int64, [ctypes.c_void_p] * 2
_SIGNATURES = {
    PLAY: ctypes.CFUNCTYPE(_INTEGER, *_TABLES, _INTEGER),
    PLACE: ctypes.CFUNCTYPE(_INTEGER, *_TABLES, *[_INTEGER] * 4, ctypes.c_char_p, ctypes.c_char_p),
}
_lock = threading.Lock()


class BoundRules:
    """`play(stop)` and `place(slot, count, steps, fields, orders, corridors)`, in machine code, on these tables.

    They hold only addresses, so they may be called for as long as this object lives. `place` trusts its sizes.
    """

    def __init__(self, world: World, book: Book) -> None:
        self._arrays = arrays = (*world.arrays(), *book)
        assert all(array.flags.c_contiguous and array.flags.aligned for array in arrays)
        self._addresses = np.array([array.ctypes.data for array in arrays], np.uintp)
        self._shapes = np.array([array.shape + (0,) * (AXES - array.ndim) for array in arrays], np.int64)
        kinds: Any = type(world.game), tuple((array.dtype, array.ndim) for array in arrays)
        with _lock:
            engine = _load(kinds)
        self.play, self.place = (
            functools.partial(
                signature(engine.get_function_address(name)), self._addresses.ctypes.data, self._shapes.ctypes.data
            )
            for name, signature in _SIGNATURES.items()
        )


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)


@functools.cache
def _load(kinds: Kinds) -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_cached(repr(kinds), lambda: _compile(kinds))))
    engine.finalize_object()
    return engine


def _compile(kinds: Kinds) -> bytes:
    # In a process of its own, where no setting that the user has made for numba can reach the cache.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    compiler = subprocess.run(
        [sys.executable, "-P", "-m", "unspoken.environment.engine.compile_rules"],
        input=pickle.dumps(kinds),
        capture_output=True,
        env=variables | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if compiler.returncode:
        raise OSError(f"the rules could not be compiled:\n{compiler.stderr.decode(errors='replace')[-3000:]}")
    return compiler.stdout


def _cached(label: str, make: Callable[[], bytes]) -> bytes:
    """A file is named for everything that its code came from, and starts with a hash that shows it to be whole."""
    files = [*sorted(Path(__file__).parent.glob("[!.]*.py")), Path(orders.__file__), Path(collision_game.__file__)]
    origin = label, llvm.get_process_triple(), [file.read_bytes() for file in files]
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
