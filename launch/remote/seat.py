"""`unspoken play`: holds the key and the link, runs no agent code, and starts a fresh player for each group."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from unspoken.agents.catalogue import BUILT_IN, source_digest
from unspoken.launch.errors import RunError
from unspoken.launch.experiments.inputs import Inputs, under_key
from unspoken.launch.options import Options
from unspoken.launch.players.inspection import inspect_member
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.players.roster import Member, code_digest
from unspoken.launch.remote.by_hand import HandLink, Person
from unspoken.launch.remote.endpoint import read_object
from unspoken.launch.remote.seat_files import read_seat
from unspoken.launch.remote.seat_socket import SeatSocket
from unspoken.launch.remote.views import SeatView
from unspoken.protocol.link import LinkError
from unspoken.protocol.messages import ProtocolError
from unspoken.protocol.stream import Parcel


class _AbandonedError(Exception):
    """The server no longer wants the answer that this player is working on."""


class Seat:
    """With a `person`, that plays every team's games, and no process is started."""

    def __init__(
        self,
        seat_path: Path,
        agents: Mapping[str, str],
        files: Sequence[str],
        options: Options,
        person: Person | None = None,
    ) -> None:
        self._person = person
        self.file, inputs = read_seat(seat_path), Inputs(Path.cwd())
        inputs.secret.add(seat_path.absolute())
        self._files, self._hidden = inputs.readable("--file", files), inputs.secret
        # The server keeps the deadline on answers.
        self._patience, self._options = options.deadline, dataclasses.replace(options, deadline=float("inf"))
        self._own = {team: inputs.member("--agent", reference, {}) for team, reference in agents.items()}
        self._hello = {}
        for team, member in self._own.items():
            assert member.code is not None
            with under_key("--agent", f"{member.label} cannot play: "):
                traits = inspect_member(member, self._files, self._hidden, options, check_params=False)
            self._hello[team] = {"code": code_digest(member.code), "groupable": traits.groupable}
        self._process: PlayerProcess | HandLink | None = None
        self._live = False

    def play(self, view: SeatView) -> None:
        """Until the server ends the run. Raises `RunError` if it did not end well."""
        hello: dict[str, Any] = {"agents": self._hello} | ({"by_hand": True} if self._person else {})
        self._view, self._socket = view, SeatSocket(self.file, hello, self._patience)
        with ExitStack() as stack:
            stack.callback(self._socket.close)
            self._socket.keep_alive()
            stack.callback(self._view.hide)
            stack.callback(self._socket.leave)
            stack.callback(self._close)
            self._view.show()
            self._view.log(f"taking seat {self.file.player} at {self.file.address}")
            while not (parcel := self._socket.receive(0.5)) or parcel.kind != "end":
                self._watch_link()
                try:
                    if parcel:
                        self._handle(parcel)
                except ProtocolError as error:
                    raise RunError(f"the server broke the protocol: {error}") from None
            if parcel.data:
                raise RunError(parcel.data[:2000].decode(errors="replace"))
            self._view.log("the run is complete")

    def _watch_link(self) -> None:
        if self._socket.live != self._live:
            self._live = not self._live
            self._view.link_changed(self._live)

    def _handle(self, parcel: Parcel) -> None:
        if parcel.kind in ("open", "close"):
            self._close()
        if parcel.kind == "open":
            self._open(parcel.data)
        elif parcel.kind == "game" and self._process:
            stream = self._socket.stream
            try:
                self._process.send(parcel.data)
                answer = Parcel("game", self._process.receive())
                self._process.connected()
                self._view.exchanged(parcel.data, answer.data)
            except LinkError as error:
                answer = Parcel("lost", str(error).encode())
                self._view.log(f"the player {error}")
            except _AbandonedError:
                self._close()
                return
            with self._socket.lock:
                if self._socket.stream is stream:
                    self._socket.send(*answer)

    def _open(self, data: bytes) -> None:
        opening = read_object(data, group=int, team=str, algorithm=str, params=dict)
        stream = self._socket.stream

        def check_wanted() -> None:
            self._socket.check()
            self._watch_link()
            if self._socket.stream is not stream or any(kind != "game" for kind, _ in list(stream.inbox)):
                raise _AbandonedError

        if self._person:
            self._process = HandLink(self._person, check_wanted)
        else:
            member = dataclasses.replace(self._member(opening), params=opening["params"])
            self._process = PlayerProcess(member, self._files, self._hidden, self._options, while_waiting=check_wanted)
        self._view.begin_group(opening["team"])
        self._socket.send("opened", str(opening["group"]).encode())

    def _member(self, opening: dict[str, Any]) -> Member:
        """The server chooses among the built-in algorithms and this seat's own agents, and can name nothing else."""
        team, algorithm = opening["team"], opening["algorithm"]
        if algorithm not in BUILT_IN and (algorithm or team not in self._own):
            raise ProtocolError(
                f"it asked for {(algorithm or team)[:100]!r}, which is neither built in nor given by --agent"
            )
        if algorithm and opening.get("built_ins") not in (None, source_digest()):
            raise RunError(
                f"this seat's {algorithm} may not be the server's: their source differs. Install the same version"
            )
        return Member(algorithm, BUILT_IN[algorithm], {}) if algorithm else self._own[team]

    def _close(self) -> None:
        if process := self._process:
            self._process = None
            process.end(gracefully=self._view.finished)
            if process.log:
                self._view.log(f"the player printed:\n{process.log.decode(errors='replace').rstrip()}")
