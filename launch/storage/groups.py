"""A finished group of trials on disk. Its `.outcome` file is written last, and is what makes it finished."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zstandard

from unspoken.environment.outcome import Outcome
from unspoken.launch.storage.files import DamageError, write_atomically

GROUPS = "record/groups"
_ARRAY = 1  # a msgpack extension: [dtype, shape, bytes]


@dataclass(frozen=True)
class Group:
    """`isolation` and `code` (a hash) have an entry for each player. `record` and `draws` are hashes too."""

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


def record_path(folder: Path, name: str) -> Path:
    return folder / GROUPS / f"{name}.actions"


def outcome_paths(folder: Path) -> list[Path]:
    return sorted((folder / GROUPS).glob("*.outcome"))


def save_group(folder: Path, group: Group) -> None:
    packed = msgpack.packb(vars(group) | {"outcome": vars(group.outcome)}, default=_pack_array)
    content = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)
    write_atomically(folder / GROUPS / f"{group.name}.outcome", content)


def load_group(path: Path) -> Group:
    try:
        fields = msgpack.unpackb(zstandard.ZstdDecompressor().decompress(path.read_bytes()), ext_hook=_unpack_array)
        return Group(**fields | {"name": path.stem, "outcome": Outcome(**fields["outcome"])})
    except (OSError, zstandard.ZstdError, ValueError, TypeError, KeyError):
        raise DamageError(f"{path} is damaged. Delete it, and `unspoken resume` plays its trials again") from None


def _pack_array(array: np.ndarray) -> Any:
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def _unpack_array(code: int, data: bytes) -> np.ndarray:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape)
