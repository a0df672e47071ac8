"""History, subscriptions and retention by class, and the export as SOSA."""
import subprocess

import pytest

import hydra
from harness import json_lines, wait_until
from ontologies import COLD_CHAIN, CORE, EX, write

TOPICS = ["fridge/7/temp", "door/1", "van/2/temp", "plain"]
XSD = "http://www.w3.org/2001/XMLSchema#"
SOSA = "http://www.w3.org/ns/sosa/"


@pytest.fixture
def node(start_node, tmp_path):
    return start_node("--ontology", write(tmp_path))


def publish_each(node):
    node.publish([{"topic": topic, "source": "logger-7", "T": 9} for topic in TOPICS])


def topics(events):
    return [event["topic"] for event in events]


def test_history_selects_a_class_with_its_subclasses_across_blocks(node):
    node.publish([{"topic": "plain"}] * 5000)
    node.publish({"topic": "plain", "class": "DoorEvent", "parts": {}})
    publish_each(node)
    node.publish([{"topic": "plain"}] * 5000)

    def found(*options):
        return topics(json_lines(node.command("history", *options, "--json").stdout))

    assert found("--class", "TemperatureEvent") == ["fridge/7/temp", "van/2/temp"]
    assert found("van/#", "--class", "ex:TemperatureEvent") == ["van/2/temp"]
    assert found("--class", CORE + "SituationTriggeredEvent") == ["plain", "door/1"]
    assert found("--class", "Event", "--last", 1) == ["van/2/temp"]
    assert found("--where", 'device.location == "Kitchen" and T > device.limit') == TOPICS
    page = hydra.post(node, hydra.EM_PATH,
                      hydra.request("queryHistory", eventClass="TemperatureEvent"))
    assert len(page.findall(".//event")) == 2
    query = ("SELECT count(*) AS n FROM events JOIN subclasses ON member = events.class"
             f" WHERE subclasses.class = '{CORE}Event'")
    assert node.command("history", "--sql", query, "--json").stdout == '{"n":4}\n'


def test_a_misspelt_class_is_refused_wherever_one_selects(node, new_receiver):
    url = new_receiver().url
    for command in [["history"], ["sub"], ["sub", "--name", "n"],
                    ["subscriptions", "add", "#", url]]:
        said = node.command(*command, "--class", "DoorEvnt", status=1).stderr
        assert 'did you mean "DoorEvent"' in said
    for operation, fields in [("queryHistory", {}), ("subscribeToClass", {"endpoint": url})]:
        with pytest.raises(hydra.Fault, match="did you mean"):
            hydra.em(node, operation, eventClass=EX + "DoorEvnt", **fields)
    assert node.subscriptions() == []


def test_without_an_ontology_a_class_is_any_text(start_node):
    node = start_node()
    node.publish([{"topic": "a", "class": name, "parts": {}}
                  for name in ["Sensor", "two\nlines"] + ["other"] * 5000])
    for name in "Sensor", "two\nlines":
        [event] = json_lines(node.command("history", "--class", name, "--json").stdout)
        assert event["class"] == name


def test_webhooks_get_their_classes_as_the_taxonomy_grows(start_node, tmp_path, new_receiver):
    node = start_node("--ontology", write(tmp_path, COLD_CHAIN))
    receiver = new_receiver()
    for name in "TemperatureEvent", "DoorEvent":
        assert node.request("POST", "/api/v1/subscriptions",
                            {"class": name, "url": receiver.url}).status == 201
    publish_each(node)
    write(tmp_path)
    node.command("rules", "reload")
    publish_each(node)
    assert [(row["class"], row["backlog"]) for row in node.subscriptions()] == [
        (EX + "TemperatureEvent", 3), (EX + "DoorEvent", 2)]
    node.kill()
    receiver.start()
    node.start()
    wait_until(lambda: all(row["backlog"] == 0 for row in node.subscriptions()))
    assert sorted(topics(receiver.events())) == ["door/1"] * 2 + ["fridge/7/temp"] * 2 + [
        "van/2/temp"]


def test_sub_reads_a_class_and_a_name_resumes_it(node):
    publish_each(node)

    def read(count, *options):
        done = node.command("sub", "--class", "TemperatureEvent", "--from", "start", "--json",
                            "--count", count, *options)
        return topics(json_lines(done.stdout))

    assert read(2) == ["fridge/7/temp", "van/2/temp"]
    assert read(1, "--name", "n") + read(1, "--name", "n") == ["fridge/7/temp", "van/2/temp"]
    assert node.subscriptions()[0]["delivered"] == 2
    assert "TemperatureEvent" in node.command("sub", "#", "--name", "n", status=1).stderr


def test_hydra_subscribers_get_the_references_as_parts_and_may_choose_a_class(node, new_receiver):
    by_topic, by_class = (new_receiver(hydra.subscriber).start() for _ in range(2))
    assert hydra.em(node, "subscribe", ".*", by_topic.url) is True
    assert hydra.em(node, "subscribeToClass", eventClass="TemperatureEvent",
                    endpoint=by_class.url) is True
    hydra.em(node, "unsubscribe", ".*", by_class.url)  # Another subscription, which it lacks.
    node.publish([{"topic": "plain"}, {"topic": "van/2/temp", "source": "logger-7", "T": 99}])
    wait_until(lambda: len(hydra.notifications(by_topic)) == 2 and hydra.notifications(by_class))
    plain, enriched = hydra.notifications(by_topic)
    assert "ebbtide.class" not in plain.parts
    assert [enriched.parts[f"ebbtide.{key}"] for key in ("class", "device", "flags")] == [
        EX + "VanTemperature", EX + "logger-7", "out-of-range"]
    assert [notice.id for notice in hydra.notifications(by_class)] == [enriched.id]
    assert hydra.em(node, "unsubscribeFromClass", eventClass="ex:TemperatureEvent",
                    endpoint=by_class.url) is True
    assert len(node.subscriptions()) == 1


def test_a_subscription_holds_back_only_the_events_of_its_class(start_node, tmp_path, new_receiver):
    node = start_node("--ontology", write(tmp_path), "--retention-age", "1ms")
    node.subscribe("#", new_receiver().url, **{"class": "TemperatureEvent"})
    publish_each(node)
    wait_until(lambda: len(node.history()) <= 2, "retention")
    assert topics(node.history()) == ["fridge/7/temp", "van/2/temp"]
    assert node.subscriptions()[0]["backlog"] == 2


def triples(turtle):
    """As serdi reads them, with each term as N-Triples writes it."""
    done = subprocess.run(["serdi", "-"], input=turtle, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return [tuple(line[:-2].split(" ", 2)) for line in done.stdout.splitlines()]


def test_history_exports_as_sosa_observations(node, tmp_path):
    node.publish([{"topic": "fridge/7/temp", "source": "logger-7", "T": "61.5", "note": "x",
                   "time": "2026-03-01T10:00:00Z"},
                  {"topic": "odd", "source": "a b<>%", 'k"': 'say "\\\n\n> .', "list": [1],
                   "none": None, "time": 1, "end": 2}])
    turtle = node.command("history", "--format", "turtle").stdout
    graph = triples(turtle)

    def said(subject, predicate):
        return [o for s, p, o in graph if s == subject and p.endswith(predicate + ">")]

    reading, odd = (f"<urn:ebbtide:event:{event['id']}>" for event in node.history())
    assert said(reading, "#type") == [f"<{SOSA}Observation>", f"<{EX}FridgeTemperature>"]
    assert said(reading, "madeBySensor") == [f"<{EX}logger-7>"]
    assert said(reading, "observedProperty") == [f"<{EX}Temperature>"]
    assert said(reading, "hasSimpleResult") == [f'"61.5"^^<{XSD}decimal>']
    assert said(reading, "resultTime")[0].startswith('"2026-03-01T10:00:00.000Z"')
    assert said(said(reading, "hasResult")[0], "#unit") == ['"Cel"']
    assert said(reading, "#flag") == ['"late"', '"out-of-range"']
    assert said(odd, "madeBySensor") == ["<urn:ebbtide:device:a%20b%3C%3E%25>"]
    assert [said(result, "#value") for result in said(odd, "hasResult")] == [
        [r'"say \"\\\n\n> ."'], ['"[1]"']]
    assert said(said(odd, "phenomenonTime")[0], "hasEnd")

    first = node.command("history", "--format", "turtle", "--limit", 1).stdout
    assert {s for s, _, _ in triples(first) if s[0] == "<"} == {reading}
    reply = node.request("GET", "/api/v1/events", headers={"Accept": "text/turtle"})
    assert (reply.headers.get_content_type(), reply.text) == ("text/turtle", turtle)
    (tmp_path / "export.ttl").write_text(turtle)
    node.command("ontology", "classes", "--ontology", tmp_path)
