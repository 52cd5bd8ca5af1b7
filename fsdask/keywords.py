"""Errors for misspelt keyword arguments, which suggest the keyword that was meant."""

import inspect
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import ParamSpec, TypeVar

from fsdask.errors import QueryError, unknown_name
from fsdask.parameters import Parameters

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def keywords_of(function: Callable[..., object]) -> list[str]:
    """The names of the arguments that can be given by keyword."""
    return [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and each.name != "self"
    ]


def suggests_keywords(
    error: type[Exception] = TypeError,
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Make a function raise `error`, with a suggestion, for a keyword that it does not have."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        known = keywords_of(function)

        @wraps(function)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            for name in kwargs:
                if name not in known:
                    raise error(unknown_name("keyword", name, known))
            return function(*args, **kwargs)

        return checked

    return decorate


def check_options(options: Collection[str], measure: Parameters, keywords: Collection[str]) -> None:
    """Refuse a misspelt keyword that has ended up among a measure's `**options`.

    The measure itself reports any other option that it does not know.
    """
    for name in options:
        if measure.accepts(name):
            continue
        nearest = get_close_matches(name.lower(), [*measure.names, *keywords], n=1)
        if nearest and nearest[0] in keywords:
            raise QueryError(unknown_name("keyword", name, keywords))
