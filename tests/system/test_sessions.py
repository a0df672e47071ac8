"""Hydra's sessions, and calling a HID with sendData."""
import pytest

import hydra
from hydra import Fault, nm


@pytest.fixture
def device(node, new_receiver):
    """A registered endpoint that echoes."""
    receiver = new_receiver(lambda request: (200, request.body)).start()
    receiver.hid = nm(node, "createHIDwDesc", "device", receiver.url)
    return receiver


def test_a_session_keeps_its_parameters_until_it_is_closed(node, device):
    session, other = (nm(node, "openSession", "0", device.hid) for _ in range(2))
    for value in "first", "", "<€>\r\n", None:
        nm(node, "setSessionParameter", session, "key", value)
        assert nm(node, "getSessionParameter", session, "key") == value
        assert nm(node, "getSessionParameter", other, "key") is None
    assert set(nm(node, "synchronizeSessionsList", None, "0" + device.hid)) == {session, other}
    assert not nm(node, "synchronizeSessionsList", "0.0.0.7", device.hid)

    for _ in range(2):
        nm(node, "closeSession", session)
    nm(node, "setSessionParameter", session, "key", "lost")
    assert nm(node, "getSessionParameter", session, "key") == "-1"
    assert nm(node, "synchronizeSessionsList", "0", device.hid) == [other]
    assert [nm(node, "openSession", "0", hid) for hid in ("0.0.0.7", "lamp", None)] == ["-1"] * 3


def test_the_tunnel_takes_an_open_session_with_its_hid(node, device):
    def call(hid, session):
        return node.request("POST", f"/SOAPTunneling/0/{hid}/{session}/hola", "x")

    session = nm(node, "openSession", "0", device.hid)
    assert call(device.hid, session).body == b"x"
    stranger = nm(node, "createHIDwDesc", "stranger", device.url)
    with pytest.raises(Fault, match=f"is with {device.hid}"):
        hydra.response_of(call(stranger, session))
    nm(node, "closeSession", session)
    with pytest.raises(Fault, match="is not open"):
        hydra.response_of(call(device.hid, session))

    for _ in range(2):
        nm(node, "addSessionRemoteClient", "urn:from-elsewhere", stranger, device.hid)
    assert call(device.hid, "urn%3Afrom-elsewhere").body == b"x"
    assert call(stranger, "urn:from-elsewhere").body == b"x"  # The receiver may call back.
    for cause, session in [("other HIDs", "urn:from-elsewhere"), ("not a session", "a <b>"),
                           ("not a session", "0"), ("not a session", "s" * 128)]:
        with pytest.raises(Fault, match=cause):
            nm(node, "addSessionRemoteClient", session, "0", device.hid)


@pytest.mark.parametrize("operation", ["sendData", "receiveData"])
def test_data_is_sent_whole_and_opens_a_session(node, device, operation):
    body = "<a>\r\n\r\n°€ &amp;\n</a>\n\n"
    data = ('SOAPAction: "on"\r\nContent-Type: text/xml\r\nHost: elsewhere\r\n'
            f"Content-Length: 3\r\nAccept-Encoding: gzip\r\n\r\n{body}")
    first = nm(node, operation, "0", "0", device.hid, data)
    assert first["data"] == body
    [request] = device.requests
    assert (request.path, request.body) == ("/hook", body.encode())
    assert [request.headers[name] for name in ("SOAPAction", "Host", "Accept-Encoding")] == [
        '"on"', f"127.0.0.1:{device.port}", None]

    session = first["sessionID"]
    assert nm(node, "synchronizeSessionsList", "0", device.hid) == [session]
    assert nm(node, operation, session, "0", device.hid, data) == first
    nm(node, "closeSession", session)
    refused = nm(node, operation, session, "0", device.hid, data)
    assert refused["sessionID"] == "-1" and "is not open" in refused["data"]
    assert len(device.requests) == 2


def test_data_may_lack_headers_or_have_a_request_line(node, device):
    for data, body in [("<a>\n\n</a>", None), ("note: no blank line", None), ("", None),
                       ('{"a": 1}\n\n', None), ("\r\n<a/>", "<a/>"), ("A: b\n\n\nx", "\nx"),
                       ("POST /ignored HTTP/1.0\nA: b\n\n<a/>", "<a/>"), (None, "")]:
        sent = nm(node, "sendData", None, None, device.hid, data)
        assert sent["data"] == (data if body is None else body)
        request = device.requests[-1]
        assert (request.path, request.headers["SOAPAction"]) == ("/hook", '""')
    events = nm(node, "getHIDsbyDescription", "EventManager*")[0]
    fetched = nm(node, "sendData", "0", "0", events, "GET /Service?wsdl HTTP/1.1\r\nA: b\r\n")
    assert fetched["data"] == node.get("/Service?wsdl").text


def test_a_fault_of_the_receiver_is_data_and_a_failure_to_reach_it_is_a_fault(node, new_receiver):
    def register(receiver):
        return nm(node, "createHIDwDesc", "device", receiver.url)

    faulty = register(new_receiver(lambda request: hydra.fault("no")).start())
    assert nm(node, "sendData", "0", "0", faulty, "x")["data"] == hydra.fault("no")[1].decode()
    binary = register(new_receiver(lambda request: (200, b"\xff")).start())
    for cause, hid, data in [
            ("is not registered", "0.0.0.7", "x"), ("unreachable", register(new_receiver()), "x"),
            ("not text", binary, "x"), ("not PUT", faulty, "PUT / HTTP/1.1\n\n"),
            ("blank line", faulty, "POST / HTTP/1.1\n<a/>"),
            ("not a path", faulty, "GET @127.0.0.1/ HTTP/1.1\n\n"),
            ("line break", faulty, "A: b\rHost: c\n\nx"),
            ("limit is 65536", faulty, f"A: {'b' * 65536}\n\nx")]:
        with pytest.raises(Fault, match=cause):
            nm(node, "sendData", "0", "0", hid, data)


def test_data_that_sends_data_goes_only_so_deep(node):
    [network] = nm(node, "getHIDsbyDescription", "NetworkManager*")
    data = hydra.request("startNM").decode()
    for _ in range(5):
        data = hydra.request("sendData", "0", "0", network, data).decode()
    assert "in a loop" in nm(node, "sendData", "0", "0", network, data)["data"]
