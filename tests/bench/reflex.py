"""From an event at a gateway whose uplink is down to the call at its actuator."""
import json
import re
import socket
import time
from contextlib import closing
from statistics import median, quantiles

from disk import fdatasync_ms
from harness import PATIENCE, wait_until
from overlay import Overlay
from report import figure, rate, under
from running import expect

WARM_UP, EVENTS, BACKLOG = 50, 500, 2000
PAUSE = 0.01  # Seconds. A reflex answers an event that comes alone.
RULES = 'rule reflex when e: "door" (open) then call lock.close(n = e.n) expires 1m end'
REQUEST = (b"POST /api/v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
           b"Content-Length: %d\r\n\r\n%s")
ANSWER = b"HTTP/1.1 204 No Content\r\n\r\n"
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def read_body(connection):
    """Of the next request or reply. Only one is ever on its way."""
    message = b""
    while data := connection.recv(1 << 16):
        message += data
        head, blank_line, body = message.partition(b"\r\n\r\n")
        if blank_line and len(body) == int(LENGTH.search(head)[1]):
            return body
    raise ConnectionError("the node hung up")


class Door:
    """The sensor and the actuator, in one thread so that they share a clock."""

    def __init__(self, overlay):
        self.overlay = overlay
        self.listener = overlay.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(PATIENCE)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.sensor = self.actuator = None

    def plug_into(self, node):
        self.sensor = self.overlay.enter_context(
            socket.create_connection(("127.0.0.1", node.port), PATIENCE))

    def seconds_for(self, numbers):
        """From sending these events to having the last of their calls whole."""
        body = json.dumps([{"topic": "door", "open": True, "n": n} for n in numbers]).encode()
        started = time.perf_counter()
        self.sensor.sendall(REQUEST % (len(body), body))
        if self.actuator is None:
            self.actuator = self.overlay.enter_context(closing(self.listener.accept()[0]))
            self.actuator.settimeout(PATIENCE)
        for n in numbers:
            call = read_body(self.actuator)
            seconds = time.perf_counter() - started
            self.actuator.sendall(ANSWER)
            expect("the call", json.loads(call), {"n": n})
        expect("events accepted", json.loads(read_body(self.sensor))["accepted"], len(numbers))
        time.sleep(PAUSE)
        return seconds


def one_round():
    with Overlay() as overlay:
        door = Door(overlay)
        central = overlay.add_root("central", overlay.free_port())
        gateway = overlay.add_child("gateway", central, "--service", f"lock={door.url}",
                                    rules=RULES)
        central.kill()
        door.plug_into(gateway)
        delays = [door.seconds_for([n]) * 1000 for n in range(WARM_UP + EVENTS)]
        backlog = door.seconds_for(range(BACKLOG))
        wait_until(lambda: gateway.status()["succeeded_calls"] == WARM_UP + EVENTS + BACKLOG)
        return delays[WARM_UP:], backlog, fdatasync_ms()


def measure(options):
    delays, backlogs, syncs = zip(*(one_round() for _ in range(options.repeats)))
    yield figure("From event to actuator", [median(each) for each in delays], "ms", under(5))
    yield figure("The same, 99th percentile", [quantiles(each, n=100)[98] for each in delays], "ms")
    yield figure("One sync of this disk, which that includes", syncs, "ms")
    yield rate("A backlog of calls to one service, in order", BACKLOG, backlogs)
