"""The shared library in a host of its own: its engine against `replay`, its client at nodes."""
import json
import os
import re
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import PATIENCE, PROGRAM, ROOT, ebbtide, json_lines, reserve_port

SUCCESS, INVALID, NOT_FOUND, DENIED, UNAVAILABLE, TIMEOUT = range(6)
LONG = PATIENCE * 1000
CASES = sorted(path.parent for path in ROOT.glob("tests/cases/*/rules.ebb"))


class Host:
    """tests/system/library_host.c. `derived` has the engine's events."""

    def __init__(self, **environment):
        self.process = subprocess.Popen(
            [Path(PROGRAM).parent / "tests/system/library_host"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            env=os.environ | {"LC_ALL": "C"} | environment)
        self.derived = []
        self.halves = set()

    def send(self, *fields, **settings):
        pairs = [word for key, value in settings.items() for word in (key.replace("_", "-"), value)]
        words = [json.dumps(it) if isinstance(it, dict) else str(it) for it in (*fields, *pairs)]
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def reply(self, result=SUCCESS):
        while (line := self.process.stdout.readline()).startswith("derived\t"):
            _, half, event = line.split("\t")
            self.halves.add(half)
            self.derived.append(json.loads(event))
        assert line.startswith(f"{result}\t"), line
        return json.loads(line[2:]) if result == SUCCESS else line[2:]

    def __call__(self, *fields, result=SUCCESS, **settings):
        self.send(*fields, **settings)
        return self.reply(result)

    def close(self):
        try:
            assert self.process.communicate(timeout=PATIENCE) == ("", "")
            assert self.process.returncode == 0
        finally:
            self.process.kill()


@pytest.fixture
def host(cleanup):
    return cleanup.enter_context(closing(Host()))


def numbers(host, count):
    return [host("next", LONG)["parts"]["n"] for _ in range(count)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_an_engine_that_restarts_after_each_event_derives_what_replay_does(case, host):
    files = {"rules": case / "rules.ebb"}
    if (case / "ontology.ttl").exists():
        files["ontology"] = case / "ontology.ttl"
    host("load", "", **files)
    for line in (case / "input.jsonl").read_text().splitlines():
        host("replay", line)
        host("restart")
    host("finish")
    options = [f"--{name}={path}" for name, path in files.items()]
    replayed = json_lines(ebbtide("replay", *options, case / "input.jsonl").stdout)
    assert replayed
    rules = re.findall(r"^rule (\w+)", files["rules"].read_text(), re.M)
    assert [event for event in host.derived if event["rule"] in rules] == replayed


def test_a_host_with_decimal_commas_gets_the_same_results_and_keeps_its_locale(tmp_path, cleanup):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    (tmp_path / "leaks").write_text("leak:__argz_add_sep\n")  # glibc's own copy of LOCPATH.
    host = cleanup.enter_context(closing(Host(
        LOCPATH=str(tmp_path), LC_ALL="de",
        LSAN_OPTIONS=f"suppressions={tmp_path / 'leaks'}:print_suppressions=0")))
    host("load", "", lateness="1.5s", max_rule_state="1.5MiB",
         rules_text='rule r when a: "t" (T > 8.25e0) then emit "u" (third = a.T / 3e20) end')
    host("replay", '{"topic":"t","time":1,"T":8.1e0}')
    host("restart")
    host("replay", '{"topic":"t","time":2,"T":8.5e0}')
    assert [event["parts"] for event in host.derived] == [{"third": 2.83333333333333e-20}]
    assert host.halves == {"0,5"}


def test_a_batch_is_stored_whole_or_not_at_all_and_a_retry_once(node, host):
    host("connect", node.url + "/")
    first, old = {"id": "1", "topic": "a", "tag": "007"}, {"topic": "a", "time": 1}
    assert "$" in host("publish", first, {"topic": "$node/up"}, result=INVALID)
    assert host("publish") == [0, 0, 0]
    assert node.history() == []
    assert host("publish", first, old) == [2, 0, 1]
    assert host("publish", first) == [0, 1, 0]
    assert [event["parts"] for event in node.history()] == [{"tag": "007"}, {}]


def test_a_listener_outlasts_the_node_and_misses_and_repeats_nothing(node, host):
    node.publish({"topic": "a", "n": -1})
    host("connect", node.url)
    host("subscribe", "a")
    host("next", 0, result=TIMEOUT)
    node.kill()
    assert node.url in host("next", 1000, result=UNAVAILABLE)
    assert "--url" not in host("publish", {"topic": "a"}, result=UNAVAILABLE)
    node.start().publish([{"topic": topic, "n": n} for n in range(3000) for topic in "ab"])
    assert numbers(host, 10) == list(range(10))
    node.kill()
    node.start()
    assert numbers(host, 2990) == list(range(10, 3000))
    host.send("next", -1)
    node.publish({"topic": "a", "n": 3000})
    assert host.reply() == node.history()[-1]


def test_a_name_resumes_after_what_was_acknowledged(node, host):
    node.publish([{"topic": "a", "n": n} for n in range(4)])
    host("connect", node.url)
    host("subscribe", "a", name="night shift & co", **{"from": "start"})
    assert numbers(host, 2) == [0, 1]
    host("acknowledge")
    assert numbers(host, 1) == [2]
    host("subscribe", "a", name="night shift & co")
    assert numbers(host, 2) == [2, 3]

    node.command("subscriptions", "remove", node.subscriptions()[0]["id"])
    host("acknowledge", result=NOT_FOUND)
    node.stop()
    node.start()
    host("next", LONG, result=NOT_FOUND)


def test_an_engine_and_a_listener_select_by_class(start_node, host):
    ontology = ROOT / "tests/cases/taxonomy/ontology.ttl"
    events = [{"topic": "door/1", "time": 1}, {"topic": "van/1/temp", "time": 2, "T": 99}]
    host("load", "", ontology_text=" ".join(ontology.read_text().splitlines()),
         rules_text='rule r when e: is TemperatureEvent () then emit "seen" (...e) end')
    for event in events:
        host("replay", event)
    assert [event["parts"] for event in host.derived] == [{"T": 99}]

    host("connect", start_node("--ontology", ontology).url)
    assert "did you mean" in host("subscribe", "#", **{"class": "DorEvent"}, result=INVALID)
    host("subscribe", "#", **{"class": "TemperatureEvent"})
    host("publish", *events)
    heard = host("next", LONG)
    assert heard["class"] == "urn:example:VanTemperature" and "out-of-range" in heard["flags"]


def test_a_rule_s_call_is_handed_to_the_host(host):
    host("load", "", rules_text='rule r when e: "hot" () then call fan.start(speed = e.T) end')
    host("replay", {"topic": "hot", "time": 1, "T": 3})
    assert [(event["topic"], event["parts"]["args.speed"]) for event in host.derived] == \
        [("$call/fan/start/requested", 3)]


def test_failures_name_their_cause(node, host, new_receiver, cleanup):
    assert "http://" in host("connect", "127.0.0.1", result=INVALID)
    assert 'did you mean "token"' in host("connect", node.url, tokn="x", result=INVALID)
    assert "timeout" in host("connect", node.url, timeout="soon", result=INVALID)
    host("connect", node.url)
    assert "#" in host("subscribe", "a/#/b", result=INVALID)
    assert "from" in host("subscribe", "a", **{"from": "then"}, result=INVALID)

    host("connect", f"http://127.0.0.1:{cleanup.enter_context(reserve_port()).getsockname()[1]}")
    assert "cannot connect" in host("subscribe", "a", result=UNAVAILABLE)
    host("connect", new_receiver(lambda request: (200, b"{}")).start().url)
    assert "Ebbtide node?" in host("publish", {"topic": "a"}, result=INVALID)


def test_a_publish_is_not_sent_again_when_a_kept_connection_dies(host, new_receiver):
    def answer(request):
        if b"once" in request.body:
            raise ConnectionError
        return 200, b'{"accepted":1}'

    server = new_receiver(answer).start()
    host("connect", server.url)
    host("publish", {"topic": "a"})
    host("publish", {"topic": "once"}, result=UNAVAILABLE)
    assert host("publish", {"topic": "b"}) == [1, 0, 0]
    assert [request.json()["topic"] for request in server.requests] == ["a", "once", "b"]


def test_a_node_that_hangs_holds_a_host_no_longer_than_its_timeout(node, host):
    host("connect", node.url, timeout="200ms")
    node.process.send_signal(signal.SIGSTOP)
    try:
        host("publish", {"topic": "a"}, result=UNAVAILABLE)
        host("subscribe", "a", result=UNAVAILABLE)
    finally:
        node.process.send_signal(signal.SIGCONT)
