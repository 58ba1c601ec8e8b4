"""How the rules are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_NEWEST_CHECKED = (0, 68)


def compiled(function: Function) -> Function:
    # Nothing in the rules allocates, and counting references to their arrays would cost more than they do.
    try:
        dispatcher = numba.njit(function, cache=True, _nrt=False)
    except RuntimeError:  # there is no writable folder for the cache
        return cast(Function, numba.njit(function, _nrt=False))
    if hasattr(dispatcher, "_cache") and numba.version_info.short <= _NEWEST_CHECKED:
        # Before it loads cached code, numba imports its whole compiler, which is a fifth of a short run.
        # Code without reference counts does not need that, and numba still does it before compiling anything.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(function, _nrt=False, forceinline=True))
