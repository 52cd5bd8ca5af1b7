"""The study as a whole."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fsdask.errors import Mistakes, StudyError
from fsdask.parameters import Count, Parameters, Positive
from fsdask.study.algorithms_and_models import StudyAlgorithm, read_algorithms, read_classifiers
from fsdask.study.compatibility import check_algorithms, with_default_models
from fsdask.study.datasets import Source, read_sources, with_few_splits, with_splits
from fsdask.study.description import described, with_plain_values
from fsdask.study.limits import check_limits
from fsdask.study.notices import study_notices
from fsdask.study.permutations import read_permutations
from fsdask.study.tables_and_grids import as_table, known_keys, read_toml
from fsdask.user_code.importing import forget_study_modules

_SIZES = (4, 6, 8, 10, 20, 30, 40, 50)
_CLASSIFIERS = ("svm", "1nn")
_SECTIONS = ("datasets", "algorithms", "classifiers", "resampling")


def _settings(
    *,
    seed: int = 0,
    k: Annotated[list[Count], Field(min_length=1)] = list(_SIZES),  # noqa: B006
    keep_rankings: bool = True,
    timeout: Positive | None = None,
    permutations: Annotated[int, Field(ge=0)] = 0,
    keep_permuted_rankings: bool = False,
) -> None:
    """Declares the keys that hold plain values."""


_SETTINGS = Parameters(_settings, leading=0)


def _checked_settings(keys: dict[str, Any], mistakes: Mistakes) -> dict[str, Any]:
    """The plain values, with their defaults where they are absent or wrong."""
    given = {name: keys[name] for name in _SETTINGS.names if name in keys}
    settings = _SETTINGS.defaults
    if "k" in given:
        settings["k"] = []  # if it is wrong, the default sizes must not cause further mistakes
        if not hasattr(given["k"], "__len__"):
            given["k"] = [given["k"]]
    for name, value in given.items():
        with mistakes.at(""):
            changed = _SETTINGS.check({name: value})  # empty if the value is the default
            settings[name] = changed.get(name, _SETTINGS.defaults[name])
    return settings


class Study:
    """Datasets × algorithms × splits × k × classifiers, with one seed.

    The arguments are the keys of a study file. A dataset may also be `(X, y)` or the result of
    `load_dataset`, an algorithm may be a function, and a list of names may stand for tables.
    Making a study loads its data, and raises one `StudyError` with every mistake found.

    >>> Study(datasets=["wine"], algorithms=["relieff", "mrmr"], k=[2, 5])
    <Study: 1 datasets × 2 algorithms, 120 cells>
    """

    def __init__(
        self,
        *,
        datasets: Mapping[str, Any] | Sequence[str],
        algorithms: Mapping[str, Any] | Sequence[Any],
        k: Sequence[int] | int = _SIZES,
        classifiers: Mapping[str, Any] | Sequence[Any] = _CLASSIFIERS,
        resampling: Mapping[str, Any] | None = None,
        seed: int = 0,
        keep_rankings: bool = True,
        timeout: float | None = None,
        permutations: int = 0,
        keep_permuted_rankings: bool = False,
    ) -> None:
        keys = {
            "seed": seed,
            "k": k,
            "keep_rankings": keep_rankings,
            "timeout": timeout,
            "permutations": permutations,
            "keep_permuted_rankings": keep_permuted_rankings,
            "classifiers": classifiers,
            "resampling": {} if resampling is None else resampling,
            "datasets": datasets,
            "algorithms": algorithms,
        }
        self._read(keys, path=None)

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> "Study":
        """Read a TOML study file. Paths and plug-in modules are found relative to it."""
        path = Path(path)
        study = cls.__new__(cls)
        study._read(read_toml(path, "study file"), path)
        return study

    def _read(self, keys: dict[str, Any], path: Path | None) -> None:
        forget_study_modules()
        mistakes = Mistakes()
        folder = path.parent.absolute() if path else None
        keys = known_keys(keys, (*_SETTINGS.names, *_SECTIONS), "", mistakes)
        keys = with_plain_values(keys)
        self.description = described(keys)
        settings = _checked_settings(keys, mistakes)
        self.seed: int = settings["seed"]
        self.sizes: list[int] = sorted(set(settings["k"]))
        self.keep_rankings: bool = settings["keep_rankings"]
        self.timeout: float | None = settings["timeout"]
        self.permutations: int = settings["permutations"]
        self.keep_permuted_rankings: bool = settings["keep_permuted_rankings"]

        for name, example in (("datasets", "colon"), ("algorithms", "relieff")):
            if isinstance(keys.setdefault(name, {}), Mapping | list | tuple) and not keys[name]:
                mistakes.add("", f"there are no {name}. Add one, such as [{name}.{example}].")
        resampling: dict[str, Any] = {}
        with mistakes.at(""):
            resampling = as_table(keys.get("resampling", {}), "resampling")
        with mistakes.at(""):
            self.classifiers = read_classifiers(
                keys.get("classifiers", _CLASSIFIERS), folder, mistakes
            )
        self.algorithms: dict[str, StudyAlgorithm] = {}
        sources: list[Source] = []
        with mistakes.at(""):
            self.algorithms = read_algorithms(keys["algorithms"], folder, mistakes)
        with mistakes.at(""):
            sources = read_sources(
                keys["datasets"],
                resampling=resampling,
                sizes=self.sizes,
                seed=self.seed,
                folder=folder,
                mistakes=mistakes,
            )
        check_algorithms(sources, self.algorithms, mistakes)
        check_limits(sources, len(self.algorithms), self.permutations, mistakes)
        if mistakes:  # drawing every split would only delay the refusal
            with_splits(with_few_splits(sources), mistakes)
            mistakes.raise_as(StudyError, str(path or ""))
        self.datasets = with_splits(sources, mistakes)
        self.permuted = read_permutations(self.datasets, self.permutations, self.seed, mistakes)
        mistakes.raise_as(StudyError, str(path or ""))
        self.classifiers = with_default_models(self.classifiers, self.datasets)

    @property
    def notices(self) -> list[str]:
        """What the study asks for and will not get."""
        return list(
            study_notices(self.datasets, self.algorithms, self.sizes, self.permutations > 0)
        )

    @property
    def n_cells(self) -> int:
        """Those on permuted labels too."""
        per_algorithm = (
            sum(map(len, dataset.splits)) * len(dataset.sizes) * (1 + len(self.permuted[label]))
            for label, dataset in self.datasets.items()
        )
        return len(self.algorithms) * sum(per_algorithm)

    def __repr__(self) -> str:
        shape = f"{len(self.datasets)} datasets × {len(self.algorithms)} algorithms"
        return f"<Study: {shape}, {self.n_cells:,} cells>"
