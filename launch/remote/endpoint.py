"""What the two ends of a link between machines share."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq

from unspoken.protocol.messages import ProtocolError
from unspoken.protocol.stream import MAX_ENVELOPE_BYTES

TICK = 0.05


class Endpoint(ABC):
    """Whoever waits works the sockets, which saves a hand-over for each message.

    A background thread works them in between, so that the link stays alive however long the game computes.
    """

    def __init__(self) -> None:
        self._resources = ExitStack()
        self.context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._resources.callback(self.context.destroy, linger=100)
        self.lock = threading.RLock()

    @abstractmethod
    def pump(self, seconds: float) -> None:
        """Wait up to this long for frames, take them in, and send what is due. The caller holds the lock."""

    def close(self) -> None:
        self._resources.close()

    def open_socket(self, kind: int) -> zmq.Socket[bytes]:
        socket = self.context.socket(kind)
        socket.maxmsgsize, socket.linger, socket.rcvhwm, socket.sndhwm = MAX_ENVELOPE_BYTES, 0, 256, 256
        return socket

    def keep_alive(self) -> None:
        stopping = threading.Event()

        def upkeep() -> None:
            while not stopping.wait(TICK):
                with self.lock:
                    self.pump(0)

        thread = threading.Thread(target=upkeep, daemon=True)
        thread.start()
        self._resources.callback(thread.join)
        self._resources.callback(stopping.set)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Work the sockets until the condition holds. Time during which this process was asleep does not count."""
        with self.lock:
            while not condition():
                if seconds <= 0:
                    return False
                began = time.monotonic()
                self.pump(TICK)
                seconds -= min(time.monotonic() - began, 4 * TICK)
        return True


def read_object(data: bytes, **fields: type) -> dict[str, Any]:
    """A small JSON object from the other end, with at least these fields."""
    try:
        content = json.loads(data) if len(data) < 2**22 else None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or any(type(content.get(name)) is not kind for name, kind in fields.items()):
        raise ProtocolError(f"expected a JSON object with {', '.join(fields)}")
    return content
