"""Results as arrays. They are read from the saved groups, so a folder that is still running opens too."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unspoken.environment.outcome import Outcome
from unspoken.launch.errors import InputError, suggest
from unspoken.launch.storage.groups import Group, load_groups
from unspoken.launch.storage.manifest import read_manifest
from unspoken.protocol.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Series:
    """One team at one sweep point.

    `regret`, `optimal` and `disagreements` are cumulative, of shape (trials, rounds), where `rounds` lists the rounds
    at which curves are sampled. `disagreements` is NaN for a trial in which nobody stated another's arm.
    `metrics[name]` is (players, trials, rounds), with NaN where nothing had been recorded.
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

    @property
    def final_regret(self) -> Floats:
        return self.regret[:, -1]

    def __repr__(self) -> str:
        name = f"{self.team!r} {self.values}" if self.values else repr(self.team)
        return f"<Series {name}: {len(self.trials)} trials, mean regret {self.final_regret.mean():.4g}>"


@dataclass(frozen=True, repr=False)
class Results:
    """Iterate for every `Series`, or pick one with `results["team"]` or `results.select`."""

    path: Path
    manifest: dict[str, Any]
    groups: list[Group]

    @functools.cached_property
    def series(self) -> list[Series]:
        parts = defaultdict(list)
        for group in self.groups:
            parts[group.point, group.team].append(group)
        return [_joined(parts[key], self.manifest["points"][key[0]]) for key in sorted(parts)]

    @property
    def status(self) -> str:
        """ "running", "complete" or "failed"."""
        return str(self.manifest["status"])

    @property
    def teams(self) -> list[str]:
        return [team["name"] for team in self.manifest["points"][0]["teams"]]

    @property
    def isolation(self) -> dict[str, Any] | None:
        """The layers that held for every player of every finished group, and those that each player had."""
        if not self.groups:
            return None
        players: dict[int, set[str]] = {}
        for group in self.groups:
            for player, layers in enumerate(group.isolation):
                players[player] = players.get(player, set(layers)) & set(layers) - {""}
        common = set.intersection(*players.values())
        return {
            "separate_processes": "process" in common,
            "landlock": "landlock" in common,
            "seccomp": "seccomp" in common,
            "memory_cap": "memory cap" in common,
            "players": [sorted(layers) for layers in players.values()],
        }

    def select(self, team: str, values: Mapping[str, Any] | None = None) -> Series:
        """A team's series, at the sweep point with these values."""
        if team not in self.teams:
            raise KeyError(f"no team is called {team!r}. {suggest(team, self.teams, 'teams')}")
        found = [
            one
            for one in self
            if one.team == team
            and all(one.values.get(key) == getattr(value, "__name__", value) for key, value in (values or {}).items())
        ]
        if len(found) != 1:
            example = self.manifest["points"][0]["values"]
            hint = f"; name one point, as in results.select({team!r}, {example})" if example else ""
            raise KeyError(f"{len(found)} finished series match{hint}")
        return found[0]

    def frame(self, table: str = "trials") -> Any:
        """A pandas frame with the rows of trials.csv, curves.csv, coordination.csv or metrics.csv."""
        from unspoken.launch.storage.tables import frame

        return frame(self, table)

    def figure(self, name: str = "regret") -> "Figure":
        """One of the report's figures, to change and save as you like."""
        from unspoken.launch.reporting.figures import figure

        return figure(self, name)

    def with_manifest(self, manifest: dict[str, Any]) -> "Results":
        return dataclasses.replace(self, manifest=manifest)

    def __getitem__(self, team: str) -> Series:
        return self.select(team)

    def __iter__(self) -> Iterator[Series]:
        return iter(self.series)

    def __repr__(self) -> str:
        from unspoken.launch.reporting.summary import plain_summary

        return plain_summary(self)

    def _repr_html_(self) -> str:
        from unspoken.launch.reporting.page import notebook_view

        return notebook_view(self)


def load(path: str | PathLike[str]) -> Results:
    """Open a results folder. No agent code is run."""
    folder = Path(path)
    manifest = read_manifest(folder)
    results = Results(folder, manifest, load_groups(folder, manifest))
    if results.status == "complete" and (missing := missing_trials(manifest, results.groups)):
        raise InputError(f"{folder} has lost the record of {missing:,} trials. `unspoken resume` plays them again")
    return results


def missing_trials(manifest: dict[str, Any], groups: list[Group]) -> int:
    planned: int = sum(point["trials"] * len(point["teams"]) for point in manifest["points"])
    return planned - sum(len(group.outcome.trials) for group in groups)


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


def _joined(groups: list[Group], point: dict[str, Any]) -> Series:
    outcomes, team = [group.outcome for group in groups], point["teams"][groups[0].team]
    order = np.argsort(np.concatenate([outcome.trials for outcome in outcomes]))

    def joined(field: str) -> Any:
        return np.concatenate([getattr(outcome, field) for outcome in outcomes])[order]

    def listed(field: str) -> list[Any]:
        entries = [entry for outcome in outcomes for entry in getattr(outcome, field)]
        return [entries[place] for place in order]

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
    )
