from types import SimpleNamespace

import pytest

from unspoken.agents.runtime.player import Player


@pytest.fixture
def traffic(monkeypatch):
    """What the in-process players were sent: `requests` for orders, and `reported` visits."""
    counts, answer = SimpleNamespace(requests=0, reported=0), Player.answer

    def counting(player, wake):
        counts.requests += bool(wake.cells)
        counts.reported += len(wake.rewards) // 8
        return answer(player, wake)

    monkeypatch.setattr(Player, "answer", counting)
    return counts
