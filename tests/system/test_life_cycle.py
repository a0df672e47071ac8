"""docs/examples/event-life-cycle, on three nodes."""
from harness import ROOT
from network import wait_for_events
from services import ok, outcomes, script, seen

EXAMPLE = ROOT / "docs/examples/event-life-cycle"
BUILDING = "urn:ebbtide:example:building#"


def test_a_reflex_needs_no_uplink_and_its_event_ends_in_a_business_flow(network, new_receiver):
    siren, erp = new_receiver().start(), new_receiver(script(createOrder=[ok(number=77)])).start()
    ontology = "--ontology", EXAMPLE / "building.ttl"
    central = network.add("central", "--rules", EXAMPLE / "central.ebb", *ontology,
                          "--service", f"erp={erp.url}")
    fusion = network.add("fusion", "--rules", EXAMPLE / "fusion.ebb", *ontology, "--role", "fusion",
                         parent=central, listens=True)
    gateway = network.add("gateway", "--rules", EXAMPLE / "gateway.ebb",
                          "--service", f"siren={siren.url}", parent=fusion)
    fusion.link.cut()
    gateway.command("pub", "building/12/window", "source=window-lock-12", "lock=open")
    gateway.command("pub", "building/12/temp", "source=thermometer-12", "T=14.5")
    outcomes(gateway, "$call/siren/sound/succeeded")
    assert fusion.history() == [] and erp.requests == []

    fusion.link.mend()
    [order] = wait_for_events(central, "business/work-order", 1)
    assert order["parts"] == {"room": "Room 12", "number": 77}
    assert seen(siren) == [("sound", {"room": "12", "seconds": 10})]
    assert seen(erp) == [("createOrder", {"room": "Room 12", "task": "close the window"}),
                         ("assign", {"number": 77, "to": "caretaker"})]
    window, temperature, incident, _ = central.history()
    assert window["parts"] == {"lock": "open", "reflex": "siren"}
    assert [(it["class"], it["device"]) for it in (window, temperature)] == [
        (BUILDING + "WindowLockEvent", BUILDING + "window-lock-12"),
        (BUILDING + "RoomTemperature", BUILDING + "thermometer-12")]
    assert incident["class"] == BUILDING + "HeatLoss"
    causes = central.command("why", order["id"]).stdout
    assert window["id"] in causes and temperature["id"] in causes
    assert "$call/erp/assign/succeeded" in central.command("why", window["id"]).stdout
