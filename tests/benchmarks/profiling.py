"""Where a group's time goes, as its environment sees it."""

import time
from unittest import mock

from tests.support import experiment, play
from unspoken.environment.server import serve


class TimedLink:
    def __init__(self, link):
        self.link, self.wakes, self.seconds = link, 0, 0.0

    def send(self, data):
        self.wakes += 1
        self._timed(self.link.send, data)

    def receive(self):
        return self._timed(self.link.receive)

    def _timed(self, call, *arguments):
        start = time.perf_counter()
        result = call(*arguments)
        self.seconds += time.perf_counter() - start
        return result


def play_profile(game, team):
    """The wakes of an average player, and the seconds spent working and waiting on links, without start-up."""
    profiles = []

    def timed_serve(match, links, watcher):
        links, start = list(map(TimedLink, links)), time.perf_counter()
        serve(match, links, watcher)
        waiting = sum(link.seconds for link in links)
        profiles.append(
            (sum(link.wakes for link in links) / len(links), time.perf_counter() - start - waiting, waiting)
        )

    with mock.patch("unspoken.launch.running.group.serve", timed_serve):
        play(experiment(game, team), jobs=1)
    (profile,) = profiles
    return profile
