"""Three tiers of real nodes under random faults: depot and shop -> fusion -> central."""
import os
import random
import re
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ledger
import mischief
import traffic
from harness import wait_until
from network import wait_for_link
from preloads import SystemClock, preloading

LONG = 600  # Seconds. Only in such a run is memory judged.
DEADLY_SHARE = 0.4  # After this much of it, only the shop is killed and the others are watched.
MOST_GROWTH = {"KiB": 1024, "descriptors": 2}


def start_tiers(rig, plant):
    def add(name, lateness, *args, **options):
        node = rig.network.add(name, "--lateness", f"{lateness}s", "--grace", "1s", *args,
                               wait=False, **options)
        node.clock = SystemClock(node.folder / "clock", 0)
        node.wrapper = preloading(node.disk, node.clock)
        node.start()
        if "parent" in options:
            wait_for_link(node, options["parent"])
        return node

    central = add("central", 0, "--service", f"plant={plant.url}",
                  rules=ledger.RULES + traffic.CENTRAL_RULES)
    fusion = add("fusion", 0, parent=central, listens=True, rules=traffic.FUSION_RULES)
    return central, fusion, *(add(name, traffic.LATENESS, parent=fusion)
                              for name in ("depot", "shop"))


def footprint(node):
    process = Path(f"/proc/{node.process.pid}")
    return {"KiB": int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]),
            "descriptors": len(os.listdir(process / "fd"))}


def judge_growth(name, samples):
    """The last quarter of a process's life against the second."""
    quarter = len(samples) // 4
    for measure, most in MOST_GROWTH.items():
        early, late = (statistics.median(sample[measure] for sample in part)
                       for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        print(f"{name}: {early:g} {measure}, then {late:g}")
        yield late - early <= most


class Soak:
    def __init__(self, nodes, seed, duration):
        self.nodes, self.seed, self.duration = nodes, seed, duration
        self.start = round(time.time() + 0.5, 1)
        self.watch_from = self.start + duration * DEADLY_SHARE
        self.watched = {node: [] for node in nodes if node.name != "shop"}
        self.faults = []
        self.abandoned = threading.Event()

    def goes_on(self):
        return time.time() < self.start + self.duration and not self.abandoned.is_set()

    def plague(self, name, target, faults):
        """Each fault once in a random order, and again, so that a short run has most kinds."""
        chance = random.Random(f"{self.seed} {name}")
        while self.goes_on():
            for fault in chance.sample(faults, len(faults)):
                self.abandoned.wait(chance.uniform(0.5, 4 if self.duration < LONG else 12))
                is_spared = target in self.watched and time.time() > self.watch_from - 10
                if self.goes_on() and not (self.duration >= LONG and is_spared
                                           and fault in mischief.DEADLY):
                    self.faults.append(fault.__name__)
                    print(f"{time.time() - self.start:7.1f} s: {fault.__name__} at {name}")
                    fault(target, random.Random(chance.random()))

    def fill_caches(self):
        """At a gateway's own rate, SQLite's 4 MiB would still be filling when the run ends."""
        depot = next(node for node in self.watched if node.name == "depot")
        for first in range(0, 3000, 20):
            ballast = [{"topic": "ballast", "id": f"b{n}", "pad": "x" * 1900}
                       for n in range(first, first + 20)]
            book = ledger.Ledger()
            wait_until(lambda: book.offer(depot, ballast))

    def watch(self):
        if self.duration < LONG or self.abandoned.wait(self.watch_from - time.time()):
            return
        self.fill_caches()
        while not self.abandoned.wait(1) and self.goes_on():
            for node, samples in self.watched.items():
                samples.append(footprint(node))

    def run(self, devices):
        def guarded(work, *args):
            try:
                work(*args)
            except BaseException:
                self.abandoned.set()
                raise

        usual = [*mischief.DEADLY, mischief.sigstop, mischief.failing_disk]
        works = [(self.watch,)]
        for node in self.nodes:
            # A node with children and rules that restarts on a wrong clock is the simulation's.
            steps = [] if node.name == "fusion" else [mischief.clock_step]
            works.append((self.plague, node.name, node, usual + steps))
            if node.link:
                works.append((self.plague, f"the link to {node.name}", node.link,
                              [mischief.link_cut]))
            else:
                works.append((devices[node.name].run, node, int(self.duration / traffic.TICK),
                              self.abandoned.is_set))
        with ThreadPoolExecutor(len(works)) as pool:
            try:
                for result in [pool.submit(guarded, *work) for work in works]:
                    result.result()
            finally:
                self.abandoned.set()


def wait_for_last_results(central, gateway, depot):
    """One more box leaves, and is lost. Its two alarms follow all other results."""
    assert depot.ledger.offer(gateway, [{"topic": "van", "id": "last", "n": -1, "source": "depot",
                                         "time": round(time.time() + 1, 3)}])
    for rule in "fusion_overdue", "central_overdue":
        wait_until(lambda: -1 in ledger.numbers(central.history(f"result/{rule}"),
                                                f"result/{rule}"), f"the last result of {rule}")


def test_three_tiers_lose_nothing_and_conclude_as_if_undisturbed(rig, request):
    seed, duration = request.config.option.soak_seed, request.config.option.soak_seconds
    print(f"seed {seed}, {duration:g} s, in {rig.folder}")
    plant, hook, local_hook = rig.receiver(), rig.receiver(), rig.receiver()
    central, fusion, depot, shop = nodes = start_tiers(rig, plant)
    central.subscribe("#", hook.url)
    shop.subscribe("#", local_hook.url)
    soak = Soak(nodes, seed, duration)
    devices = {name: traffic.Device(name, seed, soak.start) for name in ("depot", "shop")}
    soak.run(devices)
    flat = [is_flat for node, samples in soak.watched.items() if duration >= LONG
            for is_flat in judge_growth(node.name, samples)]

    for node in nodes:
        wait_until(lambda: node.request("GET", "/healthz").status == 200)
    wait_for_last_results(central, depot, devices["depot"])
    for gateway in depot, shop:
        devices[gateway.name].ledger.offer_again(gateway)
    for node in central, shop:
        wait_until(lambda: ledger.is_idle(node))

    stored = central.history()
    for gateway in depot, shop:
        devices[gateway.name].ledger.require_stored(stored)
        ledger.require_forwarded(gateway, fusion)
    ledger.require_forwarded(fusion, central)
    ledger.require_delivered(central, hook)
    ledger.require_delivered(shop, local_hook)
    events = [event for device in devices.values() for event in device.ledger.acknowledged]
    ledger.require_results(central, [event for event in events if event["topic"] == "reading"],
                           plant)
    expected = traffic.reference(rig.folder, devices.values())
    compared = traffic.require_as_undisturbed(central.history("result/%23"), expected,
                                              traffic.excused(devices.values()))
    for node in nodes:
        ledger.require_sound(node)
    print(f"{len(events)} events; {compared} of {len(expected)} results compared; "
          f"{len(plant.requests)} calls; {dict(Counter(soak.faults))}")
    assert all(flat), "a node has grown"
