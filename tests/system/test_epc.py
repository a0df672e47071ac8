"""`epc decode`, `epc count`, and EPCs in rules."""
import json

from harness import ebbtide, json_lines

SGTIN = "3074257BF7194E4000001A85"
TAG_URI = "urn:epc:tag:sgtin-96:3.0614141.812345.6789"
PURE_URI = "urn:epc:id:sgtin:0614141.812345.6789"
SSCC = "3174257BF4499602D2000000"
UNKNOWN = "F45349FB11DF49FA935AB6FF"
PAT = "urn:epc:pat:"


def emitted(tmp_path, rules, events):
    (tmp_path / "rules.ebb").write_text(rules)
    lines = "".join(json.dumps({"topic": "t", "time": 1_700_000_000 + n, "n": n, **parts}) + "\n"
                    for n, parts in enumerate(events))
    done = ebbtide("replay", "--rules", tmp_path / "rules.ebb", "-", input=lines)
    return [event.get("parts", {}) for event in json_lines(done.stdout)]


def test_rules_match_every_spelling_of_a_tag_and_nothing_else(tmp_path):
    tags = [SGTIN, SGTIN.lower(), TAG_URI, PURE_URI, f"urn:epc:raw:96.x{SGTIN}",
            SGTIN[:-4] + "0001", SSCC, UNKNOWN, "hello", "", None, 7]
    rules = f'''rule r when e: "t" (epc_matches(tag, "{PAT}sgtin-96:*.0614141.*.[5000-9999]"))
                then emit "x" (n = e.n) end'''
    found = emitted(tmp_path, rules, [{"tag": tag} for tag in tags])
    assert [parts["n"] for parts in found] == [0, 1, 2, 3, 4]


def test_rules_that_differ_only_in_their_pattern_stay_apart(tmp_path):
    rules = "".join(f'rule {name} when e: "t" (epc_matches(tag, "urn:epc:idpat:{name}:{fields}")) '
                    f'then emit "x" (n = e.n, by = "{name}") end\n'
                    for name, fields in (("sgtin", "*.*.*"), ("sscc", "*.*")))
    assert emitted(tmp_path, rules, [{"tag": SSCC}, {"tag": SGTIN}]) == [
        {"n": 0, "by": "sscc"}, {"n": 1, "by": "sgtin"}]


def test_a_pattern_may_come_from_an_event(tmp_path):
    rules = 'rule r when e: "t" (epc_matches(tag, wanted)) then emit "x" (n = e.n) end'
    patterns = [PAT + "sscc-96:*.*.*", PAT + "sgtin-96:3.*.*.*", "nonsense", None]
    assert emitted(tmp_path, rules, [{"tag": SGTIN, "wanted": p} for p in patterns]) == [{"n": 1}]


def test_rules_read_the_fields_that_a_tag_has(tmp_path):
    names = "scheme filter company reference serial uri tag_uri hex".split()
    parts = ", ".join(f"{name} = epc_{name}(e.tag)" for name in names)
    found = emitted(tmp_path, f'rule r when e: "t" then emit "x" ({parts}) end',
                    [{"tag": tag} for tag in (TAG_URI, PURE_URI, SSCC, UNKNOWN, "hello")])
    identity = {"scheme": "sgtin", "company": "0614141", "reference": "812345", "serial": "6789",
                "uri": PURE_URI}
    raw = f"urn:epc:raw:96.x{UNKNOWN}"
    assert found == [
        {**identity, "filter": 3, "tag_uri": TAG_URI, "hex": SGTIN}, identity,
        {"scheme": "sscc", "filter": 3, "company": "0614141", "reference": "1234567890",
         "uri": "urn:epc:id:sscc:0614141.1234567890", "hex": SSCC,
         "tag_uri": "urn:epc:tag:sscc-96:3.0614141.1234567890"},
        {"scheme": "raw", "uri": raw, "tag_uri": raw, "hex": UNKNOWN}, {}]


def test_a_join_finds_one_thing_under_two_spellings(tmp_path):
    rules = '''rule r when a: "t" (has(ordered)) and b: "t" (epc_uri(tag) == epc_uri(a.ordered))
               within 1m then emit "x" (n = b.n) end'''
    events = [{"ordered": PURE_URI}, {"tag": SSCC}, {"tag": SGTIN}, {"tag": "hello"}]
    assert emitted(tmp_path, rules, events) == [{"n": 2}]


def test_a_bad_pattern_stops_the_load_at_its_place(tmp_path):
    (tmp_path / "r.ebb").write_text(
        f'rule r\n when "t" (epc_matches(tag, "{PAT}sgtin-96:3.X.*.*"))\n then emit "x" end')
    message = ebbtide("rules", "check", "r.ebb", cwd=tmp_path, status=1).stderr
    assert "r.ebb:2:29:" in message and "X is only for groups" in message
