"""Rules on a running node: its clock, restarts, reloads, and the commands that look inside."""
import json
import random
import resource
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

from harness import ebbtide, json_lines, wait_until
from preloads import SystemClock

PROMPT = "--lateness", "100ms"

DOOR = """
rule door_open
  per source
  when d: "door" (state == "open") and not "door" (state == "closed", after[0s, %s] d)
  then emit "alarm/door" (door = d.source)
end
"""

PAIRS = """
rule pair
  when a: "out" () and b: "in" (tag == a.tag, after[0s, 1h] a)
  then emit "pair" (tag = a.tag)
end
"""

HOT = 'rule hot when r: "temp" (T > 8, unit == "C") then emit "alarm/hot" (T = r.T) end\n'


def now():
    return int(time.time() * 1000)


def open_door(node, source="d1"):
    node.publish({"topic": "door", "source": source, "state": "open"})
    return node.sql("SELECT max(time) FROM log WHERE topic = 'door'")[0][0]


def wait_for_clock(moment):
    wait_until(lambda: now() > moment)


def alarms(node, topic="alarm/door"):
    return wait_until(lambda: node.history(topic), topic)


def counters(node):
    return {row["name"]: row for row in json_lines(node.command("rules", "list", "--json").stdout)}


def test_scenario_6_a_deadline_survives_a_reload_a_stop_and_a_kill(start_node, tmp_path):
    node = start_node(*PROMPT, "--grace", "1h", rules=DOOR % "1h")
    opened = open_door(node)
    node.rules.write_text(HOT + "# Moved and commented, but the same.\n" + DOOR % "1h")
    node.command("rules", "reload")
    node.stop()
    node.start().kill()
    deadline = opened + 3_600_000
    clock = SystemClock(tmp_path / "clock", (deadline - now()) / 1000 - 7)  # Time for one start.
    [alarm] = alarms(node.start(clock.wrapper))
    assert "flags" not in alarm
    [(end, stored)] = node.sql("SELECT time + duration, stored FROM log WHERE rule = 'door_open'")
    assert end == deadline < stored
    node.kill()
    node.start(clock.wrapper).publish({"topic": "temp", "T": 9, "unit": "C"})
    assert len(node.history("alarm/door")) == 1 == len(node.history("alarm/hot"))


def test_time_spent_down_is_not_silence(start_node):
    node = start_node(*PROMPT, "--grace", "4s", rules=DOOR % "2s")
    node.publish([{"topic": "door", "source": door, "state": "open"} for door in ("d1", "d2")])
    node.kill()
    killed = now()
    wait_for_clock(killed + 2200)
    restarted = now()
    node.start().publish({"topic": "door", "source": "d1", "state": "closed", "time": killed + 1})
    [alarm] = alarms(node)
    assert (alarm["parts"], alarm["flags"]) == ({"door": "d2"}, ["incomplete"])
    assert node.sql("SELECT stored FROM log WHERE rule = 'door_open'")[0][0] >= restarted + 4000


def test_time_spent_refusing_is_not_silence(start_node):
    node = start_node(*PROMPT, "--grace", "300ms", rules=DOOR % "2s")
    opened = open_door(node)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    closing_door = {"topic": "door", "source": "d1", "state": "closed"}
    assert node.request("POST", "/api/v1/events", closing_door).status == 507
    wait_for_clock(opened + 2300)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert [alarm["flags"] for alarm in alarms(node)] == [["incomplete"]]


def test_time_spent_suspended_is_not_silence(start_node):
    node = start_node(*PROMPT, "--grace", "300ms", rules=DOOR % "2s")
    open_door(node)
    node.process.send_signal(signal.SIGSTOP)
    wait_for_clock(now() + 3500)  # Only a gap of over 3 s counts.
    node.process.send_signal(signal.SIGCONT)
    assert [alarm["flags"] for alarm in alarms(node)] == [["incomplete"]]


def test_scenarios_11_and_12_windows_close_on_the_clock_whatever_one_device_claims(start_node):
    node = start_node(*PROMPT, rules="""
        rule second per source when w: "temp" () every 1s
        then emit "count" (n = count(w)) end""")
    node.publish([{"topic": "temp", "source": "wrong", "time": now() + 86_400_000}]
                 + [{"topic": "temp", "source": "right"}] * 3)
    [window] = alarms(node, "count")
    assert (window["source"], window["parts"]) == ("right", {"n": 3})
    assert node.history("temp")[0]["flags"] == ["future"]


def test_a_late_event_is_stored_filtered_and_reported(start_node):
    node = start_node(rules=HOT + """
        rule mean when w: "temp" () every 1m then emit "mean" (T = avg(w.T)) end""")
    assert node.publish({"topic": "temp", "T": 9, "unit": "C", "time": 1000})["late"] == 1
    assert len(node.history("alarm/hot")) == 1
    assert alarms(node, "$rule/mean/late")
    assert counters(node)["mean"]["late"] == 1


BUSY_RULES = PAIRS + """
rule lost when a: "out" () and not "in" (tag == a.tag, after[0s, 400ms] a)
  then emit "lost" (tag = a.tag) end
rule rate per source when w: "out" () every 500ms then emit "rate" (n = count(w)) end
rule streak when w: "pair" () over 3 events then emit "streak" (since = first(w.tag)) end
track tags from "in" by tag at source gone after 300ms end
rule stayed when s: "tags/stay" () then emit "stayed" (tag = s.tag) end
"""


def outcomes(events):
    return Counter(json.dumps([event[key] for key in ("topic", "time", "end", "parts")])
                   for event in events if event["topic"] in ("pair", "lost", "rate", "streak",
                                                             "stayed"))


def test_kills_at_random_moments_change_no_derived_event(start_node):
    node = start_node("--lateness", "5s", "--grace", "0s", rules=BUSY_RULES)
    chance = random.Random(4)
    for turn in range(8):
        for tag in range(turn * 20, turn * 20 + 20):
            node.publish([{"topic": topic, "tag": tag - (topic == "in") * chance.randrange(3),
                           "source": f"s{chance.randrange(2)}"}
                          for topic in ("out", "in") if chance.random() < 0.8])
        time.sleep(chance.uniform(0, 1.2))  # So that later kills fall among the deadlines.
        node.kill()
        node.start()
    inputs = [event for event in node.history() if "rule" not in event]
    last = node.sql("SELECT max(time) FROM log WHERE rule IS NULL")[0][0]
    uninterrupted = json_lines(ebbtide("replay", "--rules", node.rules, "--until", last + 5000, "-",
                                       input="\n".join(map(json.dumps, inputs))).stdout)
    expected = outcomes(uninterrupted)
    assert len({json.loads(outcome)[0] for outcome in expected}) == 5
    wait_until(lambda: outcomes(node.history()).total() >= expected.total())
    events = {event["id"]: event for event in node.history()}
    assert outcomes(events.values()) == expected
    for streak in node.history("streak"):
        assert {events[cause]["topic"] for cause in streak["causes"]} == {"pair"}
    assert "other results" not in node.log


def test_recovery_reads_only_what_follows_the_checkpoint(start_node):
    node = start_node(rules=PAIRS)
    node.publish({"topic": "out", "tag": "early"})
    for _ in range(6):
        node.publish([{"topic": "noise"}] * 10_000)
    node.publish({"topic": "out", "tag": "recent"})
    node.kill()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        assert db.execute("UPDATE log SET parts = '{unreadable}' WHERE position <= "
                          "(SELECT position FROM rule_checkpoint)").rowcount > 50_000
    node.start().publish([{"topic": "in", "tag": tag} for tag in ("early", "recent")])
    assert [pair["parts"]["tag"] for pair in node.history("pair")] == ["early", "recent"]


def test_state_outlives_the_events_that_retention_removes(start_node):
    node = start_node("--quota", "512KiB", rules=PAIRS)
    node.publish({"topic": "out", "tag": 1})
    for _ in range(20):
        node.publish([{"topic": "noise"}] * 1000)
    node.kill()
    node.start().publish({"topic": "in", "tag": 1})
    [pair] = node.history("pair")
    assert "removed by retention" in node.command("why", pair["id"]).stdout


def test_a_damaged_checkpoint_is_rebuilt_from_history(start_node):
    node = start_node(rules=PAIRS)
    node.publish({"topic": "out", "tag": 1})
    node.stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        db.execute("UPDATE rule_checkpoint SET state = substr(state, 1, length(state) / 2)")
    node.start().publish({"topic": "in", "tag": 1})
    assert len(node.history("pair")) == 1 and "rebuilding it from history" in node.log


def test_a_new_rule_warms_up_without_firing_for_the_past(start_node):
    node = start_node(rules="")
    node.publish([{"topic": "out", "tag": 1}, {"topic": "in", "tag": 1}, {"topic": "out", "tag": 2},
                  {"topic": "temp", "T": 9, "unit": "C"},
                  {"topic": "door", "source": "d", "state": "open", "time": now() - 60_000}])
    node.rules.write_text(PAIRS + HOT + DOOR % "1s")
    node.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded the rules" in node.log)
    node.kill()
    node.start().publish({"topic": "in", "tag": 2})
    derived = [(event["topic"], event["parts"]) for event in node.history() if "rule" in event]
    assert derived == [("pair", {"tag": 2})]


def test_a_rule_added_at_a_restart_does_not_fire_for_the_time_between(start_node):
    node = start_node(*PROMPT, "--grace", "0s", rules=PAIRS)
    opened = open_door(node, "past")
    node.stop()
    wait_for_clock(opened + 700)
    node.rules.write_text(PAIRS + DOOR % "500ms")
    open_door(node.start(), "present")
    assert [alarm["source"] for alarm in alarms(node)] == ["present"]


def test_wrong_rules_never_replace_running_ones(start_node):
    node = start_node(rules=HOT)
    node.rules.write_text(HOT.replace("then", "thne"))
    assert "rules.ebb:1:" in node.command("rules", "reload", status=1).stderr
    node.publish({"topic": "temp", "T": 9, "unit": "C"})
    assert len(node.history("alarm/hot")) == 1
    node.stop()
    assert "thne" in ebbtide("run", "--data", node.data, "--listen", "127.0.0.1:0", *node.args,
                             status=1).stderr


def test_ingress_rules_act_before_storage_and_only_once(start_node):
    node = start_node(rules=HOT + """
        ingress rule fahrenheit when e: "temp" (unit == "F")
          then set T = (e.T - 32) / 1.8, unit = "C" end
        ingress rule test_signal when e: "temp" (has(test)) then drop end""")
    events = [{"id": 1, "topic": "temp", "T": 50, "unit": "F"}, {"topic": "temp", "test": 1}]
    assert node.publish(events) == {"accepted": 2, "duplicates": 0, "late": 0, "dropped": 1}
    node.kill()
    assert node.start().publish(events[0])["duplicates"] == 1
    assert [event["parts"] for event in node.history()] == [{"T": 10, "unit": "C"}, {"T": 10}]


def test_a_paused_channel_stays_paused_and_others_go_on(start_node):
    node = start_node(rules=HOT + 'rule echo channel trial when "temp" () then emit "echo" () end')
    reading = {"topic": "temp", "T": 9, "unit": "C"}
    node.command("rules", "pause", "trial")
    node.kill()
    node.start().publish(reading)
    assert counters(node)["echo"]["state"] == "paused"
    node.command("rules", "resume", "trial")
    node.publish(reading)
    assert (len(node.history("echo")), len(node.history("alarm/hot"))) == (1, 2)
    assert "trial" in node.command("rules", "pause", "trail", status=1).stderr


def test_why_shows_the_tree_of_causes(start_node):
    node = start_node(rules=PAIRS + 'rule report when p: "pair" () then emit "report" () end')
    node.publish([{"topic": "out", "tag": "A7"}, {"topic": "in", "tag": "A7"}])
    out, came, pair, report = node.history()
    tree = json_lines(node.command("why", report["id"], "--json").stdout)
    assert [(row["id"], row["depth"], row.get("cause_of")) for row in tree] == [
        (report["id"], 0, None), (pair["id"], 1, report["id"]), (out["id"], 2, pair["id"]),
        (came["id"], 2, pair["id"])]
    lines = node.command("why", report["id"]).stdout.splitlines()
    assert "by rule report" in lines[0] and lines[2].startswith(f"   |- {out['id']}  out")
    assert "not the id" in node.command("why", "nothing", status=1).stderr


def test_scenario_19_explain_says_what_turned_events_away_and_what_is_waiting(start_node):
    node = start_node(rules=HOT + DOOR % "1h")
    node.publish([{"topic": "temp", "T": value, "unit": "C"} for value in ("317.3988", "N", 3)])
    open_door(node)
    node.kill()
    hot = counters(node.start())["hot"]
    assert (hot["events"], hot["matches"], hot["not_numeric"]) == (3, 1, 1)
    assert "T > 8" in node.command("rules", "explain", "hot").stdout
    [(deadline,)] = node.sql("SELECT strftime('%Y-%m-%dT%H:%M:%f', time, '+1 hour') FROM events "
                             "WHERE topic = 'door'")
    assert deadline in node.command("rules", "explain", "door_open").stdout
    assert "hot" in node.command("rules", "explain", "hto", status=1).stderr


def test_scenario_13_backtest_runs_on_the_history_s_own_time_with_no_effects(start_node, tmp_path):
    node = start_node(rules=HOT)
    minutes = list(range(30))
    random.Random(5).shuffle(minutes)
    node.publish([{"topic": "temp", "time": 60 * minute, "T": minute, "unit": "C"}
                  for minute in minutes])
    before = node.history()
    trial = tmp_path / "trial.ebb"
    trial.write_text('rule tens when w: "alarm/hot" () every 10m '
                     'then emit "tens" (n = count(w)) end')
    windows = json_lines(node.command("rules", "backtest", trial, "--json").stdout)
    assert [(w["time"], w["parts"]["n"]) for w in windows] == [
        ("1970-01-01T00:00:00.000Z", 1), ("1970-01-01T00:10:00.000Z", 10),
        ("1970-01-01T00:20:00.000Z", 10)]

    trial.write_text(trial.read_text() + "\n" + HOT.replace("T > 8", "T > 24"))
    counts = node.command("rules", "backtest", "--rules", trial, "--count", "--until", 60 * 27)
    assert sorted(counts.stdout.splitlines()) == ["hot\t3", "tens\t1"]
    assert node.history() == before
