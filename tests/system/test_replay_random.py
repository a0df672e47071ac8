"""The engine against a naive evaluator, on seeded random rules and shuffled streams, both in
one run and with restores from a checkpoint at random points.

The evaluator sees the whole stream at once and tries every combination: it has no indexes, no
horizon and no expiry. Each generator gives a rule's text and a function from the events, in order,
to its matches as (time, end, parts).
"""
import json
import random
import statistics
import subprocess
from collections import Counter, defaultdict
from datetime import datetime
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import PROGRAM, ebbtide, json_lines

RESTORING_REPLAY = Path(PROGRAM).parent / "tests/system/restoring_replay"
START = 1_700_000_000_000
UNIT = 500  # Milliseconds. Coarse, so that ties and exact bounds are common.
LATENESS = 6 * UNIT
UNTIL = START + 1000 * UNIT


def span(events):
    return min(e.time for e in events), max(e.end for e in events)


def length(events):
    first, last = span(events)
    return last - first


def groups(events, per):
    by_key = defaultdict(list)
    for e in events:
        by_key[e.k if per else None].append(e)
    return by_key.values()


def selection(rng):
    """A topic, the text of a condition, and the condition."""
    n = rng.randint(0, 3)
    return rng.choice("abc"), *rng.choice([
        ("v >= 0", lambda e: True), (f"v > {n}", lambda e: e.v > n),
        (f"v == {n}", lambda e: e.v == n), (f"v + k != {n}", lambda e: e.v + e.k != n)])


def link(rng, other):
    """Conditions of one pattern on an earlier one, and their test on (this, other)."""
    low = rng.randint(-3, 3) * UNIT
    high = low + rng.randint(0, 8) * UNIT
    name, gap = rng.choice([("after", lambda e, o: e.time - o.end),
                            ("before", lambda e, o: o.time - e.end)])
    text, test = rng.choice([(f"k == {other}.k", lambda e, o: e.k == o.k),
                             (f"v == {other}.k", lambda e, o: e.v == o.k),
                             (f"v >= {other}.v", lambda e, o: e.v >= o.v)])
    return SimpleNamespace(
        text=f"{text}, {name}[{low}ms, {high}ms] {other}",
        holds=lambda e, o: test(e, o) and low <= gap(e, o) <= high,
        deadline=lambda o: o.end + high if name == "after" else o.time - low)


def join(rng, per, intervals):
    picks = [selection(rng) for _ in range(rng.randint(2, 3))]
    links = [(j := rng.randrange(i), link(rng, f"p{j}")) for i in range(1, len(picks))]
    within = 25 * UNIT if intervals or rng.random() < 0.3 else None

    def matches(events):
        for chosen in permutations(events, len(picks)):
            if (all(e.topic == topic and fits(e) for e, (topic, _, fits) in zip(chosen, picks))
                    and all(to.holds(e, chosen[j]) for e, (j, to) in zip(chosen[1:], links))
                    and (within is None or length(chosen) <= within)):
                yield *span(chosen), {"v": chosen[-1].v}

    texts = [""] + [", " + to.text for _, to in links]
    when = " and ".join(f'p{i}: "{topic}" ({own}{texts[i]})'
                        for i, (topic, own, _) in enumerate(picks))
    return when + (f" within {within}ms" if within else ""), f"v = p{len(picks) - 1}.v", matches


def either(rng, per, intervals):
    (t1, text1, fits1), (t2, text2, fits2) = selection(rng), selection(rng)
    return f'a: "{t1}" ({text1}) or b: "{t2}" ({text2})', "v = coalesce(a.v, b.v)", lambda es: [
        (e.time, e.end, {"v": e.v}) for e in es
        if (e.topic == t1 and fits1(e)) or (e.topic == t2 and fits2(e))]


def waiting(rng, intervals):
    """A pattern, and a second whose events are chosen among those that end by a deadline."""
    (t1, text1, fits1), (t2, text2, fits2), to = selection(rng), selection(rng), link(rng, "a")
    within = 25 * UNIT

    def candidates(events):
        for a in (a for a in events if a.topic == t1 and fits1(a)):
            deadline = min(to.deadline(a), a.time + within)
            yield a, deadline, [e for e in events if e is not a and e.topic == t2 and fits2(e)
                                and to.holds(e, a) and e.end <= deadline
                                and length([a, e]) <= within]

    bound = f" within {within}ms" if intervals else ""
    return f'a: "{t1}" ({text1}) and ', f' "{t2}" ({text2}, {to.text}){bound}', candidates


def absence(rng, per, intervals):
    head, tail, candidates = waiting(rng, intervals)
    return head + "not" + tail, "v = a.v", lambda es: [
        (a.time, max(a.end, deadline), {"v": a.v})
        for a, deadline, found in candidates(es) if not found]


def latest(rng, per, intervals):
    head, tail, candidates = waiting(rng, intervals)
    return head + "b: latest" + tail + " having b.v > 0", "v = b.v", lambda es: [
        (*span([a, found[-1]]), {"v": found[-1].v})
        for a, _, found in candidates(es) if found and found[-1].v > 0]


def negotiated(rng, per, intervals):
    name, within = rng.choice(["sync", "async"]), 6 * UNIT
    return f'a: "a" and b: "b" ({name} a) within {within}ms', "v = b.v", lambda es: [
        (*span([a, b]), {"v": b.v}) for a, b in permutations(es, 2)
        if (a.topic, b.topic) == ("a", "b") and (a.v, b.v) in [(0, 1), (0, 2), (3, 3)]
        and a.id != b.id and (a.time == b.time) == (name == "sync") and length([a, b]) <= within]


def succession(rng, per, intervals):
    topic, text, fits = selection(rng)

    def matches(events):
        under = [e for e in events if e.topic == topic]
        return [(*span([a, b]), {"v": b.v}) for a, b in zip(under, under[1:])
                if fits(a) and b.v > a.v]

    return f'a: "{topic}" ({text}) next b: (v > a.v)', "v = b.v", matches


def run(rng, per, intervals):
    (topic, text, fits), duration = selection(rng), rng.randint(1, 9) * UNIT

    def matches(events):
        under = [e for e in events if e.topic == topic]
        for i, first in enumerate(under):
            held = [e for e in under[i:] if e.end <= first.end + duration]
            if (i == 0 or not fits(under[i - 1])) and all(map(fits, held)):
                yield span(held)[0], first.end + duration, {"v": sum(e.v for e in held)}

    return f'a: "{topic}" ({text}) for {duration}ms', "v = sum(a.v)", matches


def silence(rng, per, intervals):
    (topic, text, fits), duration = selection(rng), rng.randint(7, 12) * UNIT

    def matches(events):
        heard = [e.end for e in events if e.topic == topic and fits(e)]
        heard = heard if per else [START] + heard
        return [(t, t + duration, {}) for t, following in zip(heard, heard[1:] + [UNTIL])
                if following > t + duration]

    return f'not "{topic}" ({text}) for {duration}ms', "", matches


def totals(held):
    values = [e.v for e in held]
    spread = {"spread": round(statistics.stdev(values), 6)} if len(values) > 1 else {}
    return {"n": len(values), "sum": sum(values), "min": min(values), "max": max(values),
            "first": values[0], "last": values[-1], "kinds": len(set(values)), "all": values,
            **spread}


def window(rng, per, intervals):
    topic, text, fits = selection(rng)
    size, hop = rng.randint(1, 12) * UNIT, rng.randint(1, 6) * UNIT
    count = rng.randint(1, 4)
    kind = rng.choice([f"every {size}ms", f"over {size}ms every {hop}ms", f"over {size}ms",
                       f"over {count} events"])

    def place(e):
        return e.end - (e.end > e.time)

    def matches(events):
        events = [e for e in events if e.topic == topic and fits(e)]
        if "every" in kind:
            step = hop if "over" in kind else size
            starts = range((START - 20 * UNIT) // step * step, START + 120 * UNIT, step)
            return [(start, start + size, totals(held)) for start in starts
                    if (held := [e for e in events if start <= place(e) < start + size])]
        windows = [events[max(0, i + 1 - count):i + 1] if "events" in kind
                   else [e for e in events if 0 <= place(newest) - place(e) < size]
                   for i, newest in enumerate(events)]
        return [(*span(held), totals(held)) for held in windows]

    # Of events that end together an interval is placed first, which `totals` does not model.
    ordered = "" if intervals and "events" not in kind else \
        ", first = first(w.v), last = last(w.v), all = collect(w.v)"
    return f'w: "{topic}" ({text}) {kind}', (
        "n = count(w), sum = sum(w.v), min = min(w.v), max = max(w.v), "
        "kinds = count_distinct(w.v), spread = round(stddev(w.v), 6)" + ordered), matches


def stays(events):
    for reads in groups([e for e in events if e.topic == "c"], True):
        first = 0
        for i, read in enumerate(reads):
            if i + 1 == len(reads) or reads[i + 1].end > read.end + 5 * UNIT:
                yield reads[first].end, read.end + 5 * UNIT, read.k
                first = i + 1


def stream(rng, intervals):
    events = []
    for i in range(40):
        end = START + rng.randint(7, 60) * UNIT
        duration = rng.choice([0, 0, 1, 4]) * UNIT if intervals else 0
        events.append(SimpleNamespace(id=i, topic=rng.choice("abc"), time=end - duration, end=end,
                                      k=rng.randint(0, 1), v=rng.randint(0, 3)))
    return sorted(events, key=lambda e: (e.end, e.id))


def canonical(topic, time, end, parts):
    return topic, time, end, json.dumps({key: float(value) if isinstance(value, int) else value
                                         for key, value in sorted(parts.items())})


def milliseconds(text):
    return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1000)


@pytest.mark.parametrize("seed", range(40))
def test_the_engine_agrees_with_a_naive_evaluator(tmp_path, seed):
    rng, intervals = random.Random(seed), seed % 2 == 1
    events = stream(rng, intervals)
    rules = ['negotiation ("0", "1"), ("0", "2"), ("3", "3")',
             f'track t from "c" by k gone after {5 * UNIT}ms end',
             'rule stays when s: "t/stay" then emit "stay" (k = s.k) end']
    expected = [("stay", time, end, {"k": k}) for time, end, k in stays(events)]
    forms = [join, either, absence, latest, negotiated, succession, run, silence, window, window]
    for i, form in enumerate(forms * 2):
        per = rng.random() < 0.5
        when, parts, matches = form(rng, per, intervals)
        rules.append(f'rule r{i} {"per k" * per} when {when} then emit "out/{i}" ({parts}) end')
        found = [(f"out/{i}", time, end, {k: v for k, v in values.items() if f"{k} =" in parts})
                 for group in groups(events, per) for time, end, values in matches(group)]
        # A second rule counts them, which holds only if each reached it in time.
        rules.append(f'rule n{i} when w: "out/{i}" every 2s then emit "n/{i}" (n = count(w)) end')
        periods = Counter((end - (end > time)) // 2000 * 2000 for _, time, end, _ in found)
        expected += found + [(f"n/{i}", t, t + 2000, {"n": n}) for t, n in periods.items()]

    lines = [{"topic": "start", "time": START}] + [
        {**vars(e), "Type": 1, "Alias": e.id, "Location": e.id, "Stimulation": e.v}
        for e in sorted(events, key=lambda e: e.end + rng.randint(0, LATENESS))]
    (tmp_path / "rules.ebb").write_text("\n".join(rules))
    shuffled = "".join(json.dumps(line) + "\n" for line in lines)
    plain = ebbtide("replay", "--rules", tmp_path, "--lateness", f"{LATENESS}ms", "--until", UNTIL,
                    "-", input=shuffled)
    restored = subprocess.run(
        [RESTORING_REPLAY, "\n".join(rules), *map(str, (LATENESS, UNTIL, seed))],
        input=shuffled, capture_output=True, text=True)
    wanted = Counter(canonical(*match) for match in expected)
    assert len(wanted) > 50
    for done in plain, restored:
        assert (done.returncode, done.stderr) == (0, "")
        got = Counter(
            canonical(e["topic"], milliseconds(e["time"]), milliseconds(e["end"]), e["parts"])
            for e in json_lines(done.stdout) if e["rule"] != "t")
        assert (got - wanted, wanted - got) == ({}, {}), "\n".join(rules)
