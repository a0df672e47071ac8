"""A gateway's backlog going to its parent over one encrypted hop: the rate and the memory."""
import os
import re
import shutil
import time
from collections import namedtuple
from functools import partial

from harness import wait_until
from node import BATCH
from overlay import Overlay, stream
from publishing import publish_seconds, readings
from report import at_least, at_most, figure, rate, ratio
from running import PATIENCE, expect, interleave

WINDOWS = """
rule climate per source
  when w: "plant/+/climate" () every 1s
  then emit "summary" (readings = count(w), mean = avg(w.temperature))
end
"""
PARENTS = {"no rules": "", "a window rule": WINDOWS}
CONNECTIONS = 4
FILL_RATE = 100_000  # Events a second.

Drain = namedtuple("Drain", "seconds gateway_mib parent_mib")


def unstamped_readings(count):
    """The gateway stamps them, so that none is behind its horizon."""
    return [re.sub(rb'"time":"[^"]*",', b"", body) for body in readings(count)]


def fill(gateway, bodies):
    """At a steady rate: a rule holds one lateness of events, so its memory follows their density,
    which must not differ between a short backlog and a long one."""
    def paced():
        for body in bodies:
            due = time.monotonic() + BATCH / FILL_RATE
            yield body
            time.sleep(max(0, due - time.monotonic()))

    return gateway.post_in_turn(paced())


def replace_folder(source, target):
    """Synced, so that writing the copy out does not fall into a measurement."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    for path in target.iterdir():
        with open(path) as file:
            os.fsync(file.fileno())


def fingerprint(node):
    """Changes if a reading is lost, repeated or out of order."""
    [(count, ids)] = node.sql("SELECT count(*), group_concat(id) FROM events"
                              " WHERE topic LIKE 'plant/%'")
    return count, hash(ids)


def summarised(parent):
    return parent.sql("SELECT total(parts ->> 'readings') FROM events"
                      " WHERE topic = 'summary'")[0][0]


def drain(gateway, parent, count, has_rule):
    """Both start afresh, so that their peaks are the drain's."""
    with stream(parent.start().port, "last", PATIENCE) as events:
        started = time.perf_counter()
        gateway.start()
        expect("the last event came", next(events, None) is not None, True)
        seconds = time.perf_counter() - started
    if has_rule:
        wait_until(lambda: summarised(parent) >= count, "the last windows")
        expect("readings in the parent's windows", summarised(parent), count)
    result = Drain(seconds, gateway.peak_mib(), parent.peak_mib())
    parent.kill()
    gateway.kill()
    return result


def one_round(bodies, count):
    with Overlay() as overlay:
        parent = overlay.add_root("parent", overlay.free_port(), rules=WINDOWS)
        gateway = overlay.add_child("gateway", parent)
        parent.stop()
        expect("events acknowledged", fill(gateway, bodies), count)
        gateway.publish({"topic": "last"})
        gateway.stop()
        kept = fingerprint(gateway)
        expect("readings at the gateway", kept[0], count)
        for node in gateway, parent:
            node.data.rename(node.folder / "before")
        drains = {}
        for name, rules in PARENTS.items():
            for node in gateway, parent:
                replace_folder(node.folder / "before", node.data)
            parent.rules.write_text(rules)
            drains[name] = drain(gateway, parent, count, bool(rules))
            expect("the count and order of the parent's readings", fingerprint(parent), kept)
        return drains


def column(rounds, parent, field):
    return [getattr(drains[parent], field) for drains in rounds]


def measure(options):
    short, long = options.events // 5, options.events // 5 * 4
    bodies = {count: unstamped_readings(count) for count in (short, long)}
    rounds = interleave(options.repeats, {
        "direct": partial(publish_seconds, bodies[short], short, CONNECTIONS),
        **{count: partial(one_round, bodies[count], count) for count in (short, long)}})
    yield rate(f"Publishing {short:,} of the events to a node directly", short, rounds["direct"])
    for parent in PARENTS:
        name = f"Parent with {parent}"
        for count in short, long:
            yield rate(f"{name}: draining {count:,}", count,
                       column(rounds[count], parent, "seconds"), at_least(100_000))
        yield ratio(f"{name}: rate of draining {short:,} to publishing", rounds["direct"],
                    column(rounds[short], parent, "seconds"))
        for node in "gateway", "parent":
            peaks = {count: column(rounds[count], parent, f"{node}_mib") for count in (short, long)}
            for count in short, long:
                yield figure(f"{name}: the {node}'s peak, {count:,}", peaks[count], "MiB")
            yield ratio(f"{name}: the {node}'s growth", peaks[long], peaks[short], at_most(1.1))
