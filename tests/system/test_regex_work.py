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
    "a script run": (r"(*sr:.*)b", "a" * MILLION),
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
