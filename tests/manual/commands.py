"""Typing the manual's commands."""

import shlex
from pathlib import Path

from support import fsdask_command
from typer.testing import CliRunner

from fsdask.cli import app

DOCS = Path(__file__).parents[2] / "docs"


def type_in(line):
    """In this process, as starting Python takes longer than a query. A run needs its own."""
    command, _, output = line.partition(" > ")
    program, *arguments = shlex.split(command)
    assert program == "fsdask"
    if arguments[0] == "run":
        done = fsdask_command(*arguments)
        assert done.returncode == 0, done.stderr
    else:
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
    if output:
        Path(output).write_text(done.stdout)
    return done
