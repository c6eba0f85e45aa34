"""From the last judge's candidates to what a caller hears of."""

from typing import NamedTuple

import numpy as np

from .regressions import aligned, label_logits
from .scan import UNLABELLED

SIZE_SLACK, ANGLE_SLACK, LEAST_SECOND_CHOICE = 1.35, 15, 0.02
SIZE_REACH, HEIGHT_REACH, DOUBTFUL, CLEAR = 0.75, 2.4, 6, 14


class Wanted(NamedTuple):
    max_yaw: float = 90.0
    max_roll: float = 180.0
    min_score: float = 0.0
    own_sizes: bool = False
    usual_size: float = 0.0
    penalty_share: float = 1.0


def company_of(candidates, doubtful, clear):
    """For each candidate, the most that a neighbour says for it, from 0 to 1."""
    x, y, width, height, _, _, score, label = candidates[:, :8].T
    clarity = (score - doubtful) / (clear - doubtful)
    side = np.sqrt(width * height)[:, None]
    alike = 1 - (np.log2(side.T / side) / SIZE_REACH) ** 2
    level = 1 - ((y - y[:, None]) / side / HEIGHT_REACH) ** 2
    beside = (abs(x - x[:, None]) > side) & (label == label[:, None])
    shares = beside * clarity.clip(0, 1) * alike.clip(0) * level.clip(0)
    return shares.max(axis=1, initial=0)


def halvings_of(candidates, usual_size):
    return np.log2(np.maximum(1, usual_size / candidates[:, 2:4].min(axis=1)))


def in_company(model, candidates, usual_size):
    raised, rules = candidates.copy(), model.reporting
    most = rules.company + rules.small_company * halvings_of(candidates, usual_size)
    raised[:, 6] += most * company_of(candidates, DOUBTFUL, CLEAR)
    return raised


def promising(model, candidates, floor, usual_size, next_judge):
    """The candidates of one stage that go on to the next. Judges are counted from 1."""
    smallness = halvings_of(candidates, usual_size) ** 2
    loneliness = 1 - company_of(candidates, floor + 4.5, floor + 8.5)
    margins = model.reporting.small_thrift * next_judge * smallness * loneliness
    return candidates[candidates[:, 6] >= floor + margins]


def choices(model, pyramid, candidate, wanted):
    """Each label that a candidate is reported with, with its score."""
    size, own = float(candidate[2:4].min()), int(candidate[7])
    if own == UNLABELLED and model.labeller:
        logits = dict(enumerate(label_logits(model.labeller, pyramid, candidate).tolist()))
        for number, label in enumerate(model.labels):
            if wanted.own_sizes and label.log_sizes:
                mean, deviation = label.log_sizes
                distance = (np.log(candidate[2:4].prod()) / 2 - mean) / deviation
                logits[number] += np.log((1 + distance**2 / 3) ** -2 / deviation)
    else:
        logits = {0 if own == UNLABELLED else own: 0.0}
    logits = {
        number: logit
        for number, logit in logits.items()
        if not wanted.own_sizes or size * SIZE_SLACK >= model.labels[number].min_size
    }
    # Of equal logits, the last is the first choice.
    best = max(reversed(logits), key=logits.get, default=None)
    odds = {number: np.exp(logit - logits[best]) for number, logit in logits.items()}
    halvings = np.log2(max(1, wanted.usual_size / size))
    penalty = model.reporting.small_penalty * wanted.penalty_share * halvings
    for number, own_odds in odds.items():
        label, evidence = model.labels[number], candidate[6] - np.log(sum(odds.values())) - penalty
        score = 1 / (1 + np.exp(label.slope * (label.midpoint - evidence)))
        if number == best:
            yield number, score
        elif own_odds >= LEAST_SECOND_CHOICE:
            yield number, score * 0.99 * own_odds / (1 + own_odds)


def reported_box(model, candidate, image_size, sizes, wanted):
    """The box's corners, or None if its size, pose or place is not wanted."""
    centre, sides, roll, yaw = candidate[:2], candidate[2:4], *candidate[4:6]
    least, greatest = np.float32(sizes)
    resize = np.clip(sides.min(), least, greatest) / sides.min()
    margins = (model.reporting.most_outside - 0.5) * sides
    if not (
        1 / SIZE_SLACK <= resize <= SIZE_SLACK
        and abs(yaw) <= wanted.max_yaw + ANGLE_SLACK
        and abs(roll) <= wanted.max_roll + ANGLE_SLACK
        and ((-margins <= centre) & (centre <= margins + image_size)).all()
    ):
        return None
    sides = sides * resize if model.reporting.keeps_shape or resize < 1 else sides.clip(least)
    return np.clip([*(centre - sides / 2), *(centre + sides / 2)], 0, image_size * 2)


def report(model, candidates, image_size, sizes, wanted, pyramid=None):
    """Rows of left, top, right, bottom, roll, yaw, score and label.

    If the model has aligners, the pitch and the landmarks follow. Those and a labeller need the
    `pyramid`.
    """
    wanted, rows = Wanted(*wanted), []
    for candidate in in_company(model, candidates, wanted.usual_size):
        if (box := reported_box(model, candidate, image_size, sizes, wanted)) is None:
            continue
        for label, score in choices(model, pyramid, candidate, wanted):
            frame, details = candidate, [0, *[np.nan] * 10]
            for aligner in model.labels[label].aligners:
                frame, details = aligned(aligner, pyramid, frame)
            if score >= wanted.min_score:
                rows.append([*box, *frame[4:6], score, label, *details])
    has_landmarks = any(label.aligners for label in model.labels)
    return np.reshape(rows, (-1, 19))[:, : 19 if has_landmarks else 8]
