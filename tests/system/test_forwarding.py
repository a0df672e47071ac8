"""Events climbing the tree: once, in order, through cuts, crashes and a full parent."""
import random
import shutil
import threading
from contextlib import suppress
from http.client import HTTPException

from harness import json_lines, wait_until
from network import peers, wait_for_events, wait_for_link, wait_for_state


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


def test_scenario_1_a_link_that_swallows_bytes_loses_nothing(network):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    gateway.publish(readings(range(40)))
    wait_for_events(central, "#", 40)
    central.link.swallow(after=500)  # In the middle of a frame.
    for n in range(40, 100):
        gateway.publish(readings([n]))
    wait_for_state(gateway, "central", "down")
    wait_for_state(central, "gateway", "down")
    assert peers(gateway)["gateway"]["backlog"] >= 50
    central.link.mend()
    wait_until_drained(gateway)
    assert numbers_of(central.history()) == list(range(100))
    for node, peer, link in (central, "gateway", "child"), (gateway, "central", "parent"):
        wait_for_events(node, "$node/up", 2)
        news = [event for event in node.history("$node/%23") if event["topic"] != "$node/audit"][:3]
        assert [(event["topic"], event["parts"]) for event in news] == [
            (f"$node/{change}", {"node": peer, "link": link}) for change in ("up", "down", "up")]


def test_a_brief_loss_that_no_timeout_sees_is_made_good(network):
    central = network.add("central", "--link-timeout", "60s")
    gateway = network.add("gateway", "--link-timeout", "60s", parent=central)
    for turn in range(5):
        central.link.swallow()
        gateway.publish(readings(range(turn * 10, turn * 10 + 10)))
        central.link.cut()
        central.link.mend()
        wait_for_events(central, "#", turn * 10 + 10)
    assert numbers_of(central.history()) == list(range(50))


def test_kills_at_every_tier_lose_and_repeat_nothing(network):
    central = network.add("central")
    fusion = network.add("fusion", parent=central, listens=True, rules="""
        rule tenth when r: "fridge/temp" (n % 10 == 0) then emit "tenth" (n = r.n) end""")
    gateway = network.add("gateway", parent=fusion)
    acknowledged, done = [0], threading.Event()

    def publish():
        while not done.wait(0.002):
            batch = [{**event, "id": str(event["n"])}
                     for event in readings(range(acknowledged[0], acknowledged[0] + 50))]
            with suppress(OSError, HTTPException):
                gateway.publish(batch)
                acknowledged[0] += 50

    publisher = threading.Thread(target=publish)
    publisher.start()
    try:
        for victim in random.Random(4).sample([central, fusion, gateway] * 3, 9):
            stored = len(central.history("tenth"))
            wait_for_events(central, "tenth", stored + 1)
            victim.kill()
            victim.start()
    finally:
        done.set()
        publisher.join()
    kept = numbers_of(gateway.history())
    assert kept == list(range(len(kept))) and len(kept) >= acknowledged[0]
    assert numbers_of(wait_for_events(central, "tenth", len(kept) // 10)) == kept[::10]
    for node in fusion, central:
        assert numbers_of(wait_for_events(node, "fridge/temp", len(kept))) == kept


def test_scenario_4_a_gateway_works_before_it_has_ever_reached_its_parent(network, new_receiver):
    central = network.add("central")
    central.link.cut()
    gateway = network.add("gateway", parent=central, wait=False, rules="""
        rule warm when r: "fridge/temp" (n >= 48) then emit "alarm" (n = r.n) end""")
    pager = new_receiver().start()
    gateway.subscribe("alarm", pager.url)
    gateway.publish(readings(range(50)))
    wait_until(lambda: len(pager.events()) == 2)
    assert (peers(gateway)["gateway"]["state"], peers(gateway)["gateway"]["backlog"]) == (
        "joining", 52)
    central.link.mend()
    assert without_stored(wait_for_events(central, "#", 52)) == without_stored(gateway.history())


def test_only_forwarded_topics_leave_and_the_parent_reruns_no_ingress_rule(network):
    ingress = """
        ingress rule double when e: "legacy" then set n = e.n * 2 emit "converted" (n = e.n) end
        ingress rule private when e: "alarm/#" (has(patient)) then local end"""
    central = network.add("central", rules=ingress)
    gateway = network.add("gateway", "--forward", "alarm/#", "--forward", "legacy", "--forward",
                          "converted", parent=central, rules=ingress + """
        rule warm when r: "raw" (n > 8) then emit "alarm/warm" (n = r.n) end""")
    gateway.publish(readings([1, 9], "raw") + readings([0], "alarm/fall", patient="x") +
                    readings([21], "legacy") + readings([7], "alarm/last"))
    wait_for_events(central, "alarm/last", 1)
    events = central.history()
    assert [(event["topic"], event["parts"]["n"]) for event in events] == [
        ("alarm/warm", 9), ("legacy", 42), ("converted", 42), ("alarm/last", 7)]
    assert len(gateway.history()) == 7
    wait_until(lambda: "  raw  " in central.command("why", events[0]["id"]).stdout)
    wait_until_drained(gateway)
    gateway.stop()
    assert "not forwarded" in central.command("why", events[0]["id"]).stdout


def test_why_follows_causes_across_tiers_and_a_subscriber_resumes_among_origins(network):
    central = network.add("central", rules="""
        rule both when a: "alarm" (n == 1) and b: "alarm" (n == 2) within 1m
        then emit "pair" end""")
    for n in 1, 2:
        gateway = network.add(f"gw-{n}", parent=central, rules="""
            rule warm when r: "fridge/temp" then emit "alarm" (n = r.n) end""")
        gateway.publish(readings([n]))
    pair, = wait_for_events(central, "pair", 1)
    central.kill()
    central.start()
    tree = json_lines(central.command("why", pair["id"], "--json").stdout)
    assert [(event["id"].split(".")[0], event["topic"]) for event in tree] == [
        ("central", "pair"), ("gw-1", "alarm"), ("gw-1", "fridge/temp"), ("gw-2", "alarm"),
        ("gw-2", "fridge/temp")]
    read = [json_lines(central.command("sub", "#", "--name", "reader", "--from", "start", "--count",
                                       1, "--json").stdout)[0] for _ in range(5)]
    assert read == central.history()


def test_a_backlog_is_never_removed_and_a_full_gateway_names_it(network):
    central = network.add("central")
    gateway = network.add("gateway", "--quota", "1MiB", "--forward", "fridge/#", parent=central)
    central.link.cut()
    for _ in range(30):
        gateway.publish(readings(range(100), "raw", filler="x" * 1000))
    count = 0
    while (reply := gateway.request("POST", "/api/v1/events", readings(
            range(count, count + 20), filler="x" * 1000))).status == 200:
        count += 20
    assert count > 400 and "backlog for the parent" in reply.json()["detail"]
    central.link.mend()
    assert numbers_of(wait_for_events(central, "#", count)) == list(range(count))
    wait_until(lambda: gateway.status()["state"] == "ok")


def test_a_full_parent_declines_and_the_child_keeps_the_events(network, new_receiver):
    central = network.add("central", "--quota", "1MiB")
    pager = new_receiver()
    central.subscribe("#", pager.url)
    gateway = network.add("gateway", parent=central)
    gateway.publish(readings(range(5000), filler="x" * 1000))
    wait_until(lambda: "central takes no events" in gateway.log)
    assert "quota" in gateway.log and peers(gateway)["gateway"]["backlog"] > 0
    pager.start()
    wait_until(lambda: len(pager.events()) >= 5000)
    assert numbers_of(pager.events()) == list(range(5000))
    assert central.sql("SELECT count(*) FROM arrivals")[0][0] <= 2


def test_a_wiped_gateway_rejoins_under_its_name(network):
    central = network.add("central")
    old = network.add("gateway", parent=central)
    old.publish(readings(range(10)))
    wait_for_events(central, "#", 10)
    old.kill()
    new = network.add("gateway", parent=central)
    new.publish(readings(range(10, 15)))
    assert numbers_of(wait_for_events(central, "#", 15)) == list(range(15))
    assert peers(central)["gateway"]["key"] == peers(new)["gateway"]["key"]
    old.start().publish(readings([99]))
    wait_until(lambda: central.status()["refused_callers"] > 0)
    assert len(central.history()) == 15


def test_either_end_may_be_restored_from_a_backup(network, tmp_path):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    count = 0

    def publish_ten():
        nonlocal count
        gateway.publish(readings(range(count, count + 10)))
        count += 10
        assert numbers_of(wait_for_events(central, "#", count)) == list(range(count))

    for node in central, gateway:
        publish_ten()
        node.stop()
        shutil.copytree(node.data, tmp_path / node.name)
        node.start()
        publish_ten()
        wait_until_drained(gateway)
        node.stop()
        shutil.rmtree(node.data)
        shutil.copytree(tmp_path / node.name, node.data)
        node.start()
        publish_ten()


def test_a_fallback_carries_events_while_the_parent_is_away(network):
    central = network.add("central")
    first = network.add("first", parent=central, listens=True)
    second = network.add("second", parent=central, listens=True)
    gateway = network.add("gateway", "--failover", "1s", parent=first, fallback=second)
    wait_until(lambda: peers(gateway)["gateway"]["forwards_to"] == "first")
    gateway.publish(readings(range(10)))
    wait_for_events(central, "#", 10)
    assert not second.history()

    central.link.cut()  # So that the parent dies with events that it has acknowledged.
    gateway.publish(readings(range(10, 20)))
    wait_for_events(first, "#", 20)
    first.kill()
    central.link.mend()
    gateway.publish(readings(range(20, 30)))
    assert numbers_of(wait_for_events(central, "#", 30)) == list(range(30))
    assert peers(gateway)["gateway"]["forwards_to"] == "second"

    first.start()
    wait_until(lambda: peers(gateway)["gateway"]["forwards_to"] == "first")
    gateway.publish(readings(range(30, 40)))
    for node in first, central:
        assert numbers_of(wait_for_events(node, "#", 40)) == list(range(40))
    wait_until(lambda: central.status()["repeated_events"] >= 20, "the repeats to be counted")
    assert numbers_of(second.history())[-1] == 29


def test_a_fallback_that_would_filter_events_out_is_not_used(network):
    central = network.add("central")
    first = network.add("first", parent=central, listens=True)
    second = network.add("second", "--forward", "alarm/#", parent=central, listens=True)
    gateway = network.add("gateway", "--failover", "1s", parent=first, fallback=second)
    first.kill()
    gateway.publish([{"topic": "reading"}, {"topic": "alarm"}])
    wait_until(lambda: "second forwards fewer topics" in gateway.log)
    first.start()
    assert [event["topic"] for event in wait_for_events(central, "#", 2)] == ["reading", "alarm"]


def test_a_gateway_moves_to_another_parent(network):
    central = network.add("central")
    fusion = network.add("fusion", parent=central, listens=True)
    gateway = network.add("gateway", parent=fusion)
    gateway.publish(readings(range(10)))
    wait_for_events(central, "#", 10)
    gateway.stop()
    gateway.args[gateway.args.index("--join") + 1] = central.command("invite").stdout
    gateway.start()
    wait_for_link(gateway, central)
    wait_until(lambda: "joined another parent" in fusion.log)
    gateway.publish(readings(range(10, 20)))
    assert numbers_of(wait_for_events(central, "#", 20)) == list(range(20))
    assert len(fusion.history()) == 10 and peers(central)["gateway"]["parent"] == "central"
