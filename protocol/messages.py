"""The five messages, and their encoding as flat msgpack arrays."""

import threading
from typing import Any, NamedTuple, TypeVar

import msgpack
import numpy as np
from numpy.typing import DTypeLike, NDArray

VERSION = 1
MAX_MESSAGE_BYTES = 2**27

RECORD = np.dtype([("trial", "<i4"), ("name", "<i2"), ("deciding", "<i2"), ("value", "<f8")])
DATE = 2  # as `deciding`: the value is the round to which the records after this one belong


class ProtocolError(Exception):
    """The other end sent something that the protocol does not allow."""


class Start(NamedTuple):
    """To a player: its briefings for one group of trials. The last two fields are for collision games."""

    version: int
    player: int
    arms: bytes
    rounds: int
    problem: str
    states: int
    clusters: int
    cluster_means: bytes
    sigma: float
    epsilon: float
    v: float
    shared_seeds: bytes
    private_seeds: bytes
    players: int = 0
    rank: int = -1


class Ready(NamedTuple):
    """From a player, before it loads any agent code: the layers of isolation in force, separated by commas."""

    version: int
    isolation: str


class Wake(NamedTuple):
    """To a player: what it has seen since its last wake, and the cells whose orders have lapsed, if any are needed.

    Each reported visit has a key, cell × joint arms + the intended joint arm, and a reward. Where the problem shows
    joint actions, `differences` has (place in `keys`, joint arm played) for each visit that went otherwise. Where
    it shows a collision, that has (place, 1), and `draws` has the reward lost in each if the problem shows it.

    Where each trial has its own clock, `clocks` has their rounds, and `round` is the least.
    """

    round: int
    keys: bytes
    rewards: bytes
    differences: bytes
    states: bytes
    cells: bytes
    visits: bytes
    draws: bytes = b""
    clocks: bytes = b""


class Reply(NamedTuple):
    """From a player, once for each wake: new orders, and whatever its agents recorded.

    The last may add the `seconds` that it spent on all the wakes.
    """

    steps: int
    orders: bytes
    corridors: bytes
    names: str
    records: bytes
    seconds: float = 0.0


class Failure(NamedTuple):
    """From a player, in place of a reply. `trial` counts within the group, and is -1 where no one trial is at fault."""

    round: int
    trial: int
    cause: str


Message = Start | Ready | Wake | Reply | Failure
Expected = TypeVar("Expected", bound=Message)

_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Start, Ready, Wake, Reply, Failure)}
# The fields that have defaults come last, and are left off together where they hold those.
_OPTIONAL = {kind: tuple(kind._field_defaults.values()) for kind in _KINDS.values()}
_REQUIRED = {kind: len(kind._fields) - len(optional) for kind, optional in _OPTIONAL.items()}
# By a message's kind and the types of its items: its class, and the defaults that it has left off.
_FORMS = {
    (name, str, *[*kind.__annotations__.values()][:count]): (kind, [*_OPTIONAL[kind][count - _REQUIRED[kind] :]])
    for name, kind in _KINDS.items()
    for count in (_REQUIRED[kind], len(kind._fields))
}
_MESSAGE_TYPES = frozenset(_KINDS.values())


class _Packers(threading.local):
    """Making a packer takes longer than packing a wake does."""

    def __init__(self) -> None:
        self.pack = msgpack.Packer().pack


_packers = _Packers()


def encode(message: Message) -> bytes:
    kind = type(message)
    required = _REQUIRED[kind]
    fields = message[:required] if message[required:] == _OPTIONAL[kind] else message
    data: bytes = _packers.pack((kind.__name__, *fields))
    if len(data) > MAX_MESSAGE_BYTES:  # ZeroMQ would drop it in silence
        raise ProtocolError(
            f"a {type(message).__name__} of {len(data) / 2**20:,.0f} MB is over the limit of "
            f"{MAX_MESSAGE_BYTES // 2**20} MB. Record fewer values at a time, or lower --group-size"
        )
    return data


def decode(data: bytes) -> Message:
    """Turn any bytes into a message, or raise `ProtocolError`."""
    try:
        message: Message = msgpack.unpackb(data, max_array_len=16, max_map_len=0, list_hook=_message)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise ProtocolError(f"a message is not valid msgpack ({error or type(error).__name__})") from None
    if type(message) not in _MESSAGE_TYPES:
        raise ProtocolError("a message must be an array that starts with its kind")
    return message


def _message(items: list[Any]) -> Message:
    # Runs on the innermost array first, so nesting is refused before it can expand in memory.
    if not items or type(name := items[0]) is not str or name not in _KINDS:
        raise ProtocolError(f"a message must start with one of {', '.join(_KINDS)}")
    if name in ("Start", "Ready") and items[1:2] != [VERSION]:
        raise ProtocolError(f"the other end does not speak protocol version {VERSION}")
    if not (form := _FORMS.get((name, *map(type, items)))):
        fields = ", ".join(f"{field} ({kind.__name__})" for field, kind in _KINDS[name].__annotations__.items())
        raise ProtocolError(f"a {name} message must hold {fields}")
    message: Message = tuple.__new__(form[0], items[1:] + form[1])
    return message


def expect(message: Message, kind: type[Expected]) -> Expected:
    if not isinstance(message, kind):
        raise ProtocolError(f"expected a {kind.__name__} message, not {type(message).__name__}")
    return message


def read_array(data: bytes, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """A read-only view of a binary field."""
    try:
        array = np.frombuffer(data, dtype)
        return array.reshape(shape) if shape else array
    except ValueError:
        raise ProtocolError(f"a binary field has the wrong length ({len(data)} bytes)") from None
