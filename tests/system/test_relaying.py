"""A node calls on behalf of others, and lends them neither its trust nor their tokens."""
import pytest

import hydra
from access import own_hid, refusal, soap, topics
from harness import wait_until
from hydra import nm


def through(hid):
    return f"/SOAPTunneling/0/{hid}/0/"


def test_the_node_s_own_hids_give_a_caller_its_own_rights(node):
    node.guard().publish({"topic": "payroll"})
    events, network = own_hid(node), own_hid(node, "NetworkManager")
    press = node.new_token("press", "--tunnel", "--publish", "line/#")
    assert hydra.call(press, through(events), "publish", "line/1", {}) is True
    for reply in (soap(press, "publish", "payroll", {}, path=through(events)),
                  soap(press, "queryHistory", path=through(events)),
                  soap(press, "createHID", path=through(network)),
                  press.request("GET", f"/SOAPTunneling/0/{events}/api/v1/events"),
                  press.request("GET", f"/SOAPTunneling/0/{events}/api/v1/tokens")):
        assert "token:press lacks" in refusal(reply)
    sent = nm(press, "sendData", "0", "0", events, hydra.request("queryHistory").decode())
    assert "token:press lacks" in sent["data"]
    assert "payroll" in node.get(f"/SOAPTunneling/0/{events}/api/v1/events").text


def test_an_endpoint_aimed_at_the_node_does_not_get_its_address_s_rights(start_node):
    node = start_node("--admit", "127.0.0.1, admin")
    guest = node.new_token("guest", "--tunnel", "--register")
    hid = nm(guest, "createHIDwDesc", "mirror", node.url)
    for headers in {}, {"Ebbtide-Pass": "0" * 32}, {"Ebbtide-Sender": ""}:
        reply = guest.request("GET", f"/SOAPTunneling/0/{hid}/api/v1/tokens", headers=headers)
        assert "needs a token" in refusal(reply, 401)


def test_an_endpoint_never_sees_the_caller_s_token(node, new_receiver):
    device = new_receiver().start()
    hid = nm(node.guard(), "createHIDwDesc", "device", device.url)
    assert soap(node, "on", path=through(hid)).status == 200
    nm(node, "sendData", "0", "0", hid, "<on/>")
    assert len(device.requests) == 2
    for request in device.requests:
        assert not {"Authorization", "Ebbtide-Pass"} & set(request.headers)
        assert node.token not in str(request.headers)


def test_with_no_policy_members_use_a_node_but_do_not_administer_it(network, new_receiver):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    events, directory = (own_hid(gateway, service, "central")
                         for service in ("EventManager", "NetworkManager"))
    assert hydra.call(gateway, through(events), "subscribe", "a", new_receiver().url) is True
    mirror = hydra.call(gateway, through(directory), "createHIDwDesc", "mirror", central.url)
    wait_until(lambda: nm(gateway, "getHIDsbyDescription", "mirror"))
    for reply in (soap(gateway, "removeAllHID", path=through(directory)),
                  gateway.request("GET", f"/SOAPTunneling/0/{events}/api/v1/backup"),
                  gateway.request("GET", f"/SOAPTunneling/0/{mirror}/api/v1/backup")):
        assert 'members lacks the right "admin"' in refusal(reply)

    central.guard()
    assert "admit = members" in refusal(soap(gateway.using(central.token), "publish", "a", {},
                                             path=through(events)))
    gateway.publish({"topic": "forwarded"})
    wait_until(lambda: central.history("forwarded"))


def test_members_can_be_held_to_publishing_and_subscribing(network, new_receiver):
    central = network.add("central", "--admit", "members, publish=#, subscribe=#")
    gateway = network.add("gateway", parent=central)
    central.publish({"topic": "payroll"})
    events, directory = (own_hid(gateway, service, "central")
                         for service in ("EventManager", "NetworkManager"))
    mirror = nm(central, "createHIDwDesc", "mirror", central.url)
    wait_until(lambda: nm(gateway, "getHIDsbyDescription", "mirror"))
    subscriber = new_receiver(hydra.subscriber).start()
    pager = nm(gateway, "createHIDwDesc", "pager", subscriber.url)
    for reply in (soap(gateway, "queryHistory", path=through(events)),
                  soap(gateway, "createHIDwDesc", "a", subscriber.url, path=through(directory)),
                  gateway.request("GET", f"/SOAPTunneling/0/{events}/api/v1/events"),
                  gateway.request("GET", f"/SOAPTunneling/0/{events}/api/v1/stream?from=start"),
                  gateway.request("GET", f"/SOAPTunneling/0/{mirror}/api/v1/events")):
        assert "members lacks" in refusal(reply)
    assert "with a HID" in refusal(soap(gateway, "subscribe", ".*", subscriber.url,
                                        path=through(events)))
    assert hydra.call(gateway, through(events), "subscribeWithHID", "a", pager) is True
    assert hydra.call(gateway, through(events), "publish", "a", {}) is True
    assert wait_until(lambda: hydra.notifications(subscriber))[0].topic == "a"


def test_members_get_the_rights_that_a_node_states(network):
    central = network.add("central", "--admit", "members, history=public")
    gateway = network.add("gateway", parent=central)
    central.publish([{"topic": "public"}, {"topic": "payroll"}])
    events = own_hid(gateway, name="central")
    assert topics(gateway.get(f"/SOAPTunneling/0/{events}/api/v1/events").lines()) == ["public"]
    assert "publish" in refusal(soap(gateway, "publish", "a", {}, path=through(events)))


@pytest.mark.parametrize("guarded", [False, True])
def test_a_webhook_to_the_node_s_own_intake_does_not_loop(node, guarded):
    credentials = f"hook:{node.guard().token}@" if guarded else ""
    plain = {"topic": "#", "url": f"{node.url}/api/v1/events"}
    assert "loop" in refusal(node.request("POST", "/api/v1/subscriptions", plain), 400)
    node.subscribe("#", f"http://{credentials}localhost:{node.port}/api/v1/events/")
    node.publish({"topic": "a"})
    assert "loop" in wait_until(lambda: node.subscriptions()[0].get("last_error"))
    assert len(node.history()) == 1


def test_a_webhook_feeds_another_node_but_cannot_steer_it(start_node):
    node, open_one, closed_one = start_node(), start_node(), start_node().guard()
    token = closed_one.new_token("feed", "--publish", "a").token
    node.subscribe("a", f"{open_one.url}/api/v1/events")
    node.subscribe("a", f"http://feed:{token}@127.0.0.1:{closed_one.port}/api/v1/events")
    node.subscribe("a", f"{open_one.url}/api/v1/reload")
    node.publish({"topic": "a"})
    wait_until(lambda: open_one.history() and closed_one.history())
    assert "403" in wait_until(lambda: node.subscriptions()[2].get("last_error"))
    assert token not in node.log
