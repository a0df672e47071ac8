"""HIDs of other nodes: finding them, calling them, and notifying them."""
import random
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import hydra
from harness import json_lines, wait_until
from hydra import Fault, em, nm, properties
from network import peers, wait_for_link, wait_for_state

URL = "http://device.invalid/Service"  # Only registered; nothing calls it.
MIB = 1024 * 1024


@pytest.fixture
def star(network):
    """A central node, and two that only dial out and so reach each other through it."""
    central = network.add("central", "--max-backoff", "200ms")
    east, west = (network.add(name, parent=central) for name in ("east", "west"))
    for node, other in (east, west), (west, east):
        wait_for_state(node, other.name, "up")
    return central, east, west


def listed(node, pattern="lamp*"):
    """What a node shows, in order, as (hid, node, reachable)."""
    return [(entry["hid"], entry["node"], entry["reachable"])
            for entry in node.get(f"/api/v1/hids?description={pattern}").json()]


def wait_for_list(nodes, *expected):
    for node in nodes:
        wait_until(lambda: listed(node) == list(expected), f"{node.name} to list {expected}")


def register(node, endpoint, description="lamp", seen_by=()):
    hid = nm(node, "createHIDwDesc", description, endpoint)
    for other in seen_by:
        wait_until(lambda: (hid, node.name, True) in listed(other, description),
                   f"{other.name} to see {hid}")
    return hid


def call(node, hid, body=b"<a/>", session=0, **headers):
    return node.request("POST", f"/SOAPTunneling/0/{hid}/{session}/", body, headers)


def fault_of(reply):
    with pytest.raises(Fault) as raised:
        hydra.response_of(reply)
    return raised.value.code, str(raised.value)


def subscribed_hids(node):
    return {each["hid"] for each in node.subscriptions()}


def test_lookups_see_the_whole_network(star):
    central, east, west = star
    hall = register(east, URL, "lamp:hall", seen_by=[central, west])
    made = nm(central, "createCryptoHID", properties(Des="lamp:shed", PID="<€>"), URL)
    shed = made["HID"]
    wait_for_list(star, (shed, "central", True), (hall, "east", True))
    deep = nm(east, "createHID", 7, 1)
    wait_until(lambda: nm(west, "getContextHIDs", "7", "1") == [deep])

    assert nm(west, "getHIDsbyDescriptionAsString", "lamp*") == f"{shed} {hall} "
    assert nm(west, "getHIDsbyDescription", "lamp:shed") == [shed]
    assert nm(west, "getHIDByAttributes", "0", None, "(PID==<€>)", 0, 0) == [shed]
    assert nm(west, "getInformationAssociatedWithHID", "0", shed) == properties(
        Des="lamp:shed", PID="<€>")
    assert [nm(west, f"get{what}byHID", hall) for what in ("Description", "Endpoint", "IP")] == [
        "lamp:hall", URL, f"127.0.0.1:{east.port}"]
    wait_until(lambda: len(nm(west, "getHIDs")) == 3 + 2 * len(star))
    assert len(nm(west, "getHostHIDs")) == len(nm(west, "getHostHIDsAsString").split()) == 2
    assert nm(east, "getHostHIDsbyDescription", "lamp*") == [hall]
    assert nm(west, "getHostHIDsbyDescriptionAsString", "lamp*") == ""
    assert nm(west, "createCryptoHIDfromReference", made["certRef"], URL) is None

    [entry] = json_lines(west.command("hid", "find", "lamp:hall", "--json").stdout)
    assert (entry["node"], entry["reachable"], entry["own"]) == ("east", True, False)
    heading, row = west.command("hid", "find", "lamp:hall").stdout.splitlines()
    assert dict(zip(heading.split(), row.split()))["NODE"] == "east"


def test_only_its_own_node_changes_a_hid(star):
    central, east, west = star
    hid = register(east, URL, seen_by=[west])
    for attempt in [("removeHID", hid), ("renewHID", 1, 1, hid), ("addContext", 1, hid),
                    ("renewHIDInfo", "a", "b", hid), ("renewHIDEndpoint", "0", hid, "b"),
                    ("renewHIDAttributes", "0", hid, properties(PID="a"))]:
        with pytest.raises(Fault, match='at the node "east"'):
            nm(west, *attempt)
    assert west.request("DELETE", f"/api/v1/hids/{hid}").status == 409
    assert '"east"' in west.command("hid", "remove", hid, status=1).stderr

    register(west, URL, seen_by=[central, east])
    nm(west, "removeAllHID")
    wait_for_list(star, (hid, "east", True))
    nm(east, "renewHIDEndpoint", "0", hid, "moved")
    wait_until(lambda: nm(west, "getEndpointbyHID", hid) == "moved")


def test_directories_converge_after_a_partition_and_restarts(star):
    central, east, west = star
    old, removed = (register(west, URL, seen_by=[central, east]) for _ in range(2))
    renewed = register(east, URL, seen_by=[central, west])
    for node in central, east:
        for hid in removed, renewed, old:
            em(node, "subscribeWithHID", "nothing", hid)

    central.link.cut()
    wait_for_list([west], (removed, "west", True), (old, "west", True), (renewed, "east", False))
    nm(west, "removeHID", removed)
    renewed = nm(east, "renewHID", 5, 1, renewed)
    added = register(west, URL)
    for node in star:
        node.kill()
        node.start()
    wait_for_list([east], (renewed, "east", True), (removed, "west", False), (old, "west", False))

    central.link.mend()
    converged = (added, "west", True), (renewed, "east", True), (old, "west", True)
    wait_for_list(star, *converged)
    for node in central, east:
        assert subscribed_hids(node) == {renewed, old}


def test_a_node_that_missed_a_removal_does_not_bring_the_hid_back(star):
    central, east, west = star
    hid = register(west, URL, seen_by=[central, east])
    east.stop()
    nm(west, "removeHID", hid)
    wait_for_list([central])
    west.stop()
    central.kill()
    central.start()
    east.start()
    marker = register(east, URL, seen_by=[central])
    wait_for_list([central, east], (marker, "east", True))


def test_an_absent_node_s_hids_are_unreachable_until_it_is_revoked(star, new_receiver):
    central, east, west = star
    near = register(east, URL, seen_by=[west])
    device = new_receiver().start()
    far = register(west, device.url, seen_by=[east])
    em(east, "subscribeWithHID", "nothing", far)
    west.kill()
    wait_for_list([central, east], (near, "east", True), (far, "west", False))
    assert nm(east, "getHIDsbyDescription", "lamp") == [near, far]
    assert nm(east, "openSession", "0", far) == "-1"
    code, reason = fault_of(call(east, far))
    assert code == "Server" and far in reason and "west" in reason and "unreachable" in reason
    assert not device.requests

    central.command("peers", "revoke", "west")
    wait_for_list([central, east], (near, "east", True))
    assert not subscribed_hids(east)


def test_calls_pass_through_a_relay_byte_for_byte(network, new_receiver):
    patient = "--link-timeout", "60s"  # Under a sanitizer, one step with 16 MiB can take seconds.
    central = network.add("central", *patient)
    east, west = (network.add(name, *patient, parent=central) for name in ("east", "west"))
    device = new_receiver(lambda request: (int(request.headers["Status"]), request.body[::-1]))
    hid = register(west, device.start().url + "?x=1", seen_by=[east])
    noise = random.Random(1).randbytes(16 * MIB)
    for status, body in [(200, "<a>\r\n\r\n°€\n</a>\n\n".encode()), (500, bytes(range(256))),
                         (404, b""), (202, noise)]:
        reply = call(east, hid, body, Status=status, SOAPAction='"on"', Cookie="secret")
        request = device.requests[-1]
        assert (reply.status, request.path) == (status, "/hook?x=1")
        assert request.body == body and reply.body == body[::-1], "the bodies differ"
        assert (request.headers["SOAPAction"], request.headers["Cookie"]) == ('"on"', None)
        assert reply.headers["Content-Type"] == "text/xml; charset=utf-8"
    assert "round_trip_ms" not in peers(east)["west"]

    with ThreadPoolExecutor(16) as pool:
        bodies = [b"%d." % number for number in range(64)]
        replies = pool.map(lambda body: call(east, hid, body, Status=200).body[::-1], bodies)
        assert list(replies) == bodies


def test_a_client_finds_another_node_s_event_manager_and_calls_it(star):
    central, east, west = star
    [hid] = wait_until(lambda: nm(east, "getHIDsbyDescription", "EventManager:west"))
    assert hydra.call(east, f"/SOAPTunneling/0/{hid}/0/", "publish", "a", {"T": 1}) is True
    assert [event["parts"] for event in west.history("a")] == [{"T": "1"}]
    wsdl = east.get(f"/SOAPTunneling/0/{hid}{hydra.EM_PATH}?wsdl")
    assert wsdl.body == west.get(f"{hydra.EM_PATH}?wsdl").body
    assert east.get(f"/SOAPTunneling/0/{hid}/api/v1/events?topic=a").lines() == west.history("a")
    elsewhere = east.request("GET", f"/SOAPTunneling/0/{hid}/@127.0.0.1:{east.port}/healthz")
    assert elsewhere.status == 404 and "/@127.0.0.1" in elsewhere.json()["detail"]


def test_a_direct_link_works_with_the_central_node_down(network, new_receiver):
    central = network.add("central")
    east = network.add("east", parent=central)
    west = network.add("west", parent=central, listens=True)
    device = new_receiver(lambda request: (200, request.body)).start()
    hids = {east: register(west, device.url, seen_by=[east]),
            west: register(east, device.url, seen_by=[west])}
    central.kill()
    wait_until(lambda: peers(east)["central"]["state"] != "up")
    wait_until(lambda: call(east, hids[east]).status == 200)
    wait_for_link(east, west)
    for node, hid in hids.items():
        assert call(node, hid, b"direct").body == b"direct"
    assert call(east, register(west, device.url, seen_by=[east])).status == 200


def test_failures_at_the_hid_s_node_are_faults_that_name_it(network, new_receiver):
    central = network.add("central")
    edge = network.add("edge", "--max-body", "4KiB", parent=central)
    talkative = register(edge, new_receiver(lambda request: (200, b"x" * 4097)).start().url)
    there, back = register(edge, ""), register(central, "")
    nm(edge, "renewHIDEndpoint", "0", there, f"{edge.url}/SOAPTunneling/0/{back}/0/")
    nm(central, "renewHIDEndpoint", "0", back, f"{central.url}/SOAPTunneling/0/{there}/0/")
    down, nowhere = register(edge, new_receiver().url), register(edge, "nowhere")
    wait_until(lambda: len(listed(central)) == len(listed(edge)) == 5)
    for hid, body, code, cause in [(down, b"x", "Server", "unreachable"),
                                   (nowhere, b"x", "Client", "http://"),
                                   (talkative, b"x", "Client", "reply is past the limit"),
                                   (talkative, b"x" * 4097, "Client", "max-body is 4096")]:
        fault = fault_of(call(central, hid, body))
        assert fault[0] == code and cause in fault[1] and '"edge"' in fault[1]
    assert "in a loop" in fault_of(call(central, there))[1]
    assert fault_of(call(central, "0.0.0.7")) == ("Client", 'the HID "0.0.0.7" is not registered')


def test_a_call_ends_when_either_node_does(star, new_receiver, cleanup):
    central, east, west = star
    hung = new_receiver(lambda request: None).start()
    hid = register(west, hung.url, seen_by=[central, east])
    waiting = cleanup.enter_context(socket.create_connection(("127.0.0.1", east.port)))
    waiting.sendall(f"POST /SOAPTunneling/0/{hid}/0/ HTTP/1.0\r\n"
                    "Content-Length: 0\r\n\r\n".encode())
    em(east, "subscribeWithHID", "a", hid)
    east.publish({"topic": "a"})
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(call, central, hid)
        wait_until(lambda: len(hung.requests) == 3)
        for stop in [pool.submit(node.stop) for node in (east, west)]:
            stop.result()
        assert fault_of(reply.result())[0] == "Server"
    assert len(hung.requests) == 3


def test_data_and_sessions_reach_another_node(star, new_receiver):
    central, east, west = star
    device = new_receiver(lambda request: (200, request.body)).start()
    hid = register(west, device.url, seen_by=[east])
    session = nm(east, "openSession", "0", hid)
    assert call(east, hid, b"x", session).body == b"x"
    body = "<a>\r\n\r\n€</a>"
    assert nm(east, "sendData", session, "0", hid, f'SOAPAction: "on"\r\n\r\n{body}') == {
        "data": body, "sessionID": session}
    assert device.requests[-1].headers["SOAPAction"] == '"on"'
    assert "is not open" in fault_of(call(west, hid, b"x", session))[1]
    nm(west, "addSessionRemoteClient", session, "0", hid)
    assert nm(west, "receiveData", session, "0", hid, body)["data"] == body


@pytest.mark.parametrize("by", ["HID", "Description"])
def test_a_subscriber_on_another_node_misses_nothing_in_an_outage(star, new_receiver, by):
    def hydra_1_0(request):
        return hydra.NOTIFIED if request.headers["SOAPAction"] == '""' else hydra.fault("action")

    def heard():
        return list(dict.fromkeys(each.parts["n"] for each in hydra.notifications(subscriber)))

    central, east, west = star
    subscriber = new_receiver(hydra_1_0).start()
    hid = register(west, subscriber.url)
    assert em(central, f"subscribeWith{by}", "door/.*", hid if by == "HID" else "lamp")
    east.publish({"topic": "door/1", "n": 0})
    wait_until(heard)

    west.kill()
    east.publish([{"topic": "door/1", "n": n} for n in range(1, 20)])
    wait_until(lambda: "unreachable" in central.subscriptions()[0].get("last_error", ""))
    central.kill()
    central.start()
    west.start()
    wait_until(lambda: len(heard()) == 20)
    assert heard() == [str(n) for n in range(20)]


def test_a_hid_may_be_used_before_news_of_it_has_come(star, new_receiver):
    """An attempt that a slow machine makes too late is made again; without the wait, all fail."""
    def found(hid):
        return nm(east, "getHIDByAttributes", "0", None, f"(PID=={pid})", 60000, 0) == [hid]

    def sent(hid):
        with suppress(Fault):
            return nm(east, "sendData", "0", "0", hid, "x")["data"] == "x"

    central, east, west = star
    device = new_receiver(lambda request: (200, request.body)).start()
    register(west, device.url, seen_by=[east])
    for use in (found, sent, lambda hid: call(east, hid).status == 200,
                lambda hid: nm(east, "openSession", "0", hid) != "-1"):
        for _ in range(10):
            pid = uuid.uuid4().hex
            if use(nm(west, "createCryptoHID", properties(PID=pid), device.url)["HID"]):
                break
        else:
            pytest.fail(f"{use} never waited")
    assert not nm(east, "getHIDByAttributes", "0", None, "(PID==nobody)", 200, 0)
