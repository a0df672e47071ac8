#!/usr/bin/env python3
"""Deterministic workload generator (JSON Lines on stdout).

The two case studies of the edge CEP paper: `manhole` is time-independent, and `fruit` is a
four-way temporal join with about 1.4 matches an event.

usage: generate.py {manhole,fruit} [-N RULES] [-M EVENTS] [--seed S]
"""
import argparse
import heapq
import itertools
import json
import sys

T0 = 1_700_000_000_000
MINUTE = 60_000
WINDOW = 10 * MINUTE
MASK = (1 << 64) - 1


class Rng:
    """SplitMix64: the same stream on every Python version, easy to port to C."""

    def __init__(self, seed):
        self.state = seed & MASK

    def between(self, lo, hi):
        """An integer in [lo, hi]."""
        self.state = z = (self.state + 0x9E3779B97F4A7C15) & MASK
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
        return lo + (z ^ (z >> 31)) % (hi - lo + 1)

    def percent(self, p):
        return self.between(0, 99) < p


def event(topic, time, device, kind, location, **payload):
    return {"topic": topic, "time": time, "DeviceID": device,
            "DeviceType": kind, "Location": location, **payload}


def manhole(n, rng):
    t = T0
    while True:
        t += rng.between(1, 19)
        i = rng.between(1, n)
        where = f"ManholeCover{i:03d}"
        alarm = rng.percent(10)
        if rng.percent(50):
            v = rng.between(300, 900) if alarm else rng.between(0, 299)
            yield event("tilt", t, f"TS{i:03d}", "TiltAngleSensor", where,
                        TiltAngleValue=v / 10)
        else:
            v = rng.between(50, 300) if alarm else rng.between(0, 49)
            yield event("speed", t, f"SS{i:03d}", "SpeedSensor", where, SpeedValue=v / 100)


def reading(rng):
    tem, hum = rng.between(50, 100), rng.between(850, 900)
    if rng.percent(20):  # out of range: one value, one side
        off = rng.between(1, 40)
        choices = [(50 - off, hum), (100 + off, hum), (tem, 850 - off), (tem, 900 + off)]
        tem, hum = choices[rng.between(0, 3)]
    return {"TemValue": tem / 10, "HumValue": hum / 10}


def transit(rng):
    """Milliseconds from van door to supermarket door; None if the box is lost."""
    r = rng.between(0, 99)
    if r < 84:
        return rng.between(30_000, WINDOW - 1)
    if r < 86:
        return WINDOW      # just in time
    if r < 88:
        return WINDOW + 1  # just late
    if r < 97:
        return rng.between(WINDOW + 2, 2 * WINDOW)
    return None


def fruit(n, rng):
    heap, order, tags = [], itertools.count(), itertools.count(1)

    def plan(t, what, site, tag=None):
        heapq.heappush(heap, (t, next(order), what, site, tag))

    for i in range(1, n + 1):
        plan(T0 + rng.between(0, MINUTE - 1), "market", i)
        plan(T0 + rng.between(0, MINUTE - 1), "van", i)
        plan(T0 + rng.between(0, 50 * MINUTE), "delivery", i)
    last = 0
    while True:
        t, _, what, i, tag = heapq.heappop(heap)
        if what == "delivery":
            for _ in range(rng.between(1, 5)):
                plan(t + rng.between(0, 2 * MINUTE), "leave", i)
            plan(t + rng.between(10 * MINUTE, 110 * MINUTE), "delivery", i)
            continue
        last = t = max(t, last + 1)
        if what in ("market", "van"):
            plan(t + MINUTE + rng.between(-500, 500), what, i)
            if rng.between(0, 999) == 0:  # a box on the far edge of this reading's window
                plan(t + WINDOW + rng.between(0, 1), "leave", i)
            device, where = ("DS560", "Supermarket") if what == "market" else ("DS570", "Van")
            yield event("temp", t, f"{device}-{i:03d}", "TemperatureSensor", f"{where}{i:03d}",
                        **reading(rng))
        elif what == "leave":
            tag = f"TAG{next(tags):08d}"
            delay = transit(rng)
            if delay is not None:
                plan(t + delay, "arrive", i, tag)
                if rng.percent(2):  # the door reader sees the box twice
                    plan(t + delay + rng.between(100, 5000), "arrive", i, tag)
            yield event("rfid", t, f"ReaderB-{i:03d}", "RFIDReader", f"VanDoor{i:03d}",
                        TagValue=tag)
        else:
            yield event("rfid", t, f"ReaderA-{i:03d}", "RFIDReader", f"SupermarketDoor{i:03d}",
                        TagValue=tag)


def main():
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("workload", choices=["manhole", "fruit"])
    p.add_argument("-N", type=int, default=20, help="rules (sites)")
    p.add_argument("-M", type=int, default=100_000, help="events")
    p.add_argument("--seed", type=int, default=1)
    a = p.parse_args()
    stream = {"manhole": manhole, "fruit": fruit}[a.workload](a.N, Rng(a.seed))
    encode = json.JSONEncoder(separators=(",", ":")).encode
    sys.stdout.writelines(encode(e) + "\n" for e in itertools.islice(stream, a.M))


if __name__ == "__main__":
    main()
