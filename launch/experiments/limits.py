"""The largest experiment that is accepted."""

ROUNDS = 10**9
TRIALS = 100_000
PLAYERS = 30
COLLIDING_PLAYERS = 100
SHARED_ARMS = 1_000
JOINT_ARMS = 2**15
STATES = 100_000
CLUSTERS = 1_000
STATE_ARMS = 2**25  # states × joint arms
CLUSTER_ARMS = 2**22  # clusters × joint arms
STATE_CLUSTERS = 2**22  # states × clusters
PLANNED_PAIRS = 2**26  # pairs of clusters × joint arms, for split-commit
DRAWN_MEANS = 2**25  # from a user's function, over all trials and sweep points
MAGNITUDE = 1e12  # of a mean, a scale or a reward in data
TEAMS = 100
SWEEP_POINTS = 1_000
EXPERIMENT_BYTES = 2**26
DATA_BYTES = 2**28
