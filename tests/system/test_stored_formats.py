"""What an earlier release stored opens whole. Each folder of stored/ is a killed node's database,
as SQL, and is never made again."""
import sqlite3
from contextlib import closing

import pytest

import hydra
from harness import ROOT, Node, json_lines, wait_until


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/system/stored").iterdir()),
                         ids=lambda folder: folder.name)
def test_events_ids_subscriptions_and_rule_state_carry_on(stored, tmp_path, cleanup, new_receiver):
    node = cleanup.enter_context(closing(Node(
        tmp_path, "--rules", stored / "rules.ebb", "--lateness", "100ms",
        "--id-window", "forever")))
    node.data.mkdir()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db:
        db.executescript((stored / "ebbtide.sql").read_text(encoding="utf-8"))
    events = json_lines((stored / "events.jsonl").read_bytes())
    assert node.start().history()[:len(events)] == events
    assert "rules" not in node.log

    retry = {"topic": "out", "tag": "007", "n": 1, "id": "r1", "time": 1000}
    assert node.publish(retry)["duplicates"] == 1
    [unread] = json_lines(node.command("sub", "out", "--name", "reader", "--count", 1,
                                       "--json").stdout)
    assert unread["parts"]["n"] == 2

    node.publish([{"topic": "in", "tag": "007"}, {"topic": "in", "tag": 8121069193333309404},
                  {"topic": "temp", "source": "s", "T": 4}])
    assert [pair["parts"]["n"] for pair in node.history("pair")] == [1, 2]
    wait_until(lambda: [each["parts"]["sum"] for each in node.history("total")] == [1.5, 3.5, 7.5])

    pager = new_receiver(hydra.subscriber).start()
    [hid] = hydra.nm(node, "getHIDsbyDescription", "pager")
    hydra.nm(node, "renewHIDEndpoint", "0", hid, pager.url)
    wait_until(lambda: [page.topic for page in hydra.notifications(pager)]
               == ["temp", "temp", "pair", "pair", "temp"])
