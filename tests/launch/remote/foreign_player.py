"""A player written from docs/protocol.md alone: it imports nothing from the project, and not even numpy.

Usage: foreign_player.py FILE.seat TEAM. In each state it plays arm 0 for ten visits, and from then on its last arm.
"""

import json
import math
import os
import struct
import sys

import msgpack
import zmq

FOREVER = 2**31 - 1


def integers(data):
    return struct.unpack(f"<{len(data) // 8}q", data)


class Player:
    def answer(self, message):
        if message[0] == "Start":
            player, arms = message[2], integers(message[3])
            self.last_arm = (arms[player] - 1) * math.prod(arms[player + 1 :])
            self.others = (1 << len(arms)) - 1 - (1 << player)
            return ["Ready", 1, "process"]
        orders = b""
        for cell, visits in zip(integers(message[6]), integers(message[7]), strict=True):
            joint_arm, span = (0, 10 - visits) if visits < 10 else (self.last_arm, FOREVER)
            orders += struct.pack("<7q", cell, span, FOREVER, self.others, 1, joint_arm, 1)
        return ["Reply", 1, orders, b"", "", b""]


def main(seat_path, team):
    with open(seat_path) as file:
        seat = json.load(file)
    socket = zmq.Context().socket(zmq.DEALER)
    socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = (
        seat[key].encode() for key in ("server_key", "public_key", "secret_key")
    )
    socket.routing_id, socket.linger = b"x" + os.urandom(16), 1000
    socket.connect(seat["address"])
    session, peer, received, pieces = os.urandom(16), b"", 0, b""
    numbered, unacknowledged, player = 0, [], Player()

    def send(number, kind, data):
        socket.send(msgpack.packb([1, seat["player"], session, peer, number, received, kind, data]))

    def post(kind, data):
        nonlocal numbered
        numbered += 1
        unacknowledged.append((numbered, kind, data))
        send(*unacknowledged[-1])

    for _ in range(100_000):
        if not socket.poll(250):
            for piece in unacknowledged or [(0, "", b"")]:
                send(*piece)
            continue
        _, _, server, _, number, acknowledged, kind, data = msgpack.unpackb(socket.recv())
        if kind in ("refused", "taken"):
            sys.exit(data.decode())
        if not peer:
            peer = server
            post("hello", json.dumps({"agents": {team: {"code": "foreign-1", "groupable": True}}}).encode())
        unacknowledged[:] = [piece for piece in unacknowledged if piece[0] > acknowledged]
        if number == received + 1:
            received, pieces = number, pieces + data
            if kind == "open":
                player = Player()
                post("opened", str(json.loads(pieces)["group"]).encode())
            elif kind == "game":
                post("game", msgpack.packb(player.answer(msgpack.unpackb(pieces))))
            pieces = pieces if kind == "more" else b""
        if kind != "game":
            send(0, "", b"")
        if kind == "end":
            socket.close()
            socket.context.term()
            sys.exit(data.decode() or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
