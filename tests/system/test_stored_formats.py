"""What an earlier release stored opens whole. Each folder of stored/ has the databases of killed
nodes, as SQL, and is never made again."""
import json
import sqlite3
from contextlib import closing

import pytest

import ale_client
import hydra
from broker import Broker
from harness import ROOT, Node, json_lines, reserve_port, wait_until
from network import wait_for_events
from repository import documents
from services import keys, outcomes, script, seen, wait_for_requests


def releases_with(file):
    folders = sorted(path.parent for path in (ROOT / "tests/system/stored").glob(f"*/{file}"))
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name)


def restore(node, dump, *changes):
    node.data.mkdir()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db:
        db.executescript("\n".join([dump.read_text(encoding="utf-8"), *changes]))


@releases_with("ebbtide.sql")
def test_events_ids_subscriptions_and_rule_state_carry_on(stored, tmp_path, cleanup, new_receiver):
    node = cleanup.enter_context(closing(Node(
        tmp_path, "--rules", stored / "rules.ebb", "--lateness", "100ms",
        "--id-window", "forever")))
    restore(node, stored / "ebbtide.sql")
    events = json_lines((stored / "events.jsonl").read_bytes())
    assert node.start().history()[:len(events)] == events
    assert "rules" not in node.log

    retry = {"topic": "out", "tag": "007", "n": 1, "id": "r1", "time": 1000}
    assert node.publish(retry)["duplicates"] == 1
    [unread] = json_lines(node.command("sub", "out", "--name", "reader", "--count", 1,
                                       "--json").stdout)
    assert unread["parts"]["n"] == 2

    node.publish([{"topic": "in", "tag": "007"}, {"topic": "in", "tag": 8121069193333309404},
                  {"topic": "temp", "source": "s", "T": 4}])
    assert [pair["parts"]["n"] for pair in node.history("pair")] == [1, 2]
    wait_until(lambda: [each["parts"]["sum"] for each in node.history("total")] == [1.5, 3.5, 7.5])

    pager = new_receiver(hydra.subscriber).start()
    [hid] = hydra.nm(node, "getHIDsbyDescription", "pager")
    hydra.nm(node, "renewHIDEndpoint", "0", hid, pager.url)
    wait_until(lambda: [page.topic for page in hydra.notifications(pager)]
               == ["temp", "temp", "pair", "pair", "temp"])


@releases_with("gateway.sql")
def test_a_network_its_backlog_specs_and_broker_sessions_carry_on(stored, tmp_path, cleanup):
    address = f"tcp://127.0.0.1:{cleanup.enter_context(reserve_port()).getsockname()[1]}"
    broker = cleanup.enter_context(closing(Broker(tmp_path / "broker"))).start()
    broker.publish("door", "open", "-r")
    (tmp_path / "node.conf").write_text(f'mqtt farm {{ url = "{broker.url}/door" }}')
    options = {"central": ["--overlay", address, "--rules", stored / "rules.ebb"],
               "gateway": ["--config", tmp_path / "node.conf"]}
    central, gateway = nodes = [cleanup.enter_context(closing(Node(tmp_path / name, *args)))
                                for name, args in options.items()]
    for name, node in zip(options, nodes):
        restore(node, stored / f"{name}.sql",
                f"UPDATE overlay_ties SET address = '{address}' WHERE standing = 0;")
        (node.data / "node.key").touch(0o600)
        (node.data / "node.key").write_bytes((stored / f"{name}.key").read_bytes())

    assert [event["parts"]["n"] for event in central.start().history("out")] == [1]
    assert "rules" not in central.log
    assert len(hydra.nm(central, "getHIDsbyDescription", "sensor")) == 1
    assert "portal" in "".join(ale_client.call(central, "GetECSpecNames").itertext())
    gateway.start().publish([{"topic": "in", "tag": "a"}, {"topic": "in", "tag": "b"}])
    assert [pair["parts"]["n"] for pair in wait_for_events(central, "pair", 2)] == [1, 2]
    assert central.history("out") == [{**event, "stored": above["stored"]} for event, above
                                      in zip(gateway.history("out"), central.history("out"))]
    wait_until(lambda: gateway.status()["mqtt_repeated"] == 1)
    assert len(gateway.history("door")) == 1


@releases_with("business.sql")
def test_classes_documents_tokens_calls_and_flows_carry_on(stored, tmp_path, cleanup,
                                                           new_receiver):
    known = json.loads((stored / "known.json").read_text())
    erp, siren = new_receiver(script(block=[(409, b"")])).start(), new_receiver().start()
    node = cleanup.enter_context(closing(Node(
        tmp_path, "--service", f"erp={erp.url}", "--service", f"siren={siren.url}",
        "--lateness", "100ms")))
    restore(node, stored / "business.sql")
    assert node.start().request("GET", "/api/v1/events").status == 401
    node.token = known["admin"]
    assert node.history() == json_lines((stored / "events.jsonl").read_bytes())
    assert "rules" not in node.log

    outcomes(node, "$flow/hold/failed")
    assert seen(erp) == [("block", {"ticket": 41}), ("release", {"ticket": 41})]
    assert [request.json() for request in wait_for_requests(siren, 1)] == [{"at": "Kitchen"}]
    assert {"erp": keys(erp)[0], "siren": keys(siren)[0]} == known["keys"]

    logger = node.using(known["logger"])
    assert logger.request("POST", "/api/v1/events", {"topic": "door/1"}).status == 403
    logger.publish({"topic": "fridge/8/temp", "T": 2})
    assert outcomes(node, "total", 2) == [{"sum": 70}, {"sum": 72}]
    unread = node.command("sub", "--class", "TemperatureEvent", "--name", "reader", "--count", 2,
                          "--json")
    assert [event.get("flags") for event in json_lines(unread.stdout)] == [["out-of-range"], None]

    assert documents(node)["site.ebb"] == (2, "running", "push")
    node.command("rules", "rollback", "site.ebb")
    assert "T > 20" in node.command("rules", "show", "warm").stdout
