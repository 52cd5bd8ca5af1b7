"""Keys and random streams, derived from content alone.

Archives store these keys, so the same input must give the same output in every release.
"""

import hashlib
import json
from typing import Any

import numpy as np

from fsdask.arrays import Integers


def digest(*values: Any) -> str:
    """A 128-bit key for JSON values and arrays. The order of a mapping's items does not matter."""
    text = json.dumps(values, sort_keys=True, separators=(",", ":"), default=_describe_array)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _describe_array(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"no key is defined for {type(value).__name__}")
    if value.dtype.kind not in "biuf":
        return value.tolist()
    # One width and byte order, so that the key is the same on every machine.
    portable = np.ascontiguousarray(value, dtype="<f8" if value.dtype.kind == "f" else "<i8")
    return [portable.dtype.str, portable.shape, hashlib.sha256(portable.data).hexdigest()]


def permuted_key(data_key: str, seed: int, number: int, rankings: bool) -> str:
    """What stands for a permutation's data in the keys of its results.

    Results with rankings have a key of their own, so that asking for them later computes them.
    """
    return digest(data_key, "permutation", seed, number, rankings)


def derive_seed(*values: Any) -> int:
    """A 60-bit seed that depends on the values and on nothing else."""
    return int(digest(*values)[:15], 16)


def derive_rng(*values: Any) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(derive_seed(*values)))


def draws(n: int, *values: Any) -> Integers:
    """Random numbers of 64 bits that are the same under every NumPy release.

    NumPy promises a stable stream for its bit generators, but not for Generator's methods.
    """
    return np.random.PCG64(derive_seed(*values)).random_raw(n)


def permutation(n: int, *values: Any) -> Integers:
    """A random order of range(n): the one that sorts the `draws` for the same values."""
    drawn = draws(n, *values)
    order = np.argsort(drawn)  # far quicker than the stable sort, which only a tie needs
    return order if np.diff(drawn[order]).all() else np.argsort(drawn, kind="stable")


def stable_rng(*values: Any) -> np.random.RandomState:
    """For splits and perturbations: NumPy has frozen the streams of this older interface."""
    return np.random.RandomState(np.random.PCG64(derive_seed(*values)))
