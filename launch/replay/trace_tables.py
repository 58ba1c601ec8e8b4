"""A traced trial as a table: everything, or one player's own view."""

from collections import defaultdict

import numpy as np

from unspoken.environment.match import Match
from unspoken.environment.metrics import read_records
from unspoken.environment.server import Watcher
from unspoken.environment.world.game import Game
from unspoken.launch.formatting import TextTable, arms_text
from unspoken.launch.replay.steps import Step, watched_steps
from unspoken.protocol.arrays import Floats
from unspoken.protocol.messages import Reply, Wake
from unspoken.protocol.problems import Problem


class DoneError(Exception):
    """Ends a replay once the last round asked for has been observed."""


class Tracer(Watcher):
    def __init__(self, rounds: range) -> None:
        self.rounds = rounds
        self.steps: dict[int, Step] = {}
        self.records: dict[int, list[str]] = defaultdict(list)

    def paused(self, match: Match) -> None:
        # These rounds are in lockstep, so play pauses after each.
        if (round := match.round - 1) in self.rounds and round not in self.steps:
            (self.steps[round],) = watched_steps(match, round)

    def replied(self, player: int, wake: Wake, reply: Reply) -> None:
        for _, round, name, value in read_records(reply, wake.round, 1):
            if round in self.rounds:
                self.records[round].append(f"{name}={value:.6g}")
        if wake.round >= self.rounds.stop and wake.cells:  # a script records as it resumes
            raise DoneError


def everything(
    tracers: dict[int, Tracer], common_reward: bool, states_others: bool, game: Game, means: Floats
) -> TextTable:
    rewards = ["reward"] if common_reward else [f"reward {player}" for player in tracers]
    stating = tracers if states_others else {}
    header = [
        "round",
        "state",
        *(f"{player} intends" for player in stating),
        "played",
        *rewards,
        "best",
        "gap",
        "",
        "recorded",
    ]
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
        if remark and any(tracer.steps[round].signals for tracer in tracers.values() if round in tracer.steps):
            remark = f"{remark} (signal)" if colliding else "signal"
        gap = game.gaps(means, np.array([step.state]), np.array([step.action]))[0]
        truth = arms_text(game.best_arms(means, step.state)), f"{gap:.4g}"
        recorded = "; ".join(
            f"{player}: {' '.join(one.records[round])}" for player, one in tracers.items() if one.records[round]
        )
        earned = [f"{reward: .4g}" for reward in step.rewards[: len(rewards)]]
        rows.append(
            [
                str(round),
                str(step.state),
                *map(arms_text, (*intentions, step.played)),
                *earned,
                *truth,
                remark,
                recorded,
            ]
        )
    return TextTable(header, rows, len(header))


def own_view(tracer: Tracer, player: int, problem: Problem, states_others: bool) -> TextTable:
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
