"""Delimited text through `replay --count`, beside libcsv alone, and through `pub --file`."""
import json
import random
import subprocess
import time
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial

from harness import PROGRAM, Node
from report import at_least, figure, ratio, under
from running import PATIENCE, expect, interleave, require, scratch, timed, tool

RULE = 'rule warm when e: "t" (T > 8) then emit "warm" (T = e.T) end'
WIDE_COLUMNS = 12


def plain_row(moment, tenths, number):
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z,fridge-{number % 50},{tenths / 10},{number % 97},shut\n"


def wide_row(moment, tenths, number):
    others = "".join(f";{number * (n + 3) % 1999}{',5' * (n % 2)}" for n in range(WIDE_COLUMNS))
    return f"{moment:%d/%m/%Y;%H:%M:%S};{tenths // 10},{tenths % 10}{others}\r\n"


# The separator, the header, a row and the options.
SHAPES = {
    "5 columns, RFC 3339": (",", "time,source,T,RH,door\n", plain_row, []),
    "15 columns, day-first, decimal commas, a named zone": (
        ";", "Date;Time;T" + "".join(f";S{n}" for n in range(WIDE_COLUMNS)) + "\r\n", wide_row,
        ["--zone", "Europe/Rome"]),
}


def write(path, header, row, count):
    """A row a second from the first of a month, so that the order of the dates shows late.
    Returns how many rows the rule must match."""
    chance, start, warm = random.Random(1), datetime(2026, 5, 1), 0
    with open(path, "w", newline="") as file:
        file.write(header)
        for number in range(count - 1):
            tenths = chance.randrange(85)
            warm += tenths > 80
            file.write(row(start + timedelta(seconds=number), tenths, number))
        file.write(row(start + timedelta(seconds=count, days=13), 0, count))
    return warm


def run_quietly(*command):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE)
    expect(done.stderr, done.returncode, 0)
    return done.stdout, time.perf_counter() - started


def replay_seconds(command, warm):
    output, seconds = run_quietly(*command)
    expect("matches", output, f"warm\t{warm}\n")
    return seconds


def yardstick_seconds(separator, path, rows):
    output, seconds = timed(tool("csv_yardstick"), separator, path)
    expect("lines", int(output), rows + 1)
    return seconds


def publish_seconds(path, rows):
    """The first and the second time, on a new node."""
    with scratch() as folder, closing(Node(folder / "node")) as node:
        command = PROGRAM, "pub", "--url", node.start().url, "--json", "--topic=t", "--file", path
        runs = [run_quietly(*command) for _ in range(2)]
    expect("accepted", [json.loads(output)["accepted"] for output, _ in runs], [rows, 0])
    return [seconds for _, seconds in runs]


def rows_a_second(name, rows, seconds, target=None):
    return figure(name, [rows / run for run in seconds], "rows/s", target)


def measure(options):
    rows = options.events
    gnu_time = require("time", "install Debian's time")
    with scratch() as folder:
        path, rules, peak = folder / "rows.csv", folder / "warm.ebb", folder / "peak"
        rules.write_text(RULE)
        for name, (separator, header, row, more) in SHAPES.items():
            command = (gnu_time, "--format=%M", f"--output={peak}", PROGRAM, "replay", "--count",
                       "--rules", rules, "--topic=t", *more, path)
            results = interleave(options.repeats, {
                "replay": partial(replay_seconds, command, write(path, header, row, rows)),
                "yardstick": partial(yardstick_seconds, separator, path, rows)})
            yield rows_a_second(f"{name}: `replay --count`", rows, results["replay"],
                                at_least(500_000))
            yield rows_a_second("libcsv, parsing only", rows, results["yardstick"])
            yield ratio("Replay's time to libcsv's", results["replay"], results["yardstick"])
            yield figure("Replay's peak", [int(peak.read_text()) / 1024], "MiB", under(16))
        _, header, row, _ = next(iter(SHAPES.values()))
        write(path, header, row, rows // 5)
        first, second = zip(*(publish_seconds(path, rows // 5) for _ in range(options.repeats)))
        yield rows_a_second("5 columns: `pub --file`, on disk", rows // 5, first)
        yield rows_a_second("The same file again, all duplicates", rows // 5, second)
