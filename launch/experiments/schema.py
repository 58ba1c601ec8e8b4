"""The tables of an experiment, each value checked by itself. They also serve as the typed experiment in Python."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from annotated_types import Predicate
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    StrictBool,
    StrictInt,
    StrictStr,
    StringConstraints,
    ValidationError,
    with_config,
)
from typing_extensions import TypeAliasType, TypedDict

from unspoken.environment.world.information import KnowsName
from unspoken.environment.world.nature import NATURES, NatureName
from unspoken.environment.world.noise import LAWS, LawName
from unspoken.launch.errors import SettingError
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.validation import Tables, complaint
from unspoken.launch.experiments.values import (
    CLASS,
    FUNCTION,
    LIST,
    LISTS,
    REFERENCE,
    SEQUENCE,
    SINGLE,
    TABLE,
    Checked,
    as_whole,
    choice,
    either,
    form,
    must_be,
    number,
    one_line,
    plain,
    shown,
    spelt,
    such_as,
    whole,
)
from unspoken.protocol.problems import PROBLEMS, ProblemName

_CLOSED = ConfigDict(extra="forbid")


def _seed(value: Any) -> Any:
    """TOML holds no integer past 64 bits."""
    value = as_whole(value)
    return str(value) if type(value) is int and abs(value) >= 2**63 else value


def _storable(value: Any, key: str = "") -> Any:
    value = plain(value)
    if isinstance(value, dict):
        for name in value:
            if not isinstance(name, str):
                raise ValueError(f"must have text for keys, as in a TOML file, not {shown(name)}")
        return {name: _storable(entry, name) for name, entry in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if (isinstance(value, bool | int | float | str) and value == value) or (
        key == "estimator" and isinstance(value, type)
    ):
        return value
    raise ValueError(f"may hold only numbers, text, booleans, lists and tables, not {shown(value)}")


def _storable_table(value: Any) -> Any:
    return _storable(value) if isinstance(value, dict) else value


def _no_bare_list(nature: Any) -> Any:
    if isinstance(plain(nature), list):
        raise ValueError("a bare list is ambiguous; write { weights = [...] } or { sequence = [...] }")
    return nature


def _scipy_spelling(noise: str) -> str:
    return ":".join(part.strip() for part in noise.lower().split(":"))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value] if value else []


Number = Annotated[float, number()]
Size = Annotated[float, number(0)]
ArmCount = Annotated[int, whole(1, limits.JOINT_ARMS)]
Text = Annotated[str, one_line()]
Texts = Annotated[list[Text], Checked(must_be("a list of text"), tidy=_listed)]


@with_config(_CLOSED)
class EqualArms(TypedDict):
    players: Annotated[int, whole(1, limits.COLLIDING_PLAYERS)]
    each: ArmCount


@with_config(_CLOSED)
class OneBest(TypedDict):
    best: Number
    gap: Size


@with_config(_CLOSED)
class Weights(TypedDict):
    weights: Annotated[list[Size], such_as("[3, 1]")]


@with_config(_CLOSED)
class StateSequence(TypedDict):
    sequence: Annotated[list[Annotated[int, whole(0, limits.STATES - 1)]], such_as("[0, 1, 1]")]


@with_config(_CLOSED)
class MeansError(TypedDict):
    error: Size


Seed = Annotated[
    StrictInt | StrictStr, Checked(must_be("a whole number or text"), Predicate(lambda seed: seed != ""), tidy=_seed)
]
Arms = Annotated[
    Annotated[list[ArmCount], such_as("[3, 3], with each player's number of arms"), LIST]
    | Annotated[EqualArms, form("{ players = 3, each = 3 }"), TABLE],
    either(LIST, TABLE),
]
_Row = Annotated[list[Number], such_as("[0.2, 0.5, 0.9, 0.1]")]
if TYPE_CHECKING:
    Rows = list["list[float] | Rows"]
else:
    Rows = TypeAliasType(
        "Rows",
        Annotated[
            list[Annotated[Annotated[_Row, LIST] | Annotated["Rows", LISTS], either(LIST, LISTS)]],
            such_as("[[0.2, 0.9], [0.8, 0.1]]"),
        ],
    )
ANY_MEANS = '"uniform", a list of means, { best = 0.9, gap = 0.1 } or a function, as "file.py:function" or from a def'
Means = Annotated[
    Annotated[Literal["uniform"], Checked(must_be(ANY_MEANS), tidy=spelt(["uniform"])), SINGLE]
    | Annotated[_Row, LIST]
    | Annotated[Rows, LISTS]
    | Annotated[Text, REFERENCE]
    | Annotated[Callable[..., Any], FUNCTION]
    | Annotated[OneBest, form("{ best = 0.9, gap = 0.1 }"), TABLE],
    either(SINGLE, LIST, LISTS, REFERENCE, FUNCTION, TABLE),
]
Scale = Annotated[
    Annotated[Number, SINGLE] | Annotated[list[Number], such_as("[0.2, 0.2, 0.5, 0.2]"), LIST], either(SINGLE, LIST)
]
Noise = Annotated[
    Annotated[LawName, choice(LAWS, 'noise laws, besides "scipy:NAME",'), SINGLE]
    | Annotated[
        str,
        Checked(must_be('"scipy:NAME"'), StringConstraints(pattern=r"^scipy:\w+$"), tidy=_scipy_spelling),
        REFERENCE,
    ],
    either(SINGLE, REFERENCE),
]
Flag = Annotated[StrictBool, Checked(must_be("true or false"))]
_Rule = Literal["blocks", "random"]
_Cluster = Annotated[int, whole(0, limits.CLUSTERS - 1)]
Assignment = Annotated[
    Annotated[_Rule, choice(get_args(_Rule), "choices, besides a list with each state's cluster,"), SINGLE]
    | Annotated[list[_Cluster], such_as("[0, 1, 0], with each state's cluster"), LIST],
    either(SINGLE, LIST),
]
_OTHER_NATURES = 'natures, besides { weights = [...] }, { sequence = [...] } and "file.py:Class",'
Nature = Annotated[
    Annotated[NatureName, choice(NATURES, _OTHER_NATURES), SINGLE]
    | Annotated[Weights, form("{ weights = [3, 1] } or { sequence = [0, 1, 1] }"), TABLE]
    | Annotated[StateSequence, form("{ sequence = [0, 1, 1] }"), SEQUENCE]
    | Annotated[str, REFERENCE]
    | Annotated[type, CLASS],
    either(SINGLE, TABLE, SEQUENCE, REFERENCE, CLASS),
    BeforeValidator(_no_bare_list),
]
Algorithm = Annotated[Annotated[Text, SINGLE] | Annotated[type, CLASS], either(SINGLE, CLASS)]
Algorithms = Annotated[
    Annotated[Algorithm, SINGLE]
    | Annotated[list[Algorithm], such_as('["mrucb-a", "mine.py:Mine"], with one for each player'), LIST],
    either(SINGLE, LIST),
]
_Params = Annotated[dict[str, Any], Checked(must_be("a table such as { gamma = 2 }"), tidy=_storable_table)]
Params = Annotated[
    Annotated[_Params, TABLE] | Annotated[list[_Params], such_as("[{ gamma = 2 }, {}]"), LIST], either(TABLE, LIST)
]
Knows = Annotated[
    Annotated[KnowsName, choice(get_args(KnowsName), "choices, besides { error = 0.05 },"), SINGLE]
    | Annotated[MeansError, form("{ error = 0.05 }"), TABLE],
    either(SINGLE, TABLE),
]


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _Explaining(ModelMetaclass):
    """A table that is made in Python complains as a file's would."""

    def __call__(self, *arguments: Any, **values: Any) -> Any:
        try:
            return super().__call__(*arguments, **values)
        except ValidationError as failure:
            raise complaint(
                failure, _TABLES, next((key for key in _TABLES if issubclass(self, _TABLES[key])), "")
            ) from None


class Section(BaseModel, metaclass=_Explaining):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def as_dict(self, only_set: bool = False) -> dict[str, Any]:
        """The table as TOML would give it."""
        return self.model_dump(exclude_none=True, exclude_unset=only_set)


class StatedTails(Section):
    """A team's `params` may state these too."""

    sigma: Annotated[float, number(1e-100, 1e100)] | None = None
    epsilon: Annotated[float, number(0.001, 1)] | None = None
    v: Annotated[float, number(1e-200, 1e200)] | None = None


class _Law(Section):
    means: Means | None = None
    noise: Noise | None = None
    scale: Scale | None = None
    shape: Annotated[float, number(0, 1e6)] | None = None
    shapes: Annotated[list[Number], Checked(must_be("a list of numbers"), Strict())] | None = None
    probability: Annotated[float, number(0, 1)] | None = None


class _Data(Section):
    data: Text | None = None
    reward: Text | None = None
    players: Texts | None = None
    state: Text | None = None
    decimal: Annotated[Literal[".", ","], choice((".", ","), "decimal marks")] | None = None
    missing: Annotated[Literal["refuse", "drop"], choice(("refuse", "drop"))] | None = None
    labels: Texts | None = None


class Rewards(StatedTails, _Data, _Law):
    """From a law, or from data."""


class Latent(Section):
    states: Annotated[int, whole(1, limits.STATES)] | None = None
    clusters: Annotated[int, whole(1, limits.CLUSTERS)] | None = None
    assignment: Assignment | None = None
    nature: Nature | None = None


class Collisions(Section):
    shuffle: Flag | None = None
    per_player: Flag | None = None


class Team(Section):
    algorithm: Algorithms
    name: Annotated[Text, BeforeValidator(lambda name: str(name) if type(name) in (int, float) else name)] | None = None
    problem: Annotated[ProblemName, choice(PROBLEMS, "problems")] | None = None
    params: Params | None = None
    knows: Knows | None = None
    files: Texts | None = None


class Experiment(Section):
    rounds: Annotated[int, whole(1, limits.ROUNDS)]
    trials: Annotated[int, whole(1, limits.TRIALS)]
    seed: Seed | None = None
    arms: Arms | None = None
    rewards: Rewards
    latent: Latent | None = None
    collisions: Collisions | None = None
    team: Annotated[
        list[Team],
        BeforeValidator(lambda teams: [teams] if isinstance(teams, dict | Team) else teams),
        Field(min_length=1, max_length=limits.TEAMS),
    ]
    sweep: dict[str, Any] | None = None


_TABLES: Tables = {"": Experiment, "rewards": Rewards, "latent": Latent, "collisions": Collisions, "team": Team}


def validate(settings: dict[str, Any]) -> Experiment:
    try:
        return Experiment.model_validate(settings)
    except ValidationError as failure:
        raise complaint(failure, _TABLES) from None


def validate_tails(key: str, params: dict[str, Any]) -> dict[str, float]:
    try:
        return StatedTails(**params).as_dict()
    except SettingError as error:
        raise SettingError(f"{key}.{error.key}", error.problem) from None
