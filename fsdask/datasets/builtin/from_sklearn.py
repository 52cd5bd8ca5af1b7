"""Real data that ships with scikit-learn, and so needs no download."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fsdask.datasets.builtin.registry import builtin
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.loading.from_arrays import from_array
from fsdask.datasets.text.names_as_text import numbered

_OF_NUCLEI = [
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave points",
    "symmetry",
    "fractal dimension",
]
_OF_WINE = [
    "alcohol",
    "malic_acid",
    "ash",
    "alcalinity_of_ash",
    "magnesium",
    "total_phenols",
    "flavanoids",
    "nonflavanoid_phenols",
    "proanthocyanins",
    "color_intensity",
    "hue",
    "od280/od315_of_diluted_wines",
    "proline",
]


@builtin(cite="Street, Wolberg and Mangasarian (1993), UCI Machine Learning Repository")
def breast_cancer() -> Dataset:
    """Benign or malignant breast masses: 569 samples × 30 measures of cell nuclei."""
    patterns = "mean {}", "{} error", "worst {}"
    features = [pattern.format(each) for pattern in patterns for each in _OF_NUCLEI]
    return _dataset("breast_cancer", "breast_cancer.csv", features)


@builtin(cite="Forina et al. (1988), PARVUS, UCI Machine Learning Repository")
def wine() -> Dataset:
    """Wines of three cultivars: 178 samples × 13 chemical measures."""
    return _dataset("wine", "wine_data.csv", _OF_WINE)


def _dataset(name: str, file: str, features: list[str]) -> Dataset:
    """The file is read here, as importing scikit-learn would take longer than a small study.

    Its first line has the numbers of rows and features, and then the names of the classes.
    """
    package: Any = find_spec("sklearn")
    path = Path(*package.submodule_search_locations, "datasets", "data", file)
    header, *rows = path.read_text().splitlines()
    classes = np.array(header.split(",")[2:])
    table = np.loadtxt(rows, delimiter=",")
    return from_array(
        table[:, :-1],
        y=classes[table[:, -1].astype(int)],
        feature_names=features,
        sample_ids=numbered(name, len(table)),
    )
