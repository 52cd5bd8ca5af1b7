"""Six public microarray studies, read from the R packages that publish them."""

from typing import Any

import numpy as np

from fsdask.datasets.builtin.downloads import Download, fetch
from fsdask.datasets.builtin.registry import builtin
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.loading.from_arrays import from_array
from fsdask.datasets.text.names_as_text import as_texts, numbered

_HOST = "https://raw.githubusercontent.com"
_PLSGENOMICS = f"{_HOST}/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data"
_SPLS = f"{_HOST}/cran/spls/e3a2ab62ead4c84f78baf81bd3ecda4e70316961/data"
_DATAMICROARRAY = f"{_HOST}/ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data"

# By the name of the R object that each file holds.
SOURCES = {
    "Colon": Download(
        f"{_PLSGENOMICS}/Colon.rda",
        "c0138c39df533b6a122133ec4fe9f63cbced94e7462990262da33f2836cc2e06",
    ),
    "golub": Download(
        f"{_DATAMICROARRAY}/golub.RData",
        "594f5507597fb2352d210c803a88a218fbf6d1f2705372029e5738815216747b",
    ),
    "gordon": Download(
        f"{_DATAMICROARRAY}/gordon.RData",
        "09173f9c7b7d30bbbeca08b945755a03ad7601f4560bb185d47e3e441fc096f3",
    ),
    "prostate": Download(
        f"{_SPLS}/prostate.RData",
        "834b9a449dd122adce672e95185510bd2810b3d878b82dcf2a2b3a5d8cd38a2d",
    ),
    "lymphoma": Download(
        f"{_SPLS}/lymphoma.RData",
        "932cc4efeb7fff81b96233eb2e8fd55dc00aa0ccf25c672a4b957dded3c889a8",
    ),
    "khan": Download(
        f"{_DATAMICROARRAY}/khan.RData",
        "06ecda9812126eb72e1a254b07b90aa8eea4cef9639d8511082c1e15bfdee802",
    ),
    "SRBCT": Download(
        f"{_PLSGENOMICS}/SRBCT.rda",
        "6d67227b09da8bf0654078fd5b14c4add06e7006c15f5d82932eb256d85fbd44",
    ),
}


@builtin(cite="Alon et al. (1999), PNAS 96:6745-6750")
def colon() -> Dataset:
    """Colon tumour or normal tissue: 62 samples × 2,000 genes."""
    source = _read("Colon")
    y = [{1: "normal", 2: "tumor"}[code] for code in source["Y"]]
    return _dataset("colon", source["X"], y, source["gene.names"])


@builtin(cite="Golub et al. (1999), Science 286:531-537")
def leukemia() -> Dataset:
    """Acute lymphoblastic or myeloid leukemia: 72 samples × 7,129 genes."""
    source = _read("golub")
    X = source["x"]
    ids = [f"leukemia_{int(number):02}" for number in X["dim_0"].values]
    return from_array(X, y=source["y"], feature_names=X["dim_1"].values, sample_ids=ids)


@builtin(cite="Gordon et al. (2002), Cancer Research 62:4963-4967")
def lung() -> Dataset:
    """Lung adenocarcinoma or mesothelioma: 181 samples × 12,533 genes."""
    source = _read("gordon")
    return _dataset("lung", source["x"], source["y"], source["x"]["dim_1"].values)


@builtin(cite="Singh et al. (2002), Cancer Cell 1:203-209")
def prostate() -> Dataset:
    """Prostate tumour or normal tissue: 102 samples × 6,033 genes."""
    source = _read("prostate")
    y = [{0: "normal", 1: "tumor"}[code] for code in source["y"]]
    return _dataset("prostate", source["x"], y, numbered("gene", source["x"].shape[1]))


@builtin(cite="Alizadeh et al. (2000), Nature 403:503-511")
def lymphoma() -> Dataset:
    """Three lymphoid malignancies: 62 samples × 4,026 genes."""
    source = _read("lymphoma")
    y = [{0: "DLBCL", 1: "FL", 2: "CLL"}[code] for code in source["y"]]
    return _dataset("lymphoma", source["x"], y, numbered("gene", source["x"].shape[1]))


@builtin(cite="Khan et al. (2001), Nature Medicine 7:673-679")
def srbct() -> Dataset:
    """Four small round blue cell tumours: 63 samples × 2,308 genes."""
    source = _read("khan")
    # Only the other package has the clone ids. Both list the genes in the same order.
    clones = as_texts(_read("SRBCT")["gene.names"]["Image.Id."], "clone ids")
    genes = [
        f"IMAGE{clone}" if clone else name
        for clone, name in zip(clones, source["x"]["dim_1"].values, strict=True)
    ]
    return _dataset("srbct", source["x"], source["y"], genes)


def _read(name: str) -> Any:
    import rdata

    return rdata.read_rda(fetch(SOURCES[name]), default_encoding="ascii")[name]


def _dataset(name: str, X: Any, y: Any, genes: Any) -> Dataset:
    return from_array(np.asarray(X), y=y, feature_names=genes, sample_ids=numbered(name, len(y)))
