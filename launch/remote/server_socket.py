"""The server's socket: admits one holder for each seat, by key, and keeps a stream to each."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import zmq
from zmq.utils import z85

from unspoken.launch.errors import InputError
from unspoken.launch.remote.endpoint import Endpoint, read_object
from unspoken.launch.remote.seat_files import Keyring, needs_ipv6, numeric_address
from unspoken.protocol.messages import VERSION, ProtocolError
from unspoken.protocol.stream import SILENCE_SECONDS, Envelope, Stream, seal, unseal

_DOMAIN = b"unspoken"
_FRAMES_AT_ONCE = 256


@dataclass
class Claim:
    """One `unspoken play` process's hold on a seat. `hello` is set once it is admitted."""

    stream: Stream
    route: bytes
    address: str
    heard: float
    hello: dict[str, Any] | None = None

    @property
    def by_hand(self) -> bool:
        return self.hello is not None and self.hello.get("by_hand") is True

    @property
    def live(self) -> bool:
        return time.monotonic() - self.heard < SILENCE_SECONDS


class ServerSocket(Endpoint):
    """`vet` returns the reason to refuse a seat's hello, if there is one. `log` hears of joins and refusals."""

    def __init__(self, keyring: Keyring, players: int, log: Callable[[str], None]) -> None:
        super().__init__()
        self.claims: list[Claim | None] = [None] * players
        self.vet: Callable[[int, dict[str, Any]], str | None] = lambda player, hello: None
        self._players = {pair[0]: player for player, pair in enumerate(keyring.seats[:players])}
        self._log, self._logged, self._down = log, dict[str, float](), set[int]()
        self._turned_away: dict[int, tuple[bytes, str]] = {}
        self._gate = self.open_socket(zmq.REP)
        self._gate.bind("inproc://zeromq.zap.01")
        self._socket = self.open_socket(zmq.ROUTER)
        self._socket.curve_secretkey, self._socket.curve_server = keyring.server[1].encode(), True
        # Without both of these, libzmq admits anyone whenever the gate is not there.
        self._socket.zap_domain, self._socket.zap_enforce_domain = _DOMAIN, True
        self._socket.ipv6 = needs_ipv6(keyring.bind)
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 5_000, 30_000  # closes abandoned connections
        try:
            self._socket.bind(numeric_address(keyring.bind))
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"{keyring.bind} cannot be bound: {zmq.strerror(error.errno or 0)}. Choose another --bind"
            ) from None
        self.port = self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._gate, zmq.POLLIN)

    def seated(self, player: int) -> Claim | None:
        claim = self.claims[player]
        return claim if claim and claim.hello is not None else None

    def send(self, claim: Claim, kind: str, data: bytes = b"") -> None:
        with self.lock:
            claim.stream.send(kind, data)
            self._flush(claim, time.monotonic())

    def dismiss(self, reason: str) -> None:
        """Tell every seat that the run is over: with no reason if it is complete."""
        claims, self._log = [claim for claim in self.claims if claim], lambda text: None
        for claim in claims:
            self.send(claim, "end", reason.encode())
        self.wait(lambda: all(claim.stream.delivered or claim not in self.claims for claim in claims), SILENCE_SECONDS)

    def pump(self, seconds: float) -> None:
        ready = dict(self._poller.poll(int(seconds * 1000)))
        if self._gate in ready:
            self._authenticate(self._gate.recv_multipart())
        with suppress(zmq.Again):
            for _ in range(_FRAMES_AT_ONCE if self._socket in ready else 0):
                route, *frames = self._socket.recv_multipart(zmq.NOBLOCK, copy=False)
                self._take(route.bytes, frames)
        now = time.monotonic()
        for player, claim in enumerate(self.claims):
            if claim:
                self._flush(claim, now)
                if claim.live == (player in self._down):
                    self._down ^= {player}
                    self._log(f"player {player}'s link is {'back' if claim.live else 'down'}")

    def _flush(self, claim: Claim, now: float) -> None:
        for frame in claim.stream.outgoing(now):
            self._socket.send_multipart([claim.route, frame])

    def _authenticate(self, request: list[bytes]) -> None:
        version, sequence, domain, address, _, mechanism, *credentials = request
        key = z85.encode(credentials[0]) if mechanism == b"CURVE" and domain == _DOMAIN else b""
        known = key.decode() in self._players
        if not known:
            self._note(f"refused a stranger at {address.decode(errors='replace')}")
        self._gate.send_multipart([version, sequence, b"200" if known else b"400", b"", key, b""])

    def _take(self, route: bytes, frames: list[zmq.Frame]) -> None:
        # The key says who is speaking. A routing id is the sender's own choice, and proves nothing.
        try:
            player, address = self._players[str(frames[0]["User-Id"])], str(frames[0]["Peer-Address"])
        except (zmq.ZMQError, KeyError):
            return
        try:
            envelope = unseal(frames[0].bytes if len(frames) == 1 else b"")
        except ProtocolError as error:
            self._note(f"ignored a frame from player {player}: {error}")
            return
        try:
            self._accept(player, route, address, envelope)
        except ProtocolError as error:
            claim = self.claims[player]
            if claim and claim.stream.peer == envelope.session:
                self.claims[player], self._turned_away[player] = None, (envelope.session, str(error))
            self._note(f"refused player {player} at {address}: {error}")
            kind = "taken" if isinstance(error, _TakenError) else "refused"
            refusal = Envelope(VERSION, player, b"", envelope.session[:16], 0, 0, kind, str(error).encode()[:2000])
            self._socket.send_multipart([route, seal(refusal)])

    def _accept(self, player: int, route: bytes, address: str, envelope: Envelope) -> None:
        claim, now = self.claims[player], time.monotonic()
        if envelope.version != VERSION or len(envelope.session) != 16:
            raise ProtocolError(f"the server speaks protocol version {VERSION}, with sessions of 16 bytes")
        if envelope.player != player:
            raise ProtocolError(f"this key is for seat {player}, not seat {envelope.player}")
        if (earlier := self._turned_away.get(player)) and earlier[0] == envelope.session:
            raise ProtocolError(earlier[1])
        if claim is None or claim.stream.peer != envelope.session:
            if claim and claim.live:
                raise _TakenError(f"seat {player} is taken")
            claim = self.claims[player] = Claim(Stream(player, envelope.session), route, address, now)
            self._down.discard(player)
        if claim.route != route:
            claim.route, claim.address = route, address
            claim.stream.reconnected()
        claim.heard = now
        claim.stream.accept(envelope, now)
        inbox = claim.stream.inbox
        if inbox and inbox[-1].kind == "end":
            self._flush(claim, now)
            self.claims[player], self._turned_away[player] = None, (envelope.session, "it has left")
            self._log(f"player {player} left")
        elif inbox and claim.hello is None:
            hello = read_object(inbox.popleft().data, agents=dict)
            if reason := self.vet(player, hello):
                raise ProtocolError(reason)
            claim.hello = hello
            self._log(f"player {player} joined from {address}" + ", to play by hand" * claim.by_hand)

    def _note(self, text: str) -> None:
        """Log something that a peer can repeat at will, but not each time."""
        now = time.monotonic()
        self._logged = {line: when for line, when in self._logged.items() if now - when < 10}
        if text not in self._logged and len(self._logged) < 20:
            self._logged[text] = now
            self._log(text)


class _TakenError(ProtocolError):
    """Unlike other refusals, this one ends if the seat's holder falls silent."""
