"""The ways in which an agent ends its team with a plain message."""


class RefusalError(ValueError):
    """The algorithm cannot play with these parameters or this briefing. The text says what is missing."""


class PullError(ValueError):
    """A script asked for something that cannot be played."""


class IllegalArmError(Exception):
    """An agent's `act` returned something that is not one of its arms."""
