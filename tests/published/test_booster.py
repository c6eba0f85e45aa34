"""Each boosting round against the published formulas and a brute-force search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from haar_rs import AdaBoost, ArgumentError
from haar_rs.published.booster import VARIANTS, Booster
from reference import adaboost as reference


@st.composite
def problems(draw):
    """A matrix with ties, rare values, heavy tails or none, its labels and uneven weights."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([2, 3, 9, 40, 300, 1100])), draw(st.integers(1, 10))
    y = rng.choice([-1, 1], shape[0], p=draw(st.sampled_from([(0.5, 0.5), (0.9, 0.1)])))
    y[:2] = -1, 1
    X = rng.normal(size=shape) + y[:, None] * rng.uniform(-0.5, 0.5, shape[1])
    X = draw(st.sampled_from([X, X.round(), X.round(2), X * (X > 1), X**9, X * 0, X + 1e6]))
    X = np.array(X, draw(st.sampled_from(["f4", "f8"])), order=draw(st.sampled_from("CF")))
    return X, y, np.exp(rng.normal(size=shape[0]) * draw(st.sampled_from([0, 2])))


def noisy_problem(samples=600, features=12):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(samples, features)).astype(np.float32)
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=samples) > 1


def test_the_lectures_eight_points():
    first = [0.3, 0.5, 0.7, 0.6, 0.2, -0.8, 0.4, 0.2]
    second = [-0.6, -0.5, -0.1, -0.4, 0.4, -0.1, -0.9, 0.5]
    model = AdaBoost("discrete", rounds=2).fit(np.transpose([first, second]), [1] * 4 + [-1] * 4)
    assert [(stump.feature, stump.sign) for stump in model.learners_] == [(0, 1), (0, 1)]
    assert [stump.threshold for stump in model.learners_] == pytest.approx([0.45, 0.25])
    assert [stump.error for stump in model.learners_] == pytest.approx([1 / 8, 1 / 14])
    assert [round(stump.alpha, 2) for stump in model.learners_] == [0.97, 1.28]


@given(problems())
def test_stumps_match_a_search_of_every_threshold(problem):
    X, y, weights = problem
    booster = Booster(X, y > 0, "discrete", weights=weights)
    for _ in range(3):
        weights = weights / weights.sum()
        assert booster.weights == pytest.approx(weights)
        feature, threshold, sign, error = reference.best_stump(X, y, weights)
        stump, _ = booster.step()
        assert stump.error == pytest.approx(error, abs=1e-12)
        if booster.finished:
            break
        assert (stump.feature, stump.threshold, stump.sign) == (feature, threshold, sign)
        votes = np.where(X[:, feature] > threshold, sign, -sign) * np.log(1 / error - 1) / 2
        weights = weights * np.exp(-y * votes)
        assert stump.normaliser == pytest.approx(2 * np.sqrt(error * (1 - error)))


@given(problems(), st.integers(2, 64))
def test_tables_match_the_reference(problem, bins):
    X, y, weights = problem
    booster = Booster(X, y > 0, "real", weights=weights, bins=bins, smoothing=1e-4)
    for _ in range(3):
        weights = weights / weights.sum()
        feature, low, scale, confidences, z = reference.best_table(X, y, weights, bins, 1e-4)
        table, _ = booster.step()
        assert (table.feature, table.low, table.scale) == (feature, low, scale)
        assert table.votes == pytest.approx(confidences, abs=1e-9)
        assert table.z == pytest.approx(z)
        votes = confidences[reference.bins_of(X[:, feature], low, scale, bins)]
        weights = weights * np.exp(-y * votes)
        assert table.normaliser == pytest.approx(weights.sum())


@pytest.mark.parametrize("beta_weights", ["round", "start"])
@pytest.mark.parametrize("beta_in_update", [True, False])
def test_beta_is_the_margins_mean_over_their_variance(beta_weights, beta_in_update):
    X, positive = noisy_problem()
    booster = Booster(
        X, positive, "improved", beta_weights=beta_weights, beta_in_update=beta_in_update
    )
    for _ in range(4):
        before = booster.weights
        table, _ = booster.step()
        margins = np.where(positive, 1, -1) * table.vote(X[:, table.feature]) / table.alpha
        weights = before if beta_weights == "round" else None
        mean = np.average(margins, weights=weights)
        variance = np.average((margins - mean) ** 2, weights=weights)
        assert table.alpha == pytest.approx(np.clip(mean / variance, -2, 2))
        after = before * np.exp(-margins * (table.alpha if beta_in_update else 1))
        assert booster.weights == pytest.approx(after / after.sum())


@given(problems(), st.sampled_from(VARIANTS))
def test_training_error_is_at_most_the_product_of_the_normalisers(problem, variant):
    X, y, weights = problem
    model = AdaBoost(variant, rounds=25).fit(X, y, weights)
    bounds = np.cumprod([learner.normaliser for learner in model.learners_])
    errors = 1 - np.array(list(model.staged_score(X, y, weights)))
    assert (errors <= bounds + 1e-12).all()
    loss = np.average(np.exp(-y * model.decision_function(X)), weights=weights)
    assert bounds[-1] == pytest.approx(loss)


@given(problems(), st.sampled_from(VARIANTS))
def test_every_learner_is_a_table_of_equal_bins(problem, variant):
    X, y, weights = problem
    booster, expected = Booster(X, y > 0, variant, weights=weights), 0
    for _ in range(5):
        learner, scores = booster.step()
        votes, column = learner.votes, X[:, learner.feature]
        expected += votes[reference.bins_of(column, learner.low, learner.scale, len(votes))]
        assert np.array_equal(scores, expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_threads_and_memory_order_change_nothing(variant):
    X, y = noisy_problem(3000, 400)
    models = [
        AdaBoost(variant, 8, threads=threads).fit(np.array(X, order=order), y).learners_
        for threads, order in [(1, "C"), (2, "F"), (5, "C")]
    ]
    assert models[0] == models[1] == models[2]


def test_a_stump_splits_neighbouring_floats():
    X = [[np.nextafter(1, 0)], [1.0]]
    assert AdaBoost("discrete").fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("variant", VARIANTS)
def test_long_runs_on_separable_data_stay_finite(variant):
    X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    scores = AdaBoost(variant, 1000).fit(X, y).decision_function(X)
    assert np.isfinite(scores).all()
    assert np.array_equal(scores > 0, y)


def test_fitting_ends_when_rounds_can_change_nothing():
    assert len(AdaBoost("discrete").fit([[0], [1]], [0, 1]).learners_) == 1
    assert len(AdaBoost("real").fit([[0], [0]], [0, 1]).learners_) == 1


def test_the_booster_refuses_signs_for_labels_and_weights_of_zero():
    with pytest.raises(ArgumentError, match="True or False"):
        Booster([[0], [1]], [-1, 1])
    with pytest.raises(ArgumentError, match="above zero"):
        Booster([[0], [1]], [False, True], weights=[0, 1])
