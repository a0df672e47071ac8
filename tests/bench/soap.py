"""Single SOAP publishes acknowledged on disk each second."""
from functools import partial

import disk
import hydra
from node import fresh_node
from report import at_least, figure, rate
from running import SOURCE, WrongResult, expect, interleave, output_of, require

CONNECTIONS = 64
SQLITE_ROWS = 500 * CONNECTIONS
PUBLISH = hydra.request("publish", "plant/07/climate", {
    "DeviceID": "sensor-0421", "temperature": 21.4, "humidity": 48.2, "battery": 3.01,
    "status": "ok"}).decode()


def publishes_per_second(seconds):
    wrk = require("wrk", "install Debian's wrk")
    with fresh_node() as node:
        output = output_of(wrk, "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s",
                           "-s", SOURCE / "soap.lua", node.url + hydra.EM_PATH, "--", PUBLISH)
        node.kill()
        stored = node.published_rows()
    answered, failed, microseconds = map(int, output.splitlines()[-1].split())
    expect("failed requests", failed, 0)
    if not 0 < answered <= stored <= answered + CONNECTIONS:  # wrk abandons its last requests.
        raise WrongResult(f"{stored} rows stored for {answered} acknowledgements")
    return answered / microseconds * 1e6


def measure(options):
    results = interleave(options.repeats, {
        "node": partial(publishes_per_second, options.seconds),
        "sqlite": partial(disk.sqlite_seconds, SQLITE_ROWS, CONNECTIONS)})
    yield figure(f"`publish` from {CONNECTIONS} connections", results["node"], "events/s",
                 at_least(4000))
    yield rate(f"Bare SQLite, {CONNECTIONS} rows a commit", SQLITE_ROWS, results["sqlite"])
