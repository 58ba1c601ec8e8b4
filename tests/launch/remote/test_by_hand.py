"""A person in a seat, who types through a pipe."""

import subprocess

import pytest

from tests.launch.remote.room import Table, succeed
from tests.support import COLLISIONS, COMMAND, experiment, unspoken
from unspoken.launch import load, run, verify

GAME = {"rounds": 12, "trials": 1, "arms": [3, 2], "rewards": {"means": [0, 1, 2, 3, 4, 5], "scale": 0}}


def typed(folder, player, text):
    return unspoken("play", f"seats/player-{player}.seat", "--by-hand", cwd=folder, input=text)


def test_a_person_plays_beside_an_algorithm_and_sees_only_what_the_problem_shows(here):
    teams = [{"name": problem, "algorithm": "mucb", "problem": problem} for problem in "BC"]
    settings = experiment(GAME, *teams, trials=2)
    with Table(here) as room:
        server, other = room.serve(settings), room.play(1)
        person = typed(here, 0, "\nx\n3\n-1\n1x0\n 2 \n\n?\n1 X 10\n" + "2x99\n" * 3)
        succeed(server, other)
    assert person.returncode == 0, person.stderr
    _, first, _, hidden, _ = person.stdout.split("A new game begins")
    assert first.count("Your arms are 0 to 2.") == 5
    assert "round 0: you played 2, the team played 2,0, you got 4\n" in first
    assert "2,1             1        5" in first
    assert "round 0: you played 2, you got 4\n" in hidden
    assert "the team played" not in hidden
    assert "Seat 0 was played by hand" in server.output()
    assert load(here / "out")["B"].pulls[0, 0].reshape(3, 2).sum(axis=1).tolist() == [0, 10, 2]

    verification = verify(here / "out")
    assert [verdict.status for verdict in verification.verdicts] == ["played by hand", "passed"] * 2
    assert verification
    assert "Verified" not in str(verification)
    assert "2,?" in unspoken("trace", "out", "--team", "B", "--rounds", "0:2", cwd=here).stdout
    assert unspoken("watch", "out", cwd=here).returncode == 0
    again = run(settings, here / "again", reuse=here / "out", report=False, in_process=True)
    assert verify(again).verdicts[0].status == "passed"


def test_people_alone_collide_and_leave_nothing_to_verify(here):
    settings = experiment(COLLISIONS, "mctopm", arms={"players": 2, "each": 9}, rounds=3, trials=1)
    with Table(here) as room:
        server = room.serve(settings)
        command = [*COMMAND, "play", "seats/player-1.seat", "--by-hand"]
        other = room.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
        room.callback(other.kill)
        other.stdin.write(b"4x3\n")
        other.stdin.flush()
        person = typed(here, 0, "4\n5x2\n")
        succeed(server)
        assert other.wait(30) == 0  # with its input still open
    assert "You are one of 2" in person.stdout
    assert person.stdout.count("you collided, you got 0") == 1
    assert not verify(here / "out")


@pytest.mark.parametrize(("text", "message"), [("0\n", "the input has ended"), ("0\nq\n", "You left")])
def test_a_person_who_leaves_frees_the_seat_for_an_algorithm(text, message, here):
    with Table(here) as room:
        server, other = room.serve(experiment(GAME, "mucb")), room.play(1)
        person = typed(here, 0, text)
        assert message in person.stdout + person.stderr
        succeed(server, other, room.play(0))
    assert {verdict.status for verdict in verify(here / "out").verdicts} == {"passed"}
