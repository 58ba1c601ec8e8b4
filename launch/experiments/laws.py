"""The noise that an experiment describes, and what players are told of it."""

import dataclasses
import math

import numpy as np

from unspoken.environment.world.means import Means, extremes
from unspoken.environment.world.noise import LAWS, Bernoulli, Law, Tails, derive_tails, scaled_moment
from unspoken.environment.world.scipy_law import ScipyLaw
from unspoken.launch.errors import SettingError, suggest
from unspoken.launch.experiments.precision import check_floor, noise_floor
from unspoken.launch.experiments.schema import Experiment, Rewards
from unspoken.protocol.arrays import Floats

_ROUNDING = 1.01  # a stated v may fall this far short of the true moment


def build_noise(
    experiment: Experiment, joint_arms: int, means: Means, stored: bool
) -> tuple[Law, Floats, Tails, float]:
    """The law, its scale on each arm, what players are told, and the `noise_floor`."""
    rewards = experiment.rewards
    law, scale = _law(rewards, joint_arms, means)
    largest = float(abs(scale).max())
    floor = checked_floor("rewards.means", experiment, derive_tails(law, largest).sigma, extremes(means), stored)
    tails = derive_tails(law, largest, floor, rewards.sigma, rewards.epsilon, rewards.v)
    if not stored:
        check_moment(rewards, tails, _moment(law, largest, means, tails.epsilon))
    return law, scale, tails, floor


def refuse_keys(rewards: Rewards, keys: tuple[str, ...], reason: str) -> None:
    for key in keys:
        if getattr(rewards, key) is not None:
            raise SettingError(f"rewards.{key}", reason)


def _law(rewards: Rewards, joint_arms: int, means: Means) -> tuple[Law, Floats]:
    name = rewards.noise or "normal"
    kind = next((law for known, law in LAWS.items() if known == name), None)
    keys = [field.name for field in dataclasses.fields(kind)] if kind else []  # type: ignore[arg-type]
    if kind:
        refuse_keys(rewards, ("shapes",), 'applies only to noise = "scipy:NAME"')
    for key in ("scale", "shape", "probability"):
        wanted = key in keys or (key == "scale" and name != "bernoulli")
        if wanted and getattr(rewards, key) is None:
            raise SettingError(f"rewards.{key}", f"is missing, and {name} noise needs it")
        if not wanted:
            advice = "remove it, or set rewards.noise" if kind else "its own go in shapes = [...]"
            refuse_keys(rewards, (key,), f"does not apply to {name} noise; {advice}")
    law = (
        kind(**{key: getattr(rewards, key) for key in keys})
        if kind
        else _scipy_law(name.removeprefix("scipy:"), rewards.shapes or [])
    )
    if kind and law.tail_index < 1.01:
        lacks = "has no mean" if law.tail_index <= 1 else "is too heavy to draw"
        raise SettingError("rewards.shape", f"{name} noise of shape {rewards.shape:g} {lacks}; use 1.01 or more")
    if name == "lognormal" and rewards.shape and rewards.shape > 10:
        raise SettingError("rewards.shape", f"must be at most 10 for lognormal noise, not {rewards.shape:g}")
    if rewards.scale is None:  # only bernoulli noise has none
        if extremes(means).min() < 0 or extremes(means).max() > 1:
            span = f"{extremes(means).min():.4g} to {extremes(means).max():.4g}"
            raise SettingError("rewards.means", f"must lie between 0 and 1 for bernoulli rewards, and span {span}")
        return law, np.ones(joint_arms)
    if isinstance(rewards.scale, list) and len(rewards.scale) != joint_arms:
        raise SettingError("rewards.scale", f"has {len(rewards.scale)} entries; give one number, or {joint_arms}")
    if kind and name != "spike" and np.min(rewards.scale) < 0:
        raise SettingError("rewards.scale", f"must not be negative for {name} noise")
    return law, np.broadcast_to(rewards.scale, joint_arms).astype(float)


def _scipy_law(name: str, shapes: list[float]) -> ScipyLaw:
    try:
        import scipy.stats
    except ImportError:
        raise SettingError(
            "rewards.noise", 'needs scipy: install this project with its extra, as in pip install ".[scipy]"'
        ) from None
    kinds = scipy.stats.rv_continuous, scipy.stats.rv_discrete
    laws = {known: law for known, law in vars(scipy.stats).items() if isinstance(law, kinds)}
    if name not in laws:
        raise SettingError(
            "rewards.noise", f"scipy.stats has no law `{name}` of one variable. {suggest(name, sorted(laws), 'laws')}"
        )
    if len(shapes) != laws[name].numargs:
        wanted = f"shapes = [{laws[name].shapes}]" if laws[name].numargs else "no shapes"
        raise SettingError("rewards.shapes", f"scipy's {name} takes {wanted}, and has been given {len(shapes)}")
    law, described = ScipyLaw(name, tuple(shapes)), f"scipy's {name}" + f" with the shapes {shapes}" * bool(shapes)
    try:
        if np.isnan(laws[name].support(*shapes)).any():
            raise ValueError("they are outside its range")
        has_mean = math.isfinite(law.mean) and law.tail_index > 1
    except (ValueError, TypeError, IndexError, ArithmeticError, RuntimeError) as error:
        raise SettingError("rewards.shapes", f"{described} cannot be used: {error}") from None
    if not has_mean:
        raise SettingError("rewards.noise", f"{described} has no mean")
    return law


def checked_floor(key: str, experiment: Experiment, noise: float, means: Floats, stored: bool) -> float:
    floor = noise_floor(noise, means, experiment.rounds)
    if not stored:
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


def check_moment(rewards: Rewards, tails: Tails, moment: float) -> None:
    if moment > tails.v * _ROUNDING:
        problem = f"is {tails.v:g}, but E|X − μ|^{1 + tails.epsilon:g} reaches {moment:.4g}. Raise it, or leave it out"
        problem += ", or state the epsilon that it is meant for" * (rewards.epsilon is None and tails.epsilon < 1)
        raise SettingError("rewards.v", f"{problem}; to mislead a team on purpose, set v in its params")
