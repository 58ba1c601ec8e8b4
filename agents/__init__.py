"""The players: the interfaces for writing one, the built-in algorithms, and the sandboxed player process."""

from unspoken.agents.agent import Agent, Observation
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.orders import ALERT, FOREVER, OBSERVE, SILENT, Orders, open_corridors

__all__ = [
    "ALERT",
    "FOREVER",
    "OBSERVE",
    "SILENT",
    "Agent",
    "Briefing",
    "GroupAgent",
    "JointArms",
    "Observation",
    "Observations",
    "Orders",
    "Request",
    "open_corridors",
]
