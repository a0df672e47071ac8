"""`replay`: what rules mean, on the files' own time."""
import json
import re
import select
import subprocess
import sys
from collections import defaultdict

import pytest
from harness import PROGRAM, ROOT, ebbtide, json_lines, shared

START = 1_700_000_000_000  # 2023-11-14T22:13:20Z


@pytest.fixture
def replay(tmp_path):
    """replay(rules, [(topic, seconds, parts)], *options) gives the run, with its `events`."""
    def run(rules, events, *options, status=0):
        (tmp_path / "rules.ebb").write_text(rules)
        lines = "".join(json.dumps({"topic": topic, "time": START + round(at * 1000), **parts})
                        + "\n" for topic, at, parts in events)
        done = ebbtide("replay", "--rules", tmp_path, *options, "-", input=lines, status=status)
        if "--count" not in options:
            done.events = json_lines(done.stdout)
            done.parts = [event["parts"] for event in done.events]
        return done
    return run


@pytest.mark.parametrize("sites", ["20", "300"])
@pytest.mark.parametrize("workload", ["manhole", "fruit"])
def test_workloads_agree_with_their_oracle(tmp_path, workload, sites):
    def script(name, *args):
        return subprocess.check_output(
            [sys.executable, ROOT / "tests/workloads" / name, workload, *args], text=True)

    (tmp_path / "in.jsonl").write_text(script("generate.py", "-M", "30000", "-N", sites))
    (tmp_path / "rules.ebb").write_text(script("rules.py", sites))
    told = script("oracle.py", tmp_path / "in.jsonl", sites)
    wanted = [line.split()[2] for line in told.splitlines() if line.startswith("rule")]
    counts = ebbtide("replay", "--count", "--rules", tmp_path, tmp_path / "in.jsonl").stdout
    assert counts.splitlines() == [f"{workload}_{i:03d}\t{n}" for i, n in enumerate(wanted, 1)]


# Among so many, events wait in a batch while they visit many sites, and not while they keep to few.
SITE_RULES = "".join(f'rule r{site} when e: "t" (site == "s{site}") then emit "out" (...e) end\n'
                     for site in range(300))


def test_events_keep_their_order_and_text_whether_or_not_they_wait_in_a_batch(replay):
    sites = [n % 300 for n in range(700)] + [7] * 600 + [n % 300 for n in range(9000)]
    sent = [{"site": f"s{site}", "n": n, "pad": "x" * (90_000 if n % 900 < 4 else n % 20)}
            for n, site in enumerate(sites)]
    done = replay(SITE_RULES, [("t", 0, parts) for parts in sent])
    assert done.parts == sent
    assert [event["causes"] for event in done.events] == [[f"e{n + 1}"] for n in range(len(sent))]


def test_no_event_is_left_waiting_by_a_pause_or_a_mistake(tmp_path):
    (tmp_path / "rules.ebb").write_text(SITE_RULES)
    with subprocess.Popen([PROGRAM, "replay", "--rules", tmp_path, "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        for site, rest in ("s1", b""), ("s2", b'{"topic":"t"}\n'):
            process.stdin.write(b'{"topic":"t","time":0,"site":"%s"}\n' % site.encode() + rest)
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["parts"] == {"site": site}
        assert b'line 3: the event has no "time"' in process.stderr.read()


def test_relations_agree_with_drools(replay):
    wanted = defaultdict(set)
    for line in shared("data/temporal-vectors.tsv").read_text().splitlines():
        form, *ends = line.split("\t")
        wanted[form].add("{}-{} {}-{}".format(*ends))
    rules = "".join(f'rule r{i} when b: "b" and a: "a" ({form} b) within 1s '
                    f'then emit "out" (form = "{form}", pair = concat(a.n, " ", b.n)) end\n'
                    for i, form in enumerate(wanted))
    events = [(topic, start / 1000, {"end": START + end, "n": f"{start}-{end}"})
              for end in range(9) for start in range(end + 1) for topic in "ab"]
    got = defaultdict(set)
    for parts in replay(rules, events, "--lateness", "0").parts:
        got[parts["form"]].add(parts["pair"])
    assert len(wanted) == 39 and got == wanted


@pytest.mark.parametrize("expression, value", [
    ("e.a - e.b", 10), ("e.a - e.b > 10", False), ("2 + 3 * -e.n % 4", 1), ("1 / 0", None),
    ("e.missing != 1", False), ("not e.missing == 1", True), ("e.word != 1", False),
    ("e.padded == 7", True), ("e.padded == e.n", False), ('e.n == "7.0"', False),
    ("e.seven == e.n", True), ("e.long == 8121069193333309389", False),
    ("e.long", 8121069193333309404), ('e.word in ("x", "Zoë")', True), ("e.n not in (1, 2)", True),
    (r'e.padded matches "\d+"', True), ("has(e.nothing)", False), ("coalesce(e.nothing, 1)", 1),
    ("round(1.005, 2)", 1.01), ("abs(0 - e.n)", 7), ("level(e.topic, -1)", "y"),
    ('hour(e.time, "Asia/Kolkata")', 3), ('hour("2050-07-01T00:00:00Z", "Europe/Rome")', 2),
    ("weekday(e.time)", 2), ("e.time + 1m", "2023-11-14T22:14:20.000Z"), ("e.deep.key", 1),
    ('e.time > "2023-11-14"', True), ("length(e.word)", 3), ("substring(e.word, 2, 2)", "oë"),
    ('upper(replace(trim(" a-b "), "-", "+"))', "A+B"), ('ends_with(e.word, "ë")', True),
    ('if(e.n > 1, "big", "small")', "big"), ("e.`CO(GT)`", 2), ("e.`end`", None),
    pytest.param("0" + " + 1" * 100000, 100000, id="long chain"),
])
def test_expressions(replay, expression, value):
    parts = {"a": 30.1, "b": 20.1, "n": 7, "padded": "007", "seven": "7.0", "word": "Zoë",
             "long": 8121069193333309404, "nothing": None, "deep": {"key": 1}, "CO(GT)": 2}
    done = replay(f'rule r when e: "x/#" then emit "out" (v = {expression}) end',
                  [("x/y", 0, parts)])
    assert done.parts == [{} if value is None else {"v": value}]


def test_an_alarm_comes_before_what_a_later_event_causes(replay):
    done = replay('''rule echo when a: "a" then emit "echo" end
                     rule lost when a: "a" and not "b" (after[0s, 600s] a) then emit "lost" end''',
                  [("a", 0, {}), ("a", 610, {})])
    assert [(e["topic"], e["end"][11:19], e["causes"]) for e in done.events] == [
        ("echo", "22:13:20", ["e1"]), ("lost", "22:23:20", ["e1"]), ("echo", "22:23:30", ["e2"])]


@pytest.mark.parametrize("topic", ["beat", "relayed"])
def test_one_silent_device_gives_one_alarm(replay, topic):
    events = [("beat", 0, {"source": "once"})] + [("beat", t, {"source": "ok"}) for t in range(30)]
    done = replay(f'''rule relay when e: "beat" then emit "relayed" end
        rule silent per source when not "{topic}" for 5s then emit "alarm" (s = source) end''',
                  events)
    assert [parts for parts in done.parts if parts] == [{"s": "once"}]


def test_long_and_padded_ids_are_different_keys(replay):
    ids = [8121069193333309404, 8121069193333309389, "00000000000004139217", "4139217"]
    done = replay('rule r per k when w: "t" every 1m then emit "n" (k = k, n = count(w)) end',
                  [("t", 0, {"k": k}) for k in ids])
    assert done.parts == [{"k": k, "n": 1} for k in ids]


def test_text_that_is_no_number_is_counted(replay):
    done = replay('rule r when e: "t" (value > 300) then emit "high" (...e) end',
                  [("t", 0, {"value": "317.3988"}), ("t", 1, {"value": "N"})], "--explain", "r")
    assert done.parts == [{"value": "317.3988"}]
    assert "1 value was not a number" in done.stderr
    assert "1 turned away by value > 300" in done.stderr


@pytest.mark.parametrize("when, told", [
    ('e: "t" (T > 8)', ["2 of the last 3 had no part T; one had Temp, unit"]),
    ('e: "t" (has(T), coalesce(H, 0) > 1, source == "x")', []),
    ('w: "t" every 1m having max(w.T) > 8', ["2 of the last 3 had no part T; one had Temp, unit"]),
    ('a: "u" and b: "t" (unit == a.tag) within 1m',
     ["1 of the last 1 had no part tag; one had no parts",
      "2 of the last 3 had no part unit; one had T"]),
])
def test_explain_names_the_parts_that_events_lack(replay, when, told):
    done = replay(f'rule r when {when} then emit "x" end',
                  [("t", 0, {"Temp": 9, "unit": "C"}), ("t", 1, {"T": 1}), ("t", 2, {"T": None}),
                   ("u", 3, {})], "--explain", "r")
    assert [line.strip() for line in done.stderr.splitlines() if "had no part" in line] == told


def test_explain_spells_every_value_of_a_waiting_event(replay):
    done = replay('''rule r when a: "a" and not "b" (after[0s, 1h] a)
                     then emit "x" (open = a.open, n = a.n, door = a.door, at = a.at) end''',
                  [("a", 0, {"open": True, "n": 1.5, "door": "north", "at": [1, 2]})],
                  "--explain", "r")
    assert "open=true n=1.5 door=north at=[1,2]" in done.stderr


def test_days_follow_the_zone_and_carry_the_files_times(replay):
    done = replay('rule r when w: "t" every 1d in "Europe/Rome" then emit "day" end',
                  [("t", 0, {"time": "2026-03-29T12:00:00Z"})])
    assert [(e["time"], e["end"]) for e in done.events] == [
        ("2026-03-28T23:00:00.000Z", "2026-03-29T22:00:00.000Z")]


def test_late_events_are_reported_with_the_lateness_that_includes_them(replay):
    rules = 'rule r when w: "t" every 10s then emit "n" (n = count(w)) end'
    events = [("t", 1, {}), ("t", 92, {}), ("t", 2, {})]
    assert "--lateness 1m30s would have included it" in replay(rules, events).stderr
    done = replay(rules, events, "--lateness", "1m30s")
    assert (done.parts, done.stderr) == ([{"n": 2}, {"n": 1}], "")


def test_an_event_without_a_time_is_refused_by_line(replay):
    done = replay('rule r when e: "t" then emit "x" end', [("t", 0, {}), ("t", 0, {"time": None})],
                  status=1)
    assert 'line 2: the event has no "time"' in done.stderr


def test_ingress_rules_change_drop_and_emit(replay):
    done = replay('''
        ingress rule f when e: "old" (unit == "F")
          then set T = (e.T - 32) / 1.8, unit = "C", topic = "new" end
        ingress rule junk when e: "new" (T < -100) then drop end
        ingress rule note when e: "old" then local emit "unconverted" (T = e.T) end
        rule show when e: "new" then emit "out" (...e) end''',
                  [("old", 0, {"T": t, "unit": "F"}) for t in (212, -999, "N")])
    assert done.parts == [{"T": 100, "unit": "C"}, {"T": "N"}]
    assert "a set was refused" in done.stderr


def test_dedupe_and_cooldown_measure_from_what_they_kept(replay):
    done = replay('''dedupe "a" by k within 2s end rule a when e: "a" then emit "x" (n = e.n) end
                     rule b when e: "b" cooldown 2s then emit "x" (n = e.n) end''',
                  [(topic, t + shift, {"k": 1, "n": t})
                   for topic, shift in [("a", 0), ("b", 10)] for t in range(5)])
    assert [parts["n"] for parts in done.parts] == [0, 3, 0, 2, 4]


def test_a_collection_is_told_once_an_instant_if_it_is_used(replay):
    done = replay('''track t from "read" by tag at place gone after 5s end
                     rule r when c: "t/collection" then emit "x" (...c) end''',
                  [("read", at, {"tag": tag, "place": "dock"})
                   for at, tag in [(0, "A"), (0, "B"), (3, "B")]], "--until", START + 8000)
    assert done.parts == [{"place": "dock", "size": len(members), "members": members}
                          for members in (["A", "B"], ["B"], [])]


def test_a_value_with_a_slash_cannot_make_a_loop(replay):
    done = replay('rule r when e: "a/b/c" then emit "a/{e.x}" (...e) end',
                  [("a/b/c", 0, {"x": "b/c"})])
    assert len(done.events) == 1 and "could lead back" in done.stderr


def test_an_explosive_join_stops_and_the_other_rules_go_on(replay):
    done = replay('''rule all when a: "a" and b: "a" and c: "a" and d: "a" and e: "go" within 1h
                       then emit "x" end rule plain when e: "a" then emit "y" end''',
                  [("a", 0, {})] * 60 + [("go", 0, {}), ("a", 0, {})], "--count", status=1)
    assert "all stopped" in done.stderr and "plain\t61" in done.stdout


def test_negotiated_events_are_not_tried_against_every_other(replay):
    def event(n, stimulation):
        return "epc", n / 1000, {"Type": "t", "Alias": n, "Location": n, "Stimulation": stimulation}

    events = [event(n, "send") for n in range(5000)] + [event(5000, "receive")]
    done = replay('''negotiation ("send", "receive")
                     rule r when a: "epc" and b: "epc" (async a) within 1h then emit "x" end''',
                  events, "--count", "--explain", "r")
    assert done.stdout == "r\t5000\n"
    assert int(re.search(r"(\d+) turned away by async a", done.stderr)[1]) <= 2 * len(events)


@pytest.mark.parametrize("members", [
    '"a":1.50,"b":"x y","c":true,"d":null,"e":-0,"f":1e5,"":""', ' "a" : 1 , "a" : "2" ',
    '"a":"é"', r'"a":"q\"q"', '"a":[1],"b":{"c":2}', '"a":01', '"a":1,', '"a":tru', '"a":1 2',
    '"a":"\t"', '"a"', '"time":2', '"a":1}x',
])
def test_the_shortcut_for_flat_lines_reads_as_the_general_parser_does(tmp_path, members):
    (tmp_path / "r.ebb").write_text('rule r when e: "t" then emit "x" (...e) end')
    line = '{"topic":"t","time":1,' + members + "}\r\n"
    short, general = [subprocess.run([PROGRAM, "replay", "--rules", tmp_path, "-"], text=True,
                                     input=indent + line, capture_output=True)
                      for indent in ("", "\t")]
    assert short.stdout or "line 1" in short.stderr
    assert (short.stdout, short.stderr) == (general.stdout, general.stderr)
