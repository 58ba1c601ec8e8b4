"""Figures, tables, fits and tuning for a paper."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from tests.support import SMALL, experiment
from unspoken.launch import run
from unspoken.launch.reporting.figures import plots

FAST = {"report": False, "in_process": True}
TEAMS = ["mucb", "mrucb-a", "mucb-intervals", "random", "mdsee"]


@pytest.fixture(scope="module")
def horizons(tmp_path_factory):
    settings = experiment(SMALL, *TEAMS, trials=6, sweep={"rounds": [100, 104, 1000, 4000]})
    return run(settings, tmp_path_factory.mktemp("horizons") / "out", **FAST)


def boxes(texts):
    return [text.get_window_extent() for text in texts if text.get_text() and text.get_visible()]


@pytest.mark.parametrize("resized", [False, True])
def test_every_figure_fits_one_column(horizons, resized):
    for plot in plots(horizons):
        values = None if plot.name == "sweep" else {"rounds": 4000}
        figure = horizons.figure(plot.name, values=values, width=None if resized else 3.25)
        if resized:
            figure.set_size_inches(3.25, 2.8)
        figure.draw_without_rendering()
        (legend,), (axes,) = figure.legends, figure.axes
        box = legend.get_window_extent()
        assert 0 <= box.x0 < box.x1 <= figure.bbox.width, plot.name
        assert not box.overlaps(axes.get_window_extent())
        ticks = [box for box in boxes(axes.get_xticklabels(which="both")) if axes.bbox.containsx((box.x0 + box.x1) / 2)]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(ticks, 2)), plot.name


def test_it_draws_chosen_teams_on_a_users_axes(horizons):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert (
        horizons.figure(ax=right, teams=["mdsee", "mucb"], labels=[r"$\alpha$", "B"], values={"rounds": 100}) is figure
    )
    assert [text.get_text() for text in right.get_legend().get_texts()] == [r"$\alpha$", "B"]
    assert right.lines[1].get_ydata() == pytest.approx(horizons.select("mucb", {"rounds": 100}).regret.mean(axis=0))
    assert [*left.lines, *figure.legends] == []
    with pytest.raises(ValueError, match="has 4 panels, and `ax` has 1"):
        horizons.figure(ax=left)
    with pytest.raises(KeyError, match="Did you mean `mucb`"):
        horizons.figure(labels={"mucc": ""})


def test_a_bad_baseline_flattens_nobody_and_bars_keep_their_size(horizons):
    assert [
        horizons.figure(values={"rounds": 4000}, teams=teams).axes[0].get_yscale() for teams in (TEAMS, ["random"])
    ] == ["log", "linear"]
    (axes,) = horizons.figure("sweep").axes
    assert axes.get_yscale() == "log"
    assert all(0 < low < high < 5 * low for bars in axes.collections for (_, low), (_, high) in bars.get_segments())


def test_exponents(horizons):
    fits = {fit.team: fit for fit in horizons.exponents()}
    means = [series.final_regret.mean() for series in horizons if series.team == "mucb"]
    assert fits["mucb"].exponent == pytest.approx(stats.linregress(np.log([100, 104, 1000, 4000]), np.log(means)).slope)
    assert 0.9 < fits["random"].low < fits["random"].exponent < fits["random"].high < 1.1
    assert f"{fits['mucb'].exponent:.2f} ({fits['mucb'].low:.2f} to " in horizons.latex()


def test_tables_escape_names_and_embolden_only_a_clear_winner(here):
    teams = {"name": r"[a]_b & 5% \x|<i>", "algorithm": "mucb"}, {"name": "twin", "algorithm": "mucb"}, "random"
    results = run(experiment(SMALL, *teams, trials=6), **FAST)
    assert r"{[}a{]}\_b \& 5\% \textbackslash{}x\textbar{}\textless{}i\textgreater{} & A & 6 & " in results.latex()
    assert r"| \[a\]\_b \& 5% \\x\|\<i\> | A | 6 | " in results.markdown()
    assert "textbf" not in results.latex()
    regret = results["twin"].final_regret
    mean, digits = regret.mean(), 1 - int(np.log10(stats.sem(regret)) // 1)
    assert rf"$x$ & A & 6 & \textbf{{{mean:.{digits}f}}} $\pm$" in results.latex(
        teams=["random", "twin"], labels={"twin": "$x$"}
    )
    assert results.markdown(teams=["random", "twin"]).count("**") == 2


def test_tuning_chooses_on_some_trials_and_reports_on_the_others(here):
    sweep = {"team.ours.params.gamma": [0.01, 0.3, 5], "rewards.scale": [0.1, 0.3]}
    results = run(experiment(SMALL, {"name": "ours", "algorithm": "mrucb-a"}, "random", trials=9, sweep=sweep), **FAST)
    with pytest.raises(ValueError, match="also changes the game"):
        results.tune("ours")
    tuned = results.tune("ours", {"rewards.scale": 0.3}, share=1 / 3)
    best = min(results.matching("ours", {"rewards.scale": 0.3}), key=lambda series: series.final_regret[:3].mean())
    assert (tuned.values, tuned.chosen_on.tolist()) == (best.values, [0, 1, 2])
    assert np.array_equal(tuned.series.pulls, best.pulls[3:])
    assert tuned.results["random"].trials.tolist() == list(range(3, 9))
    assert f"{best.final_regret[3:].mean():.3g} ±" in repr(tuned)
    assert results.figure("sweep").axes[0].get_xlabel() == "gamma of ours"


def test_a_swept_baseline_is_tuned_too(here):
    teams, sweep = (
        [{"name": name, "algorithm": "mucb"} for name in "ab"],
        {"team.a.params.sigma": [0.1, 3], "team.b.params.sigma": [3, 0.1]},
    )
    assert list(run(experiment(SMALL, *teams, trials=4, sweep=sweep), **FAST).tune("a").values.values()) == [0.1, 0.1]
