"""One team's trials at one sweep point, as arrays."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoken.environment.outcome import Outcome
from unspoken.launch.storage.groups import Group
from unspoken.launch.storage.truth import Truth
from unspoken.protocol.arrays import Floats, Ints


@dataclass(frozen=True, repr=False)
class Series:
    """One team at one sweep point.

    `regret`, `optimal` and `disagreements` are cumulative, of shape (trials, rounds), where `rounds` lists the rounds
    at which curves are sampled. `disagreements` is NaN for a trial in which nobody stated another's arm.
    `metrics[name]` is (players, trials, rounds), with NaN where nothing had been recorded.

    `signals` is that part of the disagreements, or of the rounds with a collision, which a player meant.
    `seconds` is the time of its groups, and `seconds_per_decision` each player's time for one round of one trial.
    Those three are NaN in results of a release that did not keep them.

    A collision game adds `collisions`, the cumulative count of players who were in one, of shape (trials, rounds), and
    `player_rewards`, each one's sum of mean rewards, (trials, players). They are None for other games.
    """

    team: str
    problem: str
    point: int
    values: dict[str, Any]
    trials: Ints
    rounds: Ints
    regret: Floats
    optimal: Ints
    disagreements: Floats
    first_disagreement: list[int | None]
    digests: list[str]
    metrics: Mapping[str, Floats]
    signals: Floats
    seconds: float
    seconds_per_decision: Floats
    _truth: Truth
    _team: int
    collisions: Ints | None = None
    player_rewards: Floats | None = None

    @property
    def final_regret(self) -> Floats:
        return self.regret[:, -1]

    @property
    def miscoordination(self) -> Floats:
        """The disagreements that nobody meant."""
        return self.disagreements - self.signals

    @functools.cached_property
    def means(self) -> Floats:
        """The true means, as (trials, states, joint arms), or in a collision game as (trials, players, arms)."""
        return self._truth.means(self.point, self.trials.tolist())

    @functools.cached_property
    def pulls(self) -> Ints:
        """How often each entry of `means` was played."""
        return self._truth.pulls(self.point, self._team, self.trials.tolist())

    @functools.cached_property
    def floor(self) -> Floats:
        """(trials,): the factor of ln T below which regret cannot stay as T grows, or NaN where none is known."""
        return self._truth.floors(self.point, self.problem, self.trials.tolist())

    def __repr__(self) -> str:
        name = f"{self.team!r} {self.values}" if self.values else repr(self.team)
        return f"<Series {name}: {len(self.trials)} trials, mean regret {self.final_regret.mean():.4g}>"


class _Metrics(Mapping[str, Floats]):
    """Joins the groups' curves for one name at a time."""

    def __init__(self, outcomes: list[Outcome], order: Ints) -> None:
        self._outcomes, self._order = outcomes, order
        self._names = sorted({name for outcome in outcomes for player in outcome.metrics for name in player})
        self._latest: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._latest:
            first, start, places = self._outcomes[0], 0, self._order.argsort()
            values = np.full((len(first.metrics), len(places), len(first.rounds)), np.nan)
            for outcome in self._outcomes:
                rows, start = places[start : start + len(outcome.trials)], start + len(outcome.trials)
                for player, curves in enumerate(outcome.metrics):
                    values[player, rows] = curves.get(name, np.nan)
            self._latest = {name: values}
        return self._latest[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<metrics {self._names}>"


def join_groups(groups: list[Group], point: dict[str, Any], truth: Truth) -> Series:
    """`point` is their entry in the manifest."""
    outcomes, team = [group.outcome for group in groups], point["teams"][groups[0].team]
    order = np.argsort(np.concatenate([outcome.trials for outcome in outcomes]))

    def joined(field: str) -> Any:
        return np.concatenate([getattr(outcome, field) for outcome in outcomes])[order]

    def listed(field: str) -> list[Any]:
        entries = [entry for outcome in outcomes for entry in getattr(outcome, field)]
        return [entries[place] for place in order]

    signals = [np.full(one.regret.shape, np.nan) if one.signals is None else one.signals for one in outcomes]
    thinking = [one.player_seconds or [np.nan] * len(one.metrics) for one in outcomes]
    return Series(
        team=team["name"],
        problem=team["problem"],
        point=groups[0].point,
        values=point["values"],
        trials=joined("trials"),
        rounds=np.array(outcomes[0].rounds),
        regret=joined("regret"),
        optimal=joined("optimal"),
        disagreements=np.where(joined("states_others")[:, None], joined("disagreements"), np.nan),
        first_disagreement=listed("first_disagreement"),
        digests=listed("digests"),
        metrics=_Metrics(outcomes, order),
        signals=np.concatenate(signals, dtype=float)[order],
        seconds=sum(group.seconds for group in groups),
        seconds_per_decision=np.sum(thinking, axis=0) / (len(order) * outcomes[0].rounds[-1]),
        _truth=truth,
        _team=groups[0].team,
        **{name: np.concatenate([outcome.scores[name] for outcome in outcomes])[order] for name in outcomes[0].scores},
    )
