"""The player process: confines itself, connects, and only then loads its agent and plays."""

import json
import os
import pickle
import sys
import threading
from contextlib import suppress

import zmq

from unspoken.agents import sandbox
from unspoken.agents.parameters import RefusalError
from unspoken.agents.player import Player, explain
from unspoken.agents.setup import Setup
from unspoken.agents.traits import examine
from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.channel import pair_socket
from unspoken.protocol.messages import VERSION, Ready, Start, Wake, decode, encode, expect


def main() -> None:
    sandbox.die_with_parent()
    setup: Setup = pickle.load(sys.stdin.buffer)
    if setup.folder:
        with suppress(OSError):  # on another machine, the agent's folder may not exist
            os.chdir(setup.folder)
    isolation, calls = ["process"], None
    if setup.confinement:
        calls = sandbox.prepare_filter()
        isolation += sandbox.restrict_files(setup.confinement.readable, setup.confinement.listable)
    if setup.pause_at is None:
        exit_when_input_closes()

    with zmq.Context() as context, pair_socket(context) as link:
        if setup.keys:
            link.curve_serverkey, link.curve_publickey, link.curve_secretkey = setup.keys
        link.linger = 1000  # lets the last reply leave
        link.connect(setup.address)
        opening = link.recv()
        if setup.confinement:
            isolation += sandbox.cap_memory(setup.confinement.megabytes) + sandbox.restrict_calls(calls)
        link.send(encode(Ready(VERSION, ",".join(isolation))))
        if setup.inspect:
            link.send(json.dumps(_inspect(setup)).encode())
        else:
            _play(link, expect(decode(opening), Start), setup)


def exit_when_input_closes() -> None:
    """The supervisor holds this process's standard input open for as long as it lives."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        while os.read(lifeline, 4096):
            pass
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _play(link: zmq.Socket[bytes], start: Start, setup: Setup) -> None:
    with Player(unpack_briefings(start), setup.code, setup.params) as player:
        while True:
            wake = expect(decode(link.recv()), Wake)
            if setup.pause_at is not None and wake.round == setup.pause_at and wake.cells:
                from unspoken.agents.debugger import stop_at_next_decision

                stop_at_next_decision()
            link.send(encode(player.answer(wake)))
            if wake.round == start.rounds:
                return


def _inspect(setup: Setup) -> dict[str, object]:
    try:
        with setup.code.loaded() as kind:
            return {"traits": examine(kind, setup.params)}
    except RefusalError as error:
        return {"refusal": str(error)}
    except (Exception, SystemExit) as error:
        return {"refusal": f"it could not be imported:\n{explain(error).partition(chr(10))[2]}"}


if __name__ == "__main__":
    main()
