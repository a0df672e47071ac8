"""How well network clocks agree, on simulated links and oscillators."""
import json
from collections import namedtuple

from report import at_most, figure, ratio
from running import expect, output_of, tool

SECOND = 1_000_000  # The simulation counts microseconds.
SETTLING, DURATION = 60 * SECOND, 1800 * SECOND
DRIFT_PPM, SWING_PPM = 100, 10
SEEDS_PER_ROUND = 20

Path = namedtuple("Path", "name least_delay jitter most_error_ms")
PATHS = Path("LAN", 100, 1000, 1), Path("50 ms of jitter", 20_000, 50_000, 10)
SHAPES = "uniform", "heavy-tailed", "upwards only"  # As enum jitter_shape numbers them.


def simulate(path, shape, hops, round_number):
    """A result for each of the round's seeds."""
    output = output_of(tool("clock_bench"), hops, path.least_delay, path.jitter,
                       SHAPES.index(shape), DRIFT_PPM, SWING_PPM, SETTLING, DURATION,
                       1 + round_number * SEEDS_PER_ROUND, SEEDS_PER_ROUND)
    runs = [json.loads(line) for line in output.splitlines()]
    expect("runs whose clock was set in time",
           sum(run["readings"] >= DURATION // SECOND * 10 for run in runs), SEEDS_PER_ROUND)
    expect("steps backwards", sum(run["backward_steps"] for run in runs), 0)
    return runs


def worst_ms(rounds, key):
    return [max(run[key] for run in runs) / 1000 for runs in rounds]


def measure_path(path, repeats):
    pooled = [[] for _ in range(repeats)]
    for shape in SHAPES:
        for hops, hops_name in (1, "one hop"), (2, "two hops"):
            rounds = [simulate(path, shape, hops, number) for number in range(repeats)]
            name = f"{path.name}, {shape}, {hops_name}"
            yield figure(f"{name}: worst error", worst_ms(rounds, "worst_error"), "ms",
                         at_most(path.most_error_ms))
            yield figure(f"{name}: 99th percentile", worst_ms(rounds, "error_99"), "ms")
            pooled = [before + runs for before, runs in zip(pooled, rounds)]
    readings = sum(run["readings"] for run in pooled[0])
    yield figure(f"{path.name}: wrong bounds in {readings / 1e6:.1f} million readings",
                 [sum(run["wrong_bounds"] for run in runs) for runs in pooled])
    yield figure(f"{path.name}: widest usual bound", worst_ms(pooled, "median_bound"), "ms")
    yield figure(f"{path.name}: worst error while settling",
                 worst_ms(pooled, "worst_early_error"), "ms")
    yield ratio(f"{path.name}: 99th percentile of the latest exchange alone, to the clock's",
                worst_ms(pooled, "naive_error_99"), worst_ms(pooled, "error_99"))


def measure(options):
    for path in PATHS:
        yield from measure_path(path, options.repeats)
