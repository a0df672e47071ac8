"""Requests that Hydra's own clients sent, byte for byte, against the replies that they accepted."""
import re
import sqlite3
from contextlib import closing

import pytest

from harness import shared
from hydra import Fault, XSI, body_of, em, is_nil, local_name, nm, properties, response_of

CAPTURED_HID = "0.0.0.4711000000000000001"
ARRAY_TYPE = "{http://schemas.xmlsoap.org/soap/encoding/}arrayType"


def captures(client):
    """(operation, request, accepted response), with the publishes first and the lists last."""
    def order(path):
        return ".publish" not in path.name, ".getSubscriptions" in path.name, path.name

    paths = sorted(shared("hydra-captures").glob(f"{client}.*.request.http"), key=order)
    assert paths
    for path in paths:
        accepted = path.with_name(path.name.replace("request", "response")).read_bytes()
        yield (path.name.split(".")[-3], path.read_bytes(),
               body_of(accepted.split(b"\r\n\r\n", 1)[1]))


def expanded(element, attribute):
    prefix, _, name = element.get(attribute, "").rpartition(":")
    return element.nsmap.get(prefix), re.sub(r"\d+]", "]", name)


def shape(element, path=()):
    """The paths of names and types in a reply, whatever its values and the length of its lists."""
    path += ((element.tag, expanded(element, f"{{{XSI}}}type"), expanded(element, ARRAY_TYPE)),)
    return {path}.union(*(shape(child, path) for child in element))


@pytest.mark.parametrize("client", ["java-em-1.0", "java-em-1.2", "cs-em-hydra", "cs-em-1.3"])
def test_event_manager_clients(node, client):
    for operation, request, accepted in captures(client):
        # The publishes come first, so that nothing is ever sent to the captured subscriber.
        response = response_of(node.send_raw(request))
        if client == "cs-em-1.3" and operation in ("getSubscriptions", "triggerRetryQueue"):
            assert shape(response) > shape(accepted), operation  # C# drops what is meant for 1.2.
        else:
            assert shape(response) == shape(accepted), operation
        if operation not in ("getSubscriptions", "setPriority", "publishXmlEvent"):
            assert response[0].text == "true", operation
        if operation == "unsubscribeWithHID":
            assert not em(node, "getSubscriptions")
            assert em(node, "subscribeWithHID", "a/.*", CAPTURED_HID)
    assert [(event["topic"], event["parts"]) for event in node.history()] == [
        ("ExampleTopic", {"ExampleKey": "ExampleValue", "unit": "°C <&>"})]


def register_captured_names(node):
    """A node draws its HIDs and references at random, so the captured ones are written in."""
    nm(node, "removeAllHID")
    made = nm(node, "createCryptoHID", properties(PID="captured"), "")
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        db.execute("UPDATE OR REPLACE hid_certificates SET reference = 'eventExample'"
                   " WHERE reference = ?", [made["certRef"]])
        db.execute("UPDATE hids SET hid = ?, certificate = 'eventExample' WHERE hid = ?",
                   [CAPTURED_HID, made["HID"]])


@pytest.mark.parametrize("client", ["java-nm-1.0", "cs-nm-enc", "limbo-nm-1.0"])
def test_network_manager_clients(start_node, client):
    node = start_node("--name", "demo")
    for operation, request, accepted in captures(client):
        if CAPTURED_HID.encode() in request or operation == "createCryptoHIDfromReference":
            register_captured_names(node)
        response = response_of(node.send_raw(request))
        if (client, operation) == ("cs-nm-enc", "createCryptoHID"):  # Its XML is a placeholder.
            assert response[0].tag == accepted[0].tag and is_nil(response[0])
        elif operation == "getContextHIDs":  # So is its context, which leaves the list empty.
            assert shape(response) == {path for path in shape(accepted)
                                       if path[-1][1][1] != "string"}
        else:
            assert shape(response) == shape(accepted), operation
            assert not any(map(is_nil, response)), operation


@pytest.mark.parametrize("client", ["java-nm-1.0", "cs-nm-enc"])
def test_only_remove_faults_on_an_unknown_hid(node, client):
    for operation, request, accepted in captures(client):
        if operation == "removeHID":
            with pytest.raises(Fault, match=f"{CAPTURED_HID} is not registered"):
                response_of(node.send_raw(request))
        else:
            response = response_of(node.send_raw(request))
            assert list(map(local_name, response)) == list(map(local_name, accepted)), operation


@pytest.mark.parametrize("client", ["java-nm-1.0", "cs-nm-enc"])
def test_captured_data_reaches_its_receiver(node, new_receiver, client):
    """Every argument of these captures is the one HID, so it names the session and is the data."""
    sent = {operation: (request, accepted) for operation, request, accepted in captures(client)}
    device = new_receiver(lambda request: (200, b"<ok/>")).start()
    register_captured_names(node)
    nm(node, "renewHIDEndpoint", "0", CAPTURED_HID, device.url)
    for operation in "addSessionRemoteClient", "setSessionParameter":
        response_of(node.send_raw(sent[operation][0]))
    assert response_of(node.send_raw(sent["getSessionParameter"][0]))[0].text == CAPTURED_HID
    for request, accepted in sent["sendData"], sent["receiveData"]:
        response = response_of(node.send_raw(request))
        assert shape(response) == shape(accepted)
        assert [field.text for field in response[0]] == ["<ok/>", CAPTURED_HID]
    assert [request.body for request in device.requests] == [CAPTURED_HID.encode()] * 2
