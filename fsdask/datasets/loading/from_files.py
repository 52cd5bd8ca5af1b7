"""Loading a `Dataset` from a file or URL, and from a second file if that has the labels."""

from dataclasses import replace

from fsdask.datasets.checks.non_data_rows import refuse_strays
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.formats import format_of
from fsdask.datasets.formats.cls import read_cls
from fsdask.datasets.loading.assemble import assemble, checked_ids, without_dropped
from fsdask.datasets.loading.file_access import opened
from fsdask.datasets.loading.raw import Fields, NoTarget, RawData
from fsdask.datasets.loading.sample_sheet import join
from fsdask.datasets.options import Options
from fsdask.errors import DataError


def from_file(location: str, keys: Options) -> Dataset:
    with opened(location) as file:
        form = format_of(file, keys.format)
        form.check_keys(keys, file.source)
        contents = without_dropped(form.read(file, keys), keys)
        contents = replace(contents, reading={"format": form.name} | contents.reading)
        sheet = None
        if keys.labels is not None:
            contents, sheet = _with_labels(contents, keys.labels, keys)
        elif isinstance(keys.id_column, str) and keys.id_column != contents.id_name:
            contents.fields.find(keys.id_column, "id_column")
        if keys.target is None and "target" not in contents.roles:
            raise NoTarget(contents.source, contents.fields.names, all_are_likely=True)
        for role, name in keys.roles.items():
            contents.reading[role] = repr(name)
        data = assemble(contents, keys, sheet)
    if form.table:
        refuse_strays(data, contents.source)
    return data


def _with_labels(contents: RawData, location: str, keys: Options) -> tuple[RawData, Fields | None]:
    with opened(location) as file:
        if file.name.endswith(".cls"):
            if keys.target is not None or keys.join == "id" or keys.id_pattern:
                raise DataError(
                    f"{file.source} holds just the class labels, in the order of the samples. "
                    "Remove target, join and id_pattern."
                )
            contents.reading["labels"] = f"{file.source}, joined by position"
            labels = read_cls(file, keys.encoding, contents.X.shape[0])
            return replace(contents, roles=contents.roles | {"target": labels}), None
        form = format_of(file, None)
        if form.table is None:
            raise DataError(
                f"{file.source} is in the {form.name} format, but labels takes a text table, an "
                "Excel workbook or a CLS file. Save it as one of those."
            )
        table = form.table(file, replace(keys, matrix=None), True)
    if keys.target is None and "target" not in contents.roles:
        raise NoTarget(contents.source, table.header)
    if contents.ids:
        checked_ids(contents.ids)
    return join(table, contents, keys)
