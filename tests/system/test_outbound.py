"""The allow-list, with mocks on loopback. tests/unit has the decision for all other addresses."""
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import ale_client as ale
import hydra
from access import XML, own_hid, refusal
from harness import wait_until
from hydra import em, nm


def test_only_what_the_list_names_is_called(start_node, new_receiver):
    allowed, other = new_receiver().start(), new_receiver().start()
    node = start_node("--allow-outbound", f"127.0.0.0/8:{allowed.port}")
    for url in (other.url + "/hunter2?key=hunter2", f"http://[::ffff:127.0.0.1]:{other.port}/",
                f"mqtt://127.0.0.1:{other.port}"):
        reply = node.request("POST", "/api/v1/subscriptions", {"topic": "#", "url": url})
        assert f"port {other.port} of 127.0.0.1 is not allowed" in refusal(reply)
    assert "allow-outbound" in node.command("hid", "create", "a", other.url, status=1).stderr
    assert em(node, "subscribe", ".*", other.url) is False
    ale.call(node, "Define", "s", spec=ale.spec(ale.ON_DATA))
    uri = f"<specName>s</specName><notificationURI>{other.url}</notificationURI>"
    assert "allow-outbound" in refusal(
        node.request("POST", ale.PATH, ale.envelope("Subscribe", uri), XML))
    assert node.subscriptions() == []
    wait_until(lambda: len(node.audit("denied")) == 6)

    by_name = f"http://localhost:{other.port}/"
    hid = nm(node, "createHIDwDesc", "device", by_name)
    with pytest.raises(hydra.Fault, match="allow-outbound"):
        hydra.post(node, f"/SOAPTunneling/0/{hid}/0/", b"<on/>")
    node.subscribe("a", by_name + "?key=hunter2")
    assert em(node, "subscribe", "a", by_name) and em(node, "subscribeWithHID", "a", hid)
    node.subscribe("a", f"http://localhost:{allowed.port}/")
    assert hydra.call(node, f"/SOAPTunneling/0/{own_hid(node)}/0/", "publish", "a", {}) is True
    wait_until(lambda: allowed.events() and all(
        "allow-outbound" in each.get("last_error", "") for each in node.subscriptions()[:3]))
    assert other.requests == []
    assert {entry["subject"] for entry in node.audit() if entry["who"] == "outbound"} == {
        by_name.rstrip("/")}
    assert "hunter2" not in str(node.audit()) + node.log


def test_a_broker_s_name_is_judged_by_its_address_too(start_node, new_receiver):
    node = start_node("--allow-outbound", "127.0.0.2")
    node.subscribe("a", f"mqtt://localhost:{new_receiver().port}")
    node.publish({"topic": "a"})
    cause = wait_until(lambda: node.subscriptions()[0].get("last_error"))
    if "without MQTT" in cause:
        pytest.skip("this build has no MQTT")
    assert "allow-outbound" in cause


def test_no_redirect_is_followed(node, new_receiver, cleanup):
    target = new_receiver().start()

    class Redirect(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", target.url)
            self.end_headers()

    server = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Redirect))
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    cleanup.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}/"
    node.subscribe("a", url)
    node.publish({"topic": "a"})
    assert "307" in wait_until(lambda: node.subscriptions()[0].get("last_error"))
    hid = nm(node, "createHIDwDesc", "device", url)
    assert node.request("POST", f"/SOAPTunneling/0/{hid}/0/", "on").status == 307
    assert target.requests == []


def test_a_password_in_a_url_is_used_and_never_shown(start_node, new_receiver):
    node, receiver = start_node("--quota", "256KiB"), new_receiver(lambda request: (500, b""))
    url = receiver.start().url.replace("//", "//erp:hunter2@")
    shown = [node.request("POST", "/api/v1/subscriptions", {"topic": "#", "url": each}).text
             for each in (url, url.replace("http", "ftp"), url.replace("2@", "2/x@"),
                          url.replace("erp:", "").replace("http", "mqtt") + "#")]
    assert em(node, "subscribe", "none", url)
    hid = nm(node, "createHIDwDesc", "device", url)
    ale.call(node, "Define", "s", spec=ale.spec(ale.ON_DATA))
    ale.call(node, "Subscribe", "s", url)
    wait_until(lambda: node.request("POST", "/api/v1/events",
                                    {"topic": "a", "fill": "x" * 20000}).status == 507)
    wait_until(lambda: receiver.requests and "quota, held by subscription" in node.log)
    shown += [node.get(path).text for path in ("/api/v1/subscriptions", "/api/v1/hids", "/metrics",
                                               "/api/v1/status", "/api/v1/events?topic=$node/%23")]
    shown += [str(em(node, "getSubscriptions")), nm(node, "getEndpointbyHID", hid), node.log,
              ale.call(node, "GetSubscribers", "s")[0].text]
    assert [text for text in shown if "hunter2" in text] == []
    assert node.subscriptions()[0]["url"] == url.replace("hunter2", "***")
    assert b64decode(receiver.requests[0].headers["Authorization"].split()[1]) == b"erp:hunter2"


def test_the_list_holds_for_services_and_their_calls_wait_until_it_allows_them(start_node,
                                                                               new_receiver):
    lock = new_receiver().start()
    options = ["--max-backoff", "50ms", "--service", f"literal={lock.url}/hunter2",
               "--service", f"named=http://localhost:{lock.port}/?key=hunter2",
               "--service", "device=json+hid:lock"]
    node = start_node("--allow-outbound", "127.0.0.2", *options, rules='rule r when "open" then '
                      "call literal.close() call named.close() call device.close() end")
    nm(node, "createHIDwDesc", "lock", f"http://localhost:{lock.port}/")
    node.publish({"topic": "open"})
    wait_until(lambda: ["allow-outbound" in call.get("last_error", "")
                        for call in node.get("/api/v1/calls").json()] == [True] * 3)
    assert lock.requests == []
    denials = wait_until(lambda: len({entry.get("subject") for entry in node.audit("denied")}) == 2
                         and node.audit("denied"))
    assert "hunter2" not in str(denials) + node.log
    node.stop()
    node.args[1] = "127.0.0.1"
    node.start()
    wait_until(lambda: len(lock.accepted) == 3)
