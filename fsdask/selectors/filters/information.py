"""Filters on discretised values. Information is in bits."""

from functools import partial, reduce
from typing import Annotated

import numpy as np
from pydantic import Field

from fsdask.arrays import Floats, Integers, Labels, Mask, Matrix
from fsdask.errors import StudyError
from fsdask.kernels import information as bits
from fsdask.kernels.cmim import LeastInformation
from fsdask.kernels.discretise import Discretisation, discretised
from fsdask.parameters import Count, Share
from fsdask.selectors.base import Settings, selector

Bins = Annotated[int, Field(ge=2, le=1000)]
UNIVARIATE, MULTIVARIATE = "univariate filter", "multivariate filter"


def validate_bins(settings: Settings) -> None:
    method = settings["discretise"]
    if settings["bins"] != 5 and method in ("mdl", "categories"):
        raise StudyError(
            f"discretise = {method!r} finds its own bins. Remove 'bins', or set discretise = "
            "'equal_frequency' or 'equal_width'."
        )


def _cuts_by_mdl(settings: Settings) -> bool:
    return bool(settings["discretise"] == "mdl")


_on_bins = partial(selector, validate=validate_bins)


@_on_bins(family=UNIVARIATE, output="weights", cite="Liu and Setiono 1995")
def chi_square(
    X: Matrix, y: Labels, *, categorical: Mask, discretise: Discretisation = "mdl", bins: Bins = 5
) -> Floats:
    """Scores a feature by Pearson's χ² for the table of its bins against the classes.

    There is no continuity correction.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    width = int(codes.max()) + 1
    cells = codes + width * np.arange(len(codes))[:, np.newaxis]
    in_bin = np.bincount(cells.ravel(), minlength=width * len(codes))
    total = np.zeros(len(in_bin))
    for code, size in enumerate(np.bincount(y)):
        observed = np.bincount(cells[:, y == code].ravel(), minlength=len(in_bin))
        total += (observed - in_bin * size / len(y)) ** 2 / (np.maximum(in_bin, 1) * size / len(y))
    return np.round(total.reshape(-1, width).sum(axis=1), 10)  # so that ties stay ties


@_on_bins(
    family=UNIVARIATE,
    output="weights",
    orderless=True,
    reads_in_place=_cuts_by_mdl,
    cite="Quinlan 1986",
)
def information_gain(
    X: Matrix, y: Labels, *, categorical: Mask, discretise: Discretisation = "mdl", bins: Bins = 5
) -> Floats:
    """Scores a feature by how much its bins tell about the class.

    This is the mutual information between the feature and the class, in bits.
    """
    return _gains(discretised(X, y, discretise, bins, categorical), y)


def _gains(codes: Integers, y: Labels) -> Floats:
    cut = codes.any(axis=1)  # a feature with one bin tells nothing, and most have one
    gains = np.zeros(len(codes))
    gains[cut] = bits.mutual_information(codes[cut], y)
    return gains


@_on_bins(family=UNIVARIATE, output="weights", cite="Quinlan 1986")
def gain_ratio(
    X: Matrix, y: Labels, *, categorical: Mask, discretise: Discretisation = "mdl", bins: Bins = 5
) -> Floats:
    """Scores a feature by its information gain, divided by its own entropy.

    A feature with a single bin scores 0.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    own = bits.entropy(codes)
    return np.round(bits.mutual_information(codes, y, own) / np.where(own > 0, own, 1), 11)


@_on_bins(family=UNIVARIATE, output="weights", cite="Press and others 1988")
def symmetrical_uncertainty(
    X: Matrix, y: Labels, *, categorical: Mask, discretise: Discretisation = "mdl", bins: Bins = 5
) -> Floats:
    """Scores a feature by its information gain, rescaled to lie between 0 and 1.

    The score is 2 × gain / (entropy of the feature + entropy of the class).
    """
    codes = discretised(X, y, discretise, bins, categorical)
    return bits.symmetrical_uncertainty(codes, y, bits.entropy(codes))


@_on_bins(
    family=MULTIVARIATE,
    output="subset",
    chooses_own_size=True,
    cite="Hall 1999",
    departure="The search only ever adds features, whereas the thesis's best-first search can go "
    "back. Weka differs from the thesis: it counts two independent features as wholly redundant. "
    "To do the same, set `weka = true`.",
)
def cfs(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    categorical: Mask,
    discretise: Discretisation = "mdl",
    bins: Bins = 5,
    weka: bool = False,
) -> Integers:
    """Builds a set of features that are related to the class, but not to each other.

    It adds the feature that raises the set's merit most, and stops when no feature raises it. The
    merit of m features is Σ SU(f, class)/√(m + 2 Σ SU(f, g)). SU is the symmetrical uncertainty,
    and the second sum is over pairs of features.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    columns, codes, own, relevance = _relevant(codes, y, above=0.0)
    picks: list[int] = []
    redundancy = np.zeros(len(columns))  # with all the picks
    merit = 0.0
    top = bottom = 0.0  # the merit is top / √bottom
    while len(picks) < min(k, len(columns)):
        merits = (top + relevance) / np.sqrt(bottom + 1 + 2 * redundancy)
        merits[picks] = -np.inf
        best = int(np.argmax(merits))
        if merits[best] <= merit + 1e-11:
            break
        picks.append(best)
        merit = merits[best]
        top = top + relevance[best]
        bottom = bottom + 1 + 2 * redundancy[best]
        shared = bits.symmetrical_uncertainty(codes, codes[best], own)
        redundancy += np.where(shared == 0, 1.0, shared) if weka else shared
    return columns[picks]


@_on_bins(family=MULTIVARIATE, output="subset", chooses_own_size=True, cite="Yu and Liu 2003")
def fcbf(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    categorical: Mask,
    discretise: Discretisation = "mdl",
    bins: Bins = 5,
    threshold: Share = 0.0,
) -> Integers:
    """Keeps the features that are related to the class, and drops the redundant ones.

    Relatedness is measured by symmetrical uncertainty (SU). A feature is kept if its SU with the
    class is above `threshold`. It is dropped again if its SU with a better kept feature is at least
    as high as its SU with the class.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    columns, codes, own, relevance = _relevant(codes, y, above=threshold)
    left = np.argsort(-relevance, kind="stable")
    kept: list[int] = []
    while len(left) and len(kept) < k:
        kept.append(left[0])
        shared = bits.symmetrical_uncertainty(codes[left], codes[left[0]], own[left])
        left = left[1:][(shared < relevance[left])[1:]]
    return columns[kept]


def _relevant(
    codes: Integers, y: Labels, above: float
) -> tuple[Integers, Integers, Floats, Floats]:
    """The features whose symmetrical uncertainty with the class exceeds `above`.

    Returns their columns, their codes, their entropies and those uncertainties.
    """
    own = bits.entropy(codes)
    relevance = bits.symmetrical_uncertainty(codes, y, own)
    columns = np.flatnonzero(relevance > above)
    return columns, codes[columns], own[columns], relevance[columns]


@_on_bins(family=MULTIVARIATE, output="picks", cite="Yang and Moody 1999")
def jmi(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    categorical: Mask,
    discretise: Discretisation = "mdl",
    bins: Bins = 5,
) -> Integers:
    """Picks features one at a time, by what they tell about the class jointly with earlier picks.

    For a candidate f and an earlier pick s, I(f, s; class) is the information that the two give
    together. The next pick is the f with the greatest sum of this over all earlier picks.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    picks = [int(np.argmax(_gains(codes, y)))]
    cut = np.flatnonzero(codes.any(axis=1))
    informative, score = codes[cut], np.zeros(len(codes))
    while len(picks) < k:
        # I(f, s; y) is I(f; y | s) plus a term without f.
        score[cut] += bits.conditional_information(informative, y, codes[picks[-1]])
        score[picks] = -np.inf
        picks.append(int(np.argmax(score)))
    return np.array(picks)


@_on_bins(
    family=MULTIVARIATE,
    output="picks",
    cite="Fleuret 2004",
    departure="It follows the article's formula, as scikit-feature does. The R package praznik "
    "never scores a feature above its own information gain. To do the same, set `capped = true`.",
)
def cmim(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    categorical: Mask,
    discretise: Discretisation = "mdl",
    bins: Bins = 5,
    capped: bool = False,
) -> Integers:
    """Picks features one at a time, by what they tell about the class beyond earlier picks.

    For a candidate f and an earlier pick s, I(f; class | s) is the information that f adds to s. A
    candidate's score is the smallest of these values, and the highest score is picked next.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    gains = _gains(codes, y)
    picks = [int(np.argmax(gains))]
    scores = gains if capped else np.where(codes.any(axis=1), np.inf, 0.0)
    search = LeastInformation(codes, y, scores, k)
    while len(picks) < k:
        picks.append(search.best_after(picks[-1]))
    return np.array(picks)


@_on_bins(
    family=MULTIVARIATE,
    output="ranking",
    cite="Koller and Sahami 1996",
    departure="Only the features with the most information gain take part; `candidates` says how "
    "many. The others rank below them, in order of gain. If two features are equally redundant, "
    "the one with less gain is removed first.",
)
def markov_blanket(
    X: Matrix,
    y: Labels,
    *,
    categorical: Mask,
    discretise: Discretisation = "mdl",
    bins: Bins = 5,
    candidates: Annotated[int, Field(ge=2, le=5000)] = 200,
    blanket: Count = 2,
) -> Integers:
    """Ranks features by repeatedly dropping the one that the others make most redundant.

    Each feature f has a blanket: the remaining features that best stand in for it. These are the
    features g with the least I(f; class | g), and `blanket` says how many. The feature that adds
    the least information to its blanket is dropped next.
    """
    codes = discretised(X, y, discretise, bins, categorical)
    gain = bits.mutual_information(codes, y)
    ranking = np.argsort(-gain, kind="stable")
    best = ranking[:candidates][codes[ranking[:candidates]].any(axis=1)]
    codes = codes[best]
    beyond = np.array([bits.conditional_information(codes, y, given) for given in codes]).T
    alive, dropped = list(range(len(best))), []
    members: dict[int, list[int]] = {}
    loss: dict[int, float] = {}
    while len(alive) > 1:
        for feature in set(alive) - members.keys():
            others = np.array([each for each in alive if each != feature])
            members[feature] = [
                *others[np.argsort(beyond[feature, others], kind="stable")[:blanket]]
            ]
            given = reduce(bits.joined, codes[members[feature]])
            loss[feature] = bits.conditional_information(codes[[feature]], y, given)[0]
        worst = min(reversed(alive), key=loss.__getitem__)
        alive.remove(worst)
        dropped.append(worst)
        members = {feature: own for feature, own in members.items() if worst not in own}
    return np.append(best[alive + dropped[::-1]], ranking[~np.isin(ranking, best)])
