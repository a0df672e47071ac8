"""Positions that are noted beside the database while its writer is busy."""
import sqlite3
import threading
from contextlib import closing

import pytest

from harness import wait_until


def connect(node):
    return closing(sqlite3.connect(node.data / "ebbtide.db", isolation_level=None))


def crash_ahead_of_the_table(node, new_receiver):
    """The writer can save no position while a webhook takes 2,000 events and hangs on the next
    1,000. Gives the webhook, which has forgotten those."""
    locked, answered = threading.Event(), []

    def answer(request):
        locked.wait()
        answered.append(request)
        return (200, b"") if len(answered) != 3 else None

    receiver = new_receiver(answer).start()
    node.publish([{"topic": "a", "n": number} for number in range(3500)])
    node.subscribe("a", receiver.url, **{"from": "start"})
    with connect(node) as db:
        db.execute("BEGIN IMMEDIATE")
        locked.set()
        wait_until(lambda: len(answered) == 3)
        node.kill()
    assert len(receiver.events()) == 2000
    assert node.sql("SELECT position FROM subscriptions") == [(0,)]
    receiver.accepted.clear()
    return receiver


def first_after_restart(node, receiver):
    node.start()
    return wait_until(receiver.events)[0]["parts"]["n"]


def test_a_webhook_does_not_wait_for_the_writer_and_a_crash_repeats_one_batch(start_node,
                                                                              new_receiver):
    node = start_node()
    assert first_after_restart(node, crash_ahead_of_the_table(node, new_receiver)) == 2000
    wait_until(lambda: node.sql("SELECT delivered FROM subscriptions") == [(3500,)])


@pytest.mark.parametrize("harm", ["torn", "of another run", "past the log's end"])
def test_a_noted_position_that_may_be_wrong_passes_over_nothing(start_node, new_receiver, harm):
    node = start_node()
    receiver = crash_ahead_of_the_table(node, new_receiver)
    with connect(node) as db, open(node.data / "ebbtide.db-positions", "r+b") as noted:
        if harm == "torn":
            noted.seek(8)
            noted.write(b"\x01")
        elif harm == "of another run":
            db.execute("INSERT INTO origins (name, after) VALUES ('later', 3500)")
        else:
            db.execute("DELETE FROM log WHERE position > 1999")
    assert first_after_restart(node, receiver) == 0
