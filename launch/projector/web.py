"""Serves the live page, under a secret address, from threads that the game never waits for."""

import json
import logging
import secrets
import socket
import threading
import time
from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from pydantic import BaseModel, ConfigDict, ValidationError
from waitress.server import create_server

from unspoken.launch.errors import InputError
from unspoken.launch.projector.live import LiveFilm
from unspoken.launch.projector.page import page

_HEADERS = [("Cache-Control", "no-store"), ("Referrer-Policy", "no-referrer"), ("X-Frame-Options", "DENY")]
_FAREWELL = 0.7  # seconds for open pages to fetch the last round


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    rate: float | None = None
    paused: bool | None = None
    stops: bool | None = None
    step: bool = False


class WebServer:
    """`address` is HOST:PORT, where port 0 is any free one."""

    def __init__(self, film: LiveFilm, address: str) -> None:
        self._film, self._page, self._secret = film, page(None).encode(), secrets.token_urlsafe(16)
        self._last_asked = -float("inf")
        try:
            parts = urlsplit(f"//{address}")
            if not parts.hostname or parts.port is None or parts.netloc != address:
                raise ValueError
            family = socket.AF_INET6 if ":" in parts.hostname else socket.AF_INET
            listener = socket.create_server((parts.hostname, parts.port), family=family)
        except ValueError:
            raise InputError(f"--web-bind: write it as HOST:PORT, such as 0.0.0.0:8000, and not {address!r}") from None
        except OSError as error:
            raise InputError(f"--web-bind: {address} cannot be bound: {error.strerror}") from None
        logging.getLogger("waitress").setLevel(logging.CRITICAL)  # its lines would tear the terminal's screen
        server = create_server(self._answer, sockets=[listener], threads=2, max_request_body_size=1000)
        threading.Thread(target=server.run, daemon=True).start()
        host = socket.gethostname() if parts.hostname in ("0.0.0.0", "::") else address.rpartition(":")[0]
        self.url = f"http://{host}:{listener.getsockname()[1]}/{self._secret}/"

    def say_farewell(self, ending: str) -> None:
        self._film.over = ending
        if time.monotonic() - self._last_asked < 5:
            time.sleep(_FAREWELL)

    def _answer(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        status, kind, body = self._route(request)
        start(status, [("Content-Type", f"{kind}; charset=utf-8"), *_HEADERS])
        return [body]

    def _route(self, request: WSGIEnvironment) -> tuple[str, str, bytes]:
        secret, _, name = request["PATH_INFO"].removeprefix("/").partition("/")
        known = secrets.compare_digest(secret.encode(), self._secret.encode())
        route = (request["REQUEST_METHOD"], name) if known else None
        if route == ("GET", ""):
            return "200 OK", "text/html", self._page
        if route == ("POST", "control"):
            try:
                command = _Command.model_validate_json(request["wsgi.input"].read())
            except ValidationError:
                return "400 Bad Request", "text/plain", b"That is no command."
            self._film.pace.change(rate=command.rate, paused=command.paused, stops=command.stops)
            if command.step:
                self._film.pace.step()
        elif route != ("GET", "film"):
            return "404 Not Found", "text/plain", b"Use the whole address that `unspoken serve` printed."
        self._last_asked = time.monotonic()
        return "200 OK", "application/json", json.dumps(self._film.snapshot(), separators=(",", ":")).encode()
