"""Finds the local modules that an agent imports, by reading its code and never by running it."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from unspoken.agents.runtime.code import Code, Source
from unspoken.launch.errors import InputError, suggest
from unspoken.launch.usercode.search_path import added_folders, project_root

_RESERVED = sys.stdlib_module_names | {"unspoken", "numpy", "zmq", "msgpack"}


def code_in_file(path: Path, name: str, module: str | None = None, stored: Sequence[Path] | None = None) -> Code:
    """The class `name` of a file, with the user's modules that it imports. See `local_sources` for `stored`."""
    is_package = path.stem == "__init__"
    root, parts = path.parent, [] if is_package else [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    if module and module.count(".") >= len(parts):  # its outer packages have no __init__.py
        root, parts = import_root(module, Source(str(path), b"", is_package)), module.split(".")
    if not parts or parts[0] in _RESERVED or not all(map(str.isidentifier, parts)):
        root, parts = path.parent, ["unspoken_agent"]
    module, source = ".".join(parts), Source(str(path), path.read_bytes(), is_package)
    tree = _parse(source)
    if name.partition(".")[0] not in _bound_names(tree) and "*" not in _bound_names(tree):
        classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        raise InputError(f"{path.name} defines no `{name}`. {suggest(name, classes, 'names in it') if classes else ''}")
    return Code(module, name, local_sources([module], [root, path.parent], {module: source}, stored))


def is_importable(value: Any) -> bool:
    """Whether a class or function can be had by importing its name. One made by a call, or in a script, cannot."""
    found: Any = None if value.__module__ == "__main__" else sys.modules.get(value.__module__)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value


def import_root(module: str, source: Source) -> Path:
    """The folder from which a module's dotted name leads to its file."""
    return Path(source.filename).parents[module.count(".") + (source.is_package and source.text is not None)]


def local_sources(
    names: Iterable[str], roots: Sequence[Path], known: dict[str, Source], stored: Sequence[Path] | None = None
) -> dict[str, Source]:
    """Those of these modules that are the user's own, and all that they import of the same.

    They lie under `roots` or elsewhere on the import path. For code in a results folder, `stored` replaces the latter.
    """
    sources, waiting, roots, seen = {}, list(names), [*roots, *(stored or ())], set[str]()
    projects: dict[str, Path | None] = {}
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in _RESERVED:
            continue
        seen.add(name)
        if top not in projects:
            projects[top] = None if stored is not None or _locate(top, roots) else project_root(top)
        source = known.get(name) or _locate(name, [*roots, *filter(None, [projects[top]])])
        if source:
            sources[name], nodes = source, list(_outside_main_guard(_parse(source)))
            if stored is None and b"sys.path" in (source.text or b""):
                roots += added_folders(nodes, source.filename)
            waiting += _imports(name, source, nodes)
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    return dict(sorted(sources.items()))


def imported_libraries(code: Code) -> set[str]:
    """The top-level modules that it imports, and that neither travel with it nor come with this project."""
    names = {code.module, *code.imports}
    for module, source in code.sources.items():
        names.update(_imports(module, source, list(_outside_main_guard(_parse(source)))))
    return {name.partition(".")[0] for name in names if name} - _RESERVED - code.sources.keys()


def _locate(name: str, roots: Sequence[Path]) -> Source | None:
    top, *rest = parts = name.split(".")
    if not all(map(str.isidentifier, parts)) or (rest and not _locate(top, roots)):
        return None
    for root in roots:
        base = root.joinpath(*parts)
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path.is_file():
                return Source(str(path), path.read_bytes(), path.stem == "__init__")
        if base.is_dir() and (rest or not _is_installed(top)):
            return Source(str(base), None, True)
    return None


def _is_installed(top: str) -> bool:
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(top)
        return bool(spec and spec.origin)
    return False


def _parse(source: Source) -> ast.Module:
    try:
        return ast.parse(source.text or b"", source.filename)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise InputError(f"{source.filename}{line} is not valid Python: {error.args[0]}") from None


def _bound_names(tree: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.alias):
            names.add(getattr(node, "asname", None) or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _imports(module: str, source: Source, nodes: list[ast.AST]) -> Iterator[str]:
    package = module if source.is_package else module.rpartition(".")[0]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant))


def _outside_main_guard(node: ast.AST) -> Iterator[ast.AST]:
    """A player never runs a script's own part, which may well import the experiment."""
    guarded = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    yield node
    for child in node.orelse if isinstance(node, ast.If) and guarded else ast.iter_child_nodes(node):
        yield from _outside_main_guard(child)
