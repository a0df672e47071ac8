"""Request bodies that come in chunks, by HTTP and by HTTPS."""
from contextlib import closing

import pytest

from capped import MIB
from test_https import authority, secure  # noqa: F401


@pytest.fixture(params=["http", "https"])
def node(request, start_node):
    """It takes bodies of up to 1 MiB."""
    if request.param == "https":
        return request.getfixturevalue("secure")
    return start_node("--max-body", "1MiB")


def test_one_chunk_may_be_as_long_as_the_limit_of_a_body(node):
    def post(length):
        return node.request("POST", "/api/v1/events", iter([b'{"topic":"a"}'.ljust(length)]))

    assert post(MIB).json()["accepted"] == 1
    assert "max-body" in post(MIB + 1).json()["detail"]


def test_a_chunk_s_size_that_never_ends_is_refused(node):
    with closing(node.connect()) as client:
        client.putrequest("POST", "/api/v1/events")
        client.putheader("Transfer-Encoding", "chunked")
        client.endheaders()
        client.send(b"0" * 4 * MIB)
        reply = client.getresponse()
        assert reply.status == 413 and b"max-body" in reply.read()
    assert node.publish({"topic": "a"})["accepted"] == 1
