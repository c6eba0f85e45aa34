"""AdaBoost's speed beside scikit-learn's, and how it grows with samples and features."""

import argparse
from functools import partial

import numpy as np
import sklearn
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from haar_rs import AdaBoost, _core, feature_values
from haar_rs.published.booster import DEFAULT_BINS, VARIANTS, Booster

from .common import machine, publish, race, table
from .experiments.patches import xu_features, xu_patches

ROUNDS = 100
SHAPES = [(13_500, 500), (135_000, 500), (13_500, 5_000)]


def against_scikit_learn(stump_rounds: int, passes: int) -> str:
    features = xu_features(0)
    (X, y), (held_out, truth) = (
        (np.ascontiguousarray(feature_values(patches, features)), is_face)
        for patches, is_face in (xu_patches(0), xu_patches(0, held_out=True))
    )
    histogram = partial(
        HistGradientBoostingClassifier, max_iter=ROUNDS, max_depth=1, early_stopping=False
    )
    rows = []
    for threads in sorted({1, _core.usable_cores()}):
        ours = {f"haar_rs, {name}": AdaBoost(name, ROUNDS, threads=threads) for name in VARIANTS}
        peers = {
            "Histogram boosting, depth 1": histogram(),
            f"The same, {DEFAULT_BINS} bins": histogram(max_bins=DEFAULT_BINS),
        }
        stumps = f"AdaBoost with stumps, timed over {stump_rounds} rounds"
        if threads == 1:  # It cannot use more.
            peers[stumps] = AdaBoostClassifier(n_estimators=stump_rounds, random_state=0)
        models = ours | peers
        with threadpool_limits(threads):
            times = race({name: partial(model.fit, X, y) for name, model in models.items()}, passes)
        slowest = max(times[name] for name in ours)
        for name, model in models.items():
            rounds = stump_rounds if name == stumps else ROUNDS
            seconds = times[name] * ROUNDS / rounds
            ratio = f"{seconds / slowest:.1f}x" if name in peers else ""
            error = f"{1 - model.score(held_out, truth):.1%}" if rounds == ROUNDS else ""
            rows.append([name, threads, f"{seconds:.2f}", ratio, error])
    header = ["Model", "Threads", "Seconds", "Over our slowest variant", "Held-out error"]
    return f"{table(header, rows)}\n\nscikit-learn {sklearn.__version__}; {machine()}."


def growth() -> str:
    rng, jobs = np.random.default_rng(0), {}
    for shape in SHAPES:
        positive = rng.random(shape[0]) < 0.25
        X = rng.standard_normal(shape, np.float32)
        X[positive] += rng.uniform(-0.2, 0.2, shape[1]).astype(np.float32)
        for variant in VARIANTS:
            start = partial(Booster, X, positive, variant, threads=1)
            jobs[variant, shape, "Binning"] = start
            jobs[variant, shape, "Ten rounds"] = partial(_ten_rounds, start())
    times = race(jobs, passes=3)
    rows = []
    for variant in VARIANTS:
        for work in "Binning", "Ten rounds":
            base, *larger = (times[variant, shape, work] for shape in SHAPES)
            grown = [f"{seconds * 1e3:.0f} ms, {seconds / base:.1f}x" for seconds in larger]
            rows.append([variant, work, f"{base * 1e3:.0f} ms", *grown])
    return table(["Variant", "Work", *(f"{n:,} by {m:,}" for n, m in SHAPES)], rows)


def _ten_rounds(booster: Booster) -> None:
    for _ in range(10):
        booster.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stump-rounds", type=int, default=3, help="of scikit-learn's AdaBoost")
    parser.add_argument("--passes", type=int, default=1, help="fits of each model; the best counts")
    options = parser.parse_args()
    publish("boosting.md", "speed", against_scikit_learn(options.stump_rounds, options.passes))
    publish("boosting.md", "growth", growth())


if __name__ == "__main__":
    main()
