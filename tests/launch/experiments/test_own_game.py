"""A user's own game: nested means, means from a function, and scipy's laws."""

import sys

import numpy as np
import pytest
import scipy.stats

from tests.support import COLLISIONS, SMALL, digests, experiment, play, write
from unspoken.environment.world.noise import Pareto, Student, derive_tails
from unspoken.environment.world.scipy_law import ScipyLaw
from unspoken.launch import InputError, load, report, resume, run, verify
from unspoken.launch.experiments.study import read_study

MEANS = """
import pathlib
import numpy as np

def beta(rng, shape):
    with open("calls", "a") as calls:
        calls.write(f"{shape}\\n")
    return rng.beta(2, 5, shape)
"""


def with_rewards(game=SMALL, team="mucb", **rewards):
    return experiment(game, team, rewards=game["rewards"] | rewards)


@pytest.mark.parametrize(
    ("shape", "latent"), [((2, 3), None), ((2, 2, 3), {"states": 4}), ((2, 3), {"states": 2}), ((1, 2, 3), None)]
)
def test_nested_means_play_as_flat_ones_do(shape, latent):
    means, game = np.random.default_rng(0).random(shape), SMALL | {"latent": latent}
    nested, flat = (play(with_rewards(game, means=each), in_process=True) for each in (means, means.reshape(-1, 6)))
    assert digests(nested) == digests(flat)


def test_drawn_means_are_stored_so_only_more_trials_run_the_function(here):
    write(here / "means.py", MEANS)
    settings = with_rewards(means="means.py:beta") | {"sweep": {"arms": [[2, 3], [4]]}}
    run(settings | {"trials": 2}, "out", report=False)
    assert set((here / "calls").read_text().splitlines()) == {"(2, 3)", "(4,)"}
    extended = resume("out", trials=3, report=False)
    assert (
        digests(extended)
        == digests(play(settings, in_process=True))
        == digests(play("out/experiment.toml", in_process=True))
    )
    (here / "calls").unlink()
    assert verify(load("out"))
    report("out")
    assert not (here / "calls").exists()
    np.save(next(here.glob("out/record/means/*")), np.zeros((2, 1, 6)))
    assert "Damaged record" in str(verify("out"))


@pytest.mark.parametrize(
    ("game", "team", "shape"),
    [
        (SMALL | {"latent": {"states": 3, "clusters": 2}}, "multiple-k-ucb", (2, 2, 3)),
        (COLLISIONS | {"rounds": 50}, "musical-chairs", (9,)),
        (COLLISIONS | {"rounds": 50, "collisions": {"per_player": True}}, "beacon", (3, 9)),
    ],
)
def test_a_function_from_a_script_is_asked_for_the_games_shape(game, team, shape, here):
    table = np.random.default_rng(1).random(shape)
    drawn = run(
        with_rewards(game, team, means=lambda rng, asked: table.reshape(asked)), "out", report=False, in_process=True
    )
    assert digests(drawn) == digests(play(with_rewards(game, team, means=table), in_process=True))
    assert digests(drawn) == digests(play("out/experiment.toml", in_process=True))


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("1 / 0", r"(?s)mine\(rng, \(2, 3\)\) failed.*means.py.*ZeroDivisionError"),
        ("rng.random(6)", r"the shape that it is given, \(2, 3\), not \(6,\)"),
        ("None", "must return an array of numbers, not None"),
        ("[[1], [1, 2]]", "must return an array of numbers"),
        ("np.full(shape, np.nan if rng.random() < 0.2 else 0)", "returned NaN"),
        ("np.random.random(shape)", "must take all its randomness from that"),
        ("exit()", "SystemExit|NameError"),
    ],
)
def test_a_faulty_function_is_named_before_anything_is_played(body, complaint, here):
    write(here / "means.py", f"import numpy as np\ndef mine(rng, shape): return {body}")
    with pytest.raises(InputError, match=complaint):
        run(with_rewards(means="means.py:mine") | {"trials": 50})
    assert not (here / "results").exists()


def test_a_function_that_has_changed_its_answer_cannot_extend_a_run(here):
    write(here / "means.py", "import numpy as np\ndef read(rng, shape): return np.loadtxt('means.txt')")
    np.savetxt("means.txt", np.eye(2, 3))
    run(with_rewards(means="means.py:read"), "out", report=False, in_process=True)
    np.savetxt("means.txt", np.ones((2, 3)))
    with pytest.raises(InputError, match="no longer gives the means"):
        resume("out", trials=4)


@pytest.mark.parametrize(
    ("name", "shapes", "index"), [("levy_stable", (1.5, 0), 1.5), ("zipf", (2.1,), 1.1), ("lognorm", (2,), np.inf)]
)
def test_the_tail_index_of_awkward_laws(name, shapes, index):
    assert ScipyLaw(name, shapes).tail_index == pytest.approx(index, abs=0.06)


def test_players_cannot_be_given_the_functions_file(here):
    write(here / "means.py", MEANS)
    with pytest.raises(InputError, match="must stay hidden"):
        run(with_rewards(team={"algorithm": "mucb", "files": ["means.py"]}, means="means.py:beta"))


@pytest.mark.parametrize(("name", "ours"), [("t", Student(2.5)), ("t", Student(5)), ("pareto", Pareto(1.8))])
def test_players_are_told_of_a_scipy_law_what_they_are_of_ours(name, ours):
    assert derive_tails(ScipyLaw(name, (ours.shape,)), 0.5) == pytest.approx(derive_tails(ours, 0.5), rel=1e-3)


@pytest.mark.parametrize(("name", "shapes"), [("gamma", (2,)), ("laplace", ()), ("poisson", (3,)), ("beta", (2, 5))])
def test_a_scipy_law_is_centred_and_a_shorter_draw_is_a_prefix(name, shapes):
    law, variance = ScipyLaw(name, shapes), getattr(scipy.stats, name)(*shapes).var()
    long, short = (law.draw(np.random.default_rng(0), count) for count in (40_000, 7001))
    assert np.array_equal(long[:7001], short)
    assert (long.mean() / variance**0.5, long.var() / variance) == pytest.approx((0, 1), abs=0.04)
    assert derive_tails(law, 2) == pytest.approx((2 * variance**0.5, 1, 4 * variance))


def test_a_run_with_a_scipy_law_verifies(here):
    assert verify(run(with_rewards(noise="scipy:gamma", shapes=[2]), "out", report=False))


@pytest.mark.parametrize(
    ("rewards", "complaint"),
    [
        ({"noise": "scipy:cauchy"}, "has no mean"),
        ({"noise": "scipy:pareto", "shapes": [0.9]}, "has no mean"),
        ({"noise": "scipy:t", "shapes": [1]}, "has no mean"),
        ({"noise": "scipy:gama", "shapes": [1]}, "Did you mean `gamma`"),
        ({"noise": "scipy:multivariate_normal"}, "no law `multivariate_normal` of one variable"),
        ({"noise": "scipy:beta", "shapes": [1]}, r"takes shapes = \[a, b\]"),
        ({"noise": "scipy:gamma", "shapes": [-1]}, "outside its range"),
        ({"noise": "scipy:gamma", "shape": 2}, "its own go in shapes"),
        ({"shapes": [2]}, "applies only to noise"),
        ({"means": [[1, 2], [3, 4], [5, 6]]}, r"nested in the shape \[2, 3\]; found the shape \[3, 2\]"),
        ({"means": [[1, 2, 3], [4]]}, "lists of unequal lengths"),
        ({"means": [[[1, "x"]]]}, "entry 0 entry 0 entry 1 must be a number"),
    ],
)
def test_bad_laws_and_lists_are_named(rewards, complaint):
    with pytest.raises(InputError, match=complaint):
        read_study(with_rewards(**rewards))


def test_without_scipy_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.stats", None)
    with pytest.raises(InputError, match=r"\[scipy\]"):
        read_study(with_rewards(noise="scipy:laplace"))
