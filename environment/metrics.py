"""The rounds at which curves are sampled, and what agents recorded as of those rounds."""

import bisect
from collections.abc import Iterator

import numpy as np

from unspoken.protocol.arrays import Floats
from unspoken.protocol.messages import DATE, RECORD, ProtocolError, Reply, read_array

MAX_NAMES = 100
MAX_NAME_LENGTH = 100


def curve_rounds(rounds: int) -> list[int]:
    """A hundred even steps, and ten a decade for log axes."""
    linear = (-(-rounds * step // 100) for step in range(1, 101))
    logarithmic = (round(10 ** (step / 10)) for step in range(100))
    return sorted({*linear, *(point for point in logarithmic if point < rounds)})


def read_records(reply: Reply, round: int, trials: int) -> Iterator[tuple[int, int, str, float]]:
    """(trial in the group, round, name, value) for each record in the reply to a wake at `round`."""
    names = reply.names.split("\n", MAX_NAMES)
    date = None
    for trial, name, deciding, value in read_array(reply.records, RECORD).tolist():
        if deciding == DATE:
            if not 0 <= value <= round:
                raise ProtocolError("a record's date must be a round that has begun")
            date = int(value)
        elif 0 <= trial < trials and 0 <= name < len(names) and 0 < len(names[name]) <= MAX_NAME_LENGTH:
            yield trial, (round if deciding else round - 1) if date is None else date, names[name], value
        else:
            raise ProtocolError(f"a record needs a trial of the group and a name of 1 to {MAX_NAME_LENGTH} characters")


class Metrics:
    """One player's latest recorded values, at each curve round."""

    def __init__(self, rounds: list[int], trials: int) -> None:
        self._rounds, self._trials = rounds, trials
        self._values: dict[str, Floats] = {}

    def add(self, trial: int, round: int, name: str, value: float) -> None:
        if name not in self._values:
            if len(self._values) == MAX_NAMES:
                raise ProtocolError(f"a player may record at most {MAX_NAMES} different names")
            self._values[name] = np.full((self._trials, len(self._rounds)), np.nan)
        self._values[name][trial, bisect.bisect_right(self._rounds, round) :] = value

    def curves(self) -> dict[str, Floats]:
        """(trials, curve rounds) for each name, with NaN until the first record."""
        return dict(sorted(self._values.items()))
