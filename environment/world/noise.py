"""The noise laws. A reward is mean + scale × Z, and each law draws Z and knows its moments."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats, Ints


class Law(ABC):
    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Draws for consecutive rounds. A shorter call must give a prefix of a longer one."""

    @abstractmethod
    def moment(self, power: float) -> float:
        """E|Z|^power, which may be infinite."""

    @property
    def tail_index(self) -> float:
        """Moments are finite below this power."""
        return math.inf


@dataclass(frozen=True)
class Normal(Law):
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_normal(count)

    def moment(self, power: float) -> float:
        return math.pow(2, power / 2) * math.gamma((power + 1) / 2) / math.sqrt(math.pi)


@dataclass(frozen=True)
class PowerLaw(Law):
    shape: float

    @property
    def tail_index(self) -> float:
        return self.shape


class Student(PowerLaw):
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        # Bailey's polar form, √(ν·(U^(−2/ν) − 1))·cos θ. The cosine comes from t = tan(θ/2), which numpy vectorises.
        uniform = rng.random((count, 2))
        radius = np.sqrt(self.shape * ((1 - uniform[:, 0]) ** (-2 / self.shape) - 1))
        squared = np.tan(uniform[:, 1] * (math.pi / 2)) ** 2
        draws: Floats = radius * (1 - squared) / (1 + squared)
        return draws

    def moment(self, power: float) -> float:
        if power >= self.shape:
            return math.inf
        gammas = math.lgamma((power + 1) / 2) + math.lgamma((self.shape - power) / 2) - math.lgamma(self.shape / 2)
        return math.pow(self.shape, power / 2) * math.exp(gammas) / math.sqrt(math.pi)


class Pareto(PowerLaw):
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        draws: Floats = (1 - rng.random(count)) ** (-1 / self.shape) - self.shape / (self.shape - 1)
        return draws

    def moment(self, power: float) -> float:
        if power >= self.shape:
            return math.inf
        shape, mean = self.shape, self.shape / (self.shape - 1)
        beta = math.exp(math.lgamma(power + 1) + math.lgamma(shape - power) - math.lgamma(shape + 1))
        logs = np.linspace(0, math.log(mean), 20_001)
        below = np.trapezoid(np.abs(mean - np.exp(logs)) ** power * shape * np.exp(-shape * logs), logs)
        return shape * math.pow(mean, power - shape) * beta + float(below)


@dataclass(frozen=True)
class LogNormal(Law):
    shape: float

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._centred(rng.standard_normal(count))

    def moment(self, power: float) -> float:
        normal = np.linspace(-10, 10 + power * self.shape, 40_001)
        density = np.exp(-(normal**2) / 2) / math.sqrt(2 * math.pi)
        return float(np.trapezoid(np.abs(self._centred(normal)) ** power * density, normal))

    def _centred(self, normal: Floats) -> Floats:
        centred: Floats = np.exp(self.shape * normal) - math.exp(self.shape**2 / 2)
        return centred


@dataclass(frozen=True)
class Spike(Law):
    probability: float

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        draws: Floats = (rng.random(count) < self.probability) - self.probability
        return draws

    def moment(self, power: float) -> float:
        chance = self.probability
        return chance * math.pow(1 - chance, power) + (1 - chance) * math.pow(chance, power)


@dataclass(frozen=True)
class Bernoulli(Law):
    """The reward itself is 0 or 1. A draw is a uniform number, which the rules compare with the mean."""

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.random(count)

    def moment(self, power: float) -> float:
        """At the worst mean, ½."""
        return math.pow(0.5, power)


@dataclass(frozen=True, eq=False)
class Resampled(Law):
    """The reward is one of some data, which a uniform number picks.

    Those of cluster c and joint arm a are values[starts[c, a]:][:counts[c, a]].
    """

    values: Floats
    starts: Ints
    counts: Ints

    @property
    def means(self) -> Floats:
        return self._averages(self.values)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.random(count)

    def moment(self, power: float) -> float:
        """The largest of any joint arm in any cluster."""
        return float(self._averages(abs(self.values - self.means.ravel().repeat(self.counts.ravel())) ** power).max())

    def _averages(self, values: Floats) -> Floats:
        averages: Floats = np.add.reduceat(values, self.starts.ravel()).reshape(self.counts.shape) / self.counts
        return averages


LawName = Literal["normal", "student", "pareto", "lognormal", "spike", "bernoulli"]
LAWS: dict[LawName, type[Law]] = {
    "normal": Normal,
    "student": Student,
    "pareto": Pareto,
    "lognormal": LogNormal,
    "spike": Spike,
    "bernoulli": Bernoulli,
}


class Tails(NamedTuple):
    """What players are told about the noise."""

    sigma: float
    epsilon: float
    v: float


def derive_tails(
    law: Law,
    scale: float,
    floor: float = 0,
    sigma: float | None = None,
    epsilon: float | None = None,
    v: float | None = None,
) -> Tails:
    """Fill in whatever is not stated, from the law and its largest scale and never from the hidden means.

    `floor` stands in for noise that is smaller.
    """
    if epsilon is None:
        epsilon = min(1.0, (law.tail_index - 1) / 2)
    power = 1 + epsilon
    if v is None:
        v = max(scaled_moment(law, scale, power), floor**power)
    if sigma is None:
        sigma = scale if isinstance(law, Normal) else 0.5 if isinstance(law, Bernoulli) else v ** (1 / power)
        sigma = max(sigma, floor)
    return Tails(sigma, epsilon, v)


def scaled_moment(law: Law, scale: float, power: float) -> float:
    """E|reward − mean|^power."""
    return math.pow(scale, power) * law.moment(power) if scale else 0.0
