"""What the launcher must know about an agent's class, found out where that class may safely be imported."""

import difflib
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from unspoken.agents.agent import Agent
from unspoken.agents.errors import RefusalError
from unspoken.agents.index import Index
from unspoken.agents.runtime.adapters.choice import INTERFACES
from unspoken.agents.runtime.code import Code
from unspoken.agents.runtime.tracebacks import explain
from unspoken.agents.script import Script
from unspoken.agents.vector import VectorAgent
from unspoken.protocol.problems import PROBLEMS, problem_named


class Traits(NamedTuple):
    """`states_problem` is whether the class has a `problem` other than its interface's default."""

    problem: str
    groupable: bool
    decides_every_round: bool
    settles: bool = False
    assumes_normal_noise: bool = False
    assumes_unit_means: bool = False
    assumes_spare_arm: bool = False
    states_problem: bool = True
    in_step: bool = False


def describe(code: Code, params: Mapping[str, Any] | None) -> dict[str, Any]:
    """Import the class, and report either its `traits` or the reason for a `refusal`."""
    try:
        with code.loaded() as kind:
            for name, value in code.constants.items():
                if repr(getattr(kind, name, None)) != repr(value):
                    raise RefusalError(
                        f"its `{name}` is {value!r} here, but {getattr(kind, name, None)!r} in its file, which is what "
                        "players import. Pass such a value in the team's params, or reload the module"
                    )
            if code.estimator:
                from unspoken.agents.estimators.custom import check_estimator

                check_estimator(code.estimator.load())
            return {"traits": examine(kind, params)}
    except RefusalError as error:
        return {"refusal": str(error)}
    except (Exception, SystemExit) as error:
        return {"refusal": f"it could not be imported.\n{explain(error)}"}


def examine(kind: Any, params: Mapping[str, Any] | None) -> Traits:
    """Raises `RefusalError` unless `kind` is an agent that takes these parameters, if they are given."""
    if not (isinstance(kind, type) and issubclass(kind, INTERFACES)):
        raise RefusalError("it must be a subclass of unspoken.agents.Agent, Script, Index, VectorAgent or GroupAgent")
    kind = cast(Any, kind)
    if inspect.isabstract(kind):
        raise RefusalError(f"it must define {' and '.join(sorted(kind.__abstractmethods__))}")
    problem = problem_named(kind.problem)
    if problem is None:
        raise RefusalError(f"its `problem` is {kind.problem!r}, and must be one of {', '.join(PROBLEMS)}")
    if params is not None:
        _check_params(inspect.signature(kind), params)
    hints = (bool(getattr(kind, name, False)) for name in Traits._fields[3:-2])
    stated = next(base for base in kind.__mro__ if "problem" in vars(base)) not in INTERFACES
    stepwise, in_step = issubclass(kind, Agent | VectorAgent), issubclass(kind, Script | Index) and bool(kind.in_step)
    return Traits._make((problem, bool(kind.groupable), stepwise, *hints, stated, in_step))


def _check_params(signature: inspect.Signature, params: Mapping[str, Any]) -> None:
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        known = [*list(signature.parameters)[1:], "sigma", "epsilon", "v"]
        for name in params:
            if name not in known:
                hint = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(name, known, 1))
                raise RefusalError(f"it has no parameter `{name}`.{hint} It takes {', '.join(known)}")
    try:
        signature.bind(None, **params)
    except TypeError as error:
        raise RefusalError(f"its constructor must take the briefing and the team's params ({error})") from None


def defaults(kind: type) -> dict[str, Any]:
    """The constructor's parameters, after the briefing, with their defaults."""
    return {parameter.name: parameter.default for parameter in list(inspect.signature(kind).parameters.values())[1:]}
