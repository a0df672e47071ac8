"""Calling a HID through /SOAPTunneling."""
import socket

import pytest

import hydra
from harness import wait_until


def register(node, endpoint):
    return hydra.nm(node, "createHIDwDesc", "device", endpoint)


def fault_of(node, path):
    with pytest.raises(hydra.Fault) as raised:
        hydra.post(node, path, b"<a/>")
    return str(raised.value)


def test_bodies_pass_byte_for_byte_and_the_status_is_kept(node, new_receiver):
    body = "<a>\r\n\r\n°€\n</a>\n\n".encode() + bytes(range(256))
    device = new_receiver(lambda request: (500, request.body[::-1])).start()
    hid = register(node, device.url + "?x=1")
    for tail in "0", "0/", "0/hola":
        reply = node.request("POST", f"/SOAPTunneling/0/{hid}/{tail}", body, {
            "Content-Type": "text/xml", "SOAPAction": '"on"', "Authorization": "Bearer secret"})
        assert (reply.status, reply.body) == (500, body[::-1])
    request = device.requests[-1]
    assert (request.path, request.body) == ("/hook?x=1", body)
    assert [request.headers[name] for name in ("Content-Type", "SOAPAction", "Authorization")] == [
        "text/xml", '"on"', None]


def test_a_device_s_error_page_is_not_taken_for_the_node_s_own(node, new_receiver):
    page = b"<HTML><HEAD>\n<TITLE>404 Not Found</TITLE>\n</HEAD><BODY>\n</BODY></HTML>\n"
    hid = register(node, new_receiver(lambda request: (404, page)).start().url)
    reply = node.request("POST", f"/SOAPTunneling/0/{hid}/0/", "x")
    assert (reply.status, reply.body) == (404, page)


def test_a_hydra_client_finds_the_event_manager_and_calls_it_by_hid(node):
    hid = hydra.nm(node, "getHIDsbyDescriptionAsString", "EventManager*").split()[0]
    assert hydra.call(node, f"/SOAPTunneling/0/{hid}/0/", "publish", "a", {"T": 1}) is True
    assert node.history()[0]["parts"] == {"T": "1"}


def test_get_fetches_a_path_from_the_endpoint_s_own_host(start_node):
    node, device = start_node(), start_node()
    device.publish([{"topic": "a"}, {"topic": "b"}])
    hid = register(node, device.url + "/ignored?too")
    reply = node.get(f"/SOAPTunneling/0/{hid}/api/v1/events?topic=b")
    assert reply.lines() == device.history("b")
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    elsewhere = node.request("GET", f"/SOAPTunneling/0/{hid}/@127.0.0.1:{node.port}/healthz")
    assert elsewhere.status == 404 and "/@127.0.0.1" in elsewhere.json()["detail"]


def test_the_tunnel_s_own_failures_are_faults(start_node, new_receiver):
    node = start_node("--max-body", "4KiB")
    down = register(node, new_receiver().url)
    talkative = register(node, new_receiver(lambda request: (200, b"x" * 4097)).start().url)
    looped = register(node, "")
    hydra.nm(node, "renewHIDEndpoint", "0", looped, f"{node.url}/SOAPTunneling/0/{looped}/0/")
    for path, cause in [(f"0/{down}/0/", "unreachable"), ("0/0.0.0.7/0/", "0.0.0.7"),
                        (f"0/{down}/5/", "session"), ("0", "SENDER/HID"),
                        (f"0/{register(node, 'nowhere')}/0/", "http://"),
                        (f"0/{talkative}/0/", "max-body"), (f"0/{looped}/0/", "loop")]:
        assert cause in fault_of(node, f"/SOAPTunneling/{path}")


def test_a_hung_device_holds_up_neither_other_calls_nor_a_stop(node, new_receiver, cleanup):
    hung = new_receiver(lambda request: None).start()
    hid = register(node, hung.url)
    waiting = cleanup.enter_context(socket.create_connection(("127.0.0.1", node.port)))
    waiting.sendall(f"POST /SOAPTunneling/0/{hid}/0/ HTTP/1.0\r\n"
                    "Content-Length: 1\r\n\r\nx".encode())
    wait_until(lambda: hung.requests)
    other = register(node, new_receiver().start().url)
    assert node.request("POST", f"/SOAPTunneling/0/{other}/0/", "x").status == 200
    node.stop()


def test_headers_are_neither_invented_nor_lost_for_being_empty(node, new_receiver):
    device = new_receiver().start()
    path = f"/SOAPTunneling/0/{register(node, device.url)}%20/0/"
    head = f"POST {path} HTTP/1.0\r\nContent-Length: 0\r\nSOAPAction:\r\n\r\n"
    assert node.send_raw(head.encode()).status == 200
    [request] = device.requests
    assert (request.headers["SOAPAction"], request.headers["Content-Type"]) == ("", None)


def test_a_call_is_never_sent_twice(node, new_receiver):
    """Not even where a notify has left a connection open, and the device then drops the call."""
    def answer(request):
        if request.body == b"once":
            raise ConnectionError
        return hydra.NOTIFIED

    device = new_receiver(answer).start()
    hid = register(node, device.url)
    hydra.em(node, "subscribeWithHID", ".*", hid)
    node.publish({"topic": "a"})
    wait_until(lambda: node.status()["delivered_events"] == 1)
    assert node.request("POST", f"/SOAPTunneling/0/{hid}/0/", "once").status == 500
    assert [request.body for request in device.requests[1:]] == [b"once"]


def test_a_full_tunnel_refuses_calls_and_still_notifies(node, new_receiver, cleanup):
    hung = new_receiver(lambda request: None).start()
    subscriber = new_receiver(hydra.subscriber).start()
    path = f"/SOAPTunneling/0/{register(node, hung.url)}/0/"
    for number in range(1, 257):
        waiting = cleanup.enter_context(socket.create_connection(("127.0.0.1", node.port)))
        waiting.sendall(f"POST {path} HTTP/1.0\r\nContent-Length: 0\r\n\r\n".encode())
        if number % 64 == 0:
            wait_until(lambda: len(hung.requests) == number)
    assert "limit of 256 calls" in fault_of(node, path)
    hydra.em(node, "subscribeWithHID", ".*", register(node, subscriber.url))
    node.publish({"topic": "a"})
    wait_until(lambda: subscriber.accepted)
    hung.closing.set()
