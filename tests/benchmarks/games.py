"""The games that the benchmarks play."""

FIGURE_1 = {
    "rounds": 10**6,
    "trials": 10,
    "seed": "held out",
    "arms": [3, 3, 3],
    "rewards": {"means": "uniform", "noise": "normal", "scale": 0.2},
    "latent": {"states": 50, "clusters": 4},
}
STUDENT = {key: value for key, value in FIGURE_1.items() if key != "latent"} | {
    "rewards": {"means": "uniform", "noise": "student", "shape": 3, "scale": 0.5}
}
