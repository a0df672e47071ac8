"""Workers have no files of their own, and know the central node's ontology."""
from cluster import Cluster, start_jetstream
from network import wait_for_events
from ontologies import COLD_CHAIN, EX, write
from repository import push
from services import outcomes

RULES = """
flow note(place) step emit "noted" (place = place) end
rule warm channel cold per source when e: is TemperatureEvent (T > device.limit)
  then emit "alarm" as WarmAlarm (seen = e.topic) run note(e.device.location) end
"""


def test_spread_rules_follow_classes_and_devices_through_a_push(start_node, tmp_path, cleanup):
    cluster = Cluster(start_node, start_jetstream(tmp_path, cleanup))
    centre = cluster.add_centre(RULES, "--ontology", write(tmp_path, COLD_CHAIN))
    worker = cluster.add_worker("worker")
    cluster.wait_for_workers("worker")
    readings = [{"topic": topic, "source": source, "T": 9} for topic, source in [
        ("van/2/temp", "logger-7"), ("fridge/8/temp", "logger-8"), ("fridge/7/temp", "logger-7")]]
    centre.publish(readings)
    wait_for_events(centre, "alarm", 1)
    push(centre, write(tmp_path))
    centre.publish(readings)
    assert [(it["class"], it["parts"]["seen"]) for it in wait_for_events(centre, "alarm", 3)] == [
        (EX + "WarmAlarm", topic) for topic in ("fridge/7/temp", "van/2/temp", "fridge/7/temp")]
    assert outcomes(centre, "noted", 3) == [{"place": "Kitchen"}] * 3
    assert worker.status()["worked_events"] > 0
