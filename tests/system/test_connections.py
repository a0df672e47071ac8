"""Clients that are slow to read, or that send ahead of their replies."""
import http.client
import socket
from contextlib import closing, suppress

from capped import MIB
from harness import PATIENCE
from test_limits import hurried  # noqa: F401


def connect_narrowly(node, cleanup):
    client = cleanup.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * 1024)
    client.settimeout(PATIENCE)
    client.connect(("127.0.0.1", node.port))
    return client


def test_a_reply_may_take_longer_than_a_connection_may_idle(hurried, cleanup):  # noqa: F811
    node, move_to = hurried
    node.publish([{"topic": "a", "fill": "x" * 1_000_000}] * 16)
    client = connect_narrowly(node, cleanup)
    client.sendall(b"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
    reply = cleanup.enter_context(closing(http.client.HTTPResponse(client)))
    reply.begin()
    body = b""
    for seconds in 200, 400:
        move_to(seconds)
        node.get("/healthz")
        body += reply.read(5 * MIB)  # More than the sockets hold, so the node has written since.
    assert (body + reply.read()).count(b"\n") == 16
    node.get("/healthz")
    move_to(800)
    assert client.recv(1) == b""


def test_requests_that_are_sent_ahead_wait_in_the_socket_and_are_all_answered(node, cleanup):
    request = b"GET /api/v1/openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"
    client, sent = connect_narrowly(node, cleanup), 0
    client.settimeout(0.5)
    with suppress(TimeoutError):
        while sent < 64 * MIB:
            client.sendall(request * 1000)
            sent += len(request) * 1000
    assert sent < 64 * MIB
    client.settimeout(PATIENCE)
    document = node.get("/api/v1/openapi.json").body
    with client.makefile("rb") as replies:
        for _ in range(400):
            assert replies.readline() == b"HTTP/1.1 200 OK\r\n"
            length = int(http.client.parse_headers(replies)["Content-Length"])
            assert replies.read(length) == document
