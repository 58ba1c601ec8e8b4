"""Plays a run's tasks with remote seats, one task at a time."""

import dataclasses
import json
import shlex
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unspoken.launch.errors import InputError, suggest
from unspoken.launch.remote.server_socket import Claim, ServerSocket
from unspoken.launch.remote.views import ServerView
from unspoken.launch.running.group import play_group
from unspoken.launch.running.pool import Event, NextTask
from unspoken.launch.running.runner import Progress, Run
from unspoken.launch.running.task import Ending, Task
from unspoken.launch.storage.groups import BY_HAND
from unspoken.launch.storage.saved_run import load_run
from unspoken.protocol.link import LinkError


class _SeatChangedError(Exception):
    """A seat's holder left or was replaced, and its player's memory with it. The group must start again."""


class RemotePlayer:
    """A `Link` to the fresh player that a seat starts for one group."""

    def __init__(self, server_socket: ServerSocket, player: int, claim: Claim, task: Task, number: int) -> None:
        self._server_socket, self._player, self._claim, self._deadline = (
            server_socket,
            player,
            claim,
            task.options.deadline,
        )
        self._awaited: bytes | None = str(number).encode()
        member, agents = task.roster.members[player], (claim.hello or {})["agents"]
        self.code_digest = BY_HAND if claim.by_hand else "" if member.code else agents[task.roster.name]["code"]
        algorithm = member.label if member.code else ""
        opening = {"group": number, "team": task.roster.name, "algorithm": algorithm, "params": member.params}
        opening |= {"built_ins": task.built_ins} if algorithm else {}
        server_socket.send(claim, "open", json.dumps(opening).encode())

    def send(self, data: bytes) -> None:
        self._server_socket.send(self._claim, "game", data)

    def receive(self) -> bytes:
        server_socket, claim, inbox = self._server_socket, self._claim, self._claim.stream.inbox
        for _ in range(16):
            if not server_socket.wait(lambda: inbox or server_socket.claims[self._player] is not claim, self._deadline):
                trouble = "did not answer" if claim.live else "lost its link, and was not back"
                raise LinkError(f"{trouble} within {self._deadline:g} seconds (--deadline allows more)")
            if server_socket.claims[self._player] is not claim:
                raise _SeatChangedError
            kind, data = inbox.popleft()
            if self._awaited is not None:
                # Whatever comes before this belongs to a group that ended early.
                self._awaited = None if (kind, data) == ("opened", self._awaited) else self._awaited
            elif kind == "game":
                return data
            elif kind == "lost":
                raise LinkError(data[:4000].decode(errors="replace"))
        raise LinkError("broke the protocol: it keeps sending parcels that answer nothing")

    def connected(self) -> None:
        """The seat looks after its own socket."""


class SeatExecutor:
    """`own_code[player]` maps each team for which that seat brings code to what the experiment calls that code."""

    def __init__(self, server_socket: ServerSocket, run: Run, view: ServerView) -> None:
        self._server_socket, self._view, self._groups = server_socket, view, 0
        self.own_code: list[dict[str, str]] = [{} for _ in server_socket.claims]
        for roster in (roster for teams in run.rosters for roster in teams):
            for player, member in enumerate(roster.members):
                if member.code is None and self.own_code[player].setdefault(roster.name, member.label) != member.label:
                    raise InputError(
                        f'a seat brings one class for each team, so "{roster.name}" cannot sweep over several'
                    )
        self._digests = {
            (run.rosters[group.point][group.team].name, player): digest
            for group in load_run(run.folder.path).groups
            for player, digest in enumerate(group.code)
            if run.rosters[group.point][group.team].members[player].code is None and digest != BY_HAND
        }
        server_socket.vet = self._vet

    def agent_options(self, player: int) -> list[str]:
        return [word for team, label in self.own_code[player].items() for word in ("--agent", f"{team}={label}")]

    def execute(self, next_task: NextTask, folder: Path, progress: Progress) -> Generator[Event, None, None]:
        absence = None
        for whole in iter(next_task, None):
            waiting = [whole]
            while waiting:
                # Once a seat is given up, the other teams do not wait for it all over again.
                if absence := self._await_seats(whole, 0 if absence else whole.options.deadline):
                    yield Event(whole, "ended", Ending(absence))
                    break
                task, *waiting = [*self._split(waiting[0]), *waiting[1:]]
                self._view.begin_group(task)
                try:
                    ending = play_group(task, folder, self._view, self._start_players, watched=True)
                except _SeatChangedError:
                    self._view.log("a seat changed hands, so this group starts again")
                    waiting.insert(0, task)
                    continue
                yield Event(task, "ended", ending)
                if ending.failure:
                    absence = self._await_seats(task, 0)
                    break

    def _await_seats(self, task: Task, seconds: float) -> str | None:
        def absent() -> list[int]:
            claims = map(self._server_socket.seated, range(task.game.players))
            return [player for player, claim in enumerate(claims) if not (claim and claim.live)]

        while not self._server_socket.wait(lambda: not absent(), seconds) and seconds and self._view.is_paused:
            pass
        if not (missing := absent()):
            return None
        names = " and ".join(f"player {player}" for player in missing)
        return f"{names} did not join within {task.options.deadline:g} seconds (--deadline allows more)"

    def _split(self, task: Task) -> list[Task]:
        """A trial at a time, if some seat has a person, or an agent that may not share its process."""
        claims = [claim for claim in map(self._server_socket.seated, range(task.game.players)) if claim]
        agents = [claim.hello["agents"].get(task.roster.name, {}) for claim in claims if claim.hello]
        if all(agent.get("groupable", True) for agent in agents) and not any(claim.by_hand for claim in claims):
            return [task]
        return [dataclasses.replace(task, trials=(trial,)) for trial in task.trials]

    @contextmanager
    def _start_players(self, task: Task, folder: Path) -> Iterator[Sequence[RemotePlayer]]:
        self._groups += 1
        claims = [claim for player in range(task.game.players) if (claim := self._server_socket.seated(player))]
        if len(claims) < task.game.players or len(self._split(task)) > 1:
            raise _SeatChangedError
        try:
            links = [
                RemotePlayer(self._server_socket, player, claim, task, self._groups)
                for player, claim in enumerate(claims)
            ]
            yield links
            self._digests |= {
                (task.roster.name, player): link.code_digest
                for player, link in enumerate(links)
                if link.code_digest not in ("", BY_HAND)
            }
        finally:
            for claim in claims:
                self._server_socket.send(claim, "close")

    def _vet(self, player: int, hello: dict[str, Any]) -> str | None:
        agents, needed = hello["agents"], self.own_code[player]
        if hello.get("by_hand") is True and not agents:
            return None
        for team in agents.keys() - needed.keys():
            hint = suggest(team, needed, "teams that do") if needed else "No team does"
            return f"no team called {team[:100]!r} takes a seat's own code. {hint}"
        if needed.keys() - agents.keys():
            return f"this seat must bring its own code: add {shlex.join(self.agent_options(player))}"
        for team, agent in agents.items():
            if not (isinstance(agent, dict) and isinstance(agent.get("code"), str) and 0 < len(agent["code"]) <= 128):
                return "each agent in a hello needs `code`, a hash of 1 to 128 characters"
            if self._digests.get((team, player), agent["code"]) != agent["code"]:
                return f'its code for team "{team}" has changed since this run\'s finished trials were played'
        return None
