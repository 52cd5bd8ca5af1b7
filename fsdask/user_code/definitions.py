"""Finding the text that a function or a class was compiled from, in a file or a notebook's cell."""

import __future__

import ast
import dis
import inspect
import linecache
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

from fsdask.user_code.code_hash import with_inner
from fsdask.user_code.plugin_source import SourceUnavailable

LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
Node = ast.FunctionDef | ast.Lambda | ast.ClassDef

# cloudpickle's copies of code have lost their file's name, but are equal to the originals. Loading
# a pickled class even puts such copies into the original class, so this outlives any one study.
_FILE_OF_CODE: dict[CodeType, str] = {}
_COPIED = "<dynamic-code>"


@dataclass(frozen=True)
class Definition:
    node: Any  # a `Node`, which the caller may change
    lines: list[str]  # of its whole file or cell
    imported: set[str]  # the names that the compiler knew to come from import statements
    edits: dict[ast.expr, str] = field(default_factory=dict)  # new text for some expressions

    def edit(self, written: ast.expr, text: str) -> ast.expr:
        """Return the node that the caller is to put in the place of the `written` one."""
        self.edits[written] = text
        return ast.parse(text, mode="eval").body

    def _edited_lines(self) -> list[str]:
        lines = [line.encode() for line in self.lines]  # the parser counts columns in bytes
        for old in sorted(self.edits, key=lambda n: (n.lineno, n.col_offset), reverse=True):
            line, new = lines[old.lineno - 1], self.edits[old].encode()
            if old.end_lineno == old.lineno:
                lines[old.lineno - 1] = line[: old.col_offset] + new + line[old.end_col_offset :]
        return [line.decode() for line in lines]

    def text(self, indent: str = "") -> str:
        """The author's own text with its comments, if that still says what the node says."""
        node = self.node
        if not isinstance(node, ast.Lambda):
            lines = self._edited_lines()[_first_line(node) - 1 : node.end_lineno]
            own = textwrap.dedent("".join(lines))
            own = textwrap.indent(own.rstrip(), indent)
            with suppress(SyntaxError):
                parsed: Any = ast.parse(f"if 1:\n{own}" if indent else own).body[0]
                if ast.dump(parsed.body[0] if indent else parsed) == ast.dump(node):
                    return own
        if not indent:
            return ast.unparse(node)
        return ast.unparse(ast.If(ast.Constant(1), [node], [])).partition("\n")[2]


def remember_files(codes: Iterable[CodeType]) -> None:
    """Call this before the code is pickled."""
    _FILE_OF_CODE.update({each: each.co_filename for each in codes if each.co_filename != _COPIED})


def function_definition(function: FunctionType) -> Definition:
    code = function.__code__
    tree, lines, imported = _parsed(code)
    nodes = [
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.FunctionDef | ast.Lambda)
        and getattr(each, "name", "<lambda>") == code.co_name
        and _first_line(each) == code.co_firstlineno
        and (isinstance(each, ast.FunctionDef) or _spans(each.body, code))
    ]
    if not nodes:
        raise SourceUnavailable(f"the text of {code.co_name} cannot be found")
    return Definition(nodes[-1], lines, imported)  # of lambdas within lambdas, the innermost


def class_definition(cls: type) -> Definition:
    codes = [each.__code__ for each in methods_of(cls).values()]
    if codes:
        tree, lines, imported = _parsed(codes[0])
        if not all(_imported_for(each, "".join(lines)) is not None for each in codes[1:]):
            raise SourceUnavailable(f"{cls.__name__} was changed after it was defined")
    else:
        lines = linecache.getlines(getattr(sys.modules.get(cls.__module__), "__file__", ""))
        tree, imported = ast.parse("".join(lines)), set()
    nodes = [
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.ClassDef)
        and each.name == cls.__name__
        and all(each.lineno <= code.co_firstlineno <= (each.end_lineno or 0) for code in codes)
        and all(_is_member(statement, cls) for statement in each.body)
    ]
    if len(nodes) != 1:
        raise SourceUnavailable(f"the text of {cls.__name__} cannot be found")
    return Definition(nodes[0], lines, imported)


def methods_of(cls: type) -> dict[str, FunctionType]:
    """Those that were written in the class itself, from under their decorators."""
    methods = {}
    for name, member in vars(cls).items():
        inner = getattr(member, "fget", None) or getattr(member, "func", member)  # of a property
        inner = inspect.unwrap(inner) if callable(inner) or hasattr(inner, "__func__") else inner
        if isinstance(inner, FunctionType) and f"{cls.__name__}." in inner.__code__.co_qualname:
            methods[name] = inner
    return methods


def is_compiled_from(codes: Iterable[CodeType], text: str) -> bool:
    compiled = list(_essences(ast.parse(text).body, flags=0))
    return all(_essence(each) in compiled for each in codes)


def is_scalar(value: Any) -> bool:
    return value is None or type(value) in (bool, int, float, str)


def literal_of(node: ast.expr | None) -> str | None:
    """The repr of the value that a node spells out, or None if it has to be computed."""
    try:
        return repr(ast.literal_eval(node)) if node else None
    except (ValueError, TypeError):
        return None


def _is_member(statement: ast.stmt, cls: type) -> bool:
    """False for a method that was added to the text after the class was defined."""
    if not isinstance(statement, ast.FunctionDef):
        return True
    return bool({statement.name, f"_{cls.__name__.lstrip('_')}{statement.name}"} & vars(cls).keys())


def _parsed(code: CodeType) -> tuple[ast.Module, list[str], set[str]]:
    """The file or cell of some code, if it is still what the code was compiled from."""
    file = _FILE_OF_CODE.get(code, "") if code.co_filename == _COPIED else code.co_filename
    for _ in ("cached", "afresh"):
        lines = linecache.getlines(file)
        imported = _imported_for(code, "".join(lines))
        if imported is not None:
            return ast.parse("".join(lines)), lines, imported
        linecache.checkcache(file)
    if lines:
        raise SourceUnavailable(f"the file of {code.co_name} was edited after it was loaded")
    raise SourceUnavailable(f"{code.co_name} was not defined in a file or a notebook")


def _imported_for(code: CodeType, text: str) -> set[str] | None:
    """The imported names that the code was compiled with. None if the text does not give it."""
    flags = code.co_flags & LAZY_ANNOTATIONS
    with suppress(SyntaxError):
        statements = ast.parse(text).body
        if _essence(code) in _essences(statements, flags):
            imports = (n for each in statements for n in _imports_at_the_top(each))
            return {(a.asname or a.name).partition(".")[0] for each in imports for a in each.names}
        # A notebook compiles one statement at a time.
        around = [each for each in statements if _first_line(each) <= code.co_firstlineno]
        if _essence(code) in _essences(around[-1:], flags):
            return set()
    return None


def _imports_at_the_top(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not isinstance(node, Node):
        for child in ast.iter_child_nodes(node):
            yield from _imports_at_the_top(child)


def _essences(statements: list[ast.stmt], flags: int) -> Iterator[tuple[Any, ...]]:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):  # the author saw them when it first compiled
        module = compile(ast.Module(statements, []), "", "exec", flags, dont_inherit=True)
    return map(_essence, with_inner(module))


def _essence(code: CodeType) -> tuple[Any, ...]:
    constants = [
        _essence(each) if isinstance(each, CodeType) else (type(each), each)
        for each in code.co_consts
    ]
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_firstlineno, code.co_code, names, constants


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _spans(body: ast.expr, code: CodeType) -> bool:
    """Whether all of the code comes from this expression. A line may have several lambdas."""
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    for step in dis.get_instructions(code):
        at = step.positions
        if not step.opname.startswith("LOAD") or not at or not at.lineno or at.col_offset is None:
            continue
        if not start <= (at.lineno, at.col_offset) <= end:
            return False
    return True
