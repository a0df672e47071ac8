"""Messages taken from a broker's backlog each second, and stored on disk."""
import re
import time
from contextlib import closing
from functools import partial

from broker import Broker
from harness import wait_until
from node import fresh_node
from publishing import readings
from report import at_least, rate, ratio
from running import PATIENCE, expect, interleave, require, scratch

TOPIC = "plant/climate"


def intake_seconds(broker, payloads):
    """From the node's start, which is included."""
    with fresh_node("--mqtt", f"{broker.url}/{TOPIC}") as node:
        wait_until(lambda: node.status()[broker.name] == "connected")
        node.stop()
        broker.publish_lines(TOPIC, payloads)
        started = time.perf_counter()
        node.start()
        while (stored := node.status()["mqtt_messages"]) < len(payloads):
            expect(f"done in time, at {stored}", time.perf_counter() - started < PATIENCE, True)
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        node.kill()
        expect("rows stored", node.published_rows(), len(payloads))
    return seconds


def subscriber_seconds(broker, payloads):
    session = "-V", "5", "-c", "-i", "peer", "-t", TOPIC, "-D", "connect", "receive-maximum", 8192
    broker.client("mosquitto_sub", *session, "-E")
    broker.publish_lines(TOPIC, payloads)
    started = time.perf_counter()
    printed = broker.client("mosquitto_sub", *session, "-C", len(payloads))
    seconds = time.perf_counter() - started
    expect("messages printed", printed.count(b"\n"), len(payloads))
    return seconds


def with_broker(drain, payloads):
    with scratch() as folder, closing(Broker(folder)) as broker:
        return drain(broker.start(), payloads)


def measure(options):
    require("mosquitto_sub", "run ./bootstrap check")
    count = options.events // 5
    payloads = [re.sub(r'"topic":"[^"]*",', "", line.decode())
                for body in readings(count) for line in body.splitlines()]
    results = interleave(options.repeats, {
        drain: partial(with_broker, drain, payloads)
        for drain in (intake_seconds, subscriber_seconds)})
    yield rate(f"A backlog of {count:,}, stored", count, results[intake_seconds], at_least(40_000))
    yield rate("mosquitto_sub, which stores nothing", count, results[subscriber_seconds])
    yield ratio("Rate of the node to mosquitto_sub's", results[subscriber_seconds],
                results[intake_seconds])
