"""Finding the labels that a user means by a label, a table's name or a wildcard."""

import re
from collections.abc import Mapping
from fnmatch import translate


def matching(pattern: str, tables: Mapping[str, str]) -> list[str]:
    """The labels that a pattern names, in their own order. `tables` has the table of each label.

    An exact label wins, and then a table's name. Otherwise `*` stands for any text and `?` for
    one character, in a label or in the name of its table. Brackets are literal.

    >>> tables = {"relieff[neighbors=5]": "relieff", "relieff[neighbors=9]": "relieff", "t": "t"}
    >>> matching("relieff", tables)
    ['relieff[neighbors=5]', 'relieff[neighbors=9]']
    >>> matching("*[neighbors=9]", tables)
    ['relieff[neighbors=9]']
    """
    if pattern in tables:
        return [pattern]
    of_table = [label for label, table in tables.items() if table == pattern]
    if of_table:
        return of_table
    fits = re.compile(translate(pattern.replace("[", "[[]"))).match
    return [label for label, table in tables.items() if fits(label) or fits(table)]
