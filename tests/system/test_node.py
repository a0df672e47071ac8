"""Starting, stopping, configuring and asking a node; and what an acknowledgement is worth."""
import http.client
import itertools
import json
import os
import re
import resource
import signal
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from harness import ROOT, Node, ebbtide, json_lines, reserve_port, wait_until


def run(tmp_path, *args, status=1):
    return ebbtide("run", "--data", tmp_path / "data", "--listen", "127.0.0.1:0", *args,
                   status=status).stderr


def test_a_second_node_on_the_same_folder_is_refused(node):
    assert "already in use" in run(node.folder)
    assert node.publish({"topic": "a"})["accepted"] == 1


def test_a_taken_port_is_named(node, tmp_path):
    assert "--listen" in run(tmp_path, "--listen", f"127.0.0.1:{node.port}")


def test_a_newer_or_foreign_database_is_refused_untouched(node, tmp_path):
    node.stop()
    (tmp_path / "data").mkdir()
    for folder, change, cause in [
            (node.folder, "UPDATE schema_versions SET version = 99", "newer Ebbtide"),
            (tmp_path, "CREATE TABLE mine (a)", "not an Ebbtide database")]:
        path = folder / "data" / "ebbtide.db"
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(change)
        before = path.read_bytes()
        assert cause in run(folder)
        assert path.read_bytes() == before


def test_a_restored_backup_repeats_no_id(node):
    node.publish({"topic": "a"})
    node.stop()
    backup = (node.data / "ebbtide.db").read_bytes()
    node.start().publish({"topic": "a"})
    lost = node.history()[1]["id"]
    node.stop()
    (node.data / "ebbtide.db").write_bytes(backup)
    node.start().publish({"topic": "a"})
    assert node.history()[1]["id"] != lost


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_every_acknowledged_batch_is_whole_after_the_process_ends(node, ending):
    acknowledged = []

    def publish(publisher):
        for number in itertools.islice(itertools.count(), 100_000):
            name = f"{publisher}.{number}"
            try:
                if node.request("POST", "/api/v1/events",
                                [{"topic": "a", "source": name}] * 20).status == 200:
                    acknowledged.append(name)
            except (OSError, http.client.HTTPException):
                return

    for turn in range(4):
        publishers = [threading.Thread(target=publish, args=(f"{turn}.{n}",)) for n in range(4)]
        goal = len(acknowledged) + 30
        for publisher in publishers:
            publisher.start()
        wait_until(lambda: len(acknowledged) >= goal)
        getattr(node, ending)()
        for publisher in publishers:
            publisher.join()
        node.start()
    counts = dict(node.sql("SELECT source, count(*) FROM events GROUP BY source"))
    assert set(counts.values()) == {20} and counts.keys() >= set(acknowledged)


def test_the_log_is_synced_between_its_last_write_and_the_acknowledgement(tmp_path):
    trace = tmp_path / "trace"
    tracer = ["strace", "-f", "-y", "-s", "400", "-o", trace, "-e",
              "trace=pwrite64,fsync,fdatasync,writev"]
    if subprocess.run([*tracer, "true"]).returncode != 0:
        pytest.skip("this host does not allow tracing")
    node = Node(tmp_path).start(["env", "ASAN_OPTIONS=detect_leaks=0", *tracer])
    with closing(node), open(f"/proc/{node.process.pid}/task/{node.process.pid}/children") as child:
        traced = int(child.read())
        try:
            for _ in range(5):
                node.publish({"topic": "a"})
        finally:
            os.kill(traced, signal.SIGTERM)
            node.process.wait()
            node.process = None
    steps = ""
    for line in trace.read_text().splitlines():
        steps += ("w" if re.search(r"pwrite64\(\d+<.*-wal>", line) else
                  "s" if re.search(r"sync(\(.*\)| resumed.*) += 0", line) else
                  "A" if "accepted" in line else "")
    assert len(re.findall("ws+A", steps)) == steps.count("A") == 5


def test_running_out_of_descriptors_only_delays_new_clients(node):
    limits = resource.prlimit(node.process.pid, resource.RLIMIT_NOFILE)
    node.publish({"topic": "a"})
    resource.prlimit(node.process.pid, resource.RLIMIT_NOFILE, (48, limits[1]))
    crowd = [socket.create_connection(("127.0.0.1", node.port)) for _ in range(80)]
    wait_until(lambda: len(os.listdir(f"/proc/{node.process.pid}/fd")) == 48)
    for connection in crowd:
        connection.close()
    assert node.publish({"topic": "a"})["accepted"] == 1
    assert len(node.log.splitlines()) == 1


def test_a_configuration_file_as_windows_saves_it(start_node, tmp_path):
    (tmp_path / "alarms.ebb").write_text('rule r when e: "a" () then emit "b" () end')
    (tmp_path / "node.conf").write_bytes(
        b'\xef\xbb\xbf# The cold room\r\nname = "cold-room"\r\nquota = 100MB\r\nrole = gateway\r\n'
        b'rules = {"alarms.ebb"}\r\nlateness = {2s, "slow/#=1h"}\r\n')
    node = start_node("--config", tmp_path / "node.conf", "--role", "fusion")
    status = node.status()
    assert (status["name"], status["role"], status["quota_bytes"]) == ("cold-room", "fusion",
                                                                       100 * 1024 * 1024)
    node.publish({"topic": "a"})
    [derived] = node.history("b")
    assert derived["id"].startswith("cold-room.")
    ten_minutes_ago = node.sql("SELECT max(time) FROM log")[0][0] - 600_000
    assert [node.publish({"topic": topic, "time": ten_minutes_ago})["late"]
            for topic in ("slow/x", "fast")] == [0, 1]


def test_wrong_settings_name_their_place(tmp_path):
    config = tmp_path / "node.conf"
    config.write_text("name = a\nqouta = 1GiB\n")
    assert re.search(r"node.conf:2: .*qouta", run(tmp_path, "--config", config, status=2))
    for args, cause in [(["--quota", "lots"], "not a size"), (["--name", "a b"], "letters"),
                        (["--lateness", "5"], "not a duration"), (["--role", "x"], "central"),
                        (["--qouta", "1G"], 'did you mean "quota"'),
                        (["--quota"], "needs a value")]:
        assert cause in run(tmp_path, *args, status=2)
    assert "none.ebb" in run(tmp_path, "--rules", tmp_path / "none.ebb")


def test_commands_keep_to_their_exit_statuses(node):
    assert "history" in ebbtide("--help").stdout
    assert "Usage" in ebbtide(status=2).stderr
    assert 'did you mean "history"' in ebbtide("histroy", status=2).stderr
    assert "KEY=VALUE" in node.command("pub", "a", "T", status=2).stderr
    assert "reserved" in node.command("pub", "$node/up", status=1).stderr
    with reserve_port() as closed:
        url = "http://127.0.0.1:%d" % closed.getsockname()[1]
        assert "ebbtide run" in ebbtide("status", "--url", url, status=1).stderr
    found = ebbtide("status", "--json", env={**os.environ, "EBBTIDE_URL": node.url + "/"})
    assert json.loads(found.stdout)["state"] == "ok"


def test_pub_keeps_each_value_as_typed(node):
    done = node.command("pub", "a/b", "T=8.40", "id=r1", "tag=007", "note=a=b c", "source=s",
                        "time=2026-03-01T10:00:00Z")
    assert done.stdout == "" and "1 late" in done.stderr and "rules backtest" in done.stderr
    assert node.sql("SELECT time, source, parts FROM events") == [
        ("2026-03-01T10:00:00.000Z", "s", '{"T":8.40,"tag":"007","note":"a=b c"}')]


def test_pub_of_a_file_stores_all_of_it_or_nothing(node, tmp_path):
    path = tmp_path / "readings.jsonl"
    lines = "".join(f'{{"n":{n},"time":"2026-03-01 10:00"}}\r\n' for n in range(2500))
    path.write_text(lines + '{"n":}\n')
    refusal = node.command("pub", "--file", path, "--topic", "a", status=1).stderr
    assert "readings.jsonl: line 2501" in refusal and node.history() == []
    assert "--topic" in node.command("pub", "--file", path, status=1).stderr
    path.write_text(lines)
    done = node.command("pub", "--file", path, "--topic", "a", "--source", "s", "--json")
    assert json.loads(done.stdout) == {"accepted": 2500, "duplicates": 0, "late": 2500}
    assert [(e["source"], e["parts"]["n"]) for e in node.history()] == [("s", n)
                                                                        for n in range(2500)]


def test_pub_of_a_pipe_says_how_far_it_came(node):
    done = node.command("pub", "--file", "-", input='{"topic":"a"}\nnonsense\n', status=1)
    assert "1 accepted" in done.stderr and "line 2" in done.stderr and len(node.history()) == 1


def test_hid_commands(node, new_receiver):
    url = new_receiver().url
    hid = node.command("hid", "create", "Cold room #1", url).stdout.strip()
    [found] = json_lines(node.command("hid", "find", "Cold*", "--json").stdout)
    assert (found["hid"], found["description"], found["endpoint"]) == (hid, "Cold room #1", url)
    assert "EventManager:" in node.command("hid", "find", "(SID==EventManagerPort)").stdout
    assert hid in node.command("hid", "list").stdout
    node.command("hid", "remove", hid)
    assert hid in node.command("hid", "remove", hid, status=1).stderr
    assert "No HID" in node.command("hid", "find", "Cold*").stderr


def test_status_and_metrics_count_the_same(node):
    node.publish([{"topic": "a", "id": 1}] * 3)
    assert re.search(r"duplicate events +2\n", node.command("status").stdout)
    metrics = node.get("/metrics").text.splitlines()
    assert {"ebbtide_events 1", "ebbtide_duplicate_events_total 2"} <= set(metrics)


def test_the_openapi_file_describes_exactly_the_json_routes(node):
    paths = node.get("/api/v1/openapi.json").json()["paths"]
    described = {(method.upper(), re.sub("{.*}", "*", path))
                 for path in paths for method in paths[path].keys() - {"parameters"}}
    routes = (ROOT / "node/http/routes.c").read_text()
    assert described == set(re.findall(r'{"(\w+)", "(/api/[^"]*|/healthz|/metrics)"', routes))
