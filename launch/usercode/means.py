"""A user's function that draws means. It is part of the hidden world, so it runs in the launcher and is trusted."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.agents.runtime.code import Code
from unspoken.launch.errors import InputError
from unspoken.protocol.arrays import Floats


@dataclass(frozen=True)
class UserMeans:
    """Any failure of the function is an `InputError`."""

    code: Code
    shape: tuple[int, ...]

    def __call__(self, rng: np.random.Generator) -> Floats:
        with self.loaded() as draw:
            return draw(rng)

    @contextmanager
    def loaded(self) -> Iterator[Callable[[np.random.Generator], Floats]]:
        with self.code.importable():
            function = self._run(self.code.load)
            yield lambda rng: self._checked(self._run(function, rng, self.shape))

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            report = traceback.TracebackException.from_exception(error)
            ours = str(Path(__file__).parents[2])
            report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith((ours, "<frozen"))]
            cause = "".join(report.format()).rstrip()
            raise InputError(f"{self.code.name}(rng, {self.shape}) failed.\n{cause}") from None

    def _checked(self, result: Any) -> Floats:
        try:
            means = np.array(result)
        except ValueError:  # it is ragged
            means = np.array(None)
        if means.dtype.kind not in "fiub":
            raise InputError(f"{self.code.name} must return an array of numbers, not {result!r:.80}")
        if means.shape != self.shape:
            raise InputError(
                f"{self.code.name} must return the shape that it is given, {self.shape}, not {means.shape}"
            )
        return means.astype(float)
