"""What the manual says about the source is true of it."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))
PATH = r"(?:fsdask|tests|experiments|deploy|\.ci)/[\w./-]*[\w/]"


def defined_in(path):
    """The classes, functions and variables at the top level of a module."""
    names = set()
    for statement in ast.parse(path.read_text("utf-8")).body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            names.add(statement.name)
        elif isinstance(statement, ast.AnnAssign):
            names.add(ast.unparse(statement.target))
        elif isinstance(statement, ast.Assign):
            names.update(ast.unparse(target) for target in statement.targets)
    return names


def stale_mentions(text):
    """The paths that do not exist, and each "`name` in `path`" that the module does not define."""
    stale = [path for path in re.findall(rf"[` ]({PATH})", text) if not (ROOT / path).exists()]
    for name, path in re.findall(rf"`(\w+)`\s+in\s+`({PATH}\.py)`", text):
        if path not in stale and name not in defined_in(ROOT / path):
            stale.append(f"{name} in {path}")
    return stale


@pytest.mark.parametrize("page", PAGES)
def test_the_files_and_names_on_a_page_exist(page):
    assert stale_mentions((ROOT / page).read_text("utf-8")) == []


def test_a_stale_mention_is_found():
    text = "`Block` in `fsdask/plan.py`, `Plank` in\n`fsdask/plan.py`, and `fsdask/gone/`"
    assert stale_mentions(text) == ["fsdask/gone/", "Plank in fsdask/plan.py"]


def test_the_table_of_layers_is_the_one_that_import_linter_checks():
    page = (ROOT / "docs/explanation/development.md").read_text("utf-8")
    section = page.partition("## Layers")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)
    written = [re.findall(r"\w+", cell) for cell in first_cells]

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    contracts = settings["tool"]["importlinter"]["contracts"]
    [layers] = [each["layers"] for each in contracts if each["type"] == "layers"]
    assert written == [layer.split(" | ") for layer in layers]
