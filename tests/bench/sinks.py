"""Events copied into PostgreSQL each second, and read back from it."""
import time
from contextlib import closing

from node import fresh_node
from postgres import BIN, Postgres
from publishing import readings
from report import at_least, figure, rate
from running import PATIENCE, expect, require


def await_zero(what, count):
    started = time.perf_counter()
    while (left := count()) > 0:
        expect(f"{what} in time, with {left} left", time.perf_counter() - started < PATIENCE, True)
        time.sleep(0.02)


def one_round(bodies, count):
    """The copy is timed from the node's start, with the making of the schema."""
    with closing(Postgres()) as database, fresh_node() as node:
        database.start()
        node.post_all(bodies)
        node.stop()
        node.args += ["--postgres", database.url]
        started = time.perf_counter()
        node.start()
        await_zero("copied", lambda: node.status()["postgres_backlog"])
        copying = time.perf_counter() - started
        expect("rows and ids", database.rows("SELECT count(*), count(DISTINCT id) AS ids FROM"
                                             " ebbtide.events WHERE topic LIKE 'plant/%'"),
               [(count, count)])
        size, = database.column("SELECT sum(pg_total_relation_size(relid))"
                                " FROM pg_partition_tree('ebbtide.events')")
        node.stop()
        node.args += ["--retention-age", "1ms"]
        node.start()
        await_zero("removed", node.published_rows)
        started = time.perf_counter()
        expect("events read", node.get("/api/v1/events?limit=0").body.count(b"\n"), count)
        return copying, time.perf_counter() - started, size / count


def measure(options):
    require(BIN / "initdb", "run ./bootstrap check")
    count = options.events // 2
    bodies = readings(count)
    copying, reading, sizes = zip(*(one_round(bodies, count) for _ in range(options.repeats)))
    yield rate(f"A backlog of {count:,}, copied", count, copying, at_least(50_000))
    yield rate("History read back through the node", count, reading)
    yield figure("An event there, with its indexes", sizes, "bytes")
