"""Keeps the start and the end of what a player prints."""

import os
import threading
from typing import IO

KEPT_BYTES = 2**15  # at each end


class BoundedLog:
    """Drains a pipe in a thread, so that a talkative player never blocks."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._head, self._tail, self._size = b"", b"", 0
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self._size += len(chunk)
                room = KEPT_BYTES - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-KEPT_BYTES:]

    def read(self) -> bytes:
        """The log of a player that has exited."""
        self._thread.join(timeout=2)
        dropped = self._size - len(self._head) - len(self._tail)
        return self._head + (f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b"") + self._tail
