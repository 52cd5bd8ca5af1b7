"""Prints each dependency that users may install, pinned to the lowest version that we declare."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
requirements = list(project["dependencies"])
for extra, own in project["optional-dependencies"].items():
    if extra not in ("all", "dev"):
        requirements += own

for requirement in requirements:
    found = re.match(r"([\w.-]+)>=([\w.]+)", requirement)
    if found is None:
        raise SystemExit(f"pyproject.toml gives no lowest version for {requirement}")
    print(f"{found[1]}=={found[2]}")
