"""A local cluster's dashboard starts when it is first opened."""

import pytest
import requests

from fsdask.execution.cluster.connect import local_cluster


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # between Dask and Bokeh
def test_the_dashboard_draws_itself_on_the_first_visit(browser):
    with local_cluster(1) as client, requests.Session() as session:
        session.trust_env = False  # no proxy
        root = client.dashboard_link.removesuffix("/status")
        assert session.get(f"{root}/health").text == "ok"
        page = browser.new_page()
        page.goto(client.dashboard_link)
        page.wait_for_selector("canvas")
        assert page.title() == "Dask: Status"
        assert session.get(root).url == client.dashboard_link
        assert session.get(f"{root}/nothing").status_code == 404
        page.close()
