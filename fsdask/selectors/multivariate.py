"""Filters that judge a feature in the company of others."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from fsdask.arrays import Floats, Integers, Labels, Matrix
from fsdask.kernels.discretise import Discretisation, discretised
from fsdask.kernels.information import mutual_information
from fsdask.kernels.scaling import unit_length, unit_range
from fsdask.parameters import Count
from fsdask.selectors.base import selector
from fsdask.selectors.univariate import f_statistic

# Stands in for a redundancy of 0 in a quotient, so that such features rank by their relevance.
_LEAST_REDUNDANCY = 1e-12


@selector(family="multivariate filter", output="weights", cite="Kononenko 1994")
def relieff(X: Matrix, y: Labels, *, row_ids: Integers, neighbors: Count = 10) -> Floats:
    """How much more a feature differs to near rows of other classes than to those of its own."""
    scaled = unit_range(X, like=X)
    prior = np.bincount(y) / len(y)
    weights = np.zeros(X.shape[1])
    for row, own in enumerate(y):
        by_distance = np.argsort(
            cdist(scaled[row : row + 1], scaled, "cityblock")[0], kind="stable"
        )
        others = by_distance[row_ids[by_distance] != row_ids[row]]
        for code in range(len(prior)):
            nearest = others[y[others] == code][:neighbors]
            if len(nearest):
                share = -1.0 if code == own else prior[code] / (1 - prior[own])
                weights += share * np.abs(scaled[nearest] - scaled[row]).mean(axis=0)
    return weights / len(y)


@selector(family="multivariate filter", output="picks", cite="Ding and Peng 2005")
def mrmr(
    X: Matrix,
    y: Labels,
    *,
    k: int,
    relevance: Literal["f_statistic", "mutual_information"] = "f_statistic",
    redundancy: Literal["correlation", "mutual_information"] = "correlation",
    combination: Literal["quotient", "difference"] = "quotient",
    discretise: Discretisation = "mdl",
    bins: Annotated[int, Field(ge=2, le=1000)] = 5,
) -> Integers:
    """Picks in turn the feature that is most relevant for its redundancy with earlier picks."""
    if "mutual_information" in (relevance, redundancy):
        codes = discretised(X, y, discretise, bins)
    merit = f_statistic(X, y) if relevance == "f_statistic" else mutual_information(codes, y)
    unit = unit_length(X)

    picks = [int(np.argmax(merit))]
    total = np.zeros(X.shape[1])
    while len(picks) < k:
        if redundancy == "correlation":
            total += np.abs(unit[:, picks[-1]] @ unit)
        else:
            total += mutual_information(codes, codes[picks[-1]])
        mean = total / len(picks)
        if combination == "quotient":
            score = merit / np.maximum(mean, _LEAST_REDUNDANCY)
        else:
            score = merit - mean
        score[picks] = -np.inf
        picks.append(int(np.argmax(score)))
    return np.array(picks)
