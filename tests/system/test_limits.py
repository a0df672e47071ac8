"""The stated limits of a node. Each is tried at its value, one above, and far above. Those of one
event are in test_publish.py."""
import select
import sqlite3
import subprocess
from contextlib import closing
from itertools import count

import ale_client as ale
import hydra
import pytest
from broker import Broker
from capped import KIB, MIB, caps, many
from harness import wait_until
from network import wait_for_events
from preloads import SystemClock, preloading

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.fixture
def node(start_node):
    return start_node(wrapper=caps())


def post(node, route, body):
    return node.request("POST", f"/api/v1/{route}", body)


def soap(node, path, body):
    return node.request("POST", path, body, {"Content-Type": "text/xml"})


def nm(node, *call):
    return soap(node, hydra.NM_PATH, hydra.request(*call, namespace=hydra.NM_NAMESPACE))


def with_header(node, header):
    return soap(node, hydra.EM_PATH, hydra.request("getSubscriptions").replace(
        b"<e:Body>", f"<e:Header>{header}</e:Header><e:Body>".encode()))


def define(node, name, boundary=ale.ON_STOP, reports=ale.report()):
    return soap(node, ale.PATH, ale.envelope(
        "Define", f"<specName>{name}</specName>{ale.spec(boundary, reports)}"))


def report(name, output=""):
    return (f'<reportSpec reportName="{name}"><reportSet set="CURRENT"/>'
            f'<output includeCount="true">{output}</output></reportSpec>')


def fields(number):
    field = "<field><fieldspec><fieldname>epc</fieldname></fieldspec><name>f#</name></field>"
    return f"<extension><fieldList>{many(field, number)}</fieldList></extension>"


def trigger(length):
    return f"<stopTrigger>{'urn:ebbtide:trigger:topic:'.ljust(length, 't')}</stopTrigger>"


def documents(number):
    return {"documents": [{"name": f"{i}.ebb", "text": ""} for i in range(number)]}


# The request for a size; the limit; a size far above; what the refusal says.
REQUESTS = {
    "events": (lambda node, n: post(node, "events", '{"topic":"a"}\n' * n), 250_000, 1_100_000,
               "250000 events"),
    "id": (lambda node, n: post(node, "events", {"topic": "a", "id": "i" * n}), 1024, MIB, "1024"),
    "filter": (lambda node, n: node.request("GET", "/api/v1/events?topic=" + "t" * n), 1024,
               60_000, "1024"),
    "parameters": (lambda node, n: post(node, "sql", '{"query":"SELECT 1"}'.ljust(n)), 64 * KIB,
                   15 * MIB, "64 KiB"),
    "subscriber": (lambda node, n: post(node, "subscriptions", {
        "topic": "a", "url": f"http://{node.dead_address}/".ljust(n, "p")}), 2048, 60_000, "2048"),
    "documents": (lambda node, n: post(node, "documents", documents(n)), 4096, 20_000, "4096"),
    "document": (lambda node, n: post(node, "documents", {"documents": [
        {"name": "a.ebb", "text": "#" * n}]}), 16 * MIB, 30 * MIB, "16 MiB"),
    "brokers of Kafka": (lambda node, n: post(node, "subscriptions", {
        "topic": "a", "url": f"kafka://{','.join([node.dead_address] * n)}/t"}), 16, 100,
                         "16 at most"),
    "backtest": (lambda node, n: post(node, "backtest", {**documents(1), "limit": n}), 10_000,
                 10 ** 15, "at most 10000"),
    "regular expression": (lambda node, n: soap(node, hydra.EM_PATH, hydra.request(
        "subscribeWithDescription", "t" * n, "pump")), 1024, 15 * MIB, "1024"),
    "description": (lambda node, n: nm(node, "createHIDwDesc", "d" * n, "e"), 1024, 15 * MIB,
                    "1024"),
    "endpoint": (lambda node, n: nm(node, "createHIDwDesc", "d", "e" * n), 2048, 15 * MIB, "2048"),
    "query": (lambda node, n: nm(node, "getHIDByAttributes", "", "", f"(k=={'v' * (n - 5)})", 0, 1),
              4096, 15 * MIB, "4096"),
    "attributes": (lambda node, n: nm(node, "createCryptoHID", hydra.properties(
        PID="p", **{f"k{i}": "" for i in range(n - 1)}), "e"), 64, 600, "64 attributes"),
    "XML name": (lambda node, n: with_header(node, f"<{'n' * n}/>"), 255, 15 * MIB, "255 bytes"),
    "XML attribute": (lambda node, n: with_header(node, f"<h a='{'v' * n}'/>"), 1000, 15 * MIB,
                      "1000 bytes"),
    "XML attributes": (lambda node, n: with_header(node, "<h " + many("a#=''", n - 2) + "/>"), 128,
                       400_000, "128 attributes"),
    "XML elements": (lambda node, n: with_header(node, "<h/>" * (n - 7)), 500_000, 3_000_000,
                     "500000 elements"),
    "spec's name": (lambda node, n: define(node, "n" * n), 256, 15 * MIB, "256 bytes"),
    "reports": (lambda node, n: define(node, n, reports=many(report("r#"), n)), 64, 1000,
                "limit is 64"),
    "fields": (lambda node, n: define(node, n, reports=report("r", fields(n))), 16, 1000,
               "limit is 16"),
    "trigger": (lambda node, n: define(node, n, trigger(n)), 1024, 100_000, "1024 bytes"),
}

# As above, but a request cannot easily have exactly so much.
ROUGHLY = {
    "decoded events": (lambda node, n: post(node, "events", (
        f'{{"topic":"a","{"k" * 10_000}":{{' + many('"#":0', 100, ",") + "}}\n") * n), 120, 1400,
        "128 MiB"),
    "documents for a role": (lambda node, n: post(node, "documents?to=gateway", {"documents": [
        {"name": f"{i}.ebb", "text": "#" * (n // 2)} for i in range(2)]}), 16 * MIB - 4 * KIB,
                             30 * MIB, "16 MiB together"),
    "headers": (lambda node, n: node.request("GET", "/healthz", headers={"X": "x" * n}), 63 * KIB,
                200 * KIB, "64 KiB"),
    "result": (lambda node, n: post(node, "sql", {"query": (
        f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {n}) "
        "SELECT hex(zeroblob(524288)) FROM n")}), 63, 10 ** 9, "64 MiB"),
    "spec": (lambda node, n: soap(node, ale.PATH, ale.envelope(
        "Define", f"<specName>{n}</specName>" + ale.spec(
            ale.ON_STOP, readers=[f"{i:069}" for i in range(n // 100)]))), 127 * KIB, 15 * MIB,
        "131072"),
}


def stored(node):
    tables = "events", "subscriptions", "hids", "hid_certificates", "ale_specs"
    return ([node.sql(f"SELECT count(*) FROM {table}") for table in tables],
            node.get("/api/v1/documents").json())


@pytest.mark.parametrize("name", [*REQUESTS, *ROUGHLY])
def test_a_request_at_the_limit_is_served_and_one_above_changes_nothing(start_node, network,
                                                                        dead_address, name):
    send, limit, far, cause = {**REQUESTS, **ROUGHLY}[name]
    if name.startswith("document"):
        node = network.add("root", "--max-body", "32MiB", wrapper=caps())
    else:
        node = start_node(wrapper=caps())
    node.dead_address = dead_address
    before = stored(node)
    for size in (limit + 1, far) if name in REQUESTS else (far,):
        reply = send(node, size)
        assert reply.status in (400, 413, 500) and cause in reply.text, reply.text[:2000]
        assert len(reply.body) < 4 * KIB and stored(node) == before
    reply = send(node, limit)
    assert reply.status in (200, 201), reply.text


def multiply(node, table, unique, number):
    """Copies a table's one row until there are `number`, which spares as many commits."""
    node.stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "id"]
        values = [f"{name} || i" if name == unique else name for name in columns]
        db.execute(f"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                   f"INSERT INTO {table} ({','.join(columns)}) SELECT {','.join(values)} "
                   f"FROM n, {table}", [number])
    node.start(caps())


# A request that adds one with a given name; its table and the column that must differ; the limit.
COLLECTIONS = {
    "subscriptions": (lambda node, name: soap(node, hydra.EM_PATH, hydra.request(
        "subscribeWithDescription", name, "pump")), "subscriptions", "topic", 10_000),
    "tokens": (lambda node, name: post(node, "tokens", {"name": name, "admin": True}), "tokens",
               "name", 10_000),
    "invitations": (lambda node, name: post(node, "invitations", {}), "overlay_invitations",
                    "guest_key", 10_000),
    "ECSpecs": (define, "ale_specs", "name", 1000),
}


@pytest.mark.parametrize("kind", COLLECTIONS)
def test_the_last_that_fits_is_added_and_the_next_is_refused(network, kind):
    add, table, unique, limit = COLLECTIONS[kind]
    node = network.add("root")
    if kind == "tokens":
        node.guard()
    else:
        assert add(node, "first").status in (200, 201)
    multiply(node, table, unique, limit - 1)
    assert add(node, "last").status in (200, 201)
    assert f"limit of {limit} {kind}" in add(node, "extra").text
    assert node.sql(f"SELECT count(*) FROM {table}") == [(limit,)]


def test_the_filters_of_a_right_are_limited(node):
    def create(size):
        return post(node, "tokens", {"name": "t", "publish": ["t" * 1000] * 8 + ["u" * size]})

    node.guard()
    for size in 185, 1000:
        assert "8 KiB" in create(size).json()["detail"]
    assert create(184).status == 201


def test_csv_has_a_limited_number_of_columns(node):
    def publish(first, number):
        node.publish({"topic": "a", **{f"k{i}": 1 for i in range(first, first + number)}})
        return node.request("GET", "/api/v1/events?format=csv")

    assert [publish(first, 1024).status for first in range(0, 4096, 1024)] == [200] * 4
    assert "4096 different parts" in publish(4096, 1).json()["detail"]


def test_a_page_of_history_ends_early_and_the_next_has_the_rest(node):
    for _ in range(2):
        node.publish([{"topic": "a", "v": "x" * 1_000_000}] * 10)
    page = node.get("/api/v1/events")
    rest = node.get(page.headers["Link"].split(">")[0].lstrip("<").removeprefix(node.url))
    assert 15 * MIB < len(page.body) < 17 * MIB and len(page.lines() + rest.lines()) == 20


def test_the_path_of_a_tunnelled_request_is_limited(node, start_node):
    hid = hydra.nm(node, "createHIDwDesc", "device", start_node().url)

    def get(length):
        return node.request("GET", f"/SOAPTunneling/0/{hid}" + "/healthz".rjust(length, "/"))

    assert get(16 * KIB).status == 404
    for length in 16 * KIB + 1, 60_000:
        assert "the limit is 16384" in get(length).text


def test_a_brokers_message_past_the_limit_is_counted_and_the_next_is_read(start_node, tmp_path,
                                                                          cleanup):
    broker = cleanup.enter_context(closing(Broker(tmp_path / "broker"))).start()
    node = start_node("--mqtt", broker.url + "/a", wrapper=caps())
    wait_until(lambda: node.status()[broker.name] == "connected")
    for number, size in enumerate([16 * MIB, 16 * MIB + 1, 60 * MIB, 10]):
        broker.publish("a", f'{{"n":{number}}}'.ljust(size))
    assert [event["parts"]["n"] for event in wait_for_events(node, "a", 2)] == [0, 3]
    wait_until(lambda: node.status()["mqtt_messages"] == 4, "the messages to be counted")
    assert node.status()["mqtt_unreadable"] == 2 and "limit of 16 MiB" in node.log


def send_until_busy(node, cleanup, route, body):
    """Gives the connections that still wait, and the first 503. A query may time out meanwhile."""
    waiting = {}
    for _ in range(1000):
        one = cleanup.enter_context(closing(node.connect()))
        one.request("POST", f"/api/v1/{route}", body, {"Content-Type": "application/json"})
        waiting[one.sock] = one
        node.get("/healthz")
        for answered in select.select(list(waiting), [], [], 0)[0]:
            if (reply := waiting.pop(answered).getresponse()).status == 503:
                return list(waiting.values()), reply
            assert reply.status == 413
    pytest.fail("no request was refused")


def test_requests_wait_for_a_hung_disk_up_to_a_limit(node, cleanup, tmp_path):
    tracer = cleanup.enter_context(subprocess.Popen(
        ["strace", "-f", "-o", tmp_path / "trace", "-p", str(node.process.pid), "-e",
         "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:delay_enter=600s"],
        stderr=subprocess.PIPE))
    cleanup.callback(tracer.terminate)
    assert b"attached" in tracer.stderr.readline()
    waiting, refusal = send_until_busy(node, cleanup, "events",
                                       f'{{"topic":"a","v":"{"x" * 1_000_000}"}}')
    assert b"64 MiB are waiting" in refusal.read()
    tracer.terminate()
    stored_events = [one.getresponse().status for one in waiting].count(200)
    assert stored_events >= 32
    assert node.sql("SELECT count(*) FROM events") == [(stored_events,)]


def test_queries_wait_for_busy_readers_up_to_a_limit(start_node, cleanup):
    """The readers' time is not capped, since they spin until the test ends."""
    node = start_node(wrapper=caps(seconds=200))
    body = f'{{"query":"{ENDLESS}"}}'.ljust(64 * KIB)
    waiting, refusal = send_until_busy(node, cleanup, "sql", body)
    assert b"too many queries" in refusal.read()
    assert 30 * MIB < len(waiting) * len(body) < 48 * MIB
    assert node.publish({"topic": "a"})["accepted"] == 1


@pytest.fixture
def hurried(start_node, tmp_path):
    """A node, and a function that moves all its clocks so many seconds past its start."""
    clock = SystemClock(tmp_path / "clock", 0)
    clock.environment.remove("FAKETIME_DONT_FAKE_MONOTONIC=1")
    return start_node(wrapper=preloading(clock)), clock.set


def test_a_query_ends_at_its_time_limit(hurried):
    node, move_to = hurried
    query, seconds = ale.in_background(post, node, "sql", {"query": ENDLESS}), count(5, 5)
    wait_until(lambda: move_to(next(seconds)) or query.done())
    assert "limit of 30 seconds" in query.result().json()["detail"]


def test_an_idle_connection_is_closed_after_five_minutes(hurried, cleanup):
    node, move_to = hurried
    idle = cleanup.enter_context(closing(node.connect()))
    idle.request("GET", "/healthz")
    idle.getresponse().read()
    node.get("/healthz")  # By now it has begun to time the other.
    move_to(200)
    node.get("/healthz")
    node.get("/healthz")
    assert select.select([idle.sock], [], [], 0)[0] == []
    move_to(400)
    assert idle.sock.recv(1) == b""
