"""Checking where a figure or page is to go, before the work of making it."""

from pathlib import Path

from fsdask.errors import QueryError


def check_destination(path: Path, suffixes: tuple[str, ...]) -> None:
    """The suffix also keeps a slip from overwriting a study or its data."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise QueryError(f"cannot write to {path}. Name a file ending in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise QueryError(
            f"cannot write to {path}: there is no folder {path.parent}. Make it first."
        )
