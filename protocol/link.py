"""The link between the environment and one player."""

from typing import Protocol

import numpy as np
import zmq

from unspoken.protocol.messages import MAX_MESSAGE_BYTES

# Until a block this large has been freed, glibc returns each message's memory to the kernel, and faults it in again.
np.empty(2**24, np.uint8)


class LinkError(Exception):
    """The other end died or fell silent. The text completes the sentence "The player ..."."""


class Link(Protocol):
    """Carries whole messages in order. Either call may raise `LinkError`."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes: ...


def pair_socket(context: zmq.Context[zmq.Socket[bytes]]) -> zmq.Socket[bytes]:
    """One end of a local link, with bounded queues and messages, that never holds up its process's exit."""
    socket = context.socket(zmq.PAIR)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.rcvhwm = socket.sndhwm = 4
    return socket
