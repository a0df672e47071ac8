"""Publishing and querying by SOAP, and what a bad request gets."""
import gzip
import http.client
import json
import socket

import pytest

from hydra import EM_PATH, Fault, element, em, envelope, post, request, text_of, value_of


def batch(*events):
    content = "".join("<event>" + "".join(element(*field) for field in event.items()) + "</event>"
                      for event in events)
    return envelope(f"<publishBatch>{content}</publishBatch>")


def page(node, **query):
    """(events, next, more)"""
    found = post(node, EM_PATH, request("queryHistory", **query))[0]
    return ([value_of(event) for event in found.iterfind("event")], found.findtext("next"),
            found.findtext("more") == "true")


def test_values_keep_their_text_and_order(node):
    pairs = [("id", "00000000000004139217"), ("T", "8.40"), ("T", " 9 "), ("empty", ""),
             ("text", "€😀 <&>\r\n\t\"\\"), ("none", None), ("word", "null")]
    assert em(node, "publish", "a/b", pairs)
    stored = node.get("/api/v1/events?topic=a/b").body
    assert dict(json.loads(stored, object_pairs_hook=list))["parts"] == pairs
    parts = post(node, EM_PATH, request("queryHistory")).find(".//parts")
    assert [tuple(map(text_of, part)) for part in parts] == pairs


def test_null_and_absent_parts(node):
    assert em(node, "publish", "none", None)
    assert em(node, "publish", "none")
    post(node, EM_PATH, envelope('<publish><t>some</t><p><a xsi:nil="true"/><b><key>k</key></b>'
                                 "<c><value>v</value></c></p></publish>"))
    assert [event["parts"] for event in node.history()] == [{}, {}, {"k": None, "": "v"}]


def test_axis_multiref_parts(node):
    post(node, EM_PATH, envelope(
        '<publish><in0>t</in0><in1 href="#list"/></publish>'
        '<multiRef id="list"><item href="#part"/></multiRef>'
        '<multiRef id="part"><key href="#text"/><value href="#text"/></multiRef>'
        '<multiRef id="text">same</multiRef>'))
    assert node.history()[0]["parts"] == {"same": "same"}


def test_hydras_parts_give_the_times_and_the_source(node):
    parts = {"Timestamp": "2011-01-27T02:45:45+01:00", "EndTime": "1296092746", "DeviceID": "007"}
    em(node, "publish", "t", parts)
    em(node, "publish", "t", parts | {"EndTime": "2011-01-01T00:00:00Z"})
    first, backwards = node.history()
    assert (first["time"], first["end"], first["source"], first["parts"]) == (
        "2011-01-27T01:45:45.000Z", "2011-01-27T01:45:46.000Z", "007", parts)
    assert backwards["time"] == backwards["end"] == first["time"]


def test_an_uncertain_timestamp_is_a_part_only(node):
    stamps = ["27-01-11 01:45:45", "2011-01-27T01:45:45", "2011-01-27", "86400", "20110127014545",
              "634316895450000000", "", None]
    for stamp in stamps:
        em(node, "publish", "t", {"Timestamp": stamp})
    events = node.history()
    assert [event["parts"]["Timestamp"] for event in events] == stamps
    assert {event["time"][:4] for event in events} == {event["stored"][:4] for event in events}


def test_xml_events(node):
    assert post(node, EM_PATH, request(
        "publishXmlEvent", '<?xml version="1.0" encoding="utf-16"?><Event><Topic>a/b</Topic>'
        "<Part><Key>k</Key><Value>&lt;€</Value></Part></Event>"))[0].text == "true"
    assert em(node, "publishXmlEvent", "no XML at all") is False
    for xml, cause in [("<Event><Topic>a</Event>", "mismatched tags"), ("<Event/>", "topic"),
                       ('<!DOCTYPE a [<!ENTITY b "c">]><Event/>', "may not declare"),
                       ("<Event><Topic>a</Topic><Other/></Event>", "not this <Other>")]:
        with pytest.raises(Fault, match=cause):
            em(node, "publishXmlEvent", xml)
    assert [(event["topic"], event["parts"]) for event in node.history()] == [("a/b", {"k": "<€"})]


def test_a_batch_is_stored_whole_and_once(node):
    events = [{"topic": "t", "id": str(n), "parts": {"n": n}} for n in range(3)]
    with pytest.raises(Fault, match="event 4: .*topic"):
        post(node, EM_PATH, batch(*events, {"topic": "$node/forged"}))
    assert node.history() == []
    receipts = [value_of(post(node, EM_PATH, body)[0])
                for body in (batch(*events[:2]), batch(*events), batch())]
    assert [(r["accepted"], r["duplicates"]) for r in receipts] == [
        ("2", "0"), ("1", "2"), ("0", "0")]
    assert [event["parts"]["n"] for event in node.history()] == ["0", "1", "2"]


def test_an_enriched_event_is_typed(node):
    fields = {"topic": "t", "eventClass": "urn:c", "device": "urn:d", "id": "once",
              "timestamp": "2011-01-27T01:45:45Z", "results": {"T": "8"}}
    assert em(node, "publishEnriched", **fields)["accepted"] == "1"
    assert em(node, "publishEnriched", **fields)["duplicates"] == "1"
    for change, cause in [({"eventClass": None}, "needs its <eventClass>"),
                          ({"timestamp": "2011-01-27T01:45:45"}, "<timestamp>.*no zone"),
                          ({"sorce": "s"}, 'did you mean "source"')]:
        with pytest.raises(Fault, match=cause):
            em(node, "publishEnriched", **fields | change)
    [event] = node.history()
    assert (event["class"], event["device"], event["time"], event["parts"]) == (
        "urn:c", "urn:d", "2011-01-27T01:45:45.000Z", {"T": "8"})


def test_history_is_filtered_and_paged(node):
    node.publish([{"topic": f"t/{n % 2}", "source": f"s{n % 3}", "time": 1300000000 + n,
                   "class": f"c{n % 5}", "parts": {"n": n}} for n in range(10)])

    def numbers(**query):
        return [int(event["parts"][0]["value"]) for event in page(node, **query)[0]]

    assert numbers(topic="t/[1-9]") == [1, 3, 5, 7, 9]
    assert numbers(topic="t") == []
    assert numbers(source="s0") == [0, 3, 6, 9]
    assert numbers(eventClass="c1") == [1, 6]
    assert numbers(since="2011-03-13T07:06:42Z", until="2011-03-13T07:06:44Z") == [2, 3, 4]
    events, after, more = page(node, topic="t/0", limit=3)
    assert (len(events), more) == (3, True)
    assert numbers(topic="t/0", after=after) == numbers(topic="t/0", after=events[-1]["id"]) == [
        6, 8]
    _, after, more = page(node, topic="t/0", after=after, limit=2)
    assert not more
    node.publish({"topic": "t/0", "n": 10})
    assert numbers(after=after) == [10]
    for query, cause in [({"limit": 0}, "from 1 to 10000"), ({"topic": "("}, "parenthesis")]:
        with pytest.raises(Fault, match=cause):
            page(node, **query)


def test_a_next_beyond_the_log_is_of_a_wiped_one(node):
    node.publish([{"topic": "t"}] * 3)
    assert page(node, after=3) == ([], "3", False)
    assert page(node, after=4) == page(node)


def test_a_history_page_is_bounded_in_bytes(node):
    node.publish([{"topic": "t", "text": "x" * 900000}] * 7)
    events, after, more = page(node)
    assert (len(events), more) == (5, True)
    assert len(page(node, after=after)[0]) == 2


def test_bad_requests_fault_and_store_nothing(node):
    good = request("publish", "t", {"k": "v"})
    for body, cause in [
            (good[:-20], "cut short"),
            (good + b"junk", "nothing after the root"),
            (good.replace(b">v<", b">\xff<"), "invalid UTF-8"),
            (good.replace(b">v<", b"><b>v</b><"), "<value> must be text"),
            (gzip.compress(good), "not uncompressed XML"),
            (b"", "empty"),
            (request("publsh"), 'no operation "publsh" .did you mean "publish"'),
            (request("publish"), "argument 1 of publish"),
            (request("publish", "t", "k=v"), "<in1> must hold elements"),
            (request("publish", "t" * 1025), "1024"),
            (request("publish", "t", [("k", "v")] * 1025), "limit of 1024 parts"),
            (request("publish", "t", {"k": "v" * 2 ** 20}), "1 MiB"),
            (envelope("<a/>" * 4000000), "limit of 500000 elements")]:
        with pytest.raises(Fault, match=cause) as raised:
            post(node, EM_PATH, body)
        assert raised.value.code == "Client"
    assert node.history() == []
    assert post(node, EM_PATH, good)[0].text == "true"


def test_expect_continue_with_a_chunked_body(node):
    body = request("publish", "chunked", {"k": "v"})
    with socket.create_connection(("127.0.0.1", node.port), 60) as connection:
        connection.sendall(f"POST {EM_PATH} HTTP/1.1\r\nHost: a\r\nContent-Type: text/xml\r\n"
                           "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
        interim = connection.makefile("rb", buffering=0)
        assert interim.readline().startswith(b"HTTP/1.1 100")
        assert interim.readline() == b"\r\n"
        for chunk in body[:100], body[100:], b"":
            connection.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert reply.getheader("Content-Type") == "text/xml; charset=utf-8"
        assert reply.getheader("Content-Length")
        assert b"<publishReturn>true<" in reply.read()
    assert [event["topic"] for event in node.history()] == ["chunked"]
