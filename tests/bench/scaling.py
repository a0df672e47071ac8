"""What many rules cost, to run and to load."""
from dataclasses import replace
from functools import partial

from engine import engine_seconds
from harness import PROGRAM
from replay import replay_seconds
from report import at_most, figure, rate, ratio, under
from running import expect, interleave, scratch, timed
from workloads import NAMES, rule_file, workload

MANY = 2000
LOADED = 6000


def load_seconds(name):
    with scratch() as folder:
        (folder / "none.jsonl").touch()
        output, seconds = timed(PROGRAM, "replay", "--count", "--rules", rule_file(name, LOADED),
                                folder / "none.jsonl")
    expect("rules loaded", len(output.splitlines()), LOADED)
    return seconds


def measure(options):
    for name in NAMES:
        few = workload(name, options.events)
        many = workload(name, options.events, MANY)
        idle = replace(few, rules=rule_file(name, MANY))
        results = interleave(options.repeats, {
            "few": partial(engine_seconds, few),
            "same events": partial(engine_seconds, idle),
            "all in use": partial(engine_seconds, many),
            "replay few": partial(replay_seconds, few),
            "replay same events": partial(replay_seconds, idle),
            "replay all in use": partial(replay_seconds, many),
            "load": partial(load_seconds, name)})
        for case in "same events", "all in use":
            yield ratio(f"{name}: time of {MANY:,} rules to 20, {case}", results[case],
                        results["few"], at_most(1.5))
            yield ratio(f"{name}: the same for a whole `replay`, {case}",
                        results[f"replay {case}"], results["replay few"], at_most(1.5))
        yield rate(f"{name}: {MANY:,} rules, all in use", options.events, results["all in use"])
        yield figure(f"{name}: loading {LOADED:,} rules", results["load"], "s", under(1))
