"""Builds the game that an experiment describes, checking its tables against each other."""

import dataclasses
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.world.game import Assignment, BestAndGap, Game, Means
from unspoken.environment.world.nature import NATURES, Custom, Given, Nature, Weighted
from unspoken.environment.world.noise import LAWS, Bernoulli, Law, Tails, derive_tails, scaled_moment
from unspoken.launch.errors import SettingError
from unspoken.launch.experiments import limits, schema
from unspoken.launch.experiments.inputs import Inputs
from unspoken.launch.experiments.precision import check_floor, noise_floor
from unspoken.launch.experiments.schema import Experiment, Latent, Rewards, Weights
from unspoken.launch.usercode.nature import UserNature
from unspoken.protocol.arrays import Floats

_ROUNDING = 1.01  # a stated v may fall this far short of the true moment
_DATA_KEYS = ("reward", "players", "state", "decimal", "missing", "labels")
_LAW_KEYS = ("means", "noise", "scale", "shape", "probability")


class Names(NamedTuple):
    """What data calls each player, its arms and the states, and how many of its rows were `dropped`."""

    players: list[str]
    arms: list[list[str]]
    states: list[str] | None
    dropped: int


def build_game(experiment: Experiment, inputs: Inputs) -> tuple[Game, Names | None]:
    rewards, latent = experiment.rewards, experiment.latent
    if rewards.data is not None:
        return _data_game(experiment, inputs.file("rewards.data", rewards.data), inputs)
    _refuse_keys(rewards, _DATA_KEYS, "needs rewards.data, the CSV file to read")
    if experiment.arms is None:
        raise SettingError("arms", "is missing. Write arms = [3, 3], with each player's number of arms")
    arms = _arm_counts(experiment.arms)
    states, clusters, assignment = _clusters(latent or Latent(states=1, clusters=1), rewards.means)
    check_size(arms, states, clusters)
    means = _means(rewards.means, math.prod(arms), clusters, latent is not None)
    law, scale = _law(rewards, math.prod(arms), means)
    nature = _nature(latent.nature if latent else None, states, inputs)
    largest = float(abs(scale).max())
    floor = _floor("rewards.means", experiment, derive_tails(law, largest).sigma, _extremes(means), inputs)
    tails = derive_tails(law, largest, floor, rewards.sigma, rewards.epsilon, rewards.v)
    if not inputs.stored:
        _check_moment(rewards, tails, _moment(law, largest, means, tails.epsilon))
    game = Game(experiment.rounds, arms, means, law, scale, tails, bool(latent), states, clusters, assignment, nature)
    return dataclasses.replace(game, noise_floor=floor), None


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


def _refuse_keys(rewards: Rewards, keys: tuple[str, ...], reason: str) -> None:
    for key in keys:
        if getattr(rewards, key) is not None:
            raise SettingError(f"rewards.{key}", reason)


def _clusters(latent: Latent, means: schema.Means | None) -> tuple[int, int, Assignment]:
    listed = latent.assignment if isinstance(latent.assignment, list) else []
    states = latent.states or len(listed)
    clusters = latent.clusters or (len(_rows(means)) if isinstance(means, list) else max(listed, default=-1) + 1)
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


def _rows(means: list[Any]) -> list[list[float]]:
    return means if isinstance(means[0], list) else [means]


def _means(means: schema.Means | None, joint_arms: int, clusters: int, latent: bool) -> Means:
    if means is None:
        raise SettingError(
            "rewards.means", 'is missing. Write "uniform", a list of means, or { best = 0.9, gap = 0.1 }'
        )
    if not isinstance(means, list):
        return BestAndGap(**means) if isinstance(means, dict) else means
    tables = _rows(means)
    if len(tables) != clusters or any(len(row) != joint_arms for row in tables):
        wanted = f"{clusters} lists, one for each cluster, of" if latent else "one flat list of"
        found = f"{len(tables)} of length {' and '.join(map(str, sorted({len(row) for row in tables})))}"
        raise SettingError("rewards.means", f"must be {wanted} {joint_arms} means in joint-arm order; found {found}")
    return np.array(tables)


def _law(rewards: Rewards, joint_arms: int, means: Means) -> tuple[Law, Floats]:
    name = rewards.noise or "normal"
    keys = [field.name for field in dataclasses.fields(LAWS[name])]  # type: ignore[arg-type]
    for key in ("scale", "shape", "probability"):
        wanted = key in keys or (key == "scale" and name != "bernoulli")
        if wanted and getattr(rewards, key) is None:
            raise SettingError(f"rewards.{key}", f"is missing, and {name} noise needs it")
        if not wanted:
            _refuse_keys(rewards, (key,), f"does not apply to {name} noise; remove it, or set rewards.noise")
    law = LAWS[name](**{key: getattr(rewards, key) for key in keys})
    if law.tail_index < 1.01:
        lacks = "has no mean" if law.tail_index <= 1 else "is too heavy to draw"
        raise SettingError("rewards.shape", f"{name} noise of shape {rewards.shape:g} {lacks}; use 1.01 or more")
    if name == "lognormal" and rewards.shape and rewards.shape > 10:
        raise SettingError("rewards.shape", f"must be at most 10 for lognormal noise, not {rewards.shape:g}")
    if rewards.scale is None:  # only bernoulli noise has none
        if _extremes(means).min() < 0 or _extremes(means).max() > 1:
            raise SettingError("rewards.means", "must lie between 0 and 1 for bernoulli rewards")
        return law, np.ones(joint_arms)
    if isinstance(rewards.scale, list) and len(rewards.scale) != joint_arms:
        raise SettingError("rewards.scale", f"has {len(rewards.scale)} entries; give one number, or {joint_arms}")
    if name != "spike" and np.min(rewards.scale) < 0:
        raise SettingError("rewards.scale", f"must not be negative for {name} noise")
    return law, np.broadcast_to(rewards.scale, joint_arms).astype(float)


def _extremes(means: Means) -> Floats:
    """(clusters, some joint arms): means that span those of any trial."""
    if isinstance(means, np.ndarray):
        return means
    return np.array([[means.best - means.gap, means.best] if isinstance(means, BestAndGap) else [0.0, 1.0]])


def _floor(key: str, experiment: Experiment, noise: float, means: Floats, inputs: Inputs) -> float:
    floor = noise_floor(noise, means, experiment.rounds)
    if not inputs.stored:
        check_floor(key, floor, means, experiment.rounds)
    return floor


def _moment(law: Law, scale: float, means: Means, epsilon: float) -> float:
    power = 1 + epsilon
    if isinstance(law, Bernoulli) and isinstance(means, np.ndarray):
        return float((means * (1 - means) ** power + (1 - means) * means**power).max())
    if math.isinf(moment := scaled_moment(law, scale, power)):
        problem = f"this noise has no finite moment of order {power:g}; epsilon must be below {law.tail_index - 1:g}"
        raise SettingError("rewards.epsilon", problem)
    return moment


def _check_moment(rewards: Rewards, tails: Tails, moment: float) -> None:
    if moment > tails.v * _ROUNDING:
        problem = f"is {tails.v:g}, but E|X − μ|^{1 + tails.epsilon:g} reaches {moment:.4g}. Raise it, or leave it out"
        problem += ", or state the epsilon that it is meant for" * (rewards.epsilon is None and tails.epsilon < 1)
        raise SettingError("rewards.v", f"{problem}; to mislead a team on purpose, set v in its params")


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
    _refuse_keys(rewards, _LAW_KEYS, "does not apply when rewards come from data; remove it")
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
    floor = _floor("rewards.reward", experiment, moment ** (1 / (1 + epsilon)), means, inputs)
    v = rewards.v or max(moment, floor ** (1 + epsilon))
    tails = Tails(rewards.sigma or v ** (1 / (1 + epsilon)), epsilon, v)
    _check_moment(rewards, tails, moment)
    game = Game(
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
