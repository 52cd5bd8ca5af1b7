"""A bucket behind a network that fails, stalls or crawls. The product's waits are shortened."""

import os
import queue
import signal
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from support import wait_for

import fsdask
from fsdask.archive.storage import requests, retries, uploads
from fsdask.archive.storage.locations import open_storage


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "UNREPORTED_SECONDS", 0)
    monkeypatch.setattr(retries, "LAST_CHANCE_SECONDS", 0.2)
    monkeypatch.setattr(requests, "QUICK_REPEATS", 0)


@pytest.fixture
def said():
    return queue.Queue()


@pytest.fixture
def patient(bucket, link, said, monkeypatch):
    """A storage that has been answered once, and waits for outages. Nothing else waits."""
    monkeypatch.setattr(retries, "BRIEF_SECONDS", 0)
    storage = open_storage(bucket)
    storage.put("old/a", b"0123")
    storage.wait_out_outages(said.put)
    yield storage
    storage.wait_out_outages(None)


def test_opening_makes_no_request_and_a_range_or_a_delete_makes_one(bucket, link):
    storage = open_storage(bucket)
    assert link.take() == []
    storage.put("a", bytes(100))
    storage.read_range("a", 90, 200)
    storage.delete([str(number) for number in range(200)])
    assert link.take_counts() == {"PUT": 1, "GET": 1, "POST": 1}


@pytest.mark.parametrize("status", [None, 503])
def test_every_kind_of_request_waits_for_an_outage_that_is_reported_once(
    status, patient, link, said
):
    array = zarr.create_array(patient.zarr_store("z"), shape=2, dtype=int)
    calls = [
        (lambda: patient.read("old/a"), b"0123"),
        (lambda: list(patient.read_many(["none", "old/a"])), [None, b"0123"]),
        (lambda: patient.read_range("old/a", 1, 3), b"12"),
        (lambda: patient.create("created", b"x"), True),
        (lambda: patient.put("put", b"y"), None),
        (lambda: patient.delete(["none"]), None),
        (lambda: patient.remove("none"), None),
        (lambda: patient.names("old"), ["a"]),
        (lambda: patient.sizes("old"), {"old/a": 4}),
        (lambda: array.set_basic_selection(slice(None), 7), None),
    ]
    with ThreadPoolExecutor(len(calls)) as pool:
        with link.outage(status):
            futures = [pool.submit(call) for call, _ in calls]
            cause = "refuses connections" if status is None else "answered 503"
            message = said.get(timeout=60)
            assert cause in message
            assert "results are held" in message
            wait_for(lambda: patient.requests.retries._n_failing == len(calls) + 1)
        assert [future.result() for future in futures] == [expected for _, expected in calls]
    assert "is back" in said.get_nowait()
    assert said.empty()
    assert (patient.read("created"), patient.read("put"), array[1]) == (b"x", b"y", 7)


def test_the_wait_has_an_end_and_is_not_repeated(patient, link, said, monkeypatch):
    assert retries.OUTAGE_SECONDS > 600
    monkeypatch.setattr(retries, "OUTAGE_SECONDS", 0.5)
    link.answer(500, "InternalError", times=1000)
    with pytest.raises(OSError, match=r"answered 500.*minutes of waiting"):
        patient.read("old/a")
    link.take()
    with pytest.raises(OSError, match=r"500|in time"):
        patient.read("old/a")
    assert len(link.take()) <= 1


def test_a_store_that_never_answered_is_not_waited_for(bucket, link, said, monkeypatch):
    monkeypatch.setattr(retries, "BRIEF_SECONDS", 0.2)
    storage = open_storage(bucket)
    storage.wait_out_outages(said.put)
    link.cut()
    with pytest.raises(OSError, match=r"refuses connections\. Check the network and the endpoint"):
        storage.names()
    assert said.empty()


def test_a_lasting_error_is_not_waited_for(patient, link, said):
    link.answer(403, "AccessDenied")
    with pytest.raises(fsdask.ArchiveError, match="403 AccessDenied"):
        patient.put("a", b"")
    assert said.empty()


def test_the_waiting_can_be_ended_in_all_threads(patient, link, said):
    link.stall("PUT")
    link.answer(503, "SlowDown", "GET", times=1000)
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(patient.put, "a", bytes(2**22)), pool.submit(patient.read, "old/a")]
        said.get(timeout=60)
        patient.wait_out_outages(None)
        assert all(isinstance(future.exception(timeout=60), OSError) for future in futures)


def test_ctrl_c_ends_a_wait_and_its_request(patient, link, said):
    def interrupt():
        said.get(timeout=60)
        os.kill(os.getpid(), signal.SIGINT)

    link.cut()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            patient.put("a", b"")
    finally:
        signal.signal(signal.SIGINT, previous)
    wait_for(lambda: patient.requests.retries._n_failing == 0)


def test_a_conflict_means_try_again(bucket, link):
    storage = open_storage(bucket)
    link.answer(409, "ConditionalRequestConflict", "PUT", times=2)
    assert storage.create("a", b"ours")
    assert storage.read("a") == b"ours"


def test_a_write_whose_answer_is_lost_is_found(patient, link):
    link.lose_response("PUT")
    assert not patient.create("a", b"ours")
    assert patient.read("a") == b"ours"

    large = np.random.default_rng(0).bytes(uploads.PIECE_BYTES + 1)
    link.lose_response("POST", "uploadId")
    patient.put("large", large)
    assert patient.read("large") == large


def test_a_stalled_request_is_made_again(bucket, link, said, monkeypatch):
    monkeypatch.setattr(requests, "SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0.5)
    storage = open_storage(bucket)
    storage.wait_out_outages(said.put)
    monkeypatch.setattr(retries, "BRIEF_SECONDS", 60)
    storage.names()
    link.stall("PUT")
    link.stall("GET")
    storage.put("a", b"x")
    assert storage.read("a") == b"x"
    assert "does not answer in time" in said.get_nowait()


def test_transfers_outlast_the_limit_on_silence_while_they_move(bucket, link, monkeypatch):
    monkeypatch.setattr(requests, "SILENCE_SECONDS", 1)
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0.1)
    storage, content = open_storage(bucket), np.random.default_rng(0).bytes(3 * 2**20)
    link.bytes_per_second = len(content) / 0.6
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(storage.put, "a", content), pool.submit(storage.create, "b", content)]
        assert [each.result() for each in writes] == [None, True]
    assert link.take_counts() == {"PUT": 2}
    link.bytes_per_second = len(content) / 1.5
    assert storage.read("a") == content


def test_an_upload_gets_more_time_on_a_link_that_is_slower_than_assumed(bucket, link, monkeypatch):
    monkeypatch.setattr(retries, "BRIEF_SECONDS", 0)
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0)
    monkeypatch.setattr(uploads, "SLOW_BYTES_PER_SECOND", 1000)
    storage = open_storage(bucket)
    link.stall("PUT")
    link.latency = 1.2  # more than the first attempt is given
    storage.put("a", bytes(1010))
    link.latency = 0
    assert storage.sizes("") == {"a": 1010}


@pytest.mark.parametrize(
    ("status", "code", "detail", "message"),
    [
        (400, "ExpiredToken", "", "the credentials have expired. Log in again"),
        (301, "PermanentRedirect", "", "another region. Set AWS_DEFAULT_REGION to the region of"),
        (400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>", "REGION to eu-west-2"),
        (403, "RequestTimeTooSkewed", "", "this machine's clock"),
        (501, "NotImplemented", "", "answered 501"),
    ],
)
def test_the_true_cause_is_named_without_the_stores_text(
    status, code, detail, message, patient, link
):
    secret = "dummysessiontoken"
    for request in (patient.read, patient.names, lambda name: patient.create(name, b"")):
        link.answer(status, code, detail=f"{detail}<Token-0>{secret}</Token-0>")
        with pytest.raises((OSError, fsdask.ArchiveError), match=message) as caught:
            request("a")
        assert secret not in "".join(traceback.format_exception(caught.value))
