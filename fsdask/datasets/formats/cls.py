"""CLS files, which hold the labels of a GCT file in the order of its samples."""

import warnings

import numpy as np

from fsdask.datasets.loading.file_access import File
from fsdask.datasets.loading.raw import Column
from fsdask.errors import DataError, FsdaskWarning, listed


def read_cls(file: File, encoding: str, n_samples: int) -> Column:
    source = file.source
    lines = [line.strip() for line in file.lines(encoding) if line.strip()]
    if lines and lines[0].lower().startswith("#numeric"):
        raise DataError(f"{source} holds a continuous target. Give a CLS file with classes.")
    if len(lines) < 3 or not lines[1].startswith("#") or len(lines[0].split()) != 3:
        raise DataError(
            f"{source} is not a CLS file. It needs three lines, such as '4 2 1', '# ALL AML' and "
            "'0 0 1 1'."
        )
    sizes = lines[0].split()
    names = lines[1].removeprefix("#").split()
    labels = " ".join(lines[2:]).split()
    if sizes[:2] != [str(len(labels)), str(len(set(names)))] or len(set(names)) < len(names):
        raise DataError(
            f"{source}: its first line announces {sizes[0][:20]} samples and {sizes[1][:20]} "
            f"classes, but it has {len(labels)} labels and names {listed(names)}. Correct it."
        )
    if len(labels) != n_samples:
        raise DataError(
            f"{source} has {len(labels)} labels, but the data has {n_samples} samples. A CLS file "
            "goes by position, so it needs one label for each sample that is not dropped."
        )
    meaning = _meaning(list(dict.fromkeys(labels)), names, source)
    texts = np.array([meaning[label] for label in labels], dtype=object)
    return Column(texts, lambda row: f"{source}, label {row + 1}")


def _meaning(labels: list[str], names: list[str], source: str) -> dict[str, str]:
    """The class that each label stands for. `labels` is in order of first appearance."""
    if set(labels) <= set(names):
        return {label: label for label in labels}
    by_code = {str(code): name for code, name in enumerate(names)}
    if set(labels) <= set(by_code):
        if labels != list(by_code)[: len(labels)]:
            warnings.warn(
                f"{source}: 0 is read as {names[0]!r}, and so on, as GenePattern does. GSEA would "
                f"give that name to {labels[0]}, the first label. Write names to leave no doubt.",
                FsdaskWarning,
                stacklevel=2,
            )
        return by_code
    if len(labels) != len(names) or not set(labels).isdisjoint(names):
        raise DataError(
            f"{source}: the labels {listed(labels)} do not fit the classes {listed(names)}. "
            "Write the names of the classes, or their numbers from 0."
        )
    if all(map(str.isdecimal, labels)) and labels != sorted(labels, key=lambda n: (len(n), n)):
        raise DataError(
            f"{source}: the labels {listed(labels)} could stand for {listed(names)} in order of "
            "size or of appearance. Write the names of the classes, or their numbers from 0."
        )
    return dict(zip(labels, names, strict=True))
