"""A briefing for an object that serves all the trials of a group."""

from typing import Any

from unspoken.protocol.briefing import Briefing

_OWN_TO_A_TRIAL = ("cluster_means", "shared_seed", "private_seed")


class PerTrialError(BaseException):
    """The agent has read what differs between trials. Its argument is the field."""


class CommonBriefing(Briefing):
    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if (name in _OWN_TO_A_TRIAL and value is not None) or name == "__dict__":
            raise PerTrialError(name)
        return value
