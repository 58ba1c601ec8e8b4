"""Which modules are installed, and where this process would import the others from."""

import functools
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

_PROJECT = Path(__file__).parents[2]
# An editable install holds links to the project's files, so each of its packages has two folders.
OWN_FOLDERS = {
    file.parent
    for marker in (_PROJECT / package / "__init__.py" for package in ("agents", "environment", "launch", "protocol"))
    for file in (marker, marker.resolve())
}


@functools.cache
def site_folders() -> tuple[Path, ...]:
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return tuple(
        {Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages(), *standard)}
    )


def is_library(path: Path) -> bool:
    """Whether a module's file is installed, perhaps as a link, and so need not travel with an experiment."""
    homes = (*site_folders(), *OWN_FOLDERS)
    return any(place.is_relative_to(home) for place in (path.resolve(), path.parent.resolve()) for home in homes)


def import_path() -> list[str]:
    """This process's import path, less the folders that it has only because of where it was started."""
    incidental = {os.getcwd(), os.path.dirname(os.path.abspath(sys.argv[0])) if sys.argv else ""}
    wanted = {
        str(_PROJECT.parent),
        *map(os.path.abspath, filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))),
    }
    folders = dict.fromkeys(os.path.abspath(entry) for entry in sys.path if entry and os.path.exists(entry))
    return [folder for folder in folders if folder not in incidental - wanted or is_library(Path(folder))]


def module_places(name: str) -> list[Path]:
    """The file or the folders from which this process would import a top-level module. It imports nothing."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(name):
            places = spec.submodule_search_locations or [spec.origin or ""]
            return [Path(place).absolute() for place in places if os.path.exists(place)]
    return []


def library_digest(name: str) -> str:
    """A hash of a top-level module that does not travel with an experiment. An installed one goes by its version."""
    digest = hashlib.sha256()
    for place in module_places(name):
        if is_library(place):
            digest.update(repr(sorted(entry.name for entry in place.parent.glob(f"{name}-*.dist-info"))).encode())
            files = [place / "__init__.py", place]
        else:
            files = [place, *sorted(path for path in place.rglob("[!.]*") if path.suffix != ".pyc")]
        for file in filter(Path.is_file, files):
            with suppress(OSError), file.open("rb") as content:
                digest.update(file.name.encode() + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]
