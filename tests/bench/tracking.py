"""The edge CEP paper's third experiment: rules over `track`, and the same logic over raw reads."""
import random
from collections import Counter
from functools import partial

from engine import engine_seconds
from report import rate, ratio
from running import interleave, scratch
from workloads import Workload

SITES = 6
READS_PER_PASS = 5
MINUTE = 60_000

TRACK = 'track boxes from "rfid" by TagValue at Location gone after 5s end\n'
OVER_TRACK = """
rule in_time_{site}
  when left: "boxes/appear" (Location == "VanDoor{site}")
   and came: "boxes/appear" (Location == "ShopDoor{site}", TagValue == left.TagValue,
                             after[0s, 10m] left)
  then emit "fruit/delivered" (tag = left.TagValue)
end
"""
OVER_READS = """
rule in_time_{site}
  when left: "rfid" (Location == "VanDoor{site}")
   and came: "rfid" (Location == "ShopDoor{site}", TagValue == left.TagValue, after[0s, 10m] left)
   and not "rfid" (Location == "VanDoor{site}", TagValue == left.TagValue, before[1ms, 5s] left)
   and not "rfid" (Location == "ShopDoor{site}", TagValue == left.TagValue, before[1ms, 5s] came)
  then emit "fruit/delivered" (tag = left.TagValue)
end
"""


def for_each_site(rule):
    return "".join(rule.format(site=site) for site in range(SITES))


def write_reads(path, boxes):
    """A box leaves each second, and each door reads it five times. Gives the right matches."""
    chance = random.Random(1)
    reads, counts = [], Counter()
    for box in range(boxes):
        site = chance.randrange(SITES)
        left = 1_700_000_000_000 + box * 1000
        transit = chance.randrange(MINUTE // 2, 12 * MINUTE)
        if transit <= 10 * MINUTE:
            counts[f"in_time_{site}"] += 1
        for door, first in ("VanDoor", left), ("ShopDoor", left + transit):
            reads += [(first + 200 * read, f"{door}{site}", box) for read in range(READS_PER_PASS)]
    with open(path, "w") as file:
        for time, door, box in sorted(reads):
            print(f'{{"topic":"rfid","time":{time},"Location":"{door}","TagValue":"TAG{box:08}"}}',
                  file=file)
        print(f'{{"topic":"tick","time":{time + MINUTE}}}', file=file)  # Settles the last reads.
    return counts


def measure(options):
    boxes = options.events // (2 * READS_PER_PASS)
    with scratch() as folder:
        events = folder / "reads.jsonl"
        counts = write_reads(events, boxes)
        simple_events = {"boxes": boxes * 2 * 3}  # At each door: appear, disappear and stay.
        tracked = Workload(folder / "track.ebb", events, {**counts, **simple_events})
        tracked.rules.write_text(TRACK + for_each_site(OVER_TRACK))
        raw = Workload(folder / "raw.ebb", events, counts)
        raw.rules.write_text(for_each_site(OVER_READS))
        results = interleave(options.repeats, {"track": partial(engine_seconds, tracked),
                                               "raw": partial(engine_seconds, raw)})
    reads = boxes * 2 * READS_PER_PASS
    yield rate("Rules over `track`", reads, results["track"])
    yield rate("Rules over raw reads", reads, results["raw"])
    yield ratio("Time over raw reads to time over `track`", results["raw"], results["track"])
