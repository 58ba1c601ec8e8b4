"""Between machines: an ordered stream of parcels that survives dropped links. It holds no socket and reads no clock."""

import itertools
import secrets
from collections import deque
from typing import NamedTuple

import msgpack

from unspoken.protocol.messages import MAX_MESSAGE_BYTES, VERSION, ProtocolError

PIECE_BYTES = 2**16
MAX_ENVELOPE_BYTES = PIECE_BYTES + 1024
HEARTBEAT_SECONDS = 0.25
SILENCE_SECONDS = 3.0  # after which a link counts as down
_RESEND_SECONDS = 1.0
_WINDOW = 64  # pieces in flight
_UNREAD = 4  # parcels held before more are left unacknowledged


class Envelope(NamedTuple):
    """`session` names the sender's end of the stream, and `peer` the other end, once that is known.

    `number` counts pieces from 1, and is 0 on a heartbeat or a refusal. `received` acknowledges all up to it.
    """

    version: int
    player: int
    session: bytes
    peer: bytes
    number: int
    received: int
    kind: str
    data: bytes


class Parcel(NamedTuple):
    kind: str
    data: bytes


def seal(envelope: Envelope) -> bytes:
    frame: bytes = msgpack.packb(envelope)
    return frame


def unseal(frame: bytes) -> Envelope:
    """Turn any bytes into an envelope, or raise `ProtocolError`."""
    try:
        fields = msgpack.unpackb(frame, max_array_len=len(Envelope._fields), max_map_len=0)
    except (ValueError, TypeError, msgpack.UnpackException):
        raise ProtocolError("an envelope is not valid msgpack") from None
    if type(fields) is not list or list(map(type, fields)) != list(Envelope.__annotations__.values()):
        raise ProtocolError(f"an envelope must hold {', '.join(Envelope._fields)}")
    return Envelope._make(fields)


class Stream:
    """One end. Put parcels in with `send` and take them from `inbox`; carry envelopes with `outgoing` and `accept`."""

    def __init__(self, player: int, peer: bytes = b"", session: bytes | None = None) -> None:
        self.player, self.peer, self.session = player, peer, session or secrets.token_bytes(16)
        self.inbox: deque[Parcel] = deque()
        self._unacknowledged: deque[Parcel] = deque()
        self._acknowledged = self._in_flight = self._received = 0
        self._pieces = bytearray()
        self._heartbeat_due = self._resend_due = 0.0

    @property
    def delivered(self) -> bool:
        return not self._unacknowledged

    def send(self, kind: str, data: bytes = b"") -> None:
        *starts, last = range(0, max(1, len(data)), PIECE_BYTES)
        self._unacknowledged.extend(Parcel("more", data[start : start + PIECE_BYTES]) for start in starts)
        self._unacknowledged.append(Parcel(kind, data[last:]))

    def reconnected(self) -> None:
        """Whatever was in flight is lost."""
        self._in_flight, self._heartbeat_due = 0, 0.0

    def accept(self, envelope: Envelope, now: float) -> None:
        if (envelope.session, envelope.peer) != (self.peer, self.session):
            return
        while self._acknowledged < envelope.received and self._unacknowledged:
            self._unacknowledged.popleft()
            self._acknowledged, self._in_flight = self._acknowledged + 1, max(0, self._in_flight - 1)
            self._resend_due = now + _RESEND_SECONDS
        if envelope.number != self._received + 1 or len(self.inbox) >= _UNREAD:
            return
        if len(self._pieces) + len(envelope.data) > MAX_MESSAGE_BYTES:
            raise ProtocolError(f"a message is larger than {MAX_MESSAGE_BYTES // 2**20} MB")
        self._received += 1
        self._pieces += envelope.data
        if envelope.kind != "more":
            self.inbox.append(Parcel(envelope.kind, bytes(self._pieces)))
            self._pieces.clear()
        if envelope.kind != "game":  # the answer to a game message acknowledges it
            self._heartbeat_due = now

    def outgoing(self, now: float) -> list[bytes]:
        """The frames to send now: new pieces, pieces that went unacknowledged for too long, or a heartbeat."""
        if now >= self._resend_due or not self._in_flight:
            self._in_flight, self._resend_due = 0, now + _RESEND_SECONDS
        pieces = list(itertools.islice(self._unacknowledged, self._in_flight, _WINDOW))
        numbered = list(enumerate(pieces, self._acknowledged + self._in_flight + 1))
        self._in_flight += len(pieces)
        if not numbered and now < self._heartbeat_due:
            return []
        self._heartbeat_due = now + HEARTBEAT_SECONDS
        return [
            seal(Envelope(VERSION, self.player, self.session, self.peer, number, self._received, *piece))
            for number, piece in numbered or [(0, Parcel("", b""))]
        ]
