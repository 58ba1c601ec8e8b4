"""One team's trial as the page draws it: boards of true means, and a frame for each round. All of it is plain JSON."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.environment.world.collision_game import CollisionGame
from unspoken.launch.experiments.study import Point
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import arms_text, problem_text
from unspoken.launch.replay.steps import Step, senders, surprising
from unspoken.protocol.arrays import Floats
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.problems import PROBLEMS

Json = dict[str, Any]
_MOST_CELLS, _LONGEST_SIDE, _MOST_LABELLED = 81, 12, 36
_LETTERS_ACROSS = 64  # in all the labels of the columns
_BEST_CELLS = 12  # of a larger board
_BOARDS_AT_ONCE, _CELLS_AT_ONCE = 4, 108


class Scene:
    """A board belongs to a cluster. Its cells have the numbers of places in that cluster's means."""

    def __init__(self, point: Point, team: str, problem: str, trial: int) -> None:
        self.game, self._names, self._shown = point.game, point.names, PROBLEMS[problem]
        self.means, self._tables = (draw(point.seed, trial) for draw in (self.game.true_means, self.game.draw_means))
        self._clusters, self._joint = self.game.draw_assignment(point.seed, trial), JointArms(self.game.arms)
        self._collisions = isinstance(self.game, CollisionGame)
        spread = float(np.ptp(self._tables)) or 1.0
        self._decimals = min(max(0, 2 - math.ceil(math.log10(spread / 7))), 2 if spread >= 0.2 else 12)
        self.board = functools.lru_cache(2048)(self._board)
        clusters = sorted(set(self._clusters.tolist()))
        few = len(clusters) <= _BOARDS_AT_ONCE and len(clusters) * self._tables.shape[1] <= _CELLS_AT_ONCE
        self.always_shown = clusters if few and (len(clusters) == 1 or not self._names) else []  # names need room
        self.heading: Json = {
            "team": team,
            "problem": problem,
            "rules": problem_text(problem),
            "where": ", ".join(
                filter(None, [f"trial {trial}" * (point.experiment.trials > 1), point_text(point.values)])
            ),
            "rounds": self.game.rounds,
            "players": self._names.players if self._names else [f"player {one}" for one in range(self.game.players)],
            "armNames": self._names and self._names.arms,
            "decimals": self._decimals,
            "collisions": self._collisions,
            "alwaysShown": self.always_shown,
            "shows": self._shown._asdict(),
        }

    def boards(self, frames: Sequence[Json]) -> dict[int, Json]:
        return {cluster: self.board(cluster) for cluster in self.always_shown or {frame["board"] for frame in frames}}

    def frame(self, round: int, steps: Sequence[Step], regret: float) -> Json:
        """From each player's step. `regret` includes this round's."""
        step, game = steps[0], self.game
        states, actions = np.array([step.state]), np.array([step.action])
        if self._collisions:
            rows = len(self._tables)
            cells = [player % rows * game.joint_arms + arm for player, arm in enumerate(step.played)]
            intended: list[int | None] = list(cells)
            upset = [player for player, paid in enumerate(step.paid) if not paid]
        else:
            cells = step.action
            intended = [None if None in one.intention else self._joint.join(one.intention) for one in steps]  # type: ignore[arg-type]
            upset = surprising(step.played, [one.intention for one in steps])
        signalling = [player for player, one in enumerate(steps) if one.signals]
        trouble = "collision" if self._collisions else "miscoordination"
        frame = {
            "round": round,
            "board": int(self._clusters[step.state]),
            "picks": step.played,
            "cells": cells,
            "intended": intended,
            "rewards": self._rounded(step.rewards),
            "gap": float(f"{game.gaps(self.means, states, actions)[0]:.3g}"),
            "regret": float(f"{regret:.5g}"),
            "event": "" if not upset else "signal" if signalling else trouble,
            "who": senders(signalling, upset) if upset and signalling else upset * self._collisions,
        }
        if frame["event"] == "signal" and not self._collisions:  # the cell that a signal spoils is what it is about
            frame["about"] = [cell for one, cell in zip(steps, intended, strict=True) if not one.signals]
        if self._collisions:
            frame |= {"draws": self._rounded(step.draws), "collided": upset}
        elif not self.board(int(self._clusters[step.state]))["whole"]:
            frame["mean"] = self._rounded([self.means[step.state, cells[0]]])[0]
        if game.states > 1:
            frame["state"] = self._names.states[step.state] if self._names and self._names.states else step.state
        return frame

    def _rounded(self, values: Sequence[float] | Floats) -> list[float]:
        return [round(float(value), self._decimals) for value in values]

    def _board(self, cluster: int) -> Json:
        means = (self._tables if self._collisions else self._tables[cluster]).ravel()
        rows, columns, axes = self._sides()
        fits = len(means) <= _MOST_CELLS
        short = max(map(len, columns)) * len(columns) <= _LETTERS_ACROSS
        headed = fits and bool(rows) and max(len(rows), len(columns)) <= _LONGEST_SIDE and short
        whole, best = headed or len(means) <= _MOST_LABELLED, self._best(means)
        cells = list(range(len(means))) if whole else np.lexsort((-means, ~best))[:_BEST_CELLS].tolist()
        if not headed:  # each cell then has a label of its own
            rows, columns = [], [""] * math.ceil(math.sqrt(len(cells) * (1 if whole else 0.7)))
            axes = ["", "" if whole else f"the best of {len(means):,}"]
        shades = (means[cells] - means.min()) / (np.ptp(means) or 1)
        return {
            "title": f"cluster {cluster}" * (self.game.clusters > 1 and not self.game.is_data),
            "whole": whole,
            "rows": rows,
            "columns": columns,
            "axes": axes,
            "cells": [
                [cell, mean, round(shade, 2), bool(best[cell]), "" if headed else self._label(cell)]
                for cell, mean, shade in zip(cells, self._rounded(means[cells]), shades.tolist(), strict=True)
            ],
        }

    def _best(self, means: Floats) -> Any:
        if not self._collisions:
            return means == means.max()
        best, arms = np.zeros(len(means), bool), self.game.best_arms(self.means, 0)
        best[np.arange(len(arms)) % len(self._tables) * self.game.joint_arms + arms] = True
        return best

    def _sides(self) -> tuple[list[str], list[str], list[str]]:
        """The labels of rows and columns, and the titles of both. The first players choose the row."""
        arms, players = self.game.arms, self.heading["players"]
        if self._collisions:
            rows = players if len(self._tables) > 1 else []
            return rows, [*map(str, range(arms[0]))], ["", "arm"]
        # The squarest split, and of two such the wider, unless there are names, which need room.
        lean = -0.5 if self._names else 0.5
        cut = min(range(len(arms) + 1), key=lambda cut: max(math.prod(arms[:cut]) + lean, math.prod(arms[cut:])))
        sides, titles = [], []
        for side in (range(cut), range(cut, len(arms))):
            joint = JointArms([arms[player] for player in side])
            sides.append([self._arms_label(joint.split(one), side) for one in range(min(joint.count, _MOST_CELLS))])
            numbered = f"players {', '.join(map(str, side))}" if len(side) > 1 and not self._names else ""
            titles.append(numbered or ", ".join(players[player] for player in side))
        return sides[0], sides[1], titles

    def _label(self, cell: int) -> str:
        if not self._collisions:
            return self._arms_label(self._joint.split(cell), range(self.game.players))
        player, arm = divmod(cell, self.game.joint_arms)
        return f"player {player}, " * (len(self._tables) > 1) + f"arm {arm}"

    def _arms_label(self, arms: tuple[int, ...], players: range) -> str:
        if not self._names:
            return arms_text(arms)
        return ", ".join(self._names.arms[player][arm] for player, arm in zip(players, arms, strict=True))
