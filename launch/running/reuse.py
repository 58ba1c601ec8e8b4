"""Takes finished trials from other results folders, or from other points of a sweep, so that none is played twice."""

import dataclasses
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unspoken.agents.catalogue import source_digest
from unspoken.environment.draws import fingerprint
from unspoken.environment.world.game import Game
from unspoken.environment.world.means import Drawn
from unspoken.environment.world.nature import Custom
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.study import Study
from unspoken.launch.experiments.teams import team_members
from unspoken.launch.options import Options
from unspoken.launch.players.roster import Member, code_digest
from unspoken.launch.running.identity import Identity, game_identity, team_identity
from unspoken.launch.running.task import Task
from unspoken.launch.storage.files import atomic_file, file_digest
from unspoken.launch.storage.folder import read_saved
from unspoken.launch.storage.groups import BY_HAND, Group, group_name, load_groups, record_path, save_group
from unspoken.launch.storage.machine import machine
from unspoken.launch.storage.manifest import read_manifest, told
from unspoken.launch.storage.record import read_blocks, recording
from unspoken.launch.usercode.installed import library_digest


@dataclass(frozen=True)
class Offer:
    """The trials that a folder has of one team at one point. `flaw` is why some others of them cannot serve."""

    folder: Path
    team: str
    identity: Identity
    game: Game
    groups: list[Group]
    flaw: str | None = None


class Source:
    """A results folder to reuse. It is only read."""

    def __init__(self, path: Path) -> None:
        self.path, self._manifest = path, read_manifest(path)
        self.study = read_saved(path, self._manifest)
        libraries = self._manifest.get("libraries", {})
        self._changed_libraries = [name for name, digest in libraries.items() if library_digest(name) != digest]

    def offers(self, options: Options) -> Iterator[Offer]:
        played, damage = defaultdict(list), list[str]()
        for group in load_groups(self.path, self._manifest, damage.append):
            played[group.point, group.team].append(group)
        for place, (point, saved) in enumerate(zip(self.study.points, self._manifest["points"], strict=True)):
            game, inputs, served = game_identity(point), self.study.inputs, self._manifest["served"]
            for index, (team, name) in enumerate(zip(point.experiment.team, point.team_names, strict=True)):
                try:
                    members = team_members(f"team[{index}]", team, point, inputs, served)
                except InputError:  # its copy of the code is no longer whole
                    continue
                files = [] if served else [str(inputs.locate("files", name)) for name in team.files or ()]
                identity = game + team_identity(members, told(saved["teams"][index]), files)
                flaws = [(group, self._flaw(group, members, options)) for group in played[place, index]]
                flaw = next((flaw for _, flaw in flaws if flaw), "has a damaged record" if damage else None)
                yield Offer(self.path, name, identity, point.game, [group for group, flaw in flaws if not flaw], flaw)

    def _flaw(self, group: Group, members: list[Member], options: Options) -> str | None:
        point = self.study.points[group.point]
        if self._manifest["versions"].get("built_ins", source_digest()) != source_digest():
            return "was played with another source of the built-ins and interfaces"
        if BY_HAND in group.code:
            return f"was {BY_HAND}"
        if any(
            not member.code or code_digest(member.code) not in ("", played)
            for member, played in zip(members, group.code, strict=True)
        ):
            return "does not hold the code that played"
        if any(
            group.machine[name] != machine()[name] for name in ("numpy", "arithmetic")
        ) or group.draws != fingerprint(point.game, point.seed, group.outcome.trials[0]):
            return "was played with another numpy or CPU, so it might not verify here"
        own_code = isinstance(point.game.nature, Custom) or any(
            not (one.code and one.code.is_built_in) for one in members
        )
        if own_code and self._changed_libraries:
            return f"was played with another version of {' and '.join(self._changed_libraries)}"
        needed = "memory cap" if options.sandbox and sys.platform == "linux" else "process"
        if not options.in_process and any(needed not in layers for layers in group.isolation):
            return "was played with less isolation"
        return None if file_digest(record_path(self.path, group.name)) == group.record else "has a damaged record"


class Reuse:
    """Fills a run's folder. `wholes` has a task with all the trials of each point and team."""

    def __init__(
        self, study: Study, wholes: Sequence[Task], folder: Path, done: dict[tuple[int, int], list[int]]
    ) -> None:
        self._wholes, self._folder, self._done = wholes, folder, done
        games = [game_identity(point) for point in study.points]
        self._identities = [
            games[task.point] + team_identity(task.roster.members, task.roster.information, task.roster.files)
            for task in wholes
        ]

    def leaders(self) -> list[Task]:
        """Of the points at which a team plays just the same, that with the most trials."""
        leaders: dict[object, Task] = {}
        for task, identity in zip(self._wholes, self._identities, strict=True):
            drawn = task.game.means.function if isinstance(task.game.means, Drawn) else None
            key = task.team, identity, drawn and code_digest(vars(drawn)["code"])
            leaders[key] = max(leaders.get(key, task), task, key=lambda one: len(one.trials))
        return sorted(leaders.values(), key=lambda task: (task.point, task.team))

    def from_other_points(self, groups: list[Group]) -> int:
        """`groups` are the folder's own. Returns how many trials were copied."""
        played, offers = defaultdict(list), defaultdict(list)
        for group in groups:
            played[group.point, group.team].append(group)
        for task, identity in zip(self._wholes, self._identities, strict=True):
            own = played[task.point, task.team]
            self._done[task.point, task.team] = [trial for group in own for trial in group.outcome.trials]
            whole = [group for group in own if file_digest(record_path(self._folder, group.name)) == group.record]
            offers[task.team, identity].append(Offer(self._folder, task.roster.name, identity, task.game, whole))
        pairs = zip(self._wholes, self._identities, strict=True)
        return sum(
            self._take(task, offer) for task, identity in pairs for offer in offers[task.team, identity] if offer.groups
        )

    def from_sources(self, offers: list[Offer]) -> list[str]:
        """Returns sentences on what was reused, and on why the rest is played."""
        counts, alike = Counter[tuple[str, str]](), defaultdict(list)
        for offer in offers:
            alike[offer.identity].append(offer)
        leaders = {(task.point, task.team) for task in self.leaders()}
        for task, identity in zip(self._wholes, self._identities, strict=True):
            for offer in alike[identity]:
                counts[task.roster.name, f"reused from {offer.folder}"] += self._take(task, offer)
            if (left := len(task.trials) - len(self._done[task.point, task.team])) and (
                task.point,
                task.team,
            ) in leaders:
                counts[task.roster.name, f"to play, because {_reason(task, identity, offers)}"] += left
        return [
            f'Team "{team}": {count:,} trial{"s" * (count > 1)} {what}.'
            for (team, what), count in counts.items()
            if count
        ]

    def _take(self, task: Task, offer: Offer) -> int:
        done = self._done[task.point, task.team]
        if (before := len(done)) == len(task.trials):
            return 0
        lacking = set(task.trials).difference(done)
        for group in offer.groups:
            trials = enumerate(group.outcome.trials)
            if rows := [row for row, trial in trials if trial in lacking and _same_means(task, offer.game, trial)]:
                self._copy(task, offer.folder, group, rows)
                done += (group.outcome.trials[row] for row in rows)
        return len(done) - before

    def _copy(self, task: Task, folder: Path, group: Group, rows: list[int]) -> None:
        copy, count = group.of_rows(rows), len(group.outcome.trials)
        name, original = group_name(task.point, task.team, copy.outcome.trials), record_path(folder, group.name)
        if len(rows) == count:
            with original.open("rb") as source, atomic_file(record_path(self._folder, name)) as target:
                shutil.copyfileobj(source, target)
        else:
            with recording(record_path(self._folder, name), task.game) as write:
                for block in read_blocks(original, task.game, count, rows):
                    write(block)
        copy = dataclasses.replace(
            copy,
            name=name,
            point=task.point,
            team=task.team,
            record=file_digest(record_path(self._folder, name)) or "",
            draws=fingerprint(task.game, task.seed, copy.outcome.trials[0]) if rows[0] else group.draws,
            machine=group.machine | {"run": task.run},
        )
        save_group(self._folder, copy)


def _same_means(task: Task, game: Game, trial: int) -> bool:
    drawn = [one.means.known[trial] for one in (task.game, game) if isinstance(one.means, Drawn)]
    return not drawn or np.array_equal(*drawn)


def _reason(task: Task, identity: Identity, offers: list[Offer]) -> str:
    def differences(offer: Offer) -> list[str]:
        return [name for name, _ in sorted(set(identity) - set(offer.identity), key=identity.index)]

    related = [offer for offer in offers if offer.team == task.roster.name or "algorithm" not in differences(offer)]
    if not related:
        return "no folder has its algorithm"
    nearest = min(related, key=lambda offer: (len(differences(offer)), offer.team != task.roster.name, not offer.flaw))
    if names := differences(nearest):
        return f'team "{nearest.team}" in {nearest.folder} differs in its {" and ".join(names)}'
    if nearest.flaw:
        return f"{nearest.folder} {nearest.flaw}"
    same = all(
        _same_means(task, nearest.game, trial)
        for group in nearest.groups
        for trial in group.outcome.trials
        if trial < len(task.trials)
    )
    return "no folder has more" if same else f"{nearest.folder} drew other means"
