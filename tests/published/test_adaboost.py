"""`AdaBoost` as a scikit-learn classifier."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from haar_rs import AdaBoost, Error
from haar_rs.published.booster import VARIANTS

X, Y = load_breast_cancer(return_X_y=True)


@pytest.mark.filterwarnings("ignore:Estimator AdaBoost does not inherit")
@pytest.mark.parametrize("variant", VARIANTS)
def test_passes_scikit_learns_own_checks(variant):
    checks = check_estimator(AdaBoost(variant, rounds=10), on_skip=None, on_fail=None)
    assert len(checks) > 40
    assert [(c["check_name"], c["exception"]) for c in checks if c["status"] == "failed"] == []


@pytest.mark.parametrize("variant", VARIANTS)
def test_is_about_as_accurate_as_scikit_learns(variant):
    theirs = cross_val_score(AdaBoostClassifier(n_estimators=20, random_state=0), X, Y, cv=3)
    assert cross_val_score(AdaBoost(variant, 20), X, Y, cv=3).mean() > theirs.mean() - 0.02


def test_works_in_searches_pipelines_and_one_against_the_rest():
    pipeline = make_pipeline(StandardScaler(), AdaBoost())
    search = GridSearchCV(pipeline, {"adaboost__rounds": [1, 30]}, scoring="roc_auc").fit(X, Y)
    assert search.best_params_ == {"adaboost__rounds": 30}
    iris = load_iris(return_X_y=True)
    assert OneVsRestClassifier(AdaBoost()).fit(*iris).score(*iris) > 0.95


def test_works_without_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
import haar_rs
model = haar_rs.AdaBoost()
try:
    model.predict([[0]])
except haar_rs.Error as error:
    print(error)
print(*model.fit([[0], [1]], ["no", "yes"]).predict([[1], [0]]))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["this AdaBoost is not fitted yet; call fit first", "yes no"]


def test_stages_are_the_models_with_fewer_rounds():
    long, short = AdaBoost(rounds=9).fit(X, Y), AdaBoost(rounds=4).fit(X, Y)
    assert np.array_equal(list(long.staged_decision_function(X))[3], short.decision_function(X))
    assert np.array_equal(list(long.staged_predict(X))[3], short.predict(X))
    assert np.array_equal(list(long.staged_predict_proba(X))[3], short.predict_proba(X))
    assert list(long.staged_score(X, Y))[3] == short.score(X, Y)


@pytest.mark.parametrize("variant", ["discrete", "real"])
def test_probabilities_are_the_classes_shares(variant):
    model = AdaBoost(variant, smoothing=1e-9).fit(np.zeros((10, 1)), [1] * 8 + [0] * 2)
    assert model.predict_proba([[0]])[0] == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_wild_value_does_not_hide_a_feature(variant):
    values = np.random.default_rng(0).normal(size=(200, 3))
    labels = values[:, 1] > 0
    values[0, 1] *= 1e12
    model = AdaBoost(variant, 3).fit(values, labels)
    assert model.score(values, labels) > 0.9
    assert model.feature_importances_.argmax() == 1


def test_columns_in_another_order_are_refused():
    class Frame(list):
        columns = ("a", "b")

    frame = Frame([[0, 1], [1, 0]])
    model = AdaBoost().fit(frame, [0, 1])
    frame.columns = ("b", "a")
    with pytest.raises(Error, match="columns"):
        model.predict(frame)


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ({"variant": "gentle"}, {}, "'discrete', 'real', 'improved'"),
        ({"rounds": 0}, {}, "rounds must be at least 1"),
        ({"rounds": 2.5}, {}, "whole number"),
        ({"bins": 65}, {}, "from 2 to 64"),
        ({"smoothing": 0}, {}, "smoothing"),
        ({"threads": -1}, {}, "threads"),
        ({}, {"X": [[0, 1], [1, np.nan]]}, "feature 1 holds NaN"),
        ({}, {"X": [[0], [1e301]]}, "past 1e300"),
        ({}, {"X": [[0], [1, 2]]}, "array of numbers"),
        ({}, {"X": [["a"], ["b"]]}, "array of numbers"),
        ({}, {"X": np.ma.masked_equal([[0], [1]], 1)}, "masked"),
        ({}, {"X": [0, 1]}, "Reshape"),
        ({}, {"y": [1, 1]}, "one class"),
        ({}, {"y": [1, None]}, "missing labels"),
        ({}, {"y": [1, np.nan]}, "NaN"),
        ({}, {"y": [0, 1, 1]}, "2 labels"),
        ({}, {"X": [[0], [1], [2]], "y": [0, 1, 2]}, "3 classes"),
        ({}, {"sample_weight": [1, -1]}, "not negative"),
    ],
)
def test_bad_input_names_its_cause(options, data, cause):
    with pytest.raises(Error, match=cause):
        AdaBoost(**options).fit(**{"X": [[0], [1]], "y": [0, 1], **data})
