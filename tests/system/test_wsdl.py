"""Clients and subscribers that are generated from the WSDLs that a node serves."""
import subprocess
from datetime import datetime, timezone

import pytest
import zeep
from lxml import etree

import hydra
from harness import wait_until
from hydra import EM_PATH, NM_PATH, em, properties

SUBSCRIBER_WSDL = "/services/EventSubscriber?wsdl"


class Service:
    """A strict zeep client that knows which operations it has not called yet."""

    def __init__(self, node, path):
        transport = zeep.Transport()
        transport.session.trust_env = False  # No proxy.
        self.proxy = zeep.Client(f"{node.url}{path}?wsdl", transport=transport).service
        self.uncalled = {name for name, _ in self.proxy}

    def __getattr__(self, name):
        self.uncalled.discard(name)
        return self.proxy[name]


def test_each_path_serves_a_wsdl_with_the_nodes_address(node):
    for path, name, address in [
            (EM_PATH, "EventManager", EM_PATH),
            (NM_PATH, "NetworkManager", NM_PATH),
            ("/services/EventManagerPort", "EventManager", "/services/EventManagerPort"),
            ("/services/NetworkManagerApplication", "NetworkManager",
             "/services/NetworkManagerApplication"),
            ("/Service", "EventManager", "/Service"),
            ("/Service/Meta", "EventManager", "/Service")]:
        wsdl = etree.fromstring(node.get(f"{path}?wsdl").body)
        location = wsdl.find(".//{*}address").get("location")
        assert (wsdl.get("name"), location) == (name, node.url + address)


def test_zeep_calls_every_event_manager_operation(node, new_receiver):
    service = Service(node, EM_PATH)
    parts = {"item": [{"key": "k", "value": "€"}, {"key": "none", "value": zeep.xsd.Nil}]}
    time = datetime(2011, 1, 27, tzinfo=timezone.utc)
    assert service.publish("plain", parts) is True
    assert service.publishXmlEvent("<Event><Topic>xml</Topic></Event>") is True
    receipt = service.publishBatch([{"topic": "batch", "parts": parts, "id": "1"}] * 2)
    assert (receipt.accepted, receipt.duplicates) == (1, 1)
    assert service.publishEnriched("typed", "urn:c", "urn:d", time, parts, source="s").accepted == 1

    page = service.queryHistory(limit=3)
    assert ([event.topic for event in page.event], page.more) == (["plain", "xml", "batch"], True)
    [event] = service.queryHistory(after=page.next).event
    assert (event.eventClass, event.device, event.timestamp) == ("urn:c", "urn:d", time)
    assert [(part.key, part.value) for part in event.parts.item] == [("k", "€"), ("none", None)]

    for suffix, field, subscriber in [("", "endpoint", new_receiver().url),
                                      ("WithHID", "HID", "0.0.0.7"),
                                      ("WithDescription", "description", "lamp")]:
        assert getattr(service, f"subscribe{suffix}")("a", subscriber) is True
        assert getattr(service, f"subscribe{suffix}")("b", subscriber, 3) is True
        assert service.setPriority("a", 5) is True
        listed = service.getSubscriptions()
        assert [(item.topic, item.priority, item[field]) for item in listed] == [
            ("a", 5, subscriber), ("b", 3, subscriber)]
        assert getattr(service, f"unsubscribe{suffix}")("a", subscriber) is True
        assert getattr(service, f"clearSubscriptions{suffix}")(subscriber) is True
    of_class = "urn:c", new_receiver().url, "ty.*"
    assert service.subscribeToClass(*of_class) is True
    assert [service.unsubscribeFromClass(*of_class) for _ in range(2)] == [True, False]
    assert not service.getSubscriptions()
    assert service.triggerRetryQueue() is True
    with pytest.raises(zeep.exceptions.Fault, match="parenthesis"):
        service.subscribeWithHID("(", "0.0.0.7")
    assert service.uncalled == set()


def test_zeep_calls_every_network_manager_operation(node):
    service = Service(node, NM_PATH)
    assert service.createHID().startswith("0.0.0.")
    assert service.createHID(4, 1).startswith("0.0.4.")
    assert service.createHIDwDesc(5, 1, "in context", "url").startswith("0.0.5.")
    hid = service.renewHID(6, 1, service.createHIDwDesc("lamp", "url"))
    assert service.renewHIDInfo("light", None, hid) == hid
    assert service.renewHIDEndpoint(None, hid, "moved") is True
    assert (service.getDescriptionbyHID(hid), service.getEndpointbyHID(hid)) == ("light", "moved")
    assert service.getIPbyHID("0.0.0.7") is None

    crypto = service.createCryptoHID(properties(PID="a"), "url")
    assert service.createCryptoHID("no XML", "url").HID is None
    assert service.renewHIDAttributes("0", crypto.HID, properties(PID="b")) is True
    twin = service.createCryptoHIDfromReference(crypto.certRef, "url")
    assert service.getInformationAssociatedWithHID("0", twin) == properties(PID="b")

    everything = hydra.nm(node, "getHIDs")
    for name, args, expected in [
            ("getHIDs", (), everything), ("getHostHIDs", (), everything),
            ("getHIDsbyDescription", ("li*",), [hid]),
            ("getHostHIDsbyDescription", ("li*",), [hid]),
            ("getContextHIDs", ("6", "1"), [hid]),
            ("getHIDByAttributes", ("0", None, "(PID==b)", 0, 0), [twin, crypto.HID])]:
        assert getattr(service, name)(*args) == expected
        assert getattr(service, f"{name}AsString")(*args).split() == expected

    session = service.openSession("0", hid)
    assert service.setSessionParameter(session, "k", "v") is None
    assert service.getSessionParameter(session, "k") == "v"
    assert service.addSessionRemoteClient("other", "0", hid) is None
    assert service.synchronizeSessionsList("0", hid) == [session, "other"]
    assert service.closeSession(session) is None
    [network] = service.getHIDsbyDescription("NetworkManager*")
    for send in service.sendData, service.receiveData:
        assert ">OK<" in send("0", "0", network, hydra.request("startNM").decode()).data

    assert service.addContext(8, hid).startswith("0.8.6.")
    assert service.removeHID(hid) is service.removeAllHID() is None
    assert len(service.getHIDs()) == 2
    assert (service.startNM(), service.stopNM()) == ("OK", None)
    assert service.getNMPosition() == service.getNMPositionAuth("token") == "NULL;NULL"
    assert service.uncalled == set()


SUBSCRIBER = r"""
#include "soapH.h"
#include "EventSubscriberPortBinding.nsmap"

int __ns1__notify(struct soap *soap, struct _ns1__notify *call, struct _ns1__notifyResponse *reply)
{
    fprintf(stderr, "%s %s=%s", call->topic, call->parts->Part[0].key, call->parts->Part[0].value);
    reply->notifyResult = xsd__boolean__true_;
    return SOAP_OK;
}

int main(void)
{
    return soap_serve(soap_new1(SOAP_C_UTFSTRING | SOAP_XML_STRICT));
}
"""


def test_a_subscriber_generated_by_gsoap_is_notified(node, new_receiver, tmp_path):
    (tmp_path / "subscriber.wsdl").write_bytes(node.get(SUBSCRIBER_WSDL).body)
    (tmp_path / "main.c").write_text(SUBSCRIBER)
    subprocess.run("wsdl2h -c -o subscriber.h subscriber.wsdl && soapcpp2 -c -S -L -x -Ecd"
                   " subscriber.h && cc main.c soapC.c soapServer.c -o subscriber"
                   " $(pkg-config --cflags --libs gsoapssl)", shell=True, cwd=tmp_path, check=True)
    heard = []

    def run_as_cgi(request):
        done = subprocess.run(tmp_path / "subscriber", input=request.body, capture_output=True)
        heard.append(done.stderr.decode())
        return 500 if done.returncode else 200, done.stdout.split(b"\r\n\r\n", 1)[1]

    em(node, "subscribe", ".*", new_receiver(run_as_cgi).start().url)
    em(node, "publish", "first", {"unit": "°C"})
    em(node, "publish", "second", {"k": "v"})
    wait_until(lambda: len(heard) >= 2)
    assert heard == ["first unit=°C", "second k=v"]
