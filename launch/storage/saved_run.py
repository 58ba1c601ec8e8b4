"""What a results folder holds. It is read from the saved groups, so a folder that is still running opens too."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from unspoken.launch.errors import InputError, suggest
from unspoken.launch.experiments.sweep import label
from unspoken.launch.storage.groups import BY_HAND, Group, load_groups
from unspoken.launch.storage.manifest import read_manifest
from unspoken.launch.storage.series import Series, join_groups
from unspoken.launch.storage.truth import Truth
from unspoken.protocol.problems import COLLISION_PROBLEMS


@dataclass(frozen=True, repr=False)
class SavedRun:
    path: Path
    manifest: dict[str, Any]
    groups: list[Group]
    truth: Truth

    @classmethod
    def of_groups(cls, path: Path, manifest: dict[str, Any], groups: list[Group]) -> Self:
        return cls(path, manifest, groups, Truth(path, manifest, groups))

    def only(self, wanted: Callable[[Group, int], bool]) -> Self:
        """The same with only some trials of some groups."""
        rows = (
            [row for row, trial in enumerate(group.outcome.trials) if wanted(group, trial)] for group in self.groups
        )
        return dataclasses.replace(
            self, groups=[group.of_rows(kept) for group, kept in zip(self.groups, rows, strict=True) if kept]
        )

    @functools.cached_property
    def series(self) -> list[Series]:
        parts = defaultdict(list)
        for group in self.groups:
            parts[group.point, group.team].append(group)
        return [join_groups(parts[key], self.manifest["points"][key[0]], self.truth) for key in sorted(parts)]

    @property
    def status(self) -> str:
        """ "running", "complete" or "failed"."""
        return str(self.manifest["status"])

    @property
    def teams(self) -> list[str]:
        return [team["name"] for team in self.manifest["points"][0]["teams"]]

    @property
    def has_collisions(self) -> bool:
        return self.manifest["points"][0]["teams"][0]["problem"] in COLLISION_PROBLEMS

    @property
    def has_signals(self) -> bool:
        return any(group.outcome.signals is not None and group.outcome.signals.any() for group in self.groups)

    @property
    def isolation(self) -> dict[str, Any] | None:
        """The layers that held for every player of every finished group, and those that each player had."""
        if not self.groups:
            return None
        players: dict[int, set[str]] = {}
        for group in self.groups:
            for player, layers in enumerate(group.isolation):
                players[player] = players.get(player, set(layers)) & set(layers) - {""}
        by_hand = sorted({player for one in self.groups for player, code in enumerate(one.code) if code == BY_HAND})
        common = set.intersection(*players.values())
        return {
            "separate_processes": "process" in common,
            "landlock": "landlock" in common,
            "seccomp": "seccomp" in common,
            "memory_cap": "memory cap" in common,
            "players": [sorted(layers) for layers in players.values()],
        } | ({"by_hand": by_hand} if by_hand else {})

    def team_number(self, team: str) -> int:
        if team not in self.teams:
            raise KeyError(f"no team is called {team!r}. {suggest(team, self.teams, 'teams')}")
        return self.teams.index(team)

    def points_with(self, values: Mapping[str, Any] | None) -> list[int]:
        """The sweep points that have these values."""
        wanted, keys = {key: label(value) for key, value in (values or {}).items()}, self.manifest["sweep"]
        for key in wanted.keys() - keys:
            raise KeyError(f"{key!r} was not swept. {suggest(key, keys, 'swept keys') if keys else ''}")
        for key, value in wanted.items():
            if value not in (swept := [point["values"][key] for point in self.manifest["points"]]):
                raise KeyError(
                    f"{key!r} was never {value!r}. {suggest(value, dict.fromkeys(map(repr, swept)), 'values')}"
                )
        points = enumerate(self.manifest["points"])
        return [place for place, point in points if all(point["values"][key] == value for key, value in wanted.items())]

    def matching(self, team: str, values: Mapping[str, Any] | None) -> list[Series]:
        points, team = set(self.points_with(values)), self.teams[self.team_number(team)]
        return [one for one in self if one.team == team and one.point in points]

    def select(self, team: str, values: Mapping[str, Any] | None = None) -> Series:
        """A team's series, at the sweep point with these values."""
        found = self.matching(team, values)
        if len(found) != 1:
            example = self.manifest["points"][0]["values"]
            hint = f"; name one point, as in results.select({team!r}, {example})" if example else ""
            raise KeyError(f"{len(found)} finished series match{hint}")
        return found[0]

    def __getitem__(self, team: str) -> Series:
        return self.select(team)

    def __iter__(self) -> Iterator[Series]:
        return iter(self.series)


def load_run(folder: Path) -> SavedRun:
    manifest = read_manifest(folder)
    results = SavedRun.of_groups(folder, manifest, load_groups(folder, manifest))
    if results.status == "complete" and (missing := missing_trials(manifest, results.groups)):
        raise InputError(f"{folder} has lost the record of {missing:,} trials. `unspoken resume` plays them again")
    return results


def missing_trials(manifest: dict[str, Any], groups: list[Group]) -> int:
    planned: int = sum(point["trials"] * len(point["teams"]) for point in manifest["points"])
    return planned - sum(len(group.outcome.trials) for group in groups)
