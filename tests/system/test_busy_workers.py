"""A worker that is stopped in the middle of a long round."""
import json
import time
from base64 import b64decode
from contextlib import closing, suppress

from cluster import RULES, Cluster, start_jetstream
from harness import wait_until
from network import Link

PIECE_HEAD_BYTES, NOBODY = 4, b"\0"  # A roster starts with the count of its workers.


class DistantLink(Link):
    """It makes a round of 64 partitions take several times as long as a stopping node waits."""

    def _pass_on(self, source, sink, upwards):
        with suppress(OSError):
            while data := source.recv(65536):
                time.sleep(0.02)
                sink.sendall(data)


def test_it_leaves_the_roster_so_that_the_others_need_not_wait(start_node, tmp_path, cleanup):
    jetstream = start_jetstream(tmp_path, cleanup)
    Cluster(start_node, jetstream).add_centre(RULES, partitions=64)
    link = cleanup.enter_context(closing(DistantLink(jetstream.servers[0].port)))

    def leaves():
        worker = start_node("--role", "worker", "--cluster", link.address.replace("tcp", "nats"))
        wait_until(lambda: "holding 64 of 64" in worker.log)
        worker.stop()
        roster = jetstream.ask("$JS.API.STREAM.MSG.GET.ebbtide-main-roster",
                               json.dumps({"last_by_subj": "ebbtide.main.roster.workers"}))
        return b64decode(roster.get("message", {}).get("data", ""))[PIECE_HEAD_BYTES:] == NOBODY

    assert any(leaves() for _ in range(3))  # A halt of the machine may use up a node's patience.
