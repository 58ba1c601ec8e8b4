"""Finds out what an agent's class needs. A user's class is imported only by a sandboxed process."""

import json
from collections.abc import Collection
from pathlib import Path

from unspoken.agents.runtime.traits import Traits, describe
from unspoken.launch.errors import InputError
from unspoken.launch.options import Options
from unspoken.launch.players.process import PlayerProcess
from unspoken.launch.players.roster import Member
from unspoken.protocol.link import LinkError
from unspoken.protocol.problems import PROBLEMS


def inspect_member(
    member: Member, files: Collection[str], hidden: Collection[Path], options: Options, check_params: bool = True
) -> Traits:
    """Raises `InputError` unless the class is an agent that takes the member's parameters."""
    assert member.code is not None
    if member.code.is_built_in or options.in_process:
        report = describe(member.code, member.params)
    else:
        try:
            with PlayerProcess(
                member, files, hidden, options, inspect="class and params" if check_params else "class"
            ) as process:
                process.send(b"")
                process.receive()
                report = json.loads(process.receive())
        except LinkError as error:
            raise InputError(f"the process that imported it {error}") from None
    if "refusal" in report or report["traits"][0] not in PROBLEMS:
        raise InputError(report.get("refusal"))
    return Traits(*report["traits"])
