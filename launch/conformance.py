"""A check on an agent, for its author's own tests."""

import tempfile
from collections.abc import Mapping
from typing import Any

from unspoken.launch.api import TeamError, run, verify
from unspoken.launch.errors import InputError
from unspoken.launch.results import Results

_PLAIN = {"arms": [2, 3], "rewards": {"means": "uniform", "noise": "normal", "scale": 0.1}}
_LATENT = _PLAIN | {"latent": {"states": 3, "clusters": 2}}
_COLLISIONS = {"arms": [4, 4], "rewards": {"means": "uniform", "noise": "bernoulli"}, "collisions": {}}


def check_agent(
    agent: type | str,
    *,
    params: Mapping[str, Any] | None = None,
    problem: str | None = None,
    latent: bool = False,
    collisions: bool = False,
    game: Mapping[str, Any] | None = None,
    rounds: int = 1000,
) -> None:
    """Raise `AssertionError` unless the agent plays legal arms, repeats itself, and agrees with lockstep.

    It plays three short trials in sandboxed processes: of a small plain, `latent` or `collisions` game, or of the
    `game` given as the tables of an experiment.
    """
    team = {"name": "agent", "algorithm": agent, "params": dict(params or {}), "problem": problem}
    experiment = {
        "rounds": rounds,
        "trials": 3,
        "seed": 0,
        **(game or (_COLLISIONS if collisions else _LATENT if latent else _PLAIN)),
        "team": [team],
    }
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:

        def play(name: str, **options: Any) -> Results:
            try:
                return run(experiment, f"{scratch}/{name}", report=False, **options)
            except (InputError, TeamError) as error:
                raise AssertionError(f"The agent cannot play. {error}") from None

        results = play("orders")
        if not (verification := verify(results)):
            raise AssertionError(f"The agent does not repeat its own actions.\n{verification}")
        ordered, stepped = results["agent"], play("lockstep", lockstep=True)["agent"]
        for trial, (one, other) in enumerate(zip(ordered.digests, stepped.digests, strict=True)):
            if one != other:
                differing = ordered.rounds[ordered.regret[trial] != stepped.regret[trial]]
                where = f"trial {trial}" + (f", by round {differing[0]}" if len(differing) else "")
                raise AssertionError(
                    f"The agent's orders disagree with lockstep in {where}: one outlasts its decision."
                )
