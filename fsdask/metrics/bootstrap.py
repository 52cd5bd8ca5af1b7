"""Drawing patients with replacement, as weights for the metrics."""

import warnings

import numpy as np

from fsdask.arrays import Floats, Integers, Texts, codes_by_first_appearance
from fsdask.seeds import stable_rng

N_DRAWS = 1000


def patients_of(groups: Texts | None, n_rows: int) -> Integers:
    """A code for each row's patient, by first appearance. Without groups, each row is one."""
    if groups is None:
        return np.arange(n_rows)
    return codes_by_first_appearance(groups)


def draw_patients(patients: Integers, seed: int) -> Integers:
    """How often each draw has each row, by (draw, row). A patient's rows come together."""
    distinct, patient_of_row = np.unique(patients, return_inverse=True)
    rng = stable_rng("patients", seed)
    counts = np.empty((N_DRAWS, len(patients)), dtype=np.uint8)
    for draw in counts:
        drawn = rng.randint(len(distinct), size=len(distinct))
        draw[:] = np.bincount(drawn, minlength=len(distinct))[patient_of_row]
    return counts


def middle(draws: Floats, confidence: float) -> Floats:
    """The two ends of the interval that holds that share of the draws, which are the last axis."""
    tail = (1 - confidence) / 2
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # cells with no value
        return np.nanquantile(draws, [tail, 1 - tail], axis=-1)
