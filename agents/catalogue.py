"""The built-in algorithms, by name."""

import hashlib
from pathlib import Path

from unspoken.agents.runtime.code import Code

_CLASSES = {
    "multiple-k-intervals-a": "latent.multiple_k_intervals_a:MultipleKIntervalsA",
    "multiple-k-intervals-b": "latent.multiple_k_intervals_b:MultipleKIntervalsB",
    "multiple-k-mdsee": "latent.multiple_k_mdsee:MultipleKMDSEE",
    "multiple-k-ucb": "latent.multiple_k_ucb:MultipleKUCB",
    "mucb": "latent.mucb:MUCB",
    "shared-thompson": "latent.shared_thompson:SharedThompson",
    "captain": "latent.captain:Captain",
    "split-commit": "latent.split_commit:SplitCommit",
    "agnostic-a": "latent.agnostic_a:AgnosticA",
    "agnostic-b": "latent.agnostic_b:AgnosticB",
    "agnostic-c": "latent.agnostic_c:AgnosticC",
    "mrucb-a": "heavy_tailed.mrucb_a:MRUCBA",
    "mrucb-intervals": "heavy_tailed.mrucb_intervals:MRUCBIntervals",
    "mht-dsee": "heavy_tailed.mht_dsee:MHTDSEE",
    "mucb-intervals": "heavy_tailed.mrucb_intervals:MUCBIntervals",
    "mdsee": "heavy_tailed.mht_dsee:MDSEE",
    "betting-ucb": "heavy_tailed.betting_ucb:BettingUCB",
    "pooled-betting": "heavy_tailed.pooled_betting:PooledBetting",
    "relay": "heavy_tailed.relay:Relay",
    "selfish": "collisions.selfish:Selfish",
    "rho-rand": "collisions.rho_rand:RhoRand",
    "mctopm": "collisions.mctopm:MCTopM",
    "musical-chairs": "collisions.musical_chairs:MusicalChairs",
    "sic-mmab": "collisions.sic_mmab:SICMMAB",
    "dpe1": "collisions.dpe1:DPE1",
    "beacon": "collisions.beacon:Beacon",
    "random": "random_play:RandomPlay",
}

BUILT_IN = {
    name: Code(f"unspoken.agents.algorithms.{target.partition(':')[0]}", target.partition(":")[2])
    for name, target in _CLASSES.items()
}


def built_in_named(name: str) -> str | None:
    """The built-in's own spelling, whatever the letter case and the dashes of `name`."""
    return spelling if (spelling := name.lower().replace("_", "-")) in BUILT_IN else None


def source_digest() -> str:
    """A hash of the built-ins' source as it is on disk now, with the estimators and interfaces beneath them."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("[!.]*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
