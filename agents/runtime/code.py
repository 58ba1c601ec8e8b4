"""An agent's code as it travels to a player. Local modules go as text, so their folder can stay unreadable."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from types import ModuleType
from typing import Any, NamedTuple

from unspoken.agents.errors import RefusalError

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Source(NamedTuple):
    """`filename` is what tracebacks and `__file__` show. A folder without `__init__.py` has no text."""

    filename: str
    text: bytes | None
    is_package: bool = False


@dataclass(frozen=True)
class Code:
    """A class, by module and name, or pickled by value if it was defined in a script or notebook.

    `constants` are the class's attributes as the launcher saw them, where it was given the class itself. `python` is
    the minor version whose bytecode is in `pickled`, where that is known. `estimator` is a user's class for the
    parameter of that name, whose modules are among `sources`. `imports` are the modules that a pickled class names.
    """

    module: str
    name: str
    sources: Mapping[str, Source] = field(default_factory=dict)
    pickled: bytes | None = None
    constants: Mapping[str, object] = field(default_factory=dict)
    python: str | None = None
    estimator: "Code | None" = None
    imports: tuple[str, ...] = ()

    @property
    def is_built_in(self) -> bool:
        return not (self.sources or self.estimator) and self.module.startswith("unspoken.")

    @contextmanager
    def importable(self, imported: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Within the block, the local modules are imported afresh from `sources`.

        `imported` is called after each, unless another is still being imported.
        """
        importer = _Importer(self.sources, imported)
        shadowed = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        sys.meta_path.insert(0, importer)
        try:
            yield
        finally:
            sys.meta_path.remove(importer)
            for name in self.sources:
                sys.modules.pop(name, None)
            sys.modules.update(shadowed)

    @contextmanager
    def loaded(self, imported: Callable[[], None] = lambda: None) -> Iterator[Any]:
        """The class. Its local modules stay importable within the block."""
        with self.importable(imported):
            yield self.load()

    def load(self) -> Any:
        """The class, while its modules are importable."""
        if self.pickled is None:
            return reduce(getattr, self.name.split("."), importlib.import_module(self.module))
        if self.python not in (None, PYTHON):
            raise RefusalError(
                f"it was copied from a script as the bytecode of Python {self.python}, and this is {PYTHON}. "
                "Use that version, or move the class into a file of its own"
            )
        kind, excerpts = pickle.loads(self.pickled)
        for filename, lines in excerpts.items():
            if filename not in linecache.cache and lines:
                _remember(filename, [lines.get(number, "\n") for number in range(1, max(lines) + 1)])
        return kind


def _remember(filename: str, lines: list[str]) -> None:
    # For tracebacks. An entry without a time is never checked against the file, which a sandboxed player cannot read.
    linecache.cache[filename] = (sum(map(len, lines)), None, lines, filename)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: Mapping[str, Source], imported: Callable[[], None]) -> None:
        self._sources, self._imported, self._depth = sources, imported, 0
        for source in sources.values():
            if source.text is not None:
                _remember(source.filename, importlib.util.decode_source(source.text).splitlines(keepends=True))

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name not in self._sources:
            return None
        source = self._sources[name]
        spec = importlib.machinery.ModuleSpec(name, self, origin=source.filename, is_package=source.is_package)
        spec.has_location = source.text is not None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__]
        self._depth += 1
        try:
            if source.text is not None:
                exec(compile(source.text, source.filename, "exec", dont_inherit=True), module.__dict__)
        finally:
            self._depth -= 1
        if not self._depth:
            self._imported()
