"""What a team is told: its problem, its prior knowledge and the noise. Its algorithms' assumptions must hold."""

import math

from unspoken.agents.errors import RefusalError
from unspoken.agents.runtime.traits import Traits
from unspoken.environment.world.game import Game
from unspoken.environment.world.information import Information, Knows
from unspoken.environment.world.means import extremes
from unspoken.environment.world.noise import Normal, Tails, derive_tails
from unspoken.launch.errors import SettingError
from unspoken.launch.experiments import schema
from unspoken.launch.experiments.schema import validate_tails
from unspoken.launch.experiments.study import Point
from unspoken.launch.players.roster import Member
from unspoken.protocol.problems import COLLISION_PROBLEMS


def team_information(
    key: str, team: schema.Team, point: Point, members: list[Member], traits: list[Traits]
) -> Information:
    game = point.game
    for member, entry in zip(members, traits, strict=True):
        if entry.problem in COLLISION_PROBLEMS.keys() - game.problems.keys() and not team.problem:
            raise SettingError(key, f"{member.label} is made for collision games. Add a [collisions] table")
    problem = check_problem(f"{key}.problem", team.problem or _own_problem(f"{key}.problem", game, traits), game)
    tails = _tails(f"{key}.params", _stated_tails(f"{key}.params", team), point)
    return Information(problem, tails, check_knows(f"{key}.knows", team.knows, game))


def _listed(names: list[str]) -> str:
    *others, last = (f'"{name}"' for name in names)
    return f"{', '.join(others)} or {last}" if others else last


def _own_problem(key: str, game: Game, traits: list[Traits]) -> str:
    """An interface's default that is no problem of this game gives way to the game's first."""
    usual = next(iter(game.problems))
    fitting = [
        entry.problem for entry in traits if entry.problem and (entry.states_problem or entry.problem in game.problems)
    ]
    problems = sorted(set(fitting) or {usual for entry in traits if entry.problem})
    if len(problems) == 1 and problems[0] in game.problems:
        return problems[0]
    reason = f"its algorithms are made for problem{'s' * (len(problems) > 1)} {' and '.join(problems)}"
    advice = f"Write problem = {_listed(list(game.problems))}"
    if len(problems) == 1:
        advice += ". Players that all follow one rule without chance will always collide; `selfish` is UCB with it"
    raise SettingError(key, f"is needed, because {reason if problems else 'its code is not here'}. {advice}")


def check_problem(key: str, problem: str, game: Game) -> str:
    if problem not in game.problems:
        kind = "with" if problem in COLLISION_PROBLEMS else "without"
        raise SettingError(
            key, f'"{problem}" is for games {kind} [collisions]. This one has {_listed(list(game.problems))}'
        )
    return problem


def check_knows(key: str, knows: Knows | None, game: Game) -> Knows:
    name = knows if isinstance(knows, str) else "means"
    if knows is None or name in game.knowledge:
        return "means" if knows == {"error": 0} else knows or game.knowledge[0]  # type: ignore[return-value]
    needed = (
        "a game with [collisions]" if name in ("players", "rank") else "a game with states and clusters, from [latent]"
    )
    raise SettingError(key, f"applies only to {needed}. Remove it, or write {_listed(list(game.knowledge))}")


def check_assumptions(traits: Traits, team: schema.Team, game: Game) -> None:
    """Those that a player could not check from its briefing."""
    if traits.assumes_normal_noise and not (isinstance(game.law, Normal) or "sigma" in _stated_tails("params", team)):
        raise RefusalError("it assumes normal noise. To run it on other noise, set params = { sigma = ... }")
    if traits.assumes_unit_means and not 0 <= extremes(game.means).min() <= extremes(game.means).max() <= 1:
        raise RefusalError("it assumes that every mean lies between 0 and 1")
    if traits.assumes_spare_arm and game.players >= game.joint_arms:
        raise RefusalError("it needs more arms than there are players")


def _stated_tails(key: str, team: schema.Team) -> dict[str, float]:
    tables = team.params if isinstance(team.params, list) else [team.params or {}]
    for name in Tails._fields:
        if any(table.get(name) != tables[0].get(name) for table in tables):
            raise SettingError(
                f"{key}.{name}", "is part of the team's briefing, so it must be the same for all players"
            )
    return validate_tails(key, {name: value for name, value in tables[0].items() if name in Tails._fields})


def _tails(key: str, stated: dict[str, float], point: Point) -> Tails:
    game = point.game
    tails = game.tails._replace(**stated)
    if "v" in stated or tails.epsilon == game.tails.epsilon:
        return tails
    # A bound on one moment is no bound on another.
    v = derive_tails(game.law, float(abs(game.scale).max()), game.noise_floor, epsilon=tails.epsilon).v
    if game.is_data:
        v = game.tails.v ** ((1 + tails.epsilon) / (1 + game.tails.epsilon))
    if math.isinf(v) or (game.is_data and tails.epsilon > game.tails.epsilon):
        raise SettingError(f"{key}.v", f"is needed, because the rewards give no bound at epsilon = {tails.epsilon:g}")
    return tails._replace(v=v)
