"""Events acknowledged on disk each second, in HTTP batches."""
import random
import time
import uuid
from functools import partial

import disk
from node import BATCH, fresh_node, in_batches
from report import at_least, figure, rate, ratio
from running import expect, interleave

TARGET = at_least(100_000)
ID_FIELDS = {
    "no ids": lambda number, chance: "",
    "counting ids": lambda number, chance: f'"id":"{number}",',
    "random ids": lambda number, chance: f'"id":"{uuid.UUID(int=chance.getrandbits(128))}",',
}


def readings(count, ids="no ids"):
    """Batches of events of about 150 bytes, on 20 topics from 1,000 sources."""
    chance = random.Random(1)
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
    return in_batches([
        (f'{{{ID_FIELDS[ids](number, chance)}"topic":"plant/{chance.randrange(20):02}/climate",'
         f'"time":"{second}.{number % 1000:03}Z","source":"sensor-{chance.randrange(1000):04}",'
         f'"temperature":{chance.uniform(10, 30):.1f},"humidity":{chance.uniform(30, 70):.1f},'
         f'"battery":{chance.uniform(2, 4):.2f},"status":"ok"}}\n').encode()
        for number in range(count)])


def publish_seconds(bodies, count, connections):
    with fresh_node() as node:
        started = time.perf_counter()
        accepted = node.post_all(bodies, connections)
        seconds = time.perf_counter() - started
        node.kill()  # What was acknowledged must be stored without a clean stop.
        expect("events acknowledged", accepted, count)
        expect("rows stored", node.published_rows(), count)
    return seconds


def measure(options):
    count = options.events // 5
    runs = {"sync": disk.fdatasync_ms, "sqlite": partial(disk.sqlite_seconds, count, BATCH)}
    for ids in ID_FIELDS:
        bodies = readings(count, ids)
        runs[f"1 connection, {ids}"] = partial(publish_seconds, bodies, count, 1)
        runs[f"4 connections, {ids}"] = partial(publish_seconds, bodies, count, 4)
    results = interleave(options.repeats, runs)
    sync, sqlite = results.pop("sync"), results.pop("sqlite")
    for name, seconds in results.items():
        yield rate(name, count, seconds, TARGET)
    yield rate("Bare SQLite, 1,000 rows a commit", count, sqlite)
    yield ratio("Rate of 4 connections, no ids, to bare SQLite's", sqlite,
                results["4 connections, no ids"])
    yield figure("One fdatasync", sync, "ms")
