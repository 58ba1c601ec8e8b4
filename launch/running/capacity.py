"""Whether a run fits this machine's memory, and how many jobs do. The sizes are measured, and rounded up."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from unspoken.environment.metrics import curve_rounds
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.study import Study
from unspoken.launch.running.plan import group_size
from unspoken.launch.running.task import Task

_MB = 2**20
_PROCESS = 60 * _MB


def machine_memory() -> float:
    """In bytes: the machine's, or the share of it that a container or a batch system allows."""
    sizes = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _cgroup_limits():
        with suppress(OSError, ValueError):
            sizes.append(int(file.read_bytes()))
    return min(sizes)


def _cgroup_limits() -> Iterable[Path]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text("utf-8").splitlines():
            group = Path(line.split(":", 2)[-1].lstrip("/"))
            for folder in (group, *group.parents):
                yield Path("/sys/fs/cgroup", folder, "memory.max")
                yield Path("/sys/fs/cgroup/memory", folder, "memory.limit_in_bytes")


def _process_memory() -> float:
    """What `ulimit` leaves one process."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=float("inf"))


def _text(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / _MB:,.0f} MB"


def results_bytes(study: Study) -> int:
    """The launcher holds every trial's curves to write the tables."""
    return sum(
        point.experiment.trials * len(point.team_names) * (400 + 56 * len(curve_rounds(point.game.rounds)))
        for point in study.points
    )


def check_results_fit(study: Study) -> None:
    room = min(machine_memory(), _process_memory())
    if (need := _PROCESS + results_bytes(study)) > 0.8 * room:
        trials = sum(point.experiment.trials * len(point.team_names) for point in study.points)
        raise InputError(
            f"{study.label}: the results of {trials:,} trials, over all teams and sweep points, need about "
            f"{_text(need)} of memory, and there are {_text(room)}. Play fewer, or split the experiment"
        )


def _player_bytes(task: Task, trials: int) -> int:
    return _PROCESS + trials * task.roster.trial_bytes


def _job_bytes(task: Task, trials: int) -> int:
    game = task.game
    cells = trials * game.states
    orders = game.players * (2 * _MB + 150 * cells + 72 * min(2**20, cells * game.joint_arms))
    draws = trials * (game.block_bytes(task.roster.information.problem) + 24 * game.clusters * game.joint_arms)
    return _PROCESS + orders + draws + game.players * _player_bytes(task, trials)


def job_count(study: Study, wholes: Sequence[Task], served: bool) -> int:
    """How many groups to play at once. Raises `InputError` unless memory holds one, or as many as were asked for."""
    options = wholes[0].options
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = 1 if options.in_process else options.jobs or cores
    if served or options.cluster:  # the players are on other machines
        return jobs
    sized = [(task, group_size(task, 1)) for task in wholes]
    task, trials = max(sized, key=lambda entry: _player_bytes(*entry))
    cap = min(_process_memory(), options.memory * _MB if options.sandbox and not options.in_process else float("inf"))
    if (need := _player_bytes(task, trials)) > cap:
        raise InputError(
            f'{study.label}: each player of team "{task.roster.name}" needs about {_text(need)} of memory, and may '
            f"take {_text(cap)}. Play a smaller game, or raise --memory and any `ulimit`"
        )
    task, trials = max(sized, key=lambda entry: _job_bytes(*entry))
    need, room = _job_bytes(task, trials), 0.9 * machine_memory() - _PROCESS
    wanted = min(options.jobs or 1, jobs, sum(len(whole.trials) for whole in wholes))
    if wanted * need > room:
        advice = f"Use --jobs {int(room // need)}" if need <= room else "Play a smaller game, or use --cluster"
        raise InputError(
            f'{study.label}: a job of team "{task.roster.name}" needs about {_text(need)} of memory with its '
            f"{task.game.players} players, so {wanted} would not fit in {_text(machine_memory())}. {advice}"
        )
    return int(min(jobs, room / need))
