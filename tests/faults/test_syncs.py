"""What a failed sync leaves behind. Most of these need a reader in the way."""
import errno
import sqlite3
from contextlib import closing, contextmanager

import pytest

import ledger
from disk import FOREVER, SYNC
from harness import wait_until
from ledger import Ledger, reading


@contextmanager
def long_read(node):
    """While it lasts, later commits cannot be folded into the database."""
    with closing(sqlite3.connect(f"file:{node.data}/ebbtide.db?mode=ro", uri=True)) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM log").fetchall()
        yield


def bulk(first, count):
    return [reading(n, pad="x" * 3000) for n in range(first, first + count)]


def test_a_commit_that_was_not_confirmed_is_not_called_unstored(rig):
    node, book = rig.node().start(), Ledger()
    assert book.offer(node, [reading(1)])
    node.disk.fail(1, errno.EIO, SYNC, FOREVER)
    assert not book.offer(node, [reading(2)])
    node.kill()
    node.disk.mend()
    stored = ledger.numbers(node.start().history(), "reading")
    assert book.is_in_doubt or stored == [1]
    assert book.offer(node, [reading(2)])
    book.require_stored(node.history())


@pytest.mark.parametrize("restart", [False, True])
def test_what_follows_a_failed_sync_does_not_rest_on_writes_that_it_lost(rig, restart):
    node, book = rig.node().start(), Ledger()
    hook = rig.receiver()
    with long_read(node):
        node.subscribe("#", hook.url)
        assert book.offer(node, [reading(1)])
        wait_until(lambda: node.sql("SELECT delivered FROM subscriptions") == [(1,)],
                   "a commit without a sync")
        node.disk.fail(1, errno.EIO, SYNC, FOREVER)
        assert not book.offer(node, [reading(2)])
        if restart:
            node.kill()
        node.disk.mend()
        if restart:
            node.start()
        wait_until(lambda: book.offer(node, [reading(2)]))
        node.kill()
    book.require_stored(node.cut_power().start().history())


@pytest.mark.parametrize("nth", range(1, 5))
def test_a_checkpoint_that_a_reader_split_in_two_survives_any_failed_sync(rig, nth):
    """SQLite does not sync the first half, and takes it for written when it tries the second again.
    The log is folded in at 4 MiB, or at 300 pages on a quiet node."""
    node, book = rig.node().start(), Ledger()
    assert book.offer(node, bulk(0, 100))
    assert (node.data / "ebbtide.db-wal").stat().st_size < 300 * 4096, "it is folded too early"
    size = (node.data / "ebbtide.db").stat().st_size
    with long_read(node):
        assert book.offer(node, bulk(100, 1100))
        wait_until(lambda: (node.data / "ebbtide.db").stat().st_size > size, "the first half")
        assert book.offer(node, [reading(1200)])
    node.disk.fail(nth, errno.EIO, SYNC)
    for n in range(1201, 1207):
        wait_until(lambda: book.offer(node, [reading(n)]))
    assert node.disk.has_failed
    book.require_stored(node.cut_power().start().history())
    ledger.require_sound(node)
