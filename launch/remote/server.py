"""`unspoken serve`, and resuming a served run."""

import shlex
import socket
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from unspoken.launch.errors import InputError
from unspoken.launch.remote.executor import SeatExecutor
from unspoken.launch.remote.seat_files import open_keyring, split_address, write_seats
from unspoken.launch.remote.server_socket import ServerSocket
from unspoken.launch.remote.views import ServerView
from unspoken.launch.running.runner import Run
from unspoken.launch.storage.saved_run import SavedRun


def serve_run(
    make_run: Callable[[], Run],
    players: int,
    seats: Path,
    view: ServerView,
    *,
    bind: str | None,
    advertise: str | None,
) -> SavedRun:
    """`make_run` is called once the address is bound, so that a bad address leaves no results folder behind."""
    keyring = open_keyring(seats, players)
    keyring.bind, keyring.advertise = bind or keyring.bind, advertise or (None if bind else keyring.advertise)
    host, _ = split_address(keyring.bind)
    if advertise and host in ("127.0.0.1", "localhost") and not bind:
        raise InputError(
            "--advertise needs --bind, such as tcp://0.0.0.0:5555: by default only this machine can connect"
        )
    visible = keyring.advertise or (socket.gethostname() if host in ("*", "0.0.0.0", "[::]") else host)
    split_address(f"tcp://{visible}:1")

    with closing(ServerSocket(keyring, players, view.log)) as server_socket:
        keyring.bind, address = f"tcp://{host}:{server_socket.port}", f"tcp://{visible}:{server_socket.port}"
        paths = write_seats(seats, keyring, players, address)
        run = make_run()
        with closing(run.folder):
            run.folder.update(seats={"folder": str(seats.absolute()), "pace": view.pace, "web": view.web})
            executor = SeatExecutor(server_socket, run, view)
            commands = [
                shlex.join(["unspoken", "play", str(path), *executor.agent_options(player)])
                for player, path in enumerate(paths)
            ]
            view.announce(server_socket, address, commands)
            server_socket.keep_alive()
            reason = "the server stopped before the run was complete"
            try:
                results = run.complete(view, executor.execute)
                reason = "" if results.status == "complete" else "the run is over, but a team failed"
            finally:
                server_socket.dismiss(reason)
    return results
