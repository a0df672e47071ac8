"""`epc decode`, `epc count`, and EPCs in rules."""
import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import pytest
from harness import ebbtide, json_lines, shared

SGTIN = "3074257BF7194E4000001A85"
TAG_URI = "urn:epc:tag:sgtin-96:3.0614141.812345.6789"
PURE_URI = "urn:epc:id:sgtin:0614141.812345.6789"
SSCC = "3174257BF4499602D2000000"
UNKNOWN = "F45349FB11DF49FA935AB6FF"
PAT = "urn:epc:pat:"
BY_PRODUCT = ("--group", PAT + "sgtin-96:*.X.X.*")

# The Tag Data Standard's tables, as (bits, digits) for each partition, written out apart from the
# program, which derives most of them.
PREFIXES = [(40, 12), (37, 11), (34, 10), (30, 9), (27, 8), (24, 7), (20, 6)]
SCHEMES = {  # Header, references, and the bits of the serial.
    "sgtin": (0x30, [(4, 1), (7, 2), (10, 3), (14, 4), (17, 5), (20, 6), (24, 7)], 38),
    "sscc": (0x31, [(18, 5), (21, 6), (24, 7), (28, 8), (31, 9), (34, 10), (38, 11)], 0),
    "sgln": (0x32, [(1, 0), (4, 1), (7, 2), (11, 3), (14, 4), (17, 5), (21, 6)], 41),
    "grai": (0x33, [(4, 0), (7, 1), (10, 2), (14, 3), (17, 4), (20, 5), (24, 6)], 38),
    "giai": (0x34, [(bits, None) for bits in (42, 45, 48, 52, 55, 58, 62)], 0),
}


def encode(scheme, partition, filter_value, prefix, reference, serial=0):
    """The line that `epc decode` should print."""
    header, references, serial_bits = SCHEMES[scheme]
    (prefix_bits, prefix_digits), (bits, digits) = PREFIXES[partition], references[partition]
    binary = (f"{header:08b}{filter_value:03b}{partition:03b}{prefix:0{prefix_bits}b}"
              f"{reference:0{bits}b}{serial:0{serial_bits}b}").ljust(96, "0")[:96]
    fields = f"{prefix:0{prefix_digits}}." + ("" if digits == 0 else f"{reference:0{digits or 1}}")
    fields += f".{serial}" if serial_bits else ""
    return (f"{int(binary, 2):024X}\turn:epc:tag:{scheme}-96:{filter_value}.{fields}"
            f"\turn:epc:id:{scheme}:{fields}")


def test_decode_agrees_with_published_vectors():
    lines = shared("data/ale/epc-vectors.tsv").read_text().splitlines()[1:]
    wanted = [line.split("\t")[:3] for line in lines]
    for column in (0, 1):
        output = ebbtide("epc", "decode", *(row[column] for row in wanted)).stdout
        assert [line.split("\t") for line in output.splitlines()] == wanted


def test_every_partition_decodes_and_encodes_up_to_its_bounds():
    chance, wanted = random.Random(1), []
    for scheme, (_, references, serial_bits) in SCHEMES.items():
        for partition, (bits, digits) in enumerate(references):
            ends = (8, 10 ** PREFIXES[partition][1], 2 ** bits if digits is None else 10 ** digits,
                    2 ** serial_bits)
            for pick in [lambda end: 0, lambda end: end - 1] + [chance.randrange] * 20:
                wanted.append(encode(scheme, partition, *map(pick, ends)))
    for column in (0, 1):
        given = "".join(line.split("\t")[column] + "\r\n" for line in wanted)
        assert ebbtide("epc", "decode", "-", input=given).stdout.splitlines() == wanted


def test_decode_takes_hex_as_readers_show_it():
    spellings = [SGTIN.lower(), "0x" + SGTIN, "3074 257B F719 4E40 0000 1A85",
                 ":".join(re.findall("..", SGTIN)), f"urn:epc:raw:96.{int(SGTIN, 16)}"]
    assert json_lines(ebbtide("epc", "decode", "--json", *spellings).stdout) == [
        {"hex": SGTIN, "tag_uri": TAG_URI, "pure_uri": PURE_URI}] * len(spellings)


@pytest.mark.parametrize("tag, reason", [
    ("303C83F1B7DD441678901234", "no partition 7"), (UNKNOWN, "unknown header F4"),
    ("3262FE9FE27AE2CEF646E093", "location reference 1 is out of range"),
    (SSCC[:-1] + "1", "unused bits"), (SGTIN[:-4], "80 bits"), ("tag", "neither hex")])
def test_decode_says_why_a_tag_does_not_and_goes_on(tag, reason):
    done = ebbtide("epc", "decode", tag, SGTIN, status=1)
    assert done.stdout == f"{SGTIN}\t{TAG_URI}\t{PURE_URI}\n"
    assert tag in done.stderr and reason in done.stderr


@pytest.fixture
def count(tmp_path):
    """count(content, *options) gives the run, with its `groups`."""
    def run(content, *options, status=0):
        (tmp_path / "reads").write_bytes(content.encode() if isinstance(content, str) else content)
        done = ebbtide("epc", "count", *options, "reads", cwd=tmp_path, status=status)
        done.groups = {name: int(n) for name, n in
                       (line.split("\t") for line in done.stdout.splitlines())}
        return done
    return run


def random_reads(number):
    """Tags as hex, and the groups of BY_PRODUCT. Prefixes differ only in their leading zeros."""
    chance = random.Random(2)
    kinds = [encode(scheme, partition, 1, 614141, item, 5).split("\t")
             for scheme in ("sgtin", "grai") for partition in (4, 5, 6) for item in range(3)]
    reads = chance.choices(kinds, k=number)
    return [read[0] for read in reads], Counter(
        PAT + "sgtin-96:*.{}.{}.*".format(*read[1].split(".")[1:3]) if "sgtin" in read[1]
        else "default" for read in reads)


def table(tags, note="dock", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [("n", "note", "TID", "Tag", "RSSI")]
        + [(n, note, f"E2801160{n:016X}", tag, "-54,5") for n, tag in enumerate(tags)])
    return text.getvalue()


def objects(tags):
    return [{"n": n, "TagValue": tag} for n, tag in enumerate(tags)]


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


FILES = {
    "list": lambda tags: "\n".join(tags),
    "list from Windows": lambda tags: "\ufeff" + "\r\n".join(tags).lower() + "\r\n\r\n\x1a",
    "list from a Mac": lambda tags: "\r".join(tags) + "\r",
    "list in UTF-16": lambda tags: "\r\n".join(tags).encode("utf-16"),
    "list from a sheet": lambda tags: "Dock 4;\nEPC;\n" + "".join(f'="{t}";\n' for t in tags),
    "list of URIs": lambda tags: "".join(f"urn:epc:raw:96.x{tag}\n" for tag in tags),
    "few notes": lambda tags: "epc,note\n" + "".join(f"{tag},{'' if n % 5 else 'torn'}\n"
                                                     for n, tag in enumerate(tags)),
    "commas": table,
    "semicolons": lambda tags: "Reads\n\n" + table(tags, delimiter=";") + ";;;;\r\n",
    "tabs in UTF-16": lambda tags: table(tags, "\U0001F69A", delimiter="\t").encode("utf-16"),
    "Latin-1": lambda tags: table(tags, "K\xfchlraum").encode("latin-1"),
    "quoted lines": lambda tags: table(tags, f'a "b",\n1,x,y,{SSCC},\n', quoting=csv.QUOTE_ALL),
    "inch marks": lambda tags: table(tags).replace("dock", '5" pipe'),
    "joined exports": lambda tags: table(tags[:9]) + "# again\n\ufeff" + table(tags[9:]),
    "aligned": lambda tags: "".join(f"{n:6}  {tag}  -54\n" for n, tag in enumerate(tags)),
    "JSON Lines": lambda tags: as_lines(objects(tags)),
    "events": lambda tags: as_lines({"time": "?", "parts": {**parts, "in": {"at": "K\xfchl"}}}
                                    for parts in objects(tags)),
    "batches": lambda tags: as_lines({"reads": objects(tags[n:n + 7])}
                                     for n in range(0, len(tags), 7)),
    "JSON array": lambda tags: json.dumps(objects(tags)),
    "indented JSON": lambda tags: json.dumps([{"note": '}"{\\', **o} for o in objects(tags)],
                                             indent=2),
}


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("number", [12, 30_000])  # The second is cut into several pieces.
def test_count_is_the_same_however_the_reads_were_saved(count, form, number):
    tags, wanted = random_reads(number)
    encoding = ("--encoding", "UTF-16") if "UTF-16" in form else ()
    done = count(FILES[form](tags), *BY_PRODUCT, "--threads", 3, *encoding)
    assert done.groups == wanted
    assert "unreadable" not in done.stderr


def test_count_filters_then_groups_in_order(count):
    serials = [*range(4708, 4723), 4711, 2 ** 32 + 4711]
    tags = [encode("sgtin", 6, 1, 392177, 1234567, n).split()[0] for n in serials] + [SSCC, UNKNOWN]
    item = PAT + "sgtin-96:1.392177.1234567."
    done = count("\n".join(tags),
                 "--include", item + "[0-5000]", "--include", PAT + "sscc-96:*.*.*",
                 "--exclude", item + "[4717-4718]", "--group", item + "[4716-4720]",
                 "--group", item + "[4710-4715]")
    assert list(done.groups.items()) == [(item + "[4716-4720]", 3), (item + "[4710-4715]", 7),
                                         ("default", 5)]
    assert "19 reads: 15 counted, 4 filtered out; 1 undecodable" in done.stderr


def test_count_adds_up_files_of_different_kinds_and_standard_input(tmp_path):
    tags, wanted = random_reads(30_000)
    (tmp_path / "a.csv").write_text(table(tags[:50]))
    (tmp_path / "empty").write_text("")
    done = ebbtide("epc", "count", *BY_PRODUCT, "--json", "a.csv", "-", "empty", cwd=tmp_path,
                   input=as_lines(objects(tags[50:])))
    assert {row["group"]: row["count"] for row in json_lines(done.stdout)} == wanted


def test_count_reads_an_impinj_export(count):
    export = shared("data/impinj-itemtest.csv").read_bytes()
    for options in ((), ("--key", "EPC"), ("--key", "epc"), ("--key", "2")):
        groups = count(export, "--group", PAT + "grai-96:X.X.X.X", *options).groups
        assert (len(groups), sum(groups.values())) == (19, 99)


@pytest.mark.parametrize("form, damage", [
    ("list", SGTIN[:20]), ("list", "3.07426E+23"), ("commas", '7,"open,x,y'), ("commas", "7,a,b,,"),
    ("JSON Lines", '{"TagValue": "' + SGTIN), ("JSON Lines", '{"TagValue": "' + SGTIN + '"'),
    ("JSON Lines", '{"n": 1}'), ("JSON Lines", '{"a":' * 99), ("JSON Lines", "12")])
def test_count_reports_each_unreadable_line_by_its_number(count, form, damage):
    tags, wanted = random_reads(30_000)
    lines, places = FILES[form](tags).splitlines(), range(2, 30_000, 1300)
    for place in places:
        lines.insert(place - 1, damage)
    done = count("\n".join(lines), *BY_PRODUCT, "--threads", 3)
    assert done.groups == wanted
    assert re.findall(r"reads: line (\d+): ", done.stderr) == [str(n) for n in places[:20]]
    assert "4 more unreadable" in done.stderr and "24 unreadable lines skipped" in done.stderr


def test_count_numbers_lines_across_quoted_line_breaks(count):
    done = count(f'note,epc\n"a\nb",{SGTIN}\nc,oops\nd,{SGTIN}\ne,{SGTIN}\n')
    assert done.groups == {"default": 3} and "line 4: " in done.stderr


@pytest.mark.parametrize("size", [64 * 1024, 64 * 1024 + 1, 8 * 1024 * 1024])
@pytest.mark.parametrize("rows_above", [10, 20_000])
def test_count_takes_the_quote_of_too_long_a_cell_for_a_character(count, size, rows_above):
    """As one cell, the rows between the quotes are a note. Otherwise each is a read."""
    row = f"x,{SGTIN}\n"
    inside = size // len(row) - 1
    cell = f'"{row * inside}'.ljust(size - 1, "x") + '"'
    done = count(f"note,epc\n{row * rows_above}{cell},{SGTIN}\n{row}")
    assert done.groups == {"default": rows_above + 2 + (inside if size > 64 * 1024 else 0)}


@pytest.mark.parametrize("content, lines", [
    (f"{SGTIN[1:]}\n{SGTIN}\n{SGTIN}\n", [1]),
    (f"oops\nnot a tag\n{SGTIN}\n1,2\n{SGTIN}\nzz\n", [1, 2, 4, 6]),
    (f'{{"epc":"{SGTIN}"\n{{"epc":"{SGTIN}"}}\nbad\n{{"epc":"{SGTIN}"}}\n', [1, 3]),
    (f"n,epc\nreader restarted\n1,{SGTIN}\n2,{SGTIN}\n", [2])])
def test_count_does_not_take_damage_at_the_top_for_a_title(count, content, lines):
    done = count(content)
    assert done.groups == {"default": 2}
    assert re.findall(r": line (\d+): ", done.stderr) == [str(n) for n in lines]


def test_count_asks_for_the_key_unless_it_is_certain(count):
    two = "item,pallet\n" + f"{SGTIN},{SSCC}\n" * 3
    message = count(two, status=1).stderr
    assert 'several columns hold EPCs; give --key one of: "item", "pallet"' in message
    assert count(two, "--key", "pallet", "--group", PAT + "sscc-96:X.*.*").groups == {
        PAT + "sscc-96:3.*.*": 3}
    assert 'did you mean "pallet"' in count(two, "--key", "palet", status=1).stderr

    same = "id,hex\n" + f"{PURE_URI},{SGTIN}\n" * 3
    assert count(same, "--include", PAT + "sgtin-96:3.*.*.*").groups == {"default": 3}


@pytest.mark.parametrize("content", ["", "\n", "EPC\n", "time,EPC,RSSI\n", "[]", "# nothing\n"])
def test_count_of_no_reads_is_zero(count, content):
    assert count(content).groups == {"default": 0}


@pytest.mark.parametrize("content, reason", [
    ("Dear reader,\nno tags today.\n", "EPCs"), ("a,b\n1,2\n3,4\n", "give --key"),
    (gzip.compress(SGTIN.encode()), "zcat"), (SGTIN.encode("utf-16"), "--encoding UTF-16"),
    (f"{SGTIN}\n" * 3 + "0" * 2 ** 21, "line 4: the record is past the limit of 1 MiB")],
    ids=["prose", "other table", "gzip", "UTF-16", "endless line"])
def test_count_refuses_a_file_that_it_cannot_read(count, content, reason):
    done = count(content, status=1)
    assert reason in done.stderr and done.stdout == ""


@pytest.mark.parametrize("options, reason", [
    (("--include", PAT + "sgtin-96:*.X.*.*"), "X is only for groups"),
    (("--exclude", PAT + "sgtin-96:*.*.*"), "has 4 fields"), (("--threads", "0"), "from 1 to"),
    ((*BY_PRODUCT, "--group", "urn:epc:idpat:sgtin:0614141.*.*"), "overlap")])
def test_count_refuses_bad_options_as_misuse(count, options, reason):
    assert reason in count(SGTIN, *options, status=2).stderr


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
