"""A real file system that fills up: a small tmpfs, in a mount namespace of the test's own."""
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import ledger
from harness import wait_until
from ledger import RULES, Ledger, reading


@pytest.fixture
def volume(rig):
    """The wrapper by which a command sees it, its path there, and a file that takes up room."""
    path = rig.folder / "volume"
    path.mkdir()
    keeper = subprocess.Popen(
        ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
         'mount -t tmpfs -o size=12m volume "$0" && echo && read -r _', path],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    rig.cleanup.callback(keeper.communicate)
    if not keeper.stdout.readline():
        pytest.skip("mount namespaces cannot be made here")
    return (["nsenter", f"--target={keeper.pid}", "--user", "--mount", "--preserve-credentials"],
            path, Path(f"/proc/{keeper.pid}/root{path}/ballast"))


def fill(ballast):
    with open(ballast, "ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))


def batch(number):
    first = number * 50
    return [reading(first, T=9), *(reading(n, previous=n - 1, pad="x" * 500)
                                   for n in range(first + 1, first + 50))]


def test_a_full_disk_refuses_loses_nothing_and_needs_only_room_to_recover(rig, volume):
    hook, plant, book = rig.receiver(), rig.receiver(), Ledger()
    node = rig.node("--service", f"plant={plant.url}", rules=RULES)
    node.wrapper, node.data, ballast = volume
    ballast.write_bytes(bytes(10 * 1024 * 1024))
    node.start().subscribe("#", hook.url)
    refused = next(number for number in count() if not book.offer(node, batch(number)))
    assert refused > 0 and not book.is_in_doubt and "the disk is full" in node.log
    book.require_stored(node.history())
    ballast.unlink()
    wait_until(lambda: book.offer(node, batch(refused)))

    fill(ballast)
    refused = next(number for number in count(refused + 1) if not book.offer(node, batch(number)))
    node.kill()
    fill(ballast)
    logged = len(node.log)
    try:
        node.start()
    except AssertionError:
        assert node.process.poll() == 1
    else:  # The write-ahead log had room left for a start.
        refused = next(number for number in count(refused) if not book.offer(node, batch(number)))
        node.kill()
    assert "the disk is full" in node.log[logged:]
    ballast.unlink()
    assert book.offer(node.start(), batch(refused))

    book.offer_again(node)
    wait_until(lambda: ledger.is_idle(node))
    book.require_stored(node.history())
    ledger.require_results(node, book.acknowledged, plant)
    ledger.require_delivered(node, hook)
