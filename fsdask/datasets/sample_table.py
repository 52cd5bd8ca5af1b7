"""The table of sample annotations, such as age, patient and site, that a `Dataset` keeps."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fsdask.arrays import Texts
from fsdask.datasets.text.names_as_text import distinct

if TYPE_CHECKING:
    import pandas as pd


# Not a dataclass, which `dataclasses.asdict(dataset)` would take apart.
class SampleTable(Mapping[str, NDArray[Any]]):
    """What is known of each sample besides its features and target, by column name.

    A column of numbers is a float array with NaN for gaps. Any other is an array of text, with
    None for gaps. Get a table from `Dataset.sample_table`.

    Parameters
    ----------
    sample_ids : array of str
        The sample of each row.
    columns : mapping of str to array
        One value per sample in each.
    roles : mapping of str to str
        The names of the columns that serve as "groups" and "batch". These are always text.

    Examples
    --------
    >>> import pandas as pd
    >>> from fsdask import load_dataset
    >>> frame = pd.DataFrame({"gene": [0.1, 0.3], "age": [61, None], "site": ["a", "b"]})
    >>> table = load_dataset(frame, ["ill", "well"], batch="site", drop=["age"]).sample_table
    >>> table["age"].tolist(), table.roles
    ([61.0, nan], {'batch': 'site'})
    """

    def __init__(
        self,
        sample_ids: Texts | None = None,
        columns: Mapping[str, NDArray[Any]] | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        self.sample_ids = np.empty(0, dtype=object) if sample_ids is None else sample_ids
        self.columns = columns or {}
        self.roles = roles or {}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SampleTable):
            return NotImplemented
        return self.roles == other.roles and self.to_frame().equals(other.to_frame())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<SampleTable: {len(self.sample_ids)} samples; columns {list(self.columns)}>"

    def to_frame(self) -> "pd.DataFrame":
        """The table as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per sample, indexed by sample id.

        Examples
        --------
        >>> from fsdask import load_dataset
        >>> data = load_dataset([[0.1], [0.3]], ["ill", "well"], groups=["p1", "p2"])
        >>> data.sample_table.to_frame().to_dict()
        {'groups': {'0': 'p1', '1': 'p2'}}
        """
        import pandas as pd

        return pd.DataFrame(dict(self.columns), index=pd.Index(self.sample_ids, name="sample"))


def for_samples(table: SampleTable, sample_ids: Texts) -> SampleTable:
    """The rows of these samples, or a table without columns if it lacks one of them."""
    if np.array_equal(table.sample_ids, sample_ids):
        return table
    row_of = {name: row for row, name in enumerate(table.sample_ids)}
    if not all(name in row_of for name in sample_ids):
        return SampleTable(sample_ids)
    rows = [row_of[name] for name in sample_ids]
    columns = {name: values[rows] for name, values in table.items()}
    return SampleTable(sample_ids, columns, table.roles)


def with_roles(table: SampleTable, by_role: Mapping[str, Texts]) -> SampleTable:
    """The table with just these roles. Values that it lacks become a column named for the role."""
    columns = dict(table.columns)
    roles = {}
    for role, texts in by_role.items():
        name = table.roles.get(role)
        if name is None or not np.array_equal(columns[name], texts):
            name = distinct([*columns, role])[-1]
        columns[name] = texts
        roles[role] = name
    return SampleTable(table.sample_ids, columns, roles)


def as_lists(columns: Mapping[str, NDArray[Any]]) -> dict[str, list[Any]]:
    """Columns as JSON can hold them, with None for every gap."""
    return {
        name: [each if each == each else None for each in values.tolist()]
        for name, values in columns.items()
    }


def from_lists(lists: Mapping[str, list[Any]]) -> dict[str, NDArray[Any]]:
    """The reverse of `as_lists`.

    >>> from_lists({"age": [61.0, None], "site": [None, "a"]})
    {'age': array([61., nan]), 'site': array([None, 'a'], dtype=object)}
    """
    return {
        name: np.array(values, object if any(isinstance(each, str) for each in values) else float)
        for name, values in lists.items()
    }
