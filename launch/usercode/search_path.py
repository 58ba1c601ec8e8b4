"""Where an agent's own modules may lie, other than beside it. Nothing of the agent's is run to find out."""

import ast
import os
import pathlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from unspoken.launch.usercode.installed import is_library, module_places

_BESIDE_CODE = {".py", ".pyc", ".pyi", ".typed", ".md", ".rst"}
_COMPUTED_IMPORT = re.compile(rb"import_module|__import__|pkgutil")
_PATH_FUNCTIONS = ("abspath", "dirname", "expanduser", "join", "normpath", "realpath", "split")
_PATH_WORDS = {
    *_PATH_FUNCTIONS,
    "path",
    "pardir",
    "Path",
    "parent",
    "parents",
    "resolve",
    "absolute",
    "joinpath",
    "as_posix",
}
_PATH_SYNTAX = (
    *(ast.Name, ast.Load, ast.Constant, ast.Attribute, ast.Call, ast.Subscript, ast.List),
    *(ast.BinOp, ast.Div, ast.Add, ast.JoinedStr, ast.FormattedValue),
)


def project_root(name: str) -> Path | None:
    """The folder that holds a user's own top-level module, if PYTHONPATH or an editable install leads to one.

    A package with data, compiled parts or computed imports cannot travel as text, and counts as a library.
    """
    for place in module_places(name)[:1]:
        installed = is_library(place) or any(place.parent.glob("*.dist-info"))
        launching = place == Path(getattr(sys.modules.get("__main__"), "__file__", "")).absolute()  # it holds the means
        if not (installed or launching) and place.stem == name and (_is_namespace(place) or _is_plain_code(place)):
            return place.parent
    return None


def _is_namespace(place: Path) -> bool:
    return place.is_dir() and not (place / "__init__.py").exists()


def _is_plain_code(place: Path) -> bool:
    files = (path for path in (place.rglob("[!.]*") if place.is_dir() else [place]) if path.is_file())
    return all(
        path.suffix in _BESIDE_CODE and not (path.suffix == ".py" and _COMPUTED_IMPORT.search(path.read_bytes()))
        for path in files
    )


def added_folders(nodes: list[ast.AST], filename: str) -> Iterator[Path]:
    """What a module adds to `sys.path`, where it builds that from text and `__file__` with os.path or pathlib."""
    names: dict[str, Any] = {"__builtins__": {}, "__file__": filename, "str": str, "os": os, "pathlib": pathlib}
    names |= {"Path": Path, "path": os.path, "osp": os.path} | {
        name: getattr(os.path, name) for name in _PATH_FUNCTIONS
    }
    for node in nodes:
        with suppress(Exception):  # it is no such expression
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                names[node.targets[0].id] = _evaluate(node.value, names)
            elif isinstance(node, ast.Call) and re.fullmatch(
                r"sys\.path\.(insert|append|extend)", ast.unparse(node.func)
            ):
                added = _evaluate(node.args[-1], names)
                for folder in added if isinstance(added, list) else [added]:
                    yield Path(os.path.normpath(Path(filename).parent / folder))


def _evaluate(expression: ast.expr, names: dict[str, Any]) -> Any:
    for node in ast.walk(expression):
        unknown = isinstance(node, ast.Attribute) and node.attr not in _PATH_WORDS
        if unknown or not isinstance(node, _PATH_SYNTAX) or getattr(node, "format_spec", None):
            raise ValueError
    return eval(compile(ast.Expression(expression), "", "eval"), names)
