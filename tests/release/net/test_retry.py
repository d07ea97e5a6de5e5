# SPDX-License-Identifier: Apache-2.0
"""The retry policy against broken connections, as the forge's client uses it."""

import socket

import pytest

from support.indexes import hang_up, index, reply
from wheelgate_ci.forge.api import Api, Unavailable

__all__ = ["index"]
pytestmark = pytest.mark.slow


def test_a_read_survives_a_broken_connection(index):
    index.page_faults = [hang_up(), hang_up(), reply(200, "[1]")]
    assert Api(index.url, "token", {}).call("GET", "pulls") == [1]
    assert index.pauses == [1, 2]


def test_a_write_whose_reply_was_lost_is_not_repeated(index):
    index.routes["/comments"] = hang_up()
    with pytest.raises(Unavailable, match="may or may not have taken effect"):
        Api(index.url, "token", {}).call("POST", "comments", body="text")
    assert index.pauses == []


def test_a_write_that_reached_no_server_is_repeated(index):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        api = Api(f"http://127.0.0.1:{deaf.getsockname()[1]}/", "token", {})
        with pytest.raises(Unavailable, match="after 5 of 5 attempts"):
            api.call("POST", "comments", body="text")
    assert index.pauses == [1, 2, 4, 8]
