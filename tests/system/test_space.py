"""Retention, the quota and a full disk."""
import resource
import sqlite3
from contextlib import closing

from harness import wait_until

MIB = 1024 * 1024
PAD = "x" * 100


def batch(start, count=500, topic="a"):
    return [{"topic": topic, "id": f"r{n}", "n": n, "pad": PAD}
            for n in range(start, start + count)]


def offer(node, events):
    return node.request("POST", "/api/v1/events", events)


def fill(node, start=0):
    """Publishes until the node refuses. Returns the refusal and the next number."""
    for number in range(start, start + 200_000, 500):
        reply = offer(node, batch(number))
        if reply.status != 200:
            return reply, number
    raise AssertionError("the node never refused")


def stored(node, topic="a"):
    rows = node.sql("SELECT parts ->> 'n' FROM events WHERE topic = ?", topic)
    return [n for (n,) in rows]


def limit_file_size(node, size):
    """Writes past this size fail, as on a full disk."""
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_the_least_quota_is_not_taken_up_by_empty_tables(start_node):
    node = start_node("--quota", "256KiB")
    assert wait_until(lambda: node.status()["used_bytes"], "a measurement") < 64 * 1024
    node.publish(batch(0))
    node.publish(batch(500, 1))  # The space is measured before each commit.
    assert node.history("$node/quota") == []


def test_scenario_8_space_is_reclaimed_then_failed_writes_refuse_until_they_work(start_node,
                                                                                 new_receiver):
    node = start_node("--quota", "2MiB")
    receiver = new_receiver().start()
    node.subscribe("a", receiver.url)
    for start in range(0, 100_000, 1000):
        node.publish(batch(start, 1000))
        wait_until(lambda: b'"n":%d,' % (start + 999) in b"".join(
            request.body for request in receiver.accepted[-1:]))
    assert (node.data / "ebbtide.db").stat().st_size < 3 * MIB
    kept = stored(node)
    assert 2000 < len(kept) and kept == list(range(100_000 - len(kept), 100_000))
    # One statement, since the node may still be reclaiming.
    assert node.sql("SELECT (SELECT count(*) FROM publisher_ids) - count(*) FROM events"
                    " WHERE topic = 'a'") == [(0,)]

    limit_file_size(node, 64 * 1024)
    refusal, number = fill(node, 100_000)
    assert refusal.status == 507 and "disk is full" in refusal.json()["detail"]
    assert offer(node, {"topic": "a", "n": -1}).status == 507
    assert node.request("GET", "/healthz").status == 503 and node.status()["state"] == "refusing"
    assert node.history()[-1]["parts"]["n"] == number - 1

    limit_file_size(node, resource.RLIM_INFINITY)
    wait_until(lambda: node.request("GET", "/healthz").status == 200)
    assert node.publish(batch(number))["accepted"] == 500
    wait_until(lambda: node.subscriptions()[0]["delivered"] == number + 500)
    assert [event["parts"]["n"] for event in receiver.events()] == list(range(number + 500))
    assert node.sql("PRAGMA integrity_check") == [("ok",)]


def test_delivery_goes_on_while_the_disk_is_full_and_is_saved_afterwards(start_node, new_receiver):
    node = start_node("--max-backoff", "20ms")
    receiver = new_receiver()
    node.subscribe("a", receiver.url)
    node.publish(batch(0))
    limit_file_size(node, 4096)
    receiver.start()
    wait_until(lambda: len(receiver.events()) == 500)
    assert node.request("POST", "/api/v1/hids", {"description": "d"}).status == 507
    limit_file_size(node, resource.RLIM_INFINITY)
    wait_until(lambda: node.sql("SELECT position, delivered FROM subscriptions") == [(500, 500)])


def test_the_quota_warns_names_the_holder_refuses_and_lets_go(start_node, new_receiver):
    node = start_node("--quota", "2MiB", "--max-backoff", "20ms")
    node.subscribe("other", new_receiver().url)
    down = new_receiver()
    holder = node.subscribe("a", down.url)
    refusal, number = fill(node)
    assert refusal.status == 507
    assert "quota of 2 MiB" in refusal.json()["detail"] and down.url in refusal.json()["detail"]
    assert stored(node) == list(range(number))
    [warning] = node.history("$node/quota")
    assert warning["parts"]["subscription"] == holder and down.url in warning["parts"]["holder"]
    assert 80 <= warning["parts"]["percent"] < 100
    assert warning not in node.history()

    down.start()
    wait_until(lambda: offer(node, batch(number)).status == 200)
    wait_until(lambda: len(down.events()) == number + 500)


def test_an_undelivered_event_keeps_only_itself(start_node, new_receiver):
    node = start_node("--quota", "1MiB", "--max-backoff", "20ms")
    down = new_receiver()
    node.subscribe("alarm", down.url)
    for n in range(60):
        node.publish(batch(n * 500) + batch(n, 1, "alarm"))
    assert stored(node, "alarm") == list(range(60)) and len(stored(node)) < 5000
    node.kill()
    assert node.start().subscriptions()[0]["backlog"] == 60
    down.start()
    wait_until(lambda: [event["parts"]["n"] for event in down.events()] == list(range(60)))


def test_recent_history_outlives_a_backlog_that_crowds_out_the_rest(start_node, new_receiver):
    node = start_node("--quota", "4MiB")
    node.subscribe("a", new_receiver().url)
    node.publish(batch(0, 10, "old"))
    for start in range(0, 100_000, 200):
        node.publish(batch(start, 200))
        if node.history("$node/quota"):
            break
    for n in range(20):
        node.publish(batch(n, 1, "recent"))
    assert (stored(node, "old"), stored(node, "recent")) == ([], list(range(20)))


def test_age_counts_from_storage_and_spares_what_is_undelivered(start_node, new_receiver):
    node = start_node("--retention-age", "1h")
    subscription = node.subscribe("held", new_receiver().url)
    node.publish([{"topic": topic, "time": 1000, "n": 0} for topic in ("a", "held", "a")])
    node.publish({"topic": "a", "time": 1000, "n": 1})
    first_ids = {event["id"] for event in node.history()}
    node.stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        db.execute("UPDATE log SET stored = stored - 3600000 WHERE position <= 3")
    node.start()
    wait_until(lambda: stored(node) == [1])
    assert stored(node, "held") == [0]
    node.command("subscriptions", "remove", subscription)
    wait_until(lambda: node.status()["events"] == 1 and stored(node, "held") == [])

    node.stop()
    node.args = ["--retention-age", "1ms"]
    node.start()
    wait_until(lambda: node.status()["events"] == 0)
    node.stop()
    node.args = []
    node.start().publish({"topic": "a"})
    assert node.sql("SELECT position FROM log") == [(5,)]
    assert node.history()[0]["id"] not in first_ids


def test_old_ids_are_removed_while_their_events_stay(start_node):
    node = start_node("--id-window", "1ms")
    node.publish(batch(0, 9000))
    wait_until(lambda: node.sql("SELECT count(*) FROM publisher_ids") == [(9000 - 2 * 4096,)])
    assert len(stored(node)) == 9000


def test_a_timed_file_is_known_after_the_id_window(start_node, tmp_path):
    node = start_node("--id-window", "1ms")
    (tmp_path / "log").write_text("time,T\n2026-03-01 10:00,4\n")
    (tmp_path / "order").write_text('{"valve":"open"}')

    def publish_both():
        for name in "log", "order":
            node.command("pub", "--file", tmp_path / name, "--topic", name)

    publish_both()
    node.publish(batch(0, 5000))
    wait_until(lambda: node.sql("SELECT ids_forgotten > 0 FROM log_state") == [(1,)])
    publish_both()
    assert (len(node.history("log")), len(node.history("order"))) == (1, 2)
