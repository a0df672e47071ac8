"""The manual's way to tell a reader that has stopped from an empty field."""
import json

from harness import ROOT, ebbtide, json_lines
from manual import blocks


def test_the_manual_s_rule_names_only_the_reader_whose_heartbeat_has_stopped(tmp_path):
    [rule] = [block for block in blocks((ROOT / "docs/ale.md").read_text())
              if block.language == "ebb"]
    beats = [{"topic": f"health/reader/{name}", "time": second} for second in range(20)
             for name in ("dock", "gate") if name == "gate" or second <= 10]
    (tmp_path / "a.ebb").write_text(rule.text)
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(beat) + "\n" for beat in beats))
    alarms = json_lines(ebbtide("replay", "--rules", "a.ebb", "a.jsonl", cwd=tmp_path).stdout)
    assert [(alarm["topic"], alarm["end"]) for alarm in alarms] == [
        ("alarm/reader/dock", "1970-01-01T00:00:15.000Z")]
