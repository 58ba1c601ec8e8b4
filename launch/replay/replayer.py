"""Replays the players of a finished run, on the games and teams that the copies in its folder give."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from unspoken.environment.match import Match, Replay
from unspoken.environment.outcome import Outcome
from unspoken.environment.server import Watcher, greet, serve, starts
from unspoken.launch.errors import InputError, suggest
from unspoken.launch.experiments.inputs import Inputs
from unspoken.launch.experiments.teams import team_members, with_estimator
from unspoken.launch.options import Options
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.players.roster import Member
from unspoken.launch.storage.folder import read_saved
from unspoken.launch.storage.groups import Group, record_path
from unspoken.launch.storage.manifest import told
from unspoken.launch.storage.record import read_blocks


class Replayer:
    """`agents` supplies code that names brought, by team name or by "team/player", and `files` what it may read."""

    def __init__(
        self,
        path: Path,
        manifest: dict[str, Any],
        agents: Mapping[str, str | type],
        files: Sequence[str],
        options: Options,
    ) -> None:
        self.path, self.manifest, self.options = path, manifest, options
        self.study = read_saved(path, manifest)
        self.isolation: set[str] = set()
        """The layers that some replay lacked."""
        self.own_code_at: set[int] = set()
        """The sweep points at which a user's code has been replayed."""
        self._agents, self._supplied = agents, Inputs(Path.cwd())
        self._files = self._supplied.readable("--file", files)
        point = self.study.points[0]
        names = [
            *point.team_names,
            *(f"{team}/{player}" for team in point.team_names for player in range(point.game.players)),
        ]
        for name, reference in agents.items():
            if name not in names:
                raise InputError(f"--agent: this run has no team `{name}`. {suggest(name, point.team_names, 'teams')}")
            self._supplied.code("--agent", reference)

    def member(self, group: Group, player: int) -> Member:
        point = self.study.points[group.point]
        name, team = point.team_names[group.team], point.experiment.team[group.team]
        member = team_members(f"team[{group.team}]", team, point, self.study.inputs, self.manifest["served"])[player]
        reference = self._agents.get(f"{name}/{player}", self._agents.get(name))
        if not reference:
            return member
        supplied = self._supplied.member("--agent", reference, member.params)
        return with_estimator("--agent", supplied, self.study.inputs)

    def replay(
        self,
        group: Group,
        player: int,
        trial: int | None = None,
        watcher: Watcher | None = None,
        watch_from: int | None = None,
        debug: Callable[[PlayerProcess], None] | None = None,
        watch_sharing: bool = False,
    ) -> Outcome:
        """One player alone, in its whole group or in one trial of it. Raises `DivergenceError` or `PlayerError`.

        From round `watch_from` the replay is in lockstep. With `debug`, the player enters the debugger there.
        """
        point, trials = self.study.points[group.point], group.outcome.trials
        rows = slice(None) if trial is None else slice(trials.index(trial), trials.index(trial) + 1)
        information = told(self.manifest["points"][group.point]["teams"][group.team])
        named = () if self.manifest["served"] else point.experiment.team[group.team].files or ()
        files = [*self._files, *self.study.inputs.readable("files", named)]
        hidden, options = {self.path.absolute()}, dataclasses.replace(self.options, sandbox=True)
        replay = Replay(player, read_blocks(record_path(self.path, group.name), point.game, len(trials), rows))

        member = self.member(group, player)
        if member.code and not member.code.is_built_in:
            self.own_code_at.add(group.point)

        with PlayerProcess(
            member,
            files,
            hidden,
            options,
            replaying=True,
            pause_at=watch_from if debug else None,
            watch_sharing=watch_sharing,
        ) as process:
            if debug:
                debug(process)
            lockstep_from, watched = 0 if group.lockstep else watch_from, watch_from is not None
            match = Match(
                point.game,
                information.problem,
                point.seed,
                trials[rows],
                lockstep_from=lockstep_from,
                replay=replay,
                watched=watched,
                in_step=group.in_step and not watched and not self._agents,
            )
            layers = greet(process, player, starts(point.game, information, point.seed, trials[rows])[player])()
            self.isolation |= {"landlock", "seccomp"} - set(layers)
            process.connected()
            serve(match, [process], watcher or Watcher())
        return match.outcome()
