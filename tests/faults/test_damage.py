"""Scenario 7: the ends of the store's files are cut off or zeroed, as by a disk that lied."""
import os
import random
import shutil
from itertools import count

import pytest

import ledger
from disk import POWER, SYNC
from harness import ebbtide, wait_until
from ledger import RULES, Ledger, reading

PAGE = 4096


def cut(path, length):
    os.truncate(path, max(path.stat().st_size - length, 0))


def zero(path, length, at=None):
    with open(path, "r+b") as file:
        length = min(length, path.stat().st_size)
        file.seek(path.stat().st_size - length if at is None else at)
        file.write(bytes(length))


def batch(number, size=50):
    """No rule keeps these, so they are what lies at the end of the database."""
    return [reading(n, topic="sample", pad="x" * 200)
            for n in range(number * size, (number + 1) * size)]


def stored(node):
    return ledger.numbers(node.history(), "sample")


def plain(node):
    """It runs on the real disk, whose files the test changes."""
    node.wrapper = ()
    return node


@pytest.mark.parametrize("harm", [cut, zero])
@pytest.mark.parametrize("length", [100, 3 * PAGE, 20 * PAGE])
def test_every_whole_commit_before_a_damaged_end_of_the_log_is_kept(rig, harm, length):
    node = plain(rig.node()).start()
    log, ends = node.data / "ebbtide.db-wal", []
    for number in range(10):
        node.publish(batch(number))
        ends.append(log.stat().st_size)
    node.kill()
    before = log.read_bytes()
    harm(log, length)
    after = log.read_bytes()
    whole = sum(before[:end] == after[:end] for end in ends)
    assert 0 < whole < 10

    assert stored(node.start()) == list(range(whole * 50))
    tail = (node.data / "ebbtide.db-wal.set-aside").read_bytes()
    assert tail and after.endswith(tail) and f"ends in {len(tail)} bytes" in node.log
    for number in range(10):
        node.publish(batch(number))
    node.kill()
    assert stored(node.start()) == list(range(500)) and node.log.count("set aside") == 1
    ledger.require_sound(node)


@pytest.mark.parametrize("harm", [cut, zero])
@pytest.mark.parametrize("length", [100, PAGE])
def test_damage_to_pages_that_the_log_still_has_loses_nothing(rig, harm, length):
    node = plain(rig.node()).start()
    node.publish(batch(0))
    node.kill()
    harm(node.data / "ebbtide.db", length)
    assert stored(node.start()) == list(range(50))
    ledger.require_sound(node)


def test_a_first_page_that_was_torn_as_the_database_was_made_is_no_damage(rig):
    for nth in count(1):
        node = rig.node()
        node.disk.fail(nth, POWER, SYNC)
        node.try_to_start().kill()
        if (database := node.data / "ebbtide.db").exists() and database.stat().st_size:
            break
    assert (node.data / "ebbtide.db-journal").exists()
    cut(database, PAGE // 2)
    assert plain(node).start().publish(batch(0))["accepted"] == 50


def test_a_crash_that_damages_nothing_is_not_reported(rig):
    node = plain(rig.node()).start()
    for number in range(3):  # The log starts over, and keeps stale frames at its end.
        node.publish([reading(n, pad="x" * 3000) for n in range(number * 900, number * 900 + 900)])
    node.publish(batch(100))
    node.kill()
    node.start().stop()
    assert "warning" not in node.start().log
    assert {path.name for path in node.data.iterdir()} == {
        "ebbtide.db", "ebbtide.db-wal", "ebbtide.db-shm"}


@pytest.mark.parametrize("harm", [cut, zero])
@pytest.mark.parametrize("length", [100, PAGE, 10 * PAGE + 100])
def test_a_database_with_a_damaged_end_is_salvaged_and_goes_on(rig, harm, length):
    hook, plant, book = rig.receiver(), rig.receiver(), Ledger()
    node = plain(rig.node("--service", f"plant={plant.url}", rules=RULES)).start()
    node.subscribe("#", hook.url)
    for number in range(20):
        node.publish(batch(number))
    wait_until(lambda: ledger.is_idle(node))
    node.stop()
    harm(node.data / "ebbtide.db", length)
    damaged = (node.data / "ebbtide.db").read_bytes()

    kept = stored(node.start())
    assert kept == sorted(set(kept)) and len(kept) >= 1000 - (length // PAGE + 1) * 16
    assert (node.data / "ebbtide.db.damaged").read_bytes() == damaged
    assert f"set aside as ebbtide.db.damaged; {len(kept)} events are kept" in node.log
    assert sum(node.publish(batch(number))["accepted"] for number in range(20)) == 1000 - len(kept)
    assert sorted(stored(node)) == list(range(1000))

    assert book.offer(node, [reading(1000), reading(1001, T=9, previous=1000)])
    wait_until(lambda: ledger.is_idle(node))
    ledger.require_results(node, book.acknowledged, plant)
    ids = {event["id"] for event in node.history()}
    wait_until(lambda: ids <= {event["id"] for event in hook.events()}, "every delivery")
    node.stop()
    assert node.start().log.count("was damaged") == 1
    ledger.require_sound(node)


@pytest.mark.parametrize("harm", [cut, zero])
def test_rules_whose_saved_state_lay_at_the_damaged_end_warm_up_from_history(rig, harm):
    plant, book = rig.receiver(), Ledger()
    node = plain(rig.node("--service", f"plant={plant.url}", rules=RULES)).start()
    assert book.offer(node, [reading(n) for n in range(2000)])
    node.stop()
    harm(node.data / "ebbtide.db", 3 * PAGE)
    assert "tables that lost rows: rule_checkpoint\n" in node.start().log
    assert book.offer(node, [reading(2000, previous=0)])
    book.require_stored(node.history())
    ledger.require_results(node, book.acknowledged, plant)


def test_damage_in_the_middle_is_named_when_it_is_met_and_salvaged_at_the_next_start(rig):
    node = plain(rig.node()).start()
    for number in range(20):
        node.publish(batch(number))
    node.stop()
    database = node.data / "ebbtide.db"
    zero(database, PAGE, at=database.read_bytes().index(b'"n":500,') // PAGE * PAGE)
    reply = node.start().request("GET", "/api/v1/events?limit=0")
    assert reply.status == 503 and "next start saves what can be read" in reply.text
    node.stop()
    lost = set(range(1000)) - set(stored(node.start()))
    assert 500 in lost and len(lost) <= 16
    ledger.require_sound(node)


def test_a_child_sends_again_what_its_parent_lost(rig):
    central = plain(rig.network.add("central")).start()
    gateway = rig.network.add("gateway", parent=central, wait=False).start()
    for number in range(20):
        gateway.publish(batch(number))
    wait_until(lambda: ledger.has_forwarded(gateway, central))
    central.stop()
    cut(central.data / "ebbtide.db", 10 * PAGE)
    assert "tables that lost rows: log" in central.start().log
    wait_until(lambda: ledger.has_forwarded(gateway, central))
    ledger.require_forwarded(gateway, central)


def test_a_node_that_has_lost_its_tokens_does_not_start(rig):
    node = plain(rig.node()).start().guard()
    [(page,)] = node.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'tokens'")
    node.stop()
    database = node.data / "ebbtide.db"
    os.truncate(database, (page - 1) * PAGE)
    damaged = database.read_bytes()
    refusal = ebbtide("run", "--data", node.data, "--listen", "127.0.0.1:0", status=1).stderr
    assert "restore a backup" in refusal and "the table tokens is lost" in refusal
    assert database.read_bytes() == damaged


def test_a_salvage_outlives_a_power_cut_at_any_sync(rig):
    original = plain(rig.node()).start()
    for number in range(10):
        original.publish(batch(number))
    original.stop()
    original.start().publish(batch(10))
    original.kill()
    database = original.data / "ebbtide.db"
    zero(database, PAGE, at=database.read_bytes().index(b'"n":200,') // PAGE * PAGE)
    (original.data / "ebbtide.db-suspect").touch()
    outcomes = set()
    for nth in count(1):
        node = rig.node()
        shutil.copytree(original.data, node.data)
        node.disk.sync()
        node.disk.fail(nth, POWER, SYNC)
        node.try_to_start().cut_power(random.Random(nth)).start()
        outcomes.add(tuple(stored(node)))
        assert "was damaged" in node.log
        node.kill()
        if not node.disk.has_failed:
            break
    [kept] = outcomes
    assert 200 not in kept and len(kept) >= 550 - 16 and kept[-1] == 549
