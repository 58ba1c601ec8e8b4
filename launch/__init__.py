"""What people touch: experiments, runs, results, reports and verification."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unspoken.launch.api import TeamError, report, resume, run, verify
    from unspoken.launch.conformance import check_agent
    from unspoken.launch.errors import InputError, RunError
    from unspoken.launch.experiments.schema import Collisions, Experiment, Latent, Rewards, Team
    from unspoken.launch.results import Results, load
    from unspoken.launch.storage.series import Series

# Imported on first use, so that `unspoken --help` and the environment's process start quickly.
_HOMES = {
    "api": ("TeamError", "report", "resume", "run", "verify"),
    "conformance": ("check_agent",),
    "errors": ("InputError", "RunError"),
    "experiments.schema": ("Collisions", "Experiment", "Latent", "Rewards", "Team"),
    "results": ("Results", "load"),
    "storage.series": ("Series",),
}

__all__ = [
    "Collisions",
    "Experiment",
    "InputError",
    "Latent",
    "Results",
    "Rewards",
    "RunError",
    "Series",
    "Team",
    "TeamError",
    "check_agent",
    "load",
    "report",
    "resume",
    "run",
    "verify",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
