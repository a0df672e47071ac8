"""Networks of real nodes on loopback, and links between them that can be made to fail."""
import socket
import threading
from contextlib import closing, suppress

from harness import reserve_port, wait_until


class Link:
    """A TCP relay in front of a node's overlay port.

    cut() closes its connections and refuses new ones. swallow() keeps them open and silently
    discards their bytes: at once, or once `after` more have gone towards the node. mend() ends
    both. `seen` has every byte that was passed on."""

    def __init__(self, port):
        self.target = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_cut = False
        self.allowance = None
        self.seen = bytearray()
        self.sockets = []
        self.lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            try:
                caller = self.listener.accept()[0]
            except OSError:
                return
            self._connect(caller)

    def _connect(self, caller):
        with self.lock:
            try:
                if self.is_cut:
                    raise ConnectionError
                node = socket.create_connection(("127.0.0.1", self.target))
            except ConnectionError:
                caller.close()
                return
            self.sockets += [caller, node]
            for end in caller, node:  # Before cut() can close it.
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for source, sink in (caller, node), (node, caller):
            threading.Thread(target=self._pass_on, args=(source, sink, sink is node),
                             daemon=True).start()

    def _pass_on(self, source, sink, upwards):
        with suppress(OSError):
            while data := source.recv(65536):
                with self.lock:
                    if self.allowance is not None and (upwards or self.allowance == 0):
                        data = data[:self.allowance]
                        self.allowance -= len(data)
                    self.seen += data
                sink.sendall(data)
        if self.allowance != 0:
            for end in source, sink:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def cut(self):
        with self.lock:
            self.is_cut = True
            for end in self.sockets:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
                end.close()
            self.sockets.clear()

    def swallow(self, after=0):
        self.allowance = after

    def mend(self):
        self.is_cut = False
        self.allowance = None

    def close(self):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Network:
    """Starts nodes and joins them. Each has its `name`; one that listens also has a `link`, by
    which all others dial it, and the `overlay` address behind that."""

    def __init__(self, start_node, cleanup):
        self.start_node = start_node
        self.cleanup = cleanup

    def add(self, name, *args, parent=None, fallback=None, listens=False, wait=True, **options):
        """A node without a parent always listens."""
        args = ["--name", name, "--link-timeout", "3s", *args]
        link = None
        if listens or parent is None:
            port = self.cleanup.enter_context(reserve_port()).getsockname()[1]
            link = self.cleanup.enter_context(closing(Link(port)))
            args += ["--overlay", f"tcp://127.0.0.1:{port}", "--advertise", link.address]
        for option, inviter in ("--join", parent), ("--fallback", fallback):
            if inviter:
                args += [option, invite(inviter)]
        node = self.start_node(*args, **options)
        node.name, node.link = name, link
        node.overlay = link and f"tcp://127.0.0.1:{link.target}"
        for inviter in filter(None, (parent, fallback) if wait else ()):
            wait_for_link(node, inviter)
        return node


def invite(node, *args):
    return node.command("invite", *args).stdout.strip()


def peers(node):
    """By name."""
    return {peer["name"]: peer for peer in node.get("/api/v1/peers").json()}


def wait_for_state(node, name, state):
    return wait_until(lambda: peers(node).get(name, {}).get("state") == state,
                      f"{node.name} to see {name} {state}")


def wait_for_link(one, other):
    """Also until each has the other's card, which follows a round trip later."""
    for node, peer in (one, other), (other, one):
        wait_until(lambda: {"round_trip_ms", "role"} <= peers(node).get(peer.name, {}).keys(),
                   f"a link from {node.name} to {peer.name}")


def wait_for_events(node, topic, count):
    """Returns the node's events under `topic` once there are at least `count`."""
    def enough():
        events = node.history(topic.replace("#", "%23").replace("+", "%2B"))
        return events if len(events) >= count else None

    return wait_until(enough, f"{count} events under {topic}")
