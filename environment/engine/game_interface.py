"""What the compiled rules ask of a game. Each kind answers in a module with functions of these names.

Such a module also has `Arrays`, the tuple that is passed here as `game`; `build`, which makes one for some trials; and
`scores`, which reads what `count` has added up. numba picks the module as it compiles, so the choice costs nothing.
"""

from types import ModuleType
from typing import Any

from unspoken.environment.engine import collision_rules, table_rules
from unspoken.environment.engine.tables import View, Visit, World
from unspoken.environment.world.collision_game import CollisionGame
from unspoken.environment.world.game import Game
from unspoken.environment.world.table_game import TableGame

RULES: dict[type[Game], ModuleType] = {TableGame: table_rules, CollisionGame: collision_rules}
BY_ARRAYS = {rules.Arrays: rules for rules in RULES.values()}


def words(game: Any) -> int:
    """As `Game.words`."""
    return BY_ARRAYS[type(game)].words(game)  # type: ignore[no-any-return]


def view_of(game: Any, world: World, visit: Visit, player: Any, order: Any) -> View:
    """One player's side of a visit whose action is in `world.actions`."""
    return BY_ARRAYS[type(game)].view_of(game, world, visit, player, order)  # type: ignore[no-any-return]


def draw(game: Any, world: World, visit: Visit, kind: int, stream: Any, arm: Any, mean: float) -> float:
    """The random value of a view's arm."""
    return BY_ARRAYS[type(game)].draw(game, world, visit, kind, stream, arm, mean)  # type: ignore[no-any-return]


def gap(game: Any, world: World, visit: Visit) -> float:
    """How far the action's value falls short of the best. It is asked whenever a cell's action may have changed."""
    return BY_ARRAYS[type(game)].gap(game, world, visit)  # type: ignore[no-any-return]


def count(game: Any, visit: Visit) -> None:
    """Add the action that `gap` last saw to the game's own scores."""
    BY_ARRAYS[type(game)].count(game, visit)
