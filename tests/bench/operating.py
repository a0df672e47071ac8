"""What a scrape and a backup cost a publisher who waits for each acknowledgement."""
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from statistics import quantiles

from node import fresh_node, in_batches
from report import figure
from running import expect, interleave, scratch
from workloads import rule_file, workload

RULES = 6000
SCRAPE_PAUSE = 0.1  # Seconds. Prometheus's usual pause is 15.


def waits_during(node, task):
    """The milliseconds of each acknowledgement while `task` runs, and the task's result."""
    waits = []
    with ThreadPoolExecutor(1) as pool, closing(node.connect()) as connection:
        running = pool.submit(task)
        while not running.done() or len(waits) < 2:
            started = time.perf_counter()
            connection.request("POST", "/api/v1/events", b'{"topic":"probe"}',
                               {"Content-Type": "application/json"})
            reply = connection.getresponse()
            expect(f"the status of {reply.read()}", reply.status, 200)
            waits.append((time.perf_counter() - started) * 1000)
        return waits, running.result()


def scrape_ms(node, seconds):
    """Of the last of many."""
    for _ in range(int(seconds / SCRAPE_PAUSE)):
        time.sleep(SCRAPE_PAUSE)
        started = time.perf_counter()
        text = node.get("/metrics").body
        taken = time.perf_counter() - started
    expect("rules scraped", text.count(b"\nebbtide_rule_state{"), RULES)
    return taken * 1000


def backup_ms(node):
    with scratch() as folder:
        started = time.perf_counter()
        node.command("backup", folder)
        return (time.perf_counter() - started) * 1000


def measure(options):
    lines = workload("fruit", options.events).events.read_bytes().splitlines(keepends=True)
    with fresh_node() as node:
        expect("events acknowledged", node.post_all(in_batches(lines), 2), len(lines))
        node.stop()
        node.args += ["--rules", rule_file("fruit", RULES)]
        node.start()
        tasks = {"alone": partial(time.sleep, options.seconds),
                 "amid scrapes": partial(scrape_ms, node, options.seconds),
                 "during a backup": partial(backup_ms, node)}
        rounds = interleave(options.repeats, {name: partial(waits_during, node, task)
                                              for name, task in tasks.items()})
        size = node.status()["used_bytes"] >> 20
    for name, runs in rounds.items():
        yield figure(f"Acknowledgement {name}, 99th percentile",
                     [quantiles(waits, n=100, method="inclusive")[-1] for waits, _ in runs], "ms")
        yield figure(f"Acknowledgement {name}, longest", [max(waits) for waits, _ in runs], "ms")
    yield figure(f"A scrape of {RULES:,} rules", [ms for _, ms in rounds["amid scrapes"]], "ms")
    yield figure(f"A backup of {size:,} MiB", [ms for _, ms in rounds["during a backup"]], "ms")
