"""One trial, round by round, from replays of its players."""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from unspoken.environment.match import DivergenceError, Match
from unspoken.environment.metrics import read_records
from unspoken.environment.server import PlayerError, Watcher
from unspoken.launch.errors import InputError, RunError, suggest
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import TextTable, arms_text
from unspoken.launch.options import Options
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.replay.replayer import Replayer
from unspoken.launch.storage.files import DamageError
from unspoken.launch.storage.groups import Group
from unspoken.launch.storage.saved_run import SavedRun, load_run
from unspoken.protocol.messages import Reply, Wake
from unspoken.protocol.problems import PROBLEMS, Problem

MAX_ROUNDS = 100_000
_USUAL_ROUNDS = 20


class Trace(NamedTuple):
    title: str
    table: TextTable
    notes: list[str]


class _Step(NamedTuple):
    state: int
    intention: tuple[int | None, ...]
    played: tuple[int, ...]
    rewards: tuple[float, ...]
    draws: tuple[float, ...]
    paid: tuple[bool, ...]


class _DoneError(Exception):
    """Ends a replay once the last round asked for has been observed."""


class _Tracer(Watcher):
    def __init__(self, rounds: range) -> None:
        self.rounds = rounds
        self.steps: dict[int, _Step] = {}
        self.records: dict[int, list[str]] = defaultdict(list)

    def paused(self, match: Match) -> None:
        # These rounds are in lockstep, so play pauses after each.
        if (round := match.round - 1) in self.rounds and round not in self.steps:
            (state, played), outcomes = match.played(0, round), zip(*match.draws.outcomes(0, round), strict=True)
            self.steps[round] = _Step(state, match.intention(match.players[0], 0, round), played, *outcomes)

    def replied(self, player: int, wake: Wake, reply: Reply) -> None:
        for _, round, name, value in read_records(reply, wake.round, 1):
            if round in self.rounds:
                self.records[round].append(f"{name}={value:.6g}")
        if wake.round >= self.rounds.stop:
            raise _DoneError


def trace_trial(
    path: Path,
    team: str | None,
    trial: int,
    *,
    point: int | None,
    rounds: tuple[int | None, int | None] | None,
    player: int | None,
    debug: bool,
    agents: Mapping[str, str],
    files: Sequence[str],
    options: Options,
) -> Trace:
    results = load_run(path)
    group = _find_group(results, team, trial, point)
    replayer = Replayer(path, results.manifest, agents, files, options)
    game, told = replayer.study.points[group.point].game, results.manifest["points"][group.point]["teams"][group.team]
    window = _window(rounds, game.rounds, group.outcome.first_disagreement[group.outcome.trials.index(trial)])
    if player is not None and not 0 <= player < game.players:
        raise InputError(f"--player {player}: the players are 0 to {game.players - 1}")
    tracers, notes = {}, []
    for traced in range(game.players) if player is None else [player]:
        if replayer.member(group, traced).code is None:
            raise InputError(
                f"player {traced} brought its own code. Supply that with --agent {told['name']}=file.py:Class"
            )
        tracer = tracers[traced] = _Tracer(window)
        try:
            replayer.check_record(group)
            with suppress(_DoneError):
                replayer.replay(group, traced, trial, tracer, window.start, _forward_input if debug else None)
        except DamageError as error:
            raise RunError(f"the record is damaged: {error}") from None
        except DivergenceError as error:
            notes.append(
                f"Player {traced} leaves the record in round {error.round}; `unspoken verify` gives likely causes."
            )
        except PlayerError as error:
            notes += [] if debug and "BdbQuit" in error.cause else [f"In the replay, {error}"]
    problem, states_others = PROBLEMS[told["problem"]], game.named_arms == game.arms
    table = (
        _everything(tracers, problem.common_reward, states_others)
        if player is None
        else _view(tracers[player], player, problem, states_others)
    )
    title = (
        f'team "{told["name"]}", problem {told["problem"]}, trial {trial}, rounds {window.start} to {window.stop - 1}'
    )
    return Trace(title + ("" if player is None else f", as player {player} saw them"), table, notes)


def _find_group(results: SavedRun, team: str | None, trial: int, point: int | None) -> Group:
    points = results.manifest["points"]
    if team is None and len(results.teams) == 1:
        team = results.teams[0]
    if team not in results.teams:
        raise InputError(f"--team must name a team of this run. {suggest(team or '', results.teams, 'teams')}")
    if (point is None and len(points) > 1) or not 0 <= (point or 0) < len(points):
        listing = "".join(f"\n  {number}: {point_text(entry['values'])}" for number, entry in enumerate(points[:50]))
        raise InputError(f"--point must name one of this run's sweep points:{listing}")
    for group in results.groups:
        if (group.point, group.team) == (point or 0, results.teams.index(team)) and trial in group.outcome.trials:
            return group
    raise InputError(
        f'--trial {trial}: team "{team}" has no such finished trial; they are 0 to {points[point or 0]["trials"] - 1}'
    )


def _window(rounds: tuple[int | None, int | None] | None, horizon: int, first_disagreement: int | None) -> range:
    if rounds is None:
        rounds = max(0, (first_disagreement or 0) - _USUAL_ROUNDS // 2), None
    start = rounds[0] or 0
    window = range(start, min(horizon, start + _USUAL_ROUNDS if rounds[1] is None else rounds[1]))
    if not 0 < len(window) <= MAX_ROUNDS:
        raise InputError(f"--rounds must give 1 to {MAX_ROUNDS:,} rounds within 0:{horizon}. TO itself is left out")
    return window


def _forward_input(process: PlayerProcess) -> None:
    def forward() -> None:
        while typed := os.read(0, 4096):
            process.type(typed)
        process.end_input()

    threading.Thread(target=forward, daemon=True).start()


def _everything(tracers: dict[int, _Tracer], common_reward: bool, states_others: bool) -> TextTable:
    rewards = ["reward"] if common_reward else [f"reward {player}" for player in tracers]
    stating = tracers if states_others else {}
    header = ["round", "state", *(f"{player} intends" for player in stating), "played", *rewards, "", "recorded"]
    rows = []
    for round, step in sorted(
        {round: step for tracer in tracers.values() for round, step in tracer.steps.items()}.items()
    ):
        intentions = [tracer.steps[round].intention if round in tracer.steps else () for tracer in stating.values()]
        differs = any(
            arm not in (None, real) for arms in intentions for arm, real in zip(arms, step.played, strict=False)
        )
        colliding = [str(player) for player, paid in enumerate(step.paid) if not paid]
        remark = f"{','.join(colliding)} collide" if colliding else "disagree" * differs
        recorded = "; ".join(
            f"{player}: {' '.join(one.records[round])}" for player, one in tracers.items() if one.records[round]
        )
        earned = [f"{reward: .4g}" for reward in step.rewards[: len(rewards)]]
        rows.append(
            [str(round), str(step.state), *map(arms_text, (*intentions, step.played)), *earned, remark, recorded]
        )
    return TextTable(header, rows, len(header))


def _view(tracer: _Tracer, player: int, problem: Problem, states_others: bool) -> TextTable:
    shown = {
        "intends": states_others,
        "joint action": problem.shows_actions,
        "draw": problem.shows_draws,
        "collided": problem.senses,
    }
    header = [
        name
        for name in ("round", "state", "intends", "arm", "joint action", "reward", "draw", "collided", "recorded")
        if shown.get(name, True)
    ]
    rows = []
    for round, step in tracer.steps.items():
        cells = {
            "round": str(round),
            "state": str(step.state),
            "intends": arms_text(step.intention),
            "arm": str(step.played[player]),
            "joint action": arms_text(step.played),
            "reward": f"{step.rewards[player]: .4g}",
            "draw": f"{step.draws[player]: .4g}",
            "collided": ("no" if step.paid[player] else "yes")
            if problem.shows_collisions or step.draws[player]
            else "?",
            "recorded": " ".join(tracer.records[round]),
        }
        rows.append([cells[name] for name in header])
    return TextTable(header, rows, len(header))
