"""Plays one task from start to finish, and saves it."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from unspoken.agents.catalogue import source_digest
from unspoken.environment.draws import fingerprint
from unspoken.environment.match import Match
from unspoken.environment.server import PlayerError, Watcher, greet, serve, starts
from unspoken.environment.world.nature import NatureError
from unspoken.launch.players.in_process import InProcessPlayer
from unspoken.launch.players.interpreters import dismiss_waiting
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.players.roster import code_digest
from unspoken.launch.running.pacing import Pacer, TooSlowError
from unspoken.launch.running.task import Ending, Task
from unspoken.launch.storage.files import file_digest, write_atomically
from unspoken.launch.storage.groups import Group, record_path, save_group
from unspoken.launch.storage.machine import machine
from unspoken.launch.storage.record import recording
from unspoken.launch.usercode.nature import supervising
from unspoken.protocol.link import Link


class PlayerLink(Link, Protocol):
    def connected(self) -> None:
        """The player has answered."""


StartPlayers = Callable[[Task, Path], AbstractContextManager[Sequence[PlayerLink]]]


class _ChangedError(Exception):
    """The group must not be saved beside the others."""


class Ticker(Watcher):
    """Reports the trial-rounds played, a few times a second."""

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report, self._next = report, 0.0

    def paused(self, match: Match) -> None:
        if (now := time.monotonic()) > self._next:
            self._next = now + 0.1
            self._report(match.round * len(match.trials))


@contextmanager
def local_players(task: Task, folder: Path, stop: threading.Event | None = None) -> Iterator[Sequence[PlayerLink]]:
    """Fresh players on this machine. What they print is saved when they end."""
    players: list[InProcessPlayer | PlayerProcess] = []
    try:
        with ExitStack() as stack:
            for member in task.roster.members:
                if task.options.in_process:
                    players.append(stack.enter_context(InProcessPlayer(member)))
                else:
                    process = PlayerProcess(member, task.roster.files, task.hidden, task.options, stop=stop)
                    players.append(stack.enter_context(process))
            dismiss_waiting()
            yield players
    finally:
        for number, player in enumerate(players):
            if player.log:
                (folder / "logs").mkdir(exist_ok=True)
                write_atomically(folder / "logs" / f"{task.name}-player-{number}.log", player.log)


def play_group(
    task: Task, folder: Path, watcher: Watcher, start_players: StartPlayers = local_players, watched: bool = False
) -> Ending:
    roster, game, pacer, began = task.roster, task.game, Pacer(task, watcher), time.monotonic()
    try:
        with (
            supervising(game.nature, math.inf if task.options.in_process else task.options.deadline),
            start_players(task, folder) as links,
            recording(record_path(folder, task.name), game) as write_block,
        ):
            openings = starts(game, roster.information, task.seed, task.trials)
            greetings = [greet(link, player, openings[player]) for player, link in enumerate(links)]
            problem, lockstep = roster.information.problem, task.options.lockstep
            in_step = roster.in_step and not (watched or task.goes_round_by_round)
            match = Match(
                game,
                problem,
                task.seed,
                task.trials,
                lockstep_from=0 if lockstep else None,
                on_block=write_block,
                watched=watched,
                in_step=in_step,
            )
            isolation = [ready() for ready in greetings]
            for link in links:
                link.connected()
            serve(match, links, pacer)
            if source_digest() != task.built_ins:
                raise _ChangedError("the source of the built-in algorithms is not what it was when the run began")
    except (PlayerError, NatureError, _ChangedError) as error:
        return Ending(str(error))
    except TooSlowError as error:
        return Ending(given_up=error.args[0])
    code = [
        getattr(link, "code_digest", "") or (code_digest(member.code) if member.code else "")
        for member, link in zip(roster.members, links, strict=True)
    ]
    draws = fingerprint(game, task.seed, task.trials[0])
    group = Group(
        task.name,
        task.point,
        task.team,
        match.outcome(),
        lockstep,
        isolation,
        code,
        file_digest(record_path(folder, task.name)) or "",
        draws,
        machine() | {"run": task.run},
        time.monotonic() - began,
        in_step,
    )
    save_group(folder, group)
    return Ending(no_faster=pacer.no_faster)
