"""One trial, round by round, from replays of its players."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from unspoken.environment.match import DivergenceError
from unspoken.environment.server import PlayerError
from unspoken.launch.errors import InputError, RunError, suggest
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import TextTable, figure_text
from unspoken.launch.options import Options
from unspoken.launch.players.interpreters import starting_early
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.replay.costliest import costliest_stretch
from unspoken.launch.replay.replayer import Replayer
from unspoken.launch.replay.steps import recorded_steps
from unspoken.launch.replay.trace_tables import DoneError, Tracer, everything, own_view
from unspoken.launch.storage.files import DamageError
from unspoken.launch.storage.groups import BY_HAND, Group, check_record
from unspoken.launch.storage.saved_run import SavedRun, load_run
from unspoken.protocol.problems import PROBLEMS

MAX_ROUNDS = 100_000
_USUAL_ROUNDS = 20
_LEAD_IN = 3  # rounds before a stretch, in which its cause may show


class Trace(NamedTuple):
    title: str
    table: TextTable
    notes: list[str]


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
    group = find_group(results, team, trial, point)
    replayer = Replayer(path, results.manifest, agents, files, options)
    game, told = replayer.study.points[group.point].game, results.manifest["points"][group.point]["teams"][group.team]
    (means,), remark = results.truth.means(group.point, [trial]), ""
    if rounds is None:
        start, remark = costliest_start(results, group, trial)
        rounds = start, None
    window = choose_window(rounds, game.rounds, _USUAL_ROUNDS, MAX_ROUNDS)
    if player is not None and not 0 <= player < game.players:
        raise InputError(f"--player {player}: the players are 0 to {game.players - 1}")
    players = range(game.players) if player is None else [player]
    for traced in players:
        if replayer.member(group, traced).code is None and group.code[traced] != BY_HAND:
            raise InputError(
                f"player {traced} brought its own code. Supply that with --agent {told['name']}=file.py:Class"
            )
    tracers, notes = trace_players(results, replayer, group, trial, window, players, debug)
    problem, states_others = PROBLEMS[told["problem"]], game.named_arms == game.arms
    table = (
        everything(tracers, problem.common_reward, states_others, game, means)
        if player is None
        else own_view(tracers[player], player, problem, states_others)
    )
    title = (
        f'team "{told["name"]}", problem {told["problem"]}, trial {trial}, rounds {window.start} to {window.stop - 1}'
    )
    return Trace(
        title + (remark and f"\n{remark}" if player is None else f", as player {player} saw them"), table, notes
    )


def costliest_start(results: SavedRun, group: Group, trial: int) -> tuple[int, str]:
    """A round shortly before the trial's costliest stretch, and a sentence on that."""
    game, (means,) = results.truth.game(group.point), results.truth.means(group.point, [trial])
    regret = float(group.outcome.regret[group.outcome.trials.index(trial), -1])
    blocks = results.truth.rounds(group.point, group.team, [trial])
    stretch, cost = costliest_stretch((game.gaps(means, *block) for _, *block in blocks), regret / game.rounds)
    span = f"rounds {stretch.start:,} to {stretch.stop - 1:,}"
    remark = f"Its costliest stretch is {span}, which lose {figure_text(cost)} of {figure_text(regret)}."
    return max(0, stretch.start - _LEAD_IN), remark * bool(stretch)


@starting_early(2)
def trace_players(
    results: SavedRun,
    replayer: Replayer,
    group: Group,
    trial: int,
    window: range,
    players: Iterable[int],
    debug: bool = False,
) -> tuple[dict[int, Tracer], list[str]]:
    """Each player's steps, and what went wrong. One that has no code here is taken from the record."""
    tracers, notes = {}, []
    for player in players:
        tracer = tracers[player] = Tracer(window)
        try:
            check_record(replayer.path, group)
            if group.code[player] == BY_HAND or replayer.member(group, player).code is None:
                steps = recorded_steps(results, group, trial, window)
                tracer.steps = {round: step.stating_only_the_arm_of(player) for round, step in steps}
                continue
            with suppress(DoneError):
                replayer.replay(group, player, trial, tracer, window.start, _forward_input if debug else None)
        except DamageError as error:
            raise RunError(f"the record is damaged: {error}") from None
        except DivergenceError as error:
            notes.append(
                f"Player {player} leaves the record in round {error.round}; `unspoken verify` gives likely causes."
            )
        except PlayerError as error:
            notes += [] if debug and "BdbQuit" in error.cause else [f"In the replay, {error}"]
    return tracers, notes


def find_group(results: SavedRun, team: str | None, trial: int, point: int | None) -> Group:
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
    if 0 <= trial < points[point or 0]["trials"]:
        raise InputError(f'team "{team}" has not finished trial {trial}. `unspoken resume` plays it')
    raise InputError(
        f'--trial {trial}: team "{team}" has no such trial; they are 0 to {points[point or 0]["trials"] - 1}'
    )


def choose_window(rounds: tuple[int | None, int | None], horizon: int, usual: int, most: int) -> range:
    start = rounds[0] or 0
    window = range(start, min(horizon, start + usual if rounds[1] is None else rounds[1]))
    if not 0 < len(window) <= most:
        raise InputError(f"--rounds must give 1 to {most:,} rounds within 0:{horizon}. TO itself is left out")
    return window


def _forward_input(process: PlayerProcess) -> None:
    def forward() -> None:
        while typed := os.read(0, 4096):
            process.type(typed)
        process.end_input()

    threading.Thread(target=forward, daemon=True).start()
