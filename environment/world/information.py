"""What a team is told before a trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from unspoken.environment.world.game import Game
from unspoken.environment.world.noise import Tails
from unspoken.environment.world.seeds import generator, player_seed
from unspoken.protocol.arrays import Floats
from unspoken.protocol.briefing import Briefing

KnowsName = Literal["means", "count", "nothing", "players", "rank"]
Knows = KnowsName | Mapping[str, Any]  # or {"error": the deviation of a normal error on the means}


@dataclass(frozen=True)
class Information:
    """A team's problem and prior knowledge, as an experiment and a manifest write them."""

    problem: str
    tails: Tails
    knows: Knows


def brief(game: Game, information: Information, seed: str, trial: int) -> list[Briefing]:
    """Each player's briefing for one trial."""
    knows = information.knows
    error = knows["error"] if isinstance(knows, Mapping) else 0.0
    means = _told_means(game, error, seed, trial) if game.latent and knows not in ("count", "nothing") else None
    ranked = knows == "rank" or "rank" not in game.knowledge  # a game that never hides it
    return [
        Briefing(
            player=game.coordinate(player),
            arms=game.named_arms,
            rounds=game.rounds,
            problem=information.problem,
            states=game.states,
            clusters=game.clusters if game.latent and knows != "nothing" else None,
            cluster_means=means,
            sigma=information.tails.sigma,
            epsilon=information.tails.epsilon,
            v=information.tails.v,
            shared_seed=player_seed(seed, "shared", trial) if ranked else None,
            private_seed=player_seed(seed, "private", trial, player),
            players=game.players if ranked or knows == "players" else None,
            rank=player if ranked else None,
        )
        for player in range(game.players)
    ]


def _told_means(game: Game, error: float, seed: str, trial: int) -> Floats:
    means = game.draw_means(seed, trial)
    if game.is_data:
        # In data each state is its own cluster, so the order of the tables would give the answer away.
        means = generator(seed, "table order", trial).permutation(means)
    return means + error * generator(seed, "error", trial).standard_normal(means.shape)
