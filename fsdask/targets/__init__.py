"""What is predicted. Each kind of outcome is one module, and no other code asks which it has."""

from fsdask.arrays import Labels, Texts
from fsdask.targets.base import UNLABELLED, Target
from fsdask.targets.classes import Classes
from fsdask.targets.guesses import Guesses
from fsdask.targets.none import NoTarget

__all__ = [
    "KINDS",
    "UNLABELLED",
    "Classes",
    "Guesses",
    "NoTarget",
    "Target",
    "kind_of",
    "target_of",
]

# In order of preference, where one query covers datasets of several kinds.
KINDS: dict[str, type[Target]] = {each.kind: each for each in (Classes, NoTarget)}


def target_of(y: Labels, classes: Texts) -> Target:
    """The target that a dataset's arrays stand for."""
    return kind_of(len(classes))(y, classes)


def kind_of(n_classes: int) -> type[Target]:
    """The kind of target alone, for code that has not read a dataset's arrays."""
    return Classes if n_classes else NoTarget
