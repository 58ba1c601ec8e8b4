"""Any bytes give a message or the protocol's own error."""

import contextlib

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import (
    VERSION,
    Failure,
    Message,
    ProtocolError,
    Ready,
    Reply,
    Start,
    Wake,
    decode,
    encode,
)
from unspoken.protocol.orders import count_orders
from unspoken.protocol.stream import Envelope, unseal

FIELDS = {
    int: st.integers(-(2**63), 2**64 - 1) | st.integers(-1, 3),
    bytes: st.binary(max_size=64),
    str: st.text(max_size=8),
    float: st.floats(allow_nan=False),
}
VALUES = st.recursive(
    st.one_of(*FIELDS.values(), st.none(), st.booleans(), st.sampled_from(["Start", "Wake", "Reply"])),
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=12,
)


def messages(kind):
    return st.builds(
        kind,
        **{
            name: st.just(VERSION) if name == "version" else FIELDS[type_]
            for name, type_ in kind.__annotations__.items()
        },
    )


MESSAGES = st.one_of(*map(messages, (Start, Ready, Wake, Reply, Failure)))


@st.composite
def mutated(draw):
    data = bytearray(encode(draw(MESSAGES)))
    data[draw(st.integers(0, len(data) - 1))] = draw(st.integers(0, 255))
    return bytes(data[: draw(st.sampled_from([None, -1]))])


@given(MESSAGES)
def test_messages_survive_the_wire(message):
    assert decode(encode(message)) == message


@settings(max_examples=600)
@given(st.binary(max_size=100) | VALUES.map(msgpack.packb) | mutated())
def test_any_bytes_give_a_message_or_a_protocol_error(data):
    with contextlib.suppress(ProtocolError):
        assert isinstance(decode(data), Message)
    with contextlib.suppress(ProtocolError):
        assert isinstance(unseal(data), Envelope)


@given(messages(Start), messages(Reply))
def test_any_fields_give_arrays_or_a_protocol_error(start, reply):
    with contextlib.suppress(ProtocolError):
        assert all(briefing.player < len(briefing.arms) for briefing in unpack_briefings(start))
    with contextlib.suppress(ProtocolError):
        assert count_orders(reply, 4)[0] * 8 * (5 + 2 * reply.steps) == len(reply.orders)


@pytest.mark.parametrize("data", [b"\x91" * 100_000 + b"\x00", b"\xdd\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff"])
def test_bytes_that_would_expand_are_refused(data):
    with pytest.raises(ProtocolError):
        decode(data)


def test_another_version_is_named():
    with pytest.raises(ProtocolError, match="protocol version 1"):
        decode(msgpack.packb(["Ready", 2, "process", "a field of the future"]))


def test_player_0_is_the_most_significant_digit():
    joint = JointArms([2, 1, 3])
    assert [joint.split(arm) for arm in (0, 1, 3, 5)] == [(0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 0, 2)]
    assert joint.join((1, 0, 1)) == 4
    assert joint.deviate(np.array([0, 2, 5]), 2).tolist() == [1, 0, 3]
