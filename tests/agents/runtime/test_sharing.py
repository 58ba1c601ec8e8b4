"""Trials that share a process play as they would apart, or the run stops."""

import sys
import time
import types

import numpy as np
import pytest

from tests.support import SMALL, digests, experiment, play, write
from unspoken.agents import Agent, GroupAgent, Orders
from unspoken.launch import TeamError

AGENT = """
import collections, functools, itertools, logging, random, re
import numpy as np
from unspoken.agents import Agent

{top}

class Mine(Agent):
    groupable = True
    {inside}

    def __init__(self, briefing, table=(), memory=[]):
        self.table, self.memory, self.reward = table, memory, 0.0

    def observe(self, observation):
        self.reward = observation.reward

    def act(self, state):
        {act}
        return int(self.reward > 0.5)
"""
GAME = experiment(SMALL, {"algorithm": "mine.py:Mine", "params": {"table": [0]}}, rounds=20, arms=[2])


def agent(here, top="", inside="", act="pass"):
    write(here / "helper.py", "made = []\nimport inner\nmade.append(inner.FIRST)")
    write(here / "inner.py", "FIRST = 1")
    write(here / "mine.py", AGENT.format(top=top, inside=inside, act=act))


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"inside": "pulls = np.zeros(2)", "act": "self.pulls[0] += 1"}, "changes `Mine.pulls`"),
        ({"act": "Mine.last = self.reward"}, "changes `Mine.last`"),
        ({"top": "steps = 0", "act": "global steps; steps += 1"}, "changes `steps`"),
        ({"top": "seen = collections.defaultdict(list)", "act": "seen[0].append(1)"}, "changes `seen`"),
        ({"top": "rng = np.random.default_rng(0)", "act": "rng.random()"}, "changes `rng`"),
        ({"top": "roll = random.Random(0).random", "act": "roll()"}, "changes `roll`"),
        ({"top": "turns = itertools.count()", "act": "next(turns)"}, "changes `turns`"),
        ({"top": "turns = (turn for turn in range(999))", "act": "next(turns)"}, "changes `turns`"),
        ({"top": "class Box: pass\nbox = Box()", "act": "box.reward = self.reward"}, "changes `box`"),
        ({"act": "self.memory.append(state)"}, "changes `__init__: memory`"),
        ({"top": "@functools.cache\ndef tables(n): return np.zeros(n)", "act": "tables(2)[0] += 1"}, "changes `tables"),
        ({"act": "import helper; helper.made += [self] * (self.reward == 0)"}, "changes `made`"),
        ({"act": "import helper; helper.made[:] = [0]"}, "changes `made`"),
        ({"top": "kept = __import__('threading').local()", "act": "kept.reward = self.reward"}, "changes `kept`"),
        ({"top": "kept = __import__('contextvars').ContextVar('')", "act": "kept.set(state)"}, "changes `kept`"),
        ({"top": "flag = [0]", "act": "self.table[0] += 1; flag[0] = int(self.table[0] == 6)"}, "changes `flag`"),
        ({"act": "np.random.randint(2)"}, "global generator of `numpy.random`"),
        ({"act": "random.random()"}, "global generator of `random`"),
        ({"top": "OFFSET = random.random()"}, "global generator of `random`"),
    ],
)
def test_shared_state_stops_the_run_and_names_groupable(parts, named, here):
    agent(here, **parts)
    with pytest.raises(TeamError, match="groupable = False") as error:
        play(GAME)
    assert named in str(error.value)
    assert not error.value.results.series


@pytest.mark.parametrize(
    "parts",
    [
        {"act": "self.table[0] += 1; self.reward = self.table[0] % 4 / 3"},
        {"top": "np.random.seed(0)\nWEIGHTS = np.random.rand(3)", "act": "self.reward += WEIGHTS[0]"},
        {"top": "@functools.cache\ndef grid(n): return np.arange(n)", "act": "grid(int(9 * abs(self.reward)))"},
        {"inside": "@functools.lru_cache(99)\n    def half(self, x): return [x / 2]", "act": "self.half(self.reward)"},
        {"top": "log, word = logging.getLogger('mine'), re.compile('a')", "act": "log.debug(word.match('a'))"},
        {"act": "import helper; self.reward *= helper.made[0]"},
    ],
    ids=["params", "seeded at import", "cached function", "cached method", "library objects", "imported late"],
)
def test_what_is_harmless_plays_as_separate_trials_do(parts, here):
    agent(here, **parts)
    assert digests(play(GAME)) == digests(play(GAME, group_size=1, in_process=True))


def test_a_grouped_agent_and_a_class_from_a_script_are_watched_too():
    class Grouped(GroupAgent):
        def observe(self, seen):
            pass

        def decide(self, request):
            return Orders(request.cells, np.random.randint(2, size=len(request.cells)), visits=1)

    class Counting(Agent):
        groupable, count = True, 0

        def act(self, state):
            type(self).count += 1
            return 0

    with pytest.raises(TeamError, match=r"(?s)Grouped.*global generator.*Counting.*changes `Counting.count`"):
        play(experiment(SMALL, Grouped, Counting), jobs=1)


def test_in_process_the_launchers_other_modules_of_the_agents_package_are_not_watched(here, monkeypatch):
    class Clock:
        def __reduce__(self):
            return int, (time.perf_counter_ns(),)

    monkeypatch.setitem(sys.modules, "lab.timing", timing := types.ModuleType("lab.timing"))
    timing.clock = Clock()
    write(here / "lab" / "__init__.py", "")
    write(
        here / "lab" / "rule.py",
        """
        from unspoken.agents import Script

        class First(Script):
            def play(self, state):
                return 0
        """,
    )
    assert len(play(experiment(SMALL, "lab/rule.py:First"), in_process=True).series[0].digests) == 3
