"""The tables of an experiment, each value checked by itself. They also serve as the typed experiment in Python."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from unspoken.environment.world.nature import NATURES
from unspoken.environment.world.noise import LAWS
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.values import choice, each, number, plain, shown, table, text, whole
from unspoken.protocol.problems import PROBLEMS

_mean, _state = number(), whole(0, limits.STATES - 1)


def _arms(value: Any) -> list[int] | dict[str, int]:
    count = whole(1, limits.JOINT_ARMS)
    if isinstance(value, dict):
        return table(value, "{ players = 3, each = 3 }", players=whole(1, limits.PLAYERS), each=count)
    return list(each(count, "[3, 3], with each player's number of arms")(value))


def _seed(value: Any) -> int | str:
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | str) or value == "":
        raise ValueError(f"must be a whole number or text, not {shown(value)}")
    return value if isinstance(value, str) or abs(value) < 2**63 else str(value)


def _means(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, dict):
        return table(value, "{ best = 0.9, gap = 0.1 }", best=_mean, gap=number(0))
    if not isinstance(value, list):
        if not isinstance(value, str) or value.strip().lower() != "uniform":
            raise ValueError(f'must be "uniform", a list of means or {{ best = 0.9, gap = 0.1 }}, not {shown(value)}')
        return "uniform"
    row = each(_mean, "[0.2, 0.5, 0.9, 0.1]")
    return each(row, "[[0.2, 0.9], [0.8, 0.1]]")(value) if value and isinstance(plain(value[0]), list) else row(value)


def _scale(value: Any) -> Any:
    return each(number(), "[0.2, 0.2, 0.5, 0.2]")(value) if isinstance(plain(value), list) else number()(value)


def _assignment(value: Any) -> Any:
    if isinstance(value, str):
        return choice(("blocks", "random"), "choices, besides a list with each state's cluster,")(value)
    return each(whole(0, limits.CLUSTERS - 1), "[0, 1, 0], with each state's cluster")(value)


def _nature(value: Any) -> Any:
    if isinstance(value, dict) and "sequence" in value:
        return table(value, "{ sequence = [0, 1, 1] }", sequence=each(_state, "[0, 1, 1]"))
    if isinstance(value, dict):
        return table(value, "{ weights = [3, 1] } or { sequence = [0, 1, 1] }", weights=each(number(0), "[3, 1]"))
    if isinstance(plain(value), list):
        raise ValueError("a bare list is ambiguous; write { weights = [...] } or { sequence = [...] }")
    if isinstance(value, type) or (isinstance(value, str) and ":" in value):
        return value
    return choice(NATURES, 'natures, besides { weights = [...] }, { sequence = [...] } and "file.py:Class",')(value)


def _one_algorithm(value: Any) -> Any:
    return value if isinstance(value, type) else text(value)


def _algorithm(value: Any) -> Any:
    if isinstance(plain(value), list):
        return each(_one_algorithm, '["mrucb-a", "mine.py:Mine"], with one for each player')(value)
    return _one_algorithm(value)


def _one_params(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a table such as {{ gamma = 2 }}, not {shown(value)}")
    for name in value:
        if not isinstance(name, str):
            raise ValueError(f"must have text for keys, as in a TOML file, not {shown(name)}")
    return {
        name: entry if name == "estimator" and isinstance(entry, type) else _storable(entry)
        for name, entry in value.items()
    }


def _storable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, dict):
        return _one_params(value)
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if not isinstance(value, bool | int | float | str) or value != value:
        raise ValueError(f"may hold only numbers, text, booleans, lists and tables, not {shown(value)}")
    return value


def _params(value: Any) -> Any:
    return each(_one_params, "[{ gamma = 2 }, {}]")(value) if isinstance(value, list) else _one_params(value)


def _knows(value: Any) -> Any:
    if isinstance(value, dict):
        return table(value, "{ error = 0.05 }", error=number(0))
    return choice(("means", "count", "nothing"), "choices, besides { error = 0.05 },")(value)


def _texts(value: Any) -> list[str]:
    return list(each(text, '["one", "two"]')(value if isinstance(plain(value), list) else [value])) if value else []


def _optional(check: Any) -> PlainValidator:
    return PlainValidator(lambda value: None if value is None else check(value))


SIGMA, EPSILON, V = number(1e-100, 1e100), number(0.001, 1), number(1e-200, 1e200)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def as_dict(self, only_set: bool = False) -> dict[str, Any]:
        """The table as TOML would give it."""

        def convert(value: Any) -> Any:
            if isinstance(value, list) and value and isinstance(value[0], Table):
                return [convert(item) for item in value]
            return value.as_dict(only_set) if isinstance(value, Table) else value

        keys = [key for key in type(self).model_fields if not only_set or key in self.model_fields_set]
        return {key: convert(getattr(self, key)) for key in keys if getattr(self, key) is not None}


class Rewards(Table):
    means: Annotated[Any, _optional(_means)] = None
    noise: Annotated[str | None, _optional(choice(LAWS, "noise laws"))] = None
    scale: Annotated[Any, _optional(_scale)] = None
    shape: Annotated[float | None, _optional(number(0, 1e6))] = None
    probability: Annotated[float | None, _optional(number(0, 1))] = None
    data: Annotated[str | None, _optional(text)] = None
    reward: Annotated[str | None, _optional(text)] = None
    players: Annotated[list[str] | None, _optional(_texts)] = None
    state: Annotated[str | None, _optional(text)] = None
    decimal: Annotated[str | None, _optional(choice((".", ","), "decimal marks"))] = None
    missing: Annotated[str | None, _optional(choice(("refuse", "drop")))] = None
    labels: Annotated[list[str] | None, _optional(_texts)] = None
    sigma: Annotated[float | None, _optional(SIGMA)] = None
    epsilon: Annotated[float | None, _optional(EPSILON)] = None
    v: Annotated[float | None, _optional(V)] = None


class Latent(Table):
    states: Annotated[int | None, _optional(whole(1, limits.STATES))] = None
    clusters: Annotated[int | None, _optional(whole(1, limits.CLUSTERS))] = None
    assignment: Annotated[Any, _optional(_assignment)] = None
    nature: Annotated[Any, _optional(_nature)] = None


class Team(Table):
    algorithm: Annotated[Any, PlainValidator(_algorithm)]
    name: Annotated[str | None, _optional(lambda name: text(str(name) if type(name) in (int, float) else name))] = None
    problem: Annotated[str | None, _optional(choice(PROBLEMS, "problems"))] = None
    params: Annotated[Any, _optional(_params)] = None
    knows: Annotated[Any, _optional(_knows)] = None
    files: Annotated[list[str] | None, _optional(_texts)] = None


class Experiment(Table):
    rounds: Annotated[int, PlainValidator(whole(1, limits.ROUNDS))]
    trials: Annotated[int, PlainValidator(whole(1, limits.TRIALS))]
    seed: Annotated[int | str | None, _optional(_seed)] = None
    arms: Annotated[Any, _optional(_arms)] = None
    rewards: Rewards
    latent: Latent | None = None
    team: Annotated[
        list[Team],
        BeforeValidator(lambda teams: [teams] if isinstance(teams, dict | Team) else teams),
        Field(min_length=1, max_length=limits.TEAMS),
    ]
    sweep: dict[str, Any] | None = None
