"""Debian's NATS servers on loopback, clusters of real nodes on them, and a load to compare by."""
import json
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import datetime
from http.client import HTTPException
from pathlib import Path

from harness import ebbtide, json_lines, reserve_port, wait_until

NATS_SERVER = shutil.which("nats-server") or "/usr/sbin/nats-server"


class NatsServer:
    """It keeps its ports and its store across restarts."""

    def __init__(self, folder, *settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.name = self.folder.name
        self.holders = [reserve_port(), reserve_port()]
        self.port, self.route_port = (holder.getsockname()[1] for holder in self.holders)
        self.url = f"nats://127.0.0.1:{self.port}"
        self.settings = list(settings)
        self.process = None

    def start(self):
        (self.folder / "conf").write_text("\n".join([
            f"server_name: {self.name}", f"listen: 127.0.0.1:{self.port}",
            f'jetstream {{ store_dir: "{self.folder}/store" }}', *self.settings, ""]))
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([NATS_SERVER, "-c", self.folder / "conf"], stderr=log)
        wait_until(self._answers, "NATS to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def wipe(self):
        shutil.rmtree(self.folder / "store")

    def close(self):
        if self.process:
            self.kill()
        for holder in self.holders:
            holder.close()

    def tell(self, subject, body):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(b'CONNECT {"verbose":false}\r\n'
                               + f"PUB {subject} {len(body)}\r\n{body}\r\nPING\r\n".encode())
            assert b"PONG\r\n" in connection.makefile("rb")

    def ask(self, subject, body=""):
        """JetStream's JSON answer, or {} if none comes."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 2) as connection:
            connection.sendall(b'CONNECT {"verbose":false}\r\nSUB answer 1\r\n'
                               + f"PUB {subject} answer {len(body)}\r\n{body}\r\n".encode())
            lines = connection.makefile("rb")
            for line in lines:
                if line.startswith(b"MSG"):
                    return json.loads(lines.readline())
        return {}


class JetStream:
    """One server, or several that replicate."""

    def __init__(self, folder, count=1, *settings):
        self.servers = [NatsServer(Path(folder) / f"nats{n}", *settings) for n in range(count)]
        routes = ", ".join(f"nats://127.0.0.1:{server.route_port}" for server in self.servers)
        for server in self.servers if count > 1 else ():
            server.settings.append(f"cluster {{ name: test, listen: 127.0.0.1:{server.route_port}, "
                                   f"routes: [{routes}] }}")
        self.url = ",".join(server.url for server in self.servers)

    def start(self):
        for server in self.servers:
            server.start()
        return self

    def close(self):
        for server in self.servers:
            server.close()

    def ask(self, subject, body=""):
        return next(server for server in self.servers if server.process).ask(subject, body)

    def stream(self, name):
        return self.ask(f"$JS.API.STREAM.INFO.ebbtide-main-{name}")

    def leader(self):
        """The server that leads the feed."""
        name = wait_until(lambda: self.stream("feed").get("cluster", {}).get("leader"), "a leader")
        return next(server for server in self.servers if server.name == name)


class Cluster:
    """Starts the nodes of one cluster. `centre` is its central node."""

    def __init__(self, start_node, jetstream):
        self.start_node = start_node
        self.jetstream = jetstream
        self.options = ["--cluster", jetstream.url]
        self.centre = None

    def add_centre(self, rules, *args, partitions=4):
        self.centre = self.start_node("--name", "centre", *self.options, "--cluster-partitions",
                                      partitions, *args, rules=rules)
        return self.centre

    def add_worker(self, name):
        worker = self.start_node("--name", name, "--role", "worker", *self.options)
        worker.name = name
        return worker

    def view(self):
        return self.centre.get("/api/v1/cluster").json()

    def wait_for_workers(self, *names):
        """Until just these run all the partitions."""
        def settled():
            partitions = self.view()["partitions"]
            return ({partition.get("worker") for partition in partitions} == set(names)
                    and all(partition["state"] == "running" for partition in partitions))

        wait_until(settled, f"{names} to run the partitions")


def start_jetstream(folder, cleanup, count=1, *settings):
    return cleanup.enter_context(closing(JetStream(folder, count, *settings))).start()


def pause(process, cleanup):
    """Returns the function that lets it go on."""
    def resume():
        if process.poll() is None:
            process.send_signal(signal.SIGCONT)

    process.send_signal(signal.SIGSTOP)
    cleanup.callback(resume)
    return resume


# A rule of each form, one at the centre that feeds a spread one, and two that follow from them.
RULES = """
rule warm channel cold per source
  when r: "temp" (T > 8) then emit "out/warm" (n = r.n) end
rule silent channel cold per source
  when not r: "temp" for 700ms then emit "out/silent" (n = r.n) end
rule mean channel cold per source
  when w: "temp" every 500ms then emit "out/mean" (count = count(w), sum = sum(w.T)) end
rule recent channel cold per source
  when w: "temp" over 3 events having max(w.T) < 4 then emit "out/cool" (last = w.n) end
rule too_long channel cold per source
  when r: "temp" (T > 3) for 400ms then emit "out/long" (n = r.n) end
rule jump channel cold per source
  when a: "temp" next b: (T > a.T + 6) then emit "out/jump" (a = a.n, b = b.n) end
rule left_open channel doors per source
  when o: "door" (open == 1) and not "door" (open == 0, after[0s, 600ms] o)
  then emit "out/open" (n = o.n) end
rule opened
  when d: "door" (open == 1) then emit "opened" (n = d.n) end
rule draught channel doors per source
  when o: "opened" and t: "temp" (T > 6, after[0s, 300ms] o)
  then emit "out/draught" (door = o.n, temp = t.n) end
rule site
  when w: "out/silent" every 1s then emit "out/site" (silences = count(w)) end
rule unexplained channel site per source
  when w: "out/warm" and not "out/draught" (before[-300ms, 300ms] w)
  then emit "out/unexplained" (n = w.n) end
"""


class Load:
    """Publishes readings of 24 devices from a thread, for two minutes at most. A node stamps them,
    so none is late. `events` counts those that were acknowledged."""

    def __init__(self, *nodes, seed=1, first=0):
        self.events = 0
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._run, args=(nodes, random.Random(seed), first))
        self.thread.start()

    def _run(self, nodes, chance, first):
        for number in range(first, first + 6000 * 4, 4):
            batch = [{"id": f"e{n}", "source": f"device-{chance.randrange(24)}", "n": n,
                      **chance.choice([{"topic": "temp", "T": chance.randrange(10)}] * 2
                                      + [{"topic": "door", "open": chance.randrange(2)}])}
                     for n in range(number, number + 4)]
            with suppress(OSError, HTTPException):
                chance.choice(nodes).publish(batch)
                self.events += len(batch)
            if self.stopping.wait(0.02):
                return

    def go_on(self, more=100):
        goal = self.events + more
        wait_until(lambda: self.events >= goal, "more events")

    def close(self):
        self.stopping.set()
        self.thread.join()


def results_of(events):
    """What two runs must agree on, with the number of times that each stands there. The source of
    out/site is that of whichever partition's result came first among those of one instant."""
    return Counter((event["topic"], event["topic"] != "out/site" and event["source"], event["time"],
                    event.get("end"), json.dumps(event["parts"], sort_keys=True))
                   for event in events if event["topic"].startswith("out/"))


def wait_until_settled(node):
    """Until the rules of the centre and the workers have ended all that the events have begun."""
    goal = time.time() + 2

    def settled():
        horizon = node.get("/api/v1/rules/site/explain").json().get("horizon", "1970-01-01T00:00Z")
        return datetime.fromisoformat(horizon).timestamp() > goal

    wait_until(settled, "the rules to settle")


def assert_equal_to_one_engine(centre, *sources):
    """The centre's results are those of a replay of the raw events, each once."""
    wait_until_settled(centre)
    raw = [event for node in sources or [centre] for event in node.history()
           if event["topic"] in ("temp", "door")]
    raw.sort(key=lambda event: event["time"])
    (centre.folder / "raw.jsonl").write_text("".join(json.dumps(event) + "\n" for event in raw))
    replay = ebbtide("replay", "--rules", centre.rules, "--until", "2999-01-01",
                     centre.folder / "raw.jsonl")
    wanted = results_of(json_lines(replay.stdout))
    assert len({result[0] for result in wanted}) == 10, "the load has not tried every rule"
    stored = results_of(centre.history("out/%23"))
    assert stored == wanted, (list(wanted - stored)[:5], list(stored - wanted)[:5])
