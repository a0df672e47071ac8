"""POST /api/v1/events: the event model, retries, limits and bad input."""
import json
import resource
import socket
import time

import pytest

from harness import PATIENCE, wait_until

NDJSON = {"Content-Type": "application/x-ndjson"}
MIB = 1024 * 1024


def post(node, body, headers=None):
    return node.request("POST", "/api/v1/events", body, headers)


def test_an_event_comes_back_in_the_output_shape(node):
    assert node.publish({"topic": "fridge/7/temp", "time": "2026-03-01T11:00:00+01:00", "T": 8.4,
                         "DeviceID": "logger-7", "gps": {"lat": 1, "fix": {"ok": True}},
                         "tags": ["a", {"b": None}], "class": "a part"}
                        ) == {"accepted": 1, "duplicates": 0, "late": 1}
    [event] = node.history()
    assert event.pop("id") and event.pop("stored") > "2026"
    assert event == {
        "topic": "fridge/7/temp", "time": "2026-03-01T10:00:00.000Z",
        "end": "2026-03-01T10:00:00.000Z", "source": "logger-7", "flags": ["late"],
        "parts": {"T": 8.4, "DeviceID": "logger-7", "gps.lat": 1, "gps.fix.ok": True,
                  "tags": ["a", {"b": None}], "class": "a part"}}


def test_output_can_be_published_again_but_cannot_forge_what_only_a_node_says(node):
    node.publish({"topic": "a", "source": "s", "device": "urn:d", "class": "urn:c", "rule": "r",
                  "causes": ["x"], "flags": ["incomplete"], "stored": 5, "parts": {"topic": "p"}})
    [event] = node.history()
    assert event["stored"] > "2026"
    assert {key: event[key] for key in event.keys() - {"id", "time", "end", "stored"}} == {
        "topic": "a", "source": "s", "device": "urn:d", "class": "urn:c", "parts": {"topic": "p"}}


def test_an_event_without_a_time_is_stamped_and_not_late(node):
    before = time.time()
    assert node.publish({"topic": "a"})["late"] == 0
    [(stamp, duration)] = node.sql("SELECT time, duration FROM log")
    assert int(before * 1000) <= stamp <= time.time() * 1000 and duration == 0


def test_an_event_far_ahead_is_stored_and_flagged(node):
    node.publish([{"topic": "a", "time": time.time() + ahead} for ahead in (240, 86400)])
    assert [event.get("flags") for event in node.history()] == [None, ["future"]]
    assert node.publish({"topic": "a", "time": time.time() + 30})["late"] == 0


def test_scenario_18_values_keep_their_text(node):
    parts = ('{"a":8121069193333309404,"b":8121069193333309389,"c":"00000000000004139217",'
             '"d":4139217,"e":1.50,"f":1E400,"g":"€ \\"\\\\ \\r\\n 😀"}')
    node.publish(f'{{"topic":"animal","parts":{parts}}}')
    assert f'"parts":{parts}' in node.get("/api/v1/events").text
    assert node.sql("SELECT parts FROM events") == [(parts,)]


def test_a_retry_is_stored_once_and_anything_else_is_stored(node):
    first = {"id": "r1", "topic": "a", "source": "s", "T": 1, "H": 2}
    assert node.publish([first, first]) == {"accepted": 1, "duplicates": 1, "late": 0}
    node.kill()
    node.start()
    assert node.publish(dict(reversed(first.items())))["duplicates"] == 1
    others = [first | change for change in ({"id": "r2"}, {"topic": "b"}, {"source": "t"}, {"T": 3},
                                            {"T": 2, "H": 1}, {"time": time.time() + 9})]
    assert node.publish(others + [{"topic": "a"}] * 2)["accepted"] == 8
    assert len(node.history()) == 9


def test_an_id_is_forgotten_after_its_window(start_node):
    node = start_node("--id-window", "200ms")
    event = {"id": 1, "topic": "a"}
    node.publish(event)
    wait_until(lambda: node.publish(event)["accepted"] == 1)
    first, second = node.sql("SELECT stored FROM log")
    assert second[0] - first[0] > 200


@pytest.mark.parametrize("body", [
    b'\xef\xbb\xbf{"topic":"a","n":1}\r\n\r\n{"topic":"a","n":2}\r\n',
    b'[\n  {"topic": "a", "n": 1},\n  {"topic": "a", "n": 2}\n]',
    b'{"topic":"a","n":1}\n{"topic":"a","n":2}',
])
def test_bodies_as_editors_save_them(node, body):
    assert post(node, body, NDJSON).json()["accepted"] == 2
    assert [event["parts"] for event in node.history()] == [{"n": 1}, {"n": 2}]


def nested(depth):
    return b'{"topic":"a","k":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def with_parts(count):
    return json.dumps({"topic": "a", **{f"k{i}": i for i in range(count)}}).encode()


def of_size(size):
    return b'{"topic":"a","k":"' + b"x" * (size - 2) + b'"}'


REFUSED = {
    "cut short": (b'{"topic":"a"', 400, "malformed JSON"),
    "junk after": (b'{"topic":"a"} x', 400, "malformed JSON"),
    "not a number": (b'{"topic":"a","T":NaN}', 400, '"T":NaN'),
    "utf-16": ('{"topic":"a"}'.encode("utf-16"), 400, "UTF-8"),
    "cut string": (b'{"topic":"a"} "ab', 400, "malformed JSON"),
    "not an object": (b"42", 400, "JSON object"),
    "no topic": (b'{"T":1}', 400, "topic"),
    "topic twice": (b'{"topic":"a","topic":"b"}', 400, "twice"),
    "own topic": (b'{"topic":"$node/up"}', 400, "reserved"),
    "wildcard": (b'{"topic":"a/+/b"}', 400, "wildcard"),
    "line in topic": (b'{"topic":"a\\nb"}', 400, "line break"),
    "latin-1": (b'{"topic":"a","u":"\xb0C"}', 400, "UTF-8"),
    "overlong": (b'{"topic":"a","\xc0\xaf":1}', 400, "UTF-8"),
    "surrogate": (b'{"topic":"a","u":"\\ud800"}', 400, "surrogate"),
    "nul": (b'{"topic":"a","u":"\\u0000"}', 400, "control character"),
    "bad time": (b'{"topic":"a","time":"2026-02-30T00:00:00Z"}', 400, "not a time"),
    "no zone": (b'{"topic":"a","time":"2026-02-03 00:00:00"}', 400, "zone"),
    "end first": (b'{"topic":"a","time":20,"end":10}', 400, "before"),
    "long topic": (b'{"topic":"' + b"t" * 1025 + b'"}', 413, "1024"),
    "many parts": (with_parts(1025), 413, "1024"),
    "far too many parts": (with_parts(200_000), 413, "1024"),
    "large": (of_size(MIB + 1), 413, "1 MiB"),
    "far too large": (of_size(15 * MIB), 413, "1 MiB"),
    "deep": (nested(65), 413, "64"),
    "far too deep": (nested(1_000_000), 413, "64"),
    "long dotted keys": (b'{"topic":"a","' + b"k" * 500_000 + b'":{"a":1,"b":1,"c":1}}', 413,
                         "1 MiB"),
}


def test_bad_input_names_its_cause_and_stores_nothing(node):
    for name, (body, status, cause) in REFUSED.items():
        reply = post(node, b'{"topic":"good"}\n' + body, NDJSON)
        assert (name, reply.status) == (name, status)
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert cause in reply.json()["detail"] and "line 2" in reply.json()["detail"], name
    assert node.sql("SELECT count(*) FROM events") == [(0,)]


def test_input_just_within_each_limit_is_stored_and_can_be_read_back(node):
    for body in nested(64), with_parts(1024), of_size(MIB), b'{"topic":"' + b"t" * 1024 + b'"}':
        assert node.publish(body)["accepted"] == 1
    assert len(node.command("history").stdout.splitlines()) == 1 + 4
    assert len(node.command("history", "--json", "--where", "not has(z)").stdout.splitlines()) == 4


def test_a_body_past_the_limit_is_refused_by_name(node):
    assert post(node, b'{"topic":"a"}'.ljust(16 * MIB)).status == 200
    start = b"POST /api/v1/events HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    chunk = b"100000\r\n" + b" " * MIB + b"\r\n"
    for request in (start + b"Content-Length: 99999999999\r\n\r\n",
                    start + b"Content-Length: 16777217\r\nExpect: 100-continue\r\n\r\n",
                    start + b"Content-Length: 40000000\r\n\r\n" + b" " * 40_000_000,
                    start + b"Transfer-Encoding: chunked\r\n\r\n" + chunk * 30):
        reply = node.send_raw(request)
        assert reply.status == 413 and "16 MiB" in reply.json()["detail"]
    assert len(node.history()) == 1


def test_what_is_not_http_gets_a_problem_document(node):
    for request in b"hello\r\n\r\n", b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n":
        reply = node.send_raw(request)
        assert reply.status == 400 and "64 KiB" in reply.json()["detail"]


def test_wrong_routes_methods_and_types_say_what_is_right(node):
    assert node.request("GET", "/api/v2").status == 404
    reply = node.request("PUT", "/api/v1/events", "{}")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST, GET")
    reply = post(node, '{"topic":"a"}', {"Content-Type": "text/plain"})
    assert reply.status == 415 and "application/json" in reply.json()["detail"]
    assert "empty" in post(node, "").json()["detail"]
    assert node.publish([]) == {"accepted": 0, "duplicates": 0, "late": 0}


def test_a_page_from_another_site_cannot_post(node):
    for origin, status in ("http://example.org", 403), ("null", 403), (node.url, 200):
        assert post(node, {"topic": "a"}, {"Origin": origin}).status == status
    assert len(node.history()) == 1


def test_pipelined_requests_and_clients_that_leave_early(node):
    request = (b"POST /api/v1/events HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
               b'Content-Length: 13\r\n\r\n{"topic":"a"}')
    history = b"GET /api/v1/events HTTP/1.1\r\nHost: x\r\n\r\n"
    with socket.create_connection(("127.0.0.1", node.port), PATIENCE) as connection:
        connection.sendall(request + history + request + b"GET / HTTP/1.0\r\n\r\n")
        assert connection.makefile("rb").read().count(b" 200 OK") == 4
    stream = b"GET /api/v1/stream?from=start HTTP/1.1\r\nHost: x\r\n\r\n"
    for bytes_sent in [request, request[:-5], history, stream, stream + request] * 10:
        with socket.create_connection(("127.0.0.1", node.port), PATIENCE) as connection:
            connection.sendall(bytes_sent)
    wait_until(lambda: len(node.history()) == 12 and node.status()["streams"] == 0)


def test_a_thousand_idle_connections_take_no_thread(node, cleanup):
    def threads():
        with open(f"/proc/{node.process.pid}/status") as status:
            return next(line for line in status if line.startswith("Threads:"))

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    before = threads()
    for _ in range(1000):
        cleanup.enter_context(socket.create_connection(("127.0.0.1", node.port))).sendall(b"POST /")
    assert node.publish({"topic": "a"})["accepted"] == 1
    assert threads() == before
