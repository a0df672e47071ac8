"""Nodes to measure that dial each other with nothing in between, and what they stream."""
import http.client
import multiprocessing
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile

from harness import PATIENCE, reserve_port, wait_until
from network import invite, peers, wait_for_link
from node import Node
from running import expect, scratch


class Overlay(ExitStack):
    """Whatever it starts ends with it."""

    def __enter__(self):
        self.folder = self.enter_context(scratch())
        return self

    def free_port(self):
        return self.enter_context(reserve_port()).getsockname()[1]

    def add_root(self, name, port, *args, **options):
        return self._add(name, "--overlay", f"tcp://127.0.0.1:{port}", *args, **options)

    def add_child(self, name, parent, *args, **options):
        child = self._add(name, "--join", invite(parent), *args, **options)
        wait_for_link(child, parent)
        wait_until(lambda: peers(child)[name]["clock"] == "set", f"the clock of {name}")
        return child

    def _add(self, name, *args, rules=""):
        node = Node(self.folder / name, "--name", name, *args)
        node.name, node.rules = name, node.folder / "rules.ebb"
        node.rules.write_text(rules)
        node.args += ["--rules", node.rules]
        return self.enter_context(closing(node)).start()


@contextmanager
def in_a_process(function, *args):
    """So that it does not wait for this interpreter's lock, nor make the measurement wait."""
    process = multiprocessing.get_context("fork").Process(target=function, args=args, daemon=True)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


@contextmanager
def stream(port, topic, seconds):
    """Subscribes, and gives an iterator over the JSON of each event as it arrives. That ends at the
    first event or heartbeat after `seconds`, so that a lost event is not awaited for ever."""
    deadline = time.monotonic() + seconds
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as connection:
        connection.request("GET", f"/api/v1/stream?topic={topic}")
        reply = connection.getresponse()
        expect("the status of a stream", reply.status, 200)
        lines = takewhile(lambda _: time.monotonic() < deadline, reply)
        yield (line.removeprefix(b"data: ") for line in lines if line.startswith(b"data: "))
