"""Backups of running nodes, and nodes that start from them."""
import http.client
import os
import resource
import sqlite3
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from harness import PATIENCE, PROGRAM, Node, ebbtide, reserve_port, wait_until
from network import peers, wait_for_events, wait_for_link

PAIR = 'rule pair when a: "open" () and b: "shut" (after[0s, 1h] a) then emit "pair" () end'


@pytest.fixture
def copy_of(tmp_path, cleanup):
    """copy_of(node, *options) backs it up, and gives a node on the copy that has yet to start."""
    numbers = count(1)

    def copy(original, *args):
        node = Node(tmp_path / f"copy{next(numbers)}", *args)
        original.command("backup", node.data)
        (node.folder / "stderr.txt").touch()
        return cleanup.enter_context(closing(node))

    return copy


def fill(node, megabytes):
    for _ in range(megabytes // 4):
        node.publish([{"topic": "bulk", "text": "x" * 100_000}] * 40)


def test_a_backup_under_load_has_whole_requests_and_all_that_was_acknowledged(start_node, copy_of):
    node = start_node("--name", "first", rules='rule echo when "a" () then emit "b" () end')
    fill(node, 12)
    acknowledged, done = [], threading.Event()

    def publish():
        while not done.is_set():
            node.publish([{"topic": "a"}] * 10)
            acknowledged.append(10)

    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(publish)
        try:
            before = wait_until(lambda: sum(acknowledged))
            copy = copy_of(node, "--name", "second")
        finally:
            done.set()
        publishing.result()
    assert sorted(os.listdir(node.data)) == ["ebbtide.db", "ebbtide.db-shm", "ebbtide.db-wal"]
    events = copy.start().history()
    assert events == node.history()[:len(events)]
    assert len(copy.history("a")) == len(copy.history("b")) >= before
    assert len(copy.history("a")) % 10 == 0
    assert copy.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_copy_goes_on_with_rules_subscriptions_and_retries_under_new_ids(start_node, copy_of,
                                                                           new_receiver, name):
    node = start_node("--name", "first", rules=PAIR)
    receiver = new_receiver()
    node.subscribe("#", receiver.url)
    node.publish({"topic": "open", "id": "1"})
    copy = copy_of(node, "--name", name, "--rules", node.rules)
    node.publish([{"topic": "other"}] * 3)
    taken = {event["id"] for event in node.history()}
    node.stop()

    assert copy.start().publish({"topic": "open", "id": "1"})["duplicates"] == 1
    copy.publish({"topic": "shut"})
    opened, shut, pair = wait_for_events(copy, "#", 3)
    assert pair["causes"] == [opened["id"], shut["id"]]
    assert shut["id"].startswith(name + ".") and not {shut["id"], pair["id"]} & taken
    receiver.start()
    wait_until(lambda: receiver.events() == [opened, shut, pair])


def test_a_restored_gateway_takes_its_place_and_the_parent_stores_each_event_once(network, copy_of):
    central = network.add("central")
    gateway = network.add("gw", parent=central)
    central.link.cut()
    gateway.publish({"topic": "a", "n": 1})
    copy = copy_of(gateway)
    assert {path.name: stat.S_IMODE(path.stat().st_mode)
            for path in [copy.data, *copy.data.iterdir()]
            } == {"data": 0o700, "ebbtide.db": 0o600, "node.key": 0o600, "backup-of": 0o600}
    central.link.mend()
    gateway.publish([{"topic": "a", "n": n} for n in (2, 3, 4)])
    wait_for_events(central, "a", 4)
    gateway.kill()
    copy.start().publish({"topic": "a", "n": 5})
    assert [event["parts"]["n"] for event in wait_for_events(central, "a", 5)] == [1, 2, 3, 4, 5]


def test_under_another_name_a_copy_leaves_its_original_the_network(network, copy_of, cleanup):
    central = network.add("central")
    broker = f"mqtt://127.0.0.1:{cleanup.enter_context(reserve_port()).getsockname()[1]}/#"
    gateway = network.add("gw", "--mqtt", broker, parent=central)
    client_id = wait_until(lambda: gateway.sql("SELECT client_id FROM mqtt_sessions"))
    copy = copy_of(gateway, "--name", "lab", "--mqtt", broker).start()
    assert list(peers(copy)) == ["lab"] and peers(copy)["lab"]["key"] != peers(gateway)["gw"]["key"]
    assert copy.sql("SELECT client_id FROM mqtt_sessions") != client_id
    copy.publish({"topic": "a", "from": "copy"})
    gateway.publish({"topic": "a", "from": "original"})
    wait_for_link(gateway, central)
    assert [event["parts"] for event in wait_for_events(central, "a", 1)] == [{"from": "original"}]
    assert copy_of(central, "--name", "lab2").start().history("a") == central.history("a")


def test_a_folder_is_copied_whether_or_not_its_node_runs(start_node, tmp_path):
    node = start_node("--name", "a.b", "--overlay", "tcp://127.0.0.1:0")
    node.publish({"topic": "a"})
    ebbtide("backup", tmp_path / "running", "--data", node.data)
    node.kill()
    ebbtide("backup", f"{tmp_path}/new/stopped/", "--data", node.data)
    for copy in tmp_path / "running", tmp_path / "new" / "stopped":
        assert (copy / "node.key").read_bytes() == (node.data / "node.key").read_bytes()
        assert (copy / "backup-of").read_text() == "a.b" and copy.stat().st_mode & 0o077 == 0
        with closing(sqlite3.connect(copy / "ebbtide.db")) as db:
            assert db.execute("SELECT topic FROM events").fetchall() == [("a",)]
    assert "none" in ebbtide("backup", tmp_path / "x", "--data", tmp_path / "none", status=1).stderr
    assert not (tmp_path / "x").exists() and not (tmp_path / "none").exists()


def test_nothing_is_overwritten(node, tmp_path):
    (tmp_path / "empty").mkdir()
    node.command("backup", tmp_path / "empty")
    before = (tmp_path / "empty" / "ebbtide.db").read_bytes()
    node.publish({"topic": "a"})
    assert "not empty" in node.command("backup", tmp_path / "empty", status=1).stderr
    assert (tmp_path / "empty" / "ebbtide.db").read_bytes() == before
    assert "in use" in node.command("backup", node.data, status=1).stderr
    (tmp_path / "file").write_text("mine")
    node.command("backup", tmp_path / "file", status=1)
    assert (tmp_path / "file").read_text() == "mine" and len(node.history()) == 1


def test_a_half_copy_is_removed_or_refused(node, tmp_path, cleanup):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    for source in ["--url", node.url], ["--data", node.data]:
        failed = ebbtide("backup", tmp_path / "full", *source, status=1, preexec_fn=small_disk)
        assert "no backup was made" in failed.stderr and not (tmp_path / "full").exists()

    whole = node.get("/api/v1/backup").body
    server = cleanup.enter_context(reserve_port())
    server.listen()
    server.settimeout(PATIENCE)
    for name, body in [("cut", whole[:-4096]), ("garbled", whole[:-50_000] + b"?" * 50_000),
                       ("page", b"<html>\n"), ("killed", whole[:-4096])]:
        client = subprocess.Popen([PROGRAM, "backup", tmp_path / name, "--url",
                                   f"http://127.0.0.1:{server.getsockname()[1]}"])
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)
            if name == "killed":
                client.kill()
                client.wait()
        assert client.wait(PATIENCE) != 0 and (tmp_path / name).exists() == (name == "killed")
    assert "never finished" in ebbtide("run", "--data", tmp_path / "killed", "--listen",
                                       "127.0.0.1:0", status=1).stderr


def test_a_stalled_client_holds_up_only_other_backups(node, tmp_path):
    fill(node, 24)
    with closing(http.client.HTTPConnection("127.0.0.1", node.port, PATIENCE)) as stalled:
        stalled.request("GET", "/api/v1/backup")
        with stalled.getresponse() as reply:
            reply.readline()
            assert reply.read(15) == b"SQLite format 3"
            fill(node, 32)
            assert (node.data / "ebbtide.db-wal").stat().st_size < 20 << 20
            assert "under way" in node.command("backup", tmp_path / "b", status=1).stderr
    wait_until(lambda: node.request("GET", "/api/v1/backup").status == 200)
    with closing(http.client.HTTPConnection("127.0.0.1", node.port, PATIENCE)) as stalled:
        stalled.request("GET", "/api/v1/backup")
        node.stop()
