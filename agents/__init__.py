"""The players: the interfaces for writing one, the built-in algorithms, and the sandboxed player process."""

from unspoken.agents.agent import Agent, Observation
from unspoken.agents.errors import RefusalError
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.index import Index
from unspoken.agents.pulls import Seen, collides, pull, pull_own, round_begins, someone_deviates
from unspoken.agents.script import Play, Script
from unspoken.agents.vector import TrialRandom, VectorAgent
from unspoken.agents.visit_random import VisitRandom
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.orders import ALERT, FOREVER, OBSERVE, SIGNAL, SILENT, Orders, open_corridors

__all__ = [
    "ALERT",
    "FOREVER",
    "OBSERVE",
    "SIGNAL",
    "SILENT",
    "Agent",
    "Briefing",
    "GroupAgent",
    "Index",
    "JointArms",
    "Observation",
    "Observations",
    "Orders",
    "Play",
    "RefusalError",
    "Request",
    "Script",
    "Seen",
    "TrialRandom",
    "VectorAgent",
    "VisitRandom",
    "collides",
    "open_corridors",
    "pull",
    "pull_own",
    "round_begins",
    "someone_deviates",
]
