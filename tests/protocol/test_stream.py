import random

import pytest

from unspoken.protocol import stream
from unspoken.protocol.messages import ProtocolError
from unspoken.protocol.stream import PIECE_BYTES, Stream, unseal


def pair():
    one = Stream(0)
    other = Stream(0, one.session)
    one.peer = other.session
    return one, other


@pytest.mark.parametrize("seed", range(10))
def test_parcels_arrive_once_and_in_order_however_frames_are_lost_repeated_and_delayed(seed):
    rng, (sender, receiver) = random.Random(seed), pair()
    sent = [("game", rng.randbytes(rng.choice([0, 10, PIECE_BYTES, 2 * PIECE_BYTES + 1]))) for _ in range(12)]
    for parcel in sent:
        sender.send(*parcel)
    travelling, received = [], []
    for tick in range(3000):
        for origin, target in ((sender, receiver), (receiver, sender)):
            for frame in origin.outgoing(tick / 10):
                travelling += [(tick + rng.choice([1, 1, 1, 9]), target, frame)] * rng.choice([0, 1, 1, 1, 2])
        for _, target, frame in (entry for entry in travelling if entry[0] == tick):
            target.accept(unseal(frame), tick / 10)
        travelling = [entry for entry in travelling if entry[0] > tick]
        received += [receiver.inbox.popleft() for _ in range(len(receiver.inbox))]
    assert received == sent
    assert sender.delivered


def test_pieces_cannot_add_up_to_an_oversized_message(monkeypatch):
    monkeypatch.setattr(stream, "MAX_MESSAGE_BYTES", 2 * PIECE_BYTES)
    sender, receiver = pair()
    sender.send("game", bytes(3 * PIECE_BYTES))
    *fitting, last = map(unseal, sender.outgoing(0))
    for envelope in fitting:
        receiver.accept(envelope, 0)
    with pytest.raises(ProtocolError, match="larger than"):
        receiver.accept(last, 0)
