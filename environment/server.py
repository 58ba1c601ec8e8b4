"""The game loop: drives a match over one link per player."""

from collections.abc import Callable, Sequence

from unspoken.environment.in_step import OutOfStepError
from unspoken.environment.match import Match
from unspoken.environment.world.game import Game
from unspoken.environment.world.information import Information, brief
from unspoken.protocol.briefing import pack_briefings
from unspoken.protocol.link import Link, LinkError
from unspoken.protocol.messages import Failure, ProtocolError, Ready, Reply, Start, Wake, decode, encode, expect


class PlayerError(Exception):
    """A player crashed, fell silent or broke the protocol, which ends its team."""

    def __init__(self, player: int, round: int, cause: str, trial: int | None = None) -> None:
        where = f"round {round}" if trial is None else f"round {round} of trial {trial}"
        super().__init__(f"player {player} failed in {where}: {cause}")
        self.player, self.round, self.cause, self.trial = player, round, cause, trial


class Watcher:
    """Follows a match. This one sees nothing; subclasses show progress or trace rounds."""

    def paused(self, match: Match) -> None:
        """Called whenever play pauses, which it does at least at the end of each block."""

    def replied(self, player: int, wake: Wake, reply: Reply) -> None:
        """Called with each accepted reply."""


def starts(game: Game, information: Information, seed: str, trials: Sequence[int]) -> list[Start]:
    """Each player's opening message for a group."""
    briefings = [brief(game, information, seed, trial) for trial in trials]
    return [pack_briefings(column) for column in zip(*briefings, strict=True)]


def greet(link: Link, player: int, start: Start) -> Callable[[], list[str]]:
    """Brief a player. The result waits until it is ready, and returns the isolation that it reports."""

    def ready() -> list[str]:
        try:
            return expect(decode(link.receive()), Ready).isolation.split(",")
        except (LinkError, ProtocolError) as error:
            raise PlayerError(player, 0, _cause(error)) from None

    try:
        link.send(encode(start))
    except LinkError as error:
        raise PlayerError(player, 0, _cause(error)) from None
    return ready


def serve(match: Match, links: Sequence[Link], watcher: Watcher) -> None:
    """Play a match to its end. `links` lead to its players, in order, and they are ready."""
    link_to = dict(zip(match.players, links, strict=True))
    unanswered: dict[int, Wake] = {}
    unchecked: list[int] = []

    def collect(player: int) -> None:
        wake = unanswered.pop(player)
        try:
            reply = decode(link_to[player].receive())
            if isinstance(reply, Failure):
                trial = match.trials[reply.trial] if 0 <= reply.trial < len(match.trials) else None
                raise PlayerError(player, reply.round, reply.cause, trial)
            reply = expect(reply, Reply)
            match.accept(player, wake, reply)
        except (LinkError, ProtocolError) as error:
            raise PlayerError(player, wake.round, _cause(error)) from None
        except OutOfStepError as error:
            raise PlayerError(player, error.round, str(error), error.trial) from None
        watcher.replied(player, wake, reply)

    while not match.finished:
        wakes = match.advance()
        watcher.paused(match)
        if wakes and unchecked:
            for player in unchecked:
                collect(player)
            unchecked = []
        encoded, data = None, b""
        for player, wake in wakes:
            if player in unanswered:
                collect(player)
            unanswered[player] = wake
            try:
                encoded, data = wake, data if wake is encoded else encode(wake)
                link_to[player].send(data)
            except LinkError as error:
                raise PlayerError(player, wake.round, _cause(error)) from None
        if match.in_step and wakes and wakes[0][1].cells and not match.finished:
            # Play goes on by the first reply, and nobody hears of that until the others have been found equal to it.
            wakes, unchecked = wakes[:1], match.players[1:]
        # It also goes on while players digest a wake that asks for no orders.
        for player, wake in wakes:
            if wake.cells or match.finished:
                collect(player)


def _cause(error: LinkError | ProtocolError) -> str:
    return f"it {error}" if isinstance(error, LinkError) else f"it broke the protocol: {error}"
