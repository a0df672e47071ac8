#!/usr/bin/env python3
"""Offline reference: match count for each rule.

No windows, no expiry, no shared code with generate.py.

usage: oracle.py {manhole,fruit} FILE [N]
"""
import json
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict

TEN_MIN = 600_000


def manhole(at, i):
    for e in at[f"ManholeCover{i:03d}"]:
        if (e["DeviceType"] == "TiltAngleSensor" and e["TiltAngleValue"] >= 30) or \
           (e["DeviceType"] == "SpeedSensor" and e["SpeedValue"] >= 0.5):
            yield e["time"]


def fruit(at, i):
    def pick(location, device, kind):
        return [e for e in at[f"{location}{i:03d}"]
                if e["DeviceID"] == f"{device}-{i:03d}" and e["DeviceType"] == kind]

    def good_times(location, device):
        return sorted(e["time"] for e in pick(location, device, "TemperatureSensor")
                      if 5 <= e["TemValue"] <= 10 and 85 <= e["HumValue"] <= 90)

    def before(times, t):
        return times[bisect_left(times, t - TEN_MIN):bisect_right(times, t)]

    market, van = good_times("Supermarket", "DS560"), good_times("Van", "DS570")
    arrivals = defaultdict(list)
    for e in pick("SupermarketDoor", "ReaderA", "RFIDReader"):
        arrivals[e["TagValue"]].append(e["time"])
    for e3 in pick("VanDoor", "ReaderB", "RFIDReader"):
        t3 = e3["time"]
        for t4 in arrivals[e3["TagValue"]]:
            if 0 <= t4 - t3 <= TEN_MIN:
                for t1 in before(market, t3):
                    for t2 in before(van, t3):
                        yield t1 + 3 * t2 + 5 * t3 + 7 * t4


def main():
    rule = {"manhole": manhole, "fruit": fruit}[sys.argv[1]]
    n = int(sys.argv[3]) if len(sys.argv) > 3 else 20
    at, last = defaultdict(list), -1
    with open(sys.argv[2]) as f:
        for line in f:
            e = json.loads(line)
            assert e["time"] > last, "time stamps must strictly increase"
            last = e["time"]
            at[e["Location"]].append(e)
    total = checksum = 0
    for i in range(1, n + 1):
        matches = list(rule(at, i))
        print("rule", i, len(matches))
        total += len(matches)
        checksum += sum(matches)
    print("total", total)
    print("checksum", checksum % 2**64)


if __name__ == "__main__":
    main()
