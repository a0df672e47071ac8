"""The time and memory of a whole `ebbtide replay --count`."""
from dataclasses import replace
from functools import partial
from statistics import median

from harness import PROGRAM
from report import at_most, figure, rate, ratio, under
from running import interleave, output_of, require, scratch, timed, tool
from workloads import NAMES, workload

MOST_YARDSTICKS = {"manhole": 2, "fruit": 3}


def command(work):
    return PROGRAM, "replay", "--count", "--rules", work.rules, work.events


def replay_seconds(work):
    output, seconds = timed(*command(work))
    work.check(output)
    return seconds


def yardstick_seconds(work):
    return timed(tool("yardstick"), work.events)[1]


def measure_speed(options):
    for name in NAMES:
        work = workload(name, options.events)
        results = interleave(options.repeats, {
            "replay": partial(replay_seconds, work),
            "yardstick": partial(yardstick_seconds, work)})
        yield rate(f"{name}: `replay --count`", options.events, results["replay"])
        yield rate(f"{name}: yajl, parsing only", options.events, results["yardstick"])
        yield ratio(f"{name}: replay's time to yajl's", results["replay"], results["yardstick"],
                    at_most(MOST_YARDSTICKS[name]))


def peak_mib(work, folder):
    """A child of Python would inherit Python's peak, so GNU time starts it."""
    time = require("time", "install Debian's time")
    work.check(output_of(time, "--format=%M", f"--output={folder}/peak", *command(work)))
    return int((folder / "peak").read_text()) / 1024


def tenfold(work, path):
    """Ten copies of the events, 116 days apart and with tags of their own, so none match across."""
    events = work.events.read_bytes()
    with open(path, "wb") as file:
        for copy in range(10):
            file.write(events.replace(b'"time":170', b'"time":17%d' % copy)
                       .replace(b'"TAG0', b'"TAG%d' % copy))
    return replace(work, events=path, counts={rule: 10 * n for rule, n in work.counts.items()})


def measure_memory(options):
    for name in NAMES:
        work = workload(name, options.events)
        with scratch() as folder:
            peaks = [peak_mib(work, folder) for _ in range(options.repeats)]
            # One run, because it is long and peaks hardly vary.
            long_peak = peak_mib(tenfold(work, folder / "tenfold.jsonl"), folder)
        yield figure(f"{name}: peak, {options.events:,} events", peaks, "MiB", under(16))
        yield figure(f"{name}: peak, ten times the events", [long_peak], "MiB", under(16))
        yield figure(f"{name}: growth", [long_peak / median(peaks)], "x", at_most(1.1))
