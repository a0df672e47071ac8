"""Rules stored with versions on one node: pushes, rollbacks, files beside them, and backtests."""
import hashlib
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
import zeep

from harness import ebbtide, json_lines, wait_until
from repository import audit, documents, fires, push, rule, running, write
from test_wsdl import Service

PAIRS = '''rule pairs when a: "in" () and b: "out" (tag == a.tag) within 1h
  then emit "pair" (tag = a.tag) end
'''
FARM = """@prefix ebb: <urn:ebbtide:core#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<urn:farm#Feeding> rdfs:subClassOf ebb:Event ; ebb:topic "feed" .
"""
FED = 'rule fed when e: is Feeding () then emit "alarm/fed" () end\n'


def post(node, *edits, path="/api/v1/documents", **more):
    return node.request("POST", path, {"documents": list(edits), **more})


def test_a_push_runs_at_once_and_survives_a_kill(node):
    assert push(node, hot=rule("hot", 8)).stdout == "hot.ebb: added, version 1\n"
    assert fires(node, 9) == ["hot"]
    node.kill()
    assert fires(node.start(), 9) == ["hot"]
    assert running(node) == {"hot": ("hot.ebb", 1)}
    header, row = node.command("rules", "list").stdout.splitlines()[:2]
    assert header.split()[:4] == ["NAME", "KIND", "CHANNEL", "STATE"]
    assert row.split()[-2:] == ["hot.ebb", "1"]


def test_each_text_is_a_version_and_a_rollback_walks_back_through_them(node):
    for limit in 10, 20, 20, 30:
        push(node, hot=rule("hot", limit))
    versions = json_lines(node.command("rules", "versions", "hot", "--json").stdout)
    assert [(v["version"], v["state"]) for v in versions] == [
        (3, "running"), (2, "earlier"), (1, "earlier")]
    assert versions[0]["sha256"] == hashlib.sha256(rule("hot", 30).encode()).hexdigest()
    assert node.command("rules", "show", "hot", "--version", 1).stdout == rule("hot", 10)
    assert node.command("rules", "rollback", "hot").stdout == "hot.ebb: changed, version 2\n"
    assert (fires(node, 25), fires(node, 15)) == (["hot"], [])
    push(node, hot=rule("hot", 40))
    for version in 2, 1:  # Not through 3, which was taken back.
        node.command("rules", "rollback", "hot.ebb")
        assert running(node) == {"hot": ("hot.ebb", version)}
    assert "no version before 1" in node.command("rules", "rollback", "hot", status=1).stderr
    assert "no version 9" in node.command("rules", "rollback", "hot", 9, status=1).stderr
    assert node.command("rules", "rollback", 3).stdout == "hot.ebb: changed, version 3\n"
    node.command("rules", "rollback", "hot", 4)
    node.kill()
    assert (fires(node.start(), 41), fires(node, 39)) == (["hot"], [])


def test_a_rollback_with_no_name_undoes_whole_pushes(node):
    push(node, a=rule("a", 1), b=rule("b", 1))
    push(node, a=rule("b", 2), b=rule("a", 2), c=rule("c", 2))
    node.command("rules", "remove", "c")
    for rules in ({"a": ("b.ebb", 2), "b": ("a.ebb", 2), "c": ("c.ebb", 1)},
                  {"a": ("a.ebb", 1), "b": ("b.ebb", 1)}, {}):
        node.command("rules", "rollback")
        assert running(node) == rules
    assert "no change left" in node.command("rules", "rollback", status=1).stderr
    assert "name one" in node.command("rules", "rollback", 1, status=1).stderr


def test_one_wrong_file_refuses_the_whole_push_and_says_where(node):
    push(node, a=rule("a", 1))
    wrong = '# é\r\nrule b when r: "é" () thne emit "x" () end'
    assert "b.ebb:2:23: " in push(node, a=rule("a", 50), b=wrong, status=1).stderr
    reply = post(node, {"name": "a", "text": rule("a", 50)}, {"name": "b", "text": wrong})
    problem = reply.json()
    assert (reply.status, problem["file"], problem["line"], problem["column"]) == (
        400, "b.ebb", 2, 23)
    assert "thne" in problem["message"] and "\n" not in problem["message"]
    clash = push(node, b=rule("a", 1), status=1).stderr
    assert "already used in a.ebb" in clash and "--remove" in clash
    assert documents(node) == {"a.ebb": (1, "running", "push")}
    assert fires(node, 2) == ["a"] and len(audit(node)) == 1
    assert node.sql("SELECT count(*) FROM rule_texts") == [(1,)]


def test_a_dry_run_checks_against_what_runs_and_changes_nothing(node):
    push(node, a=rule("a", 1))
    assert push(node, "--dry-run", a=rule("a", 50)).stdout == "a.ebb: would be changed, version 2\n"
    assert post(node, {"name": "b", "text": rule("a", 1)}, dry_run=True).status == 400
    assert post(node, {"name": "b", "text": ""}, path="/api/v1/documents?dry_run=1").status == 200
    node.command("rules", "remove", "a", "--dry-run")
    assert documents(node) == {"a.ebb": (1, "running", "push")}
    assert fires(node, 2) == ["a"] and len(audit(node)) == 1


def test_the_second_of_two_editors_is_refused(node):
    def save(limit, base):
        return post(node, {"name": "a.ebb", "text": rule("a", limit), "base": base}).status

    assert [save(1, 0), save(2, 0), save(3, 1), save(4, 1)] == [200, 409, 200, 409]
    assert "is at version 2" in push(node, "--base", 1, a=rule("a", 5), status=1).stderr
    assert node.request("DELETE", "/api/v1/documents/a?base=1").status == 409
    assert node.request("POST", "/api/v1/documents/a/rollback?base=1").status == 409
    assert node.get("/api/v1/documents/a").json()["text"] == rule("a", 3)
    assert node.request("DELETE", "/api/v1/documents/a?base=2").status == 200
    assert [save(6, 2), save(6, 0)] == [409, 200]


def test_a_rule_that_a_push_leaves_alone_keeps_its_state(node):
    push(node, all=PAIRS)
    node.publish([{"topic": "in", "tag": 1}, {"topic": "out", "tag": 1}])
    push(node, "--remove", "all.ebb", moved=rule("hot", 1) + "# The same.\n" + PAIRS)
    node.kill()
    node.start().publish({"topic": "out", "tag": 1})
    [pairs] = [row for row in node.get("/api/v1/rules").lines() if row["name"] == "pairs"]
    assert (pairs["matches"], pairs["document"]) == (2, "moved.ebb")


def test_a_name_is_a_document_or_one_rule_in_it(node):
    last = 'rule the-end when r: "temp" (end > 0) then emit "alarm/x" (end = r.end) end'
    dedupe = 'dedupe "rfid/read" by tag within 1s end'
    head = '\ufeff# rule no end\r\nnegotiation ("a", "b")\r\n'
    text = f"{head}{last}\r\n{dedupe}\r\n{rule('cold', 0)}"
    path = write(node, "fridge.ebb", text)
    node.command("rules", "push", path)
    for name in "fridge", "fridge.ebb", path:
        assert node.command("rules", "show", name).stdout == text.replace("\r", "")
    assert node.get("/api/v1/documents/fridge").json()["text"] == text
    assert node.command("rules", "show", "the-end").stdout == last + "\n"
    assert '"fridge"?' in node.command("rules", "show", "frige", status=1).stderr
    node.command("rules", "remove", "the-end", "dedupe:rfid/read:tag")
    assert node.get("/api/v1/documents/fridge").json()["text"] == head + rule("cold", 0)
    node.command("rules", "rollback")
    assert set(running(node).values()) == {("fridge.ebb", 1)} and len(running(node)) == 3
    node.command("rules", "remove", "fridge")
    assert running(node) == {} and fires(node, 1) == []
    for command in "show", "remove":
        assert "removed" in node.command("rules", command, "fridge", status=1).stderr
    assert node.command("rules", "rollback", "cold").stdout == "fridge.ebb: restored, version 1\n"


def test_a_removal_takes_the_least_that_its_name_can_mean(node):
    push(node, a=rule("a", 1) + rule("b", 1), c=rule("only", 1))
    node.command("rules", "remove", "a", "only")
    assert running(node) == {"b": ("a.ebb", 2)}
    assert documents(node)["c.ebb"] == (1, "removed", "push")


def test_the_latest_change_wins_between_a_file_and_a_push(start_node):
    node = start_node(rules=rule("filed", 10))
    assert documents(node) == {"rules.ebb": (1, "running", "file")}
    push(node, rules=rule("filed", 20), other=rule("other", 100))
    assert "rules.ebb does not run" in node.command("rules", "reload").stderr
    node.stop()
    assert fires(node.start(), 15) == [] and "rules.ebb does not run" in node.log
    node.rules.write_text(rule("filed", 5))
    node.process.send_signal(signal.SIGHUP)
    wait_until(lambda: running(node) == {"filed": ("rules.ebb", 3), "other": ("other.ebb", 1)})
    node.command("rules", "remove", "filed")
    node.stop()
    assert fires(node.start(), 15) == []
    node.command("rules", "rollback", "rules")
    assert documents(node)["rules.ebb"] == (3, "running", "file")
    node.stop()
    node.args = []
    assert running(node.start()) == {"other": ("other.ebb", 1)}


def test_a_file_that_is_pushed_as_it_is_outlives_its_option(start_node):
    node = start_node(rules=rule("a", 1))
    assert node.command("rules", "push", node.rules).stdout == "rules.ebb: unchanged, version 1\n"
    node.stop()
    node.args = []
    assert fires(node.start(), 2) == ["a"]


def test_files_of_one_name_all_run_in_their_order(start_node, tmp_path):
    for folder in "z", "a":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "r.ebb").write_text(rule(folder, 1))
    node = start_node("--rules", tmp_path / "z", "--rules", tmp_path / "a")
    assert list(running(node).items()) == [("z", ("r.ebb", 1)), ("a", ("r-2.ebb", 1))]


def test_a_stored_document_never_stops_a_start(start_node):
    node = start_node(rules=rule("filed", 1))
    push(node, clash=rule("twice", 1), fine=rule("fine", 1))
    node.rules.write_text(rule("twice", 1))
    assert "already used" in node.command("rules", "reload", status=1).stderr
    node.stop()
    assert fires(node.start(), 2) == ["fine", "twice"] and "clash.ebb is set aside" in node.log
    assert "already used" in node.command("rules", "list").stdout
    assert ("rules.set-aside", "start", "clash.ebb") in audit(node)
    push(node, more=rule("more", 100))
    push(node, clash=rule("twice", 1), status=1)
    node.command("rules", "reload")
    assert documents(node)["clash.ebb"][1] == "set aside"
    node.rules.write_text("")
    node.command("rules", "reload")
    assert running(node)["twice"] == ("clash.ebb", 1)


def test_a_wrong_file_still_stops_a_start_and_loses_nothing(start_node):
    node = start_node(rules=rule("filed", 1))
    push(node, pushed=rule("pushed", 1))
    node.stop()
    node.rules.write_text("rule")
    failed = ebbtide("run", "--data", node.data, "--listen", "127.0.0.1:0", *node.args, status=1)
    assert f"{node.rules}:1:" in failed.stderr
    node.rules.write_text(rule("filed", 1))
    assert running(node.start()) == {"filed": ("rules.ebb", 1), "pushed": ("pushed.ebb", 1)}


def test_a_push_that_cannot_be_committed_leaves_the_old_rules(start_node):
    node = start_node()
    push(node, a=rule("a", 1))
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    for padding in "", "#" * 8_000_000:  # One fails at the commit, and one as SQLite spills.
        assert post(node, {"name": "a", "text": rule("b", 1) + padding}).status >= 500
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: node.request("POST", "/api/v1/events", {"topic": "x"}).status == 200)
    assert fires(node, 2) == ["a"] and documents(node) == {"a.ebb": (1, "running", "push")}


def test_pushed_rules_outlive_a_damaged_checkpoint(node):
    push(node, a=rule("a", 1))
    node.stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        db.execute("UPDATE rule_checkpoint SET state = x'ff'")
    assert fires(node.start(), 2) == ["a"]


def test_only_the_last_hundred_versions_are_kept(node):
    for limit in range(103):
        assert post(node, {"name": "a", "text": rule("a", limit)}).status == 200
    kept = [version["version"] for version in node.get("/api/v1/documents/a/versions").json()]
    assert kept == list(range(103, 3, -1))
    assert node.sql("SELECT count(*) FROM rule_texts UNION SELECT count(*) FROM rule_statements"
                    ) == [(100,)]
    assert node.sql("SELECT count(*) FROM rule_changes") == [(100,)]


def test_changes_are_audited(start_node):
    node = start_node(rules=rule("filed", 1))
    for limit in 1, 1, 2:
        push(node, a=rule("a", limit))
    for command in ("rollback", "a"), ("remove", "a"), ("pause", "default"):
        node.command("rules", *command)
    node.stop()
    node.rules.write_text(rule("filed", 2))
    assert audit(node.start()) == [
        *[(f"rules.{verb}", "local", "a.ebb") for verb in ("push", "push", "rollback", "remove")],
        ("rules.pause", "local", "default"), ("rules.reload", "start", "rules.ebb")]


def test_a_monitor_may_look_but_neither_change_rules_nor_backtest(node):
    node.guard()
    push(node, a=rule("a", 1))
    assert audit(node)[0][1].startswith("token:")
    monitor = node.new_token("watch", "--monitor")
    assert monitor.command("rules", "show", "a").stdout == rule("a", 1)
    for path in "/api/v1/documents", "/api/v1/backtest", "/api/v1/rollback":
        assert post(monitor, {"name": "a", "text": ""}, path=path).status == 403
    removal = ('<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
               "<remove><name>a</name></remove></s:Body></s:Envelope>")
    soap = "POST", "/services/RuleRepository", removal, {"Content-Type": "text/xml"}
    assert "admin" in monitor.request(*soap).text and running(node) == {"a": ("a.ebb", 1)}
    assert node.request(*soap).status == 200 and running(node) == {}


def test_wrong_requests_are_refused_with_their_cause(node):
    good = {"name": "a", "text": ""}
    for body, cause in [
            ({"documents": []}, "no documents"), ([good], "must look like"),
            ({"documents": [good], "dryrun": True}, '"dry_run"?'),
            ({"documents": [good], "dry_run": "no"}, "true or false"),
            ({"documents": [good], "to": ""}, "is empty"),
            ({"documents": [good], "to": "gateway"}, "no network"),
            ({"documents": [good, {**good, "name": "a.ebb"}]}, "two documents"),
            ({"documents": [{"name": "a"}]}, 'either a "text"'),
            ({"documents": [{**good, "base": "1"}]}, '"base"'),
            ({"documents": [{**good, "name": "../a"}]}, "cannot name a document"),
            ({"documents": [{**good, "text": "#\0 rest"}]}, "U+0000"),
            ({"documents": [good] * 5000}, "limited to 4096"),
            ('{"documents":' + "[" * 100_000 + "]" * 100_000 + "}", "must look like"),
            ('{"documents":[', "malformed JSON")]:
        reply = node.request("POST", "/api/v1/documents", body)
        assert 400 <= reply.status < 500 and cause in reply.json()["detail"], cause
    wide = node.folder / "wide.ebb"
    wide.write_text(rule("a", 1), encoding="utf-16")
    assert "UTF-16" in node.command("rules", "push", wide, status=1).stderr
    assert "--name" in node.command("rules", "push", "-", status=2).stderr
    assert documents(node) == {}
    node.command("rules", "push", "-", "--name", "piped é", input=rule("a", 1) + "# \\u0000")
    assert running(node) == {"a": ("piped é.ebb", 1)}


def test_zeep_calls_every_operation_of_the_repository(node):
    service = Service(node, "/services/RuleRepository")
    text = "# <é> &\r\n" + rule("a", 1)
    [added] = service.push([{"name": "a", "text": text, "base": 0}]).documents
    assert (added.name, added.version, added.change) == ("a.ebb", 1, "added")
    assert service.push([{"name": "a", "text": ""}], dry_run=True).dry_run is True
    with pytest.raises(zeep.exceptions.Fault, match="b.ebb:1:1: "):
        service.push([{"name": "a", "remove": True}, {"name": "b", "text": "?"}])
    service.push([{"name": "a", "text": rule("a", 50)}])
    assert [version.version for version in service.versions("a")] == [2, 1]
    assert service.show("a", version=1).text == text
    assert service.rollback("a").documents[0].version == 1 and fires(node, 2) == ["a"]
    assert service.remove("a").documents[0].change == "removed"
    assert [document.state for document in service.list()] == ["removed"]
    assert service.rollout() == [] and not service.uncalled


def test_a_backtest_over_http_agrees_with_the_command_and_has_no_effects(node):
    push(node, w=rule("peak", 0))
    start = 1_700_000_040_000
    node.publish([{"topic": "temp", "time": start + second * 1000, "T": second}
                  for second in reversed(range(180))])
    text = 'rule peak when w: "temp" () every 1m then emit "peak" (T = max(w.T), n = count(w)) end'
    before = node.sql("SELECT count(*) FROM log"), documents(node)

    def backtest(text=text, **more):
        return post(node, {"name": "w", "text": text}, path="/api/v1/backtest", **more).json()

    result = backtest()
    assert [event["parts"] for event in result["events"]] == [
        {"T": peak, "n": 60} for peak in (59, 119, 179)]
    assert result["events"] == json_lines(
        node.command("rules", "backtest", write(node, "w.ebb", text), "--json").stdout)
    assert (result["read"], result["truncated"], result["rules"]) == (
        180, False, [{"name": "peak", "kind": "rule", "matches": 3}])
    limited = backtest(limit=1)
    assert (limited["derived"], len(limited["events"])) == (3, 1)
    newest = backtest(last=10)
    assert newest["truncated"] and newest["events"][0]["parts"] == {"T": 9, "n": 10}
    assert backtest(since=start + 120_000)["derived"] == 1 and backtest(since="1h")["read"] == 0
    assert backtest(text="\n rule")["line"] == 2 and backtest(limit=10_001)["status"] == 413
    assert (node.sql("SELECT count(*) FROM log"), documents(node)) == before


def test_a_folder_brings_an_ontology_with_the_rules_that_need_it(node):
    write(node, "fed.ebb", FED)
    folder = write(node, "farm.ttl", FARM.replace("ebb:topic", "ebb:topic,")).parent
    assert "farm.ttl:3:" in node.command("rules", "push", folder, status=1).stderr
    write(node, "farm.ttl", FARM)
    node.command("rules", "push", folder)
    assert "farm.ttl  ontology" in node.command("rules", "list").stdout
    assert "Feeding" in node.command("rules", "remove", "farm", status=1).stderr
    node.kill()
    node.start().publish({"topic": "feed"})
    assert len(node.history("alarm/fed")) == 1
    push(node, farm='flow feed(n) step emit "fed" (n = n) end')
    assert "could be" in node.command("rules", "show", "farm", status=1).stderr
    trial = 'rule more when e: is Feeding () then run feed(1) end'
    result = post(node, {"name": "more", "text": trial}, path="/api/v1/backtest").json()
    assert result["rules"] == [{"name": "more", "kind": "rule", "matches": 1}]


def test_an_ontology_file_that_pushed_rules_need_outlives_its_option(start_node, tmp_path):
    (tmp_path / "farm.ttl").write_text(FARM)
    node = start_node("--ontology", tmp_path / "farm.ttl")
    push(node, fed=FED)
    node.stop()
    node.args = []
    node.start().publish({"topic": "feed"})
    assert len(node.history("alarm/fed")) == 1 and "is kept since fed.ebb needs it" in node.log


def test_a_flow_that_a_rule_runs_cannot_be_removed(node):
    push(node, both='flow f() step emit "b" end rule r when "a" then run f() end')
    assert "as the rest needs it" in node.command("rules", "remove", "f", status=1).stderr
    node.publish({"topic": "a"})
    assert len(node.history("b")) == 1
