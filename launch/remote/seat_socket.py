"""A seat's socket: reaches the server, and reaches it again whenever the link falls silent."""

import json
import secrets
import time
from contextlib import suppress
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from unspoken.launch.errors import RunError
from unspoken.launch.remote.endpoint import Endpoint
from unspoken.launch.remote.seat_files import SeatFile, needs_ipv6
from unspoken.protocol.messages import VERSION, ProtocolError
from unspoken.protocol.stream import SILENCE_SECONDS, Envelope, Parcel, Stream, unseal

_REDIAL_SECONDS = 1.5
_FRAMES_AT_ONCE = 256


class SeatSocket(Endpoint):
    """`stream` is replaced if the server restarts. `patience` is how long the server may stay silent."""

    def __init__(self, seat: SeatFile, hello: dict[str, Any], patience: float) -> None:
        super().__init__()
        self._seat, self._hello, self._patience = seat, json.dumps(hello).encode(), patience
        self.stream, self._ipv6 = Stream(seat.player), needs_ipv6(seat.address)
        self.silence = 0.0
        self._last_pump, self._redial_after = time.monotonic(), _REDIAL_SECONDS
        self._refusal: str | None = None
        self._taken_since: float | None = None
        self._dial()

    @property
    def live(self) -> bool:
        return bool(self.stream.peer) and self.silence < SILENCE_SECONDS

    def send(self, kind: str, data: bytes = b"") -> None:
        with self.lock:
            self.stream.send(kind, data)
            self._flush(time.monotonic())

    def receive(self, seconds: float) -> Parcel | None:
        with self.lock:
            if self.wait(lambda: self.stream.inbox or self._trouble(), seconds) and self.stream.inbox:
                return self.stream.inbox.popleft()
            self.check()
            return None

    def check(self) -> None:
        if trouble := self._trouble():
            raise RunError(trouble)

    def leave(self) -> None:
        """Free the seat at once."""
        if self.live and not self._refusal:
            self.send("end")
            self.wait(lambda: self.stream.delivered or self._refusal, 0.5)

    def pump(self, seconds: float) -> None:
        ready, now = dict(self._poller.poll(int(seconds * 1000))), time.monotonic()
        self.silence, self._last_pump = self.silence + min(now - self._last_pump, 1), now
        if self._monitor in ready and recv_monitor_message(self._monitor)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            self._refusal = "it does not know this seat's key. Get a new seat file"
        with suppress(zmq.Again):
            for _ in range(_FRAMES_AT_ONCE if self._socket in ready else 0):
                frame = self._socket.recv(zmq.NOBLOCK)
                with suppress(ProtocolError):
                    self._take(unseal(frame), now)
        # After a corrupt frame libzmq gives up on a connection, and on a cut one it may wait for minutes.
        if self.silence > self._redial_after and not self._refusal:
            self._redial_after = self.silence + min(2 * SILENCE_SECONDS, max(_REDIAL_SECONDS, self.silence / 2))
            self._socket.disable_monitor()
            self._monitor.close(0)
            self._socket.close(0)
            self._dial()
        self._flush(now)

    def _dial(self) -> None:
        seat, socket = self._seat, self.open_socket(zmq.DEALER)
        socket.curve_serverkey = seat.server_key.encode()
        socket.curve_publickey, socket.curve_secretkey = seat.public_key.encode(), seat.secret_key.encode()
        # An id that nobody can guess, so that no other seat can have this one's messages routed to itself.
        socket.routing_id, socket.immediate, socket.ipv6 = b"s" + secrets.token_bytes(16), True, self._ipv6
        self._monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH, f"inproc://{secrets.token_hex()}")
        socket.connect(seat.address)
        self._socket, self._poller = socket, zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        self.stream.reconnected()

    def _flush(self, now: float) -> None:
        try:
            for frame in self.stream.outgoing(now):
                self._socket.send(frame, zmq.NOBLOCK)
        except zmq.Again:
            self.stream.reconnected()

    def _take(self, envelope: Envelope, now: float) -> None:
        if envelope.peer != self.stream.session or len(envelope.session) > 16:
            return
        self.silence, self._redial_after = 0, _REDIAL_SECONDS
        if envelope.kind == "taken" and self._taken_since is None:
            self._taken_since = now  # the holder may be this player's own last process, just killed
        elif envelope.kind == "refused" or (
            envelope.kind == "taken" and now - (self._taken_since or now) > SILENCE_SECONDS + 1
        ):
            self._refusal = envelope.data.decode(errors="replace")
        elif envelope.version == VERSION and envelope.session:
            self._taken_since = None
            if envelope.session != self.stream.peer:
                self.stream = Stream(self._seat.player, envelope.session, self.stream.session)
                self.stream.send("hello", self._hello)
            try:
                self.stream.accept(envelope, now)
            except ProtocolError as error:
                self._refusal = f"it broke the protocol: {error}"

    def _trouble(self) -> str | None:
        if self._refusal:
            return f"the server at {self._seat.address} refused this seat: {self._refusal}"
        if self.silence <= self._patience:
            return None
        if self.stream.peer:
            return f"the server at {self._seat.address} has been gone for {self._patience:g} seconds"
        advice = "Is it running, with this seat file, and bound to an address that this machine can reach?"
        return f"the server at {self._seat.address} did not answer within {self._patience:g} seconds. {advice}"
