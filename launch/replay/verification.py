"""Checks that every player of a run acted on its own view only."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from unspoken.agents.runtime.code import PYTHON
from unspoken.environment.match import DivergenceError
from unspoken.environment.outcome import Outcome
from unspoken.environment.server import PlayerError
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.secrecy import is_guessable
from unspoken.launch.formatting import TextTable, aligned
from unspoken.launch.options import Options
from unspoken.launch.players.interpreters import starting_early
from unspoken.launch.replay.diagnosis import FOREIGN, diagnose, is_recorded, other_python
from unspoken.launch.replay.replayer import Replayer
from unspoken.launch.storage.csv_files import altered_tables
from unspoken.launch.storage.files import DamageError
from unspoken.launch.storage.folder import damage
from unspoken.launch.storage.groups import BY_HAND, Group, check_record, load_groups
from unspoken.launch.storage.manifest import read_manifest
from unspoken.launch.storage.saved_run import SavedRun, missing_trials

PASSED, DAMAGED, UNCHECKED = "passed", "damaged record", "not checked"


@dataclass(frozen=True)
class Verdict:
    """One player of one team. `trial` and `round` say where a replay first left the record."""

    team: str
    player: int
    status: str
    trials: int
    detail: str = ""
    trial: int | None = None
    round: int | None = None


@dataclass
class Verification:
    """True if every player passed, or some did and the rest played by hand, and nothing is wrong with the folder.

    `problems` concern the folder as a whole.
    `guessable_seed` is whether a user's code played under a seed that it could have found by trying.
    """

    verdicts: list[Verdict] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guessable_seed: bool = False

    def __bool__(self) -> bool:
        statuses = {verdict.status for verdict in self.verdicts}
        return not self.problems and statuses in (set(), {PASSED}, {PASSED, BY_HAND})

    def __str__(self) -> str:
        rows = [[one.team, str(one.player), one.status, f"{one.trials:,}"] for one in self.verdicts]
        lines = [aligned(TextTable(["team", "player", "result", "trials matched"], rows, 3)), ""] if rows else []
        lines += [f'team "{one.team}", player {one.player}: {one.detail}' for one in self.verdicts if one.detail]
        ending = "Verified: each player, replayed alone, took the recorded actions." if self else "Not verified."
        took = "Each player, replayed alone, took the recorded actions."
        if self and any(verdict.status == BY_HAND for verdict in self.verdicts):
            ending = took = "Nothing can check a person. Each other player, replayed alone, took the recorded actions."
        if self and self.guessable_seed:
            ending = (
                f"{took} But the seed can be guessed, so an agent "
                "could have worked out the hidden world. To rule that out, play again without `seed`."
            )
        return "\n".join([*lines, *self.problems, *self.notes, ending])


@starting_early(2)  # those that wait hold no agent's code yet, so each replay is still alone
def verify_folder(
    path: Path,
    agents: Mapping[str, str | type],
    files: Sequence[str],
    options: Options,
    progress: Callable[[int, int], None],
) -> Verification:
    manifest, verification = read_manifest(path), Verification()
    groups = load_groups(path, manifest, lambda fault: verification.problems.append(f"Damaged record: {fault}."))
    if reason := damage(path, manifest):
        verification.problems.append(f"Damaged record: {reason}. Nothing was replayed.")
        return verification
    if manifest["status"] != "complete":
        verification.problems.append(
            f'The run\'s status is "{manifest["status"]}", so only its finished trials were replayed.'
        )
    elif missing := missing_trials(manifest, groups):
        verification.problems.append(f"Damaged record: {missing:,} trials are missing from it.")
    elif altered := altered_tables(SavedRun.of_groups(path, manifest, groups)):
        advice = "`unspoken resume` writes them again"
        verification.problems.append(f"Damaged results: the record does not give {', '.join(altered)}; {advice}.")

    replayer, groups = (
        Replayer(path, manifest, agents, files, options),
        sorted(groups, key=lambda one: (one.point, one.outcome.trials)),
    )
    total, done = sum(len(group.code) for group in groups), 0
    for team, name in enumerate(replayer.study.points[0].team_names):
        played = [group for group in groups if group.team == team]
        for player in range(max((len(group.code) for group in played), default=0)):
            own, verdict = [group for group in played if player < len(group.code)], None
            for place, verdict in enumerate(_verdicts(replayer, name, own, player)):  # noqa: B007 - the last one counts
                progress(done + min(place + 1, len(own)), total)
            assert verdict is not None
            verification.verdicts.append(verdict)
            done += len(own)
    verification.guessable_seed = any(is_guessable(replayer.study.points[place].seed) for place in replayer.own_code_at)
    if replayer.isolation:
        verification.notes.append(f"This system gave the replays no {' or '.join(sorted(replayer.isolation))}.")
    return verification


def _verdicts(replayer: Replayer, team: str, groups: list[Group], player: int) -> Iterator[Verdict]:
    """The verdict so far, after each replay. It stops at the first that does not pass."""
    by_hand = any(group.code[player] == BY_HAND for group in groups)
    groups = [group for group in groups if group.code[player] != BY_HAND]
    if not groups:
        yield Verdict(team, player, BY_HAND, 0)
    replays: list[tuple[Group, int | None]] = [(group, None) for group in groups]
    for _, at_point in itertools.groupby(groups, lambda group: group.point):
        if shared := [group for group in at_point if len(group.outcome.trials) > 1]:
            replays += [(shared[0], shared[0].outcome.trials[0]), (shared[-1], shared[-1].outcome.trials[-1])]
    matched, detail = 0, ""
    for group, trial in replays:
        try:
            member = replayer.member(group, player)
        except InputError as error:
            yield Verdict(team, player, DAMAGED, matched, f"its code cannot be loaded from the record: {error}")
            return
        if member.code is None:
            advice = f"its seat brought its own code. Supply that with --agent {team}=file.py:Class"
            yield Verdict(team, player, UNCHECKED, matched, advice)
            return
        if member.code.pickled and (python := other_python(group)) and member.code.python != PYTHON:
            advice = f"its class is stored as the bytecode of another Python version. Verify with Python {python}."
            yield Verdict(team, player, FOREIGN, matched, advice)
            return
        same_code = is_recorded(member.code, group, player)
        try:
            check_record(replayer.path, group)
            _compare(replayer.replay(group, player, trial), group)
        except DamageError as error:
            yield Verdict(team, player, DAMAGED, matched, f"{error}. This says nothing about the agent.")
            return
        except (DivergenceError, PlayerError) as error:
            status, detail = diagnose(replayer, group, player, member.code, error, trial is not None)
            yield Verdict(team, player, status, matched, detail, error.trial, error.round)
            return
        matched += len(group.outcome.trials) if trial is None else 0
        detail = detail if same_code else "its code is not the code that ran, but takes the same actions."
        yield Verdict(team, player, BY_HAND if by_hand else PASSED, matched, detail)


def _compare(replayed: Outcome, group: Group) -> None:
    rows = [group.outcome.trials.index(trial) for trial in replayed.trials]
    same_actions = replayed.digests == [group.outcome.digests[row] for row in rows]
    again, saved = ({"regret": outcome.regret, **outcome.scores} for outcome in (replayed, group.outcome))
    if not same_actions or not all(
        name in saved and np.allclose(values, saved[name][rows], rtol=1e-9, atol=0, equal_nan=True)
        for name, values in again.items()
    ):
        raise DamageError(f"the saved results of {group.name} do not follow from its recorded actions")
