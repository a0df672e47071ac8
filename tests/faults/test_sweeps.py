"""A story is played again and again, with its 1st, 2nd, ... disk operation failing, until a run
meets no fault. Each run ends with a power cut, after which the ledger must balance."""
import errno
import random
import shutil
import subprocess
from contextlib import ExitStack, closing, suppress
from itertools import count

import pytest

import ledger
from disk import FOREVER, POWER, SYNC, WRITE, Disk
from harness import PATIENCE, PROGRAM, SANITIZER_REPORT, Receiver, ebbtide, wait_until
from ledger import RULES, Ledger, reading
from network import peers
from repository import fires, push, rule, running
from rig import UNREACHABLE, Rig

BATCHES = [reading(1)], [reading(2, T=9, previous=1), reading(3, previous=2)]


class Fault:
    """One of
         power    it fails at the Nth operation
         error    that operation alone fails, and the node must recover by itself
         full     all fail from there on; the node is killed, and started on a mended disk"""

    def __init__(self, kind, operations, nth):
        self.kind, self.operations, self.nth = kind, operations, nth
        self.chance = random.Random(nth)
        self.is_over = False

    def arm(self, disk):
        self.disk = disk
        disk.fail(self.nth, {"power": POWER, "error": errno.EIO, "full": errno.ENOSPC}[self.kind],
                  self.operations, FOREVER if self.kind == "full" else 1)

    def tend(self, node):
        """Does what an operator would, and starts the node if it is down."""
        if self.disk.has_failed and not self.is_over:
            self.is_over = True
            self.disk.mend()
            if self.kind == "power":
                node.cut_power(self.chance)
            elif self.kind == "full":
                node.kill()
        if not node.is_running:
            assert node.process is None or self.disk.has_failed, node.log
            if self.is_over:
                node.start()
            elif node.process is None:
                node.try_to_start()

    def persist(self, node, step):
        def attempt():
            self.tend(node)
            with suppress(*UNREACHABLE):
                return step()

        return wait_until(attempt, f"recovery from {self.kind} at {self.nth}")

    def finish(self, node):
        """A clean stop would sync all that an earlier fault has left unsafe."""
        if not self.disk.has_failed:
            node.end()
        node.cut_power(self.chance if self.kind == "power" else None).start()


def subscribe(node, hook):
    return node.request("POST", "/api/v1/subscriptions",
                        {"topic": "#", "url": hook.url}).status in (200, 201)


def lone_node(rig, fault):
    """From its first start to its stop."""
    hook, plant, book = rig.receiver(), rig.receiver(), Ledger()
    node = rig.node("--service", f"plant={plant.url}", rules=RULES)
    fault.arm(node.disk)
    fault.persist(node, lambda: subscribe(node, hook))
    for batch in BATCHES:
        fault.persist(node, lambda: book.offer(node, batch))
    fault.persist(node, lambda: ledger.is_idle(node))
    fault.finish(node)

    book.offer_again(node)
    assert book.offer(node, [reading(4, previous=3)])
    wait_until(lambda: ledger.is_idle(node))
    book.require_stored(node.history())
    ledger.require_results(node, book.acknowledged, plant)
    ledger.require_delivered(node, hook)
    ledger.require_sound(node)


def changes(rig, fault):
    """An operator's, each of which is whole and lasts once it is acknowledged."""
    def is_done(method, path, body=None):
        reply = node.request(method, f"/api/v1/{path}", body)
        assert reply.status < 300 or reply.status in (503, 507) or (
            reply.status == 404 and fault.disk.has_failed), reply.text
        return reply.status < 500

    node = rig.node().start()
    old = node.subscribe("old", rig.receiver().url)
    push(node, hot=rule("hot", 8))
    fault.arm(node.disk)
    for change in (("POST", "documents", {"documents": [
                       {"name": "hot.ebb", "text": rule("hot", 30)},
                       {"name": "mild.ebb", "text": rule("mild", 10)}]}),
                   ("POST", "hids", {"description": "scale"}),
                   ("DELETE", f"subscriptions/{old}")):
        fault.persist(node, lambda: is_done(*change))
    node.cut_power(fault.chance if fault.kind == "power" else None).start()
    assert running(node) == {"hot": ("hot.ebb", 2), "mild": ("mild.ebb", 1)}
    assert fires(node, 20) == ["mild"] and not node.subscriptions()
    assert "scale" in node.get("/api/v1/hids").text
    ledger.require_sound(node)


def retention(rig, fault):
    """It removes all but what a subscriber is owed."""
    hook, book = rig.cleanup.enter_context(closing(Receiver())), Ledger()
    node = rig.node().start()
    node.subscribe("reading", hook.url)
    for batch in BATCHES:
        node.publish([{"topic": "noise"}] * 50)
        assert book.offer(node, batch)
    node.stop()
    node.args += ["--retention-age", "1ms"]
    fault.arm(node.disk)
    fault.persist(node, lambda: not node.history("noise"))
    fault.finish(node)

    book.require_stored(node.history())
    book.offer_again(node)
    hook.start()
    wait_until(lambda: ledger.is_idle(node))
    book.require_stored(hook.events())
    ledger.require_sound(node)


def forwarding(rig, fault, victim):
    """From a gateway's first start, which makes its key and joins. The rules run above."""
    plant, book = rig.receiver(), Ledger()
    central = rig.network.add("central", "--service", f"plant={plant.url}", rules=RULES).start()
    gateway = rig.network.add("gateway", parent=central, wait=False)
    node, other = (gateway, central) if victim == "gateway" else (central, gateway)
    fault.arm(node.disk)
    if not other.is_running:
        other.start()
    for batch in BATCHES:
        fault.persist(node, lambda: book.offer(gateway, batch))
        fault.persist(node, lambda: ledger.has_forwarded(gateway, central))
    key = fault.persist(node, lambda: peers(node)[victim]["key"])
    fault.finish(node)

    assert peers(node)[victim]["key"] == key
    assert book.offer(gateway, [reading(4, previous=3)])
    wait_until(lambda: ledger.has_forwarded(gateway, central) and ledger.is_idle(central))
    book.require_stored(central.history())
    ledger.require_forwarded(gateway, central)
    ledger.require_results(central, book.acknowledged, plant)
    ledger.require_sound(node)


def child(rig, fault):
    forwarding(rig, fault, "gateway")


def parent(rig, fault):
    forwarding(rig, fault, "central")


def backup(rig, fault):
    """A backup that is reported as made is whole. Any other is that too, or is refused."""
    book = Ledger()
    original = rig.network.add("central").start()
    assert book.offer(original, BATCHES[1])
    disk = Disk(rig.folder / "shelf")
    fault.arm(disk)
    copy = disk.files / "backups" / "today"
    done = subprocess.run([*disk.wrapper, PROGRAM, "backup", copy, "--url", original.url],
                          capture_output=True, text=True, timeout=PATIENCE)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert done.returncode == 0 or disk.has_failed, done.stderr
    disk.cut_power(fault.chance if done.returncode else None)
    if done.returncode and not (copy / "ebbtide.db").exists():
        if copy.exists() and any(copy.iterdir()):
            assert "never finished" in ebbtide("run", "--data", copy, "--listen", "127.0.0.1:0",
                                               status=1).stderr
        return
    restored = rig.node()
    restored.data = shutil.copytree(copy, rig.folder / "restored")
    book.require_stored(restored.start().history())
    assert (restored.data / "node.key").read_bytes() == (original.data / "node.key").read_bytes()
    ledger.require_sound(restored)


def restore(rig, fault):
    """Under another name, a backup never runs with its original's key."""
    book = Ledger()
    original = rig.network.add("central").start()
    assert book.offer(original, BATCHES[0])
    node = rig.network.add("copy")
    original.command("backup", node.data)
    node.disk.sync()
    fault.arm(node.disk)
    fault.persist(node, lambda: book.offer(node, BATCHES[1]))
    key = fault.persist(node, lambda: peers(node)["copy"]["key"])
    fault.finish(node)
    assert peers(node)["copy"]["key"] == key != peers(original)["central"]["key"]
    book.require_stored(node.history())
    ledger.require_sound(node)


# A sample takes every so many writes and syncs, from a different first one for each kind of fault.
STRIDES = {lone_node: (61, 3), changes: (47, 3), retention: (67, 5), child: (173, 13),
           parent: (131, 11), backup: (7, 1), restore: (37, 11)}
KINDS = ["power", "error", "full"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("operations", [WRITE, SYNC], ids=["write", "sync"])
@pytest.mark.parametrize("story", STRIDES)
def test_the_ledger_balances_whichever_operation_fails(story, operations, kind, tmp_path, request):
    stride = 1 if request.config.option.every_operation else STRIDES[story][operations == SYNC]
    first = 1 + 7 * KINDS.index(kind) % stride
    for nth in count(first, stride):
        print(f"failing operation {nth}")
        fault = Fault(kind, operations, nth)
        with ExitStack() as cleanup:
            story(Rig(tmp_path / str(nth), cleanup), fault)
        shutil.rmtree(tmp_path / str(nth))
        if not fault.disk.has_failed:
            break
    assert nth > first, "the story never reached the disk"
