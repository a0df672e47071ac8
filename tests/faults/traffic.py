"""The soak's devices, its rules, and what those rules give when nothing goes wrong."""
import json
import random
import time

from harness import ebbtide, json_lines
from ledger import Ledger, reading, require_same
from test_clocks import seconds

LATENESS = 6  # Seconds, at the gateways. Nodes above allow none, and so rely on their horizons.
TICK = 0.1

WINDOWS = """
rule {0} per source when w: "reading" every 1s
  then emit "result/{0}" (readings = count(w), total = sum(w.n)) end
"""
ABSENCES = """
rule {0} when out: "van" () and not "shop" (n == out.n, after[0s, 1s] out)
  then emit "result/{0}" (n = out.n) end
"""
FUSION_RULES = WINDOWS.format("fusion_total") + ABSENCES.format("fusion_overdue")
CENTRAL_RULES = WINDOWS.format("central_total") + ABSENCES.format("central_overdue")


class Device:
    """It reads on a fixed schedule, and keeps what its gateway has yet to acknowledge. Boxes leave
    the depot, and most reach the shop in time, so an absence is decided by two gateways."""

    def __init__(self, name, seed, start):
        self.name, self.seed, self.start = name, seed, start
        self.ledger = Ledger()
        self.tardy = []  # What may have come after the gateway's horizon.

    def events_of(self, tick):
        at = round(self.start + tick * TICK, 3)
        chance = random.Random(f"{self.seed} {self.name} {tick}")
        first = tick * 10 + (5 if self.name == "shop" else 0)
        events = [reading(first, T=9 if chance.random() < 0.1 else 4), reading(first + 1)]
        if self.name == "depot":
            events.append({"topic": "van", "id": f"v{tick}", "n": tick})
        elif tick >= 5 and chance.random() < 0.8:
            events.append({"topic": "shop", "id": f"s{tick}", "n": tick - 5})
        return [{**event, "time": at, "source": self.name} for event in events]

    def run(self, gateway, ticks, is_abandoned):
        tick = 0
        while tick < ticks and not is_abandoned():
            time.sleep(max(0, self.start + tick * TICK - time.time()))
            due = min(ticks, max(tick + 1, int((time.time() - self.start) / TICK)))
            batch = [event for each in range(tick, due) for event in self.events_of(each)]
            while not self.ledger.offer(gateway, batch):
                if is_abandoned():
                    return
                time.sleep(0.05)
            self.tardy += [event for event in batch if time.time() - event["time"] > LATENESS - 1]
            tick = due


def subject(result):
    """What a result is about: a box, or a device's second."""
    if result["topic"].endswith("overdue"):
        return result["parts"]["n"]
    return result["source"], int(seconds(result["time"]))


def reference(folder, devices):
    """The results of `replay`, given every acknowledged event in order."""
    events = sorted((event for device in devices for event in device.ledger.acknowledged),
                    key=lambda event: event["time"])
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    (folder / "reference.ebb").write_text(FUSION_RULES + CENTRAL_RULES)
    return json_lines(ebbtide("replay", "--rules", folder / "reference.ebb", "--until",
                              int(events[-1]["time"]) + 10, folder / "events.jsonl").stdout)


def excused(devices):
    """A device that was too slow, by its own watch, is not the network's fault."""
    return {(event["source"], int(event["time"])) if event["topic"] == "reading" else event["n"]
            for device in devices for event in device.tardy}


def comparable(results, excuses):
    return [(result["topic"], subject(result), result["time"], result["end"],
             *sorted(result["parts"].items()))
            for result in results if subject(result) not in excuses]


def require_as_undisturbed(results, expected, excuses):
    wanted = comparable(expected, excuses)
    require_same(comparable(results, excuses), wanted, "results of windows and absences")
    assert len({result[0] for result in wanted}) == 4, "some rule was never put to the test"
    return len(wanted)
