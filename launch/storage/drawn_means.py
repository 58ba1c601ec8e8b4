"""The means that a user's function drew, kept so that nothing but more trials needs to run it again."""

import io
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.environment.world.means import Drawn
from unspoken.launch.experiments.study import Study
from unspoken.launch.storage.files import file_digest, write_atomically
from unspoken.protocol.arrays import Floats

Entries = dict[str, dict[str, Any]]  # the manifest's `means`, by file


def save_means(folder: Path, study: Study, entries: Entries) -> Entries:
    """Write those that `entries` lack, and return the entries of all."""
    entries, saved = dict(entries), defaultdict(int, {entry["point"]: entry["trials"] for entry in entries.values()})
    for place, point in enumerate(study.points):
        if isinstance(means := point.game.means, Drawn) and len(means.known) > saved[place]:
            name = f"record/means/point-{place}-from-trial-{saved[place]}.npy"
            np.save(content := io.BytesIO(), means.known[saved[place] :])
            (folder / name).parent.mkdir(exist_ok=True)
            write_atomically(folder / name, content.getvalue())
            entries[name] = {"point": place, "trials": len(means.known), "sha256": file_digest(folder / name)}
    return entries


def load_means(folder: Path, entries: Entries) -> dict[int, Floats]:
    """(trials, rows, arms) for each sweep point that has any."""
    parts = defaultdict(list)
    for name, entry in entries.items():
        parts[entry["point"]].append(np.load(folder / name))
    return {point: np.concatenate(arrays) for point, arrays in parts.items()}
