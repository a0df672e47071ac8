"""An HTTP server that returns each request's body, and does as little else as it can."""
import re
import selectors
import socket
from contextlib import contextmanager

from overlay import in_a_process

LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/xml; charset=utf-8\r\nContent-Length: %d\r\n\r\n"


def answer_if_whole(connection, request):
    head, blank_line, body = request.partition(b"\r\n\r\n")
    if blank_line and len(body) == int(LENGTH.search(head)[1]):
        connection.sendall(HEAD % len(body) + body)
        request.clear()


def serve(listener):
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for (ready, _, _, request), _ in selector.select():
            if ready is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ, bytearray())
            elif data := ready.recv(1 << 16):
                request += data
                answer_if_whole(ready, request)
            else:
                selector.unregister(ready)
                ready.close()


@contextmanager
def echo_server():
    """Gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener, in_a_process(serve, listener):
        yield listener.getsockname()[1]
