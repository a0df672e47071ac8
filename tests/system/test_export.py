"""Events for other programs: CloudEvents both ways, and CSV."""
import csv
import io
import json
import re

import pytest

from harness import wait_until
from network import wait_for_events

ONE, BATCH = "application/cloudevents+json", "application/cloudevents-batch+json"
EVENT = {"specversion": "1.0", "id": "1", "source": "/barn/7", "type": "com.example.temp"}
HEADERS = {f"ce-{name}": value for name, value in EVENT.items()}
SAMPLES = """
{"topic":"a/b","time":1772359200000,"end":1772359260000,"source":"Kühl raum: 7%",\
"device":"urn:x:1",\
"parts":{"n":8121069193333309404,"tag":"007","f":1.50,"a":{"b":[1,{"c":null}]},"e":{},"id":"x","n":2}}
{"topic":"a/b","parts":{}}
{"topic":"ü","source":"urn:example:7","data":"x","value":null}
"""


def post(node, body, content_type, status=200, **headers):
    reply = node.request("POST", "/api/v1/events", body, {"Content-Type": content_type, **headers})
    assert reply.status == status, reply.text
    return reply.json()


def test_the_three_modes_give_one_event_which_is_stored_once(node):
    event = {**EVENT, "time": "2026-03-01T11:00:00+01:00", "subject": "süd 1"}
    data = {"T": 8.5, "at": {"x": 1}}
    assert post(node, {**event, "data": data}, ONE + "; charset=UTF-8")["accepted"] == 1
    receipt = post(node, [{"data": data, **event}, {**event, "id": "2"}], BATCH)
    assert (receipt["accepted"], receipt["duplicates"]) == (1, 1)
    headers = {**HEADERS, "CE-Time": f'"{event["time"]}"', "Ce-Subject": "s%C3%BCd%201"}
    assert post(node, data, "application/json", **headers)["duplicates"] == 1
    assert post(node, [], BATCH)["accepted"] == 0
    first, second = node.history()
    assert (first["topic"], first["source"], first["time"]) == (
        "com.example.temp", "/barn/7", "2026-03-01T10:00:00.000Z")
    assert first["parts"] == {"T": 8.5, "at.x": 1, "ce.subject": "süd 1"}
    assert second["parts"] == {"ce.subject": "süd 1"}


def test_data_that_is_no_object_is_the_part_value(node):
    binary = {"value": "AP8=", "encoding": "base64"}
    cases = [({"data": "hot"}, b"hot", "text/plain", {"value": "hot"}),
             ({"data": [1, 2]}, b" [1, 2]\n", "application/vnd.x+json", {"value": [1, 2]}),
             ({"data": 7}, b"\xef\xbb\xbf7", "application/json", {"value": 7}),
             ({"data_base64": "AP8="}, b"\0\xff", "application/octet-stream", binary),
             ({"data": None, "subject": None}, b"", "application/json", {})]
    for members, body, content_type, _ in cases:
        assert post(node, {**EVENT, **members}, ONE)["accepted"] == 1
        assert post(node, body, content_type, **HEADERS)["duplicates"] == 1
    assert [event["parts"] for event in node.history()] == [case[-1] for case in cases]


def test_a_faulty_cloudevent_is_named_and_nothing_is_stored(node):
    for change, cause in [({"id": None}, '"id"'), ({"source": ""}, '"source"'),
                          ({"type": True}, '"type" must be text'), ({"specversion": "0.3"}, "0.3"),
                          ({"time": "noon"}, '"time"'), ({"type": "$node/up"}, "$"),
                          ({"type": "a/#"}, "#")]:
        detail = post(node, [EVENT, {**EVENT, **change}], BATCH, 400)["detail"]
        assert cause in detail and "event 2" in detail
    for body, headers, cause in [("{}", {"ce-id": ""}, '"id"'), ("{} {}", {}, "one JSON value"),
                                 ('1, "x": 2', {}, "one JSON value"), ("{", {}, "malformed"),
                                 ("{}", {"ce-subject": "%00"}, "ce-subject")]:
        assert cause in post(node, body, "application/json", 400, **HEADERS | headers)["detail"]
    assert "empty" in post(node, "", ONE, 400)["detail"]
    assert node.history() == []
    for more in ({"url": "http://127.0.0.1:1/", "format": "xml"},
                 {"name": "a", "format": "cloudevents"}):
        assert node.request("POST", "/api/v1/subscriptions", {"topic": "#", **more}).status == 400


def test_a_webhook_gets_valid_cloudevents_alone_or_in_batches(start_node, new_receiver):
    node = start_node(rules='rule r when "ü" () then emit "alarm" () end')
    post(node, SAMPLES, "application/x-ndjson")
    single, batched = new_receiver().start(), new_receiver().start()
    for receiver, form in (single, "cloudevents"), (batched, "cloudevents-batch"):
        node.command("subscriptions", "add", "#", receiver.url, "--format", form, "--from", "start")
    wait_until(lambda: len(single.accepted) == 4 and batched.accepted)
    assert [row["format"] for row in node.subscriptions()] == ["cloudevents", "cloudevents-batch"]
    assert {request.headers["Content-Type"] for request in single.accepted} == {ONE}
    assert batched.accepted[0].headers["Content-Type"] == BATCH
    events = [request.json() for request in single.accepted]
    assert batched.accepted[0].json() == events
    for sent, stored in zip(events, node.history(), strict=True):
        assert [sent[name] for name in ("specversion", "id", "type", "time", "data")] == [
            "1.0", stored["id"], stored["topic"], stored["time"], stored["parts"]]
        assert all(re.fullmatch("[a-z0-9]{1,20}", name) and isinstance(value, str)
                   for name, value in sent.items() if name != "data")
    assert [event["source"] for event in events[:3]] == ["K%C3%BChl%20raum%3A%207%25", "ebbtide",
                                                         "urn:example:7"]
    assert (events[3]["ebbtiderule"], json.loads(events[3]["ebbtidecauses"])) == (
        "r", [events[2]["id"]])


@pytest.mark.parametrize("form", ["cloudevents", "cloudevents-batch"])
def test_a_round_trip_between_two_nodes_keeps_the_events(start_node, new_receiver, form):
    first, second = start_node(), start_node()

    def pass_on_twice(request):
        for _ in range(2):
            post(second, request.body, request.headers["Content-Type"])
        return 200, b""

    def text_of(node):
        return re.sub(r'^{"id":"[^"]*"|"stored":"[^"]*"|,"flags":\["late"\]', "",
                      node.get("/api/v1/events").text, flags=re.M)

    first.subscribe("#", new_receiver(pass_on_twice).start().url, format=form)
    post(first, SAMPLES, "application/x-ndjson")
    wait_for_events(second, "#", 3)
    wait_until(lambda: second.status()["duplicate_events"] == 3)
    assert text_of(second) == text_of(first)


def test_no_cell_or_heading_of_a_csv_is_a_formula(node):
    risky = ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "\n=1", "＝1", "--5", '="a",b']
    plain = ["-5", "+4.5e3", "a=b", "'x"]
    node.publish([{"topic": "=t", "source": text, "parts": {text: text}} for text in risky + plain])
    by_route = node.get("/api/v1/events?format=csv").text
    heading, *rows = csv.reader(io.StringIO(by_route, newline=""))
    cells = ["'" + text for text in risky] + plain
    assert heading[-len(cells):] == cells
    assert [(row[1], row[5], "".join(row[-len(cells):])) for row in rows] == [
        ("'=t", cell, cell) for cell in cells]
    assert node.command("history", "--format", "csv").stdout == by_route.replace("\r", "\n")
    by_sql = node.command("history", "--format", "csv", "--sql",
                          "SELECT '=1' AS \"@a\", -2 AS n").stdout
    assert by_sql == "'@a,n\n'=1,-2\n"
