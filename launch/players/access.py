"""Which files a sandboxed player may read: Python, its libraries, the player's own code and its team's files."""

import functools
import importlib.util
import json
import os
import site
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import unspoken.agents
import unspoken.environment
import unspoken.launch
import unspoken.protocol

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/etc/ld.so.cache"),
    *("/etc/localtime", "/dev/urandom", "/dev/zero", "/proc/cpuinfo", "/sys/devices/system/cpu"),
)
_LAUNCH = Path(__file__).parents[1]


@functools.cache
def _site_folders() -> tuple[Path, ...]:
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return tuple(
        {Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages(), *standard)}
    )


def is_library(path: Path) -> bool:
    """Whether a module's file is installed, perhaps as a link, and so need not travel with an experiment."""
    homes = (*_site_folders(), *(Path(package.__file__ or "").resolve().parent for package in _own_packages()))
    return any(place.is_relative_to(home) for place in (path.resolve(), path.parent.resolve()) for home in homes)


def import_path() -> list[str]:
    """This process's import path, less the folders that it has only because of where it was started."""
    incidental = {os.getcwd(), os.path.dirname(os.path.abspath(sys.argv[0])) if sys.argv else ""}
    wanted = {
        str(_LAUNCH.parents[1]),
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


@functools.cache
def readable(path_entries: tuple[str, ...], hidden: frozenset[Path], own_code: bool) -> tuple[list[str], list[str]]:
    """The trees and files that may be read, and the folders that may be listed so that imports work."""
    trees = {Path(path) for path in _SYSTEM} | set(_site_folders())
    trees |= {Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)}
    trees |= {
        Path(folder)
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        if folder.endswith(("/lib", "/lib64"))
    }
    for package in _own_packages():
        # An editable install holds links, and access goes by their targets.
        trees |= {Path(package.__file__ or "").parent, Path(package.__file__ or "").resolve().parent}
    entries = [entry for entry in map(Path, path_entries) if not is_library(entry)]
    installed = [entry for folder in (*_site_folders(), *entries) if folder.is_dir() for entry in folder.iterdir()]
    projects = {code for entry in entries for code in _code_in(entry)}
    if own_code:
        projects.update(_editable_code(installed))
    links, results = _links_and_results(tree for tree in projects if tree.name != "unspoken")
    trees |= {*_link_targets(installed), *projects, *links}
    # The bundled experiments lie inside the installed package.
    shipped = (home / "experiments" / "bundled" for home in (_LAUNCH, Path(__file__).resolve().parents[1]))
    secrets = {path.resolve() for path in (*hidden, *shipped, *results)}
    allowed = {str(part) for tree in trees if tree.exists() for part in _without(tree.resolve(), secrets)}
    return sorted(allowed), [*path_entries, str(_LAUNCH.parent), *(str(tree) for tree in projects)]


def _own_packages() -> tuple[ModuleType, ...]:
    return unspoken.agents, unspoken.environment, unspoken.launch, unspoken.protocol


def _code_in(folder: Path) -> Iterator[Path]:
    """The modules and packages in a folder of the import path that may also hold a user's other files."""
    if not folder.is_dir():
        yield folder
        return
    for entry in folder.iterdir():
        if entry.suffix in (".py", ".so", ".libs", ".dist-info") or os.path.isfile(entry / "__init__.py"):
            yield entry


def _link_targets(installed: list[Path]) -> Iterator[Path]:
    """Where packages really lie that were installed as links, whole or file by file."""
    for entry in installed:
        if entry.is_symlink():
            yield entry
        if entry.suffix == ".dist-info" and os.path.islink(entry / "METADATA"):
            yield (entry / "METADATA").resolve().parents[1]


def _editable_code(installed: list[Path]) -> Iterator[Path]:
    """An editable install may work by an import hook, which puts nothing on the import path."""
    for entry in installed:
        with suppress(OSError, ValueError, KeyError):
            if (
                entry.suffix == ".dist-info"
                and json.loads((entry / "direct_url.json").read_bytes())["dir_info"]["editable"]
            ):
                listed = entry / "top_level.txt"
                names = listed.read_text("utf-8").split() if listed.exists() else [entry.name.partition("-")[0]]
                yield from (place for name in names if name != "unspoken" for place in module_places(name))


def _links_and_results(trees: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """In a user's own packages: modules that are links, and the folders of earlier runs, which hold their seeds."""
    links, results = [], []
    for tree in trees:
        for folder, folders, files in os.walk(tree):
            if "manifest.json" in files and "record" in folders:
                results.append(Path(folder))
                folders.clear()
            else:
                links += [Path(folder, name) for name in files if os.path.islink(os.path.join(folder, name))]
    return links, results


def _without(tree: Path, secrets: Collection[Path]) -> Iterator[Path]:
    """Landlock can only allow whole trees, so one that holds a secret is allowed piece by piece."""
    inside = [secret for secret in secrets if secret.is_relative_to(tree)]
    if any(tree.is_relative_to(secret) for secret in secrets):
        return
    if not inside:
        yield tree
        return
    for entry in tree.iterdir():
        if not entry.is_symlink():
            yield from _without(entry, inside)
