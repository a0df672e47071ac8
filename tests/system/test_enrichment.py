"""What events are given by an ontology, and the rules that read it."""
import json
from datetime import datetime, timedelta

import pytest

import hydra
from harness import ebbtide, json_lines, wait_until
from network import wait_for_events
from ontologies import COLD_CHAIN, EX, VANS, write

FRIDGE = {"topic": "fridge/7/temp", "source": "logger-7"}


def references(event):
    return event.get("class"), event.get("device"), event.get("flags", [])


@pytest.fixture
def replay(tmp_path):
    """replay(RULES, EVENTS) gives what is emitted. Events without a time are a second apart."""
    def run(rules, events, *options, ontology=(), status=0):
        (tmp_path / "rules.ebb").write_text(rules)
        lines = "".join(json.dumps({"time": number, **event}) + "\n"
                        for number, event in enumerate(events))
        done = ebbtide("replay", "--rules", tmp_path / "rules.ebb", "--ontology",
                       write(tmp_path, *ontology), *options, "-", input=lines, status=status)
        return done.stderr if status else json_lines(done.stdout)

    return run


def parts(events):
    return [event["parts"] for event in events]


def test_a_node_enriches_what_it_knows_and_keeps_the_rest_plain(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path))
    node.publish([{**FRIDGE, "T": 60}, {**FRIDGE, "T": 60.5}, {**FRIDGE, "T": "ERR"},
                  {"topic": "plain", "T": 99}, {"topic": "plain", "source": "logger-8"},
                  {"topic": "door/1", "class": "VanTemperature", "parts": {"T": -41}}])
    hydra.em(node, "publish", "fridge/7/temp", {"T": "99", "DeviceID": "logger-7"})
    fridge = EX + "FridgeTemperature", EX + "logger-7"
    assert list(map(references, node.history())) == [
        (*fridge, []), (*fridge, ["out-of-range"]), (*fridge, []), (None, None, []),
        (None, EX + "logger-8", []), (EX + "VanTemperature", None, ["out-of-range"]),
        (*fridge, ["out-of-range"])]


def test_a_limit_is_inclusive_however_the_number_is_written(replay):
    values = ["-0.6", "-.5", "0", "7.1", "7.10", "7.11", "07.1", "7.100001", "71e-1", "8", "12345"]
    emitted = replay('rule r when e: is A (out_of_range) then emit "out" (T = e.T) end',
                     [{"topic": "a", "T": value} for value in values], ontology=["""
        ex:A ebb:topic "a" ;
            ebb:producesResult [ ebb:key "T" ; ebb:minimum -0.5 ; ebb:maximum 7.1 ] .
    """])
    assert [part["T"] for part in parts(emitted)] == ["-0.6", "7.11", "7.100001", "8", "12345"]


def test_many_topics_and_long_ones_each_get_their_own_class(replay):
    topics = [f"{kind}/{'x' * (n % 3 * 60)}{n}/temp"
              for n in range(4000) for kind in ("van", "car")]
    emitted = replay('rule r when e: is VanTemperature then emit "out" (of = e.topic) end',
                     [{"topic": topic} for topic in topics * 2])
    assert [part["of"] for part in parts(emitted)] == topics[::2] * 2


def test_many_sources_and_long_ones_each_get_their_own_device(replay):
    sources = [f"s{'x' * (n % 3 * 22)}{n}" for n in range(6000)]
    devices = "".join(f"ex:{source} a ebb:Device .\n" for source in sources[::2])
    emitted = replay('rule r when e: "a" (has(device)) then emit "out" (of = e.device) end',
                     [{"topic": "a", "source": source} for source in sources * 2],
                     ontology=[devices])
    assert [part["of"] for part in parts(emitted)] == [EX + name for name in sources[::2]] * 2


def test_a_limit_is_not_for_a_key_that_only_starts_and_ends_alike(replay):
    keys = [f"temperature_{n}_of_the_room" for n in range(2)]
    limited = f'ex:A ebb:topic "a" ; ebb:producesResult [ ebb:key "{keys[0]}" ; ebb:maximum 9 ] .'
    emitted = replay('rule r when e: "a" (out_of_range) then emit "out" (...e) end',
                     [{"topic": "a", key: 10} for key in keys], ontology=[limited])
    assert parts(emitted) == [{keys[0]: 10}]


def test_a_misspelt_class_stores_nothing_and_gets_a_suggestion(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path))
    reply = node.request("POST", "/api/v1/events",
                         [FRIDGE, {"topic": "a", "class": "DorEvent", "parts": {}}])
    assert reply.status == 400
    assert 'event 2: unknown class "DorEvent" (did you mean "DoorEvent"?)' in reply.json()["detail"]
    with pytest.raises(hydra.Fault, match=f'did you mean "{EX}DoorEvent"'):
        hydra.em(node, "publishEnriched", topic="a", eventClass=EX + "DorEvent")
    assert node.history() == []


def test_the_first_node_that_knows_a_topic_enriches_it(network, tmp_path):
    central = network.add("central", "--ontology", write(tmp_path), rules="""
        rule seen when e: is TemperatureEvent then emit "seen" (of = e.class) end""")
    own = write(tmp_path, '<urn:gateway:Van> ebb:topic "van/#" .', name="gateway.ttl")
    gateway = network.add("gateway", "--ontology", own, parent=central)
    gateway.publish([{"topic": "van/2/temp", "T": 99}, {**FRIDGE, "T": 99}])
    assert parts(wait_for_events(central, "seen", 1)) == [{"of": EX + "FridgeTemperature"}]
    van = "urn:gateway:Van", None, []
    assert list(map(references, gateway.history())) == [van, (None, None, [])]
    assert list(map(references, central.history("%2B/%2B/temp"))) == [
        van, (EX + "FridgeTemperature", EX + "logger-7", ["out-of-range"])]
    assert len(central.get("/api/v1/events?class=urn:gateway:Van").lines()) == 1


def test_an_event_at_the_size_limit_still_reaches_the_parent(network, tmp_path):
    central = network.add("central")
    gateway = network.add("gateway", "--ontology", write(tmp_path), parent=central)
    gateway.publish({"topic": "door/1", "k": "x" * (1024 * 1024 - len("door/1k"))})
    assert references(wait_for_events(central, "door/1", 1)[0]) == (None, None, [])


def test_an_absence_of_a_class_waits_for_a_child_whatever_topics_it_forwards(network, tmp_path):
    central = network.add("central", "--ontology", write(tmp_path), "--lateness", "200ms", rules="""
        rule unanswered when a: "ask" and not is DoorEvent (after[0s, 2s] a) then emit "alarm" end
        rule timer when a: "ask" and not "never" (after[0s, 2500ms] a) then emit "done" end""")
    network.add("gateway", "--forward", "side/#", parent=central)
    central.link.cut()
    central.publish({"topic": "ask"})
    wait_for_events(central, "done", 1)
    assert not central.history("alarm")
    assert "waits for the events of gateway" in central.command(
        "rules", "explain", "unanswered").stdout


def test_rules_read_a_devices_description_unless_a_part_has_that_name(replay):
    rules = """
        rule over when e: is TemperatureEvent (T > device.limit)
        then emit "over/{e.device.location}" (owner = e.device.owner, wild = e.out_of_range) end
        rule cellar when "+/+/temp" (device.location == "Cellar") then emit "cellar" end"""
    emitted = replay(rules, [{**FRIDGE, "T": 9}, {**FRIDGE, "T": 9, "source": "logger-8"},
                             {**FRIDGE, "T": 99, "device": {"location": "Yard"}},
                             {**FRIDGE, "T": 99, "source": "stranger"}])
    assert [(event["topic"], event["parts"]) for event in emitted] == [
        ("over/Kitchen", {"owner": "Anna", "wild": False}), ("cellar", {}),
        ("over/Yard", {"owner": "Anna", "wild": True})]


@pytest.mark.parametrize("ending, limit", [("8 .\n", 8), ("8.\n", 8), ("-8.", -8), ("8.5.\n", 8.5),
                                           ('"8".\n', "8"), ('"8".', "8")])
def test_a_number_in_a_description_may_touch_the_full_stop(replay, ending, limit):
    [event] = replay('rule r when e: "a" then emit "b" (limit = e.device.limit) end',
                     [{"topic": "a", "source": "d"}],
                     ontology=[f"ex:d a ebb:Device ; ex:limit {ending}"])
    assert event["parts"] == {"limit": limit}


def test_a_description_follows_links_kinds_and_sub_properties(replay):
    ontology = """
        ex:room rdfs:subPropertyOf ebb:location . ex:lab ex:floor 2 .
        ex:Probe rdfs:subClassOf sosa:Sensor ; ebb:owner "QA" .
        ex:a a ex:Probe ; ebb:source "0x0A" ; ex:room ex:lab .
        ex:b a ex:Probe ; ebb:topic "t/b" ; ex:room ex:lab ; ebb:owner "Bo" ."""
    emitted = replay("""rule r per floor = device.location.floor when w: "t/+" every 1m
                        then emit "n" (floor = floor, owners = collect(w.device.owner)) end""",
                     [{"topic": "t/a", "source": "0x0A"}, {"topic": "t/b"}, {"topic": "t/c"}],
                     ontology=[ontology])
    assert parts(emitted) == [{"floor": 2, "owners": ["QA", "Bo"]}]


@pytest.mark.parametrize("when, count", [
    ("is ex:TemperatureEvent", 3), (f'is "{EX}VanTemperature"', 1), ("is ebb:Event (T == 2)", 1),
    ("a: is TemperatureEvent (T == 1) next b: (T == 2)", 1),
    ("a: is FridgeTemperature and b: is TemperatureEvent (after a) within 1m", 2),
    ("a: is VanTemperature and b: latest is DoorEvent", 1),
    ("a: is FridgeTemperature and not is DoorEvent (after[0s, 1s] a)", 1),
    ("a: is DoorEvent or a: is SituationTriggeredEvent", 1),
    ("a: is TemperatureEvent (T < 3) for 2s", 1), ("w: is TemperatureEvent over 2 events", 3),
    ("not is DoorEvent for 5s", 1)])
def test_is_stands_wherever_a_topic_filter_can(replay, when, count):
    events = [{**FRIDGE, "T": 1}, {"topic": "door/1"}, {"topic": "van/2/temp", "T": 2},
              {**FRIDGE, "T": 3}, {"topic": "other", "T": 2, "time": 10}]
    assert len(replay(f'rule r when {when} then emit "out" end', events)) == count


def test_derived_events_have_a_class_by_as_or_by_topic_and_feed_rules_by_it(replay):
    emitted = replay("""
        rule last when is Alarm then emit "page" end
        rule warm when e: is VanTemperature then emit "door/1" as WarmAlarm end
        rule convert when e: "legacy" then emit "van/{e.n}/temp" (T = e.F) end
        rule never when is DoorEvent then emit "wrong" end""",
                     [{"topic": "legacy", "source": "logger-8", "n": 2, "F": 99}])
    device = EX + "logger-8"
    assert [(event["topic"], *references(event)) for event in emitted] == [
        ("van/2/temp", EX + "VanTemperature", device, ["out-of-range"]),
        ("door/1", EX + "WarmAlarm", device, []), ("page", None, device, [])]


def test_every_match_of_one_join_is_flagged(replay):
    emitted = replay('rule r when a: "a" and b: "b" within 1m then emit "van/1/temp" (T = b.T) end',
                     [{"topic": "a"}] * 3 + [{"topic": "b", "T": 99}])
    assert [event.get("flags") for event in emitted] == [["out-of-range"]] * 3


def test_an_event_is_judged_as_ingress_rules_leave_it(replay):
    emitted = replay("""
        ingress rule move when "door/old" then set topic = "van/1/temp" end
        ingress rule cel when is TemperatureEvent (unit == "F") then set T = (T - 32) / 1.8 end
        ingress rule absurd when is TemperatureEvent (out_of_range, T > 1000) then drop end
        rule show when e: is Event then emit "out" (of = e.class, wild = e.out_of_range) end""",
                     [{"topic": "door/old", "T": 77, "unit": "F"}, {**FRIDGE, "T": 9999}])
    assert parts(emitted) == [{"of": EX + "VanTemperature", "wild": False}]


@pytest.mark.parametrize("message, rule", [
    ('rules.ebb:1:16: unknown class "TemperaturEvent" (did you mean "TemperatureEvent"?)',
     'is TemperaturEvent then emit "a"'),
    ('did you mean "WarmAlarm"', '"a" then emit "b" as WarnAlarm'),
    ('did you mean "location"', '"a" (device.locaton == 1) then emit "b"'),
    ("cycle: r -> r", 'is Alarm then emit "b" as WarmAlarm'),
    ("cycle: r -> r", 'is TemperatureEvent then emit "van/1/temp"'),
    ("cycle: r -> r", 'e: is TemperatureEvent then emit "van/{e.n}/temp"')])
def test_a_rule_that_cannot_be_right_is_refused(replay, message, rule):
    assert message in replay(f"rule r when {rule} end", [], status=1)


def test_a_class_is_as_late_as_its_own_topics_and_no_others(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path), "--lateness", "van/#=1h", rules="""
        rule slow when is TemperatureEvent every 1s then emit "a" end
        rule prompt when is DoorEvent every 1s then emit "b" end""")
    slow, prompt = (
        datetime.fromisoformat(node.get(f"/api/v1/rules/{name}/explain").json()["horizon"])
        for name in ("slow", "prompt"))
    assert timedelta(minutes=59) < prompt - slow < timedelta(minutes=61)


def test_a_rule_follows_its_class_through_reloads_and_a_crash(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path, COLD_CHAIN), rules="""
        rule pair when a: is TemperatureEvent and b: "ask" (after a) within 1h
        then emit "pair/{b.round}" (of = a.topic) end
        rule doors when is DoorEvent then emit "opened" end""")

    def paired(round):
        latest = node.history()[-1]["stored"]
        wait_until(lambda: node.publish({"topic": "tick"}) and node.history()[-1]["time"] > latest)
        node.publish({"topic": "ask", "round": round})
        return sorted(part["of"] for part in parts(node.history(f"pair/{round}")))

    node.publish([FRIDGE, {"topic": "van/2/temp"}, {"topic": "door/1"}])
    assert paired(1) == ["fridge/7/temp"]
    write(tmp_path)
    node.command("rules", "reload")
    assert paired(2) == ["fridge/7/temp", "van/2/temp"]  # Stored before it had a class.
    assert node.get("/api/v1/rules/doors/explain").json()["matches"] == 1
    node.publish({"topic": "van/3/temp"})
    node.kill()
    node.start()
    assert paired(3) == ["fridge/7/temp", "van/2/temp", "van/3/temp"]

    write(tmp_path, VANS)
    assert 'unknown class "DoorEvent"' in node.command("rules", "reload", status=1).stderr
    assert node.get("/api/v1/ontology/show?class=DoorEvent").lines()
    write(tmp_path, COLD_CHAIN)
    node.command("rules", "reload")
    assert paired(4) == ["fridge/7/temp"]


def test_a_backtest_enriches_old_events_with_the_nodes_ontology_or_another(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path, COLD_CHAIN))
    node.publish([FRIDGE, {"topic": "van/2/temp"}])
    trial = tmp_path / "trial.ebb"
    trial.write_text('rule r when is TemperatureEvent then emit "x" end')
    assert node.command("rules", "backtest", trial, "--count").stdout == "r\t1\n"
    assert node.command("rules", "backtest", trial, "--count", "--ontology",
                        write(tmp_path, name="new.ttl")).stdout == "r\t2\n"
