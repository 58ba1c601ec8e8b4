"""`unspoken serve` and `unspoken play`, on loopback and in network namespaces of the test's own."""

import json
import random
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import zmq

from tests.launch.remote.room import Relay, Table, succeed
from tests.support import LATENT, SMALL, command_line, descendants, digests, experiment, play, unspoken, wait_for, write
from unspoken.launch import load, verify
from unspoken.launch.remote.seat_files import needs_ipv6, numeric_address, open_keyring, write_seats
from unspoken.launch.remote.server_socket import ServerSocket

GAME = experiment(LATENT, "multiple-k-intervals-b", "mdsee", rounds=20_000)
LONG = experiment(SMALL, "mucb-intervals", rounds=400, trials=1)


@pytest.fixture
def table(here):
    with Table(here) as table:
        yield table


def as_if_local(here, settings):
    return digests(load(here / "out")) == digests(play(settings, in_process=True))


def test_a_served_run_equals_a_local_one_and_its_seats_can_be_used_again(table, here):
    server = table.serve(GAME, "--rounds", 50, "--trials", 1, "--seed", "rehearsal", out="rehearsal")
    seats = {path: path.read_bytes() for path in (here / "seats").iterdir()}
    assert {path.stat().st_mode & 0o777 for path in seats} == {0o600}
    assert table.seat(0)["address"].startswith("tcp://127.0.0.1:")
    succeed(server, table.play(0), table.play(1))

    players = table.play(0), table.play(1, "--no-sandbox")  # before the server is there
    server = table.serve(GAME)
    succeed(server, *players)
    assert seats == {path: path.read_bytes() for path in seats}
    assert as_if_local(here, GAME)
    assert ["landlock" in layers for layers in load("out").manifest["isolation"]["players"]] == [True, False]
    assert verify("out")
    assert all(text in server.output() for text in ("player 1 joined", "signal by player"))
    assert "regret" not in players[0].output()


def test_a_seats_own_code_is_recorded_by_hash(table, zoo, here):
    settings = experiment(
        SMALL, {"name": "mine", "algorithm": ["elsewhere.py:Mine", "random"], "problem": "C"}, trials=2
    )
    source = """
        import random
        from unspoken.agents import Agent
        class Mine(Agent):
            def act(self, state): return random.randrange(2)
    """
    write(here / "own" / "mine.py", source)
    server = table.serve(settings)
    assert (
        "unspoken play seats/player-0.seat --agent mine=elsewhere.py:Mine\n  unspoken play seats/player-1.seat\n"
        in server.output()
    )
    empty_handed = table.play(0)
    assert (empty_handed.wait(60), "must bring its own code" in empty_handed.output()) == (1, True)
    succeed(server, table.play(0, "--agent", "mine=own/mine.py:Mine"), table.play(1))
    assert not list(here.glob("out/**/*.py"))
    assert [verdict.status for verdict in verify("out").verdicts] == ["not checked", "passed"]
    assert unspoken("verify", "out", "--agent", "mine/0=own/mine.py:Mine", cwd=here).returncode == 0

    server = table.ready(table.start("resume", "out", "--trials", 3, "--no-report"))
    changed = table.play(0, "--agent", "mine=zoo.py:Slow")
    assert (changed.wait(60), "has changed" in changed.output()) == (1, True)
    succeed(server, table.play(0, "--agent", "mine=own/mine.py:Mine"), table.play(1))
    settings["team"][0]["algorithm"][0] = "own/mine.py:Mine"
    assert as_if_local(here, settings | {"trials": 3})


def dial(context, seat):
    socket = context.socket(zmq.DEALER)
    socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = (
        seat[key].encode() for key in ("server_key", "public_key", "secret_key")
    )
    socket.connect(seat["address"])
    return socket


def test_intruders_and_junk_are_refused_while_the_game_goes_on(table, here):
    server = table.serve(LONG, "--pace", 30)
    players = table.play(0), table.play(1)
    wait_for(lambda: 'team "mucb-intervals"' in server.output())
    public, secret = (key.decode() for key in zmq.curve_keypair())
    intruders = {
        "does not know this seat's key": table.play(0, public_key=public, secret_key=secret),
        "seat 1 is taken": table.play(1),
        "this key is for seat 1, not seat 0": table.start(
            "play", write(here / "posing.seat", json.dumps(table.seat(1) | {"player": 0}))
        ),
    }
    context, rng = zmq.Context(), random.Random(0)
    plain, keyed = context.socket(zmq.DEALER), dial(context, table.seat(1))
    plain.connect(table.seat(0)["address"])
    plain.send(b"no handshake", zmq.NOBLOCK)
    for frames in (
        [b""],
        [rng.randbytes(99)],
        [b"a", b"b"],
        [msgpack.packb([1, 1, bytes(16), b"", -5, 2**63, "game", b""])],
        [bytes(2**20)],
    ):
        keyed.send_multipart(frames)
    for complaint, intruder in intruders.items():
        assert (intruder.wait(60), complaint in intruder.output()) == (1, True)
    context.destroy(linger=0)
    succeed(server, *players)
    assert "refused a stranger" in server.output()
    assert "starts again" not in server.output()
    assert as_if_local(here, LONG)


@pytest.mark.parametrize(
    ("kind", "data", "complaint"),
    [
        (
            "open",
            json.dumps({"group": 1, "team": "t", "algorithm": "zoo.py:Slow", "params": {}}),
            "neither built in nor given",
        ),
        ("open", "[" * 100_000, "expected a JSON object"),
    ],
    ids=["import", "junk"],
)
def test_a_server_cannot_make_a_seat_import_or_crash(kind, data, complaint, table, zoo, here):
    keyring = open_keyring(here / "seats", 1)
    with closing(ServerSocket(keyring, 1, lambda line: None)) as server_socket:
        write_seats(here / "seats", keyring, 1, f"tcp://127.0.0.1:{server_socket.port}")
        player = table.play(0)
        assert server_socket.wait(lambda: server_socket.seated(0), 60)
        claim = server_socket.seated(0)
        server_socket.send(
            claim, "open", json.dumps({"group": 0, "team": "t", "algorithm": "mucb", "params": {}}).encode()
        )
        server_socket.send(claim, "game", b"\xc1 not a message")
        assert server_socket.wait(lambda: len(claim.stream.inbox) == 2, 60)
        assert claim.stream.inbox[1].kind == "lost"
        server_socket.send(claim, kind, data.encode())
        assert server_socket.wait(lambda: player.poll() is not None, 60)
    assert (player.returncode, complaint in player.output().splitlines()[-1]) == (1, True)


def test_a_relay_that_drops_repeats_and_delays_changes_nothing(table, here):
    server = table.serve(GAME)
    with Relay(table.seat(0)["address"], delay=0.002, fault_chance=0.006, seed=3) as relay:
        succeed(server, table.play(0, address=relay.address), table.play(1))
    assert relay.faults >= 2
    assert as_if_local(here, GAME)


def test_a_seat_that_never_joins_is_named(table, here):
    server, player = table.serve(GAME, "--deadline", 5), table.play(0)
    assert (server.wait(60), player.wait(10)) == (1, 1)
    assert "player 1 did not join within 5 seconds" in server.output()
    assert load("out").status == "failed"


def test_a_remote_player_that_hangs_ends_only_its_team(table, zoo, here):
    team = {"name": "bad", "algorithm": "zoo.py:Breaks", "params": {"how": "hangs"}}
    server = table.serve(experiment(SMALL, team, "mucb"), "--deadline", 6)
    players = [table.play(player, "--agent", "bad=zoo.py:Breaks") for player in (0, 1)]
    assert [process.wait(90) for process in (server, *players)] == [1, 1, 1]
    assert "player 1 failed in round 7: it did not answer within 6 seconds" in server.output()
    assert [series.team for series in load("out")] == ["mucb"]


def test_killed_seats_and_servers_are_replaced_and_leave_no_orphan(table, here):
    server = table.serve(LONG, "--pace", 100)
    patient, doomed = table.play(0), table.play(1)
    wait_for(lambda: "problem B" in doomed.output())
    children = descendants(doomed.pid)
    doomed.kill()
    impatient = table.play(1, "--deadline", 3)
    wait_for(lambda: "starts again" in server.output() and "problem B" in impatient.output())
    children += descendants(impatient.pid)
    server.kill()
    assert (impatient.wait(30), "has been gone for 3 seconds" in impatient.output()) == (1, True)
    assert (len(children), any(map(command_line, children))) == (2, False)
    succeed(table.ready(table.start("resume", "out", "--no-report")), patient, table.play(1))
    assert as_if_local(here, LONG)


def test_ctrl_c_on_the_server_dismisses_the_players(table):
    server = table.serve(LONG, "--pace", 5)
    players = table.play(0), table.play(1)
    wait_for(lambda: all("problem B" in player.output() for player in players))
    server.send_signal(signal.SIGINT)
    assert [process.wait(20) for process in (server, *players)] == [130, 1, 1]
    assert server.output().splitlines()[-1].startswith("Interrupted.")


def test_a_player_that_imports_nothing_from_the_project(table, here):
    game = {"rounds": 40_000, "arms": [2, 2], "rewards": {"means": [0, 0, 0, 1], "scale": 0.1}, "latent": {"states": 3}}
    server = table.serve(experiment(game, {"name": "guests", "algorithm": "theirs:Player", "problem": "A"}))
    program = [sys.executable, Path(__file__).with_name("foreign_player.py")]
    succeed(server, *(table.start(f"seats/player-{player}.seat", "guests", program=program) for player in (0, 1)))
    assert load("out")["guests"].final_regret.tolist() == [30, 30, 30]


@pytest.fixture
def hosts():
    """Four network namespaces: the server's has a bridge, and each player's a link to it."""
    names = [f"unspoken-{secrets.token_hex(3)}-{host}" for host in range(4)]

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, capture_output=True)

    try:
        ip(f"netns add {names[0]}")
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"network namespaces need root and iproute2: {error}")
    try:
        ip(f"-n {names[0]} link add bridge type bridge")
        for host, name in enumerate(names):
            if host:
                ip(f"netns add {name}")
                ip(f"-n {names[0]} link add to{host} up master bridge type veth peer wire netns {name}")
            device = "wire" if host else "bridge"
            ip(f"-n {name} address add 10.77.0.{host + 1}/24 dev {device}")
            ip(f"-n {name} link set dev {device} up")
        yield [("ip", "netns", "exec", name) for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def test_four_machines_with_a_link_cut_and_restored(hosts, table, here):
    settings = LONG | {"arms": [2, 2, 2]}
    server = table.serve(
        settings, "--bind", "tcp://0.0.0.0:5555", "--advertise", "10.77.0.1", "--pace", 100, prefix=hosts[0]
    )
    players = [table.play(player, prefix=hosts[player + 1]) for player in range(3)]
    wait_for(lambda: all("problem B" in player.output() for player in players))
    subprocess.run([*hosts[0], "ip", "link", "set", "to2", "down"], check=True)
    wait_for(lambda: "player 1's link is down" in server.output())
    time.sleep(1)
    subprocess.run([*hosts[0], "ip", "link", "set", "to2", "up"], check=True)
    succeed(server, *players)
    assert all(text in server.output() for text in ("player 2 joined from 10.77.0.4", "player 1's link is back"))
    assert "starts again" not in server.output()
    assert as_if_local(here, settings)


@pytest.mark.parametrize(
    ("found", "ipv6", "bound"), [(["::1"], True, "tcp://[::1]:1"), (["::1", "127.0.0.1"], False, "tcp://127.0.0.1:1")]
)
def test_a_host_is_reached_over_ipv6_if_it_has_nothing_else(found, ipv6, bound, monkeypatch):
    answers = [(socket.AF_INET6 if ":" in number else socket.AF_INET, 1, 6, "", (number, 0)) for number in found]
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: answers)
    assert (needs_ipv6("tcp://server:1"), numeric_address("tcp://server:1")) == (ipv6, bound)
