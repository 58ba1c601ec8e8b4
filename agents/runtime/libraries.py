"""Keeps common libraries working in a process that can write nothing."""

import importlib.abc
import importlib.machinery
import os
import sys
import tempfile
from collections.abc import Sequence
from types import ModuleType


def adapt_libraries() -> None:
    if sys.platform != "linux":  # nothing else has a sandbox
        return
    # Some insist on a folder for their caches as they are imported, and do without it when a write fails.
    tempfile.tempdir = os.environ["MPLCONFIGDIR"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = "/tmp"
    sys.meta_path.insert(0, _NumbaFinder())


class _NumbaFinder(importlib.abc.MetaPathFinder):
    """numba's `cache=True` raises unless it can write, and has no setting that turns it off."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "numba.core.caching" else None
        if spec and spec.origin:
            spec.loader = _WithoutCaches(name, spec.origin)
        return spec


class _WithoutCaches(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        nothing = type("NoCache", (module.NullCache,), {"__init__": lambda self, function: None})
        vars(module).update(FunctionCache=nothing, make_library_cache=lambda prefix: nothing)
