"""Only `targets` asks which kind of outcome a dataset has. Other code calls the target."""

import ast
from pathlib import Path

import pytest

import fsdask
from fsdask.targets import KINDS

PACKAGE = Path(fsdask.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
    for path in PACKAGE.rglob("*.py")
    if path.parent.name != "targets"
}
TARGET_TYPES = {kind.__name__ for kind in KINDS.values()}
COUNTS_OF_CLASSES = {"classes", "n_classes", "class_name", "class_names", "class_counts"}


def last_name(node):
    """The name "classes", for both `classes` and `dataset.classes`."""
    return getattr(node, "attr", None) or getattr(node, "id", None)


def counts_classes(node):
    """Whether it is something like `classes`, `len(classes)` or `classes.size`."""
    if isinstance(node, ast.Call) and last_name(node.func) in ("len", "bool"):
        return counts_classes(node.args[0])
    if isinstance(node, ast.Attribute) and node.attr == "size":
        return counts_classes(node.value)
    return last_name(node) in COUNTS_OF_CLASSES


def constants(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant)}


def asks_the_kind(node):
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        return counts_classes(node.test)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return counts_classes(node.operand)
    if isinstance(node, ast.BoolOp):
        return any(map(counts_classes, node.values))
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        if any(map(counts_classes, sides)) and 0 in constants(sides):
            return True
        return "kind" in map(last_name, sides) and bool(constants(sides) & KINDS.keys())
    return last_name(node) in TARGET_TYPES


def lines_that_ask(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if asks_the_kind(node)]


@pytest.mark.parametrize(
    "source",
    [
        "if len(dataset.classes): pass",
        "labelled = dataset.classes.size > 0",
        "unlabelled = not n_classes",
        "metric = 'accuracy' if classes else 'silhouette'",
        "wanted = stratify and len(data.classes)",
        "isinstance(target, NoTarget)",
        "target.kind == 'classes'",
    ],
)
def test_the_usual_ways_to_ask_are_noticed(source):
    assert lines_that_ask(source) == [1]


def test_nothing_outside_asks_whether_there_are_classes():
    found = {name: lines_that_ask(source) for name, source in SOURCES.items()}
    assert {name: lines for name, lines in found.items() if lines} == {}
