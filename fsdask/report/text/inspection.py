"""The output of `fsdask inspect`, as text or JSON."""

import json
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from fsdask.arrays import is_sparse
from fsdask.datasets.inspection import Inspection
from fsdask.datasets.inspection.statistics import STATISTICS
from fsdask.datasets.inspection.wording import CORRELATED
from fsdask.errors import listed

_SPREAD = {"least": 0, "lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75, "most": 1}
_MOST_SHOWN = 10


def as_text(found: Inspection, width: int) -> str:
    def wrapped(first: str, text: str) -> str:
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
        indent = " " * len(first)
        return textwrap.fill(
            text,
            width,
            initial_indent=first,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def section(title: str, facts: dict[str, str]) -> str:
        lines = (wrapped(f"  {name:<20}", text) for name, text in facts.items())
        return "\n".join([title, *lines])

    sections = []
    if found.data.reading:
        sections.append(section("How it was read", dict(found.data.reading)))
    sections.append(section("What it holds", _facts(found)))
    if found.data.levels:
        sections.append(section("Codes of the categorical features", _codes(found)))
    if not found.data.categorical.all():
        table = _spread(found).to_string(float_format=lambda value: f"{value:.4g}", na_rep="-")
        sections.append(f"Statistics of the numeric features\n{textwrap.indent(table, '  ')}")
    warnings = [wrapped("  - ", warning) for warning in found.warnings] or ["  none"]
    return "\n\n".join([*sections, "\n".join(["Warnings", *warnings])])


def as_json(found: Inspection) -> str:
    data = found.data
    spread = _spread(found)
    strongest = found.strongest_correlations
    answer: dict[str, Any] = {
        "reading": dict(data.reading),
        "n_samples": data.n_samples,
        "n_features": data.n_features,
        "sparse": is_sparse(data.X),
        "class_counts": found.class_counts,
        "outcome": found.outcome,
        "n_unlabelled": int(np.sum(~data.target.labelled)),
        "n_missing": int(found.features["missing"].sum()),
        "categorical_features": data.feature_names[data.categorical].tolist(),
        "levels": dict(data.levels),
        "constant_features": found.constant_features,
        "duplicate_features": found.duplicate_features,
        "duplicate_samples": found.duplicate_samples,
        "statistics": spread.astype(object).where(np.isfinite(spread), None).to_dict("index"),
        "redundancy": float(np.median(strongest)) if len(strongest) else None,
        "batch_association": found.batch_association,
        "giveaways": found.giveaways,
        "follow_up_times": found.follow_up_times,
        "warnings": found.warnings,
    }
    return json.dumps(answer, indent=2, allow_nan=False)


def _codes(found: Inspection) -> dict[str, str]:
    """What each code stands for, in the first few categorical features."""
    levels = found.data.levels
    facts = {}
    for name in list(levels)[:_MOST_SHOWN]:
        codes = [f"{code} = {level!r}" for code, level in enumerate(levels[name][:_MOST_SHOWN])]
        if len(levels[name]) > _MOST_SHOWN:
            codes.append("...")
        facts[f"{name!r} "] = ", ".join(codes) or "none"
    if len(levels) > _MOST_SHOWN:
        facts[f"and {len(levels) - _MOST_SHOWN:,} more"] = "--format json lists them all"
    return facts


def _spread(found: Inspection) -> pd.DataFrame:
    """How each statistic ranges over the features."""
    with np.errstate(invalid="ignore"):
        spread = found.features[list(STATISTICS)].quantile(list(_SPREAD.values()))
    return spread.set_axis(list(_SPREAD)).T


def _facts(found: Inspection) -> dict[str, str]:
    data = found.data
    size = data.n_samples * data.n_features
    facts = {
        "samples": _names(data.sample_ids),
        "features": _names(data.feature_names),
        **data.target.facts(),
    }
    if data.positive is not None:
        facts["positive class"] = data.positive
    for role, texts in data.annotations.items():
        facts[role] = _names(list(dict.fromkeys(texts)))
    if found.batch_association is not None:
        words = data.target.words
        facts[f"batch and {words.outcome}"] = f"{words.association} = {found.batch_association:.2f}"
    if is_sparse(data.X):
        facts["storage"] = f"sparse; {data.X.nnz / size:.2%} of the values are not 0"
    missing = found.features["missing"].sum()
    facts |= {
        "categorical": _names(data.feature_names[data.categorical]),
        "missing values": f"{missing:,} ({missing / size:.2%})" if missing else "none",
        "constant features": _names(found.constant_features),
        "duplicate features": _copies(found.duplicate_features),
        "duplicate samples": _copies(found.duplicate_samples),
    }
    strongest = found.strongest_correlations
    if len(strongest):
        facts["redundancy"] = (
            f"a feature's strongest |r| with another has median {np.median(strongest):.2f}, and is "
            f"at least {CORRELATED} for {np.mean(strongest >= CORRELATED):.0%} "
            f"(of {len(strongest)} features)"
        )
    return facts


def _names(names: Any) -> str:
    if not len(names):
        return "none"
    more = ", ..." if len(names) > 4 else ""
    return f"{len(names):,}: {listed(names[:4])}{more}"


def _copies(sets: list[list[str]]) -> str:
    return f"{sum(map(len, sets)) - len(sets):,} beyond the first of each set" if sets else "none"
