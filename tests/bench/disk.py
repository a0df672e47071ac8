"""What the disk and SQLite can do with no node in the way."""
import os
import time
from statistics import median

from running import expect, output_of, scratch, tool

SYNCS = 100


def fdatasync_ms(pause=0):
    """The median time to make an append of 4 KiB durable."""
    times = []
    with scratch() as folder, open(folder / "appended", "wb", buffering=0) as file:
        for _ in range(SYNCS):
            time.sleep(pause)
            file.write(os.urandom(4096))
            started = time.perf_counter()
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - started)
    return median(times) * 1000


def sqlite_seconds(rows, rows_per_commit):
    with scratch() as folder:
        stored, seconds = output_of(tool("bare_sqlite"), folder / "bare.db", rows,
                                    rows_per_commit).split()
    expect("rows in bare SQLite", int(stored), rows)
    return float(seconds)
