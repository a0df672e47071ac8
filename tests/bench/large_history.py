"""A node with a long history: look-ups beside a publisher, and its memory with all of it owed."""
import json
import os
import random
import shutil
import sys
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from statistics import median

from harness import wait_until
from loading import drive, listening, numbered_readings, url_of
from node import Node, fresh_node
from report import at_most, figure, ratio, under
from running import CACHE, expect, scratch

DEVICES, TOPICS = 1000, 20
MINUTES_PER_ALARM = 100
START = 1_700_000_040  # A whole minute.
PACE = 200
LONG_QUERY = "SELECT count(*) AS n FROM events WHERE parts ->> 'humidity' > 69"


def stamp(minute):
    return time.strftime("%Y-%m-%dT%H:%M", time.gmtime(START + minute * 60))


def minutes_of_readings(first, end):
    """Each device reports once a minute. Now and then one raises an alarm instead."""
    chance = random.Random(1)
    usual = "".join(
        f'{{"topic":"site/{device % TOPICS:02}/climate",'
        f'"time":"MINUTE:{device * 60 // DEVICES:02}Z",'
        f'"source":"logger-{device:04}","temperature":{chance.uniform(10, 30):.1f},'
        f'"humidity":{chance.uniform(30, 70):.1f},"battery":{chance.uniform(2, 4):.2f},'
        f'"status":"ok"}}\n' for device in range(DEVICES))
    for minute in range(first, end):
        alarms = minute % MINUTES_PER_ALARM == 0
        yield usual.replace("site/07/climate", "alarm", alarms).replace(
            "MINUTE", stamp(minute)).encode()


def stored_history(minutes):
    """A data folder, made once and kept. A later version of the program migrates its copy."""
    folder = CACHE / f"history-{minutes}"
    if not folder.exists():
        print(f"making {folder.name}", file=sys.stderr)
        with fresh_node() as node:
            for first in range(0, minutes, 500):
                node.post_all(list(minutes_of_readings(first, min(first + 500, minutes))))
            node.stop()
            node.data.rename(folder)
    return folder


@contextmanager
def node_with_history(minutes):
    with scratch() as folder, closing(Node(folder)) as node:
        shutil.copytree(stored_history(minutes), node.data)
        with open(node.data / "ebbtide.db") as copied:
            os.fsync(copied.fileno())  # Or the node's first checkpoint would wait for the copy.
        yield node


def look_ups(node, minutes, chance):
    """Each with its path and the number of events that it must find."""
    hour = chance.randrange(minutes - 60)
    [(identity,)] = node.sql("SELECT id FROM log WHERE position = ?", hour * DEVICES + 1)
    return {
        "One device's hour": (f"?source=logger-{chance.randrange(DEVICES):04}"
                              f"&since={stamp(hour)}:00Z&until={stamp(hour + 59)}:59Z", 60),
        "One topic's last 100":
            (f"?topic=site/{chance.randrange(TOPICS):02}/climate&last=100", 100),
        "The same, of a topic spread over the whole history":
            ("?topic=alarm&last=100", min(100, -(-minutes // MINUTES_PER_ALARM))),
        "One event by id": (f"/{identity}", 1),
    }


def look_up_while_publishing(node, minutes, lines, chance):
    """The median milliseconds of each look-up."""
    times = {}
    head = node.sql("SELECT max(position) FROM log")
    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(drive, "webhook", node.port, lines, 0)
        wait_until(lambda: node.sql("SELECT max(position) FROM log") > head, "the publisher")
        while not times or not publishing.done():
            for name, (path, count) in look_ups(node, minutes, chance).items():
                started = time.perf_counter()
                reply = node.get(f"/api/v1/events{path}")
                times.setdefault(name, []).append((time.perf_counter() - started) * 1000)
                expect(name, reply.body.count(b"\n"), count)
        publishing.result()
    return {name: median(samples) for name, samples in times.items()}


def acknowledgements(node, lines, beside_query):
    """Gives their delays, and the seconds of each long query that ran meanwhile."""
    queries = []
    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(drive, "webhook", node.port, lines, 0, rate=PACE, batch=1,
                                 window=16)
        while beside_query and not publishing.done():
            started = time.perf_counter()
            reply = node.request("POST", "/api/v1/sql", json.dumps({"query": LONG_QUERY}))
            expect(f"the status of {reply.text}", reply.status, 200)
            queries.append(time.perf_counter() - started)
        return publishing.result(), queries


def after_a_long_read(lines, few):
    """A burst piles up in the write-ahead log behind a read, which ends amid the timed events."""
    with fresh_node() as node, ThreadPoolExecutor(1) as pool:
        with closing(sqlite3.connect(node.data / "ebbtide.db")) as db:
            db.execute("BEGIN")
            db.execute("SELECT count(*) FROM subscriptions").fetchall()
            drive("webhook", node.port, lines, 0)
            publishing = pool.submit(drive, "webhook", node.port, few, 0, rate=PACE, batch=1,
                                     window=16)
            time.sleep(0.3)
        return publishing.result().longest_ms


def measure_look_ups(options):
    minutes = options.events * 10 // DEVICES
    lines, few = numbered_readings(options.events // 2), numbered_readings(PACE * options.seconds)
    chance = random.Random(1)
    alone, beside, queries = [], [], []
    with node_with_history(minutes) as node:
        node.start()
        rounds = [look_up_while_publishing(node, minutes, lines, chance)
                  for _ in range(options.repeats)]
        for _ in range(options.repeats):
            alone.append(acknowledgements(node, few, False)[0])
            outcome, seconds = acknowledgements(node, few, True)
            beside.append(outcome)
            queries += seconds
    for name in rounds[0]:
        yield figure(name, [times[name] for times in rounds], "ms", under(50))
    yield figure("A query that reads every event", queries, "s")
    yield figure("Acknowledgement, alone: median", [run.median_ms for run in alone], "ms")
    yield figure("Beside that query: median", [run.median_ms for run in beside], "ms")
    yield figure("Acknowledgement, alone: longest", [run.longest_ms for run in alone], "ms")
    yield figure("Beside that query: longest", [run.longest_ms for run in beside], "ms", under(50))
    yield figure(f"After a read that held back {len(lines):,} events: longest",
                 [after_a_long_read(lines, few) for _ in range(options.repeats)], "ms", under(50))


def peak_with_backlog(node, backlog, lines):
    """A subscriber is owed the whole history and hangs while more is published. Then it returns."""
    with listening() as hung, listening() as hook:
        node.start()
        subscription = node.subscribe("site/#", url_of(hung), **{"from": "start"})
        drive("webhook", node.port, lines, 0)
        expect("the backlog", node.subscriptions()[0]["backlog"], backlog)
        node.request("DELETE", f"/api/v1/subscriptions/{subscription}")
        subscription = node.subscribe("site/#", url_of(hook), **{"from": "start"})
        seconds = drive("webhook", node.port, [], backlog, hook).seconds
        node.request("DELETE", f"/api/v1/subscriptions/{subscription}")
        peak = node.peak_mib()
        node.stop()
    return peak, backlog / seconds


def life_under_load(lines):
    with listening() as hook, fresh_node() as node:
        node.subscribe("#", url_of(hook))
        fresh = node.resident_mib()
        drive("webhook", node.port, lines, len(lines), hook)
        return fresh, node.peak_mib()


def measure_memory(options):
    lines = numbered_readings(options.events // 2)
    fresh, loaded = zip(*(life_under_load(lines) for _ in range(options.repeats)))
    yield figure("Idle, with a subscription", fresh, "MiB", under(20))
    yield figure("Peak from publisher to webhook", loaded, "MiB", under(64))
    peaks = []
    for minutes in options.events // 10 // DEVICES, options.events * 10 // DEVICES:
        backlog = minutes * DEVICES + minutes // -MINUTES_PER_ALARM
        with node_with_history(minutes) as node:
            peak, rates = zip(*(peak_with_backlog(node, backlog, lines[:len(lines) // 2])
                                for _ in range(options.repeats)))
        peaks.append(peak)
        yield figure(f"Peak with a backlog of {minutes * DEVICES:,}", peak, "MiB", under(64))
    yield ratio("Long backlog to short", peaks[1], peaks[0], at_most(1.1))
    yield figure("The long backlog drains at", rates, "events/s")
