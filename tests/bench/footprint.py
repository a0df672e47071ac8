"""The threads and resident memory of a node that has nothing to do."""
import resource
import time
from contextlib import ExitStack, closing

from node import fresh_node
from publishing import readings
from report import at_most, figure, under
from running import expect

CONNECTIONS = 1000
SETTLE_SECONDS = 3


def ask_health(connection):
    connection.request("GET", "/healthz")
    reply = connection.getresponse()
    reply.read()
    expect("the status of /healthz", reply.status, 200)


def with_idle_connections(node):
    """Threads and memory while each connection has been answered once and stays open."""
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(node.connect())) for _ in range(CONNECTIONS)]
        for connection in connections:
            connection.connect()
            connection.auto_open = False
            ask_health(connection)
        footprint = node.threads(), node.resident_mib()
        for connection in connections:
            ask_health(connection)  # Fails if the node had closed it.
    return footprint


def one_life(bodies, count):
    with fresh_node() as node:
        threads, fresh = node.threads(), node.resident_mib()
        crowded_threads, crowded = with_idle_connections(node)
        expect("events acknowledged", node.post_all(bodies, 4), count)
        time.sleep(SETTLE_SECONDS)
        return threads, crowded_threads - threads, fresh, crowded, node.resident_mib()


def measure(options):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    count = options.events // 5
    bodies = readings(count)
    threads, added, fresh, crowded, after = zip(*(one_life(bodies, count)
                                                  for _ in range(options.repeats)))
    yield figure("Threads, fresh", threads)
    yield figure(f"Threads added by {CONNECTIONS:,} idle connections", added, target=at_most(0))
    yield figure("Resident, fresh", fresh, "MiB", under(20))
    yield figure(f"Resident with {CONNECTIONS:,} idle connections", crowded, "MiB")
    yield figure(f"Resident {SETTLE_SECONDS} s after {count:,} events", after, "MiB", under(20))
