"""Xu and Lee's count of rounds to fit the training set, and what test error does afterwards."""

import numpy as np

from haar_rs import AdaBoost, feature_values

from ..common import publish, table
from ..figures import new_figure, save_figure
from . import PAGE
from .patches import xu_features, xu_patches

SEEDS = range(3)
BINS, ROUNDS = 32, 150
TARGET_ERROR = 0.001

# Each row's options, and the rounds that Xu and Lee report for it.
RUNS = {
    "Discrete": ({"variant": "discrete", "rounds": 600}, ""),
    "Real": ({"variant": "real"}, 67),
    "Improved": ({"variant": "improved"}, 31),
    "Improved, β not in the update": ({"variant": "improved", "beta_in_update": False}, ""),
    "Improved, starting weights": ({"variant": "improved", "beta_weights": "start"}, ""),
    "Improved, both": (
        {"variant": "improved", "beta_weights": "start", "beta_in_update": False},
        "",
    ),
    "Real, 64 bins": ({"variant": "real", "bins": 64}, ""),
}
PLOTTED = ["Discrete", "Real", "Improved"]


def run() -> None:
    errors = {name: [] for name in RUNS}
    for seed in SEEDS:
        features = xu_features(seed)
        draws = xu_patches(seed), xu_patches(seed, held_out=True)
        training, test = ((feature_values(patches, features), y) for patches, y in draws)
        for name, (options, _) in RUNS.items():
            model = AdaBoost(rounds=ROUNDS, bins=BINS).set_params(**options).fit(*training)
            errors[name].append([_errors(model, *part) for part in (training, test)])
    errors = {name: np.swapaxes(curves, 0, 1) for name, curves in errors.items()}
    header = [
        "Variant",
        "Rounds to 99.9%: published",
        "Ours, by seed",
        "Rounds to no training error",
        "Test error there",
        "Last round",
        "Training error",
        "Test error",
    ]
    rows = [[name, RUNS[name][1], *_summary(*errors[name])] for name in RUNS]
    publish(PAGE, "convergence", table(header, rows))
    _plot(errors)


def _errors(model: AdaBoost, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The error after each round. A model that ended early keeps its last."""
    errors = [np.mean(predicted != y) for predicted in model.staged_predict(X)]
    return np.pad(errors, (0, model.rounds - len(errors)), "edge")


def _summary(training: np.ndarray, test: np.ndarray) -> list[object]:
    """A row's cells, from errors shaped (seeds, rounds)."""

    def first_rounds(reached: np.ndarray) -> str:
        return ", ".join(str(seed.argmax() + 1) if seed.any() else "never" for seed in reached)

    fitted = training == 0
    when_fitted = test[np.arange(len(test)), fitted.argmax(axis=1)].mean()
    return [
        first_rounds(training <= TARGET_ERROR),
        first_rounds(fitted),
        f"{when_fitted:.2%}" if fitted.any(axis=1).all() else "",
        training.shape[1],
        f"{training[:, -1].mean():.2%}",
        f"{test[:, -1].mean():.2%}",
    ]


def _plot(errors: dict[str, np.ndarray]) -> None:
    figure = new_figure(6.4, 3.6)
    axes = figure.subplots()
    for index, name in enumerate(PLOTTED):
        training, test = 100 * errors[name].mean(axis=1)
        rounds = np.arange(1, len(test) + 1)
        axes.plot(rounds, test, f"C{index}-", label=f"{name}, test")
        axes.plot(rounds, training, f"C{index}:", label=f"{name}, training")
    axes.set(xscale="log", xlabel="Round", ylabel="Error (%)", ylim=(0, 6), xlim=(5, None))
    axes.legend()
    save_figure(figure, "convergence")
