"""Stops in an agent's own code, for `unspoken trace --pdb`."""

import pdb
import sys
from types import FrameType
from typing import Any


def stop_at_next_decision() -> None:
    """Enter the debugger on the first line of the next call to an agent's `act` or `decide`."""

    def watch(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_name not in ("act", "decide"):
            return None
        debugger = pdb.Pdb(readrc=False, nosigint=True)
        debugger.set_trace(frame)
        return debugger.trace_dispatch

    sys.settrace(watch)
