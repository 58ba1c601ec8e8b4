"""A finished group of trials on disk. Its `.outcome` file is written last, and is what makes it finished."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zstandard

from unspoken.environment.outcome import Outcome
from unspoken.launch.errors import InputError
from unspoken.launch.storage.files import DamageError, file_digest, write_atomically
from unspoken.protocol.arrays import Floats

GROUPS = "record/groups"
BY_HAND = "played by hand"  # in place of the hash of a player's code
_ARRAY = 1  # a msgpack extension: [dtype, shape, bytes]


@dataclass(frozen=True)
class Group:
    """`isolation` and `code` (a hash) have an entry for each player. `record` and `draws` are hashes too.

    `machine` says where it was played, and under "run" for which folder. `seconds` is how long it took. The
    trials of a group `in_step` had their own clocks.
    """

    name: str
    point: int
    team: int
    outcome: Outcome
    lockstep: bool
    isolation: list[list[str]]
    code: list[str]
    record: str
    draws: str
    machine: dict[str, str]
    seconds: float = math.nan
    in_step: bool = False

    def of_rows(self, rows: list[int]) -> "Group":
        """Some of its trials. Its record is still that of all."""
        seconds = self.seconds * len(rows) / len(self.outcome.trials)
        return dataclasses.replace(self, outcome=self.outcome.of_rows(rows), seconds=seconds)


def group_name(point: int, team: int, trials: Sequence[int]) -> str:
    return f"point-{point}-team-{team}-trials-{trials[0]}-{trials[-1]}"


def record_path(folder: Path, name: str) -> Path:
    return folder / GROUPS / f"{name}.actions"


def check_record(folder: Path, group: Group) -> None:
    if file_digest(path := record_path(folder, group.name)) != group.record:
        raise DamageError(f"{path} is missing, or is not the file that the run wrote; `unspoken resume` plays it again")


def save_group(folder: Path, group: Group) -> None:
    outcome = vars(group.outcome) | {"metrics": list(map(dict, group.outcome.metrics))}
    packed = msgpack.packb(vars(group) | {"outcome": outcome}, default=_pack_array)
    content = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)
    write_atomically(folder / GROUPS / f"{group.name}.outcome", content)


def load_groups(folder: Path, manifest: dict[str, Any], complain: Callable[[str], None] | None = None) -> list[Group]:
    """Each trial once, however files have been copied. Damage raises `InputError`, or goes to `complain`."""
    groups: dict[str, Group] = {}
    owners: dict[tuple[int, int], dict[int, Path]] = defaultdict(dict)
    # Shorter names first, so that it is a copy that gets the blame.
    for path in sorted((folder / GROUPS).glob("[!.]*.outcome"), key=lambda path: (len(path.name), path.name)):
        try:
            group = _load_group(path)
            if group.machine.get("run", "") != manifest.get("run", ""):
                raise DamageError(
                    f"{path} is from another run. Move it out, and `unspoken resume` plays what is missing"
                )
            if group.name not in groups or groups[group.name].record != group.record:
                _claim_trials(path, group, manifest["points"], owners[group.point, group.team])
                groups[group.name] = group
        except DamageError as error:
            if complain is None:
                raise InputError(str(error)) from None
            complain(str(error))
    return [groups[name] for name in sorted(groups)]


def _claim_trials(path: Path, group: Group, points: list[dict[str, Any]], owners: dict[int, Path]) -> None:
    point, trials = points[group.point] if group.point < len(points) else None, group.outcome.trials
    if point is None or group.team >= len(point["teams"]) or max(trials) >= point["trials"]:
        raise DamageError(f"{path} holds trials that this run does not have. Move it out of the folder")
    if shared := owners.keys() & set(trials):
        raise DamageError(
            f"{path} and {owners[min(shared)].name} both hold trial {min(shared)}. Move one of them out of the folder"
        )
    owners.update(dict.fromkeys(trials, path))


def _load_group(path: Path) -> Group:
    try:
        fields = msgpack.unpackb(zstandard.ZstdDecompressor().decompress(path.read_bytes()), ext_hook=_unpack_array)
        metrics = [_PackedCurves(curves) for curves in fields["outcome"]["metrics"]]
        return Group(**fields | {"outcome": Outcome(**fields["outcome"] | {"metrics": metrics})})
    except (OSError, zstandard.ZstdError, ValueError, TypeError, KeyError):
        raise DamageError(f"{path} is damaged. Delete it, and `unspoken resume` plays its trials again") from None


class _PackedCurves(Mapping[str, Floats]):
    """What agents record can be far larger than all the rest, so it stays compressed until it is asked for."""

    def __init__(self, curves: Mapping[str, Floats]) -> None:
        self._packed = {
            name: (values.shape, zstandard.compress(values.tobytes(), 1)) for name, values in curves.items()
        }

    def __getitem__(self, name: str) -> Floats:
        shape, packed = self._packed[name]
        return np.frombuffer(zstandard.decompress(packed)).reshape(shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


def _pack_array(array: np.ndarray) -> Any:
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def _unpack_array(code: int, data: bytes) -> np.ndarray:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape)
