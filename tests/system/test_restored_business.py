"""Calls, flows, tokens, pushed rules and classes, in a node that starts from a backup."""
import threading
from contextlib import closing

from harness import Node
from ontologies import EX, write
from repository import documents, push
from services import keys, ok, outcomes, script, seen, wait_for_requests

RULES = """
flow hold(batch)
  step held = call erp.hold(batch = batch) undo erp.release(ticket = held.ticket)
  step call erp.block(ticket = held.ticket) timeout 1h
  step call erp.report(ticket = held.ticket)
end
rule warm when e: is TemperatureEvent (T > 8) then run hold(e.source) call siren.sound() end
"""


def test_a_restored_node_repeats_what_was_done_since_under_the_same_keys(
        start_node, new_receiver, tmp_path, cleanup):
    blocked = threading.Event()
    erp = new_receiver(script(hold=[ok(ticket=41)], block=[blocked], report=[(409, b"")])).start()
    siren = new_receiver()
    options = ("--max-backoff", "50ms", "--service", f"erp={erp.url}",
               "--service", f"siren={siren.url}")
    node = start_node(*options).guard()
    logger = node.new_token("logger", "--publish", "fridge/#")
    push(node, write(tmp_path), site=RULES)
    logger.publish({"topic": "fridge/7/temp", "source": "logger-7", "T": 9})
    wait_for_requests(erp, 2)
    copy = cleanup.enter_context(closing(Node(tmp_path / "copy", *options)))
    node.command("backup", copy.data)
    blocked.set()
    siren.start()
    outcomes(node, "$flow/hold/failed")
    outcomes(node, "$call/siren/sound/succeeded")
    node.stop()

    copy.token = node.token
    outcomes(copy.start(), "$flow/hold/failed")
    [run] = copy.get("/api/v1/flows").json()
    since = ["step-2", "step-3", "undo-1"]
    assert keys(erp) == [f"{run['id']}.{step}" for step in ["step-1"] + since * 2]
    assert seen(erp)[1:] == [(name, {"ticket": 41}) for name in ("block", "report", "release")] * 2
    wait_for_requests(siren, 2)
    assert len(set(keys(siren))) == 1

    assert documents(copy) == {name: (1, "running", "push") for name in ("site.ebb", "site.ttl")}
    assert copy.using(None).request("GET", "/api/v1/status").status == 401
    copy.using(logger.token).publish({"topic": "fridge/8/temp", "T": 1})
    assert [event["class"] for event in copy.history()] == [EX + "FridgeTemperature"] * 2
