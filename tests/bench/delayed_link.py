"""A TCP relay that holds each byte for a fixed time, in place of a long link."""
import queue
import socket
import threading
import time
from contextlib import contextmanager, suppress

from overlay import in_a_process


def take(source, held, seconds):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            held.put((time.monotonic() + seconds, data))
    held.put(None)


def give(held, sink):
    with suppress(OSError):
        for due, data in iter(held.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(listener, port, seconds):
    while True:
        caller = listener.accept()[0]
        try:
            callee = socket.create_connection(("127.0.0.1", port))
        except ConnectionError:
            caller.close()
            continue
        for source, sink in (caller, callee), (callee, caller):
            held = queue.SimpleQueue()
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=take, args=(source, held, seconds)).start()
            threading.Thread(target=give, args=(held, sink)).start()


@contextmanager
def delayed_link(port, seconds):
    """Gives a port that leads to `port`, with that delay each way."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with in_a_process(relay, listener, port, seconds):
            yield listener.getsockname()[1]
