"""Which files a sandboxed player may read: Python, its libraries, the player's own code and its team's files."""

import functools
import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from unspoken.launch.usercode.installed import OWN_FOLDERS, is_library, module_places, site_folders

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/etc/ld.so.cache"),
    *("/etc/localtime", "/dev/urandom", "/dev/zero", "/proc/cpuinfo", "/sys/devices/system/cpu"),
)
_LAUNCH = Path(__file__).parents[1]


@functools.cache
def readable(path_entries: tuple[str, ...], hidden: frozenset[Path], own_code: bool) -> tuple[list[str], list[str]]:
    """The trees and files that may be read, and the folders that may be listed so that imports work."""
    trees = {Path(path) for path in _SYSTEM} | set(site_folders())
    trees |= {Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)}
    trees |= {
        Path(folder)
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        if folder.endswith(("/lib", "/lib64"))
    }
    trees.update(OWN_FOLDERS)
    entries = [entry for entry in map(Path, path_entries) if not is_library(entry)]
    installed = [entry for folder in (*site_folders(), *entries) if folder.is_dir() for entry in folder.iterdir()]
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
