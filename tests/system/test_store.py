"""How the store keeps what it is given, as far as a user can see that."""
import sqlite3
import time
from contextlib import closing

from harness import json_lines, wait_until
from ontologies import EX, write

MIB = 1 << 20


def test_stored_classes_and_devices_outlast_their_ontology(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path))
    node.publish([{"topic": "fridge/7/temp", "source": "logger-7"},
                  {"topic": "door/1", "device": "7", "parts": {}},
                  {"topic": "plain", "source": "logger-8"}])
    node.kill()
    write(tmp_path, 'ex:Gate ebb:topic "door/+" . ex:logger-8 a ebb:Device .')
    node.start().publish({"topic": "door/1", "source": "logger-8"})

    wanted = [(EX + "FridgeTemperature", EX + "logger-7"), (EX + "DoorEvent", "7"),
              (None, EX + "logger-8"), (EX + "Gate", EX + "logger-8")]
    query = "SELECT class, device FROM events WHERE topic NOT LIKE '$%'"
    by_node = json_lines(node.command("history", "--sql", query, "--format", "jsonl").stdout)
    assert node.sql(query) == [tuple(row.values()) for row in by_node] == wanted
    assert [(event.get("class"), event.get("device")) for event in node.history()] == wanted
    assert node.sql("SELECT topic FROM events WHERE device = 7") == [("door/1",)]
    assert node.sql("SELECT class, device FROM log WHERE coalesce(class, device) IS NOT NULL") == [
        (None, "7")]


def size(node, suffix=""):
    return (node.data / f"ebbtide.db{suffix}").stat().st_size


def test_what_piles_up_behind_a_long_read_is_folded_without_the_writer(start_node):
    node = start_node()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM events").fetchall()
        for number in range(24):
            node.publish({"topic": "a", "n": number, "pad": "x" * (MIB // 2)})
        assert size(node) < MIB
    wait_until(lambda: size(node) > 12 * MIB, "the log to be folded, with no further commit")
    wait_until(lambda: node.publish({"topic": "b"}) and size(node, "-wal") <= 8 * MIB,
               "the log to start over")
    node.kill()
    assert [event["parts"]["n"] for event in node.start().history("a")] == list(range(24))
    assert node.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_long_write_ahead_log_is_cut_back_a_piece_at_a_time(node):
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM events").fetchall()
        for _ in range(6):
            node.publish([{"topic": "a", "pad": "x" * (MIB // 2)}] * 14)
        sizes = [size(node, "-wal")]

    def is_short():
        node.publish({"topic": "b"})
        sizes.append(size(node, "-wal"))
        return sizes[-1] <= 8 * MIB
    wait_until(is_short, "the log to be cut back")
    assert sizes[0] > 40 * MIB
    assert max(before - after for before, after in zip(sizes, sizes[1:])) <= 16 * MIB


def test_a_quiet_node_keeps_its_write_ahead_log_short(start_node):
    node = start_node()
    for number in range(450):
        time.sleep(0.003)
        node.publish({"topic": "a", "n": number})
    assert size(node, "-wal") < 1.75 * MIB
