"""Each algorithm's colour, marker and dashes, which are the same in all an archive's charts."""

from typing import NamedTuple

from fsdask.analysis.subset import ResultSubset

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart. Their
# yellow is too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v")
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 1.5), (6, 1.5, 1, 1.5), (2, 2))
GREY = "#8A8F98"


class Style(NamedTuple):
    colour: str
    marker: str  # as matplotlib names it
    dashes: tuple[float, ...]  # in line widths


def nth_style(n: int) -> Style:
    """The style of the nth algorithm. The first 140 all differ."""
    rounds, colour = divmod(n, len(COLOURS))
    return Style(COLOURS[colour], MARKERS[n % len(MARKERS)], DASHES[rounds % len(DASHES)])


def is_random(subset: ResultSubset, algorithm: str) -> bool:
    return subset.provenance.algorithms[algorithm].name == "random"


def styles_of(subset: ResultSubset) -> dict[str, Style]:
    """Styles follow the archive's order, so leaving out or adding algorithms changes none."""
    labels = list(subset.provenance.algorithms)
    grey = [label for label in labels if is_random(subset, label)][:1]
    styles = {label: nth_style(n) for n, label in enumerate(x for x in labels if x not in grey)}
    return styles | dict.fromkeys(grey, Style(GREY, "o", ()))
