"""The errors and warnings that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class FsdaskError(Exception):
    """A problem explained in full by its message, so it needs no traceback."""


class StudyError(FsdaskError):
    """A mistake in a study, or in the arguments of a selector or a run."""


class DataError(FsdaskError):
    """Data that cannot be found, read or used."""


class ArchiveError(FsdaskError):
    """An archive that cannot be opened, or that a study does not fit."""


class QueryError(FsdaskError):
    """A question that the given results cannot answer."""


class RunError(FsdaskError):
    """A run could not finish, through no mistake in its input. Running it again continues it."""


class FsdaskWarning(UserWarning):
    """Something that changes what the results cover or mean."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that a name is unknown, and suggest the nearest one or list the choices.

    >>> unknown_name("selector", "releif", ["mrmr", "relieff"])
    "unknown selector 'releif'. Did you mean 'relieff'?"
    """
    choices = [str(choice) for choice in known]
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        remedy = f"Did you mean {by_lower_case[nearest[0]]!r}?"
    elif choices:
        remedy = f"Choose from {listed(choices, most=12)}."
    else:
        remedy = "There are none to choose from; remove it."
    return f"unknown {kind} {name!r}. {remedy}"


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values for a message.

    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    texts = [repr(str(value)) for value in values]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


class Mistakes:
    """Collects mistakes, so that they can be reported together."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    def add(self, place: str, message: str) -> None:
        line = f"{place}: {message}" if place else message
        if line not in self._messages:
            self._messages.append(line)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Note an error raised in the block, and carry on after the block."""
        try:
            yield
        except FsdaskError as error:
            self.add(place, str(error))

    def raise_as(self, error: type[FsdaskError], source: str = "") -> None:
        """Raise one error that lists every mistake, if there is any."""
        if not self._messages:
            return
        text = self._messages[0]
        if len(self._messages) > 1:
            lines = ("\n  - " + message.replace("\n", "\n    ") for message in self._messages)
            text = f"{len(self._messages)} mistakes:{''.join(lines)}"
        raise error(f"{source}: {text}" if source else text)
