from fsdask.archive.storage.locations import open_storage


def test_a_range_is_one_request_and_is_cut_at_the_end(bucket, link):
    storage, content = open_storage(bucket), bytes(range(100))
    assert link.take() == []
    storage.put("a", content)
    link.take()
    for start, stop in [(0, 100), (3, 9), (90, 200), (100, 101), (150, 200), (5, 5)]:
        assert storage.read_range("a", start, stop) == content[start:stop]
        assert len(link.take()) == 1
    assert storage.read_range("b", 0, 5) is None
    with link.outage():
        pass
    assert storage.sizes("") == {"a": 100}
    storage.remove("")
    assert storage.names() == []
