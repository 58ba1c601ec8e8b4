"""Stops in an agent's own code, for `unspoken trace --pdb`."""

import bdb
import pdb
import sys
from types import FrameType
from typing import Any

from unspoken.agents.runtime.adapters.indices import IndexAgent
from unspoken.agents.runtime.adapters.vector import VectorGroup

_OUR_OWN = IndexAgent.decide.__code__, VectorGroup.decide.__code__


def stop_at_next_decision() -> None:
    """Enter the debugger on the first line of the next call to an agent's `act`, `decide` or `index`."""

    def watch(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_name not in ("act", "decide", "index") or frame.f_code in _OUR_OWN:
            return None
        debugger = pdb.Pdb(readrc=False, nosigint=True)
        debugger.set_trace(frame)
        return debugger.trace_dispatch

    sys.settrace(watch)


def stop_in(generator: Any) -> None:
    """Enter the debugger at the `yield` where a script is waiting."""
    while getattr(generator.gi_yieldfrom, "gi_frame", None):
        generator = generator.gi_yieldfrom
    if generator.gi_frame is None:
        print("In this round's state, `play` has returned and its joint arm is played for good.")
        return
    debugger = pdb.Pdb(readrc=False, nosigint=True)
    debugger.reset()
    debugger.botframe = sys._getframe()
    debugger.interaction(generator.gi_frame, None)
    if debugger.quitting:
        raise bdb.BdbQuit
    if debugger.stoplineno != -1 or debugger.breaks:  # anything but a plain `continue`
        if debugger.stoplineno != -1:
            debugger.set_next(generator.gi_frame)
        sys.settrace(debugger.trace_dispatch)
