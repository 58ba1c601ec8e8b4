"""The process in which numba compiles the rules. It reads their tables' types, and writes the machine code.

The code has C functions that take bare addresses and sizes, so it does not depend on how numba lays out an array.
"""

import inspect
import pickle
import sys
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
from numba import carray, cfunc, float64, int64
from numba.extending import overload, register_jitable
from numba.types import CPointer, voidptr

from unspoken.environment.engine import game_interface, place_orders, play_rounds
from unspoken.environment.engine.machine_code import AXES, PLACE, PLAY, Kinds, target_machine
from unspoken.environment.engine.tables import Book, World
from unspoken.protocol.orders import HEAD

_LEAN = {"error_model": "numpy", "forceinline": True}
_FROM_LIBC = {"pow"}


def register_rules(**options: Any) -> None:
    """Let compiled code call every function of the rules."""
    for module in (play_rounds, place_orders, *game_interface.RULES.values()):
        for function in _functions(module):
            register_jitable(**options)(function)
    for function in _functions(game_interface):

        def choose(game: Any, *_: Any, name: str = function.__name__) -> Any:
            return getattr(game_interface.BY_ARRAYS[game.instance_class], name)

        overload(function, jit_options=options, strict=False)(choose)


def _functions(module: ModuleType) -> list[Any]:
    return [each for _, each in inspect.getmembers(module, inspect.isfunction) if each.__module__ == module.__name__]


def _table_reader(kinds: Kinds) -> Any:
    """From addresses and shapes to the world and the book. It is written out, as numba has no loop over types."""
    names: dict[str, Any] = {"carray": carray, "World": World, "Book": Book, "Game": kinds[0], "__name__": __name__}
    arrays = []
    for place, (dtype, axes) in enumerate(kinds[1]):
        names[f"dtype_{place}"] = dtype
        shape = "".join(f"shapes[{place * AXES + axis}], " for axis in range(axes))
        arrays.append(f"carray(addresses[{place}], ({shape}), dtype_{place}), ")
    in_book = len(arrays) - len(Book._fields)
    after_game = in_book - len(World._fields[2:])
    game, rest, book = map("".join, (arrays[1:after_game], arrays[after_game:in_book], arrays[in_book:]))
    reader = eval(f"lambda addresses, shapes: (World({arrays[0]} Game({game}), {rest}), Book({book}))", names)
    return register_jitable(**_LEAN)(reader)


def _entries(kinds: Kinds) -> dict[str, Any]:
    read_tables, tables = _table_reader(kinds), (CPointer(voidptr), CPointer(int64))

    def play(addresses: Any, shapes: Any, stop: int) -> int:
        world, book = read_tables(addresses, shapes)
        return play_rounds.play(world, book, stop)

    def place(
        addresses: Any, shapes: Any, slot: int, count: int, steps: int, fields: int, rows: Any, corridors: Any
    ) -> int:
        world, book = read_tables(addresses, shapes)
        reply = carray(rows, (count, HEAD + 2 * steps)), carray(corridors, (count, steps, fields))
        return place_orders.place(world, book, slot, *reply)

    return {
        PLAY: cfunc(int64(*tables, int64), **_LEAN)(play),
        PLACE: cfunc(int64(*tables, *[int64] * 4, CPointer(int64), CPointer(float64)), **_LEAN)(place),
    }


def _standing_alone(entries: dict[str, Any]) -> Any:
    """One module with nothing but the entries. The rules neither allocate nor raise, so it needs no part of numba."""
    module = llvm.parse_assembly("")
    for name, entry in entries.items():
        part = llvm.parse_assembly(entry.inspect_llvm())
        part.get_function(entry.native_name).name = name
        for value in (*part.functions, *part.global_variables):
            if value.name != name and not value.is_declaration:
                value.linkage = "internal"
        module.link_in(part)
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    outside = {value.name for value in (*module.functions, *module.global_variables) if value.is_declaration}
    if needed := {name for name in outside - _FROM_LIBC if not name.startswith("llvm.")}:
        sys.exit(f"with this version of numba, their code would need {', '.join(sorted(needed))}")
    return module


if __name__ == "__main__":
    register_rules(**_LEAN)
    sys.stdout.buffer.write(target_machine().emit_object(_standing_alone(_entries(pickle.load(sys.stdin.buffer)))))
