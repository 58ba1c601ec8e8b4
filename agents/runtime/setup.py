"""What a supervisor tells a player process, on its standard input. Nothing in it is hidden or shared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from unspoken.agents.runtime.code import Code

Inspection = Literal["class", "class and params"]


class Confinement(NamedTuple):
    readable: Sequence[str]
    listable: Sequence[str]
    megabytes: int


@dataclass(frozen=True)
class Setup:
    """`keys` are the CURVE server, public and secret keys of a link over TCP.

    With `inspect`, the process reports on the class and plays no game. With `pause_at`, it enters the debugger as
    that round begins.
    """

    address: str
    keys: tuple[bytes, bytes, bytes] | None
    code: Code
    params: Mapping[str, Any]
    folder: str | None
    confinement: Confinement | None
    inspect: Inspection | None = None
    pause_at: int | None = None
    watch_sharing: bool = True
