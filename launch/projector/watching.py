"""A finished trial as a film for the page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from unspoken.launch.options import Options
from unspoken.launch.projector.scene import Json, Scene
from unspoken.launch.projector.standings import Curve
from unspoken.launch.replay.replayer import Replayer
from unspoken.launch.replay.steps import recorded_steps
from unspoken.launch.replay.tracing import choose_window, costliest_start, find_group, trace_players
from unspoken.launch.storage.groups import BY_HAND, Group
from unspoken.launch.storage.saved_run import SavedRun, load_run

_USUAL_ROUNDS, _MOST_ROUNDS, _MOST_PICKS = 1000, 10_000, 60_000


def film_of(
    path: Path,
    team: str | None,
    trial: int,
    *,
    point: int | None,
    rounds: tuple[int | None, int | None] | None,
    agents: Mapping[str, str],
    files: Sequence[str],
    options: Options,
) -> Json:
    """Its `notes` say what it leaves out."""
    results = load_run(path)
    group = find_group(results, team, trial, point)
    replayer = Replayer(path, results.manifest, agents, files, options)
    place, told = replayer.study.points[group.point], results.manifest["points"][group.point]["teams"][group.team]
    scene, game = Scene(place, told["name"], told["problem"], trial), place.game
    most = min(_MOST_ROUNDS, _MOST_PICKS // game.players)
    usual = min(_USUAL_ROUNDS, most)
    if rounds is None:
        rounds = min(costliest_start(results, group, trial)[0], max(0, game.rounds - usual)), None
    window, players = choose_window(rounds, game.rounds, usual, most), range(game.players)
    tracers, notes = trace_players(results, replayer, group, trial, window, players)
    notes = [note.partition("\n")[0] for note in notes[:2]]  # a traceback would put local paths into the file
    if len(window) < game.rounds:
        notes.append(
            f"These are rounds {window.start:,} to {window.stop - 1:,} of {game.rounds:,}; --rounds picks others."
        )
    seats = ["by hand" if code == BY_HAND else "seated" for code in group.code]
    if any(seats[player] == "seated" and replayer.member(group, player).code is None for player in players):
        notes.append("A seat brought its own code, so its intentions are not shown; --agent supplies it.")

    frames, regret = [], _regret_before(results, group, trial, scene, window.start)
    for round, step in recorded_steps(results, group, trial, window):
        regret += game.gaps(scene.means, np.array([step.state]), np.array([step.action]))[0]
        steps = [tracers[player].steps.get(round) or step.stating_only_the_arm_of(player) for player in players]
        frames.append(scene.frame(round, steps, regret))
    curves = [curve._asdict() for curve in _curves(results, group, trial)]
    film = {"scene": scene.heading, "boards": scene.boards(frames), "frames": frames}
    return film | {"curves": curves, "seats": seats, "notes": notes}


def _regret_before(results: SavedRun, group: Group, trial: int, scene: Scene, round: int) -> float:
    regret = 0.0
    for _, states, actions in results.truth.rounds(group.point, group.team, [trial]):
        regret += scene.game.gaps(scene.means, states[:round], actions[:round]).sum()
        if (round := round - len(states)) <= 0:
            break
    return regret


def _curves(results: SavedRun, shown: Group, trial: int) -> list[Curve]:
    """Each team's in this same trial."""
    curves = []
    for group in results.groups:
        if group.point == shown.point and trial in (outcome := group.outcome).trials:
            told = results.manifest["points"][group.point]["teams"][group.team]
            points = list(zip(outcome.rounds, outcome.regret[outcome.trials.index(trial)].tolist(), strict=True))
            curves.append(Curve(group.team, told["name"], told["problem"], points, group is shown))
    return sorted(curves)
