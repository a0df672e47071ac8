"""Messages that take longer to cross a link than MQTT's keep-alive allows between two packets."""
import threading
from contextlib import closing, suppress

import pytest

from broker import Broker
from harness import wait_until
from network import Link, wait_for_events
from preloads import SystemClock, preloading


class RationedLink(Link):
    """In one direction it passes only as many bytes as it has been given. `passed` counts the bytes
    of each direction, by whether they go to the broker."""

    def __init__(self, port, upwards):
        self.upwards, self.ration = upwards, float("inf")
        self.passed = {False: 0, True: 0}
        self.given = threading.Condition()
        super().__init__(port)

    def give(self, ration):
        with self.given:
            self.ration = ration
            self.given.notify_all()

    def _pass_on(self, source, sink, upwards):
        with suppress(OSError):
            while data := source.recv(2000):
                with self.given:
                    if upwards == self.upwards:
                        self.given.wait_for(lambda: self.ration > 0)
                        self.ration -= len(data)
                    self.passed[upwards] += len(data)
                sink.sendall(data)


@pytest.fixture
def broker(tmp_path, cleanup):
    return cleanup.enter_context(closing(Broker(tmp_path / "broker"))).start()


@pytest.fixture
def clock(tmp_path):
    """It moves all of a node's clocks."""
    clock = SystemClock(tmp_path / "clock", 0)
    clock.environment.remove("FAKETIME_DONT_FAKE_MONOTONIC=1")
    return clock


def test_a_message_may_take_minutes_to_arrive(start_node, broker, clock, cleanup):
    link = cleanup.enter_context(closing(RationedLink(broker.port, upwards=False)))
    node = start_node("--mqtt", link.address.replace("tcp", "mqtt") + "/a",
                      "--delivery-timeout", "10m", wrapper=preloading(clock))
    wait_until(lambda: "is connected" in node.log)
    link.give(2000)
    broker.publish("a", "x" * 100_000)
    wait_until(lambda: link.ration <= 0)
    for seconds in range(10, 130, 10):
        spoken = link.passed[True]
        clock.set(seconds)
        link.give(2000)
        wait_until(lambda: link.ration <= 0 and link.passed[True] > spoken,
                   "the sign of life that a broker needs")
    link.give(float("inf"))
    wait_for_events(node, "a", 1)
    assert node.log.count("is connected") == 1


def test_a_delivery_may_take_as_long_as_its_timeout(start_node, broker, clock, cleanup):
    link = cleanup.enter_context(closing(RationedLink(broker.port, upwards=True)))
    node = start_node("--delivery-timeout", "10m", wrapper=preloading(clock))
    take = broker.watch("out/#")
    node.subscribe("a", link.address.replace("tcp", "mqtt") + "/out")
    link.give(4000)
    node.publish({"topic": "a", "fill": "x" * 100_000})
    wait_until(lambda: link.ration <= 0)
    for seconds in 40, 80, 120:
        clock.set(seconds)
        threading.Event().wait(0.3)  # For it to look at the clock. If it does not, all is well too.
    link.give(float("inf"))
    assert take(1)[0][0] == "out/a"
    wait_until(lambda: node.subscriptions()[0]["backlog"] == 0)
    assert len(link.sockets) == 2  # The two ends of one connection.
