"""Nodes on hosts of their own, with NAT and a firewall between them. It needs root.

    gateway 10.77.1.2 -- 10.77.1.1 router 10.77.2.1 -- 10.77.2.2 central

Each host is a network namespace that the test makes, with no way out."""
import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from harness import PATIENCE, PROGRAM, SANITIZER_REPORT, json_lines, wait_until

NAT = """
table ip nat { chain out { type nat hook postrouting priority 100;
    oif "wan" masquerade; }; }
table ip wall { chain pass { type filter hook forward priority 0;
    iif "wan" ct state != established drop; }; }"""
FETCH = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"


class Host:
    """A namespace, which lasts as long as the process that waits in it."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.keeper = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; read -r _"],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        cleanup.callback(self.keeper.communicate)
        if not self.keeper.stdout.readline():
            pytest.skip("network namespaces cannot be made here")
        self.enter = ["nsenter", f"--net=/proc/{self.keeper.pid}/ns/net"]
        self.run("ip", "link", "set", "lo", "up")

    def run(self, *args, **options):
        return subprocess.run([*self.enter, *map(str, args)], check=True, capture_output=True,
                              text=True, timeout=PATIENCE, **options).stdout

    def plug(self, device, address, other, other_address):
        self.run("ip", "link", "add", device, "type", "veth", "peer", "name", "eth", "netns",
                 other.keeper.pid)
        for host, name, own in (self, device, address), (other, "eth", other_address):
            host.run("ip", "address", "add", f"{own}/24", "dev", name)
            host.run("ip", "link", "set", name, "up")

    def start(self, name, *args):
        log = self.folder / f"{name}.txt"
        with open(log, "w") as stream:
            process = subprocess.Popen([*self.enter, PROGRAM, "run", "--data", self.folder / name,
                                        "--name", name, "--link-timeout", "2s", *args],
                                       stderr=stream)

        def stop():
            process.terminate()
            assert process.wait(PATIENCE) == 0 and not SANITIZER_REPORT.search(log.read_text())

        self.cleanup.callback(stop)
        wait_until(lambda: "is listening" in log.read_text() or process.poll() is not None)

    def ask(self, *args):
        return json_lines(self.run(PROGRAM, *args, "--json"))

    def state_of(self, name):
        return {peer["name"]: peer["state"] for peer in self.ask("peers")}.get(name)

    def fetch(self, path):
        with suppress(subprocess.CalledProcessError):
            return json.loads(self.run("python3", "-c", FETCH, f"http://127.0.0.1:8082{path}",
                                       env={"PATH": os.environ["PATH"]}))


def test_a_gateway_behind_nat_is_reached_and_outlives_a_partition(tmp_path, cleanup):
    if os.geteuid() != 0 or not all(map(shutil.which, ["ip", "nft", "unshare", "nsenter"])):
        pytest.skip("it needs root, iproute2 and nftables")
    gateway, router, central = (Host(tmp_path, cleanup) for _ in range(3))
    router.plug("lan", "10.77.1.1", gateway, "10.77.1.2")
    router.plug("wan", "10.77.2.1", central, "10.77.2.2")
    gateway.run("ip", "route", "add", "10.77.2.0/24", "via", "10.77.1.1")
    router.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
    router.run("nft", "-f", "-", input=NAT)

    central.start("central", "--overlay", "tcp://*:7400", "--advertise", "tcp://10.77.2.2:7400")
    gateway.start("gateway", "--join", central.run(PROGRAM, "invite"))
    hid = gateway.ask("hid", "create", "pump", "http://127.0.0.1:8082/")[0]["hid"]
    status = f"/SOAPTunneling/0/{hid}/api/v1/status"
    assert wait_until(lambda: central.fetch(status))["name"] == "gateway"
    assert "10.77.2.1" in central.run("ss", "-Htn", "sport", "7400")

    router.run("nft", "insert", "rule", "ip", "wall", "pass", "drop")
    for n in range(20):
        gateway.run(PROGRAM, "pub", "reading", f"n={n}")
    wait_until(lambda: central.state_of("gateway") == gateway.state_of("central") == "down")
    assert not central.ask("history") and not central.fetch(status)

    router.run("nft", "flush", "chain", "ip", "wall", "pass")
    wait_until(lambda: len(central.ask("history")) >= 20)
    assert [event["parts"]["n"] for event in central.ask("history")] == list(range(20))
    wait_until(lambda: central.fetch(status))
