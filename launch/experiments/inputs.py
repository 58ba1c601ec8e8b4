"""The files that an experiment names, and their copies in its results."""

import dataclasses
import hashlib
import importlib.util
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unspoken.agents.runtime.code import Code
from unspoken.launch.errors import InputError, SettingError, suggest
from unspoken.launch.players.roster import Member
from unspoken.launch.usercode.installed import is_library, library_digest
from unspoken.launch.usercode.sources import code_in_file, import_root, imported_libraries, is_importable

if TYPE_CHECKING:
    from unspoken.launch.experiments.data.rewards import Data


INPUTS = "record/inputs"
IMPORT_PATH = "record/import-path.json"  # the folders under INPUTS from which modules were imported
_FORMS = {
    "": 'a class, as in "file.py:Class" or "module:Class"',
    "rewards.means": 'a function, as in "file.py:function"',
}


@contextmanager
def under_key(key: str, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except SettingError:
        raise
    except InputError as error:
        raise SettingError(key, f"{prefix}{error}") from None
    except OSError as error:
        raise SettingError(key, f"{error.filename} cannot be read: {error.strerror}") from None


class Inputs:
    """Resolves paths against the experiment's folder, reads each file once, and remembers which were used.

    `files` maps each to the bytes that were read, or to None where it is to be copied as it is. `references` maps what
    the experiment says to the file that it means, and the ":Class" that follows. `roots` are the folders from which
    local modules are imported. In a results folder, `originals` maps each copy to its original, if that is unchanged.
    `stored` is whether they are read to resume, replay or report that folder's own run.
    """

    def __init__(self, folder: Path, stored: bool = False) -> None:
        self.folder, self.stored = folder, stored
        self._import_path: list[Path] | None = [] if stored else None
        with suppress(OSError, ValueError, TypeError):
            self._import_path = [
                Path(os.path.abspath(folder / root)) for root in json.loads((folder / IMPORT_PATH).read_bytes())
            ]
        self.files: dict[Path, bytes | None] = {}
        self.references: dict[Any, tuple[Path, str]] = {}
        self.roots: set[Path] = set()
        self.secret: set[Path] = set()
        self.originals: dict[Path, Path] = {}
        self.drawn_means = 0
        self._code: dict[Any, Code] = {}
        self._data: dict[tuple[Any, ...], Data] = {}

    def locate(self, key: str, name: str) -> Path:
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name)))
        if not os.path.exists(path):
            beside = sorted(entry.name for entry in path.parent.glob(f"*{path.suffix}")) if path.suffix else []
            hint = suggest(path.name, beside, "files there") if beside else "Paths are relative to the experiment file"
            raise SettingError(key, f"{path} does not exist. {hint}")
        return path

    def file(self, key: str, name: str) -> Path:
        """A file, or a folder of them."""
        path = self.locate(key, name)
        self.references[name] = path, ""
        for entry in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if entry.is_file():
                self.files.setdefault(entry, None)
        return path

    def readable(self, key: str, names: Sequence[str]) -> tuple[str, ...]:
        """Files that players are to read."""
        for path in (self.locate(key, name) for name in names):
            for secret in self.secret:
                if secret.resolve().is_relative_to(path.resolve()):
                    raise SettingError(key, f"{path} would let the players read {secret.name}, which must stay hidden")
        paths = [self.file(key, name) for name in names]
        # An agent may name its file by an absolute path, and must then find it when it is replayed or resumed.
        originals = [
            self.originals[path]
            for path in self.files
            if path in self.originals and any(map(path.is_relative_to, paths))
        ]
        return tuple(map(str, paths + originals))

    def member(self, key: str, reference: str | type, params: dict[str, Any]) -> Member:
        """A player that runs a user's class, in the folder of that class's file."""
        code = self.code(key, reference)
        home = code.sources.get(code.module)
        folder = Path(home.filename) if home else self.references.get(reference, [self.folder / "any"])[0]
        label = f"{reference.__module__}:{reference.__name__}" if isinstance(reference, type) else reference
        return Member(label, code, params, str(folder.parent))

    def data(self, path: Path, *columns: Any) -> "Data":
        from unspoken.launch.experiments.data.rewards import read_data

        self.secret.add(path)
        if (path, *columns) not in self._data:
            with under_key("rewards.data", f"{path.name} "):
                self._data[path, *columns] = read_data(path, *columns)
        return self._data[path, *columns]

    def libraries(self) -> dict[str, str]:
        """A hash of each that the users' code imports."""
        names = {name for code in self._code.values() for name in imported_libraries(code)}
        return {name: library_digest(name) for name in sorted(names)}

    def hidden_code(self, key: str, reference: Any) -> Code:
        """Code of the hidden world, whose file no player may read."""
        code = self.code(key, reference)
        self.secret |= {Path(source.filename) for name, source in code.sources.items() if name == code.module}
        return code

    def code(self, key: str, reference: str | Callable[..., Any]) -> Code:
        """The class or function that "file.py:Class", "module:Class" or a class object stands for."""
        if reference not in self._code:
            with under_key(key):
                code, path = (
                    self._named(key, reference) if isinstance(reference, str) else self._from_class(reference, key)
                )
            self._code[reference] = code
            self.files |= {
                Path(source.filename): source.text for source in code.sources.values() if source.text is not None
            }
            self.roots |= {import_root(*entry) for entry in code.sources.items()}
            if path:
                self.references[reference] = path, f":{code.name}"
            if path and code.pickled:
                from unspoken.launch.usercode.by_value import stored_form

                self.files[path] = stored_form(code)
        return self._code[reference]

    def _named(self, key: str, reference: str) -> tuple[Code, Path | None]:
        place, _, name = (part.strip() for part in reference.rpartition(":"))
        if not place or not all(map(str.isidentifier, name.split("."))):
            raise InputError(f"{reference!r} must name {_FORMS.get(key, _FORMS[''])}")
        if place.endswith(".class"):
            from unspoken.launch.usercode.by_value import stored_code

            return stored_code(path := self.locate(key, place), name, self._stored_roots(path)), path
        if place.endswith(".py"):
            return code_in_file(path := self.locate(key, place), name, None, self._stored_roots(path)), path
        folder, module = os.path.split(place)
        path = self._find_module(module, self.folder / folder)
        return _code_in_module(module, path, name, self._stored_roots(path))

    def _stored_roots(self, path: Path) -> list[Path] | None:
        return self._import_path if path.is_relative_to(os.path.abspath(self.folder / INPUTS)) else None

    def _find_module(self, module: str, folder: Path) -> Path:
        top, *rest = module.split(".")
        places = [Path(os.path.abspath(folder / top))]
        with suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(top):
                places += [*map(Path, spec.submodule_search_locations or ()), Path(spec.origin or "").parent / top]
        if top == "unspoken":
            places.append(Path(__file__).parents[2])
        for place in (*places, Path.cwd() / top):
            base = place.joinpath(*rest)
            for path in (base / "__init__.py", base.parent / f"{base.name}.py", *base.parent.glob(f"{base.name}.*.so")):
                if path.is_file():
                    return path
        raise InputError(
            f'no module `{module}` is installed or lies beside the experiment. For a file, write "file.py:Class"'
        )

    def _from_class(self, kind: Any, key: str) -> tuple[Code, Path | None]:
        filename = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if filename and is_importable(kind):
            code, path = _code_in_module(kind.__module__, Path(filename).absolute(), kind.__qualname__)
            constants = {
                name: value
                for name, value in inspect.getmembers(kind)
                if type(value) in (bool, int, float, str) and name[0] != "_"
            }
            return dataclasses.replace(code, constants=constants), path
        from unspoken.launch.usercode.by_value import code_by_value

        code, folder = code_by_value(kind, self.folder, trusted=key in ("latent.nature", "rewards.means"))
        return code, folder / f"{code.name}-{hashlib.sha256(code.pickled or b'').hexdigest()[:8]}.class"


def _code_in_module(module: str, path: Path, name: str, stored: list[Path] | None = None) -> tuple[Code, Path | None]:
    """A local module is referred to as FOLDER/dotted.name, which keeps its package even without an __init__.py."""
    if is_library(path):
        return Code(module, name), None
    code = code_in_file(path, name, module, stored)
    if code.module != module:
        return code, path
    return code, import_root(module, code.sources[module]) / module
