"""A node to measure, and a publisher for it."""
import http.client
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import harness
from running import expect, scratch

BATCH = 1000


class Node(harness.Node):
    def _answers(self):
        """Polls finely, because a start takes less than the harness's pause."""
        for _ in range(1000):
            if reply := super()._answers():
                return reply
            time.sleep(0.001)
        return None

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, harness.PATIENCE)

    def _status_field(self, name):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"^{name}:\s*(\d+)", status, re.MULTILINE)[1])

    def resident_mib(self):
        return self._status_field("VmRSS") / 1024

    def peak_mib(self):
        return self._status_field("VmHWM") / 1024

    def threads(self):
        return self._status_field("Threads")

    def published_rows(self):
        query = "SELECT count(*) FROM events WHERE rule IS NULL AND topic NOT LIKE '$%'"
        return self.sql(query)[0][0]

    def post_all(self, bodies, connections=1):
        """Each connection awaits one reply before its next request. Gives the events accepted."""
        shares = [bodies[first::connections] for first in range(connections)]
        with ThreadPoolExecutor(connections) as pool:
            return sum(pool.map(self.post_in_turn, shares))

    def post_in_turn(self, bodies):
        accepted = 0
        with closing(self.connect()) as connection:
            for body in bodies:
                connection.request("POST", "/api/v1/events", body,
                                   {"Content-Type": "application/x-ndjson"})
                reply = connection.getresponse()
                receipt = json.load(reply)
                expect(f"the status of {receipt}", reply.status, 200)
                accepted += receipt["accepted"]
        return accepted


@contextmanager
def fresh_node(*args):
    with scratch() as folder, closing(Node(folder, *args)) as node:
        yield node.start()


def in_batches(lines):
    return [b"".join(lines[first:first + BATCH]) for first in range(0, len(lines), BATCH)]
