"""Why a replay left the record. A side channel is suggested only when nothing else explains it."""

from unspoken.agents.catalogue import source_digest
from unspoken.agents.runtime.code import PYTHON, Code
from unspoken.agents.runtime.sharing import SHARED
from unspoken.environment.draws import fingerprint
from unspoken.environment.match import DivergenceError
from unspoken.environment.server import PlayerError
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.players.roster import code_digest
from unspoken.launch.replay.replayer import Replayer
from unspoken.launch.storage.groups import Group
from unspoken.launch.storage.machine import machine

FAILED, FOREIGN = "FAILED", "cannot be regenerated"
_REPEATS = 12  # a fair coin between two arms ends in the same round of all twelve once in 4,000

Fault = DivergenceError | PlayerError


def other_python(group: Group) -> str | None:
    """The minor version under which the group was played, unless it is this one."""
    played = ".".join(group.machine["python"].split(".")[:2])
    return None if played == PYTHON else played


def is_recorded(code: Code, group: Group, player: int) -> bool:
    """Whether a user's code is that which played."""
    return code.is_built_in or code_digest(code) == group.code[player]


def diagnose(replayer: Replayer, group: Group, player: int, code: Code, error: Fault, singly: bool) -> tuple[str, str]:
    """A status, and the sentences that explain it."""
    point = replayer.study.points[group.point]
    where = f"trial {error.trial}, round {error.round}" if error.trial is not None else f"round {error.round}"
    where += f" at {point_text(point.values)}" if point.values else ""
    crash = f"\n  {error.cause}" if isinstance(error, PlayerError) else ""
    what = f"its replay stopped in {where}" if crash else f"its replay first differs in {where}"
    what += ", when that trial is played singly" * singly

    def failed(cause: str) -> tuple[str, str]:
        return FAILED, f"{what}. Likely cause: {cause}.{crash}"

    recorded = replayer.manifest["versions"].get("built_ins")
    if not is_recorded(code, group, player):
        return failed("changed agent code, whose hash is not the recorded one")
    if code.is_built_in and recorded not in (None, source_digest()):
        return failed("a changed built-in: the hash of the built-ins' source is not the recorded one")
    if "PermissionError" in crash or "FileNotFoundError" in crash:
        return failed("it used something outside the sandbox, or a file that has changed")
    if "ModuleNotFoundError" in crash:
        return FOREIGN, f"{what}, because a library that it imports is not installed here.{crash}"
    if not singly and (foreign := " and ".join(_foreign(replayer, group))):
        versions = f"Python {other_python(group) or PYTHON} and numpy {group.machine['numpy']}"
        advice = f"Verify with {versions} on the same kind of CPU"
        return FOREIGN, f"{what}, but this machine differs from the run's in its {foreign}. {advice}.{crash}"
    if shared := _shared_state(replayer, group, player):
        return failed(f"the agent carries knowledge between the trials of a group: {shared}")
    if not crash and not code.is_built_in and not _repeats_itself(replayer, group, player, error.trial):
        return failed(
            "unseeded randomness, since its replays also differ from each other. That may be the clock, a generator "
            "made without a seed, or the global generator of a library such as torch or numba"
        )
    if singly:
        return failed("the agent carries knowledge between the trials of a group, so it must not be `groupable`")
    if code.is_built_in:
        return failed("a changed built-in, here or where it was played")
    if recorded not in (None, source_digest()):
        return failed("a change in this project's own interfaces or estimators, whose hash is not the recorded one")
    causes = (
        "a side channel (timing, say), unseeded randomness or the clock, or changed agent code in an installed library"
    )
    return FAILED, f"{what}. Likely causes: {causes}.{crash}"


def _foreign(replayer: Replayer, group: Group) -> list[str]:
    point = replayer.study.points[group.point]
    foreign = ["Python version"] * bool(other_python(group))
    foreign += [name for name in ("numpy", "arithmetic") if group.machine[name] != machine()[name]]
    return foreign + ["random draws"] * (fingerprint(point.game, point.seed, group.outcome.trials[0]) != group.draws)


def _shared_state(replayer: Replayer, group: Group, player: int) -> str | None:
    try:
        if len(group.outcome.trials) > 1:
            replayer.replay(group, player, watch_sharing=True)
    except PlayerError as error:
        return error.cause if SHARED in error.cause else None
    except DivergenceError:
        pass
    return None


def _repeats_itself(replayer: Replayer, group: Group, player: int, trial: int | None) -> bool:
    """Whether every replay of a trial ends in the same round. One that listens to a channel hears the same silence."""
    endings: set[int | None] = set()
    for _ in range(_REPEATS):
        try:
            replayer.replay(group, player, trial)
            endings.add(None)
        except (DivergenceError, PlayerError) as error:
            endings.add(error.round)
        if len(endings) > 1:
            return False
    return True
