"""A user's index, and the checks that it is one: a fixed formula, element by element, and monotone."""

from typing import Any

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.agents.index import Index
from unspoken.protocol.arrays import Floats

_TOLERANCE = 1e-9
_CHUNK = 2**14
_FINE = np.linspace(0, 1e-4, 128)  # steps in which a search that rounds its answer could fall
_ADVICE = "Write such a rule as a Script or an Agent"
_RISES = {"means": 1, "counts": -1, "visits": 1}


class Formula:
    def __init__(self, policy: Index) -> None:
        self._policy = policy

    def __call__(self, means: Any, counts: Any, visits: Any) -> Floats:
        """The arguments reach the policy as fresh arrays of one shape. Silence numpy's warnings around it."""
        arguments = np.empty((3, *np.broadcast(means, counts, visits).shape))
        arguments[0], arguments[1], arguments[2] = means, counts, visits
        values = np.asarray(self._policy.index(arguments[0], arguments[1], arguments[2]))
        if values.shape != arguments.shape[1:] or values.dtype.kind not in "fiub":
            raise RefusalError(
                f"`index` must return a number for each element of its arguments, of shape {arguments.shape[1:]}, "
                f"and it returned {values.dtype} of shape {values.shape}"
            )
        return values.astype(float, copy=False)

    def audit(self, means: Floats, counts: Floats, visits: range, rewards: tuple[float, float]) -> None:
        """Try it around one state's arms, at every count of `visits` and over the range of the `rewards` so far.

        Raises `RefusalError`, before any order relies on those visits.
        """
        self._check_elementwise(means, counts, visits.start)
        arms = [counts.argmin(), counts.argmax()]
        for start in range(visits.start, visits.stop, _CHUNK):
            each = np.arange(start - 1, min(start + _CHUNK, visits.stop) + 1)
            self._check("visits", means[arms, None], counts[arms, None], each)
            self._check("counts", means[arms[1]], each, each[-1])
        ladder = np.unique(np.geomspace(1, visits.stop, 24).astype(int))
        grid = np.unique(np.concatenate([np.linspace(*rewards, 24), means[:32]]))
        later = np.unique(np.linspace(visits.start, visits.stop, 16).astype(int))
        self._check("means", grid, ladder[:, None], later[[0, -1], None, None])
        self._check(
            "means",
            means[arms[1]] + np.ptp(rewards) * _FINE * (means[arms[1]] < rewards[1]),
            ladder[-4:, None],
            visits.stop,
        )
        self._check("counts", grid[:, None], ladder, later[[0, -1], None, None])
        self._check("counts", grid[::8, None], np.arange(1, min(visits.stop, 512)), visits.stop)
        self._check("visits", grid[::4, None, None], ladder[:, None], later)

    def _check(self, name: str, *arguments: Any) -> None:
        """The argument of this `name` rises along the last axis."""
        self.check_rising(name, self(*arguments), arguments)

    def check_rising(self, name: str, values: Floats, arguments: tuple[Any, ...], axis: int = -1) -> None:
        earlier, later = values.swapaxes(axis, 0)[:-1], values.swapaxes(axis, 0)[1:]
        wrong = later < earlier if _RISES[name] > 0 else later > earlier
        if not np.count_nonzero(wrong):
            return
        wrong &= ~np.isclose(earlier, later, rtol=_TOLERANCE, atol=0)
        points = [np.broadcast_to(argument, values.shape).swapaxes(axis, 0) for argument in arguments]
        wrong &= points[1][:-1] <= points[2][:-1]  # no arm has more pulls than its state has visits
        if wrong.any():
            rule = f"fall as `{name}` rise" if _RISES[name] > 0 else f"rise with `{name}`"
            first, *rest = np.argwhere(wrong)[0]
            one, other = (", ".join(f"{point[(step, *rest)]:.6g}" for point in points) for step in (first, first + 1))
            raise RefusalError(
                f"its index must not {rule}, but index({one}) = "
                f"{earlier[(first, *rest)]:.9g} and index({other}) = {later[(first, *rest)]:.9g}. {_ADVICE}"
            )

    def _check_elementwise(self, means: Floats, counts: Floats, visits: int) -> None:
        whole = self(means[None], counts[None], visits)[0]
        parts = [self(means[None, ::-1], counts[None, ::-1], visits)[0, ::-1]]
        parts += [self(np.stack([means, means[::-1]]), np.stack([counts, counts + 1]), [[visits], [2 * visits]])[0]]
        parts += [
            np.concatenate(
                [self(means[None, part], counts[None, part], visits)[0] for part in (slice(1), slice(1, None))]
            )
        ]
        if not all(np.allclose(whole, part, rtol=1e-12, atol=0, equal_nan=True) for part in parts):
            raise RefusalError(
                "its index must depend on nothing but the mean, count and visits of each element. This one also "
                f"depends on other elements, on their order, on chance or on earlier calls. {_ADVICE}"
            )
