"""What each end tells whatever shows it to people."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from unspoken.environment.server import Watcher
from unspoken.launch.remote.server_socket import ServerSocket
from unspoken.launch.running.runner import Progress
from unspoken.launch.running.task import Task


class ServerView(Watcher, Progress, ABC):
    """With `pace`, it holds play to that many rounds a second. With `web`, it serves a page too."""

    pace: float | None
    web: bool

    @abstractmethod
    def announce(self, server_socket: ServerSocket, address: str, commands: Sequence[str]) -> None:
        """The server is listening, and each of `commands` takes a seat."""

    @property
    @abstractmethod
    def is_paused(self) -> bool:
        """Whether a presenter has paused it. Seats may then take any time to join."""

    @abstractmethod
    def begin_group(self, task: Task) -> None: ...

    @abstractmethod
    def log(self, text: str) -> None: ...


class SeatView(Protocol):
    """It is given only the player's own messages, so it can show nothing more."""

    def show(self) -> None: ...

    def hide(self) -> None: ...

    def log(self, text: str) -> None: ...

    def link_changed(self, live: bool) -> None: ...

    def begin_group(self, team: str) -> None: ...

    def exchanged(self, received: bytes, sent: bytes) -> None: ...

    @property
    def finished(self) -> bool:
        """Whether the group's last wake has come."""
