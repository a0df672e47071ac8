"""The CEP algebra paper's claim, that pushing reports beats getting them: the delay from a read to
the report that holds it, for each way of asking."""
import json
import random
import threading
import time
from contextlib import closing
from functools import partial
from statistics import median, quantiles

from lxml import etree

import disk
from ale_client import ON_DATA, Fault, call, in_background, reads, serials, spec
from harness import PATIENCE, Receiver, wait_until
from node import fresh_node
from report import figure, ratio
from running import WrongResult, expect, interleave

READS_A_SECOND = 50
SETTLE_SECONDS = 0.2  # For a client to begin, and for the last report to reach a poll.


class Arrivals(dict):
    """When the report with each serial came."""

    def note(self, reports):
        now = time.perf_counter()
        for serial in serials(reports).get("CURRENT", ()):
            self.setdefault(serial, now)

    def answer(self, request):
        self.note(etree.fromstring(request.body))
        return 200, b""


def publish_at_random(node, seconds):
    """One read a request, as a Poisson stream. Gives when each was sent."""
    gaps, sent = random.Random(1), []
    due = time.perf_counter() + SETTLE_SECONDS
    with closing(node.connect()) as connection:
        for serial in range(READS_A_SECOND * seconds):
            due += gaps.expovariate(READS_A_SECOND)
            time.sleep(max(0, due - time.perf_counter()))
            body = json.dumps(reads(serial))
            sent.append(time.perf_counter())
            connection.request("POST", "/api/v1/events", body, {"Content-Type": "application/json"})
            expect("reads accepted", json.load(connection.getresponse()).get("accepted"), 1)
    return sent


def await_all(arrivals, sent):
    wait_until(lambda: len(arrivals) >= len(sent), "every read to be reported")
    expect("the reads reported", sorted(arrivals), list(range(len(sent))))


def pushed(node, arrivals, seconds):
    with closing(Receiver(arrivals.answer).start()) as receiver:
        call(node, "Subscribe", "s", receiver.url)
        sent = publish_at_random(node, seconds)
        await_all(arrivals, sent)
    return sent


def polled(pause, node, arrivals, seconds):
    """ALE's Poll, which waits for a cycle. No cycle runs between two calls."""
    def poll():
        try:
            while True:
                arrivals.note(call(node, "Poll", "s"))
                time.sleep(pause)
        except Fault as fault:
            expect("the end of polling", str(fault).partition(":")[0], "NoSuchNameException")

    client = in_background(poll)
    sent = publish_at_random(node, seconds)
    time.sleep(SETTLE_SECONDS)
    call(node, "Undefine", "s")
    client.result(PATIENCE)
    return sent


def fetched(pause, node, arrivals, seconds):
    """The paper's getting service: reports wait in the log until the client asks for them."""
    over = threading.Event()

    def fetch():
        after = ""
        while not over.wait(pause):
            for event in node.get(f"/api/v1/events?topic=$ale/s&limit=0{after}").lines():
                arrivals.note(etree.fromstring(event["parts"]["document"].encode()))
                after = f"&after={event['id']}"

    with closing(Receiver()) as absent:  # A subscriber that is down keeps the cycles running.
        call(node, "Subscribe", "s", absent.url)
        client = in_background(fetch)
        try:
            sent = publish_at_random(node, seconds)
            await_all(arrivals, sent)
        finally:
            over.set()
        client.result(PATIENCE)
        call(node, "Undefine", "s")
    return sent


PUSHED = "Pushed"
WAYS = {
    PUSHED: pushed,
    "`Poll`, again at once": partial(polled, 0),
    "`Poll`, 100 ms after the last": partial(polled, 0.1),
    "Fetched every 100 ms": partial(fetched, 0.1),
    "Fetched every second": partial(fetched, 1),
}


def run(way, seconds):
    """Gives the delays in ms, and the percentage of reads that no report had."""
    arrivals = Arrivals()
    with fresh_node() as node:
        call(node, "Define", "s", spec=spec(ON_DATA))
        sent = way(node, arrivals, seconds)
    if len(arrivals) < 2:
        raise WrongResult(f"only {len(arrivals)} of {len(sent)} reads were reported")
    delays = [(came - sent[serial]) * 1000 for serial, came in arrivals.items()]
    return delays, 100 * (1 - len(delays) / len(sent))


def measure(options):
    results = interleave(options.repeats,
                         {name: partial(run, way, options.seconds) for name, way in WAYS.items()})
    medians = {name: [median(delays) for delays, _ in runs] for name, runs in results.items()}
    for name, runs in results.items():
        yield figure(f"{name}: median delay", medians[name], "ms")
        yield figure(f"{name}: 95th percentile",
                     [quantiles(delays, n=20, method="inclusive")[-1] for delays, _ in runs], "ms")
        yield figure(f"{name}: reads missed", [missed for _, missed in runs], "%")
        if name != PUSHED:
            yield ratio(f"{name}: median over pushed", medians[name], medians[PUSHED])
    yield figure("One fdatasync", [disk.fdatasync_ms()], "ms")
