"""Builds the game that an experiment describes, checking its tables against each other."""

import dataclasses
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unspoken.environment.world.collision_game import CollisionGame
from unspoken.environment.world.game import Assignment, Game
from unspoken.environment.world.means import extremes
from unspoken.environment.world.nature import NATURES, Custom, Given, Nature, Weighted
from unspoken.environment.world.noise import Tails
from unspoken.environment.world.table_game import TableGame
from unspoken.launch.errors import SettingError
from unspoken.launch.experiments import limits, schema
from unspoken.launch.experiments.inputs import Inputs
from unspoken.launch.experiments.laws import build_noise, check_moment, checked_floor, refuse_keys
from unspoken.launch.experiments.means import build_means, listed_rows
from unspoken.launch.experiments.schema import Collisions, Experiment, Latent, Weights
from unspoken.launch.experiments.values import shown
from unspoken.launch.usercode.nature import UserNature
from unspoken.protocol.arrays import Floats

_DATA_KEYS = ("reward", "players", "state", "decimal", "missing", "labels")
_LAW_KEYS = ("means", "noise", "scale", "shape", "shapes", "probability")


class Names(NamedTuple):
    """What data calls each player, its arms and the states, and how many of its rows were `dropped`."""

    players: list[str]
    arms: list[list[str]]
    states: list[str] | None
    dropped: int


def build_game(experiment: Experiment, inputs: Inputs, drawn: Floats | None = None) -> tuple[Game, Names | None]:
    """`drawn` has the means that a function gave for the first trials of a stored run."""
    rewards = experiment.rewards
    if experiment.collisions and (experiment.latent or rewards.data):
        raise SettingError(
            "collisions", f"cannot be combined with {'[latent]' if experiment.latent else 'rewards.data'}"
        )
    if rewards.data is not None:
        return _data_game(experiment, inputs.file("rewards.data", rewards.data), inputs)
    refuse_keys(rewards, _DATA_KEYS, "needs rewards.data, the CSV file to read")
    if experiment.arms is None:
        raise SettingError("arms", "is missing. Write arms = [3, 3], with each player's number of arms")
    build = _collision_game if experiment.collisions else _table_game
    return build(experiment, _arm_counts(experiment.arms), inputs, drawn), None


def _table_game(experiment: Experiment, arms: tuple[int, ...], inputs: Inputs, drawn: Floats | None) -> Game:
    latent, size = experiment.latent, math.prod(arms)
    states, clusters, assignment = _clusters(
        latent or Latent(states=1, clusters=1), listed_rows(experiment.rewards.means, arms)
    )
    check_size(arms, states, clusters)
    wanted = f"{clusters} lists, one for each cluster, of" if latent else "one flat list of"
    wanted += f" {size} means in joint-arm order, or nested in the shape {[clusters] * bool(latent) + list(arms)}"
    means = build_means(experiment, clusters if latent else None, arms, wanted, inputs, drawn)
    law, scale, tails, floor = build_noise(experiment, size, means, inputs.stored)
    nature = _nature(latent.nature if latent else None, states, inputs)
    return TableGame(
        experiment.rounds, arms, means, law, scale, tails, bool(latent), states, clusters, assignment, nature, floor
    )


def _collision_game(experiment: Experiment, arms: tuple[int, ...], inputs: Inputs, drawn: Floats | None) -> Game:
    options, players, count = experiment.collisions or Collisions(), len(arms), arms[0]
    if len(set(arms)) > 1 or count < players:
        problem = "players who can collide share their arms, and need at least one each"
        raise SettingError("arms", f"{problem}. Write arms = {{ players = {players}, each = {max(*arms, players)} }}")
    if players > limits.COLLIDING_PLAYERS or count > limits.SHARED_ARMS:
        raise SettingError("arms", f"the limit is {limits.COLLIDING_PLAYERS} players on {limits.SHARED_ARMS:,} arms")
    listed = experiment.rewards.means
    nested = isinstance(listed, list) and isinstance(listed[0], list)
    per_player = nested if options.per_player is None else options.per_player
    wanted = f"{players} lists, one for each player, of" if per_player else "one list of"
    means = build_means(
        experiment,
        players if per_player else None,
        (count,),
        f"{wanted} {count} means" + f", as per_player = {shown(per_player)}" * (options.per_player is not None),
        inputs,
        drawn,
    )
    if extremes(means).min() < 0:
        raise SettingError("rewards.means", "must not be negative, or a collision, which pays 0, would be a gain")
    law, scale, tails, floor = build_noise(experiment, count, means, inputs.stored)
    shuffle = options.shuffle is not False
    return CollisionGame(
        experiment.rounds, arms, means, law, scale, tails, noise_floor=floor, per_player=per_player, shuffle=shuffle
    )


def check_size(arms: tuple[int, ...], states: int, clusters: int) -> None:
    joint_arms = math.prod(arms)
    for key, what, size, limit in (
        ("arms", "players", len(arms), limits.PLAYERS),
        ("arms", "joint arms", joint_arms, limits.JOINT_ARMS),
        ("latent.states", "states", states, limits.STATES),
        ("latent.clusters", "clusters", clusters, limits.CLUSTERS),
        ("latent.states", "states × joint arms", states * joint_arms, limits.STATE_ARMS),
        ("latent.clusters", "clusters × joint arms", clusters * joint_arms, limits.CLUSTER_ARMS),
        ("latent.clusters", "states × clusters", states * clusters, limits.STATE_CLUSTERS),
    ):
        if size > limit:
            raise SettingError(key, f"the game has {size:,} {what}, and the limit is {limit:,}")


def _arm_counts(arms: schema.Arms) -> tuple[int, ...]:
    return (arms["each"],) * arms["players"] if isinstance(arms, dict) else tuple(arms)


def _clusters(latent: Latent, listed_means: int | None) -> tuple[int, int, Assignment]:
    listed = latent.assignment if isinstance(latent.assignment, list) else []
    states = latent.states or len(listed)
    clusters = latent.clusters or listed_means or max(listed, default=-1) + 1
    if not states:
        raise SettingError("latent.states", "is missing. Write states = 50, for instance")
    if not clusters:
        raise SettingError("latent.clusters", "is missing. Write clusters = 4, for instance")
    if not isinstance(latent.assignment, list):
        return states, clusters, latent.assignment or "blocks"
    if len(listed) != states:
        raise SettingError("latent.assignment", f"has {len(listed)} entries; give one for each of {states} states")
    if max(listed) >= clusters:
        raise SettingError("latent.assignment", f"names cluster {max(listed)}; they are 0 to {clusters - 1}")
    return states, clusters, np.array(listed)


def _nature(nature: schema.Nature | None, states: int, inputs: Inputs) -> Nature:
    match nature or "uniform":
        case {"weights": list(weights)}:
            if len(weights) != states or not any(weights):
                raise SettingError("latent.nature", f"needs {states} weights, one for each state, and not all 0")
            return Weighted(tuple(weights))
        case {"sequence": list(sequence)}:
            if max(sequence) >= states:
                raise SettingError("latent.nature", f"names state {max(sequence)}; they are 0 to {states - 1}")
            return Given(np.array(sequence))
        case str() | type() as named:
            return NATURES[named] if named in NATURES else Custom(UserNature(inputs.code("latent.nature", named)))
    raise AssertionError


def _data_game(experiment: Experiment, path: Path, inputs: Inputs) -> tuple[Game, Names]:
    rewards, latent = experiment.rewards, experiment.latent or Latent()
    refuse_keys(rewards, _LAW_KEYS, "does not apply when rewards come from data; remove it")
    if not rewards.reward or not rewards.players:
        key, example = ("players", '["origin", "carrier"]') if rewards.reward else ("reward", '"delay"')
        raise SettingError(f"rewards.{key}", f"is missing. Name columns of the data, as in {key} = {example}")
    labels = None if inputs.stored and rewards.missing is None else tuple(rewards.labels or ())
    columns = rewards.reward, tuple(rewards.players), rewards.state
    data = inputs.data(path, *columns, rewards.decimal, rewards.missing == "drop", labels)
    arms, means = tuple(map(len, data.arms)), data.law.means
    states = len(means)
    if experiment.arms is not None and _arm_counts(experiment.arms) != arms:
        raise SettingError("arms", f"the data gives the players {list(arms)} arms; correct this key, or remove it")
    if experiment.latent and (not rewards.state or latent.as_dict().keys() - {"nature"}):
        raise SettingError("latent", "with data, rewards.state names the states' column, and this table only `nature`")
    shares = Weights(weights=data.law.counts.sum(axis=1).tolist())
    nature = _nature(latent.nature or shares, states, inputs)
    epsilon = rewards.epsilon or 1.0
    moment = data.law.moment(1 + epsilon)
    floor = checked_floor("rewards.reward", experiment, moment ** (1 / (1 + epsilon)), means, inputs.stored)
    v = rewards.v or max(moment, floor ** (1 + epsilon))
    tails = Tails(rewards.sigma or v ** (1 / (1 + epsilon)), epsilon, v)
    check_moment(rewards, tails, moment)
    game = TableGame(
        experiment.rounds,
        arms,
        means,
        data.law,
        np.ones(math.prod(arms)),
        tails,
        noise_floor=floor,
    )
    if rewards.state:
        game = dataclasses.replace(
            game, latent=True, states=states, clusters=states, assignment=np.arange(states), nature=nature
        )
    return game, Names(rewards.players, data.arms, data.states, data.dropped)
