"""The stated limits of what commands read. Each is tried at its value, one above, and far above."""
import pytest
from capped import KIB, MIB, many, run_capped, skip_if_sanitized
from ontologies import PREFIXES

TAG = "3074257BF7194E4000001A85"


def rule(when, then='emit "out"', before=""):
    return f"rule r {before} when {when} then {then} end"


def padded(text, size):
    return text + "#" * (size - len(text) - 1) + "\n"


def pattern(length):
    return "urn:epc:pat:sgtin-96:*.*.*." + "1".rjust(length - 27, "0")


RULES = ("rules", "check", "given")
ONTOLOGY = ("ontology", "check", "given.ttl")
SETTINGS = ("run", "--check", "--config", "given")
COUNT = ("epc", "count", "given")

# The command; the file for a size; the limit; a size far above; what the refusal says.
FILES = {
    "rule file": (RULES, lambda n: padded(rule('"a"'), n), 16 * MIB, 80 * MIB, "16 MiB"),
    "patterns": (RULES, lambda n: rule(many('"t#"', n, " or ")), 16, 100_000, "16 patterns"),
    "keys": (RULES, lambda n: rule('w: "a" every 1s', before="per " + many("k#", n, ",")),
             16, 100_000, "16 keys"),
    "brackets": (RULES, lambda n: rule(f'"a" ({"(" * n}T > 1{")" * n})'), 64, MIB,
                 "limit of 64"),
    "rule's name": (RULES, lambda n: f'rule {"r" * n} when "a" then emit "b" end', 200, 8 * MIB,
                    "200 bytes"),
    "aggregates": (RULES, lambda n: rule('w: "a" every 1s',
                                         f'emit "b" ({many("s# = sum(w.k#)", n, ",")})'),
                   64, 100_000, "64 values"),
    "windows": (RULES, lambda n: rule(f'w: "a" over {n}ms every 1ms'), 100_000, 10 ** 12,
                "100000 windows"),
    "negotiations": (RULES, lambda n: "negotiation " + many('("a#", "b")', n, ","), 1024, 200_000,
                     "1024 pairs"),
    "steps": (RULES, lambda n: "flow f() " + many('step emit "t#"', n) + " end", 64, 100_000,
              "64 steps"),
    "parameters": (RULES, lambda n: f'flow f({many("p#", n, ",")}) step emit "t" end', 64, 100_000,
                   "64 parameters"),
    "ontology file": (ONTOLOGY, lambda n: padded(PREFIXES, n), 16 * MIB, 80 * MIB, "16 MiB"),
    "IRI": (ONTOLOGY, lambda n: f"<{'urn:'.ljust(n, 'x')}> <urn:p> 1 .", 1024, 8 * MIB,
            "1024 bytes"),
    "blank nodes": (ONTOLOGY, lambda n: f"<urn:a> <urn:p> {'[ <urn:p> ' * n} 1 {']' * n} .", 64,
                    MIB, "limit of 64"),
    "settings file": (SETTINGS, lambda n: padded("", n), MIB, 80 * MIB, "1 MiB"),
    "settings": (SETTINGS, lambda n: "public-name = {" + many("h#", n, ",") + "}", 10_000, 100_000,
                 "10000 values"),
    "services": (SETTINGS, lambda n: many("service s# { hid = h }", n, "\n"), 256, 4000,
                 "256 services"),
    "forward": (SETTINGS, lambda n: f"forward = {{{many('t' * 1000, 8, ',')}, {'u' * (n - 8008)}}}",
                8 * KIB, 9000, "8 KiB"),
}

# As above, but the limit is not on something that a file can have exactly so much of.
ROUGHLY = {
    "parts read": (RULES, lambda n: rule('e: "a"', f'emit "b" (v = least({many("k#", n, ",")}))'),
                   1000, 200_000, "1024 parts"),
    "statements": (ONTOLOGY, lambda n: f"<urn:a> <urn:p> {many('#', n, ',')} .", 990_000,
                   2_000_000, "1,000,000 statements"),
    "ancestors": (ONTOLOGY, lambda n: PREFIXES + "".join(
        f"ex:C{i + 1} rdfs:subClassOf ex:C{i} .\n" for i in range(n)), 1400, 100_000,
                  "1,000,000 pairs"),
    "chain of properties": (ONTOLOGY, lambda n: PREFIXES + "".join(
        f"ex:p{i} rdfs:subPropertyOf ex:p{i + 1} .\n" for i in range(n))
        + many("ex:p0 ex:note # .", 50 * n) + many("ex:a ex:p0 # .", 50 * n), 10, 2000,
        "200 million steps"),
    "devices of a deep class": (ONTOLOGY, lambda n: PREFIXES + "".join(
        f"ex:C{i} rdfs:subClassOf ex:C{i + 1} . ex:d{i} a ex:C0 .\n" for i in range(n)), 1000,
                                50_000, "200 million steps"),
    "prefixes": (ONTOLOGY, lambda n: many("@prefix p#: <urn:#> .", n), 1000, 400_000,
                 "200 million steps"),
    "line of reads": (COUNT, lambda n: f"{TAG}\n{TAG}\n{TAG.ljust(n - 1)}\n", MIB, 80 * MIB,
                      "line 3: the record is past the limit of 1 MiB"),
}

OPTIONS = {
    "pattern": (lambda n: ["--include", pattern(n)], 255, 100_000, "255 bytes"),
    "patterns": (lambda n: ["--include", pattern(28)] * n, 10_000, 20_000, "10000 patterns"),
    "threads": (lambda n: ["--threads", n], 256, 10 ** 12, "256"),
}


SLOW = "statements", "chain of properties", "devices of a deep class", "unknown superclasses"


def assert_refused(done, cause):
    assert done.returncode in (1, 2) and cause in done.stderr, done.stderr[:2000]
    assert len(done.stderr) < 4 * KIB and done.stdout == ""


@pytest.mark.parametrize("name", [*FILES, *ROUGHLY])
def test_a_file_at_the_limit_is_read_and_one_above_is_refused_by_name(tmp_path, name):
    command, text_of, limit, far, cause = {**FILES, **ROUGHLY}[name]
    if name in SLOW:
        skip_if_sanitized()

    def attempt(size):
        (tmp_path / command[-1]).write_text(text_of(size))
        done = run_capped(*command, cwd=tmp_path)
        (tmp_path / command[-1]).unlink()
        return done

    done = attempt(limit)
    assert done.returncode == 0, done.stderr[:2000]
    for size in (limit + 1, far) if name in FILES else (far,):
        assert_refused(attempt(size), cause)


@pytest.mark.parametrize("name", OPTIONS)
def test_the_options_of_a_count_are_limited(tmp_path, name):
    options_of, limit, far, cause = OPTIONS[name]
    (tmp_path / "given").write_text(TAG + "\n")
    done = run_capped(*COUNT, *options_of(limit), cwd=tmp_path)
    assert done.returncode == 0 and "1 read" in done.stderr, done.stderr
    for size in limit + 1, far:
        assert_refused(run_capped(*COUNT, *options_of(size), cwd=tmp_path), cause)


# Within the limits, and in a shape that invites work which grows with its square.
SHAPES = {
    "unknown superclasses": (ONTOLOGY, PREFIXES + many(
        'ex:Reading# rdfs:subClassOf ex:ElsewhereDefined# ; ebb:topic "t/#" .', 20_000)),
    "rules": (RULES, many('rule r# when "t/#" (T > #) then emit "alarm/#" end', 20_000, "\n")),
    "chain of rules": (RULES, "".join(f'rule r{i} when "t{i}" then emit "t{i + 1}" end\n'
                                      for i in range(20_000))),
    "list": (RULES, rule(f'"a" (k in ({many("#", 200_000, ",")}))')),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_large_file_within_the_limits_is_read_within_the_caps(tmp_path, name):
    command, text = SHAPES[name]
    if name in SLOW:
        skip_if_sanitized()
    (tmp_path / command[-1]).write_text(text)
    done = run_capped(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[:2000]


def test_brokers_are_limited(tmp_path, dead_address):
    def attempt(count):
        (tmp_path / "given").write_text(
            many(f'mqtt b# {{ url = "mqtt://{dead_address}/t#" }}', count, "\n"))
        return run_capped(*SETTINGS, cwd=tmp_path)

    assert attempt(32).returncode == 0
    for count in 33, 4000:
        assert_refused(attempt(count), "32 brokers")


def replay(tmp_path, rules, events):
    (tmp_path / "r.ebb").write_text(rules)
    (tmp_path / "e.jsonl").write_text(events)
    return run_capped("replay", "--count", "--rules", "r.ebb", "e.jsonl", cwd=tmp_path)


def test_a_rule_that_would_try_too_many_combinations_stops_and_the_others_go_on(tmp_path):
    skip_if_sanitized()
    rules = (rule('a: "a" and b: "b" and c: "c" and d: "d" within 1h '
                  'having a.v + b.v + c.v + d.v < 0') + ' rule plain when "d" then emit "seen" end')

    def attempt(each):
        return replay(tmp_path, rules, "".join(
            f'{{"topic":"{topic}","time":1772359200,"v":1}}\n' * (1 if topic == "d" else each)
            for topic in "abcd"))

    assert attempt(150).returncode == 0
    done = attempt(1000)
    assert done.returncode == 1 and "4 million combinations" in done.stderr
    assert ["plain", "1"] in [line.split() for line in done.stdout.splitlines()]


def test_no_combinations_are_tried_while_a_pattern_has_no_event(tmp_path):
    rules = rule('a: "a" and b: "b" and c: "c" and d: "d" within 1h')
    done = replay(tmp_path, rules, "".join(
        f'{{"topic":"{topic}","time":1772359200}}\n' * 3000 for topic in "abc"))
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["r", "0"], "")


def test_a_cascade_that_doubles_at_each_rule_is_cut_and_counted(tmp_path):
    skip_if_sanitized()

    def attempt(depth):
        rules = "".join(f'rule r{i} when e: "t{i}" then emit "t{i + 1}" (...e) '
                        f'emit "t{i + 1}" (...e) end\n' for i in range(depth))
        return replay(tmp_path, rules, f'{{"topic":"t0","time":1772359200,"v":"{"x" * 8000}"}}\n')

    done = attempt(12)
    assert done.stderr == "" and ["r11", "2048"] in [row.split() for row in done.stdout.split("\n")]
    assert "64 MiB" in attempt(60).stderr
