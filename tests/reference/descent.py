"""One step of gradient descent on pair tables."""

import numpy as np


def sums(tables, indices):
    return tables[np.arange(len(tables))[:, None], indices].sum(axis=0, dtype=float)


def descended(tables, indices, slopes, gains, smoothing):
    neighbours = np.eye(8, k=1) + np.eye(8, k=-1) + np.diag([1, 0, 0, 0, 0, 0, 0, 1])
    spread = np.kron(*[np.eye(8) + smoothing * neighbours] * 2)
    totals = np.einsum("tne,no->teo", np.eye(64)[indices], slopes)
    return tables + gains[..., None] * (spread @ (gains[..., None] * totals))
