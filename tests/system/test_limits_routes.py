"""The stated limits of the tunnel between nodes, and of a backtest on a node."""
import socket
import time
from itertools import count

import hydra
from ale_client import in_background
from capped import MIB, skip_if_sanitized
from harness import wait_until
from test_limits import hurried  # noqa: F401
from test_tunnel import fault_of, register

RULE = 'rule each when e: "a" () then emit "b" (n = e.n) end'


def hung_device(network, cleanup):
    """Two nodes, a socket at the first that never answers, and its HID, which both know."""
    host = network.add("host", "--link-timeout", "1m")
    guest = network.add("guest", "--link-timeout", "1m", "--delivery-timeout", "10m", parent=host)
    device = cleanup.enter_context(socket.create_server(("127.0.0.1", 0), backlog=2048))
    hid = register(host, f"http://127.0.0.1:{device.getsockname()[1]}/")
    wait_until(lambda: hid in guest.get("/api/v1/hids").text)
    return host, guest, device, hid


def test_a_node_serves_a_limited_number_of_other_nodes_calls(network, cleanup):
    """Subscriptions make the calls, since a node's clients have a lower limit of their own."""
    host, guest, device, hid = hung_device(network, cleanup)
    for number in range(1024):
        hydra.em(guest, "subscribeWithHID", f"a|{number}", hid)
    guest.publish({"topic": "a"})
    wait_until(lambda: host.status()["hid_calls"] == 1024)
    assert host.status()["refused_hid_calls"] == 0
    path = f"/SOAPTunneling/0/{hid}/0/"
    for _ in range(100):
        assert "limit of 1024 calls from other nodes" in fault_of(guest, path)
    assert (host.status()["hid_calls"], host.status()["refused_hid_calls"]) == (1024, 100)
    guest.kill()
    device.close()
    wait_until(lambda: host.status()["failed_hid_calls"] == 1024)
    guest.start()
    wait_until(lambda: host.status()["hid_calls"] > 1024)


def test_the_calls_that_it_serves_are_limited_in_bytes(network, cleanup):
    skip_if_sanitized()
    host, guest, device, hid = hung_device(network, cleanup)
    path = f"/SOAPTunneling/0/{hid}/0/"
    calls = []
    for number in range(1, 9):
        calls.append(in_background(guest.request, "POST", path, bytes(16 * MIB)))
        wait_until(lambda: host.status()["hid_calls"] == number)
    for size in 1, 16 * MIB:
        assert f"{128 * MIB} bytes of them" in guest.request("POST", path, bytes(size)).text
    device.close()
    assert all("unreachable" in call.result().text for call in calls)
    assert "unreachable" in fault_of(guest, path)


def backtest(node, **more):
    return node.request("POST", "/api/v1/backtest",
                        {"documents": [{"name": "trial", "text": RULE}], **more})


def outcome(node, **more):
    """How many it read, whether there were more, and the number of the oldest."""
    result = backtest(node, **more).json()
    return result["read"], result["truncated"], result["events"][0]["parts"]["n"]


def publish(node, numbers):
    node.publish("".join(f'{{"topic":"a","n":{n}}}\n' for n in numbers))


def test_a_backtest_shows_and_is_asked_for_a_limited_number_of_events(node):
    publish(node, range(10_001))
    result = backtest(node, limit=10_000, last=1_000_000).json()
    assert (result["derived"], len(result["events"])) == (10_001, 10_000)
    for more in {"limit": 10_001}, {"limit": 10 ** 15}, {"last": 1_000_001}, {"last": 10 ** 15}:
        assert backtest(node, **more).status == 413


def test_a_backtest_reads_the_newest_million_events(node):
    skip_if_sanitized()
    for start in range(0, 1_000_001, 200_000):
        publish(node, range(start, min(start + 200_000, 1_000_001)))
    assert outcome(node) == (1_000_000, True, 1)


def test_a_backtest_reads_the_newest_512_mib(node):
    skip_if_sanitized()
    fill = "x" * 1_000_000
    for start in range(0, 544, 8):
        node.publish("".join(f'{{"topic":"a","n":{n},"fill":"{fill}"}}\n'
                             for n in range(start, start + 8)))
    fitting = 512 * MIB // len(fill) + 1
    assert outcome(node) == (fitting, True, 544 - fitting)


def test_a_backtest_ends_after_a_minute(hurried):  # noqa: F811
    node, move_to = hurried
    publish(node, range(10_000))
    minutes = count(61, 61)

    def is_overtaken():
        """The clock must move while it runs, which may take several tries."""
        trial = in_background(backtest, node)
        time.sleep(0.02)
        move_to(next(minutes))
        return "limit of 60 seconds" in trial.result().text

    wait_until(is_overtaken)
    assert outcome(node) == (10_000, False, 0)
