"""Seat files, and the server's own record of their keys. Only their owner may read them."""

import json
import os
import re
import socket
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import zmq

from unspoken.launch.errors import InputError

_ADDRESS = re.compile(r"tcp://(?P<host>\[[0-9a-fA-F:]+\]|[\w.*-]+):(?P<port>\d{1,5}|\*)", re.ASCII)


@dataclass(frozen=True)
class SeatFile:
    player: int
    address: str
    server_key: str
    public_key: str
    secret_key: str


@dataclass
class Keyring:
    """Each pair is a public and a secret key. `bind` and `advertise` are those that were last used."""

    server: list[str]
    seats: list[list[str]]
    bind: str = "tcp://127.0.0.1:*"
    advertise: str | None = None


def split_address(address: str) -> tuple[str, str]:
    if not (match := _ADDRESS.fullmatch(address)) or (match["port"] != "*" and int(match["port"]) > 65535):
        raise InputError(f"{address!r} is not an address. Write tcp://HOST:PORT, such as tcp://0.0.0.0:5555")
    return match["host"], match["port"]


def needs_ipv6(address: str) -> bool:
    """ZeroMQ would prefer IPv6 wherever it is allowed, so it is allowed only for a host that has nothing else."""
    host = split_address(address)[0]
    if host == "*":
        return False
    try:
        return all(found[0] == socket.AF_INET6 for found in socket.getaddrinfo(host.strip("[]"), None))
    except (OSError, UnicodeError):
        return "[" in host


def numeric_address(address: str) -> str:
    """ZeroMQ binds to numbers and to the names of interfaces, but not to those of hosts."""
    host, port = split_address(address)
    if re.fullmatch(r"[\d.*]+|\[.*", host):
        return address
    with suppress(OSError, UnicodeError):
        family, *_, (number, *_) = min(socket.getaddrinfo(host, None), key=lambda found: found[0] != socket.AF_INET)
        return f"tcp://[{number}]:{port}" if family == socket.AF_INET6 else f"tcp://{number}:{port}"
    return address


def _new_pair() -> list[str]:
    return [key.decode() for key in zmq.curve_keypair()]


def open_keyring(folder: Path, players: int) -> Keyring:
    """The keys that a folder of seats already has, so that seat files outlast a rehearsal, and any more needed."""
    try:
        keyring = Keyring(**json.loads((folder / "server.key").read_bytes()))
        _check_keys(*keyring.server, *(key for pair in keyring.seats for key in pair))
    except FileNotFoundError:
        keyring = Keyring(_new_pair(), [])
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder / 'server.key'} cannot be used ({error}). Choose another --seats") from None
    keyring.seats += [_new_pair() for _ in range(len(keyring.seats), players)]
    return keyring


def write_seats(folder: Path, keyring: Keyring, players: int, address: str) -> list[Path]:
    paths = [folder / f"player-{player}.seat" for player in range(players)]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _write_privately(folder / "server.key", keyring)
        for player, path in enumerate(paths):
            _write_privately(path, SeatFile(player, address, keyring.server[0], *keyring.seats[player]))
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another --seats") from None
    return paths


def read_seat(path: Path) -> SeatFile:
    from unspoken.launch.experiments.text_files import read_text

    try:
        seat = SeatFile(**json.loads(read_text(path, 2**20)))
        _check_keys(seat.server_key, seat.public_key, seat.secret_key)
        if type(seat.player) is not int or not 0 <= seat.player < 1000 or "*" in "".join(split_address(seat.address)):
            raise ValueError
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is not a whole seat file. Copy a player-N.seat from the server again") from None
    return seat


def _check_keys(*keys: str) -> None:
    if not all(re.fullmatch(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}", key) for key in keys):
        raise ValueError("a key is malformed")


def _write_privately(path: Path, content: SeatFile | Keyring) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    with open(partial, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(json.dumps(asdict(content), indent=2) + "\n")
    partial.replace(path)
