"""Resolves each [[team]] into code, parameters and information, and refuses one that cannot play its game."""

import dataclasses
from typing import Any, TypeVar

from unspoken.agents.catalogue import BUILT_IN, built_in_named
from unspoken.agents.errors import RefusalError
from unspoken.agents.index import Index
from unspoken.agents.runtime.adapters.choice import adapter_for
from unspoken.agents.runtime.adapters.scripts import ScriptAdapter
from unspoken.agents.runtime.traits import Traits, defaults
from unspoken.environment.world.information import Information, brief
from unspoken.environment.world.noise import Tails
from unspoken.launch.errors import SettingError, suggest
from unspoken.launch.experiments import limits, schema
from unspoken.launch.experiments.inputs import Inputs, under_key
from unspoken.launch.experiments.knowledge import check_assumptions, team_information
from unspoken.launch.experiments.study import Point, Study, blaming
from unspoken.launch.options import Options
from unspoken.launch.players.inspection import inspect_member
from unspoken.launch.players.roster import Member, Roster, code_digest
from unspoken.protocol.problems import PROBLEMS

_CELL_BYTES = 2500
_VECTOR_BYTES, _INDEX_BYTES = 200, 16

Entry = TypeVar("Entry")


def resolve_teams(study: Study, options: Options, served: bool = False) -> list[list[Roster]]:
    """Each point's teams. If the run is `served`, seats bring the code that is not built in.

    Users' classes are imported last, by sandboxed processes, once all that needs no process has been checked.
    """
    known: dict[tuple[str, str], Traits] = {}

    def traits_of(key: str, team: schema.Team, member: Member, files: tuple[str, ...]) -> Traits:
        if member.code is None and (team.problem or not _is_here(member.label, study.inputs)):
            return Traits("", groupable=True, decides_every_round=True)
        if member.code is None:
            traits = traits_of(key, team, Inputs(study.inputs.folder).member(key, member.label, member.params), files)
            return traits._replace(groupable=True)  # the seats say for themselves
        identity = f"{member.label} {code_digest(member.code)}", repr(sorted(member.params))
        if identity not in known:
            with under_key(key, f"{member.label} cannot play: "):
                known[identity] = inspect_member(member, files, study.inputs.secret, options)
        return known[identity]

    def resolve(own_code: bool) -> dict[tuple[int, int], Roster]:
        rosters = {}
        for place, point in enumerate(study.points):
            for index, team in enumerate(point.experiment.team):
                with blaming(study.label, point.values):
                    key = f"team[{index}]"
                    members = team_members(key, team, point, study.inputs, served)
                    files = () if served else study.inputs.readable(f"{key}.files", team.files or ())
                    if own_code == any(not (member.code and member.code.is_built_in) for member in members):
                        traits = [traits_of(key, team, member, files) for member in members]
                        rosters[place, index] = _roster(index, team, point, members, traits, files, study.inputs.stored)
        return rosters

    rosters = resolve(own_code=False) | resolve(own_code=True)
    return [
        [rosters[place, index] for index in range(len(point.team_names))] for place, point in enumerate(study.points)
    ]


def _is_here(reference: str, inputs: Inputs) -> bool:
    return (inputs.folder / reference.rpartition(":")[0]).is_file()


def _per_player(key: str, value: Entry | list[Entry], players: int) -> list[Entry]:
    if isinstance(value, list) and len(value) != players:
        raise SettingError(key, f"has {len(value)} entries; give one for all players, or a list of {players}")
    return value if isinstance(value, list) else [value] * players


def team_members(key: str, team: schema.Team, point: Point, inputs: Inputs, served: bool) -> list[Member]:
    algorithms: list[str | type] = _per_player(f"{key}.algorithm", team.algorithm, point.game.players)
    members = []
    for algorithm, params in zip(
        algorithms, _per_player(f"{key}.params", team.params or {}, len(algorithms)), strict=True
    ):
        params = {name: value for name, value in params.items() if name not in Tails._fields}
        label = algorithm.__name__ if isinstance(algorithm, type) else algorithm
        if isinstance(algorithm, str) and (name := built_in_named(label)):
            members.append(Member(name, BUILT_IN[name], params))
        elif isinstance(algorithm, str) and ":" not in algorithm and not algorithm.endswith(".py"):
            hint = suggest(algorithm, BUILT_IN, 'algorithms, besides your own "file.py:Class",')
            raise SettingError(f"{key}.algorithm", f"`{algorithm}` is not known. {hint}")
        elif served:
            members.append(Member(label, None, params))
        else:
            members.append(inputs.member(f"{key}.algorithm", algorithm, params))
    return [with_estimator(f"{key}.params.estimator", member, inputs, served) for member in members]


def with_estimator(key: str, member: Member, inputs: Inputs, served: bool = False) -> Member:
    """Where the parameter `estimator` names a class, that travels with the algorithm's code."""
    reference, built_in = member.params.get("estimator"), member.label in BUILT_IN
    marks = (":", ".py") if built_in else (".py:", ".class:")
    if not (isinstance(reference, type) or (isinstance(reference, str) and any(mark in reference for mark in marks))):
        return member
    if served or member.code is None:
        raise SettingError(
            key,
            "a server sends no code. Copy the algorithm with `unspoken init --from`, import the estimator's class "
            "there, and have each seat bring that with --agent",
        )
    estimator = inputs.member(key, reference, {})
    assert estimator.code is not None
    for name in member.code.sources.keys() & estimator.code.sources.keys():
        if member.code.sources[name] != estimator.code.sources[name]:
            raise SettingError(key, f"the estimator and the algorithm use two modules called `{name}`. Rename one")
    code = dataclasses.replace(
        member.code, sources={**member.code.sources, **estimator.code.sources}, estimator=estimator.code
    )
    return Member(member.label, code, member.params | {"estimator": estimator.label}, member.folder or estimator.folder)


def _roster(
    index: int,
    team: schema.Team,
    point: Point,
    members: list[Member],
    traits: list[Traits],
    files: tuple[str, ...],
    stored: bool,
) -> Roster:
    key, game = f"team[{index}]", point.game
    information = team_information(key, team, point, members, traits)
    trial_bytes = game.states * (_CELL_BYTES + 64 * game.clusters) + 32 * game.clusters * game.joint_arms
    tables, common_reward = [0], PROBLEMS[information.problem].common_reward
    for player, (member, entry) in enumerate(zip(members, traits, strict=True)):
        try:
            check_assumptions(entry, team, game)
            if member.label in BUILT_IN and member not in members[:player]:
                tables.append(_try_out(member, point, information, player, stored))
        except RefusalError as error:
            raise SettingError(key, f"{member.label} cannot play: {error}") from None
    return Roster(
        name=point.team_names[index],
        members=tuple(members),
        information=information,
        files=files,
        groupable=all(entry.groupable for entry in traits),
        decides_every_round=any(entry.decides_every_round for entry in traits),
        settles=all(entry.settles for entry in traits),
        trial_bytes=trial_bytes + max(tables) * game.states * game.joint_arms,
        in_step=traits[0].in_step and common_reward and all(member == members[0] for member in members),
    )


def _try_out(member: Member, point: Point, information: Information, player: int, stored: bool) -> int:
    """A built-in checks its parameters and its briefing as it starts. Returns the bytes that it keeps for an arm."""
    game, briefing = point.game, brief(point.game, information, point.seed, 0)[player]
    pairs = game.clusters * (game.clusters - 1) // 2
    if member.label == "split-commit" and pairs * game.joint_arms > limits.PLANNED_PAIRS and not stored:
        raise RefusalError(
            f"it plans over {pairs:,} pairs of clusters × {game.joint_arms:,} joint arms, and the limit is "
            f"{limits.PLANNED_PAIRS:,}"
        )
    # A user's estimator is never imported here.
    params = member.params | ({"estimator": "catoni"} if member.code and member.code.estimator else {})
    adapter = adapter_for(kind := BUILT_IN[member.label].load(), [briefing], lambda trial: params)
    if not isinstance(adapter, ScriptAdapter):
        return _INDEX_BYTES if issubclass(kind, Index) else _VECTOR_BYTES
    adapter.start(states=1)
    adapter.resume(adapter.cells[0], 0)
    return sum(table.bytes_per_key for table in adapter.tables.live.values())


def filled_team(team: schema.Team, roster: Roster) -> dict[str, Any]:
    """The team's table with every default in it."""
    information, filled = roster.information, team.as_dict()
    filled |= {"name": roster.name, "problem": information.problem, "knows": team.knows or information.knows}
    first = roster.members[0]
    if first.label in BUILT_IN and not isinstance(team.algorithm, list) and not isinstance(team.params, list):
        usual = defaults(BUILT_IN[first.label].load())
        filled["params"] = {name: value for name, value in usual.items() if value is not None}
        filled["params"] |= team.params or {}
    return filled
