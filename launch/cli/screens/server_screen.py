"""What the server's terminal shows: the seats, the round, the best arm, each team's regret, and disagreements."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unspoken.environment.match import Match
from unspoken.launch.cli.output import note, printable, say
from unspoken.launch.cli.screens.screen import Screen, chart
from unspoken.launch.experiments.study import Study
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import arms_text, figure_text
from unspoken.launch.projector.pace import Pace
from unspoken.launch.projector.standings import Standings
from unspoken.launch.remote.server_socket import ServerSocket
from unspoken.launch.remote.views import ServerView
from unspoken.launch.replay.steps import senders, surprising
from unspoken.launch.running.task import Task
from unspoken.launch.storage.saved_run import load_run
from unspoken.protocol.arrays import Floats

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = ("cyan", "red", "green", "magenta", "yellow", "blue")
_LISTED_CURVES = 6
_LINES_A_SECOND = 20
_SECONDS_BETWEEN_REPORTS = 5


class ServerScreen(Screen, ServerView):
    """`page` is the address at which to serve the live page, if at all."""

    def __init__(self, study: Study, pace: float | None, page: str | None) -> None:
        super().__init__()
        self.pace, self.web, self._standings, self._study = pace, page is not None, Standings(), study
        self._pace = Pace(pace) if pace else None
        self._film = self._web_server = None
        if page and self._pace:
            from unspoken.launch.projector.live import LiveFilm
            from unspoken.launch.projector.web import WebServer

            self._film = LiveFilm(study, self._pace, self._standings)
            self._web_server = WebServer(self._film, page)
        self._server_socket: ServerSocket | None = None
        self._task: Task | None = None
        self._round = self._disagreements = self._unlisted = 0
        self._regret, self._last_round = 0.0, ""
        self._means: Floats | None = None  # where the group is one trial
        self._counts: dict[str, int] = {}  # the game's own
        self._next_report = self._second = 0.0
        self._lines = 0

    @property
    def is_paused(self) -> bool:
        return bool(self._pace and self._pace.paused)

    def announce(self, server_socket: ServerSocket, address: str, commands: Sequence[str]) -> None:
        self._server_socket = server_socket
        if self._film and self._web_server:
            self._film.claims = server_socket.claims
            say("The projector's page shows the hidden world, so keep its address from the players:")
            say(f"  {self._web_server.url}")
        say(f"Serving on {address}. Give each player its seat file, which holds a secret key, and have it run:")
        say("\n".join(f"  {command}" for command in commands))

    def begin(self, folder: Path, tasks: Sequence[Task]) -> None:
        super().begin(folder, tasks)
        self._standings.take_saved(load_run(folder))
        if self._film:
            self._film.begin(tasks)
        note(f"Playing into {folder}.")
        self.show()

    def remark(self, text: str) -> None:
        self.log(text)

    def failed(self, task: Task, message: str) -> None:
        self.log(message.partition("\n")[0])
        if self._film:
            self._film.notices.append(self.events[-1])

    def end(self) -> None:
        self.hide()
        if self._web_server:
            stopped = sys.exception() or (self._film and self._film.notices)
            self._web_server.say_farewell(
                "The run stopped early; “unspoken resume” goes on." if stopped else "The run is over."
            )

    def begin_group(self, task: Task) -> None:
        if self._film:
            self._film.begin_group(task)
        self._standings.begin_group(task)
        self._task, self._regret, self._last_round = task, 0.0, ""
        self._means = task.game.true_means(task.seed, task.trials[0]) if len(task.trials) == 1 else None
        self._round = self._disagreements = self._unlisted = 0
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        self.log(self._title())

    def paused(self, match: Match) -> None:
        if match.round == self._round:
            return
        if self._pace:
            self._pace.wait()
        if self._film:
            self._film.note(match)
        self._standings.note(match)
        scores, now = match.book.trials, time.monotonic()
        if (disagreements := sum(scores["disagreements"].tolist())) > self._disagreements:
            self._report_disagreements(match, disagreements - self._disagreements, now)
        self._round, self._disagreements = match.round, disagreements
        self._counts = {name: int(values.sum()) for name, values in match.draws.scores()[0].items()}
        self._regret = float(scores["regret"].mean())
        if self._means is not None and (self.is_live or match.finished):
            state, played = match.played(0, match.round - 1)
            best = f"best {arms_text(match.game.best_arms(self._means, state))}"
            self._last_round = f"state {state}, " * (match.game.states > 1) + f"played {arms_text(played)}, {best}"
        if match.finished or (now > self._next_report and not self.is_live):
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            self.log(", ".join(filter(None, (self._standing(), self._last_round))))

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
        if not (upset := surprising(played, intentions)):
            return None
        where = (
            f"trial {match.trials[index]}, " * (len(match.trials) > 1)
            + f"round {round:,}"
            + f", state {state}" * (match.game.states > 1)
        )
        if signalling := [player for player in players if match.signals(player, index, round)]:
            who = senders(signalling, upset)
            names = f"player{'s' * (len(who) > 1)} {', '.join(map(str, who))}"
            return f"{where}: signal by {names}, so {arms_text(played)} was played"
        meant = " / ".join(map(arms_text, intentions))
        return f"{where}: miscoordination, intending {meant} and playing {arms_text(played)}"

    def _title(self) -> str:
        if not (task := self._task):
            return "waiting for the players"
        trials = f"trial {task.trials[0]}" if len(task.trials) == 1 else f"trials {task.trials[0]} to {task.trials[-1]}"
        where = filter(None, [trials, point_text(self._study.points[task.point].values)])
        return ", ".join([f'team "{task.roster.name}", problem {task.roster.information.problem}', *where])

    def _standing(self) -> str:
        if not self._task:
            return ""
        regret = figure_text(self._regret)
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
                    f"● player {player} {claim.address if claim.live else 'link down'}{' by hand' * claim.by_hand}   ",
                    "green" if claim.live else "red",
                )
            else:
                seats.append(f"○ player {player} waiting   ", "yellow")
        room, curves = max(6, height - 17), self._standings.curves()
        rows = min(12, room * 3 // 5)
        # The axis doubles as play goes on, so that a slow game fills it too.
        furthest = max([curve.points[-1][0] for curve in curves], default=0)
        horizon = min(self._task.game.rounds, 100 * 2 ** (furthest // 100).bit_length()) if self._task else 1
        top = figure_text(max([curve.points[-1][1] for curve in curves], default=0))
        margin, columns = max(6, len(top)), max(10, width - 7 - max(6, len(top)))
        colours = [_COLOURS[curve.team % len(_COLOURS)] for curve in curves]
        drawn = chart([curve.points for curve in curves], max(horizon, furthest), columns, rows)
        plot = [line(f"{label:>{margin}} │") for label in [top, *[""] * (rows - 2), "0"]]
        for text, cells in zip(plot, drawn, strict=True):
            text.append_tokens((dots, colours[owner] if owner >= 0 else "") for dots, owner in cells)
        axis = line(f"{'regret':>{margin}} └{f' round {horizon:,}':─>{columns}}", "dim")
        legend = Text()
        for curve, colour in list(zip(curves, colours, strict=True))[-_LISTED_CURVES:]:
            mean = f", mean of {curve.trials:,}" * (curve.trials > 1)
            entry = f"━ {curve.name[:24]} ({curve.problem}{mean}) {figure_text(curve.points[-1][1])}"
            legend.append(printable(entry).replace(" ", "\u00a0") + "   ", "bold " * curve.playing + colour)
        events = [
            line(event, "bold red" if ": miscoordination," in event else "bold magenta" * (": signal by" in event))
            for event in list(self.events)[rows - room :]
        ]
        paused = "paused" * self.is_paused
        standing = line(self._standing(), "bold"), line(", ".join(filter(None, (self._last_round, paused))), "bold")
        return Panel(
            Group(seats, *standing, *plot, axis, legend, Rule(style="dim"), *events),
            title=Text(printable(self._title()), "bold"),
        )
