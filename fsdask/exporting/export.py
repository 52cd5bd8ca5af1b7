"""`fsdask.export`, which writes the studies behind an archive to a folder."""

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from os import PathLike
from pathlib import Path

from fsdask.archive.log.library_versions import conflicts
from fsdask.archive.maintenance.status import read_status
from fsdask.archive.rerun_reader import RerunReader
from fsdask.archive.storage.folder import Storage
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import ArchiveError, FsdaskWarning, listed
from fsdask.exporting.data_files import write_data
from fsdask.exporting.designs import designs_for, planned_requests
from fsdask.exporting.instructions import newest, readme_text, requirements_text
from fsdask.exporting.key_check import differing_labels
from fsdask.exporting.plugin_files import PluginFiles
from fsdask.exporting.points import dataset_point, method_point
from fsdask.exporting.studies import Points, studies_of
from fsdask.exporting.toml_text import study_text

_LOCAL_DETAIL = re.compile(
    r"""
    ["'] ( /[\w.-]+/ | ~/ | [a-z]:(\\\\|/) )                      # "/a/b", "~/a" or "C:/a"
    | :// [^/\s:]+ : [^/\s@]+ @                                 # a password in a URL
    | (password|secret|token|api_?key|access_key) \s* = \s* ["'][^"']
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What a line that matches each pattern seems to do.
_SUSPECT_LINES = {
    _LOCAL_DETAIL: (
        "hold a password, or a path on the author's machine. A file that a plug-in reads is not "
        "exported."
    ),
    re.compile(r"\b(environ|getenv|argv)\b\s*[.\[(]"): (
        "read an environment variable or the command line. Their values are not exported, so a "
        "rerun may differ."
    ),
}


def export(archive: str | PathLike[str], to: str | PathLike[str]) -> list[Path]:
    """Write the study behind an archive to a folder, from which anyone can run it again.

    The folder gets study.toml, the data, the source of any plug-ins, a requirements.txt with the
    versions that computed the results, and a README. Only the archive is read, and no plug-in
    is run.

    Parameters
    ----------
    archive : str or path
        The archive. It is left as it is.
    to : str or path
        A folder that is new or empty.

    Returns
    -------
    list of pathlib.Path
        The study files. The first is study.toml. There are more if one study cannot list exactly
        the archive's cells. Running them all into one archive gives equal results.

    Raises
    ------
    ArchiveError
        If the folder is not empty, or the archive has lost a dataset. Nothing is written then.

    Warns
    -----
    FsdaskWarning
        For each reason why a rerun may fail or differ, such as a plug-in whose source is missing.
        The README lists these too.

    Examples
    --------
    >>> import fsdask
    >>> [path.name for path in fsdask.export("wine-results", to="for-readers")]
    ['study.toml']
    """
    storage = open_storage(archive)
    folder = _checked_folder(to, storage)
    reader = RerunReader(storage)
    notes: list[str] = []
    with _whole_or_nothing(folder):
        plugins = PluginFiles(reader, notes)
        studies = _study_texts(reader, folder, plugins, notes)
        _write_texts(folder, studies | plugins.files)
        for name in studies:
            labels = differing_labels(folder / name, reader)
            if labels:
                notes.append(
                    f"in {name}, this fsdask does not define {listed(labels)} exactly as the "
                    "archive does. A rerun may give other results there."
                )
        notes += _notes_on_local_details(studies | plugins.files)
        notes += _notes_on_results(storage, reader)
        versions = reader.versions()
        instructions = {
            "requirements.txt": requirements_text(versions, plugins.requirements),
            "README.md": readme_text(list(studies), versions, bool(plugins.files), notes),
        }
        _write_texts(folder, instructions)
    for note in notes:
        warnings.warn(note, FsdaskWarning, stacklevel=2)
    return [folder / name for name in studies]


def _study_texts(
    reader: RerunReader, folder: Path, plugins: PluginFiles, notes: list[str]
) -> dict[str, str]:
    """Write the data, and return the study files by name."""
    planned = planned_requests(reader)
    if not planned:
        raise ArchiveError("the archive has no cells to export. Run a study into it first.")
    requests = [each for own in planned.values() for each in own.items()]
    algorithms = {label for _, labels in requests for label in labels}
    classifiers = {label for request, _ in requests for label in request.classifiers}
    paths = write_data(reader, (reader.datasets[label] for label in planned), folder, notes)
    points = Points(
        algorithms={
            label: method_point(each, "algorithms", plugins)
            for label, each in reader.algorithms.items()
            if label in algorithms
        },
        classifiers={
            label: method_point(each, "classifiers", plugins)
            for label, each in reader.classifiers.items()
            if label in classifiers
        },
        datasets={
            label: dataset_point(reader.datasets[label], path, reader, plugins)
            for label, path in paths.items()
        },
    )
    designs = designs_for(reader, planned, points.classifiers)
    studies = [study for design in designs for study in studies_of(design, points, reader)]
    texts = {}
    for number, study in enumerate(studies, 1):
        name = "study.toml" if number == 1 else f"study-{number}.toml"
        heading = f"# Study {number} of {len(studies)}. Run them all into one archive.\n"
        texts[name] = (heading if len(studies) > 1 else "") + study_text(study)
    return texts


def _notes_on_local_details(texts: dict[str, str]) -> Iterator[str]:
    for (name, text), (pattern, meaning) in product(texts.items(), _SUSPECT_LINES.items()):
        lines = [at for at, line in enumerate(text.split("\n"), 1) if pattern.search(line)]
        if lines:
            yield f"line {lines[0]} of {name} seems to {meaning}"


def _notes_on_results(storage: Storage, reader: RerunReader) -> Iterator[str]:
    cells = read_status(storage).cells
    cells = cells[
        cells["dataset"].isin(reader.datasets) & cells["algorithm"].isin(reader.algorithms)
    ]
    for state in ("pending", "failed"):
        if cells[state].sum():
            yield (
                f"the archive has {cells[state].sum():,} {state} cells. Where a rerun finishes "
                "those, its means will differ from the archive's."
            )
    for option, default in {"keep_rankings": True, "keep_permuted_rankings": False}.items():
        if len({study.get(option, default) for study in reader.studies}) > 1:
            yield (
                f"the archive's runs differ in {option}. A rerun may keep more rankings, and then "
                "gives other values for ranks, and for the measures of ranks and weights."
            )
    for library, versions in conflicts(reader.versions()).items():
        yield (
            f"the results come from several versions of {library}: {', '.join(versions)}. "
            f"requirements.txt has {newest(versions)}, and the others may round differently."
        )


def _checked_folder(to: str | PathLike[str], storage: Storage) -> Path:
    name = os.fspath(to)
    if not name or "://" in name:
        raise ArchiveError(f"cannot export to {name!r}. Give the path of a folder on this machine.")
    folder = Path(name).expanduser()
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise ArchiveError(f"{folder} is not an empty folder. Export to a new or empty one.")
    for parent in filter(Path.is_file, folder.parents):
        raise ArchiveError(f"cannot export to {folder}, since {parent} is a file. Name a folder.")
    if folder.resolve().is_relative_to(Path(storage.location).resolve()):
        raise ArchiveError(f"{folder} is inside the archive. Export to a folder beside it.")
    return folder


@contextmanager
def _whole_or_nothing(folder: Path) -> Iterator[None]:
    """Make the folder. After an error, leave it as it was, so that half an export is never sent."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        if is_new:
            folder.rmdir()
        raise


def _write_texts(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")
