import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from tests.support import HEAVY, LATENT, SMALL, experiment, unspoken
from unspoken.agents import Agent
from unspoken.launch import TeamError, run
from unspoken.launch.experiments.study import read_study
from unspoken.launch.reporting.bounds import bounds, heavy_tailed_bound, latent_bound
from unspoken.launch.reporting.figures import plots
from unspoken.launch.reporting.statistics import comparisons, margin, student_quantile

AWKWARD = ["<script>alert(1)</script>", r"_cost $\frac$ [bold]&", "=HYPERLINK(1)"]


def test_the_page_is_self_contained_and_names_stay_text(here):
    teams = [{"name": name, "algorithm": "multiple-k-intervals-b"} for name in AWKWARD]
    game = LATENT | {"rounds": 500, "latent": {"states": 3, "nature": "chaser"}}
    run(experiment(game, *teams), "out", report=False, in_process=True)
    assert unspoken("report", "out", cwd=here).returncode == 0
    page = (here / "out" / "report.html").read_text()
    assert "<script" not in page
    assert all(text in page for text in ("&lt;script&gt;", "Nature is adaptive", "Not isolated", "Paired comparisons"))
    images = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(images) == 8
    for image in images:
        drawing = ElementTree.fromstring(base64.b64decode(image.removeprefix("data:image/svg+xml;base64,")))
        assert set(AWKWARD) <= {element.text for element in drawing.iter()}
    assert len(list(here.glob("out/figures/*"))) == 24
    assert (here / "out" / "regret.png").read_bytes() == (here / "out" / "figures" / "regret.png").read_bytes()


@pytest.mark.filterwarnings("error")
def test_a_single_trial_with_no_regret_is_drawn_without_a_warning(here):
    results = run(experiment(SMALL, "mucb", "mucb-intervals", rounds=1, trials=1, arms=[1]), in_process=True)
    assert (results.path / "regret.png").stat().st_size > 5000


def test_a_sweep_has_a_panel_for_each_value_of_its_second_key(here):
    sweep = {"rewards.scale": [0.1, 0.3, 0.2], "arms": [[2], [2, 2]]}
    results = run(experiment(SMALL, "mucb", sweep=sweep), report=False, in_process=True)
    assert next(plots(results)).name == "sweep"
    first, second = results.figure("sweep").axes
    assert (first.get_title(), second.get_title()) == ("arms = [2]", "arms = [2, 2]")
    means = [
        results.select("mucb", {"rewards.scale": scale, "arms": [2, 2]}).final_regret.mean()
        for scale in (0.1, 0.2, 0.3)
    ]
    assert second.lines[0].get_xydata().T.tolist() == [[0.1, 0.2, 0.3], means]


def test_a_sweeps_bars_stop_at_no_regret(here):
    settings = experiment(SMALL, "random", trials=2, sweep={"rounds": [10, 20]})
    results = run(settings, report=False, in_process=True)
    lows = [series.final_regret.mean() - margin(series.final_regret) for series in results]
    assert min(lows) < 0
    (bars,) = results.figure("sweep").axes[0].collections
    assert [low for (_, low), _ in bars.get_segments()] == pytest.approx(np.maximum(lows, 0))


@pytest.mark.parametrize("freedom", [1, 2, 9, 99, 99_999])
def test_student_quantiles(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_comparisons_are_paired(here):
    results = run(experiment(SMALL, "mucb", "random", trials=8), report=False, in_process=True)
    (pair,) = comparisons(results)
    expected = stats.ttest_rel(results["mucb"].final_regret, results["random"].final_regret).confidence_interval()
    assert (pair.difference - pair.margin, pair.difference + pair.margin) == pytest.approx(expected, rel=1e-4)
    assert pair.lower == "mucb"


def test_the_theorems_formulas():
    assert latent_bound(10**6, 50, 4) == pytest.approx(841_443, abs=1)
    # 2·16·4²·2·ln 100·(2 + 4) + 2·3·0.75
    assert heavy_tailed_bound(100, 3, np.array([0, 0.5, 0.25]), 1, 2, 16) == pytest.approx(28_298.7, abs=0.1)


@pytest.mark.parametrize(
    ("game", "algorithm", "params", "objection"),
    [
        (LATENT, "multiple-k-intervals-a", {"sigma": 1}, None),
        (LATENT, "multiple-k-intervals-b", {"sigma": 1}, None),
        (LATENT, "multiple-k-intervals-b", {}, "sigma = 1"),
        (HEAVY, "mrucb-intervals", {"estimator": "truncated", "mean_bound": 1}, None),
        (HEAVY, "mrucb-intervals", {"estimator": "truncated", "mean_bound": 0, "c": 1}, "c ≥ 64 and that mean_bound"),
    ],
)
def test_a_bound_is_shown_only_where_its_assumptions_hold(game, algorithm, params, objection, here):
    results = run(
        experiment(game, {"algorithm": algorithm, "params": params}, rounds=2000), report=False, in_process=True
    )
    (bound,) = bounds(results, read_study(results.path / "experiment.toml"))
    if objection:
        assert (bound.value, objection in bound.note) == (None, True)
    else:
        assert bound.value > results.series[0].final_regret.max()


def test_every_panel_of_a_large_sweep_is_drawn_and_each_points_tails_are_shown(here, monkeypatch):
    monkeypatch.setattr("unspoken.launch.reporting.sweep_figure.MAX_PANELS", 2)
    monkeypatch.setattr("unspoken.launch.reporting.canvas.MAX_PANELS", 1)
    sweep = {"rounds": [5], "rewards.scale": [0.1, 0.2, 0.3]}
    results = run(experiment(SMALL, "random", sweep=sweep), in_process=True)
    titles = [axes.get_title() for name in ("sweep", "sweep-2") for axes in results.figure(name).axes]
    assert titles == [f"noise scale = {scale}" for scale in (0.1, 0.2, 0.3)]
    assert results.figure("regret").get_supxlabel() == "The first 1 of 3 sweep points"
    assert re.search(
        r"rewards.scale = 0.3<.*>random<.*>0.3<.*>1<.*>0.09<", (results.path / "report.html").read_text(), re.DOTALL
    )


def test_no_figure_takes_the_rest_with_it(zoo, here, monkeypatch, caplog):
    class Extreme(Agent):
        def act(self, state):
            for name, value in (("infinite", np.inf), ("none", np.nan), ("huge", 1e308 * (-1) ** self.briefing.player)):
                self.record(name, value)
            return 0

    monkeypatch.setattr("unspoken.launch.reporting.trial_figures.spread", lambda results: 1 / 0)
    broken = {"algorithm": "zoo.py:Breaks", "params": {"how": "fraction"}}
    with pytest.raises(TeamError, match="illegal arm"):
        run(experiment(SMALL, Extreme, broken, rounds=20), "out", in_process=True)
    page = (here / "out" / "report.html").read_text()
    assert re.findall(r"The figure (\S+) could not be drawn", page + caplog.text) == ["final-regret"] * 2
    assert all(text in page for text in ("Recorded: infinite", "Recorded: huge", "illegal arm"))


def test_a_figure_saved_by_the_user_has_no_type_3_fonts(here):
    run(experiment(SMALL, "mucb"), report=False, in_process=True).figure().savefig("figure.pdf")
    content = (here / "figure.pdf").read_bytes()
    assert (b"/Type3" in content, b"/FontFile2" in content) == (False, True)
