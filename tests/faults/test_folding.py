"""A long write-ahead log is folded in on another thread, whose syncs may fail too."""
import errno
from contextlib import ExitStack
from itertools import count

import pytest

import ledger
from disk import SYNC
from harness import wait_until
from ledger import Ledger, reading
from test_syncs import bulk, long_read


@pytest.mark.parametrize("nth", [1, 3, 5])
def test_a_failed_sync_of_what_piled_up_behind_a_reader_loses_nothing(rig, nth):
    """With a second reader near the end, the thread syncs the log and its folder, copies most
    of it with a sync every 4 MiB, and syncs the database. SQLite takes that copy for written."""
    node, book = rig.node().start(), Ledger()
    with ExitStack() as later:
        with long_read(node):
            for first in range(0, 3000, 500):
                assert book.offer(node, bulk(first, 500))
            later.enter_context(long_read(node))
            assert book.offer(node, [reading(3000)])
            node.disk.fail(nth, errno.EIO, SYNC)
        wait_until(lambda: node.disk.has_failed)
    log, numbers = node.data / "ebbtide.db-wal", count(3001)
    wait_until(lambda: book.offer(node, [reading(next(numbers))]) and log.stat().st_size <= 8 << 20,
               "the log to start over")
    book.require_stored(node.cut_power().start().history())
    ledger.require_sound(node)
