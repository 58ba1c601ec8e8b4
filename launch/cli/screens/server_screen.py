"""What the server shows a room: the seats, the round, regret, and disagreements as they happen."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unspoken.environment.match import Match
from unspoken.launch.cli.output import note, printable, say
from unspoken.launch.cli.screens.screen import Screen, chart
from unspoken.launch.formatting import arms_text, figure_text
from unspoken.launch.remote.server_socket import ServerSocket
from unspoken.launch.remote.views import ServerView
from unspoken.launch.running.task import Task
from unspoken.protocol.problems import PROBLEMS

if TYPE_CHECKING:
    from rich.console import RenderableType

_LINES_A_SECOND = 20
_SECONDS_BETWEEN_REPORTS = 5


class ServerScreen(Screen, ServerView):
    def __init__(self, pace: float | None) -> None:
        super().__init__()
        self.pace = pace
        self._server_socket: ServerSocket | None = None
        self._task: Task | None = None
        self._round = self._disagreements = self._unlisted = 0
        self._curve: list[tuple[int, float]] = []
        self._last_round = ""
        self._counts: dict[str, int] = {}  # the game's own
        self._due = self._next_report = self._second = 0.0
        self._lines = 0

    def announce(self, server_socket: ServerSocket, address: str, commands: Sequence[str]) -> None:
        self._server_socket = server_socket
        say(f"Serving on {address}. Give each player its seat file, which holds a secret key, and have it run:")
        say("\n".join(f"  {command}" for command in commands))

    def begin(self, folder: Path, tasks: Sequence[Task]) -> None:
        super().begin(folder, tasks)
        note(f"Playing into {folder}.")
        self.show()

    def remark(self, text: str) -> None:
        self.log(text)

    def failed(self, task: Task, message: str) -> None:
        self.log(message.partition("\n")[0])

    def end(self) -> None:
        self.hide()

    def begin_group(self, task: Task) -> None:
        self._task, self._curve, self._last_round = task, [], ""
        self._round = self._disagreements = self._unlisted = 0
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        self.log(self._title())

    def paused(self, match: Match) -> None:
        if match.round == self._round:
            return
        scores, now = match.book.trials, time.monotonic()
        if (disagreements := sum(scores["disagreements"].tolist())) > self._disagreements:
            self._report_disagreements(match, disagreements - self._disagreements, now)
        self._round, self._disagreements = match.round, disagreements
        self._counts = {name: int(values.sum()) for name, values in match.draws.scores()[0].items()}
        if match.finished or not self._curve or (match.round - self._curve[-1][0]) * 500 >= match.round:
            self._curve.append((match.round, float(scores["regret"].mean())))
        if match.finished or (now > self._next_report and not self.is_live):
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            self.log(self._standing())
        if self.pace:
            state, played = match.played(0, match.round - 1)
            self._last_round = f"state {state}, " * (match.game.states > 1) + f"played {arms_text(played)}"
            self._due = max(self._due + 1 / self.pace, now - 0.1)
            time.sleep(max(0, self._due - now))

    def _report_disagreements(self, match: Match, count: int, now: float) -> None:
        if now >= self._second + 1:
            self._second, self._lines = now, 0
        self._unlisted += count
        if self._lines >= _LINES_A_SECOND:
            return
        columns = slice(self._round - match.draws.block_start, match.round - match.draws.block_start)
        suspects = (match.book.intentions["joint_arm"][:, :, columns] != match.draws.world.actions[:, columns, 0]).any(
            axis=0
        )
        for offset, index in np.argwhere(suspects.T)[: 5 * _LINES_A_SECOND].tolist():
            if self._lines < _LINES_A_SECOND and (line := self._describe(match, index, self._round + offset)):
                self._lines, self._unlisted = self._lines + 1, self._unlisted - 1
                self.log(line)

    def _describe(self, match: Match, index: int, round: int) -> str | None:
        assert self._task
        (state, played), players = match.played(index, round), range(match.game.players)
        intentions = [match.intention(player, index, round) for player in players]
        deviators = [
            player for player in players if any(arms[player] not in (None, played[player]) for arms in intentions)
        ]
        if not deviators:
            return None
        where = (
            f"trial {match.trials[index]}, " * (len(match.trials) > 1)
            + f"round {round:,}"
            + f", state {state}" * (match.game.states > 1)
        )
        if PROBLEMS[self._task.roster.information.problem].shows_actions:
            who = f"player{'s' * (len(deviators) > 1)} {' and '.join(map(str, deviators))}"
            return f"{where}: sabotage by {who}, so {arms_text(played)} was played"
        return (
            f"{where}: disagreement, intending {' / '.join(map(arms_text, intentions))} and playing {arms_text(played)}"
        )

    def _title(self) -> str:
        if not (task := self._task):
            return "waiting for the players"
        trials = f"trial {task.trials[0]}" if len(task.trials) == 1 else f"trials {task.trials[0]} to {task.trials[-1]}"
        return f'team "{task.roster.name}", problem {task.roster.information.problem}, {trials}'

    def _standing(self) -> str:
        if not self._task:
            return ""
        regret = figure_text(self._curve[-1][1] if self._curve else 0)
        unlisted = f" ({self._unlisted:,} not listed)" if self._unlisted else ""
        rounds = f"round {self._round:,} of {self._task.game.rounds:,}"
        counts = self._counts or {"disagreements": self._disagreements}
        return (
            f"{rounds}, regret {regret}, {', '.join(f'{count:,} {name}' for name, count in counts.items())}{unlisted}"
        )

    def draw(self, width: int, height: int) -> "RenderableType":
        from rich.console import Group
        from rich.panel import Panel
        from rich.rule import Rule
        from rich.text import Text

        def line(text: str, style: str = "") -> Text:
            return Text(text, style, no_wrap=True, overflow="ellipsis")

        seats = Text()
        for player, claim in enumerate(self._server_socket.claims if self._server_socket else ()):
            if claim and claim.hello is not None:
                seats.append(
                    f"● player {player} {claim.address if claim.live else 'link down'}   ",
                    "green" if claim.live else "red",
                )
            else:
                seats.append(f"○ player {player} waiting   ", "yellow")
        room, curve = max(6, height - 14), list(self._curve)
        rows = min(12, room * 3 // 5)
        # The axis doubles as play goes on, so that a slow game fills it too.
        horizon = min(self._task.game.rounds, 100 * 2 ** (self._round // 100).bit_length()) if self._task else 1
        top = figure_text(curve[-1][1] if curve else 0)
        margin, columns = max(6, len(top)), max(10, width - 7 - max(6, len(top)))
        labels = [top, *[""] * (rows - 2), "0"]
        plot = [
            line(f"{label:>{margin}} │{row}", "cyan")
            for label, row in zip(
                labels, chart(curve, max(horizon, curve[-1][0] if curve else 1), columns, rows), strict=True
            )
        ]
        axis = line(f"{'regret':>{margin}} └{f' round {horizon:,}':─>{columns}}", "dim")
        events = [
            line(event, "bold red" if "sabotage" in event or "disagreement," in event else "")
            for event in list(self.events)[rows - room :]
        ]
        standing = line(", ".join(filter(None, (self._standing(), self._last_round))), "bold")
        return Panel(
            Group(seats, standing, *plot, axis, Rule(style="dim"), *events),
            title=Text(printable(self._title()), "bold"),
        )
