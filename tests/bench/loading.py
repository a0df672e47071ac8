"""Runs the client of tests/bench/load against Ebbtide or a peer."""
import random
import resource
import socket
import subprocess
import time
from collections import namedtuple
from contextlib import closing, contextmanager

from broker import MOSQUITTO, Broker
from cluster import NATS_SERVER, NatsServer
from node import BATCH
from running import PATIENCE, WrongResult, expect, require, scratch, tool

IN_FLIGHT = 4000
Outcome = namedtuple("Outcome", "seconds median_ms p99_ms longest_ms", defaults=[None] * 3)


def numbered_readings(count, topics=20):
    """Lines of 150 bytes from 1,000 sources. The client knows each by its `seq`."""
    chance = random.Random(1)
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
    return [(f'{{"topic":"plant/{chance.randrange(topics):03}/climate",'
             f'"time":"{second}.{number % 1000:03}Z","source":"sensor-{chance.randrange(1000):04}",'
             f'"seq":{number},"temperature":{chance.uniform(10, 30):.1f},'
             f'"humidity":{chance.uniform(30, 70):.1f},"status":"ok"}}\n').encode()
            for number in range(count)]


def allow_many_files():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def drive(protocol, port, lines, expected, home=0, batch=BATCH, rate=0, window=IN_FLIGHT):
    """Publishes `lines`, and returns once `expected` events have reached the subscribers. `home`
    is the socket of webhooks, or the subscription of a reader."""
    allow_many_files()
    sockets = [home.fileno()] if isinstance(home, socket.socket) else []
    numbers = port, window, batch, rate, expected, *(sockets or [home])
    done = subprocess.run([tool("load/load"), protocol, *map(str, numbers)], input=b"".join(lines),
                          capture_output=True, pass_fds=sockets, timeout=PATIENCE)
    if done.returncode != 0:
        raise WrongResult(done.stderr.decode(errors="replace").strip())
    received, *figures = done.stdout.split()
    expect("events at the subscribers", int(received), expected)
    return Outcome(*map(float, figures))


def listening():
    """A socket for `drive` to serve webhooks on. Left alone, it is a subscriber that hangs."""
    return socket.create_server(("127.0.0.1", 0), backlog=4096)


def url_of(hook):
    return f"http://127.0.0.1:{hook.getsockname()[1]}/"


@contextmanager
def jetstream():
    """Gives the port of a fresh server."""
    require(NATS_SERVER, "run ./bootstrap check")
    with scratch() as folder, closing(NatsServer(folder / "nats")) as server:
        yield server.start().port


@contextmanager
def mosquitto():
    require(MOSQUITTO, "run ./bootstrap check")
    settings = "allow_anonymous true", "persistence true", "max_inflight_messages 500"
    with scratch() as folder, closing(Broker(folder, *settings)) as broker:
        yield broker.start().port
