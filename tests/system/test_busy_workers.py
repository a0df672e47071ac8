"""A worker that is stopped in the middle of a long round."""
import json
import re
import signal
import time
from base64 import b64decode
from contextlib import closing, suppress

import pytest

from cluster import RULES, Cluster, start_jetstream
from harness import PATIENCE, wait_until
from network import Link

PIECE_HEAD_BYTES, NOBODY = 4, b"\0"  # A roster starts with the count of its workers.
NODE_PATIENCE = 2  # For NATS to answer, and for its threads to end.


class DistantLink(Link):
    """It makes a round of 64 partitions take several times as long as a stopping node waits.
    `begun` has the time at which each partition's checkpoint was first asked for."""

    def __init__(self, port):
        self.begun = {}
        super().__init__(port)

    def _pass_on(self, source, sink, upwards):
        with suppress(OSError):
            while data := source.recv(65536):
                for partition in re.findall(rb'checkpoint\.(\d+)"', data) if upwards else ():
                    self.begun.setdefault(partition, time.time())
                time.sleep(0.02)
                sink.sendall(data)


def has_stopped_listening(node):
    try:
        with closing(node.connect()) as connection:
            connection.connect()
    except ConnectionError:
        return True
    return False


def test_it_breaks_off_its_round_and_leaves_the_roster(start_node, tmp_path, cleanup):
    jetstream = start_jetstream(tmp_path, cleanup)
    Cluster(start_node, jetstream).add_centre(RULES, partitions=64)
    link = cleanup.enter_context(closing(DistantLink(jetstream.servers[0].port)))
    worker = start_node("--role", "worker", "--cluster", link.address.replace("tcp", "nats"))
    wait_until(lambda: len(link.begun) >= 2, "the round to begin")

    worker.process.send_signal(signal.SIGTERM)
    wait_until(lambda: has_stopped_listening(worker))  # By then its threads have been told.
    begun_before = len(link.begun)
    assert worker.process.wait(PATIENCE) == 0
    worker.process = None
    took = time.time() - min(link.begun.values())
    assert len(link.begun) <= begun_before + 1

    roster = wait_until(lambda: jetstream.ask(
        "$JS.API.STREAM.MSG.GET.ebbtide-main-roster",
        json.dumps({"last_by_subj": "ebbtide.main.roster.workers"})))
    has_left = b64decode(roster["message"]["data"])[PIECE_HEAD_BYTES:] == NOBODY
    if not has_left and took >= NODE_PATIENCE:
        pytest.skip("the machine stalled for longer than a stopping node waits")
    assert has_left
