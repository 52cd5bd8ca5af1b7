"""What GCT and GEO share: features in rows, under a header of sample ids."""

from dataclasses import replace

from fsdask.datasets.loading.raw import Fields, RawAnnotation, RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.find_table import CellTable
from fsdask.datasets.text.read_ids_and_features import read_features
from fsdask.errors import DataError


def annotated_contents(
    table: CellTable, first_feature: int, fields: Fields, keys: Options
) -> RawData:
    """`table` is turned. Its fields from `first_feature` on hold numbers."""
    dropped = frozenset(keys.drop).intersection(table.header[first_feature:])
    features = [
        at for at in range(first_feature, len(table.rows)) if table.header[at] not in dropped
    ]
    if not features or not table.n_samples:
        raise DataError(f"{table.source} has no features or no samples. Check the file.")
    for at in features:
        if not table.header[at]:
            raise DataError(
                f"{table.source}, line {table.rows[at].line}: this feature has no name. Name it."
            )
    X, levels = read_features(table, features, keys, {})
    contents = RawData(
        source=table.source,
        X=X,
        feature_names=[table.header[at] for at in features],
        levels=levels,
        annotations=[
            RawAnnotation(name, fields.read(at).texts) for at, name in enumerate(fields.names)
        ],
        fields=fields,
        ids=table.field(0),
        id_name=table.header[0] if keys.id_column == table.header[0] else "",
        dropped=dropped,
        reading={"layout": "features_in_rows", "sample ids": f"line {table.rows[0].line}"},
    )
    if isinstance(name := keys.id_column, str) and name in fields.names:
        contents.reading["sample ids"] = repr(name)
        return replace(contents, ids=fields.column(name, "id_column"), id_name=name)
    return contents
