"""The live screens of `serve` and `play`, as a terminal shows them."""

import os
import re
import subprocess
import threading
from contextlib import ExitStack, suppress

import pyte
import pytest

from tests.support import COMMAND, experiment, wait_for, write

pty = pytest.importorskip("pty")

GAME = {"rounds": 120, "trials": 1, "arms": [2, 2], "rewards": {"means": [0.1, 0.2, 0.3, 0.9], "scale": 0.01}}


class Terminal:
    """A command in a terminal of its own. It is ended as `stack` closes."""

    def __init__(self, stack, *arguments, columns=100, lines=30):
        self.screen, (master, slave) = pyte.Screen(columns, lines), pty.openpty()
        size = {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(lines)}
        self.process = subprocess.Popen([*COMMAND, *arguments], stdout=slave, stderr=slave, env=os.environ | size)
        os.close(slave)
        self._lock, self._reader = threading.Lock(), threading.Thread(target=self._read, args=(master,))
        self._reader.start()
        stack.callback(self.finish)
        stack.callback(self.process.kill)

    def _read(self, master):
        stream = pyte.ByteStream(self.screen)
        with open(master, "rb", buffering=0) as output, suppress(OSError):
            while chunk := output.read(2**16):
                with self._lock:
                    stream.feed(chunk)

    @property
    def text(self):
        with self._lock:
            return "\n".join(self.screen.display)

    def finish(self):
        self.process.wait(60)
        self._reader.join()
        return self.text


@pytest.mark.parametrize(("problem", "name"), [("B", "[red]mine[/]"), ("C", "ours")])
def test_the_server_shows_the_game_and_a_seat_only_its_own_view(problem, name, here):
    team = {"name": name, "algorithm": ["mucb", "mdsee"], "problem": problem}
    write(here / "game.toml", experiment(GAME, team, seed=3))
    with ExitStack() as stack:
        server = Terminal(stack, "serve", "game.toml", "--out", "out", "--no-report", "--pace", "200", lines=60)
        wait_for(lambda: "○ player 0 waiting   ○ player 1 waiting" in server.text)
        first = Terminal(stack, "play", "seats/player-0.seat")
        wait_for(lambda: "● player 0 127.0.0.1   ○ player 1 waiting" in server.text and "● linked" in first.text)
        narrow = Terminal(stack, "play", "seats/player-1.seat", columns=24, lines=9)
        seat, cramped, room = first.finish(), narrow.finish(), server.finish()
        assert [terminal.process.returncode for terminal in (server, first, narrow)] == [0, 0, 0], room + seat + cramped

    assert f"{name}, problem {problem}" in seat
    assert "round 120" in seat
    assert ("joint action" in seat, "my reward" in seat, "regret" in seat) == (problem == "B", True, False)
    assert re.search(r"│ +[01] +([01],[01] +)?0\.\d{3} ", seat)
    assert "│ ● linked  round 120  │" in cramped

    regret, disagreements = (here / "out" / "trials.csv").read_text().splitlines()[1].split(",")[2:4]
    assert f'team "{name}", problem {problem}, trial 0' in room
    assert f"round 120 of 120, regret {float(regret):.3g}, {disagreements} disagreements" in room
    assert re.search("[⠁-⣿]{5}", room), "the curve of regret is missing"
    assert ", best 1,1" in room
    assert "miscoordination, intending" in room


def test_curves_stay_and_a_seat_says_when_it_has_committed(here):
    write(here / "game.toml", experiment(GAME, "mucb", "mucb-intervals"))
    with ExitStack() as stack:
        server = Terminal(stack, "serve", "game.toml", "--out", "out", "--no-report", "--pace", "500", lines=60)
        wait_for(lambda: "player 1 waiting" in server.text)
        seat, _ = [Terminal(stack, "play", f"seats/player-{player}.seat") for player in range(2)]
        room, seat = server.finish(), seat.finish()
    assert re.search(r"━ mucb \(A\) [\d.]+ +━ mucb-intervals \(B\) [\d.]+", room.replace("\u00a0", " "))
    assert "signal by player" in room
    assert "committed to arm 1 to the end" in seat
