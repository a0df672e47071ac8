"""The whole node on a vaccine fridge's log, with a subscriber that is down and a node that dies."""
import http.client
import itertools
import random
import re
import subprocess
import threading

import pytest

import hydra
from harness import json_lines, shared, wait_until

RULES = """
rule out_of_range
  when r: "fridge/+/temp" (T < 2 or T > 8)
  then emit "alarm/fridge" (T = r.T, row = r.row)
end
"""


def logger_export():
    text = shared("data/fridgetag-2L.txt").read_text()
    rows = re.findall(r"^\t(\d{4}-\d\d-\d\d) (\d\d:\d\d)\t(\S+)", text, re.MULTILINE)
    readings = [(f"{day}T{minute}:00.000Z", value) for day, minute, value in rows]
    assert len(readings) == 10_653
    assert sum(not 2 <= float(value) <= 8 for _, value in readings) == 3229 + 2765
    return readings


def made_up():
    chance = random.Random(2)
    return [(f"2026-03-{1 + n // 1440:02}T{n // 60 % 24:02}:{n % 60:02}:00.000Z",
             f"{chance.uniform(0, 10):.1f}") for n in range(2000)]


def publish_until_acknowledged(node, events):
    def attempt():
        try:
            return node.publish(events)
        except (OSError, http.client.HTTPException):
            return None

    wait_until(attempt, "an acknowledgement")


@pytest.mark.parametrize("source", [logger_export, made_up])
def test_no_alarm_is_lost_or_invented(source, start_node, new_receiver):
    readings = source()
    events = [{"id": row, "topic": "fridge/7/temp", "time": time, "T": value, "row": row}
              for row, (time, value) in enumerate(readings)]
    alarms = [(str(e["row"]), e["T"], e["time"]) for e in events if not 2 <= float(e["T"]) <= 8]
    node = start_node("--max-backoff", "200ms", rules=RULES)
    subscriber = new_receiver(hydra.subscriber)
    hid = hydra.nm(node, "createHIDwDesc", "pharmacist on duty", subscriber.url)
    assert hydra.em(node, "subscribeWithHID", "alarm/.*", hid) is True

    chance = random.Random(3)
    batches = [events[start:start + 100] for start in range(0, len(events), 100)]
    fatal = chance.sample(range(len(batches)), 4)
    for number, batch in enumerate(batches):
        publisher = threading.Thread(target=publish_until_acknowledged, args=(node, batch))
        publisher.start()
        if number in fatal:
            publisher.join(chance.uniform(0, 0.004))
            node.kill()
            node.start()
        publisher.join()
    assert node.subscriptions()[0]["backlog"] == len(alarms)

    subscriber.start()
    kills = 3
    for part in range(1, kills + 1):
        wait_until(lambda: len(subscriber.accepted) > len(alarms) * part // (kills + 1))
        node.kill()
        node.start()
    wait_until(lambda: node.subscriptions()[0]["backlog"] == 0)

    received = hydra.notifications(subscriber)
    distinct = [next(repeats) for _, repeats in itertools.groupby(received, lambda n: n.id)]
    assert [(n.parts["row"], n.parts["T"], n.parts["ebbtide.time"]) for n in distinct] == alarms
    assert len(received) - len(distinct) <= kills

    history = json_lines(node.command("history", "fridge/#", "--json").stdout)
    assert [(event["time"], event["parts"]["T"]) for event in history] == readings
    rows = subprocess.run(
        ["sqlite3", "-readonly", node.data / "ebbtide.db",
         "SELECT time, parts ->> 'T' FROM events WHERE topic = 'fridge/7/temp'"],
        capture_output=True, check=True, text=True).stdout
    assert [tuple(row.split("|")) for row in rows.splitlines()] == readings
