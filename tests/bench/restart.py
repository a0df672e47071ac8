"""The time from starting a killed node to its first acknowledgement."""
import json
import time
from statistics import median

from node import fresh_node, in_batches
from report import at_most, figure
from running import expect
from workloads import workload

RECENT_EVENTS = 2000  # About 47 minutes of the fruit workload.
CHECKPOINT_EVENTS = 50_000  # The node's interval between checkpoints.


def ending_now(path):
    events = [json.loads(line) for line in path.read_text().splitlines()]
    shift = int(time.time() * 1000) - events[-1]["time"]
    return [json.dumps(event | {"time": event["time"] + shift}).encode() + b"\n"
            for event in events]


def restart_ms(history, recent):
    """The kill falls amid the recent events, whose matches need the state from before it."""
    lines = ending_now(recent.events)
    middle = len(lines) // 2
    with fresh_node("--rules", recent.rules, "--lateness", "2h") as node:
        accepted = node.post_all(in_batches(history), 2) + node.post_all(in_batches(lines[:middle]))
        node.kill()
        started = time.perf_counter()
        accepted += node.start().post_all([lines[middle]])
        seconds = time.perf_counter() - started
        accepted += node.post_all(in_batches(lines[middle + 1:]))
        expect("events acknowledged", accepted, len(history) + len(lines))
        expect("rows stored", node.published_rows(), accepted)
        [(matches,)] = node.sql("SELECT count(*) FROM events WHERE topic = 'fruit/delivered'"
                                " AND time > date('now', '-1 day')")
        expect("matches across the kill", matches, recent.total)
    return seconds * 1000


def measure(options):
    recent = workload("fruit", RECENT_EVENTS)
    lines = workload("fruit", options.events).events.read_bytes().splitlines(keepends=True)
    tenth = len(lines) // 10
    short, long = [], []
    for repeat in range(options.repeats):
        # Restarting replays what follows the last checkpoint, so kills are spread between two.
        left_out = min(CHECKPOINT_EVENTS, tenth // 2) * repeat // options.repeats
        short.append(restart_ms(lines[left_out:tenth], recent))
        long.append(restart_ms(lines[left_out:], recent))
    yield figure(f"History of up to {tenth:,} events", short, "ms")
    yield figure(f"History of up to {len(lines):,} events", long, "ms")
    yield figure("Long history to short", [median(long) / median(short)], "x", at_most(1.5))
