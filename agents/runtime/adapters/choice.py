"""The adapter for an agent's class."""

from collections.abc import Callable, Sequence
from typing import Any

from unspoken.agents.agent import Agent
from unspoken.agents.grouped import GroupAgent
from unspoken.agents.index import Index
from unspoken.agents.runtime.adapters.grouped import GroupAdapter
from unspoken.agents.runtime.adapters.indices import IndexAgent
from unspoken.agents.runtime.adapters.plain import PlainAdapter
from unspoken.agents.runtime.adapters.scripts import ScriptAdapter
from unspoken.agents.runtime.adapters.vector import VectorGroup
from unspoken.agents.script import Script
from unspoken.agents.vector import VectorAgent
from unspoken.protocol.briefing import Briefing

Adapter = GroupAdapter | PlainAdapter | ScriptAdapter
INTERFACES = Agent, Script, Index, VectorAgent, GroupAgent


def adapter_for(kind: Any, briefings: Sequence[Briefing], params: Callable[[int], dict[str, Any]]) -> Adapter:
    """`params` gives a trial's own copy of them."""
    if issubclass(kind, Script):
        return ScriptAdapter(briefings, kind, params)
    if issubclass(kind, Agent):
        return PlainAdapter(briefings, lambda trial: kind(briefings[trial], **params(trial)))
    if issubclass(kind, Index):
        return GroupAdapter(briefings, IndexAgent(briefings, kind, params))
    if issubclass(kind, VectorAgent):
        return GroupAdapter(briefings, VectorGroup(briefings, kind, params(0)))
    return GroupAdapter(briefings, kind(briefings, **params(0)))
