"""Merging, by comparing each candidate with every stronger leader."""

import numpy as np

from haar_rs.model.poses import wrapped

CENTRE, SIDES, ROLL, YAW, SCORE, LABEL = slice(0, 2), slice(2, 4), 4, 5, 6, 7


def best_first(rows):
    return rows[np.argsort(-rows[:, SCORE], kind="stable")]


def shared_areas(leaders, candidate):
    """As if the candidate had each leader's roll."""
    dx, dy = (candidate[CENTRE] - leaders[:, CENTRE]).T
    sin, cos = np.sin(np.radians(leaders[:, ROLL])), np.cos(np.radians(leaders[:, ROLL]))
    apart = np.abs([dx * cos + dy * sin, dy * cos - dx * sin]).T
    own, theirs = candidate[SIDES], leaders[:, SIDES]
    return np.clip((own + theirs) / 2 - apart, 0, np.minimum(own, theirs)).prod(axis=1)


def claims(merging, leaders, candidate):
    """Which leaders the candidate could join, and how far it is nested with any."""
    minds = merging.inside < 1 or merging.crowding > 0
    reach = leaders[:, SIDES].max(axis=1) / 2 + minds * candidate[SIDES].max() / 2
    near = abs(candidate[CENTRE] - leaders[:, CENTRE]).max(axis=1) <= reach
    near &= leaders[:, LABEL] == candidate[LABEL]
    shared = shared_areas(leaders, candidate)
    own, theirs = candidate[SIDES].prod(), leaders[:, SIDES].prod(axis=1)
    overlaps = shared / (own + theirs - shared) > merging.overlap
    aligned = abs(wrapped(candidate[ROLL] - leaders[:, ROLL])) <= merging.roll_gap
    nested = shared / np.minimum(own, theirs) * near * minds
    return near & overlaps & aligned, min(1, nested.max(initial=0))


def combined(members, softness):
    leader = members[0]
    weights = np.exp((members[:, SCORE] - leader[SCORE]) / softness)
    differences = members - leader
    differences[:, ROLL] = wrapped(differences[:, ROLL])
    group = leader + np.average(differences, axis=0, weights=weights)
    group[ROLL] = wrapped(group[ROLL])
    group[SCORE] = leader[SCORE] + softness * np.log(weights.sum())
    return group


def merge(merging, candidates):
    leaders, groups, penalties = np.empty((0, 8)), [], []
    for candidate in best_first(candidates.astype(float)):
        joins, nested = claims(merging, leaders, candidate)
        if joins.any():
            groups[joins.argmax()].append(candidate)
        elif nested <= merging.inside:
            leaders = np.vstack([leaders, candidate])
            groups.append([candidate])
            penalties.append(merging.crowding * nested**2)
    merged = np.reshape([combined(np.array(each), merging.softness) for each in groups], (-1, 8))
    merged[:, SCORE] -= penalties
    return best_first(merged[merged[:, SCORE] >= merging.floor])
