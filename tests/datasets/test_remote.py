"""URLs and OpenML, against a server of our own on loopback."""

import gzip
import hashlib
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fsdask import DataError, Study, load_dataset
from fsdask.datasets.builtin import downloads
from fsdask.datasets.checks import size_limits

TABLE = b"id,g,h,kind\n" + b"".join(b"s%d,%d,0.5,%d\n" % (row, row**2, row % 2) for row in range(6))
ARFF = b"""@relation mice
@attribute mouse string
@attribute class {a,b}
@attribute g numeric
@attribute leak {x,y}
@data
m1,a,1.5,x
m1,b,2.5,y
"""


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves `pages`, by path. It also stands in for OpenML, with an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = httpd.pages.get(self.path.partition("?")[0])
            self.send_response(200 if page else 412 if "/api/" in self.path else 404)
            self.end_headers()
            self.wfile.write(page or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.pages, httpd.url = {}, f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("FSDASK_OPENML_SERVER", httpd.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def publish(server, **changes):
    about = {
        "name": "mice",
        "url": f"{server.url}/data/v1/download/9/mice.arff",
        "md5_checksum": hashlib.md5(ARFF).hexdigest(),
        "default_target_attribute": "class",
        "row_id_attribute": "mouse",
        "ignore_attribute": ["leak"],
    }
    description = json.dumps({"data_set_description": about | changes}).encode()
    server.pages |= {"/api/v1/json/data/7": description, "/data/v1/download/9/mice.arff": ARFF}


def test_data_and_sheet_may_be_urls(server):
    server.pages |= {"/a.csv.gz": gzip.compress(TABLE), "/sheet.csv": TABLE}
    keys = {"labels": f"{server.url}/sheet.csv", "target": "kind"}
    data = load_dataset(f"{server.url}/a.csv.gz?token=secret", **keys)
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([0, 1, 4, 9, 16, 25], [0, 1] * 3)


def test_a_url_that_fails_is_named_without_its_token(server):
    with pytest.raises(DataError, match=r"absent\.csv cannot be read") as caught:
        load_dataset(f"{server.url}/absent.csv?token=secret", target="kind")
    assert "secret" not in str(caught.value)
    with pytest.raises(DataError, match="nonsense"):
        load_dataset("nonsense://a.csv", target="kind")


def test_a_download_stops_at_the_limit(server, monkeypatch):
    monkeypatch.setattr(size_limits, "MOST_BYTES", 50)
    server.pages["/a.csv"] = TABLE
    with pytest.raises(DataError, match="more than 50 bytes"):
        load_dataset(f"{server.url}/a.csv", target="kind")


def test_a_file_inside_a_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", TABLE)
    assert (
        load_dataset(f"zip://a.csv::{(tmp_path / 'all.zip').as_uri()}", target="kind").n_samples
        == 6
    )
    keys = {"path": f"zip://*.csv::{(tmp_path / 'all.zip').as_uri()}", "target": "kind"}
    assert list(Study(datasets={"z": keys}, algorithms=["random"], k=1).datasets) == ["z/a"]


def test_a_study_takes_urls_and_globs_of_them(server, tmp_path):
    server.pages["/a.csv"] = TABLE
    for name in "bc":
        (tmp_path / f"{name}.csv").write_bytes(TABLE)
    paths = {"web": f"{server.url}/a.csv", "all": f"{tmp_path.as_uri()}/*.csv"}
    datasets = {label: {"path": path, "target": "kind"} for label, path in paths.items()}
    study = Study(datasets=datasets, algorithms=["f_statistic"], k=1)
    assert list(study.datasets) == ["web", "all/b", "all/c"]


def test_openml_follows_the_description_and_then_works_offline(server):
    publish(server)
    for _ in range(2):
        data = load_dataset("openml:7")
        assert (data.feature_names.tolist(), data.X.tolist()) == (["g"], [[1.5], [2.5]])
        assert data.classes[data.y].tolist() == ["a", "b"]
        server.pages.clear()
    assert load_dataset("openml:7", groups="mouse").annotations["groups"].tolist() == ["m1", "m1"]


@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        ("openml:8", {}, "no public dataset 8"),
        ("openml:iris", {}, "Give the number"),
        ("openml:7", {"md5_checksum": "0" * 32}, "could not be fetched.*MD5"),
        ("openml:7", {"default_target_attribute": "class,leak"}, "multi-label"),
        ("openml:7", {"default_target_attribute": "g"}, "continuous"),
        ("openml:7", {"default_target_attribute": None}, "no target is given"),
    ],
)
def test_what_openml_cannot_give_is_named(server, source, changes, message):
    publish(server, **changes)
    with pytest.raises(DataError, match=message):
        load_dataset(source)
