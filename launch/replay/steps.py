"""One round of a trial with all that happened in it, from a match or from the record alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unspoken.environment.draws import Draws
from unspoken.environment.match import Match
from unspoken.launch.storage.groups import Group
from unspoken.launch.storage.saved_run import SavedRun


class Step(NamedTuple):
    """`intention` and `signals` are one player's. The other tuples have an entry for each, and `action` its words."""

    state: int
    intention: tuple[int | None, ...]
    played: tuple[int, ...]
    rewards: tuple[float, ...]
    draws: tuple[float, ...]
    paid: tuple[bool, ...]
    action: list[int]
    signals: bool

    def stating_only_the_arm_of(self, player: int) -> "Step":
        return self._replace(intention=tuple(arm if own == player else None for own, arm in enumerate(self.played)))


def surprising(played: Sequence[int], intentions: Sequence[Sequence[int | None]]) -> list[int]:
    """The players whose arm was not the one that somebody's intention stated."""
    return [player for player, arm in enumerate(played) if any(arms[player] not in (None, arm) for arms in intentions)]


def senders(signalling: list[int], upset: list[int]) -> list[int]:
    """Whose signal a round was: of the players who meant one, those whose own arm made it, or else all."""
    return [player for player in signalling if player in upset] or signalling


def watched_steps(match: Match, round: int) -> list[Step]:
    """For each player of a watched match: a round of the current block, in the first trial."""
    step = _step(match.draws, round)
    return [
        step._replace(intention=match.intention(player, 0, round), signals=match.signals(player, 0, round))
        for player in match.players
    ]


def recorded_steps(results: SavedRun, group: Group, trial: int, window: range) -> Iterator[tuple[int, Step]]:
    """The rounds of a window. No player runs, so they have no intentions."""
    point, problem = results.truth.study.points[group.point], results.manifest["points"][group.point]["teams"]
    draws, first = Draws(point.game, problem[group.team]["problem"], point.seed, [trial]), 0
    for _, states, actions in results.truth.rounds(group.point, group.team, [trial]):
        if shown := range(max(first, window.start), min(first + len(actions), window.stop)):
            draws.begin_block(first)
            draws.world.states[0, : len(states)], draws.world.actions[0, : len(actions)] = states, actions
            yield from ((round, _step(draws, round)) for round in shown)
        if (first := first + len(actions)) >= window.stop:
            return


def _step(draws: Draws, round: int) -> Step:
    column = round - draws.block_start
    action, (rewards, drawn, paid) = (
        draws.world.actions[0, column].tolist(),
        zip(*draws.outcomes(0, round), strict=True),
    )
    return Step(
        int(draws.world.states[0, column]), (), draws.game.own_arms(action), rewards, drawn, paid, action, False
    )
