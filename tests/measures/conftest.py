import json

import pytest


@pytest.fixture(scope="session")
def oracle(shared):
    return json.loads((shared / "oracles/stability_measures.json").read_text())
