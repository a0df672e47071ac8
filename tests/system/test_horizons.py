"""Rules at one node over the events of another, while the link or the node is down."""
import time

from harness import json_lines, wait_until
from network import wait_for_events, wait_for_state

PROMPT = "--lateness", "200ms"
GATEWAY = *PROMPT, "--forward", "rfid/#"


def overdue(clauses=""):
    """No child forwards what the second rule hears. It shows that the node's clock has moved on."""
    return f"""
        rule overdue when out: "rfid/van" and not "rfid/shop" (tag == out.tag, after[0s, 3s] out)
        {clauses} then emit "alarm/overdue" (tag = out.tag) end
        rule timer when t: "local/start" and not "local/never" (after[0s, 3500ms] t)
        then emit "local/done" end"""


def let_deadlines_pass(node):
    node.publish({"topic": "local/start"})
    wait_for_events(node, "local/done", 1)


def depart(gateway, central, *tags):
    """Gives the event by which the first would be in time."""
    gateway.publish([{"topic": "rfid/van", "tag": tag} for tag in tags])
    return {"topic": "rfid/shop", "tag": tags[0],
            "time": wait_for_events(central, "rfid/van", len(tags))[0]["time"]}


def alarms(node):
    return [(alarm["parts"], alarm.get("flags", []))
            for alarm in wait_for_events(node, "alarm/overdue", 1)]


def test_an_absence_rule_stays_silent_while_the_answer_is_cut_off(network):
    central = network.add("central", *PROMPT, rules=overdue())
    fusion = network.add("fusion", *GATEWAY, parent=central, listens=True)
    gateway = network.add("gateway", *GATEWAY, parent=fusion)
    arrival = depart(gateway, central, "delivered", "lost")
    fusion.link.cut()
    gateway.publish(arrival)
    let_deadlines_pass(central)
    explanation = central.command("rules", "explain", "overdue").stdout
    assert "waits for the events of gateway" in explanation

    for node in fusion, central:  # Each remembers whom it waits for.
        node.kill()
        node.start()
    wait_for_state(central, "fusion", "up")
    assert not central.history("alarm/overdue")
    fusion.link.mend()
    assert alarms(central) == [({"tag": "lost"}, [])]


def test_after_its_wait_a_rule_names_who_was_cut_off(network):
    central = network.add("central", *PROMPT, rules=overdue("wait 4s"))
    fusion = network.add("fusion", *GATEWAY, parent=central, listens=True)
    gateway = network.add("gateway", *GATEWAY, parent=fusion)
    depart(gateway, central, "box")
    fusion.link.swallow()
    assert alarms(central) == [({"tag": "box", "cut_off": "gateway"}, ["incomplete"])]


def test_a_child_holds_the_horizon_from_its_admission_until_it_is_revoked(network):
    central = network.add("central", *PROMPT, rules=overdue("wait forever"))
    network.add("gateway", *GATEWAY, parent=central).kill()
    central.publish({"topic": "rfid/van", "tag": "box"})
    let_deadlines_pass(central)
    assert not central.history("alarm/overdue")
    central.command("peers", "revoke", "gateway")
    assert alarms(central) == [({"tag": "box", "cut_off": "gateway"}, ["incomplete"])]


def test_a_revocation_casts_doubt_up_to_its_own_time_though_the_rules_were_idle(network):
    central = network.add("central", "--lateness", "500ms", rules="""
        rule overdue when out: "rfid/van" and not "rfid/shop" (after[0s, 1ms] out)
        then emit "alarm/overdue" end""")
    network.add("gateway", parent=central).kill()
    wait_for_events(central, "$node/down", 1)
    departure = time.time() + 0.1  # Past the rules' clock, which only this publishing moves.
    central.publish({"topic": "rfid/van", "time": departure})
    wait_until(lambda: time.time() > departure + 0.01)
    central.command("peers", "revoke", "gateway")
    assert alarms(central) == [({"cut_off": "gateway"}, ["incomplete"])]


def test_time_in_which_a_gateway_was_down_is_not_silence(network):
    central = network.add("central", *PROMPT, "--grace", "3s", rules=overdue())
    gateway = network.add("gateway", *GATEWAY, parent=central)
    arrival = depart(gateway, central, "resent", "unknown")
    gateway.kill()
    let_deadlines_pass(central)
    gateway.start().publish(arrival)
    assert alarms(central) == [({"tag": "unknown"}, ["incomplete"])]


def test_a_child_s_horizon_follows_the_events_that_its_own_rules_derive(network):
    central = network.add("central", "--lateness", "0", rules="""
        rule sum when w: "total" every 200ms then emit "sum" (n = sum(w.n)) end""")
    gateway = network.add("gateway", "--lateness", "1s", "--forward", "total", parent=central,
                          rules="""
        rule total when w: "tick" every 100ms then emit "total" (n = count(w)) end""")
    for _ in range(200):
        gateway.publish({"topic": "tick"})
    wait_until(lambda: sum(event["parts"]["n"] for event in central.history("sum")) == 200)
    assert not any(event.get("flags") for event in central.history())
    assert not central.history("$rule/%23")


def test_a_backlog_carries_its_horizons_so_that_the_parent_s_state_stays_small(network):
    central = network.add("central", "--lateness", "0", "--max-rule-state", "6MiB", rules="""
        rule count when w: "tick" every 50ms then emit "count" (n = count(w)) end""")
    gateway = network.add("gateway", "--lateness", "0", parent=central)
    central.link.cut()
    for _ in range(100):
        gateway.publish([{"topic": "tick"}] * 1000)
    central.link.mend()
    wait_until(lambda: sum(event["parts"]["n"] for event in central.history("count")) == 100000)
    assert json_lines(central.command("rules", "list", "--json").stdout)[0]["state"] == "running"
    wait_until(lambda: gateway.sql("SELECT count(*) FROM horizon_marks")[0][0] <= 1)
