"""`rules check` and `rules test`."""
import re
import shutil

import pytest
from harness import ROOT, ebbtide

CASES = sorted(path.parent for folder in ("tests/cases", "docs/examples")
               for path in (ROOT / folder).glob("*/expected.jsonl"))
GOOD = 'rule r\n\twhen e: "t" (T > 1)  # hot\n\tthen emit "x" (end = e.first)\nend'


def check(tmp_path, text, status):
    (tmp_path / "r.ebb").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ebbtide("rules", "check", "r.ebb", cwd=tmp_path, status=status).stderr


def rule(when, then='emit "out"'):
    return f"rule r when {when} then {then} end"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    assert "1 of 1 passed" in ebbtide("rules", "test", case).stdout


def test_a_failing_case_shows_both_sides(tmp_path):
    case = shutil.copytree(ROOT / "tests/cases/animal-ids", tmp_path / "case")
    expected = case / "expected.jsonl"
    expected.chmod(0o644)
    expected.write_text(expected.read_text().replace("309404", "309389"))
    report = ebbtide("rules", "test", case, status=1).stdout
    assert re.search("missing: .*309389.*\n.*unexpected: .*309404", report)


def test_the_manuals_rules_load(tmp_path):
    blocks = re.findall(r"```ebb\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.S)
    assert blocks and check(tmp_path, "".join(blocks), 0) == ""


@pytest.mark.parametrize("text", [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n"), "",
                                  GOOD.replace("\n", "\r"), GOOD.replace(" ", "\u00a0")])
def test_files_load_as_people_save_them(tmp_path, text):
    assert check(tmp_path, text, 0) == ""


def test_an_error_has_its_place_its_line_and_a_suggestion(tmp_path):
    assert check(tmp_path, "\ufeff" + GOOD.replace("then", "thne").replace("\n", "\r\n"), 1) == (
        'ebbtide: r.ebb:3:2: expected "then", found "thne" (did you mean "then"?)\n'
        '     thne emit "x" (end = e.first)\n     ^\n')


@pytest.mark.parametrize("message, text", [
    ("UTF-16", GOOD.encode("utf-16")),
    ("curly quote", GOOD.replace('"t"', "“t”")),
    ("invalid UTF-8", GOOD.replace("hot", "°C").encode("latin-1")),
    ("16 MiB", " " * (16 << 20 | 1)),
    ("limit of 16 patterns", rule(" or ".join(['"a"'] * 17))),
    ("limit of 64", rule('e: "a" (' + "(" * 10000)),
    ("limit of 64", rule('e: "a" (' + "not " * 10000)),
    ("limit of 64", rule("(" * 10000)),
    ("already used", GOOD + "\n" + GOOD),
    ("write ==", rule('e: "a" (T = 1)')),
    ('did you mean "out"', rule('out: "a" and b: "b" (k == otu.k) within 1s')),
    ("later pattern", rule('a: "a" (k == b.k) and b: "b" within 1s')),
    ('did you mean "after"', rule('a: "a" and b: "b" (aftr[0s, 1s] a)')),
    ('did you mean "round"', rule('a: "a" (rond(T) > 1)')),
    ("within forever", rule('a: "a" and b: "b" (after a)')),
    ("not needs a time bound", rule('a: "a" and not "b" within forever')),
    ("with a duration", rule('a: "a" and b: "b" (during a)')),
    ("no events can ever", rule('a: "a" and b: "b" (after[5s] a) within 1s')),
    ("cannot be negative", rule('a: "a" and b: "b" (meets[-1s] a)')),
    ("negotiation", rule('a: "a" and b: "b" (sync a)')),
    ("stand alone", rule('a: "a" every 1s and b: "b"')),
    ("window or a run", rule('a: "a"', 'emit "x" (n = count(a))')),
    ("unknown time zone", rule('a: "a" every 1d in "Europe/Roma"')),
    ("regular expression", rule('a: "a" (x matches "(")')),
    ("reserved", rule('a: "a"', 'emit "$x"')),
    ("as it is stored", "ingress " + rule('a: "a"', 'emit "x" drop')),
    ("cycle: r -> r", rule('a: "a/#"', 'emit "{a.topic}/x"')),
    ("cycle: r -> q -> r", rule('a: "a/+"', 'emit "b/{a.k}"')
     + ' rule q when b: "b/7" then emit "a/x" end'),
    ("unknown class", rule('a: is ex:Fridge (T > 1)')),
    ("unknown class", rule('a: "a"', 'emit "x" as Alarm (n = 1)')),
], ids=lambda value: str(value)[:24])
def test_a_refusal_names_its_cause(tmp_path, message, text):
    assert message in check(tmp_path, text, 1)
