"""The games that the benchmarks play."""

from tests import support

FIGURE_1 = support.FIGURE_1 | {"trials": 10, "seed": "held out"}
STUDENT = {key: value for key, value in FIGURE_1.items() if key != "latent"} | {
    "rewards": {"means": "uniform", "noise": "student", "shape": 3, "scale": 0.5}
}
