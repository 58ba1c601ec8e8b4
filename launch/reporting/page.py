"""Writes the figures and the self-contained page."""

import base64
import io
import itertools
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from unspoken.environment.world.nature import Oblivious
from unspoken.environment.world.noise import Resampled, Tails
from unspoken.launch.experiments.study import Point, Study
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import TextTable, figure_text
from unspoken.launch.reporting.bounds import bounds
from unspoken.launch.reporting.canvas import MAX_PANELS, Canvas
from unspoken.launch.reporting.figures import MAX_METRICS, Plot, plots
from unspoken.launch.reporting.statistics import comparisons
from unspoken.launch.reporting.style import house_style
from unspoken.launch.reporting.summary import growth, isolation_text, summary, tails_text
from unspoken.launch.storage.files import write_atomically
from unspoken.launch.storage.report_files import FIGURES, FORMATS, MAIN_FIGURE, PAGE
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.superseded import discard_superseded
from unspoken.protocol.joint_arms import JointArms

_MAX_COMPARISONS = 300
_BEST_ARMS = 12
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
)


def write_report(results: SavedRun) -> list[str]:
    """Writes `figures/`, `regret.png` and `report.html`. Returns a sentence on each figure that could not be drawn."""
    study = results.truth.study
    (results.path / FIGURES).mkdir(exist_ok=True)
    figures: list[tuple[Plot, str]] = []
    faults = []
    for plot in plots(results):
        try:
            images = _render(results, plot, FORMATS)
        except Exception as error:  # it must not take the rest with it
            faults.append(f"The figure {plot.name} could not be drawn: {type(error).__name__}: {error}")
            continue
        for suffix, image in images.items():
            write_atomically(results.path / FIGURES / f"{plot.name}.{suffix}", image)
        if not figures:
            write_atomically(results.path / MAIN_FIGURE, images["png"])
        figures.append((plot, base64.b64encode(images["svg"]).decode()))
    page = _TEMPLATES.get_template("report.jinja").render(
        manifest=results.manifest,
        game=_describe(study),
        isolation=isolation_text(results.isolation),
        adaptive=any(not isinstance(point.game.nature, Oblivious) for point in study.points),
        summary=summary(results),
        collisions=results.has_collisions,
        figures=figures,
        notices=[*study.dropped_rows, *faults, *_unshown_metrics(results)],
        growth=growth(results),
        times=_times(results),
        reused=results.manifest.get("reused", [])[:100],
        briefings=_briefings(results),
        panels=MAX_PANELS if len(study.points) > MAX_PANELS else None,
        comparisons=_comparisons(results),
        bounds=_bounds(results, study),
        arms=_best_arms(study.points[0]),
        experiment=(results.path / "experiment.toml").read_text("utf-8")[:20_000],
    )
    write_atomically(results.path / PAGE, page.encode())
    if results.status == "complete" and not faults:
        discard_superseded(results.path)
    return faults


def _unshown_metrics(results: SavedRun) -> list[str]:
    count = len({name for series in results for name in series.metrics})
    return [f"The first {MAX_METRICS} of {count} recorded names are drawn. metrics.csv holds them all."] * (
        count > MAX_METRICS
    )


def _briefings(results: SavedRun) -> TextTable:
    """What each team was told of the noise, unless all were told the same."""
    rows = [
        (point["values"], [team["name"], *(f"{team[name]:.4g}" for name in Tails._fields)])
        for point in results.manifest["points"]
        for team in point["teams"]
    ]
    varied = len({tuple(row[1:]) for _, row in rows}) > 1
    return _with_point(results, ["team", *Tails._fields], rows * varied, 1)


def _times(results: SavedRun) -> TextTable:
    rows = [
        (
            series.values,
            [series.team, figure_text(series.seconds), figure_text(1e6 * float(series.seconds_per_decision.mean()))],
        )
        for series in results
        if not np.isnan(series.seconds)
    ]
    return _with_point(results, ["team", "seconds", "µs for each decision"], rows, 1)


def notebook_view(results: SavedRun) -> str:
    main = next(plots(results), None)
    image = base64.b64encode(_render(results, main, ("png",))["png"]).decode() if main else None
    template = _TEMPLATES.get_template("notebook.jinja")
    return template.render(
        results=results, summary=summary(results), isolation=isolation_text(results.isolation), image=image
    )


def _render(results: SavedRun, plot: Plot, formats: tuple[str, ...]) -> dict[str, bytes]:
    images = {}
    with house_style():
        plot.draw(canvas := Canvas(results))
        figure = canvas.figure
        for suffix in formats:
            figure.savefig(buffer := io.BytesIO(), format=suffix)
            images[suffix] = buffer.getvalue()
            figure.set_layout_engine(None)  # the first layout serves every format
    return images


def _describe(study: Study) -> str:
    point = study.points[0]
    game, rewards = point.game, point.experiment.rewards
    arms = f"arms {'×'.join(map(str, game.arms))}"
    parts = [
        f"{game.rounds:,} rounds",
        f"{game.players} players on {game.arms[0]} arms" if point.experiment.collisions else arms,
    ]
    if game.latent:
        parts.append(f"{game.states:,} states in {game.clusters:,} clusters")
    parts.append(f"rewards from {Path(rewards.data).name}" if rewards.data else f"{rewards.noise or 'normal'} noise")
    return f"{', '.join(parts)}; {tails_text(game.tails)}" + (
        f" (at the first of {len(study.points)} sweep points)" if study.sweep else ""
    )


def _with_point(
    results: SavedRun, header: list[str], rows: list[tuple[dict[str, Any], list[str]]], labels: int
) -> TextTable:
    swept = bool(results.manifest["sweep"])
    return TextTable(
        ["point"] * swept + header, [[point_text(values)] * swept + row for values, row in rows], labels + swept
    )


def _comparisons(results: SavedRun) -> TextTable:
    rows = []
    for pair in itertools.islice(comparisons(results), _MAX_COMPARISONS):
        interval = " to ".join(figure_text(pair.difference + side * pair.margin) for side in (-1, 1))
        figures = [
            figure_text(pair.difference),
            interval if pair.trials > 1 else "–",
            f"{pair.first_wins} of {pair.trials}",
        ]
        rows.append((pair.first.values, [pair.first.team, pair.second.team, pair.lower or "unclear", *figures]))
    return _with_point(
        results, ["first", "second", "less regret", "first − second", "95% interval", "first is lower in"], rows, 3
    )


def _bounds(results: SavedRun, study: Study) -> TextTable:
    rows = []
    for series, theorem, value, note in bounds(results, study):
        figures = [
            "does not apply" if value is None else figure_text(value),
            figure_text(float(series.final_regret.mean())),
        ]
        rows.append((series.values, [series.team, theorem, note, *figures]))
    return _with_point(results, ["team", "theorem", "note", "bound", "mean regret"], rows, 3)


def _best_arms(point: Point) -> TextTable | None:
    """For rewards from data, under the data's own names: the best joint arms, or each state's best."""
    game, names = point.game, point.names
    if names is None or not isinstance(game.law, Resampled):
        return None
    means, rows = game.draw_means(point.seed, 0), []
    for state, table in enumerate(means[:100]):
        for joint_arm in np.argsort(-table, kind="stable")[: 1 if names.states else _BEST_ARMS].tolist():
            arms = [labels[arm] for labels, arm in zip(names.arms, JointArms(game.arms).split(joint_arm), strict=True)]
            figures = [str(joint_arm), f"{table[joint_arm]:.4g}", f"{game.law.counts[state, joint_arm]:,}"]
            rows.append([*([names.states[state]] if names.states else []), *arms, *figures])
    labels = [*([point.experiment.rewards.state or ""] if names.states else []), *names.players]
    return TextTable([*labels, "joint arm", f"mean {point.experiment.rewards.reward}", "rows"], rows, len(labels))
