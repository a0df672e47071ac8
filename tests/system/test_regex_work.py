"""A regular expression cannot hold up the rules, whatever text it meets."""
import json

import pytest

from capped import run_capped
from harness import json_lines

MILLION = 1_000_000


def matches(folder, pattern, text):
    (folder / "a.ebb").write_text(
        f'rule r when "a" (x matches {json.dumps(pattern)}) then emit "b" () end')
    (folder / "a.jsonl").write_text(
        json.dumps({"topic": "a", "time": 0, "x": text}, ensure_ascii=False))
    done = run_capped("replay", "--rules", "a.ebb", "a.jsonl", cwd=folder)
    assert done.returncode == 0, done.stderr
    return len(json_lines(done.stdout)) == 1


# PCRE2's own limits let each of these run on and on.
COSTLY = {
    "a repeat after a repeat": (r".*\d+ C", "1" * MILLION),
    "a count": (r".*a{60000}b", ("a" * 59_999 + "c") * 16),
    "a back reference": (r"(?i)(a+)c.*\1b", "a" * 300_000 + "c" + ("a" * 299_999 + "c") * 2),
    "graphemes": (r".*\X{2}b", "\u0301" * 400_000),
    "a script run": (r"(*sr:.*)b", "a" * 150_000),
    "the automaton": (r"[x]y(?:(a|aa)+b|(?:(?!(?:(?!(?:.*){30}c)a)*c)a)*b)", "xy" + "a" * 1000),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_match_is_given_up(name, tmp_path):
    assert not matches(tmp_path, *COSTLY[name])


@pytest.mark.parametrize("pattern", [r".*\d+ C.*", r"(?s).*?\b\d{2} C,.*", r".*(\w)=\1.*",
                                     r"(?i).*(fault|error|\d\d c).*"])
def test_a_long_text_alone_is_no_reason_to_give_up(pattern, tmp_path):
    padding = "all is well " * 40_000
    assert matches(tmp_path, pattern, padding + "21 C, a=a " + padding)


WELL = "all is well " * 40_000
ORDINARY = {
    "a character by its number": (r".*\x{2103}.*", "21 ℃ " + WELL),
    "a range by its numbers": (r".*[\x{2100}-\x{2109}].*", "21 ℃ " + WELL),
    "a long token": (r".*\S{1000}.*", "x" * 1000 + " " + WELL),
    "a closing quote": (r"""(.*?)(["']).*?\2""", f"{WELL}'{WELL}'"),
    "a named closing quote": (r"(?<q>['`]).*?\k<q>", f"'{WELL}'"),
    "a doubled text": (r"(.+) \1", f"<{WELL}> <{WELL}>"),
    "graphemes": (r"\X*?!", WELL[:20_000] + "!"),
    "words of one script": (r"(?:(*sr:\w+) )*", WELL[:6000]),
    "a blob": (r".*[A-Za-z0-9+/]+=;.*", "YWI=;" + "QUJD" * 1500),
    "an assertion at each byte": (r"[<]x(?:(?!ok).)*b.*a.*a.*c.*", "<xbaac" + "ba" * 400),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_what_is_quick_to_match_is_not_charged_as_if_it_were_costly(name, tmp_path):
    assert matches(tmp_path, *ORDINARY[name])


@pytest.mark.parametrize("pattern, text", [
    (r"(?:\d+\.\d+,){2000}", "2.5," * 2000),
    (r".*<(?:abcdefgh){1500}>.*", "<" + "abcdefgh" * 1500 + ">" + WELL),
    (r".*a.*b(?:abcdefgh){0,1500}c.*", "abc" + "a" * 300),
], ids=["a row", "in a long text", "in a short text"])
def test_a_pattern_that_is_too_large_to_meter_still_works(pattern, text, tmp_path):
    assert matches(tmp_path, pattern, text)
    assert not matches(tmp_path, pattern, text[1:])


def test_the_automaton_is_bounded_without_a_meter_too(tmp_path):
    pattern, text = COSTLY["the automaton"]
    assert not matches(tmp_path, pattern + "(?:abcdefgh){0,1500}", text)
