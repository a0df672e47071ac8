"""Events climbing the tree: once, in order, through cuts, crashes and a full parent."""

from harness import wait_until
from network import peers, wait_for_events


def readings(numbers, topic="fridge/temp", **parts):
    return [{"topic": topic, "n": n, **parts} for n in numbers]


def numbers_of(events):
    return [event["parts"]["n"] for event in events]


def without_stored(events):
    return [{key: value for key, value in event.items() if key != "stored"} for event in events]


def wait_until_drained(node):
    wait_until(lambda: peers(node)[node.name]["backlog"] == 0, f"{node.name} to drain")


def test_three_tiers_hold_the_same_events(network):
    central = network.add("central")
    fusion = network.add("fusion", parent=central, listens=True)
    gateway = network.add("gateway", parent=fusion)
    gateway.publish([
        {"topic": "a/°C", "source": "logger 7", "time": "2020-01-01T00:00:00Z",
         "end": "2020-01-01T00:01:00Z", "tag": "00000000000004139217", "big": 8121069193333309404,
         "nested": {"list": [1, {"x": None}], "empty": {}}, "text": "line\n\"€\"", "yes": True},
        {"topic": "bare"}, {"topic": "large", "text": "x" * 1000000}])
    gateway.publish(readings(range(5000)))
    kept = without_stored(gateway.history())
    for node in fusion, central:
        assert without_stored(wait_for_events(node, "#", len(kept))) == kept
    wanted = kept[4500]
    assert central.get(f"/api/v1/events/{wanted['id']}").json()["parts"] == wanted["parts"]
    assert numbers_of(central.get(f"/api/v1/events?after={wanted['id']}&limit=2").lines()) == [
        4498, 4499]
