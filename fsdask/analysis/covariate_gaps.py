"""The caveat on a finding about features, if the covariates that they add to have gaps."""

from collections.abc import Mapping
from typing import Any

from fsdask.analysis.wording import in_words
from fsdask.datasets.loading.covariates import gaps_of


def about_gaps(covariates: Mapping[str, Any]) -> list[str]:
    """One sentence, or none if nothing is missing."""
    counts = {name: gaps_of(values).sum() for name, values in covariates.items()}
    gaps = [f"{name} ({count:,} of the samples)" for name, count in counts.items() if count]
    if not gaps:
        return []
    return [f"Features may partly be making up for the gaps in {in_words(gaps)}."]
