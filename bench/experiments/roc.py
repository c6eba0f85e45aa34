"""ROC curves on the MIT-CBCL patches, from one template to boosted tables."""

import numpy as np
from sklearn.metrics import auc, roc_curve

from haar_rs import AdaBoost, Eigenfaces, feature_values
from haar_rs.published.booster import VARIANTS

from ..common import publish, table
from ..figures import new_figure, save_figure
from . import PAGE
from .patches import cbcl, xu_features

ROUNDS, EIGENFACES = 200, 50
FALSE_ALARM_RATES = [0.001, 0.01, 0.1]


def run() -> None:
    (training, is_face), (test, truth) = cbcl("train"), cbcl("test")

    def boosted(variant, describe):
        model = AdaBoost(variant, ROUNDS).fit(describe(training), is_face)
        return model.decision_function(describe(test))

    eigenfaces = Eigenfaces(training[is_face], EIGENFACES)
    features = xu_features(0, window=training.shape[1])
    scores = {
        "The typical face as a template": eigenfaces.project(test)[:, 0],
        f"Stumps on {EIGENFACES} eigenfaces": boosted("discrete", eigenfaces.project),
    }
    for variant in VARIANTS:
        scores[f"Haar, {variant}"] = boosted(variant, lambda each: feature_values(each, features))

    figure, rows = new_figure(6.4, 3.6), []
    axes = figure.subplots()
    for name, values in scores.items():
        alarms, found, _ = roc_curve(truth, values, drop_intermediate=False)
        rates = [f"{np.max(found[alarms <= rate]):.1%}" for rate in FALSE_ALARM_RATES]
        rows.append([name, f"{auc(alarms, found):.3f}", *rates])
        axes.plot(100 * alarms, 100 * found, label=name)
    axes.set(xscale="log", xlim=(0.02, 100), xlabel="False alarms (%)", ylabel="Faces found (%)")
    axes.legend()
    save_figure(figure, "cbcl-roc")
    at_rates = [f"Found at {100 * rate:g}% false alarms" for rate in FALSE_ALARM_RATES]
    publish(PAGE, "roc", table(["Classifier", "Area under the curve", *at_rates], rows))
