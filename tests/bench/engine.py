"""The engine alone, with the events parsed beforehand, beside Flink."""
import json
from contextlib import ExitStack
from functools import partial

import flink
from report import Skipped, at_least, rate, ratio, skipped
from running import expect, interleave, output_of, tool
from workloads import NAMES, workload

WARM_UP_ROUNDS = 2
FLINK_JOBS = {
    "manhole": {"Flink CEP": "manhole", "Flink with a Java filter for rules": "manhole-filter"},
    "fruit": {"Flink CEP": "fruit"},
}


def engine_seconds(work):
    result = json.loads(output_of(tool("engine_bench"), work.rules, work.events))
    expect(f"matches of {work.rules.name}", result["matches"], work.total)
    return result["seconds"]


def measure_workload(name, options):
    work = workload(name, options.events)
    with ExitStack() as stack:
        try:
            seconds_of = stack.enter_context(flink.started_on(work))
            peers = {peer: partial(seconds_of, job) for peer, job in FLINK_JOBS[name].items()}
        except Skipped as reason:
            peers, absence = {}, reason
        interleave(WARM_UP_ROUNDS, peers)
        results = interleave(options.repeats, {"Ebbtide": partial(engine_seconds, work)} | peers)
    for engine, seconds in results.items():
        yield rate(f"{name}: {engine}", options.events, seconds)
    comparison = f"{name}: Ebbtide's rate to Flink CEP's"
    if peers:
        yield ratio(comparison, results["Flink CEP"], results["Ebbtide"], at_least(15))
    else:
        yield skipped(comparison, absence)


def measure(options):
    for name in NAMES:
        yield from measure_workload(name, options)
