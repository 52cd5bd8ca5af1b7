"""How large a study may be. Its splits are counted, not drawn, so that a refusal is quick."""

from collections.abc import Iterable

from fsdask.datasets.checks.size_limits import check_memory
from fsdask.errors import Mistakes, StudyError
from fsdask.study.datasets import Source
from fsdask.study.draw_splits import count_splits

MOST_SPLITS = 100_000  # of a dataset, at one point of a resampling grid
MOST_GRID_SPLITS = 1_000_000  # of a dataset, at all points together
MOST_PERMUTED_SPLITS = 1_000_000
MOST_SIZES = 1_000_000  # values of k
MOST_CELLS = 100_000_000
_BYTES_PER_SPLIT = 400  # beside its rows


def check_limits(
    sources: Iterable[Source], n_algorithms: int, permutations: int, mistakes: Mistakes
) -> None:
    n_cells = n_bytes = 0
    for source in sources:
        with mistakes.at(f"datasets.{source.label}"):
            n_permutations = permutations if source.data.target.can_be_permuted else 0
            n_splits = _checked_count(source, n_permutations)
            n_cells += n_splits * len(source.sizes) * n_algorithms
            n_bytes += n_splits * (8 * source.data.n_samples + _BYTES_PER_SPLIT)
    with mistakes.at(""):
        if n_cells > MOST_CELLS:
            raise StudyError(
                f"the study has {n_cells:,} cells, and the limit is {MOST_CELLS:,}. Use fewer "
                "repeats, sizes or grid points, or run it in parts into one archive."
            )
        check_memory(
            n_bytes,
            "listing the rows of every split",
            "Use fewer repeats or folds, or run the study in parts into one archive.",
        )


def _checked_count(source: Source, permutations: int) -> int:
    """The source's splits, those on permuted labels too."""
    counts = count_splits(source.data, source.designs)
    most = max(counts, default=0)
    if sum(counts) > MOST_GRID_SPLITS and len(counts) > 1:
        raise StudyError(
            f"its resampling grid would have {sum(counts):,} splits, and the limit is "
            f"{MOST_GRID_SPLITS:,}. Use fewer grid points or repeats."
        )
    if most > MOST_SPLITS:
        raise StudyError(
            f"it would have {most:,} splits, and the limit is {MOST_SPLITS:,}. "
            "Use fewer repeats or folds."
        )
    if permutations * most > MOST_PERMUTED_SPLITS:
        raise StudyError(
            f"permutations = {permutations} would give it {permutations * most:,} more splits, and "
            f"the limit is {MOST_PERMUTED_SPLITS:,}. Use fewer permutations or repeats."
        )
    return sum(counts) * (1 + permutations)
