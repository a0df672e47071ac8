"""How long the console waits for a plot of a whole history, and for its devices."""
import json
import time

from node import fresh_node, in_batches
from report import at_most, figure
from running import expect

START = 1_772_359_200_000
FRIDGES = 4
PEAK = 99.5


def readings(count):
    """One of them is a peak."""
    return [json.dumps({"topic": f"fridge/{n % FRIDGES}/temp", "source": f"logger-{n % FRIDGES}",
                        "time": START + n * 250, "unit": "C", "humidity": 40 + n % 7,
                        "T": PEAK if n == count // 3 else 4 + n % 11 / 10}).encode() + b"\n"
            for n in range(count)]


def timed_get(node, path):
    started = time.perf_counter()
    reply = node.get(path)
    return reply.json(), (time.perf_counter() - started) * 1000


def measure(options):
    count = options.events
    plots, zooms, firsts, agains = [], [], [], []
    with fresh_node() as node:
        expect("events acknowledged", node.post_all(in_batches(readings(count)), 2), count)
        for _ in range(options.repeats):
            node.stop()
            node.start()
            plot, ms = timed_get(node, "/api/v1/series?part=T&points=2000")
            expect("readings plotted", plot["count"], count)
            expect("the highest point", max(value for line in plot["series"]
                                            for _, value in line["points"]), PEAK)
            plots.append(ms)
            plot, ms = timed_get(node, f"/api/v1/series?part=T&points=2000&since={START}"
                                       f"&until={START + count // 100 * 250 - 1}")
            expect("readings in a hundredth", plot["count"], count // 100)
            zooms.append(ms)
            for times in firsts, agains:
                heard, ms = timed_get(node, "/api/v1/sources")
                expect("events of sources", sum(each["events"] for each in heard["sources"]), count)
                times.append(ms)
    yield figure(f"A plot of {count:,} readings", plots, "ms", at_most(1000))
    yield figure("Zoomed in to a hundredth", zooms, "ms")
    yield figure("Devices, first after a start", firsts, "ms")
    yield figure("Devices again", agains, "ms")
