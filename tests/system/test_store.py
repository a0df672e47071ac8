"""How the store keeps what it is given, as far as a user can see that."""
from harness import json_lines
from ontologies import EX, write


def test_stored_classes_and_devices_outlast_their_ontology(start_node, tmp_path):
    node = start_node("--ontology", write(tmp_path))
    node.publish([{"topic": "fridge/7/temp", "source": "logger-7"},
                  {"topic": "door/1", "device": "7", "parts": {}},
                  {"topic": "plain", "source": "logger-8"}])
    node.kill()
    write(tmp_path, 'ex:Gate ebb:topic "door/+" . ex:logger-8 a ebb:Device .')
    node.start().publish({"topic": "door/1", "source": "logger-8"})

    wanted = [(EX + "FridgeTemperature", EX + "logger-7"), (EX + "DoorEvent", "7"),
              (None, EX + "logger-8"), (EX + "Gate", EX + "logger-8")]
    query = "SELECT class, device FROM events WHERE topic NOT LIKE '$%'"
    by_node = json_lines(node.command("history", "--sql", query, "--format", "jsonl").stdout)
    assert node.sql(query) == [tuple(row.values()) for row in by_node] == wanted
    assert [(event.get("class"), event.get("device")) for event in node.history()] == wanted
    assert node.sql("SELECT topic FROM events WHERE device = 7") == [("door/1",)]
    assert node.sql("SELECT class, device FROM log WHERE coalesce(class, device) IS NOT NULL") == [
        (None, "7")]
