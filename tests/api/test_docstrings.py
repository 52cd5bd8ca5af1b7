"""Every public name has a complete NumPy-style docstring, and explicit, typed arguments.

The examples in the docstrings run as doctests.
"""

import dataclasses
import inspect
import typing

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import fsdask

OPTIONAL = {"ES01", "SA01"}  # an extended summary, and a See Also section
TAKE_ANY_KEYWORD = {
    "select": "params",
    "FeatureSelector.set_params": "params",
    "stability": "options",
    "Results.stability": "options",
    "Results.summary": "options",
    "Results.difference": "options",
    "Results.null": "options",
}


def public_members(cls):
    """The methods and properties that fsdask defines, unless they are marked as private."""
    for name in vars(cls):
        member = getattr(cls, name)
        member = getattr(member, "fget", None) or getattr(member, "func", member)  # of a property
        is_ours = inspect.isroutine(member) and member.__module__.startswith("fsdask")
        if is_ours and name[0] != "_" and ":meta private:" not in (member.__doc__ or ""):
            yield name, member


def public_objects():
    for name in fsdask.__all__:
        found = getattr(fsdask, name)
        yield name, found
        if inspect.isclass(found):
            yield from ((f"{name}.{own}", member) for own, member in public_members(found))


PUBLIC = dict(public_objects())


def fields_of(found):
    if dataclasses.is_dataclass(found):
        return [field.name for field in dataclasses.fields(found)]
    return list(getattr(found, "_fields", ()))


def faults(name):
    """What is wrong with the docstring of `fsdask.<name>`."""
    found = PUBLIC[name]
    sections = NumpyDocString(inspect.getdoc(found) or "")
    fields = fields_of(found)
    # A type that is returned documents its fields as attributes, and not as parameters.
    ignored = OPTIONAL | ({"PR01"} if fields else set())
    errors = validate(f"fsdask.{name}")["errors"]
    messages = [message for code, message in errors if code not in ignored]
    attributes = [each for entry in sections["Attributes"] for each in entry.name.split(", ")]
    if fields and attributes != fields:
        messages.append(f"Attributes should be {fields}")
    if inspect.isroutine(found) and not sections["Returns"]:
        messages.append("No Returns section found")
    if not any(line.startswith(">>> ") for line in sections["Examples"]):
        messages.append("No example that runs")
    return messages


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_complete(name):
    assert faults(name) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("verify", "repair : bool, default False\n", "\n", "{'repair'} not documented"),
        ("Results.score", "pooled :", "pool :", "Unknown parameters {'pool'}"),
        ("Study", "seed : int, default 0\n", "\n", "{'seed'} not documented"),
        ("Selection", "ranking :", "ranks :", "Attributes should be"),
        ("merge", "Returns\n-------", "Notes\n-----", "No Returns"),
        ("select", ">>> ", "", "No example"),
    ],
)
def test_an_incomplete_docstring_is_found(monkeypatch, name, old, new, fault):
    found = PUBLIC[name]
    spoilt = inspect.getdoc(found).replace(old, new)
    monkeypatch.setattr(found, "__doc__", spoilt)
    assert fault in " ".join(faults(name))


@pytest.mark.parametrize(
    "name", [name for name in PUBLIC if not name.endswith(("Error", "Warning"))]
)
def test_arguments_are_explicit_and_typed(name):
    parameters = inspect.signature(PUBLIC[name]).parameters.values()
    assert [each.name for each in parameters if each.annotation is each.empty] in ([], ["self"])
    starred = [each.name for each in parameters if each.kind.name.startswith("VAR_")]
    assert starred == ([TAKE_ANY_KEYWORD[name]] if name in TAKE_ANY_KEYWORD else [])


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isroutine(PUBLIC[name])])
def test_the_type_that_is_returned_is_exported(name):
    returned = inspect.signature(PUBLIC[name]).return_annotation
    assert returned is not inspect.Signature.empty
    for each in (returned, *typing.get_args(returned)):
        if getattr(each, "__module__", "").startswith("fsdask"):
            assert each in PUBLIC.values()


def test_the_documented_attributes_of_a_study_exist():
    study = fsdask.Study(datasets=["wine"], algorithms=["random"], k=2)
    for entry in NumpyDocString(inspect.getdoc(fsdask.Study))["Attributes"]:
        assert set(entry.name.split(", ")) <= set(dir(study))
