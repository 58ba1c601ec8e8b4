"""A closed pipe or a full disk behind standard output or error must not end a run."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO


class TolerantStream:
    """Drops everything after the first `error`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        self._try(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _try(self, method: Any, *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            self.error = self.error or error
            with suppress(OSError), open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), self._stream.fileno())


def tolerate_broken_streams() -> TolerantStream:
    """Returns standard output."""
    # A descriptor that was closed from the start must not be taken by a file of the results.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    streams = [TolerantStream(stream or open(os.devnull, "w")) for stream in (sys.stdout, sys.stderr)]  # noqa: SIM115
    sys.stdout, sys.stderr = streams
    return streams[0]
