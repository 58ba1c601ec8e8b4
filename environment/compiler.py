"""The process that compiles one rule: it reads what to compile from standard input, and writes the machine code."""

import pickle
import sys

import llvmlite.binding as llvm
import numpy as np
from numba import cfunc, float64, int64, typeof
from numba.extending import register_jitable
from numba.types import CPointer

from unspoken.environment.compiling import ENTRY, RULES, Integers, Numbers, Tables, target_machine
from unspoken.environment.tables import Book, World

# Nothing in the rules allocates or raises, so their code needs nothing from numba's runtime.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}


def main() -> None:
    rule, kinds = pickle.load(sys.stdin.buffer)
    arrays, split = [np.empty((1,) * axes, dtype) for dtype, axes in kinds], len(World._fields)
    tables = typeof((World(*arrays[:split]), Book(*arrays[split:])))
    pointers = {Tables: CPointer(tables), Integers: CPointer(int64), Numbers: CPointer(float64)}
    *parameters, result = (pointers.get(kind, int64) for kind in rule.__annotations__.values())
    for each in RULES:
        register_jitable(**_OPTIONS)(each)
    function = cfunc(result(*parameters), **_OPTIONS)(rule)
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = ENTRY
    sys.stdout.buffer.write(target_machine().emit_object(module))


if __name__ == "__main__":
    main()
