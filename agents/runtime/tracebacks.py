"""An agent's exception as its author would see it, with advice where the cause is how players are run."""

import re
import traceback
from pathlib import Path

from unspoken.agents.errors import PullError

_PACKAGE = str(Path(__file__).parents[1])
_MAX_LENGTH = 20_000


def explain(error: BaseException) -> str:
    """The traceback without the frames that led to the author's code."""
    if isinstance(error.__context__, StopIteration):  # a script has returned
        error.__suppress_context__ = True
    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if not _is_plumbing(frame.filename)]
    own = [frame for frame in frames if not frame.filename.startswith(_PACKAGE) or "algorithms" in frame.filename]
    # Where the library itself has failed, its frames are what a report of that needs.
    report.stack[:] = own if own or isinstance(error, PullError) else frames[1:]
    lines = "".join(report.format()).rstrip().replace(f"{PullError.__module__}.", "")
    if len(lines) > _MAX_LENGTH:
        lines = f"{lines[:_MAX_LENGTH]} […]"
    return f"{lines}\n{_advice(error)}".rstrip().encode(errors="replace").decode()


def _advice(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "A player's memory is capped; --memory raises the cap."
    if isinstance(error, PermissionError):
        return (
            "A sandboxed player may read only code, installed libraries and its team's `files`, and can write nothing "
            "and start no process. Name a file that it needs under `files`; --no-sandbox lifts the rest."
        )
    if isinstance(error, ModuleNotFoundError):
        return (
            "A player imports what is installed, and what an `import` statement names beside its file or on "
            "PYTHONPATH. Install the module, or set PYTHONPATH to the folder that holds it."
        )
    if isinstance(error, ValueError | OverflowError | TypeError) and re.search(
        r"2\*\*32|429496729[56]|int32|C int", str(error)
    ):
        return "The briefing's seeds have 63 bits. Where a library takes 32, use `shared_seed32` or `private_seed32`."
    if isinstance(error, TypeError) and re.search("(0-dimensional|length-1) arrays", str(error)):
        return "That value is an array, so it needs numpy's functions, such as np.log and np.sqrt."
    return ""


def _is_plumbing(filename: str) -> bool:
    return "importlib" in filename or filename.endswith("contextlib.py")
