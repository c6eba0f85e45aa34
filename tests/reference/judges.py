"""A judge: cut each look's patch, score it, correct its pose, and merge."""

import numpy as np

from .framing import corrected, looks_of, outputs_of, patch_of, single
from .layers import REJECTED, patch_scores
from .merging import merge


def judged(judge, pyramid, look):
    """The look with its new score and pose, or None if no classifier or expert scores it."""
    patch, logits = patch_of(judge, pyramid, look), []
    for classifier in judge.classifiers:
        (score,) = patch_scores(judge.window, classifier.cascade, patch)
        if score != REJECTED:
            logits.append(single(score) * single(classifier.unit) + single(classifier.offset))
    outputs = [pair for each in judge.regressors for pair in outputs_of(each, judge.window, patch)]
    if not logits and (experts := [value for quantity, value in outputs if quantity == "expert"]):
        logits = [np.logaddexp.reduce(experts)]
    if not logits:
        return None
    row = corrected(judge, look, dict(outputs))
    row[6] = max(logits) + single(judge.carry) * look[6]
    return row


def apply_judge(judge, pyramid, candidates):
    looks = (look for candidate in candidates for look in looks_of(judge, candidate))
    passed = [row for look in looks if (row := judged(judge, pyramid, look)) is not None]
    return merge(judge.merging, np.reshape(passed, (-1, 8)))
