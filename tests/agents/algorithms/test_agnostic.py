"""The algorithms that learn their clusters, and the estimators beneath them."""

import numpy as np
import pytest

from tests.agents.algorithms.test_latent import game_of, late_regret
from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.support import FIGURE_1, digests, experiment, play
from unspoken.agents import Briefing, RefusalError, Script, pull
from unspoken.agents.algorithms.latent.agnostic_c import AgnosticC
from unspoken.agents.estimators import ClippedMeans, Clustering
from unspoken.launch import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALGORITHMS = ["agnostic-a", "agnostic-b", "agnostic-c"]
SMALLER = FIGURE_1 | {"rounds": 60_000, "arms": [3, 3], "latent": {"states": 18, "clusters": 2}}
STUDENT = {"means": "uniform", "noise": "student", "shape": 3, "scale": 0.2 / 3**0.5}


def teams(knows, algorithms=ALGORITHMS):
    return [{"algorithm": name, "knows": knows} for name in algorithms]


# Each threshold is today's mean and three of its standard errors.
@pytest.mark.parametrize(
    ("knows", "changes", "most"),
    [
        ("nothing", {}, [93, 221, 830]),
        ("count", {"rewards": STUDENT}, [113, 202, 641]),
        ({"error": 0.05}, {}, [89, 156, 869]),
        ({"error": 3}, {}, [79, 303, 950]),
        ("means", {}, [13, 31, 48]),
    ],
)
def test_regret_is_no_worse_than_today(knows, changes, most):
    results = play(experiment(SMALLER | changes, *teams(knows), trials=6), in_process=True)
    assert np.less([series.final_regret.mean() for series in results], most).all()


@pytest.mark.parametrize("seed", range(7))
def test_orders_play_as_lockstep_does_on_random_games(seed):
    knows = ["nothing", "means", {"error": 0.2}][seed % 3]
    game = random_game(seed, latent=True) | {"rounds": 1100}  # long enough for a vote
    assert_lockstep_agrees(experiment(game, *teams(knows), trials=2), group_size=2)


@pytest.mark.parametrize("arms", [[1], [1, 1], [3], [1, 2, 2]])
@pytest.mark.parametrize("knows", ["nothing", "means", {"error": 0.3}])
def test_noiseless_and_degenerate_games_are_soon_solved(arms, knows):
    game = FIGURE_1 | {"rounds": 6000, "arms": arms, "latent": {"states": 5, "clusters": 3}}
    for series in play(experiment(game, *teams(knows), rewards={"means": "uniform", "scale": 0}), in_process=True):
        assert not late_regret(series).any()


def test_shifting_and_scaling_rewards_changes_little():
    means = np.random.default_rng(1).integers(0, 64, (3, 4)) / 64
    plain, scaled, shifted = (
        play(experiment(game_of((means * by + shift).tolist(), by / 4), *teams("nothing")), in_process=True)
        for by, shift in [(1, 0), (2**-10, 0), (1, 10**6)]
    )
    assert digests(plain) == digests(scaled)
    for one, other in zip(plain, shifted, strict=True):
        assert other.final_regret.mean() < 1.2 * one.final_regret.mean()


def test_tied_arms_and_an_arm_that_only_one_state_gains_from_are_found():
    common = [0.8, 0.1, 0.2, 0.8, 0.3, 0.2]
    game = game_of([common, [*common[:5], 1.4]], 0.2, arms=[2, 3], rounds=50_000, assignment=[0] * 9 + [1])
    for series in play(experiment(game, *teams("nothing", ALGORITHMS[1:]), trials=5), in_process=True):
        assert late_regret(series).max() < 100  # missing the arm would cost 1,500


def test_the_heaviest_tails_are_learnt_too():
    rewards = {"means": [0.1, 0.3, 0.5, 0.9], "noise": "pareto", "shape": 1.3, "scale": 0.1}
    results = play(
        experiment({"rounds": 30_000, "arms": [2, 2], "rewards": rewards}, *ALGORITHMS, trials=6), in_process=True
    )
    assert np.less([series.final_regret.mean() for series in results], [51, 47, 92]).all()


def test_c_raises_no_late_objection_to_a_tied_arm():
    game = {"rounds": 100_000, "arms": [2, 2], "rewards": {"means": [0.9, 0.1, 0.1, 0.9], "scale": 0.3}}
    (series,) = play(experiment(game, "agnostic-c", trials=10), in_process=True)
    assert not late_regret(series).any()


def test_a_clustering_ignores_means_without_a_count_and_refuses_what_it_cannot_use():
    briefing = Briefing(0, (2,), 1000, "A", 1, None, None, 0.1, 1.0, 0.01, 1, 1)
    assert Clustering(briefing).place(0, [9, 0], [1, np.nan]).means[0] == pytest.approx(1)
    for options, data, message in [
        ({"gamma": -1}, (), "`gamma` must be"),
        ({"told": [0, 1]}, (), "of shape .clusters, 2."),
        ({}, ([1], [1]), "each of the 2 joint arms"),
        ({}, ([1, 1], [1, np.nan]), "a finite mean"),
    ]:
        with pytest.raises(RefusalError, match=message):
            Clustering(briefing, **options).place(0, *data)


def test_followers_read_every_message():
    (series,) = play(experiment(SMALLER, *teams("nothing", ["agnostic-b"]), arms=[2, 4, 1, 3]), in_process=True)
    assert series.signals[:, -1].all()
    assert not series.miscoordination.any()


class Doubter(AgnosticC):
    """Player 0 alone finds the told means wrong."""

    def play(self, state):
        if self.briefing.player == 0:
            self.votes.hint.refit = lambda newcomer=None: setattr(self.votes.hint, "doubt", np.inf)
        return super().play(state)

    def learn(self, state, visits):
        self.record(f"visits {state}", vars(self).setdefault(f"began {state}", visits))
        return super().learn(state, visits)


def test_one_objection_makes_all_players_start_learning_at_the_same_visit():
    (series,) = play(experiment(SMALLER, Doubter, rounds=20_000), in_process=True)
    assert len(series.metrics) == 18
    for visits in series.metrics.values():
        assert np.array_equal(visits[0, :, -1], visits[1, :, -1])


class Stray(AgnosticC):
    """Player 0 first ends on a wrong arm."""

    def learn(self, state, visits):
        joint_arm, *rest = yield from super().learn(state, visits)
        return 0 if self.briefing.player == 0 and not visits else joint_arm, *rest


def test_players_who_ended_on_different_arms_start_over():
    (series,) = play(experiment(game_of([[0.1, 0.2, 0.1, 0.9]], 0.2), *teams("nothing", [Stray])), in_process=True)
    assert series.miscoordination[:, -1].min() > 30
    assert not late_regret(series).any()


def test_states_are_sorted_and_pooled_by_the_normal_model():
    briefing = Briefing(0, (3,), 1000, "A", 4, None, None, 0.1, 1.0, 0.01, 1, 1)
    clustering, counts = Clustering(briefing), np.full(3, 100.0)
    for state, means in enumerate([[0, 1, 2], [2, 1, 0], [0.01, 1, 2], [2, 1.02, 0]]):
        belief = clustering.place(state, counts, np.array(means, float))
    assert clustering.cluster_of.tolist() == [0, 1, 0, 1]
    assert belief.means == pytest.approx([2, 1.01, 0], abs=1e-3)
    assert belief.errors == pytest.approx([0.1 / 200**0.5] * 3, rel=1e-3)


@pytest.mark.parametrize(("offset", "error"), [(0, 0), (0.1, 0.04)])
def test_the_error_of_told_means_is_learnt(offset, error):
    told = np.arange(12.0)[None]
    clustering = Clustering(Briefing(0, (12,), 1000, "A", 1, 1, told, 0.1, 1.0, 0.01, 1, 1), told)
    clustering.place(0, np.full(12, 4.0), told[0] + offset * (-1) ** told[0])
    clustering.refit()
    assert clustering.error == pytest.approx(error, abs=1e-9)


def test_clipped_means_follow_their_definition():
    class Library(Script):
        def play(self, state):
            rewards = ClippedMeans(self)
            for times in (2, 7, 200):
                yield pull([0, 1], times, into=rewards)
            self.record("mean", rewards.means[1])
            return 0

    class Definition(Script):
        def play(self, state):
            rewards = (yield pull([0, 1], 209)).rewards[:, 1]
            power = 1 + self.briefing.epsilon
            room = self.briefing.v ** (1 / power) * (3 + np.repeat([2, 9], [9, 200]) ** 0.5)
            centre = np.median(rewards[:3])
            self.record("mean", rewards.clip(centre - room, centre + room).mean())
            self.record("plain", rewards.mean())
            return 0

    game = {"rounds": 500, "arms": [2], "rewards": {"means": [0, 5], "noise": "student", "shape": 1.5, "scale": 1}}
    library, definition = play(experiment(game, Library, Definition, trials=10), in_process=True)
    found, expected, plain = (
        one.metrics[name][..., -1] for one, name in [(library, "mean"), (definition, "mean"), (definition, "plain")]
    )
    assert np.allclose(found, expected)
    assert not np.allclose(found, plain)


def test_a_rough_pull_ends_early_in_a_round_that_other_states_share():
    class Rough(Script):
        def play(self, state):
            yield pull(0, 100)
            seen = yield pull(0, 400, roughly=True)
            self.record(f"visits {state}", seen.visits)
            self.record(f"round {state}", seen.round)
            return 0

    game = game_of([[0.1, 0.2]] * 8, 0.1, arms=[2], rounds=6000)
    (series,) = play(experiment(game, Rough), in_process=True)
    visits, rounds = (
        np.array([series.metrics[f"{name} {s}"][..., -1] for s in range(8)]) for name in ("visits", "round")
    )
    assert 200 < visits.min() <= visits.max() <= 400
    assert not (rounds[visits < 400] % 256).any()
    assert (visits < 400).mean() > 0.5


def test_b_is_refused_where_actions_are_hidden():
    with pytest.raises(InputError, match="needs to see the joint action"):
        play(experiment(SMALLER, {"algorithm": "agnostic-b", "problem": "C"}))


PAPERS = ["multiple-k-intervals-a", "multiple-k-intervals-b", "multiple-k-ucb", "multiple-k-mdsee"]


@pytest.mark.parametrize(
    "params",
    [{"estimator": "catoni"}, {"estimator": "median-of-means"}, {"estimator": "truncated", "mean_bound": 1, "c": 0.3}],
    ids=lambda params: params["estimator"],
)
def test_the_papers_latent_algorithms_play_as_lockstep_does_with_any_estimator(params):
    game = random_game(2, latent=True) | {"arms": [2, 2], "latent": {"states": 2, "clusters": 3}}
    robust = [{"algorithm": name, "params": params | {"gamma": 0.3}} for name in PAPERS]
    assert_lockstep_agrees(experiment(game, *robust, trials=2))


def test_a_robust_estimator_spares_the_papers_algorithm_its_wrong_removals():
    robust = {"name": "robust", "algorithm": PAPERS[1], "params": {"estimator": "catoni"}}
    game = SMALLER | {"rewards": {"means": "uniform", "noise": "spike", "probability": 0.01, "scale": -2}}
    plain, robust = play(experiment(game, PAPERS[1], robust, trials=4), in_process=True)
    assert not late_regret(robust).any()
    assert late_regret(plain).mean() > 100


def test_mdsee_explores_until_its_estimator_has_something_to_say():
    team = {"algorithm": "multiple-k-mdsee", "params": {"estimator": "median-of-means", "exploration": 1}}
    (series,) = play(experiment(game_of([[0.1, 0.2, 0.1, 0.9]], 0.2), team), in_process=True)
    assert series.optimal[:, -1].min() > 0.8 * 20_000


@pytest.mark.parametrize(
    ("knows", "pinned"), [("nothing", "3aead306 0a0bc10c bb685bfa"), ({"error": 0.05}, "717c7307 68b393ef eb139f87")]
)
def test_they_keep_their_digests_so_that_stored_runs_verify(knows, pinned):
    settings = experiment(SMALLER, *teams(knows), rounds=5000, trials=1, rewards=STUDENT | {"shape": 2.5})
    assert [series.digests[0][:8] for series in play(settings, in_process=True)] == pinned.split()
