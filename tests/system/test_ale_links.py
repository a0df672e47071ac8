"""ALE over reads that come from nodes below and from brokers, whose links fail."""
import time
from contextlib import closing

import pytest

from ale_client import ON_STOP, reads, spec, tag
from broker import Broker
from harness import wait_until
from network import wait_for_events, wait_for_state
from test_ale import ALL_SETS, Watcher
from test_mqtt import connected

PROMPT = "--lateness", "100ms"


@pytest.fixture
def watch(new_receiver):
    return lambda node: Watcher(node, new_receiver().start(), spec(ON_STOP, ALL_SETS))


def deletions_until(watcher, wanted, length=0):
    """Runs empty cycles until the tags `wanted` have gone. Gives all that went.

    A `length` beyond the time from a read until its link failed keeps that from vouching."""
    gone = set()

    def cycle():
        time.sleep(length)
        gone.update(watcher.cycle()[2])
        return wanted <= gone

    wait_until(cycle, "the deletions")
    return gone


def test_only_the_tags_behind_a_broken_link_are_in_doubt(network, watch):
    central = network.add("central", *PROMPT)
    site = network.add("site", *PROMPT, parent=central, listens=True)
    gateway = network.add("gateway", *PROMPT, parent=site)
    wait_for_state(central, "gateway", "up")
    watcher = watch(central)
    started = time.monotonic()
    gateway.publish(reads(1, 2))
    wait_for_events(central, "rfid/#", 2)
    site.link.cut()
    length = time.monotonic() - started
    site.publish(reads(3))
    wait_for_events(central, "rfid/#", 3)
    assert watcher.cycle(4) == ([1, 2, 3, 4], [1, 2, 3, 4], [])
    assert deletions_until(watcher, {3, 4}, length) == {3, 4}
    assert central.history("$ale/s")[-1]["parts"]["incomplete"]
    site.link.mend()
    assert deletions_until(watcher, {1, 2}) == {1, 2}


def test_the_tags_of_a_broker_that_is_down_are_in_doubt(start_node, watch, cleanup, tmp_path):
    broker = cleanup.enter_context(closing(Broker(tmp_path / "broker"))).start()
    node = start_node(*PROMPT, "--mqtt", f"{broker.url}/rfid/#")
    connected(node)
    watcher = watch(node)
    broker.publish("rfid/dock", tag(1))
    wait_for_events(node, "rfid/#", 1)
    assert watcher.cycle() == ([1], [1], [])
    assert deletions_until(watcher, {1}) == {1}
    started = time.monotonic()
    broker.publish("rfid/dock", tag(2))
    wait_for_events(node, "rfid/#", 2)
    broker.stop()
    length = time.monotonic() - started
    node.publish(reads(3, topic="dock"))
    assert watcher.cycle() == ([2, 3], [2, 3], [])
    assert deletions_until(watcher, {3}, length) == {3}
