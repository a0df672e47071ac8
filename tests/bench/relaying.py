"""From a publisher to a subscriber: the rate beside NATS and Mosquitto, with rules, with many
subscriptions, and the delay."""
import json
import time
from contextlib import contextmanager
from functools import partial

import disk
from harness import reserve_port
from loading import drive, jetstream, listening, mosquitto, numbered_readings, url_of
from node import fresh_node
from report import at_least, figure, ratio, under
from running import expect, interleave
from workloads import workload

PACE = 200
SUBSCRIPTIONS, DEAD = 1000, 100


@contextmanager
def checked_node(count, *args):
    with fresh_node(*args) as node:
        yield node
        node.kill()  # What was acknowledged must be stored without a clean stop.
        expect("rows stored", node.published_rows(), count)


def to_webhook(lines, *args, derived=0, **how):
    with listening() as hook, checked_node(len(lines), *args) as node:
        node.subscribe("#", url_of(hook))
        return drive("webhook", node.port, lines, len(lines) + derived, hook, **how)


def to_reader(lines, *args, derived=0, **how):
    with checked_node(len(lines), *args) as node:
        made = node.request("POST", "/api/v1/subscriptions", {"topic": "#", "name": "reader"})
        return drive("reader", node.port, lines, len(lines) + derived, made.json()["id"], **how)


def through_peer(server, protocol, lines, **how):
    with server() as port:
        return drive(protocol, port, lines, len(lines), **how)


def rates(repeats, runs):
    """Each run is its count of events and a function. Gives the events a second of each."""
    outcomes = interleave(repeats, {name: run for name, (_, run) in runs.items()})
    return {name: [runs[name][0] / outcome.seconds for outcome in rounds]
            for name, rounds in outcomes.items()}


def measure_rate(options):
    lines = numbered_readings(options.events // 2)
    few = lines[:len(lines) // 4]
    found = rates(options.repeats, {
        "Ebbtide": (len(lines), partial(to_reader, lines)),
        "NATS JetStream": (len(lines), partial(through_peer, jetstream, "nats", lines)),
        "Mosquitto": (len(few), partial(through_peer, mosquitto, "mqtt", few)),
        "NATS JetStream, each delivery acknowledged":
            (len(few), partial(through_peer, jetstream, "nats-each", few)),
        "Ebbtide, to a webhook": (len(lines), partial(to_webhook, lines)),
        "Ebbtide, one event a request": (len(few), partial(to_reader, few, batch=1)),
    })
    for name, samples in found.items():
        yield figure(name, samples, "events/s")
    yield ratio("Ebbtide to NATS JetStream", found["Ebbtide"], found["NATS JetStream"], at_least(2))
    yield ratio("Ebbtide to Mosquitto", found["Ebbtide"], found["Mosquitto"], at_least(4))


def measure_rules(options):
    """Days of events end now, and the lateness spans them, so that the rules miss none."""
    fruit = workload("fruit", options.events // 5)
    events = [json.loads(line) for line in fruit.events.read_text().splitlines()]
    shift = int(time.time() * 1000) - events[-1]["time"]
    lateness = f"{(events[-1]['time'] - events[0]['time']) // 3_600_000 + 2}h"
    lines = [json.dumps(event | {"time": event["time"] + shift, "seq": number},
                        separators=(",", ":")).encode() + b"\n"
             for number, event in enumerate(events)]
    without, loaded = rates(options.repeats, {
        "without": (len(lines), partial(to_reader, lines, "--lateness", lateness)),
        "with": (len(lines) + fruit.total,
                 partial(to_reader, lines, "--lateness", lateness, "--rules", fruit.rules,
                         derived=fruit.total)),
    }).values()
    yield figure("No rules", without, "events/s")
    yield figure("20 rules, counting derived events", loaded, "events/s")
    yield ratio("With rules to without", loaded, without, at_least(0.7))


def through_many(lines, peaks):
    """Of the dead subscribers, half refuse connections and half never answer."""
    with (listening() as hook, listening() as hung, reserve_port() as refusing,
          checked_node(len(lines)) as node):
        homes = [hook] * (SUBSCRIPTIONS - DEAD) + [hung, refusing] * (DEAD // 2)
        for number, home in enumerate(homes):
            node.subscribe(f"plant/{number:03}/climate", f"{url_of(home)}{number}")
        start = len('{"topic":"plant/')
        heard = sum(homes[int(line[start:start + 3])] is hook for line in lines)
        outcome = drive("webhook", node.port, lines, heard, hook)
        peaks.append(node.peak_mib())
        return outcome


def measure_subscriptions(options):
    lines = numbered_readings(options.events, SUBSCRIPTIONS)
    peaks = []
    one, many = rates(options.repeats, {
        "one": (len(lines), partial(to_webhook, lines)),
        "many": (len(lines), partial(through_many, lines, peaks)),
    }).values()
    yield figure("One subscription to all topics", one, "events/s")
    yield figure(f"{SUBSCRIPTIONS:,} subscriptions, {DEAD} of them dead", many, "events/s")
    yield ratio("Many to one", many, one, at_least(0.8))
    yield figure("Peak memory with many", peaks, "MiB", under(64))


def measure_delay(options):
    lines = numbered_readings(PACE * options.seconds)
    paced = {"rate": PACE, "batch": 1, "window": 16}
    found = interleave(options.repeats, {
        "sync": partial(disk.fdatasync_ms, 1 / PACE),
        "Ebbtide, to a reader": partial(to_reader, lines, **paced),
        "Ebbtide, to a webhook": partial(to_webhook, lines, **paced),
        "NATS JetStream": partial(through_peer, jetstream, "nats", lines, **paced),
        "Mosquitto": partial(through_peer, mosquitto, "mqtt", lines, **paced),
    })
    syncs = found.pop("sync")
    for name, outcomes in found.items():
        yield figure(f"{name}: median", [outcome.median_ms for outcome in outcomes], "ms")
        yield figure(f"{name}: 99th percentile", [outcome.p99_ms for outcome in outcomes], "ms")
    yield figure("One fdatasync, at the same pace", syncs, "ms")
    for name in "Ebbtide, to a reader", "Ebbtide, to a webhook":
        yield figure(f"{name}: median less one fdatasync",
                     [outcome.median_ms - sync for outcome, sync in zip(found[name], syncs)],
                     "ms", under(0.5))
