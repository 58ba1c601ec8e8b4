"""What a team is told before a trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from unspoken.environment.world.game import Game
from unspoken.environment.world.noise import Tails
from unspoken.environment.world.seeds import generator, player_seed
from unspoken.protocol.arrays import Floats
from unspoken.protocol.briefing import Briefing

KnowsName = Literal["means", "count", "nothing"]
Knows = KnowsName | Mapping[str, Any]  # or {"error": the deviation of a normal error on the means}


@dataclass(frozen=True)
class Information:
    """A team's problem and prior knowledge, as an experiment and a manifest write them."""

    problem: str
    tails: Tails
    knows: Knows


def usual_knowledge(game: Game) -> KnowsName:
    return "means" if game.latent and not game.is_data else "nothing"


def brief(game: Game, information: Information, seed: str, trial: int) -> list[Briefing]:
    """Each player's briefing for one trial."""
    knows = information.knows if game.latent else "nothing"
    error = knows["error"] if isinstance(knows, Mapping) else 0.0
    means = None if knows in ("count", "nothing") else _told_means(game, error, seed, trial)
    return [
        Briefing(
            player=player,
            arms=game.arms,
            rounds=game.rounds,
            problem=information.problem,
            states=game.states,
            clusters=None if knows == "nothing" else game.clusters,
            cluster_means=means,
            sigma=information.tails.sigma,
            epsilon=information.tails.epsilon,
            v=information.tails.v,
            shared_seed=player_seed(seed, "shared", trial),
            private_seed=player_seed(seed, "private", trial, player),
        )
        for player in range(game.players)
    ]


def _told_means(game: Game, error: float, seed: str, trial: int) -> Floats:
    means = game.draw_means(seed, trial)
    if game.is_data:
        # In data each state is its own cluster, so the order of the tables would give the answer away.
        means = generator(seed, "table order", trial).permutation(means)
    return means + error * generator(seed, "error", trial).standard_normal(means.shape)
