"""Checking where a figure or page is to go, before the work of making it."""

from pathlib import Path

from fsdask.errors import QueryError


def check_destination(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse an unusable path. Requiring a suffix keeps a typo from overwriting a data file."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise QueryError(f"cannot write to {path}. Name a file ending in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise QueryError(
            f"cannot write to {path}: there is no folder {path.parent}. Make it first."
        )
