"""A split, and what every scheme that draws splits has in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsdask.arrays import Integers, Labels
from fsdask.errors import StudyError
from fsdask.parameters import Parameters
from fsdask.registry import Registry
from fsdask.seeds import derive_seed, digest

# (y, sample_groups, seed, **parameters) -> the (train, test) rows of each fold of one repeat
Draw = Callable[..., list[tuple[Integers, Integers]]]


@dataclass(frozen=True, eq=False)
class Split:
    """Training rows (which may repeat), test rows (maybe none), and a seed for all that follows."""

    train: Integers
    test: Integers
    seed: int

    @cached_property
    def key(self) -> str:
        return digest(self.train, self.test, self.seed)


@dataclass(frozen=True)
class Scheme:
    name: str
    draw: Draw
    parameters: Parameters


SCHEMES: Registry[Scheme] = Registry("scheme", StudyError)


def scheme(draw: Draw) -> Draw:
    SCHEMES.add(draw.__name__, Scheme(draw.__name__, draw, Parameters(draw, leading=3)))
    return draw


@dataclass(frozen=True)
class Resampling:
    """A scheme with its parameters. It does not fix the number of repeats, so that can grow."""

    scheme: Scheme
    params: dict[str, Any]
    seed: int

    @property
    def definition(self) -> dict[str, Any]:
        return {"scheme": self.scheme.name, "params": self.params, "seed": self.seed}

    def draw(self, y: Labels, groups: Integers | None, repeat: int) -> list[Split]:
        seed = derive_seed(self.definition, repeat)
        folds = self.scheme.draw(y, groups, seed, **self.params)
        return [Split(*rows, derive_seed(seed, fold)) for fold, rows in enumerate(folds)]


def reference_split(n_samples: int, seed: int) -> Split:
    return Split(np.arange(n_samples), np.arange(0), derive_seed("reference", seed))


class ClassTooSmall(StudyError):
    """Raised by a scheme, which knows a class by its code; the study supplies the name."""

    def __init__(self, code: int, problem: str) -> None:
        super().__init__(problem)
        self.code = code
