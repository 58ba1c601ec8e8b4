"""The questions and answers of `play --by-hand`."""

import queue
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import click

from unspoken.agents import Agent, Briefing, JointArms, Observation
from unspoken.launch.cli.output import note, say
from unspoken.launch.errors import RunError
from unspoken.launch.formatting import TextTable, aligned, arms_text, figure_text, problem_text
from unspoken.protocol.problems import PROBLEMS

_ANSWER = re.compile(r"([0-9]{1,9})(?:\s*[x×*]\s*([1-9][0-9]{0,8}))?")
_HELP = "Type an arm, or 1x20 to play arm 1 for 20 rounds. Enter repeats your arm, ? shows your averages, and q leaves."
_MOST_ROWS = 64


class HandScreen:
    """A `SeatView` in plain lines, which leave room for typing."""

    finished = True

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def show(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # Unbuffered, since Python cannot exit while a thread holds the lock of `sys.stdin`.
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
            for line in typed:
                self._lines.put(line)
        self._lines.put(b"")

    def hide(self) -> None: ...

    def log(self, text: str) -> None:
        note(text)

    def link_changed(self, live: bool) -> None:
        self.log("the link is up" if live else "the link is down; trying again")

    def begin_group(self, team: str) -> None:
        say(f'\nA new game begins, with team "{team[:100]}".')

    def exchanged(self, received: bytes, sent: bytes) -> None: ...

    def person(self, briefing: Briefing, while_waiting: Callable[[], None]) -> Agent:
        def ask(question: str) -> str:
            click.echo(question, nl=False)
            while True:
                with suppress(queue.Empty):
                    line = self._lines.get(timeout=0.1)
                    break
                try:
                    while_waiting()
                except Exception:
                    say("\nThis game was cut short: an answer missed the server's deadline, or someone left.")
                    raise
            if not line:
                raise RunError("the input has ended, so you left the seat")
            if line.strip().lower() in (b"q", b"quit"):
                say("You left the seat.")
                sys.exit()
            return line.decode(errors="replace").strip().lower()

        return _Person(briefing, ask)


class _Person(Agent):
    def __init__(self, briefing: Briefing, ask: Callable[[str], str]) -> None:
        self.briefing, self._ask, self._arms = briefing, ask, briefing.arms[briefing.player]
        self._round = self._repeats = 0
        self._arm: int | None = None
        self._seen: dict[tuple[int, tuple[int, ...]], list[float]] = defaultdict(lambda: [0, 0.0])  # count and total
        rank, players = briefing.rank, briefing.players
        who = f"You are {'one' if players else 'a player'}" if rank is None else f"You are player {rank}"
        who += f" of {players}" if players else ""
        say(f"{who}, with arms 0 to {self._arms - 1}, for {briefing.rounds:,} rounds.")
        say(f"{problem_text(briefing.problem)}\n{_HELP}")
        if (told := briefing.cluster_means) is not None and told.size <= 16 * _MOST_ROWS and len(told) <= 16:
            split, clusters = JointArms(briefing.arms).split, [f"cluster {one}" for one in range(len(told))]
            rows = [[arms_text(split(arm)), *(figure_text(mean) for mean in means)] for arm, means in enumerate(told.T)]
            say("You are told the clusters' means, but not which cluster a state is in:")
            say(aligned(TextTable(["joint arm", *clusters], rows, 1)))

    def act(self, state: int) -> int:
        where = f"round {self._round:,}" + f", state {state}" * (self.briefing.states > 1)
        while not self._repeats:
            answer = self._ask(f"{where}, your arm> ")
            if answer == "?":
                say(self._averages(state))
            elif (match := _ANSWER.fullmatch(answer)) and int(match[1]) < self._arms:
                self._arm, self._repeats = int(match[1]), int(match[2] or 1)
            elif not answer and self._arm is not None:
                self._repeats = 1
            else:
                say(f"Your arms are 0 to {self._arms - 1}. {_HELP}")
        self._repeats -= 1
        assert self._arm is not None
        return self._arm

    def observe(self, observation: Observation) -> None:
        self._round, problem = observation.round + 1, PROBLEMS[self.briefing.problem]
        seen = self._seen[observation.state, observation.joint_action or (observation.arm,)]
        seen[:] = seen[0] + 1, seen[1] + observation.reward
        words = [f"state {observation.state}"] * (self.briefing.states > 1) + [f"you played {observation.arm}"]
        words += [f"the team played {arms_text(observation.joint_action)}"] if observation.joint_action else []
        words += [] if observation.draw is None else [f"the arm drew {figure_text(observation.draw)}"]
        words += ["you collided"] * bool(observation.collided)
        words += [f"{'everyone' if problem.common_reward else 'you'} got {figure_text(observation.reward)}"]
        say(f"  round {observation.round:,}: {', '.join(words)}")
        if self._round == self.briefing.rounds:
            say(f"The game is over. You got {figure_text(sum(total for _, total in self._seen.values()))} in all.")

    def _averages(self, state: int) -> str:
        seen = [(total / count, count, arms) for (own, arms), (count, total) in self._seen.items() if own == state]
        rows = [[arms_text(arms), f"{count:,}", figure_text(mean)] for mean, count, arms in sorted(seen, reverse=True)]
        what = "joint arm" if PROBLEMS[self.briefing.problem].shows_actions else "your arm"
        return aligned(TextTable([what, "rounds", "average"], rows[:_MOST_ROWS], 1))
