"""What the registries hold, in words."""

import json
from typing import NamedTuple

from fsdask.classifiers import CLASSIFIERS
from fsdask.datasets import BUILTINS
from fsdask.measures import MEASURES
from fsdask.parameters import Parameters
from fsdask.registry import summary
from fsdask.resampling import SCHEMES
from fsdask.selectors import SELECTORS


class Listing(NamedTuple):
    name: str
    summary: str
    facts: dict[str, str]


def catalogue(kind: str) -> list[Listing]:
    if kind == "selectors":
        return [
            Listing(
                each.name,
                summary(each.function),
                {"family": each.family, "parameters": _shown(each.parameters), "source": each.cite},
            )
            for each in SELECTORS.values()
        ]
    if kind == "measures":
        return [
            Listing(
                each.name,
                summary(each.similarity),
                {
                    "range": "{} to {}".format(*each.bounds),
                    "against": each.against,
                    "options": _shown(each.parameters),
                    "source": each.cite,
                },
            )
            for each in MEASURES.values()
        ]
    if kind == "classifiers":
        return [
            Listing(each.name, summary(each.predict), {"parameters": _shown(each.parameters)})
            for each in CLASSIFIERS.values()
        ]
    if kind == "schemes":
        return [
            Listing(each.name, summary(each.draw), {"keys": _shown(each.parameters)})
            for each in SCHEMES.values()
        ]
    return [Listing(each.name, each.summary, {"source": each.cite}) for each in BUILTINS.values()]


def _shown(parameters: Parameters) -> str:
    return ", ".join(
        name if value is None else f"{name} = {json.dumps(value)}"
        for name, value in parameters.defaults.items()
    )
