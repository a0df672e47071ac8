"""What the SOAP tunnel adds to a call."""
import http.client
import time
from contextlib import closing
from statistics import median, quantiles

import hydra
from echo import echo_server
from harness import PATIENCE, wait_until
from network import peers
from overlay import Overlay
from report import figure, ratio, under
from running import expect

WARM_UP, CALLS, CALLS_IN_A_ROW = 100, 2000, 100
HEADERS = {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": '""'}
DIRECT = "The endpoint itself"


class Caller:
    """Calls over one connection, and requires each body back."""

    def __init__(self, overlay, port, path):
        self.connection = overlay.enter_context(
            closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)))
        self.path = path
        self.calls = 0

    def call_ms(self):
        self.calls += 1
        body = hydra.request("setText", self.calls, "x" * 700)
        started = time.perf_counter()
        self.connection.request("POST", self.path, body, HEADERS)
        reply = self.connection.getresponse()
        echo = reply.read()
        seconds = time.perf_counter() - started
        expect("the reply", (reply.status, echo), (200, body))
        return seconds * 1000


def callers_of(endpoint_port, overlay):
    """The endpoint is registered at `east`, which only dials out, as `west` does."""
    central = overlay.add_root("central", overlay.free_port())
    east, west = overlay.add_child("east", central), overlay.add_child("west", central)
    hid = hydra.nm(east, "createHIDwDesc", "echo", f"http://127.0.0.1:{endpoint_port}/")
    wait_until(lambda: hydra.nm(west, "getHIDsbyDescription", "echo") == [hid], "the HID to spread")
    expect("the way from west to east", peers(west)["east"].get("via"), "central")
    path = f"/SOAPTunneling/0/{hid}/0/"
    return {DIRECT: Caller(overlay, endpoint_port, "/"),
            "At the HID's own node": Caller(overlay, east.port, path),
            "Over a direct link": Caller(overlay, central.port, path),
            "Through a relay": Caller(overlay, west.port, path)}


def one_round():
    """The times of each way's calls."""
    with Overlay() as overlay:
        callers = callers_of(overlay.enter_context(echo_server()), overlay)
        times = {way: [] for way in callers}
        for _ in range((WARM_UP + CALLS) // CALLS_IN_A_ROW):
            for way, caller in callers.items():
                times[way] += [caller.call_ms() for _ in range(CALLS_IN_A_ROW)]
        return {way: each[WARM_UP:] for way, each in times.items()}


def measure(options):
    rounds = [one_round() for _ in range(options.repeats)]
    direct = [median(times[DIRECT]) for times in rounds]
    yield figure(f"{DIRECT}: a call", direct, "ms")
    for way in list(rounds[0])[1:]:
        medians = [median(times[way]) for times in rounds]
        yield figure(f"{way}: added at the median", [a - b for a, b in zip(medians, direct)], "ms",
                     under(1))
        yield figure(f"{way}: a whole call, 99th percentile",
                     [quantiles(times[way], n=100)[98] for times in rounds], "ms")
        yield ratio(f"{way}: time to a direct call's", medians, direct)
