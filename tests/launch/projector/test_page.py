"""The live page and the replay, in a real browser."""

import csv
import json
import re
import socket
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.launch.projector.browser import LAPTOP, OLD_PROJECTOR, PROJECTOR, chromium, overflowing, visiting
from tests.launch.remote.room import Table, succeed
from tests.support import COLLISIONS, FIGURE_1, digests, experiment, play, unspoken, wait_for
from unspoken.launch import load, run

MARKUP = '</script><img src=x onerror=alert(1)>"&amp;'
GAME = {"rounds": 150, "trials": 1, "arms": [2, 2], "rewards": {"means": [0.1, 0.2, 0.3, 0.9], "scale": 0.05}}
TEAMS = {"name": MARKUP, "algorithm": "mucb-intervals"}, {"name": "second", "algorithm": "mucb", "problem": "C"}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def url_of(server):
    return re.search(r"http://\S+", server.output())[0]


def status_of(url, command=None):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, command, 10) as answer:
            return answer.status
    except urllib.error.HTTPError as error:
        return error.code


def film_in(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_a_presenter_pauses_steps_and_paces_the_game_without_changing_it(browser, here):
    settings = experiment(GAME, *TEAMS)
    with Table(here) as room:
        server = room.serve(settings, "--web")
        with visiting(browser, url_of(server)) as page:
            expect(page.locator("#banner")).to_have_text("0 of 2 seats taken")
            expect(page.locator(".cell")).to_have_text(["0.10", "0.20", "0.30", "0.90"])
            page.click("#play")
            page.check("#stops")
            seats = [room.play(player) for player in range(2)]
            expect(page.locator("#banner")).to_have_text("About to begin")
            expect(page.locator("#team")).to_have_text(f"Team “{MARKUP}”")
            expect(page.locator(".cell.best")).to_have_text("0.90")

            for round, picks in enumerate(["00", "01", "10", "11"]):
                page.keyboard.press("ArrowRight")
                expect(page.locator("#round")).to_have_text(f"round {round}")
                expect(page.locator(".player b")).to_have_text([re.compile(f"arm {arm} → ") for arm in picks])
            page.click("#step")
            expect(page.locator("#banner")).to_contain_text("Signal by player")
            time.sleep(0.3)
            expect(page.locator("#round")).to_have_text("round 4")

            for _ in range(4):
                page.click("#faster")
            expect(page.locator("#rate")).to_have_text("500 rounds a second")
            page.keyboard.press(" ")
            expect(page.locator("#round")).to_have_text("round 149")
            expect(page.locator("#play")).to_have_text("Play")  # it has paused between the games
            assert not overflowing(page)
            page.click("#play")
            expect(page.locator("#notes")).to_contain_text("The run is over")
            legend = page.locator("#legend span").all_text_contents()
            assert page.locator("#chart path:not(.axes)").count() == 2
        succeed(server, *seats)
    served = load(here / "out")
    assert digests(served) == digests(play(settings, in_process=True))
    assert legend[::2] == [f"B: {MARKUP}", "C: second"]
    assert list(map(float, legend[1::2])) == pytest.approx([series.final_regret[0] for series in served], rel=0.01)


def test_a_late_answer_does_not_undo_what_the_presenter_has_just_set(browser, here):
    with Table(here) as room, visiting(browser, url_of(room.serve(experiment(GAME, "mucb"), "--web"))) as page:
        expect(page.locator("#banner")).to_have_text("0 of 2 seats taken")
        held = []
        page.route(re.compile("/(film|control)$"), lambda route: held.append(route))
        wait_for(lambda: page.wait_for_timeout(10) or held)
        page.check("#stops")
        page.click("#play")
        held.pop().continue_()  # the poll that was under way, which knows of neither
        wait_for(lambda: page.wait_for_timeout(10) or held)
        assert held[0].request.url.endswith("/control")
        assert page.is_checked("#stops")
        assert page.text_content("#play") == "Play"
        page.unroute_all(behavior="ignoreErrors")


def test_the_page_needs_its_secret_and_stalled_browsers_hold_nothing_up(here):
    with Table(here) as room:
        server = room.serve(experiment(GAME, "mucb"), "--web", "--pace", "2000")
        url, address = url_of(server), urlsplit(url_of(server))
        assert address.hostname == "127.0.0.1"
        root = f"http://{address.netloc}/"
        assert [status_of(where) for where in (url, f"{url}film", root, f"{root}film", f"{url[:-2]}/film")] == [
            *[200] * 2,
            *[404] * 3,
        ]
        assert status_of(f"{root}control", b'{"paused": true}') == 404
        for command in (b'{"rate": NaN}', b'{"rate": "fast"}', b'{"other": 1}', b"[", b""):
            assert status_of(f"{url}control", command) == 400
        for half in range(8):
            stalled = room.enter_context(socket.create_connection(("127.0.0.1", address.port)))
            stalled.sendall(f"GET {address.path} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 50 if half % 2 else b"GET /")
        assert status_of(f"{url}film") == 200
        succeed(server, room.play(0), room.play(1))


@pytest.mark.parametrize("address", ["8000", "localhost", "localhost:x", "http://localhost:80"])
def test_a_bad_address_for_the_page_is_named(address, here):
    finished = unspoken("serve", "classroom", "--web-bind", address, cwd=here)
    assert (finished.returncode, list(here.iterdir())) == (2, [])
    assert "HOST:PORT" in finished.stderr


def test_a_replay_has_a_slider_and_each_players_own_view(browser, here):
    results = run(experiment(GAME, *TEAMS), here / "out", report=False, in_process=True)
    assert unspoken("watch", "out", "--out", "b.html", cwd=here).returncode == 0
    assert unspoken("watch", "out", "--team", "second", cwd=here).returncode == 0
    traced = unspoken("trace", "out", "--team", "second", "--rounds", "9:10", cwd=here).stdout.split("\n")[-2].split()

    with visiting(browser, (here / "b.html").as_uri(), LAPTOP) as page:
        assert page.text_content("#team") == f"Team “{MARKUP}”"
        page.fill("#slider", "4")
        assert page.text_content("#banner").startswith("Signal by player")
        page.select_option("#view", "1")
        assert page.locator("#history th").all_text_contents() == ["round", "my pick", "all picks", "my reward"]
        page.click("#play")
        expect(page.locator("#round")).not_to_have_text("round 4")

    with visiting(browser, (here / "out" / "watch-team-1-trial-0.html").as_uri()) as page:
        page.fill("#slider", "10")
        page.click("#back")
        picks, rewards = traced[4].split(","), map(float, traced[5:7])
        cards = [f"arm {pick} → {reward:.2f}" for pick, reward in zip(picks, rewards, strict=True)]
        assert page.locator(".player b").all_text_contents() == cards
        page.select_option("#view", "0")
        assert page.locator(".player b").all_text_contents() == cards[:1]
        assert page.locator(".cell b").all_text_contents() == ["?"] * 4
        assert page.locator(".best, .played, #chart:visible, #legend:visible, #strip:visible").count() == 0
        assert page.locator("#history th").all_text_contents() == ["round", "my pick", "my reward"]
    frames, series = film_in(here / "out" / "watch-team-1-trial-0.html")["frames"], results["second"]
    assert sum(frame["event"] == "miscoordination" for frame in frames) == series.disagreements[0, -1]


@pytest.mark.parametrize(
    ("game", "algorithm", "cells"),
    [
        (GAME | {"arms": [2] * 6, "rewards": {"means": "uniform", "scale": 0.1}}, "mucb", 64),
        (GAME | {"arms": [4] * 4, "rewards": {"means": "uniform", "scale": 0.1}}, "mdsee", 12),
        (FIGURE_1, "captain", 27),
        (COLLISIONS | {"arms": {"players": 4, "each": 9}}, "mctopm", 9),
    ],
    ids=["six players", "many joint arms", "latent", "collisions"],
)
def test_other_games_fit_every_screen(game, algorithm, cells, browser, here):
    (series,) = run(experiment(game, algorithm, rounds=60, trials=1), here / "out", report=False, in_process=True)
    assert unspoken("watch", "out", "--out", "film.html", cwd=here).returncode == 0
    with visiting(browser, (here / "film.html").as_uri()) as page:
        page.fill("#slider", "59")
        assert page.locator(".cell").count() == cells
        assert page.locator(".cell.best").count() == (4 if "collisions" in game else 1)
        assert page.locator(".cell.played").count() >= 1
        for width, height in (PROJECTOR, OLD_PROJECTOR, LAPTOP):
            page.set_viewport_size({"width": width, "height": height})
            wait_for(lambda: not overflowing(page), 5)
    assert film_in(here / "film.html")["frames"][-1]["regret"] == pytest.approx(series.final_regret[0], rel=1e-4)


def test_a_long_trial_shows_a_window_in_a_file_of_bounded_size(here):
    run(experiment(FIGURE_1, "captain", rounds=40_000, trials=2), here / "out", report=False, in_process=True)
    finished = unspoken("watch", "out", "--trial", 1, "--rounds", "39_000:", "--out", "late.html", cwd=here)
    assert "rounds 39,000 to 39,999 of 40,000" in finished.stdout
    assert (here / "late.html").stat().st_size < 300_000
    saved = list(csv.DictReader((here / "out" / "trials.csv").read_text().splitlines()))[1]
    assert film_in(here / "late.html")["frames"][-1]["regret"] == pytest.approx(float(saved["regret"]), rel=1e-4)
    for arguments, message in [(("--rounds", "0:20000"), "1 to 10,000 rounds"), (("--out", "out/trials.csv"), ".html")]:
        refused = unspoken("watch", "out", *arguments, cwd=here)
        assert refused.returncode == 2
        assert message in refused.stderr
