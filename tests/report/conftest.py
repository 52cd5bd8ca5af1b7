import pytest
from deploy.processes import unavailable
from report.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")  # no longer, since it holds the thread's event loop
def browser():
    if CHROMIUM is None:
        unavailable("needs chromium on the PATH")
    with chromium() as browser:
        yield browser
