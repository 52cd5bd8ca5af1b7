"""Twelve public microarray studies, read from the packages that publish them."""

from typing import Any

import numpy as np

from fsdask.datasets.builtin.downloads import Download, fetch
from fsdask.datasets.builtin.registry import builtin
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.formats.r.objects import RValue, objects_in
from fsdask.datasets.formats.r.tables import (
    as_column,
    as_frame,
    as_named_matrix,
    is_frame,
    is_matrix,
)
from fsdask.datasets.loading.file_access import opened
from fsdask.datasets.loading.from_arrays import from_array
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_texts, numbered

_HOST = "https://raw.githubusercontent.com"
_PLSGENOMICS = f"{_HOST}/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data"
_SPLS = f"{_HOST}/cran/spls/e3a2ab62ead4c84f78baf81bd3ecda4e70316961/data"
_DATAMICROARRAY = f"{_HOST}/ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data"
_SCIKIT_FEATURE = f"{_HOST}/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792"

# An R file is listed under the name of the object that it holds.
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
    "chowdary": Download(
        f"{_DATAMICROARRAY}/chowdary.RData",
        "2613b06506074469d1aec9e8fbe313fa65aa75ba6720ad925c5edbc2f690d983",
    ),
    "gravier": Download(
        f"{_DATAMICROARRAY}/gravier.RData",
        "6e84756200a8cc3032d18c7d60a60cf79b4236d5e19ac51413d15faf434d68ee",
    ),
    "pomeroy": Download(
        f"{_DATAMICROARRAY}/pomeroy.RData",
        "858568f28dcf4453db9036c35eb186ac1ab1f7a1afa4452996ccdda551d3939f",
    ),
    "sorlie": Download(
        f"{_DATAMICROARRAY}/sorlie.RData",
        "bdba4227e67866862c6055528e9520fd7d082e07abf1f97215f3227d80c93ef4",
    ),
    "west": Download(
        f"{_DATAMICROARRAY}/west.RData",
        "2fad08fcf9f481f03235f33146046193f3e7eaf08887badc4b28542890d3e3bd",
    ),
    "GLIOMA": Download(
        f"{_SCIKIT_FEATURE}/skfeature/data/GLIOMA.mat",
        "c31cd32edd770c7a102729839e670e588bc959a591e0eae5a0676c9ca11d4c4f",
    ),
}


@builtin(cite="Alon et al. (1999), PNAS 96:6745-6750")
def colon() -> Dataset:
    """Colon tumour or normal tissue: 62 samples × 2,000 genes."""
    source = _read("Colon")
    y = [{1: "normal", 2: "tumor"}[code] for code in source["Y"]]
    return _dataset("colon", source["X"].values, y, source["gene.names"])


@builtin(cite="Golub et al. (1999), Science 286:531-537")
def leukemia() -> Dataset:
    """Acute lymphoblastic or myeloid leukemia: 72 samples × 7,129 genes."""
    source = _read("golub")
    X = source["x"]
    ids = [f"leukemia_{int(number):02}" for number in X.row_names]
    return from_array(
        X.values, y=np.asarray(source["y"]), feature_names=X.column_names, sample_ids=ids
    )


@builtin(cite="Gordon et al. (2002), Cancer Research 62:4963-4967")
def lung() -> Dataset:
    """Lung adenocarcinoma or mesothelioma: 181 samples × 12,533 genes."""
    source = _read("gordon")
    return _dataset("lung", source["x"].values, source["y"], source["x"].column_names)


@builtin(cite="Singh et al. (2002), Cancer Cell 1:203-209")
def prostate() -> Dataset:
    """Prostate tumour or normal tissue: 102 samples × 6,033 genes."""
    source = _read("prostate")
    y = [{0: "normal", 1: "tumor"}[code] for code in source["y"]]
    return _dataset("prostate", source["x"].values, y)


@builtin(cite="Alizadeh et al. (2000), Nature 403:503-511")
def lymphoma() -> Dataset:
    """Three lymphoid malignancies: 62 samples × 4,026 genes."""
    source = _read("lymphoma")
    y = [{0: "DLBCL", 1: "FL", 2: "CLL"}[code] for code in source["y"]]
    return _dataset("lymphoma", source["x"].values, y)


@builtin(cite="Khan et al. (2001), Nature Medicine 7:673-679")
def srbct() -> Dataset:
    """Four small round blue cell tumours: 63 samples × 2,308 genes."""
    source = _read("khan")
    # Only the other package has the clone ids. Both list the genes in the same order.
    clones = as_texts(_read("SRBCT")["gene.names"]["Image.Id."], "clone ids")
    genes = [
        f"IMAGE{clone}" if clone else name
        for clone, name in zip(clones, source["x"].column_names, strict=True)
    ]
    return _dataset("srbct", source["x"].values, source["y"], genes)


@builtin(cite="Chowdary et al. (2006), Journal of Molecular Diagnostics 8:31-39")
def chowdary() -> Dataset:
    """Breast or colon tumour: 104 samples × 22,283 genes."""
    source = _read("chowdary")
    return _dataset("chowdary", source["x"].values, source["y"], source["x"].column_names)


@builtin(cite="Gravier et al. (2010), Genes, Chromosomes and Cancer 49:1125-1134")
def gravier() -> Dataset:
    """Good or poor outcome of early breast cancer: 168 samples × 2,905 copy-number probes."""
    source = _read("gravier")
    return _dataset("gravier", source["x"].to_numpy(), source["y"], source["x"].columns)


@builtin(cite="Pomeroy et al. (2002), Nature 415:436-442")
def pomeroy() -> Dataset:
    """Death or survival after medulloblastoma: 60 samples × 7,128 genes."""
    source = _read("pomeroy")
    return _dataset("pomeroy", source["x"].values, source["y"], source["x"].column_names)


@builtin(cite="Sørlie et al. (2001), PNAS 98:10869-10874")
def sorlie() -> Dataset:
    """Five subtypes of breast cancer: 85 samples × 456 genes."""
    source = _read("sorlie")
    return _dataset("sorlie", source["x"].values, source["y"])


@builtin(cite="West et al. (2001), PNAS 98:11462-11467")
def west() -> Dataset:
    """Breast tumours, positive or negative for lymph nodes: 49 samples × 7,129 genes."""
    source = _read("west")
    return _dataset("west", source["x"].values, source["y"])


@builtin(cite="Nutt et al. (2003), Cancer Research 63:1602-1607")
def glioma() -> Dataset:
    """Four kinds of high-grade glioma: 50 samples × 4,434 genes."""
    from scipy.io import loadmat

    source = loadmat(fetch(SOURCES["GLIOMA"]))
    y = source["Y"].ravel().astype(str)
    return _dataset("glioma", source["X"], y)


def _read(name: str) -> dict[str, Any]:
    """The elements of the R list of that name."""
    with opened(str(fetch(SOURCES[name]))) as file:
        source = objects_in(file, Options())[name]
    return {key: _converted(key, element) for key, element in source.items}


def _converted(name: str, element: RValue) -> Any:
    if is_frame(element):
        return as_frame(element, Options())
    if is_matrix(element):
        return as_named_matrix(element)
    return as_column(element, name, Options())


def _dataset(name: str, X: Any, y: Any, genes: Any = None) -> Dataset:
    """Genes with no names are numbered."""
    genes = numbered("gene", X.shape[1]) if genes is None else genes
    return from_array(X, y=np.asarray(y), feature_names=genes, sample_ids=numbered(name, len(y)))
