"""Reading from and delivering to a real Mosquitto."""
import base64
import json
import random
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress
from datetime import datetime
from itertools import count

import pytest

from broker import Broker
from harness import ebbtide, wait_until
from network import Link, wait_for_events

PERSISTENT = "allow_anonymous true", "persistence true"


@pytest.fixture
def new_broker(tmp_path, cleanup):
    numbers = count()
    return lambda *settings: cleanup.enter_context(
        closing(Broker(tmp_path / f"broker{next(numbers)}", *settings)))


@pytest.fixture
def broker(new_broker):
    return new_broker().start()


@pytest.fixture
def configured(start_node, tmp_path):
    def start(text, *args, **options):
        (tmp_path / "node.conf").write_text(text)
        return start_node("--config", tmp_path / "node.conf", *args, **options)

    return start


def connected(node):
    def states():
        return [state for name, state in node.status().items() if name.startswith("mqtt-")]

    wait_until(lambda: set(states()) == {"connected"}, "the node to connect")
    return node


def numbered(numbers):
    return (json.dumps({"n": n}) for n in numbers)


def numbers_in(node):
    return [n for n, in node.sql("SELECT parts ->> 'n' FROM events WHERE topic NOT LIKE '$%'")]


def test_each_kind_of_payload_becomes_an_event(start_node, broker):
    node = connected(start_node("--mqtt", broker.url + "/#"))
    binary = bytes(range(256))
    cases = [
        ('{"T":4.50,"update":{"state":"idle"},"id":"0x00158d","topic":"x","parts":{"a":1}}',
         {"T": 4.5, "update.state": "idle", "id": "0x00158d", "topic": "x", "parts.a": 1}),
        ('\ufeff {"rx":[{"rssi":-35}],"tag":8121069193333309404}\r\n',
         {"rx": [{"rssi": -35}], "tag": 8121069193333309404}),
        (b'{"T":1}\0', {"T": 1}), ('{"time":86400,"end":"soon"}', {"time": 86400, "end": "soon"}),
        ("21.5\n", {"value": 21.5}), ("007", {"value": "007"}), ("ON", {"value": "ON"}),
        ("[warn] °C high", {"value": "[warn] °C high"}), ('"quoted"', {"value": "quoted"}),
        ('"a","b":1', {"value": '"a","b":1'}), ("true", {"value": True}),
        ("[1,2]", {"value": [1, 2]}), ("", {}),
        (binary, {"value": base64.b64encode(binary).decode(), "encoding": "base64"})]
    for payload, _ in cases:
        broker.publish("dev/7", payload)
    events = wait_for_events(node, "dev/7", len(cases))
    assert [event.get("parts", {}) for event in events] == [parts for _, parts in cases]
    assert "4.50" in node.get("/api/v1/events?limit=1").text

    broker.publish("many", '[{"n":1,"time":"2026-03-01T10:00:00Z","source":"a"},{"n":2}]')
    broker.publish("senml", '[{"bn":"urn:dev:1:","bt":1.7e9,"n":"T","u":"Cel","v":23.1},'
                            '{"n":"H","t":5,"v":40}]')
    records = wait_for_events(node, "senml", 2)
    assert [(event["source"], event["time"], event["parts"]["v"]) for event in records] == [
        ("urn:dev:1:T", "2023-11-14T22:13:20.000Z", 23.1),
        ("urn:dev:1:H", "2023-11-14T22:13:25.000Z", 40)]
    first, second = node.history("many")
    assert (first["time"], first["source"], first["parts"], second["parts"]) == (
        "2026-03-01T10:00:00.000Z", "a", {"n": 1}, {"n": 2})


def test_the_configuration_says_where_time_source_and_id_are(configured, broker):
    node = connected(configured(f"""
        mqtt tasmota {{
            url = "{broker.url}"
            topics = {{"tele/+/SENSOR"}}
            time = Time  zone = "+07:00"  source = "level:2"
        }}
        mqtt things {{
            url = "{broker.url}/v3/+/devices/+/up"
            time = uplink_message.received_at  source = "level:-2"  id = uplink_message.f_cnt
        }}"""))
    broker.publish("tele/pump/SENSOR", '{"Time":"2020-06-02 21:05:00","DS18B20":{"T":4}}')
    broker.publish("tele/pump/SENSOR", '{"Time":"yesterday"}')
    uplink = '{"uplink_message":{"f_cnt":%d,"received_at":"2026-03-01T10:00:00.123456789Z"}}'
    for frame in 1, 1, 2:
        broker.publish("v3/farm/devices/silo/up", uplink % frame)
    timed, untimed = wait_for_events(node, "tele/#", 2)
    assert (timed["time"], timed["source"]) == ("2020-06-02T14:05:00.000Z", "pump")
    assert untimed["parts"] == {"Time": "yesterday"} and untimed["time"] > timed["time"]
    wait_until(lambda: node.status()["mqtt_messages"] == 5)
    assert [(event["time"], event["source"]) for event in node.history("v3/%23")] == [
        ("2026-03-01T10:00:00.123Z", "silo")] * 2
    assert node.status()["mqtt_untimed"] == 1


def test_scenario_10_unreadable_payloads_are_counted_and_sampled(start_node, broker):
    node = connected(start_node("--mqtt", broker.url + "/dev/%23"))
    broker.publish_lines("dev/1", ['{"T": 4,'] * 1997 + ['[{"n":1},{"n":', '{"a":"\\u0000"}'])
    broker.publish("dev/1", b"\xff" * 1000000)
    broker.publish("dev/1", '{"T":4}')
    assert [event["parts"] for event in wait_for_events(node, "#", 1)] == [{"T": 4}]
    wait_until(lambda: "ebbtide_mqtt_unreadable_total 2000" in node.get("/metrics").text)
    samples = node.history("$node/unreadable")
    assert len(samples) < 10 and node.log.count("cannot read a message") == len(samples)
    assert (samples[0]["parts"]["mqtt_topic"], samples[0]["parts"]["payload"]) == (
        "dev/1", '{"T": 4,')


def test_nothing_is_acknowledged_before_its_commit(start_node, broker):
    node = connected(start_node("--mqtt", broker.url + "/#"))
    node.stop()
    broker.publish_lines("a", numbered(range(20000)))
    chance, kills = random.Random(2), 0
    while (len(set(numbers_in(node.start()))) < 15000 or kills == 0) and kills < 8:
        stored = node.status()["events"]
        wait_until(lambda: node.status()["events"] > stored or
                   node.status()[broker.name] == "connected")
        time.sleep(chance.random() / 100)
        node.kill()
        kills += 1
    connected(node)
    wait_until(lambda: set(numbers_in(node)) == set(range(20000)), "every message")
    assert list(dict.fromkeys(numbers_in(node))) == list(range(20000))


def test_a_full_node_leaves_messages_with_the_broker(start_node, broker, new_receiver):
    node = connected(start_node("--mqtt", broker.url + "/#", "--quota", "1MiB"))
    pager = new_receiver()
    node.subscribe("#", pager.url)
    broker.publish_lines("a", (json.dumps({"n": n, "filler": "x" * 1000}) for n in range(6000)))
    wait_until(lambda: "quota" in node.status()[broker.name])
    pager.start()
    wait_until(lambda: len(pager.events()) >= 6000)
    assert [event["parts"]["n"] for event in pager.events()] == list(range(6000))


def test_a_node_starts_without_its_broker_and_a_clean_stop_repeats_nothing(start_node, new_broker):
    broker = new_broker(*PERSISTENT)
    node = start_node("--mqtt", broker.url + "/a", "--mqtt", broker.url + "/b/+")
    wait_until(lambda: "refused" in node.status()[broker.name])
    broker.start()
    connected(node)
    broker.publish_lines("a", numbered(range(1000)))
    wait_for_events(node, "a", 1000)
    node.stop()
    broker.publish_lines("b/1", numbered(range(1000, 1500)))
    broker.stop()
    broker.start()
    connected(node.start())
    assert numbers_in(node) == list(range(1500))
    assert node.log.count("refused") == 1


def test_a_retained_message_is_an_event_once(start_node, broker):
    broker.publish("door", '{"n":1}', "-r")
    node = connected(start_node("--mqtt", broker.url + "/door"))
    node.kill()
    connected(node.start())
    broker.publish("door", '{"n":1}', "-r")  # Said again, so it is news.
    broker.publish("door", '{"n":2}', "-r")
    wait_for_events(node, "door", 3)
    node.stop()
    session, = node.sql("SELECT client_id FROM mqtt_sessions")[0]
    broker.client("mosquitto_sub", "-i", session, "-t", "other", "-E")  # Which ends the session.
    connected(node.start())
    assert "lost this node's session" in node.log and node.status()["mqtt_repeated"] == 1

    node.stop()
    node.args[1] = broker.url + "/window"
    connected(node.start())
    broker.publish("door", '{"n":3}')
    broker.publish("window", '{"n":4}')
    wait_for_events(node, "window", 1)
    assert numbers_in(node) == [1, 1, 2, 4]


def test_the_retained_topics_that_are_remembered_are_limited(start_node, broker):
    node = start_node("--mqtt", broker.url + "/in/#")
    connected(node).stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        db.executemany("INSERT INTO mqtt_retained VALUES (?, ?, 0)",
                       ((broker.name, f"old/{n}") for n in range(99_999)))
    broker.publish("long/" + "x" * 60_000, "1", "-r")
    for topic in "last", "extra":
        broker.publish(topic, "1", "-r")
    for topic in "long/#", "last", "extra":
        node.args += ["--mqtt", f"{broker.url}/{topic}"]
    wait_for_events(node.start(), "extra", 1)
    assert node.sql("SELECT substr(topic, 1, 9) FROM mqtt_retained WHERE digest") == [("last",)]


class SlowLink(Link):
    def _pass_on(self, source, sink, upwards):
        with suppress(OSError):
            while data := source.recv(1000):
                sink.sendall(data)
                time.sleep(0.02)


def test_a_message_may_take_longer_to_arrive_than_the_timeout(start_node, broker, cleanup):
    url = cleanup.enter_context(closing(SlowLink(broker.port))).address.replace("tcp", "mqtt")
    node = connected(start_node("--mqtt", url + "/a", "--delivery-timeout", "1s"))
    broker.publish("a", "x" * 150_000)
    wait_for_events(node, "a", 1)


def test_a_broker_that_falls_silent_is_given_up(start_node, broker, cleanup):
    link = cleanup.enter_context(closing(Link(broker.port)))
    node = connected(start_node("--mqtt", link.address.replace("tcp", "mqtt") + "/a",
                                "--delivery-timeout", "1s"))
    link.swallow()
    wait_until(lambda: "stopped answering" in node.log)
    link.mend()
    broker.publish("a", "1")
    wait_for_events(node, "a", 1)


def test_a_broker_that_grants_only_qos_0_is_warned_of(start_node, new_broker):
    broker = new_broker("allow_anonymous true", "max_qos 0").start()
    node = connected(start_node("--mqtt", broker.url + "/a"))
    assert "grants only QoS 0" in node.log
    broker.publish("a", "1")
    wait_for_events(node, "a", 1)


def test_the_brokers_that_are_delivered_to_are_limited(node, dead_address):
    for n in range(40):
        node.subscribe("#", f"mqtt://user{n}@{dead_address}")
    node.publish({"topic": "a"})
    wait_until(lambda: all("last_error" in row for row in node.subscriptions()))
    assert ["limit" in row["last_error"] for row in node.subscriptions()] == [
        n >= 32 for n in range(40)]


def test_rules_wait_for_a_broker_s_backlog(start_node, broker, cleanup):
    link = cleanup.enter_context(closing(Link(broker.port)))
    node = connected(start_node(
        "--mqtt", link.address.replace("tcp", "mqtt") + "/rfid/#", "--lateness", "200ms",
        "--grace", "1s", rules="""
        rule overdue when v: "rfid/van" and not "rfid/shop" (tag == v.tag, after[0s, 3s] v)
        then emit "alarm" (tag = v.tag) end
        rule timer when t: "start" and not "never" (after[0s, 3500ms] t) then emit "done" end"""))
    broker.publish("rfid/van", json.dumps([{"tag": tag} for tag in "ab"]))
    left = datetime.fromisoformat(wait_for_events(node, "rfid/van", 2)[0]["time"]).timestamp()
    link.swallow()
    node.publish({"topic": "start"})
    broker.publish_lines("rfid/other", numbered(range(5000)))
    broker.publish("rfid/shop", json.dumps({"tag": "a", "time": int(left * 1000) + 2900}))
    wait_for_events(node, "done", 1)
    assert "waits for the events of mqtt-" in node.command("rules", "explain", "overdue").stdout
    link.cut()
    link.mend()
    alarm, = wait_for_events(node, "alarm", 1)
    assert (alarm["parts"], alarm["flags"]) == ({"tag": "b"}, ["incomplete"])
    assert "flags" not in node.history("rfid/shop")[0]


def test_no_rule_waits_for_a_broker_that_is_no_longer_configured(start_node, broker):
    node = connected(start_node("--mqtt", broker.url + "/#", "--lateness", "0", rules="""
        rule count when w: "a" every 100ms then emit "count" end"""))
    node.stop()
    node.args = node.args[2:]
    node.start().publish({"topic": "a"})
    wait_for_events(node, "count", 1)


def test_a_broker_that_speaks_only_3_1_1_is_read(start_node, broker, cleanup):
    """A front for Mosquitto that refuses version 5 as older brokers do."""
    front = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

    def copy(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                sink.sendall(data)

    def serve():
        while (hello := (caller := front.accept()[0]).recv(4096)).partition(b"MQTT")[2][0] == 5:
            caller.sendall(bytes([0x20, 2, 0, 1]))
            caller.close()
        real = socket.create_connection(("127.0.0.1", broker.port))
        real.sendall(hello)
        threading.Thread(target=copy, args=(real, caller), daemon=True).start()
        copy(caller, real)

    threading.Thread(target=serve, daemon=True).start()
    node = connected(start_node("--mqtt", f"mqtt://127.0.0.1:{front.getsockname()[1]}/#"))
    broker.publish_lines("a", numbered(range(500)))
    wait_for_events(node, "a", 500)


def test_credentials_and_tls_are_checked(configured, start_node, new_broker, tmp_path):
    def run(*args):
        subprocess.run(args, check=True, capture_output=True, cwd=tmp_path)

    for name in "broker", "client":
        run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", f"{name}.key",
            "-out", f"{name}.pem", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1")
    run("mosquitto_passwd", "-c", "-b", "users", "node", "p@ss/word")
    (tmp_path / "secret").write_text("p@ss/word\r\n")
    plain = new_broker(f"password_file {tmp_path}/users").start()
    secure = new_broker(f"password_file {tmp_path}/users", f"certfile {tmp_path}/broker.pem",
                        f"keyfile {tmp_path}/broker.key", f"cafile {tmp_path}/client.pem",
                        "require_certificate true").start()
    url = secure.url.replace("mqtt", "mqtts")
    login = "username = node  password-file = secret  cert-file = client.pem  key-file = client.key"
    node = configured(f"""
        mqtt good {{ url = "{url}/in" {login} ca-file = broker.pem }}
        mqtt distrusted {{ url = "{url}/in" {login} }}
        mqtt misnamed {{ url = "mqtts://localhost:{secure.port}/in" {login} ca-file = broker.pem }}
        mqtt wrong {{ url = "{plain.url}/in" username = node password = guessed }}""")
    for name, state in [("good", "connected"), ("distrusted", "certificate"),
                        ("misnamed", "verif"), ("wrong", "Not authorized")]:
        wait_until(lambda: state in node.status()[f"mqtt-{name}"], f"{name} to say {state}")
    secure.publish_lines("in", numbered(range(3000)))
    assert len(wait_for_events(node, "in", 3000)) == 3000
    take = secure.watch("out")
    node.subscribe("out", url)  # The first section for that broker lends what it needs.
    node.publish({"topic": "out"})
    assert take(1)[0][0] == "out"
    assert "guessed" not in node.log + node.get("/api/v1/status").text
    connected(start_node("--mqtt", plain.url.replace("//", "//node:p%40ss%2Fword@") + "/in"))


def test_mistakes_in_the_settings_are_named(tmp_path, node):
    def refusal(*args):
        return ebbtide("run", "--data", tmp_path / "data", *args, status=2).stderr

    for url, cause in [("http://127.0.0.1/a", "mqtt://"), ("mqtt://127.0.0.1", "topic filter"),
                       ("mqtt://127.0.0.1:99999/a", "HOST"), ("mqtt://127.0.0.1/a/#/b", "#"),
                       ("mqtt://127.0.0.1/$SYS/#", "own"), ("mqtt://u:sec#ret@127.0.0.1/a", "%XX")]:
        assert cause in refusal("--mqtt", url) and "sec#ret" not in refusal("--mqtt", url)
    for keys, cause in [("", "url"), ('url = "mqtt://127.0.0.1" topic = a', "topic"),
                        ('url = "mqtt://127.0.0.1" source = "level:0"', "level:2"),
                        ('url = "mqtt://127.0.0.1" zone = Mars', "Mars"),
                        ('url = "mqtts://127.0.0.1" ca-file = none.pem', "none.pem"),
                        ('url = "mqtt://127.0.0.1" ca-file = node.conf', "mqtts://")]:
        (tmp_path / "node.conf").write_text(f"mqtt farm {{ {keys} }}")
        assert cause in refusal("--config", tmp_path / "node.conf")
    refused = node.request("POST", "/api/v1/subscriptions",
                           {"topic": "#", "url": "mqtt://127.0.0.1/#"})
    assert refused.status == 400 and "before each topic" in refused.text


def test_a_subscription_delivers_to_a_broker_across_an_outage(node, new_broker):
    broker = new_broker(*PERSISTENT).start()
    take = broker.watch("site/#")
    broker.stop()
    node.subscribe("alarm/#", broker.url + "/site")
    node.publish([{"topic": f"alarm/{n % 2}", "n": n} for n in range(2500)] + [{"topic": "other"}])
    wait_until(lambda: node.subscriptions()[0]["state"] == "retrying")
    assert (node.subscriptions()[0]["kind"], node.subscriptions()[0]["backlog"]) == ("mqtt", 2500)
    node.kill()
    node.start()
    broker.start()
    assert [(topic, json.loads(payload)) for topic, payload in take(2500)] == [
        ("site/" + event["topic"], event) for event in node.history("alarm/%23")]
    wait_until(lambda: node.subscriptions()[0]["delivered"] == 2500)


def test_a_later_section_serves_only_the_subscriptions_of_admins(node, new_broker, tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "node", "word"], check=True)
    broker = new_broker(f"password_file {tmp_path}/users").start()
    node.subscribe("by/local", broker.url)
    node.guard().subscribe("by/admin", broker.url)
    node.new_token("duty", "--subscribe", "#").subscribe("by/duty", broker.url)
    node.stop()
    node.args += ["--mqtt", broker.url.replace("//", "//node:word@") + "/in"]
    node.start().publish([{"topic": f"by/{who}"} for who in ("local", "admin", "duty")])
    wait_until(lambda: [("authorized" in row.get("last_error", ""), row["delivered"])
                        for row in node.subscriptions()] == [(False, 1), (False, 1), (True, 0)])


def test_what_a_broker_refuses_is_kept(node, new_broker, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite allowed/#\n")
    broker = new_broker("allow_anonymous true", f"acl_file {tmp_path}/acl").start()
    node.subscribe("#", broker.url)
    node.publish({"topic": "forbidden"})
    wait_until(lambda: node.subscriptions()[0]["state"] == "rejecting")
    assert "Not authorized" in node.subscriptions()[0]["last_error"]


def test_events_do_not_loop_through_a_broker(start_node, broker):
    nodes = [connected(start_node("--mqtt", broker.url + "/#", "--name", name)) for name in "abc"]
    for node in nodes:
        node.subscribe("#", broker.url)
    nodes[0].publish({"topic": "alarm", "source": "pump", "T": 9})
    for node in nodes:  # Each hears its own and both of the others'.
        wait_until(lambda: node.status()["mqtt_messages"] == 3)
    for node in nodes:
        wait_until(lambda: node.subscriptions()[0]["backlog"] == 0)
    original, = nodes[0].history()
    for node in nodes[1:]:
        copy, = node.history()
        assert (copy["time"], copy["source"], copy["parts"]) == (
            original["time"], "pump", {"T": 9, "ebbtide.id": original["id"]})
    assert [node.status()["mqtt_messages"] for node in nodes] == [3] * 3


def test_a_stopping_node_lets_the_broker_read_its_last_acknowledgements(
        start_node, broker, tmp_path):
    """A plain close with unread data would reset the connection, and they would be lost."""
    trace = tmp_path / "trace"
    node = start_node("--mqtt", broker.url + "/a", wrapper=[
        "env", "LSAN_OPTIONS=detect_leaks=0", "strace", "-D", "-f", "-yy", "-o", trace, "-e",
        "trace=shutdown"])
    connected(node).stop()
    wait_until(lambda: f"->127.0.0.1:{broker.port}]>, SHUT_WR" in trace.read_text())
