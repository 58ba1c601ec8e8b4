"""What the live page is told. The game writes it, and the web server's threads only read it."""

from collections import deque
from collections.abc import Sequence

from unspoken.environment.match import Match
from unspoken.launch.experiments.study import Study
from unspoken.launch.projector.pace import Pace
from unspoken.launch.projector.scene import Json, Scene
from unspoken.launch.projector.standings import Standings
from unspoken.launch.remote.server_socket import Claim
from unspoken.launch.replay.steps import watched_steps
from unspoken.launch.running.task import Task

_FRAMES = 100


class LiveFilm:
    def __init__(self, study: Study, pace: Pace, standings: Standings) -> None:
        self.pace, self._study, self._standings = pace, study, standings
        self.claims: Sequence[Claim | None] = ()
        self.notices: list[str] = []
        self.over = ""  # how the run ended
        self._showing: tuple[Scene, deque[Json]] | None = None

    def begin(self, tasks: Sequence[Task]) -> None:
        """The first board is on show while the players join."""
        for task in tasks[:1]:
            self._show(task)

    def begin_group(self, task: Task) -> None:
        if self._showing and self._showing[1]:
            self.pace.take_break()
        self._show(task)

    def _show(self, task: Task) -> None:
        scene = Scene(self._study.points[task.point], task.roster.name, task.roster.information.problem, task.trials[0])
        self._showing = scene, deque(maxlen=_FRAMES)

    def note(self, match: Match) -> None:
        """One more round has been played."""
        assert self._showing
        (scene, frames), round = self._showing, match.round - 1
        frames.append(scene.frame(round, watched_steps(match, round), float(match.book.trials["regret"][0])))

    def snapshot(self) -> Json:
        film: Json = {
            "over": self.over,
            "notes": self.notices[-2:],
            "seats": [*map(_seat, self.claims)],
            "control": {"rate": self.pace.rate, "paused": self.pace.paused, "stops": self.pace.stops},
            "curves": [curve._asdict() for curve in self._standings.curves()],
        }
        if showing := self._showing:
            frames = list(showing[1])
            film |= {"scene": showing[0].heading, "frames": frames, "boards": showing[0].boards(frames[-1:])}
        return film


def _seat(claim: Claim | None) -> str:
    if not claim or claim.hello is None:
        return "waiting"
    return "link down" if not claim.live else "by hand" if claim.by_hand else "seated"
