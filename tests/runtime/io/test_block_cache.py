# SPDX-License-Identifier: Apache-2.0
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlet.io import BlockCache

CONTENT = bytes(range(50))


class Source:
    def __init__(self, content=CONTENT):
        self.content = content
        self.starts = []

    def __call__(self, start, stop):
        self.starts.append(start)
        return self.content[start:stop]


@settings(max_examples=40)
@given(
    block_size=st.integers(1, 60),
    max_bytes=st.integers(0, 80),
    reads=st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=8),
)
def test_any_read_is_right_and_within_the_limit(block_size, max_bytes, reads):
    cache = BlockCache(block_size, max_bytes)
    for offset, length in reads:
        assert cache.read("f", 1, offset, length, Source()) == CONTENT[offset : offset + length]
        assert cache.size <= max_bytes


def test_the_least_recently_used_block_goes_first():
    cache, source = BlockCache(10, 20), Source()
    for offset in (0, 10, 0, 20, 0, 10):
        cache.read("f", 1, offset, 1, source)
    assert source.starts == [0, 10, 20, 10]


def test_a_stale_block_is_fetched_again_however_often_it_was_read():
    now = 0
    cache, source = BlockCache(10, 100, 5, clock=lambda: now), Source()
    for now, fetches in [(0, 1), (5, 1), (6, 2), (11, 2)]:
        cache.read("f", 1, 0, 1, source)
        assert len(source.starts) == fetches, now


def test_a_new_signature_remove_file_and_flush_drop_what_they_should():
    cache = BlockCache(10, 1000)
    for name in "abc":
        cache.read(name, 1, 0, 50, Source())
    assert cache.read("a", 2, 0, 50, Source(b"new")) == b"new"
    assert cache.size == 103
    cache.remove_file("b")
    cache.remove_file("unknown")
    assert cache.size == 53
    cache.flush()
    assert cache.size == 0


def test_a_failed_fetch_is_not_remembered():
    cache = BlockCache(10, 100)
    with pytest.raises(ZeroDivisionError):
        cache.read("f", 1, 0, 1, lambda start, stop: 1 / 0)
    assert cache.read("f", 1, 0, 2, Source()) == CONTENT[:2]


def test_a_block_removed_while_on_its_way_is_not_kept():
    cache = BlockCache(10, 100)
    assert cache.read("f", 1, 0, 3, lambda start, stop: cache.remove_file("f") or b"old") == b"old"
    assert cache.read("f", 1, 0, 3, Source(b"new")) == b"new"


def test_threads_share_a_fetch_which_holds_up_no_other_file():
    cache, source = BlockCache(10, 100), Source()
    started, finish = threading.Event(), threading.Event()

    def slow_fetch(start, stop):
        started.set()
        assert finish.wait(60)
        return source(start, stop)

    with ThreadPoolExecutor(4) as pool:
        reads = [pool.submit(cache.read, "f", 1, 0, 5, slow_fetch) for _ in range(4)]
        assert started.wait(60)
        assert cache.read("other", 1, 0, 5, Source()) == CONTENT[:5]
        finish.set()
    assert [read.result() for read in reads] == [CONTENT[:5]] * 4
    assert source.starts == [0]


@pytest.mark.parametrize("limit", [{"block_size": 0}, {"max_bytes": -1}, {"max_staleness": -1}])
def test_a_senseless_limit_is_refused(limit):
    with pytest.raises(ValueError, match=next(iter(limit))):
        BlockCache(**limit)
