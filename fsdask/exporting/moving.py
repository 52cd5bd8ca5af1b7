"""Moving a plug-in's modules into a package, where other modules have taken their names."""

import ast
from collections.abc import Collection
from dataclasses import replace

from fsdask.user_code.plugin_source import PluginSource


def moved_into(package: str, source: PluginSource) -> PluginSource:
    """The same source within a package, with its modules importing each other from there."""
    own = {path.partition("/")[0].removesuffix(".py") for path in source.files}
    files = {
        f"{package}/{path}": _importing_from(package, text, own)
        for path, text in source.files.items()
    }
    files[f"{package}/__init__.py"] = '"""Modules with the names of others, but other code."""\n'
    return replace(source, reference=f"{package}.{source.reference}", files=files)


def _importing_from(package: str, text: str, own: Collection[str]) -> str:
    """Rewrite the imports of the `own` modules, and leave all other text as it is.

    >>> _importing_from("old", "import os, util  # why\\nfrom util import f\\n", ["util"])
    'import os; from old import util  # why\\nfrom old.util import f\\n'
    """
    lines = text.encode().splitlines(keepends=True)  # the parser counts columns in bytes
    nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)]
    for node in sorted(nodes, key=lambda each: (each.lineno, each.col_offset), reverse=True):
        statement = _rewritten(node, package, own)
        if statement:
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = [before + statement.encode() + after]
    return b"".join(lines).decode()


def _rewritten(node: ast.Import | ast.ImportFrom, package: str, own: Collection[str]) -> str:
    """The statement's new text, or "" if it imports none of the `own` modules."""
    if isinstance(node, ast.ImportFrom):
        if node.level or (node.module or "").partition(".")[0] not in own:
            return ""
        return ast.unparse(ast.ImportFrom(f"{package}.{node.module}", node.names, 0))
    if not any(alias.name.partition(".")[0] in own for alias in node.names):
        return ""
    statements = []
    for alias in node.names:
        top = alias.name.partition(".")[0]
        if top not in own:
            statements.append(f"import {ast.unparse(alias)}")
        elif alias.asname:
            statements.append(f"import {package}.{ast.unparse(alias)}")
        else:
            if alias.name != top:
                statements.append(f"import {package}.{alias.name}")
            statements.append(f"from {package} import {top}")
    return "; ".join(statements)
