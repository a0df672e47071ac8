"""A cluster: what each of its processes spends on an event, and how soon a partition moves."""
import os
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from cluster import NATS_SERVER, Cluster, start_jetstream
from harness import wait_until
from node import Node, in_batches
from overlay import Overlay
from report import figure, ratio, under
from running import expect, interleave, require, scratch

RULES = """
rule silent channel plant per source
  when not "plant/+/climate" for 10m then emit "alarm/silent" end
rule too_warm channel plant per source
  when r: "plant/+/climate" (temperature > 25) for 5m then emit "alarm/warm" end
rule hourly channel plant per source
  when w: "plant/+/climate" every 1h then emit "summary" (mean = avg(w.temperature)) end
rule echo channel probes per source
  when "probe" then emit "echo" end
"""
DEVICES = 100_000
CONNECTIONS = 4
SERVERS = 3
GATEWAYS = 25, 100
IDLE_SECONDS = 4


def readings(total, topic):
    return in_batches([(f'{{"topic":"{topic}","source":"sensor-{n * 7919 % DEVICES:06}","seq":{n},'
                        f'"temperature":{10 + n % 200 / 10},"humidity":{30 + n % 400 / 10},'
                        f'"status":"ok"}}\n').encode() for n in range(total)])


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def spent_on(work, processes):
    """The CPU seconds of each list of processes."""
    def read():
        return {name: sum(map(cpu_seconds, group)) for name, group in processes.items()}

    before = read()
    work()
    return {name: seconds - before[name] for name, seconds in read().items()}


@contextmanager
def nodes():
    """Gives a function that starts one, as the system tests' does, and the stack that ends them."""
    numbers = count()
    with scratch() as folder, ExitStack() as cleanup:
        def start_node(*args, rules=""):
            node = cleanup.enter_context(closing(Node(folder / f"node{next(numbers)}", *args)))
            (node.folder / "rules.ebb").write_text(rules)
            node.args += ["--rules", node.folder / "rules.ebb"]
            return node.start()

        yield start_node, folder, cleanup


@contextmanager
def running_cluster(*names):
    with nodes() as (start_node, folder, cleanup):
        cluster = Cluster(start_node, start_jetstream(folder, cleanup, SERVERS))
        cluster.add_centre(RULES, partitions=16)
        workers = [cluster.add_worker(name) for name in names]
        cluster.wait_for_workers(*names)
        yield cluster, *workers


def publish(node, bodies, total):
    expect("events acknowledged", node.post_all(bodies, CONNECTIONS), total)
    time.sleep(1.1)  # The rules take them up after their lateness.


def single_node(bodies, total):
    with nodes() as (start_node, _, _):
        node = start_node(rules=RULES)
        spent = spent_on(partial(publish, node, bodies, total), {"node": [node.process]})
        return {**spent, "bytes": node.status()["used_bytes"] / total}


def idle_gateways(number):
    """The share of a core that their parent spends on their horizons, clocks and links."""
    with Overlay() as overlay:
        parent = overlay.add_root("parent", overlay.free_port(), rules=RULES)
        for n in range(number):
            overlay.add_child(f"gateway-{n}", parent)
        time.sleep(1)
        spent = spent_on(partial(time.sleep, IDLE_SECONDS), {"parent": [parent.process]})
        expect("unreachable gateways", parent.status()["unreachable_nodes"], 0)
        return 100 * spent["parent"] / IDLE_SECONDS


def through_cluster(bodies, total, directly):
    with running_cluster("worker") as (cluster, worker):
        centre = intake = cluster.centre
        if directly:
            intake = cluster.start_node("--name", "feeder", "--role", "fusion", *cluster.options)
            wait_until(lambda: len(cluster.view()["feeders"]) == 2, "the feeder")

        def work():
            publish(intake, bodies, total)
            wait_until(lambda: worker.status()["worked_events"] >= total, "the worker")
            wait_until(lambda: centre.status()["cluster_results"] == results, "the results")

        results = total if b'"probe"' in bodies[0] else 0
        spent = spent_on(work, {
            "centre": [centre.process], "intake": [intake.process], "worker": [worker.process],
            "nats": [server.process for server in cluster.jetstream.servers]})
        return {**spent, "mib": worker.peak_mib()}


def moving_seconds(bodies, total, how):
    """From the end of one of two workers until every partition has given a result again."""
    probes = [{"topic": "probe", "source": f"probe-{n}"} for n in range(400)]
    with running_cluster("leaves", "stays") as (cluster, leaving, _):
        publish(cluster.centre, bodies, total)
        wait_until(lambda: cluster.centre.status()["cluster_backlog"] == 0, "the workers")
        started = time.perf_counter()
        how(leaving)
        cluster.centre.publish(probes)
        wait_until(lambda: cluster.centre.status()["cluster_results"] >= len(probes), "the move")
        seconds = time.perf_counter() - started
        expect("results", len(cluster.centre.history("echo")), len(probes))
        return seconds


def measure(options):
    require(NATS_SERVER, "run ./bootstrap check")
    total = options.events // 2
    climate, probes = readings(total, "plant/1/climate"), readings(total, "probe")
    rounds = interleave(options.repeats, {
        "single": partial(single_node, climate, total),
        "central": partial(through_cluster, climate, total, False),
        "direct": partial(through_cluster, climate, total, True),
        "results": partial(through_cluster, probes, total, True),
        **{number: partial(idle_gateways, number) for number in GATEWAYS},
        "killed": partial(moving_seconds, climate, total, Node.kill),
        "stopped": partial(moving_seconds, climate, total, Node.stop)})

    def column(run, process):
        return [spent[process] for spent in rounds[run]]

    def per_cpu_second(name, run, process, unit="events"):
        return figure(name, [total / seconds for seconds in column(run, process)], f"{unit}/CPU s")

    yield per_cpu_second("A single node that runs the rules itself", "single", "node")
    for name, run, process in (("A worker", "central", "worker"),
                               ("The central node, storing and feeding", "central", "centre"),
                               (f"The {SERVERS} NATS servers together", "central", "nats"),
                               ("A fusion node, storing and feeding", "direct", "intake"),
                               ("The central node beside it", "direct", "centre")):
        yield per_cpu_second(name, run, process)
        yield ratio(f"{name}, to the single node", column("single", "node"), column(run, process))
    yield per_cpu_second("The central node, storing results", "results", "centre", "results")
    yield figure(f"A worker's peak, with {DEVICES:,} devices", column("central", "mib"), "MiB")
    yield figure("The log, for each event", column("single", "bytes"), "bytes")
    for number in GATEWAYS:
        yield figure(f"The parent of {number} idle gateways", rounds[number], "% of a core")
    for how in "killed", "stopped":
        yield figure(f"A move after a worker is {how}", rounds[how], "s", under(15))
