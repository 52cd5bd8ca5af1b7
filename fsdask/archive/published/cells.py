"""A block of an archive's cells, named by its labels, and the states that cells can be in."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from fsdask.arrays import Mask


@dataclass(frozen=True, kw_only=True)
class Cells:
    """Every split of some datasets, algorithms, sizes and classifiers. It holds no results."""

    datasets: list[str]
    algorithms: list[str]
    sizes: list[int]
    classifiers: list[str]
    n_repeats: int  # this and the next are the most that any dataset has
    n_folds: int
    tables: dict[str, dict[str, str]]  # by axis, the study's table that each label came from
    covariates_only: tuple[str, ...] = ()  # the archive's algorithms that never select a feature

    def labels(self, axis: str) -> list[Any]:
        """The labels along "dataset", "algorithm", "k" or "classifier"."""
        by_axis: dict[str, list[Any]] = {
            "dataset": self.datasets,
            "algorithm": self.algorithms,
            "k": self.sizes,
            "classifier": self.classifiers,
        }
        return by_axis[axis]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a metric on one dataset: (algorithm, repeat, fold, k, classifier)."""
        splits = self.n_repeats, self.n_folds
        return len(self.algorithms), *splits, len(self.sizes), len(self.classifiers)


class CellStates(NamedTuple):
    """Masks of one dataset's cells, by (algorithm, repeat, fold, k)."""

    pending: Mask
    done: Mask
    failed: Mask

    @property
    def planned(self) -> Mask:
        return self.pending | self.done | self.failed
