"""The schedulers as the paper writes them, with a pseudo-inverse and an SVD for every trial."""

import numpy as np


def predicted(rows):
    """Every member's SINR under zero-forcing at unit total power, and the GAUSS ratio."""
    singular = np.linalg.svd(rows, compute_uv=False)
    if len(singular) < len(rows) or singular[-1] <= 1e-7 * singular[0]:
        return 0.0, np.inf
    return 1 / np.linalg.norm(np.linalg.pinv(rows)) ** 2, singular[0] / singular[-1]


def ranked(rows, weight):
    merit = np.log2(1 + np.linalg.norm(rows, axis=1) ** 2) * weight
    return [user for user in np.argsort(-merit, kind="stable").tolist() if merit[user] > 0]


def by_thresholds(rows, weight, sinr_min_db, gauss_ratio, streams=12):
    """After each admission, the search starts again from the best user left."""
    waiting = ranked(rows, weight)
    chosen = [waiting.pop(0)] if waiting else []
    while len(chosen) < streams:
        for user in waiting:
            sinr, ratio = predicted(rows[[*chosen, user]])
            if sinr >= 10 ** (sinr_min_db / 10) and ratio <= gauss_ratio:
                chosen.append(user)
                waiting.remove(user)
                break
        else:
            break
    return chosen


def greedily(rows, weight, streams=12):
    def worth(users):
        costs = np.linalg.norm(np.linalg.pinv(rows[users]), axis=0) ** 2
        return weight[users] @ np.log2(1 + 1 / (len(users) * costs))

    chosen, best = [], 0.0
    while len(chosen) < streams and (left := [u for u in ranked(rows, weight) if u not in chosen]):
        user = max(left, key=lambda user: worth([*chosen, user]))
        if (total := worth([*chosen, user])) <= best:
            break
        chosen, best = [*chosen, user], total
    return chosen
