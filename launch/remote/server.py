"""`unspoken serve`, and resuming a served run."""

import shlex
import socket
from collections.abc import Callable
from pathlib import Path

from unspoken.launch.api import finish
from unspoken.launch.errors import InputError
from unspoken.launch.remote.hosting import Host
from unspoken.launch.remote.hub import Hub
from unspoken.launch.remote.scoreboard import Scoreboard
from unspoken.launch.remote.seats import open_keyring, split_address, write_seats
from unspoken.launch.running.runner import Run
from unspoken.launch.storage.results import Results


def serve_run(
    make_run: Callable[[], Run],
    players: int,
    seats: Path,
    scoreboard: Scoreboard,
    *,
    bind: str | None,
    advertise: str | None,
    report: bool,
) -> Results:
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

    with Hub(keyring, players, scoreboard.log) as hub:
        keyring.bind, address = f"tcp://{host}:{hub.port}", f"tcp://{visible}:{hub.port}"
        paths = write_seats(seats, keyring, players, address)
        run = make_run()
        with run.folder:
            run.folder.update(seats={"folder": str(seats.absolute()), "pace": scoreboard.pace})
            hosting = Host(hub, run, scoreboard)
            commands = [
                shlex.join(["unspoken", "play", str(path), *hosting.agent_options(player)])
                for player, path in enumerate(paths)
            ]
            scoreboard.announce(hub, address, commands)
            hub.keep_alive()
            reason = "the server stopped before the run was complete"
            try:
                results = run.complete(scoreboard, hosting.execute)
                reason = "" if results.status == "complete" else "the run is over, but a team failed"
            finally:
                hub.dismiss(reason)
    return finish(results, report)
