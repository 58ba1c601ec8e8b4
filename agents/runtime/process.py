"""The player process: confines itself, connects, and only then loads its agent and plays."""

import os
import pickle
import sys
from contextlib import closing, suppress

import zmq

from unspoken.agents.runtime import sandbox
from unspoken.agents.runtime.libraries import adapt_libraries
from unspoken.agents.runtime.parent_exit import die_with_parent, exit_when_input_closes
from unspoken.agents.runtime.player import Player
from unspoken.agents.runtime.setup import Setup
from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.link import pair_socket
from unspoken.protocol.messages import VERSION, Ready, Start, Wake, decode, encode, expect


def main() -> None:
    die_with_parent()
    setup: Setup = pickle.load(sys.stdin.buffer)
    if setup.folder:
        with suppress(OSError):  # on another machine, the agent's folder may not exist
            os.chdir(setup.folder)
    isolation, calls = ["process"], None
    if setup.confinement:
        sandbox.shrink_thread_stacks()
        adapt_libraries()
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
        start = None if setup.inspect else expect(decode(opening), Start)
        link.send(encode(Ready(VERSION, ",".join(isolation))))
        if start is None:
            import json

            from unspoken.agents.runtime.traits import describe

            link.send(json.dumps(describe(setup.code, None if setup.inspect == "class" else setup.params)).encode())
        else:
            _play(link, start, setup)


def _play(link: zmq.Socket[bytes], start: Start, setup: Setup) -> None:
    with closing(Player(unpack_briefings(start), setup.code, setup.params, setup.watch_sharing)) as player:
        while True:
            wake = expect(decode(link.recv()), Wake)
            link.send(player.answer(wake, debug=wake.round == setup.pause_at and bool(wake.states)))
            if wake.round == start.rounds:
                return
