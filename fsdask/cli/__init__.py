"""The command line. Commands import what they need when they run, so that help is quick."""

import gc
import io
import sys
import warnings
from typing import Any

from fsdask.cli import (  # noqa: F401  (these declare the commands)
    accuracy_stability_features,
    choose_lock_validate,
    compare_plot_report,
    export,
    history_drop_compact,
    inspect_data,
    list_built_ins,
    run_plan,
    status_verify_merge,
    tuning,
)
from fsdask.cli.app import Exit, app, tell
from fsdask.errors import FsdaskError, FsdaskWarning, RunError, machine_faults_raised


def main() -> None:
    gc.set_threshold(100_000)  # at Python's own, collecting takes a tenth of a busy client's time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may be in any script
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *where: Any) -> None:
        if issubclass(category, FsdaskWarning):
            tell(f"Note: {message}")
        else:
            show_others(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]
    try:
        with machine_faults_raised():
            app(prog_name="fsdask")
    except FsdaskError as error:
        tell(f"Error: {error}")
        sys.exit(Exit.COULD_NOT_FINISH if isinstance(error, RunError) else Exit.MISTAKE)
    except OSError as error:
        tell(f"Error: {error}")
        sys.exit(Exit.COULD_NOT_FINISH)
    finally:
        gc.freeze()  # or leaving would take most of a second, collecting what is about to go
