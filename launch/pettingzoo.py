"""Any game as a PettingZoo `ParallelEnv`, on the same rules. All players share this process, so none is isolated."""

from collections.abc import Mapping
from typing import Any, ClassVar, get_args

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from unspoken.agents.grouped import Observations
from unspoken.environment.match import Match
from unspoken.environment.world.information import Information, KnowsName, brief
from unspoken.launch.errors import InputError, suggest
from unspoken.launch.experiments.knowledge import check_knows, check_problem
from unspoken.launch.experiments.study import ExperimentSource, read_study
from unspoken.protocol.messages import Reply, Wake, read_array
from unspoken.protocol.orders import Orders, pack_orders
from unspoken.protocol.problems import PROBLEMS, problem_named

Observation = dict[str, Any]


class BanditEnv(ParallelEnv):  # type: ignore[misc]
    """An episode is one trial, and `reset(seed=s)` starts trial 0 of a run with that seed. Later resets go on from it.

    An observation has the coming round's `state` and, where the problem shows it, the last `joint_action` (-1 before
    the first), `collided` (1, 0, or -1 if it was not seen) and `draw`.

    The infos of `reset` hold each player's `briefing`. `regret` is for the experimenter alone.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "unspoken_v1", "render_modes": ["ansi", "human"]}

    def __init__(
        self, experiment: ExperimentSource, problem: str, knows: KnowsName | None = None, render_mode: str | None = None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f'render_mode must be None, "ansi" or "human", not {render_mode!r}')
        self.render_mode, self._last_round = render_mode, "no round has been played"
        study = read_study(experiment, trials=1, team=[{"algorithm": "random"}])
        if study.sweep:
            raise InputError(f"{study.label}: an environment is one game, so remove the sweep")
        if (named := problem_named(problem)) is None:
            raise InputError(f"problem {problem!r} is not known. {suggest(problem, PROBLEMS, 'problems')}")
        game = self._game = study.points[0].game
        if knows not in (None, *get_args(KnowsName)):
            raise InputError(f"knows {knows!r} is not known. {suggest(knows, game.knowledge)}")
        # A plain game has nothing to tell.
        told = check_knows("knows", None if len(game.knowledge) == 1 else knows, game)
        self._information, self._shown = (
            Information(check_problem("problem", named, game), game.tails, told),
            PROBLEMS[named],
        )
        self._seed, self._trial = study.points[0].seed, -1
        self.possible_agents = [f"player_{player}" for player in range(game.players)]
        self.agents: list[str] = []
        self.action_spaces = {
            name: spaces.Discrete(arms) for name, arms in zip(self.possible_agents, game.arms, strict=True)
        }
        self.observation_spaces = {name: self._observation_space() for name in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    @property
    def regret(self) -> float:
        return float(self._match.book.trials["regret"][0])

    def reset(self, seed: int | None = None, options: object = None) -> tuple[dict[str, Observation], dict[str, Any]]:
        self._seed, self._trial = (self._seed, self._trial + 1) if seed is None else (str(seed), 0)
        self._match = Match(self._game, self._information.problem, self._seed, [self._trial], hashed=False)
        self._last_round = "no round has been played"
        self.agents = list(self.possible_agents)
        self._sensed: dict[str, Observation] = {name: self._sense(None) for name in self.agents}
        self._advance()
        briefings = brief(self._game, self._information, self._seed, self._trial)
        infos = {name: {"briefing": briefing} for name, briefing in zip(self.agents, briefings, strict=True)}
        return self._observations([-1] * len(self.agents)), infos

    def step(self, actions: Mapping[str, int]) -> tuple[dict[str, Any], ...]:
        names, match = self.agents, self._match
        if not names:
            raise RuntimeError("no episode is under way; call reset")
        for name in names:
            if name not in actions or not self.action_spaces[name].contains(actions[name]):
                raise ValueError(
                    f"{name} needs an arm from 0 to {self.action_spaces[name].n - 1}, not {actions.get(name)!r}"
                )
        arms = [int(actions[name]) for name in names]
        for player, wake in self._due:
            own = self._game.coordinate(player)
            joint_arm, unknown = np.array([arms[player] * match.joint.strides[own]]), match.joint.others(own)
            orders = Orders(np.array([self._state]), joint_arm, visits=1, unknown=unknown)
            match.accept(player, wake, Reply(*pack_orders(orders), "", b""))
        state, rewards, over = self._state, self._advance(), match.finished
        if self.render_mode:
            earned = ", ".join(f"{reward:.4g}" for reward in rewards.values())
            self._last_round = f"round {match.round - 1}: state {state}, arms {tuple(arms)}, rewards ({earned})"
        if self.render_mode == "human":
            self.render()
        self.agents = [] if over else names
        observations = dict(zip(names, self._observations(arms).values(), strict=True))
        return (
            observations,
            rewards,
            dict.fromkeys(names, False),
            dict.fromkeys(names, over),
            {name: {} for name in names},
        )

    def render(self) -> str | None:
        """The last round as a line of text, which "human" prints and "ansi" returns."""
        if self.render_mode == "human":
            print(self._last_round)
        return self._last_round if self.render_mode == "ansi" else None

    def _advance(self) -> dict[str, float]:
        """Play on until orders are needed again. Returns the rewards reported on the way."""
        rewards: dict[str, float] = {}
        self._due: list[tuple[int, Wake]] = []
        while not self._due and not self._match.finished:
            for player, wake in self._match.advance():
                if wake.rewards:
                    name, seen = self.possible_agents[player], Observations(wake, self._shown, self._game.joint_arms)
                    rewards[name], self._sensed[name] = seen.rewards.item(), self._sense(seen)
                if wake.cells:
                    self._due.append((player, wake))
                    self._state: int = read_array(wake.states, "<i4").item()
        return rewards

    def _sense(self, seen: Observations | None) -> Observation:
        """What the problem shows of the last round's collision."""
        draw = np.asarray(seen.draws).item() if seen and self._shown.shows_draws else 0.0
        collided = np.asarray(seen.collided).item() if seen and (self._shown.shows_collisions or draw) else -1
        shown = {"collided": np.int64(collided)} if self._shown.senses else {}
        return shown | ({"draw": np.array(draw)} if self._shown.shows_draws else {})

    def _observations(self, arms: list[int]) -> dict[str, Observation]:
        return {
            name: {"state": np.int64(self._state)}
            | ({"joint_action": np.array(arms)} if self._shown.shows_actions else {})
            | self._sensed[name]
            for name in self.possible_agents
        }

    def _observation_space(self) -> Any:
        shown = {"state": spaces.Discrete(self._game.states)}
        if self._shown.shows_actions:
            shown["joint_action"] = spaces.MultiDiscrete(np.add(self._game.arms, 1), start=[-1] * self._game.players)
        if self._shown.senses:
            shown["collided"] = spaces.Discrete(3, start=-1)
        if self._shown.shows_draws:
            shown["draw"] = spaces.Box(-np.inf, np.inf, (), np.float64)
        return spaces.Dict(shown)
