"""What a player's terminal shows. It is built from that player's own messages, so it can show nothing more."""

import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from unspoken.agents.grouped import Observations
from unspoken.launch.cli.output import printable
from unspoken.launch.cli.screens.screen import Screen
from unspoken.launch.experiments import limits
from unspoken.launch.formatting import TextTable, aligned, arms_text
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import (
    Failure,
    Message,
    ProtocolError,
    Ready,
    Reply,
    Start,
    Wake,
    decode,
    expect,
    read_array,
)
from unspoken.protocol.orders import CELL, HEAD, MODE, SIGNAL, SILENT, TIMED, UNTIL, VISITS, count_orders
from unspoken.protocol.problems import PROBLEMS

if TYPE_CHECKING:
    from rich.console import RenderableType

_VISITS = 20
_SECONDS_BETWEEN_REPORTS = 5


class SeatScreen(Screen):
    def __init__(self, player: int) -> None:
        super().__init__()
        self._player, self._linked = player, False
        self._team, self._round, self._next_report = "", 0, 0.0
        self._start: Start | None = None
        self._joint = JointArms([1])
        self._visits: deque[list[str]] = deque(maxlen=_VISITS)
        self._committed: dict[int, str] = {}  # by state, the latest last

    @property
    def finished(self) -> bool:
        return self._start is not None and self._round == self._start.rounds

    def link_changed(self, live: bool) -> None:
        self._linked = live
        self.log("the link is up" if live else "the link is down; trying again")

    def begin_group(self, team: str) -> None:
        self._team, self._start, self._round = team[:100], None, 0
        self._visits.clear()
        self._committed.clear()

    def exchanged(self, received: bytes, sent: bytes) -> None:
        # The player itself judges these messages. One that makes no sense is merely not shown.
        with suppress(ProtocolError, ValueError, IndexError, ZeroDivisionError):
            self._note(decode(received), decode(sent))

    def _note(self, message: Message, answer: Message) -> None:
        if isinstance(answer, Failure):
            self.log(f"failed in round {answer.round}: {answer.cause}")
        if isinstance(message, Start) and isinstance(answer, Ready) and message.problem in PROBLEMS:
            self._joint, self._start = JointArms(read_array(message.arms, "<i8")[: limits.PLAYERS].tolist()), message
            trials = len(message.private_seeds) // 8
            layers = answer.isolation.replace(",", ", ") + "; there is no sandbox" * (
                "landlock" not in answer.isolation
            )
            self.log(f'team "{self._team}", problem {message.problem}, {trials} trial{"s" * (trials != 1)} ({layers})')
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        elif isinstance(message, Wake) and self._start:
            self._round = message.round
            self._note_silence(self._start, expect(answer, Reply))
            due = self.finished or time.monotonic() > self._next_report
            if self.is_live or due:
                self._note_visits(self._start, message)
            if due and not self.is_live:
                self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                latest = zip(self._header(self._start), self._visits[-1] if self._visits else (), strict=False)
                doing = [self._commitment(self._start)] if self._committed else map(" ".join, latest)
                self.log(", ".join([f"round {self._round:,} of {self._start.rounds:,}", *doing]))

    def _note_visits(self, start: Start, wake: Wake) -> None:
        """The latest visits of the group's first trial."""
        problem, joint = PROBLEMS[start.problem], self._joint
        seen = Observations(wake, problem, joint.count)
        played, collided, draws = seen.intended if seen.played is None else seen.played, seen.collided, seen.draws
        for place in np.flatnonzero(seen.keys < min(2**31 - 1, start.states * joint.count))[-_VISITS:].tolist():
            arms = joint.split(int(played[place]))
            shown = [arms_text(arms)] * problem.shows_actions + ([] if draws is None else [f"{draws[place]:.3f}"])
            if collided is not None:
                unseen = not (problem.shows_collisions or np.asarray(draws)[place])
                shown.append("?" if unseen else "yes" if collided[place] else "no")
            state = [str(seen.keys[place] // joint.count)] * (start.states > 1)
            self._visits.append([*state, str(arms[start.player]), *shown, f"{seen.rewards[place]:.3f}"])

    def _note_silence(self, start: Start, reply: Reply) -> None:
        """A silent order gets no reports, so the screen says what it plays."""
        orders = read_array(reply.orders, "<i8", count_orders(reply, 1)[0], HEAD + 2 * reply.steps)
        for order in orders[orders[:, CELL] < start.states].tolist():
            self._committed.pop(state := order[CELL], None)
            if order[MODE] & ~(TIMED | SIGNAL) != SILENT:
                continue
            steps = zip(order[HEAD : HEAD + reply.steps], order[HEAD + reply.steps :], strict=True)
            arms = sorted({self._joint.split(joint_arm)[start.player] for joint_arm, repeats in steps if repeats > 0})
            what = f"arm {arms[0]}" if len(arms) == 1 else f"a cycle of {len(arms)} arms"
            end = min(order[UNTIL], self._round + order[VISITS])
            until = f"until round {end:,}" if start.states == 1 else "for now"
            if order[VISITS] > 1 or end == start.rounds:
                self._committed[state] = f"{what} {'to the end' if end >= start.rounds else until}"

    def _commitment(self, start: Start) -> str:
        if not (latest := list(self._committed.items())[-1:]):
            return ""
        ((state, what),) = latest
        if start.states == 1:
            return f"committed to {what}, ignoring rewards since those above"
        return f"committed in {len(self._committed):,} of {start.states:,} states; in state {state} to {what}"

    def _header(self, start: Start) -> list[str]:
        problem = PROBLEMS[start.problem]
        reward = "common reward" if problem.common_reward else "my reward"
        return [*["state"] * (start.states > 1), "my arm", *_shown(start), reward]

    def draw(self, width: int, height: int) -> "RenderableType":
        from rich.console import Group
        from rich.panel import Panel
        from rich.text import Text

        live, start = self._linked, self._start
        lines = [Text("● linked" if live else "○ no link", "green" if live else "yellow")]
        if start:
            lines[0].append(f"  round {self._round:,}", "bold default")
            header = self._header(start)
            visits = [row for row in list(self._visits)[-max(1, height - 12) :] if len(row) == len(header)]
            lines.append(Text(printable(f"{self._team}, problem {start.problem}"), "bold"))
            lines += map(Text, aligned(TextTable(header, visits, 0)).split("\n"))
            lines.append(Text(self._commitment(start), "bold green"))
        lines += [Text(event, "dim") for event in list(self.events)[-1:]]
        for line in lines:
            line.no_wrap, line.overflow = line.style != "bold green" or height < 14, "ellipsis"
        return Panel(Group(*lines), title=Text(f"player {self._player}", "bold"))


def _shown(start: Start) -> list[str]:
    problem = PROBLEMS[start.problem]
    return ["joint action"] * problem.shows_actions + ["draw"] * problem.shows_draws + ["collided"] * problem.senses
