"""Measures Ebbtide beside its peers and prints Markdown. docs/performance*.md have the methods."""
import argparse
import sys
import time

import ale
import clocks
import clustering
import draining
import engine
import enrichment
import epc
import files
import fog
import footprint
import hardware
import large_history
import mqtt
import operating
import plotting
import publishing
import reflex
import relaying
import replay
import restart
import scaling
import sinks
import soap
import tracking
import tunnelling
from report import Skipped, print_table, skipped
from running import CACHE, WrongResult

PARTS = {
    "peers": ("From publisher to subscriber", relaying.measure_rate),
    "fruit": ("The same with rules", relaying.measure_rules),
    "delay": ("Delay", relaying.measure_delay),
    "fanout": ("Many subscriptions", relaying.measure_subscriptions),
    "history": ("A long history", large_history.measure_look_ups),
    "backlog": ("Memory under load and with a backlog", large_history.measure_memory),
    "http": ("Publishing over HTTP", publishing.measure),
    "enrich": ("Enrichment", enrichment.measure),
    "soap": ("Publishing over SOAP", soap.measure),
    "mqtt": ("Intake from MQTT", mqtt.measure),
    "postgres": ("History in PostgreSQL", sinks.measure),
    "idle": ("An idle node", footprint.measure),
    "restart": ("Restart after SIGKILL", restart.measure),
    "operate": ("Scrapes and backups beside a publisher", operating.measure),
    "plot": ("The console's plot and list of devices", plotting.measure),
    "engine": ("The engine alone", engine.measure),
    "replay": ("Replay", replay.measure_speed),
    "memory": ("Memory of replay", replay.measure_memory),
    "files": ("Delimited text", files.measure),
    "rules": ("Many rules", scaling.measure),
    "track": ("Tracks against raw reads", tracking.measure),
    "epc": ("Counting EPCs", epc.measure),
    "drain": ("Draining a backlog", draining.measure),
    "cluster": ("Rules on a cluster", clustering.measure),
    "tunnel": ("A tunnelled call", tunnelling.measure),
    "reflex": ("A reflex action", reflex.measure),
    "clocks": ("Clocks", clocks.measure),
    "fog": ("From source to rule to subscriber", fog.measure),
    "ale": ("Pushed ALE reports against polled ones", ale.measure),
}


def within(least, most):
    def number(text):
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:,} to {most:,}")
        return int(text)
    return number


def read_options():
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (all)")
    parser.add_argument("--repeats", type=within(1, 99), default=3, help="rounds (3)")
    parser.add_argument("--events", type=within(20_000, 5_000_000), default=1_000_000,
                        help="in a workload (1000000); an HTTP run publishes a fifth as many")
    parser.add_argument("--seconds", type=within(1, 60), default=3,
                        help="of a SOAP run (3); a fog run lasts up to twice as long")
    options = parser.parse_args()
    for part in options.parts:
        if part not in PARTS:
            parser.error(f"{part} is not one of {', '.join(PARTS)}")
    return options


def main():
    options = read_options()
    CACHE.mkdir(exist_ok=True)
    started = time.monotonic()
    print(hardware.describe(CACHE))
    print(f"Rounds: {options.repeats}. Events in a workload: {options.events:,}.", flush=True)
    verdicts = []
    for part in options.parts or PARTS:
        title, measure = PARTS[part]
        try:
            rows = list(measure(options))
        except Skipped as reason:
            rows = [skipped(title, reason)]
        except WrongResult as wrong:
            sys.exit(f"{part}: wrong result: {wrong}")
        print_table(title, rows)
        verdicts += [row.verdict.partition(":")[0] for row in rows]
    tally = ", ".join(f"{verdicts.count(word)} {word}" for word in ("met", "MISSED", "skipped"))
    print(f"\nTargets: {tally}. The run took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
