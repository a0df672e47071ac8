"""What a node tells Prometheus, and its log."""
import re
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from harness import ROOT, wait_until
from network import wait_for_events, wait_for_state

QUIET = 'rule quiet when a: "door" () and not "door" (after[0s, 1h] a) then emit "quiet" () end\n'
HOT = 'rule hot when "temp" (T > 8) then emit "alarm" () end\n'
ODD = 'a"b\\c} 1'


def scrape(node):
    """By sample, as it is written but for the prefix."""
    lines = [line for line in node.get("/metrics").text.splitlines() if not line.startswith("#")]
    assert all(line.startswith("ebbtide_") for line in lines)
    samples = dict(line.removeprefix("ebbtide_").rsplit(" ", 1) for line in lines)
    assert len(samples) == len(lines)
    return {sample: float(value) for sample, value in samples.items()}


@pytest.fixture
def busy_node(network, new_receiver):
    """It has something to say under every heading."""
    down = new_receiver()
    node = network.add("gw", "--mqtt", f"mqtt://127.0.0.1:{down.port}/#", rules=QUIET + HOT,
                       parent=network.add("central"))
    node.subscribe(ODD, down.url)
    node.request("POST", "/api/v1/subscriptions", {"topic": "#", "name": ODD + "\n"})
    node.publish([{"topic": ODD}, {"topic": "temp", "T": 9}])
    return node


def test_promtool_finds_no_fault(busy_node):
    if not shutil.which("promtool"):
        pytest.skip("promtool is absent; run ./bootstrap deps")
    done = subprocess.run(["promtool", "check", "metrics"], input=busy_node.get("/metrics").body,
                          capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_names_are_escaped_and_the_manual_names_real_metrics(busy_node):
    odd = r'a\"b\\c} 1'
    wait_until(lambda: len(busy_node.subscriptions()) == 2 == busy_node.status()["subscriptions"])
    samples = scrape(busy_node)
    assert samples[f'subscription_backlog{{subscription="1",topic="{odd}"}}'] == 1
    assert samples[f'subscription_backlog{{subscription="2",topic="#",name="{odd}\\n"}}'] == 3
    text = busy_node.get("/metrics").text
    names = re.findall(r"\bebbtide_\w+", (ROOT / "docs" / "operations.md").read_text())
    assert names and [name for name in names if not re.search(rf"\b{name}\b", text)] == []


def test_events_rules_and_delays_are_counted(start_node, new_receiver):
    node = start_node(rules=HOT + QUIET)
    receiver = new_receiver()
    node.subscribe("alarm", receiver.url)
    node.publish([{"topic": "temp", "T": value} for value in (1, 9, 10, "warm")])
    node.publish({"topic": "door", "time": "2020-01-01T00:00:00Z"})
    assert node.request("POST", "/api/v1/events", [{"topic": "a"}, {"topic": "$a"}]).status == 400
    labels = '{subscription="1",topic="alarm"}'
    wait_until(lambda: scrape(node).get("subscription_failures" + labels, 0) > 1)
    expected = {"accepted_events_total": 5, "late_events_total": 1, "refused_events_total": 2,
                "commit_delay_seconds_count": 2, 'commit_delay_seconds_bucket{le="600"}': 2,
                "delivery_delay_seconds_count": 0, "subscription_backlog" + labels: 2,
                'rule_events_total{rule="hot"}': 4, 'rule_matches_total{rule="hot"}': 2,
                'rule_not_numeric_total{rule="hot"}': 1, "clock_set": 1}
    samples = scrape(node)
    assert {name: samples[name] for name in expected} == expected
    assert samples['rule_state_bytes{rule="quiet"}'] > 0 and samples["commit_delay_seconds_sum"] > 0

    receiver.start()
    wait_until(lambda: scrape(node)["subscription_delivered_events_total" + labels] == 2)
    samples = scrape(node)
    assert samples["subscription_backlog" + labels] == 0
    assert samples['delivery_delay_seconds_bucket{le="0.025"}'] == 0  # They waited for a retry.
    assert samples['delivery_delay_seconds_bucket{le="+Inf"}'] == 2
    channel = node.get("/api/v1/rules").lines()[0]["channel"]
    node.command("rules", "pause", channel)
    assert scrape(node)[f'rule_state{{rule="hot",channel="{channel}",state="paused"}}'] == 1


def test_a_cut_link_shows_as_a_backlog_below_and_a_lag_above(network):
    central = network.add("central", rules=QUIET)
    gateway = network.add("gw", parent=central)
    gateway.publish({"topic": "door"})
    wait_for_events(central, "door", 1)
    wait_until(lambda: 'peer_clock_offset_seconds{node="gw"}' in scrape(central))
    central.link.cut()
    wait_for_state(central, "gw", "down")
    gateway.publish([{"topic": "door"}] * 5)
    assert scrape(gateway)["backlog"] >= 5 and scrape(central)['peer_up{node="gw"}'] == 0
    wait_until(lambda: scrape(central)['rule_horizon_lag_seconds{rule="quiet"}'] > 2.5)
    assert scrape(central)["horizon_lag_seconds"] > 2.5
    central.link.mend()
    wait_until(lambda: scrape(central)["horizon_lag_seconds"] < 2.5)
    wait_until(lambda: scrape(gateway)["backlog"] == 0)


def test_six_thousand_rules_are_all_there_while_events_come(start_node):
    node = start_node(rules="".join(HOT.replace("8", str(n)).replace("hot", f"r{n}")
                                    for n in range(6000)))
    with ThreadPoolExecutor(3) as pool:
        scrapes = [pool.submit(scrape, node) for _ in range(3)]
        for _ in range(20):
            node.publish({"topic": "temp", "T": 1})
        assert all(scraped.result() for scraped in scrapes)
    samples = wait_until(lambda: (got := scrape(node))["writer_stalled"] == 0 and got)
    assert sum(name.startswith("rule_state{") for name in samples) == 6000
    assert samples['rule_matches_total{rule="r0"}'] == 20


def test_a_node_that_cannot_write_is_still_scraped(node):
    with closing(sqlite3.connect(node.data / "ebbtide.db", timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        wait_until(lambda: scrape(node)["refusing"] == 1)
    wait_until(lambda: (got := scrape(node))["refusing"] == got["writer_stalled"] == 0)


def test_a_flapping_subscriber_does_not_flood_the_log(start_node, new_receiver):
    node = start_node("--max-backoff", "1ms")
    turns = count()
    receiver = new_receiver(
        lambda request: (200, b"") if next(turns) % 2 else (500, b"no\r\nforged entry")).start()
    node.subscribe("a", receiver.url)
    for n in range(1, 41):
        node.publish({"topic": "a"})
        wait_until(lambda: len(receiver.accepted) == n)
    wait_until(lambda: node.status()["delivered_events"] == 40)
    node.stop()
    lines = node.log.split("\n")[:-1]
    assert all(re.match(r"\d{4}-\S+Z (info|warning): ", line) for line in lines)
    failures = [re.search(r"retried(?: \(and (\d+) more like it\))?$", line) for line in lines]
    assert sum(1 + int(found[1] or 0) for found in failures if found) == 40
    assert len(lines) < 25
