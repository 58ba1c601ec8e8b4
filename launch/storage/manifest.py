"""Reading a results folder's manifest."""

import json
from pathlib import Path
from typing import Any

from unspoken.launch.errors import InputError
from unspoken.launch.running.options import Options

FORMAT = 1
_REQUIRED = {"status", "name", "points", "sweep", "failures", "inputs", "experiment_sha256", "options", "served"}


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / "manifest.json").read_bytes())
        version = manifest["format"]
    except (FileNotFoundError, NotADirectoryError):
        reason = "it has no manifest.json" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a results folder: {reason}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / 'manifest.json'} is damaged: {error}") from None
    if version != FORMAT:
        raise InputError(
            f"{folder} holds results in format {version}, and this release reads format {FORMAT}. Upgrade it"
        )
    if missing := _REQUIRED - manifest.keys():
        raise InputError(f"{folder / 'manifest.json'} is damaged: it lacks {', '.join(sorted(missing))}")
    return manifest


def saved_options(folder: Path, changes: dict[str, Any]) -> Options:
    """The options that the run began with, and some changes."""
    return Options(**read_manifest(folder)["options"] | changes)
