"""The fog CEP paper's experiment: the time from source to rule to subscriber, leg by leg, with the
rule at the edge and at the centre."""
import bisect
import http.client
import json
import time
from collections import namedtuple
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import islice
from statistics import mean, median, quantiles

import disk
from delayed_link import delayed_link
from engine import engine_seconds
from harness import PATIENCE, wait_until
from network import peers
from overlay import Overlay, in_a_process, stream
from report import figure, ratio
from running import WrongResult, expect, interleave, scratch
from workloads import Workload

LINK_SECONDS = 0.025  # Each way.
END_POINTS = 20
PAPERS_RATE = 800  # Alarms a minute, from twice as many readings.
VALUES = 41, 42, 43, 40  # Of each four readings, the second and the third raise an alarm.

# Both find two readings in a row above 40. The join tells "in a row" from the readings' numbers
# and fires at once; `next` tells it from their times, and so waits for the horizon.
JOIN = """
rule two_high
  when a: "sensor/+" (V > 40) and b: "sensor/+" (V > 40, previous == a.n) within 5s
  then emit "alarm" (n = b.n)
end
"""
NEXT = """
rule two_high
  when a: "sensor/+" (V > 40) next b: (V > 40)
  then emit "alarm" (n = b.n)
end
"""

Case = namedtuple("Case", "place alarms_a_minute rule seconds")
Legs = namedtuple("Legs", "to_rule in_rule to_subscriber whole")  # In ms.


def reading(n, **more):
    return json.dumps({"topic": f"sensor/{n % END_POINTS}", "source": f"end-point-{n % END_POINTS}",
                       "V": VALUES[n % len(VALUES)], "n": n, "previous": n - 1, **more}) + "\n"


def alarms_due(count):
    return [n for n in range(1, count)
            if min(VALUES[n % len(VALUES)], VALUES[(n - 1) % len(VALUES)]) > 40]


def send_readings(gateway, lines, schedule):
    """A request carries what is due by then, so a slow reply does not slow the source."""
    sent = 0
    with closing(gateway.connect()) as connection:
        while sent < len(lines):
            time.sleep(max(0, schedule[sent] - time.time()))
            due = max(sent + 1, bisect.bisect(schedule, time.time()))
            connection.request("POST", "/api/v1/events", "".join(lines[sent:due]).encode(),
                               {"Content-Type": "application/x-ndjson"})
            expect("readings accepted", json.load(connection.getresponse())["accepted"], due - sent)
            sent = due


def stored_times(node, *topics):
    """For each topic, (n, time) in the log's order. `stored` is cut to the millisecond, so this
    takes the middle of that, and moves it from the node's network clock to the system's."""
    correction = (0.5 + peers(node)[node.name]["clock_offset_ms"]) / 1000
    return [[(event["parts"]["n"], datetime.fromisoformat(event["stored"]).timestamp() + correction)
             for event in node.history(topic)] for topic in topics]


def expect_numbers(what, pairs, due):
    numbers = [n for n, _ in pairs]
    if numbers != due:
        raise WrongResult(f"{what}: {len(numbers)} for {len(due)} due, or out of order")


def start_nodes(overlay, case):
    """Gives the gateway, the centre, the one with the rule, and the subscriber's port."""
    rules = {"edge": "", "centre": "", case.place: case.rule}
    port = overlay.free_port()
    uplink = overlay.enter_context(delayed_link(port, LINK_SECONDS))
    centre = overlay.add_root("centre", port, "--advertise", f"tcp://127.0.0.1:{uplink}",
                              rules=rules["centre"])
    gateway = overlay.add_child("edge", centre, rules=rules["edge"])
    if case.place == "edge":
        return gateway, centre, gateway, gateway.port
    return gateway, centre, centre, overlay.enter_context(delayed_link(centre.port, LINK_SECONDS))


def run_case(case):
    """The legs of each alarm. They start when its second reading was due to be sent."""
    spacing = 60 / (2 * case.alarms_a_minute)
    lines = [reading(n) for n in range(round(case.seconds / spacing))]
    due = alarms_due(len(lines))
    with Overlay() as overlay:
        gateway, centre, ruler, port = start_nodes(overlay, case)
        alarms = overlay.enter_context(stream(port, "alarm", case.seconds + PATIENCE))
        start = time.time() + 0.2
        schedule = [start + n * spacing for n in range(len(lines))]
        source = overlay.enter_context(in_a_process(send_readings, gateway, lines, schedule))
        arrivals = [(alarm, time.time()) for alarm in islice(alarms, len(due))]
        source.join(PATIENCE)
        expect("the source's exit status", source.exitcode, 0)
        wait_until(lambda: peers(gateway)["edge"]["backlog"] == 0, "the gateway to drain")
        received = [(json.loads(alarm)["parts"]["n"], when) for alarm, when in arrivals]
        read, raised = stored_times(ruler, "sensor/%2B", "alarm")
        expect_numbers("alarms received", received, due)
        expect_numbers("alarms stored", raised, due)
        expect_numbers("readings at the centre", stored_times(centre, "sensor/%2B")[0],
                       list(range(len(lines))))
    moments = [(schedule[n], read[n][1], alarm, arrival)
               for (n, alarm), (_, arrival) in zip(raised, received)]
    return [Legs(*(1000 * leg for leg in (b - a, c - b, d - c, d - a))) for a, b, c, d in moments]


def bare_round_trip_ms():
    """To an idle node over the delayed link."""
    times = []
    with Overlay() as overlay:
        node = overlay.add_root("centre", overlay.free_port())
        port = overlay.enter_context(delayed_link(node.port, LINK_SECONDS))
        with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as connection:
            for _ in range(9):
                started = time.perf_counter()
                connection.request("GET", "/healthz")
                connection.getresponse().read()
                times.append(time.perf_counter() - started)
    return median(times) * 1000


def engine_microseconds(count=100_000):
    """For each reading, which is too little for `stored` to show."""
    with scratch() as folder:
        load = Workload(folder / "join.ebb", folder / "readings.jsonl",
                        {"two_high": len(alarms_due(count))})
        load.rules.write_text(JOIN)
        load.events.write_text("".join(reading(n, time=1_700_000_000_000 + n * 3 // 8)
                                       for n in range(count)))
        return engine_seconds(load) / count * 1e6


def of_rounds(rounds, leg, summary=mean):
    return [summary([getattr(alarm, leg) for alarm in alarms]) for alarms in rounds]


def name_of(case):
    form = ", with `next`" if case.rule == NEXT else ""
    return f"{case.place.capitalize()}, {case.alarms_a_minute:,} a minute{form}"


def measure(options):
    loads = ((PAPERS_RATE, JOIN, 2 * options.seconds), (100 * PAPERS_RATE, JOIN, options.seconds),
             (PAPERS_RATE, NEXT, options.seconds))
    cases = [Case(place, *load) for load in loads for place in ("edge", "centre")]
    results = interleave(options.repeats, {
        **{case: partial(run_case, case) for case in cases},
        "link": bare_round_trip_ms, "sync": disk.fdatasync_ms, "engine": engine_microseconds})
    for case in cases:
        name, rounds = name_of(case), results[case]
        yield figure(f"{name}: source to rule", of_rounds(rounds, "to_rule"), "ms")
        yield figure(f"{name}: in the rule", of_rounds(rounds, "in_rule"), "ms")
        yield figure(f"{name}: rule to subscriber", of_rounds(rounds, "to_subscriber"), "ms")
        yield figure(f"{name}: in all", of_rounds(rounds, "whole"), "ms")
        if case.rule == NEXT:
            continue
        yield figure(f"{name}: in all, 99th percentile", of_rounds(
            rounds, "whole", lambda times: quantiles(times, n=100, method="inclusive")[98]), "ms")
        if case.place == "centre":
            yield ratio(f"{name}: time to the edge's", of_rounds(rounds, "whole"),
                        of_rounds(results[case._replace(place="edge")], "whole"))
            yield ratio(f"{name}: time to a bare round trip's", of_rounds(rounds, "whole"),
                        results["link"])
    yield figure("A bare round trip over the link", results["link"], "ms")
    yield figure("One fdatasync", results["sync"], "ms")
    yield figure("The engine alone, for one reading of the join", results["engine"], "µs")
