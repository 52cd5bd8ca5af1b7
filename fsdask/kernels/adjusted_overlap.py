"""The overlap of two sets of features when similar features may stand in for each other."""

import numpy as np

from fsdask.arrays import Floats, Integers, Mask
from fsdask.kernels.compiler import compiled

SCORES = ("yu", "count", "mean", "mbm", "greedy", "zucknick")


@compiled
def _largest_matching(linked: Mask) -> int:
    """Kuhn's algorithm, with a breadth-first search for each augmenting path."""
    n_left, n_right = linked.shape
    of_left, of_right = np.full(n_left, -1), np.full(n_right, -1)
    for start in range(n_left):
        reached_from = np.full(n_right, -1)
        queue, position, free = [start], 0, -1
        while position < len(queue) and free < 0:
            left = queue[position]
            position += 1
            for right in range(n_right):
                if linked[left, right] and reached_from[right] < 0:
                    reached_from[right] = left
                    if of_right[right] < 0:
                        free = right
                        break
                    queue.append(of_right[right])
        while free >= 0:
            left = reached_from[free]
            of_right[free] = left
            of_left[left], free = free, of_left[left]
    return int(np.count_nonzero(of_left >= 0))


@compiled
def _greedy_matching(links: list[tuple[float, int, int, int, int]], a: int, b: int) -> int:
    links.sort()
    left_taken, right_taken = np.zeros(a, np.bool_), np.zeros(b, np.bool_)
    for _, _, _, left, right in links:
        if not left_taken[left] and not right_taken[right]:
            left_taken[left] = right_taken[right] = True
    return int(np.count_nonzero(left_taken))


@compiled
def _score_pair(
    A: Integers, B: Integers, similarity: Floats, threshold: float, out: Floats
) -> None:
    a, b = len(A), len(B)
    only_a, only_b = np.ones(a, np.bool_), np.ones(b, np.bool_)
    for i in range(a):
        for j in range(b):
            if A[i] == B[j]:
                only_a[i] = only_b[j] = False
    shared = a - np.count_nonzero(only_a)

    towards_b = towards_a = 0.0
    any_link = False
    for i in range(a):
        for j in range(b):
            if similarity[i, j] >= threshold:
                towards_b += similarity[i, j] * only_b[j]
                towards_a += similarity[i, j] * only_a[i]
                any_link |= only_a[i] and only_b[j]
    out[:5] = shared
    if a and b:
        out[5] = (shared + towards_b / b + towards_a / a) / (a + b - shared)
    else:
        out[5] = 0.0 if a or b else np.nan
    if not any_link:
        return

    linked = np.zeros((a, b), np.bool_)
    count_a, count_b, sum_a, sum_b = np.zeros(a), np.zeros(b), np.zeros(a), np.zeros(b)
    links = []  # once sorted: the strongest first, and of equal ones that with the lowest features
    for i in range(a):
        for j in range(b):
            if only_a[i] and only_b[j] and similarity[i, j] >= threshold:
                linked[i, j] = True
                count_a[i] += 1
                count_b[j] += 1
                sum_a[i] += similarity[i, j]
                sum_b[j] += similarity[i, j]
                links.append((-similarity[i, j], min(A[i], B[j]), max(A[i], B[j]), i, j))
    linked_a, linked_b = np.count_nonzero(count_a), np.count_nonzero(count_b)
    out[0] += (linked_a + linked_b) / 2
    out[1] += min(linked_a, linked_b)
    out[2] += min(np.sum(sum_a / np.maximum(count_a, 1)), np.sum(sum_b / np.maximum(count_b, 1)))
    out[3] += _largest_matching(linked[count_a > 0])
    out[4] += _greedy_matching(links, a, b)


@compiled
def adjusted_overlaps(A: Integers, B: Integers, similarity: Floats, threshold: float) -> Floats:
    """The SCORES of n pairs of sets: A is (n, a), B is (n, b) and similarity is (n, a, b)."""
    scores = np.empty((len(A), len(SCORES)))
    for pair in range(len(A)):
        _score_pair(A[pair], B[pair], similarity[pair], threshold, scores[pair])
    return scores


@compiled
def random_sets(n_features: int, chance: Floats) -> Integers:
    """A uniform random set for each row of numbers in [0, 1), by partial Fisher-Yates shuffles."""
    features = np.arange(n_features)
    sets = np.empty(chance.shape, np.int64)
    for draw in range(len(chance)):
        for position in range(chance.shape[1]):
            other = position + int(chance[draw, position] * (n_features - position))
            features[position], features[other] = features[other], features[position]
            sets[draw, position] = features[position]
    return sets
