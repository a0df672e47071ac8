"""Loading ontologies, what follows from them, and asking by command, HTTP and SOAP."""
import random

import pytest
import zeep

from harness import ebbtide, json_lines, shared
from ontologies import COLD_CHAIN, CORE, EX, EXAMPLES, PREFIXES, VANS, write

FOOD = EXAMPLES / "food-traceability.ttl"


def ask(path, *question):
    return json_lines(ebbtide("ontology", *question, "--ontology", path, "--json").stdout)


def names(rows):
    return [row["name"] for row in rows]


def refusal(*paths):
    return ebbtide("ontology", "check", *paths, status=1).stderr


def test_the_w3c_files_load_and_the_broken_one_is_refused_with_its_line():
    folder = shared("data/ontology")
    examples = folder / "examples"
    ebbtide("ontology", "check", folder, examples / "apartment-134.ttl",
            examples / "dht22-deployment.ttl")
    assert names(ask(folder, "ancestors", "ssn-system:Accuracy")) == ["SystemProperty", "Property"]
    [sensor] = ask(examples / "apartment-134.ttl", "devices", "electricConsumption")
    assert sensor["iri"] == "http://example.org/data/sensor/926"
    message = refusal(examples / "dht22.ttl")
    assert "dht22.ttl:115:" in message and "line 104" in message


def test_the_core_and_the_examples_hold_what_the_paper_describes(tmp_path):
    core = tmp_path / "core.ttl"
    core.write_text(ebbtide("ontology", "core").stdout)
    assert names(ask(core, "descendants", "ebb:Event")) == [
        "SituationTriggeredEvent", "PermanentlyTriggeredEvent"]
    assert names(ask(EXAMPLES, "classify", "animal/medication")) == ["MedicationEvent"]
    assert {result["key"] for result in ask(FOOD, "results", "MedicationEvent")} == {
        "MedicineID", "DoseGiven", "PerformedBy", "AnimalID", "Location", "Timestamp", "Note"}
    assert len(ask(FOOD, "results", "EventNotification")) == 7
    assert names(ask(EXAMPLES, "devices", "Consumption")) == ["robot-1", "robot-2"]
    assert names(ask(EXAMPLES, "services", "SafetyStop")) == ["LineControl"]


def test_ancestors_and_descendants_are_the_closure_of_any_graph(tmp_path):
    chance = random.Random(6)
    links = [(chance.randrange(14), chance.random() < 0.15, chance.randrange(14))
             for _ in range(20)]
    path = write(tmp_path, *(f"ex:C{a} {'owl:equivalentClass' if same else 'rdfs:subClassOf'} "
                             f"ex:C{b} .\n" for a, same, b in links))
    above = {(a, b) for a, _, b in links} | {(b, a) for a, same, b in links if same}
    for _ in range(4):
        above |= {(a, d) for a, b in above for c, d in above if b == c}
    for one in {a for a, _ in above}:
        assert set(names(ask(path, "ancestors", f"C{one}"))) == {
            f"C{b}" for a, b in above if a == one != b}
        assert set(names(ask(path, "descendants", f"C{one}"))) == {
            f"C{a}" for a, b in above if b == one != a}


def test_sub_properties_equivalents_and_inverses_count_as_what_they_stand_for(tmp_path):
    path = write(tmp_path, """
        ex:Probe ex:kindOf ebb:Event ; ex:on "probe/#" ; ex:measures ex:CoreTemperature .
        ex:kindOf rdfs:subPropertyOf rdfs:subClassOf .
        ex:on owl:equivalentProperty ebb:topic .
        ex:measures rdfs:subPropertyOf ex:senses .
        ex:senses rdfs:subPropertyOf ebb:observesProperty .
        ex:CoreTemperature rdfs:subPropertyOf ex:Temperature .
        ex:Temperature a ebb:ObservedProperty .
        ex:sentBy owl:inverseOf ebb:generatesEvent . ex:Probe ex:sentBy ex:needle .
        ex:Humidity sosa:isObservedBy ex:hair .
        ex:Either owl:equivalentClass [ owl:unionOf ( ex:Probe ex:Other ) ] .""")
    assert names(ask(path, "classify", "probe/1")) == ["Probe"]
    assert set(names(ask(path, "ancestors", "Probe"))) == {"Event", "Observation", "Either"}
    assert names(ask(path, "properties", "Probe")) == ["CoreTemperature"]
    assert names(ask(path, "devices", "Temperature")) == ["needle"]
    assert names(ask(path, "devices", "Humidity")) == ["hair"]


@pytest.mark.parametrize("topic, wanted", [
    ("a", ["Wide"]), ("a/x", ["Wide"]), ("a/x/t", ["Narrow"]), ("a/1/t", ["Below"]),
    ("a/b/c", ["Below"]), ("b/x/t", ["Other"]), ("b/x/t/u", []), ("c", [])])
def test_a_topic_gets_its_most_specific_class(tmp_path, topic, wanted):
    path = write(tmp_path, """
        ex:Wide ebb:topic "a/#", "a/b/c" . ex:Other ebb:topic "+/+/t" .
        ex:Narrow rdfs:subClassOf ex:Wide ; ebb:topic "a/+/t" .
        ex:Below rdfs:subClassOf ex:Narrow ; ebb:topic "+/1/#", "+/b/#" .""")
    assert names(ask(path, "classify", topic)) == wanted


def test_a_subclass_narrows_a_result_and_inherits_no_limit_in_another_unit(tmp_path):
    path = write(tmp_path, COLD_CHAIN, """
        ex:Freezer rdfs:subClassOf ex:TemperatureEvent ;
            ebb:producesResult [ ebb:key "T" ; ebb:maximum [ ebb:value -15 ; ebb:unit "Cel" ] ] .
        ex:Kelvin rdfs:subClassOf ex:TemperatureEvent ;
            ebb:producesResult [ ebb:key "T" ; ebb:unit "K" ; ebb:minimum 0 ] .""")
    common = {"key": "T", "property": EX + "Temperature"}
    assert ask(path, "results", "Freezer") == [
        {**common, "unit": "Cel", "minimum": -40, "maximum": -15, "class": EX + "Freezer"}]
    assert ask(path, "results", "Kelvin") == [
        {**common, "unit": "K", "minimum": 0, "class": EX + "Kelvin"}]


def result(statements):
    return f'ex:A ebb:producesResult [ ebb:key "T" ; ebb:unit "Cel" ; {statements} ] .'


@pytest.mark.parametrize("message, text", [
    ('its maximum has "degF"', result('ebb:maximum [ ebb:value 99 ; ebb:unit "degF" ]')),
    ('its minimum has "K"', result('ebb:minimum "250 K"')),
    ('its minimum has "urn:example:K"', result('ebb:minimum "250"^^ex:K')),
    ('both "Cel" and "K"', result('ebb:unit "K"')),
    ("is no number", result('ebb:minimum "cold"')),
    ("is no number", result('ebb:minimum "1,5"')),
    ("above its maximum", result("ebb:minimum 5 ; ebb:maximum 4")),
    ("needs ebb:key", "ex:A ebb:producesResult [ ebb:maximum 4 ] ."),
    ('did you mean "maximum"', result("ebb:maximun 4")),
    ('did you mean "SituationTriggeredEvent"', "ex:A rdfs:subClassOf ebb:SituationTrigeredEvent ."),
    ('did you mean "subClassOf"', "ex:A rdfs:subclassOf ebb:Event ."),
    ('did you mean "Reading"',
     'ex:Reading rdfs:subClassOf ebb:Event . ex:A rdfs:subClassOf ex:Raeding ; ebb:topic "a" .'),
    ('did you mean "rdfs"', "ex:A rdsf:label 1 ."),
    ("+ must be a whole level", 'ex:A ebb:topic "a+" .'),
    ("none of the node's own", 'ex:A ebb:topic "$node/#" .'),
    ("one source is one device", 'ex:a ebb:source "1" . ex:b ebb:source "1" .'),
    ("control character", r'ex:A rdfs:label "\u001B" .'),
    ("limit of 64", "ex:A ex:p " + "[ ex:p " * 100_000),
    ("limit of 64", "ex:A ex:p " + "( " * 100_000),
    ("invalid Turtle", 'ex:A rdfs:label "open'),
    ("invalid Turtle", "ex:A a ex:B"),
    ("invalid Turtle", "ex:A a ex:B . }"),
], ids=lambda value: value[:24])
def test_a_refusal_names_its_line_and_its_cause(tmp_path, message, text):
    said = refusal(write(tmp_path, text))
    assert "site.ttl:6:" in said and message in said


def test_many_nodes_and_lists_in_a_row_are_not_nesting(tmp_path):
    ebbtide("ontology", "check", write(tmp_path, "ex:A ex:p [ ex:q ( 1 [ ex:r ( 2 ) ] [] () ) ] .\n"
                                       "[ ex:q 1 ] ex:p 2 . ( 1 2 ) ex:p 3 .\n" * 100))


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), str.strip])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    other = tmp_path / "other.ttl"
    other.write_bytes(save(PREFIXES + COLD_CHAIN + VANS).encode())
    assert ask(other, "classes") == ask(write(tmp_path), "classes")


def test_a_name_that_two_classes_share_needs_its_prefix(tmp_path):
    write(tmp_path, 'ex:Event ebb:topic "e" . ex:Door ebb:topic "a" .')
    write(tmp_path, '@prefix b: <urn:b#> . b:Door ebb:topic "b" .', name="b.ttl")
    said = ebbtide("ontology", "show", "Door", "--ontology", tmp_path, status=1).stderr
    assert "urn:b#Door" in said and EX + "Door" in said
    for name, iri in [("b:Door", "urn:b#Door"), (f"<{EX}Door>", EX + "Door"),
                      ("Event", EX + "Event"), ("ebb:Event", CORE + "Event")]:
        assert ask(tmp_path, "show", name)[0]["iri"] == iri


def test_a_node_gives_the_answers_of_its_files_by_command_and_http(start_node):
    node = start_node("--ontology", FOOD)
    for question in [["classes"], ["ancestors", "food:FarmAlarm"], ["results", "CargoReading"],
                     ["devices", "Temperature"], ["services"], ["classify", "rfid/van"]]:
        assert json_lines(node.command("ontology", *question, "--json").stdout) == ask(
            FOOD, *question) != []
    assert "location=Cold room 1" in node.command("ontology", "devices").stdout
    assert names(node.get("/api/v1/ontology/services?class=FeedingEvent").lines()) == ["Dispenser"]
    assert node.get("/api/v1/ontology/services?class=TagRead").lines() == []
    for path, status, message in [("ancestors?class=TagRaed", 404, 'did you mean "TagRead"'),
                                  ("ancestors", 400, "needs a class"),
                                  ("devices?class=TagRead", 400, "takes property"),
                                  ("ancesters", 404, 'did you mean "ancestors"')]:
        reply = node.request("GET", "/api/v1/ontology/" + path)
        assert reply.status == status and message in reply.json()["detail"]


def test_zeep_asks_every_question_of_the_wsdl(start_node):
    transport = zeep.Transport()
    transport.session.trust_env = False
    url = start_node("--ontology", FOOD).url + "/services/OntologyService?wsdl"
    service = zeep.Client(url, transport=transport).service
    questions = {"getClasses": ["classes"], "getClass": ["show", "FarmAlarm"],
                 "getAncestors": ["ancestors", "FarmAlarm"], "getProperties": ["properties"],
                 "getDescendants": ["descendants", "Alarm"], "getServices": ["services"],
                 "getDevices": ["devices", "Temperature"], "classify": ["classify", "rfid/van"]}
    for operation, question in questions.items():
        assert names(service[operation](*question[1:])) == names(ask(FOOD, *question)) != []
    assert {name for name, _ in service} == {*questions, "getResults"}
    [dose] = [item for item in service.getResults("MedicationEvent") if item.unit]
    assert (dose.key, dose.minimum, dose.maximum) == ("DoseGiven", 0, 50)
    [sensor] = service.getDevices("AirTemperature")
    assert ("location", "18") in [(part.key, part.value) for part in sensor.description]
    with pytest.raises(zeep.exceptions.Fault, match='did you mean "FarmAlarm"'):
        service.getAncestors("FarmAlram")
