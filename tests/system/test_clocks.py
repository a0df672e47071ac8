"""Scenario 14: nodes whose system clocks are wrong, or are stepped under them."""
import time
from datetime import datetime

import pytest

from harness import wait_until
from network import peers, wait_for_events, wait_for_link
from preloads import SystemClock

SILENCE = """rule silent per source when not "beat" for 3s then emit "alarm/silent" end"""
DAY = 86400
PATIENT = "--link-timeout", "60s"  # Far below a step, and far above what load can cause.


def in_1970():
    return 100 - time.time()


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def is_recent(event, since):
    return all(since - 1 <= seconds(event[key]) <= time.time() + 1 for key in ("time", "stored"))


def beat_for(node, duration):
    end = time.monotonic() + duration
    while time.monotonic() < end:
        node.publish({"topic": "beat", "source": "pump"})
        time.sleep(0.05)


def assert_only_the_true_silence_is_reported(node):
    alarm, = wait_for_events(node, "alarm/silent", 1)[:1]
    assert alarm["time"] == node.history("beat")[-1]["time"] and "flags" not in alarm


@pytest.mark.parametrize("stepped", ["gateway", "central"])
def test_a_step_forward_and_back_ends_no_link_and_raises_no_alarm(network, tmp_path, stepped):
    clock, start = SystemClock(tmp_path / "clock", 0), time.time()
    wrappers = {"gateway": (), "central": (), stepped: clock.wrapper}
    central = network.add("central", *PATIENT, rules=SILENCE, wrapper=wrappers["central"])
    gateway = network.add("gateway", *PATIENT, "--forward", "beat", parent=central, rules=SILENCE,
                          wrapper=wrappers["gateway"])

    def shows(offset):
        beat_for(gateway, 0.05)
        return peers(central)[stepped].get("clock_offset_ms") == pytest.approx(offset * 1000,
                                                                               abs=500)

    for offset in DAY, -DAY, 0:
        clock.set(offset)
        beat_for(gateway, 1.4)
        wait_until(lambda: shows(offset), f"an offset of {offset} s")
    for node in gateway, central:
        assert_only_the_true_silence_is_reported(node)
        assert all(is_recent(event, start) and "flags" not in event for event in node.history())
        assert [event["topic"] for event in node.history("$node/%23")
                if event["topic"] != "$node/audit"] == ["$node/up"]


@pytest.mark.parametrize("wrong_by", [in_1970, lambda: 3600, lambda: -3600],
                         ids=["1970", "ahead", "behind"])
def test_stamps_from_before_the_first_sync_are_corrected(network, tmp_path, wrong_by):
    start = time.time()
    central = network.add("central")
    central.link.cut()
    gateway = network.add("gateway", "--grace", "0", parent=central, wait=False,
                          wrapper=SystemClock(tmp_path / "clock", wrong_by()).wrapper,
                          rules=SILENCE + ' rule copy when e: "stamped" then emit "copy" end')
    own_time = {"topic": "dated", "id": "once", "time": round(time.time(), 3)}
    gateway.publish([{"topic": "stamped"}] * 2100 + [own_time])
    stamped = gateway.history("stamped")[0]
    assert not is_recent(stamped, start)
    assert stamped.get("flags", []) == (["unsynced"] if wrong_by is in_1970 else [])
    beat_for(gateway, 0.2)
    central.link.mend()
    wait_until(lambda: beat_for(gateway, 0.2) or central.history("dated"))
    assert gateway.publish(own_time)["duplicates"] == 1
    for node in central, gateway:
        assert_only_the_true_silence_is_reported(node)
        assert all(is_recent(event, start) for event in node.history())
        assert not {flag for event in node.history() for flag in event.get("flags", [])} - {"late"}
        found = node.get(f"/api/v1/events?limit=0&topic=copy&since={int(start) - 1}"
                         f"&until={int(time.time()) + 1}").lines()
        assert len(found) == 2100
    assert seconds(central.history("dated")[0]["time"]) == pytest.approx(own_time["time"], abs=1e-3)


def test_stamps_that_a_second_restart_leaves_uncorrected_stay_flagged(network, tmp_path):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    gateway.publish({"topic": "a"})
    central.link.cut()
    for _ in range(2):
        gateway.kill()
        gateway.start(SystemClock(tmp_path / "clock", in_1970()).wrapper).publish({"topic": "a"})
    central.link.mend()
    events = wait_for_events(central, "a", 3)
    assert events[1]["flags"] == ["unsynced"] and "flags" not in events[0]
    assert sorted(events, key=lambda event: event["time"]) == events
    assert central.sql("SELECT flags FROM events WHERE topic = 'a'")[1] == ('["unsynced"]',)


def test_a_gateway_remembers_how_wrong_its_system_clock_is(network, tmp_path):
    clock, start = SystemClock(tmp_path / "clock", 7200), time.time()
    central = network.add("central")
    gateway = network.add("gateway", parent=central, wrapper=clock.wrapper)
    wait_until(lambda: gateway.sql("SELECT skew FROM overlay_self")[0][0] > 0)
    central.link.cut()
    gateway.kill()
    gateway.start(clock.wrapper).publish({"topic": "a"})
    assert is_recent(gateway.history()[0], start)


def test_the_root_follows_a_step_that_lasts_and_its_children_follow(network, tmp_path):
    clock = SystemClock(tmp_path / "clock", 0)
    central = network.add("central", *PATIENT, "--clock-patience", "1s", wrapper=clock.wrapper)
    gateway = network.add("gateway", *PATIENT, parent=central)
    clock.set(DAY)
    wait_until(lambda: peers(gateway)["gateway"].get("clock_offset_ms", 0) < -DAY * 999)
    gateway.publish({"topic": "a"})
    assert seconds(wait_for_events(central, "a", 1)[0]["time"]) > time.time() + DAY - 60
    wait_for_link(gateway, central)
    assert not central.history("$node/down")


def test_a_lone_node_that_boots_in_1970_corrects_its_stamps_when_its_clock_is_set(start_node,
                                                                                  tmp_path):
    clock, start = SystemClock(tmp_path / "clock", in_1970()), time.time()
    node = start_node(wrapper=clock.wrapper)
    node.publish({"topic": "a"})
    assert node.history()[0]["flags"] == ["unsynced"]
    clock.set(0)
    wait_until(lambda: "flags" not in node.history()[0])
    assert is_recent(node.history()[0], start)
