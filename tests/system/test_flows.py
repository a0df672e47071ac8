"""Flows on a node: steps, undo, restarts, and the command."""
import threading

import pytest

from harness import json_lines, wait_until
from network import wait_for_events
from services import HANG, actions_after, keys, ok, outcomes, script, seen, wait_for_requests

QUARANTINE = """
flow quarantine(id, why)
  step hold = call erp.hold(id = id) undo erp.release(ticket = hold.ticket)
  step emit "business/held" (...hold) undo emit "business/released" (id = id)
  step call erp.block(id = id) undo erp.unblock(id = id) retry 1
  step call erp.report(id = id, ticket = hold.ticket, why = why) %s undo erp.retract()
  step emit "business/quarantined/{id}" (next = hold.ticket + 1)
end
rule warm when e: "warm" then run quarantine(e.batch, why = "warm") end
rule count when q: "business/quarantined/+" over 9 events then emit "count" (n = count(q)) end
"""
HOLD = ok(ticket=41)
REFUSAL = 500, b"out of order"


@pytest.fixture
def running(start_node, new_receiver):
    def start(terms="", rules=QUARANTINE, **answers):
        erp = new_receiver(script(hold=[HOLD], **answers)).start()
        return start_node("--max-backoff", "100ms", "--service", f"erp={erp.url}",
                          rules=rules.replace("%s", terms)), erp
    return start


def operations(service):
    return [operation for operation, _ in seen(service)]


def start_by_hand(node, batch="B7"):
    return node.command("flows", "start", "quarantine", f"id={batch}", "why=test").stdout.strip()


def wait_for_run(node, run, state):
    return wait_until(lambda: (shown := node.get(f"/api/v1/flows/{run}").json())["state"] == state
                      and shown, f"the run to be {state}")


def states(run):
    return [step["state"] for step in run["steps"]]


def test_steps_use_earlier_results_and_why_shows_them(running):
    node, erp = running("retry 2", report=[REFUSAL, REFUSAL, ok()])
    node.publish({"topic": "warm", "batch": "B7", "source": "probe"})
    assert outcomes(node, "$flow/quarantine/succeeded") == [
        {"flow": "quarantine", "args.id": "B7", "args.why": "warm"}]
    report = "report", {"id": "B7", "ticket": 41, "why": "warm"}
    assert seen(erp) == [("hold", {"id": "B7"}), ("block", {"id": "B7"}), report, report, report]
    assert len(set(keys(erp))) == 3
    assert [(it["topic"], it["parts"], it["source"], it["rule"])
            for it in node.history("business/%23")] == [
        ("business/held", {"ticket": 41}, "probe", "quarantine"),
        ("business/quarantined/B7", {"next": 42}, "probe", "quarantine")]
    [cause] = node.history("warm")
    assert [it["topic"] for it in actions_after(node, cause) if it["depth"] <= 2] == [
        "$flow/quarantine/started", "$call/erp/hold/requested", "business/held",
        "$call/erp/block/requested", "$call/erp/report/requested", "business/quarantined/B7",
        "$flow/quarantine/succeeded"]
    assert cause["id"] in node.command("why", node.history("business/held")[0]["id"]).stdout


@pytest.mark.parametrize("terms, answers, error, may_have_acted", [
    ("", [REFUSAL], "out of order", False), ("timeout 2s", [HANG], "timeout of 2s", True),
    ("retry 1 timeout 2s", [HANG, (409, b"under way")], "under way", True)])
def test_a_failure_undoes_in_reverse_what_may_have_been_done(running, terms, answers, error,
                                                             may_have_acted):
    node, erp = running(terms, report=answers)
    run = wait_for_run(node, start_by_hand(node), "failed")
    assert operations(erp) == ["hold", "block", *["report"] * len(answers),
                               *["retract"] * may_have_acted, "unblock", "release"]
    assert seen(erp)[-1] == ("release", {"ticket": 41})
    assert states(run) == ["undone"] * 3 + ["undone" if may_have_acted else "failed", "pending"]
    assert [it["topic"] for it in node.history()] == ["business/held", "business/released"]
    [failure] = outcomes(node, "$flow/quarantine/failed")
    assert failure["step"] == "call erp.report" and error in failure["error"]


@pytest.mark.parametrize("undo", ["erp.free(t = upper(h.ticket))", "erp.free(...h)",
                                  'emit "freed/{h.ticket}"'])
def test_an_undo_that_needs_the_answer_which_never_came_is_named_and_not_made(running, undo):
    node, erp = running(rules=f"flow f() step h = call erp.lock() timeout 200ms undo {undo} end",
                        lock=[HANG])
    node.command("flows", "start", "f")
    [failure] = outcomes(node, "$flow/f/failed")
    assert failure["undo_failed"] == "h" and "timeout of 200ms; its undo" in failure["error"]
    assert set(operations(erp)) <= {"lock"} and not node.history()


def test_a_step_that_was_never_sent_is_not_undone(start_node, dead_address):
    node = start_node("--service", f"erp=http://{dead_address}",
                      rules='flow f() step call erp.lock() retry 0 undo emit "freed" end')
    run = wait_for_run(node, node.command("flows", "start", "f").stdout.strip(), "failed")
    assert states(run) == ["failed"] and not node.history()


def test_an_undo_that_fails_is_named_and_stops_no_other(running):
    node, erp = running(report=[REFUSAL], unblock=[REFUSAL])
    run = wait_for_run(node, start_by_hand(node), "failed")
    assert operations(erp)[3:] == ["unblock", "unblock", "release"]
    assert states(run)[:3] == ["undone", "undone", "undo-failed"]
    assert outcomes(node, "$flow/quarantine/failed")[0]["undo_failed"] == "call erp.block"


def test_a_flow_resumes_after_sigkill_by_the_text_that_it_started_with(running):
    node, erp = running("timeout 1h", report=[HANG, ok()])
    run = start_by_hand(node)
    wait_for_requests(erp, 3)
    node.rules.write_text('flow quarantine(other) step emit "new" end')
    node.command("rules", "reload")
    node.kill()
    node.start()
    wait_for_run(node, run, "succeeded")
    assert operations(erp) == ["hold", "block", "report", "report"]
    assert keys(erp)[2] == keys(erp)[3] and seen(erp)[2] == seen(erp)[3]
    assert [it["topic"] for it in node.history()] == ["business/held", "business/quarantined/B7"]


def test_an_undo_resumes_after_sigkill(running):
    node, erp = running(report=[REFUSAL], release=[HANG, ok()])
    run = start_by_hand(node)
    wait_for_requests(erp, 5)
    assert "undoing its steps" in node.command("flows", "cancel", run, status=1).stderr
    node.kill()
    node.start()
    wait_for_run(node, run, "failed")
    assert operations(erp)[3:] == ["unblock", "release", "release"]
    assert len(node.history("business/released")) == 1


def test_rules_remember_what_flows_emitted_across_sigkill(running):
    node, _ = running()
    for count in 1, 2, 3:
        node.publish({"topic": "warm", "batch": count})
        assert outcomes(node, "count", count)[-1] == {"n": count}
        node.kill()
        node.start()
    assert len(node.get("/api/v1/flows").json()) == 3 and "other results" not in node.log


def test_the_command_lists_shows_and_cancels(running):
    node, erp = running("timeout 1h", report=[threading.Event(), ok()])
    assert "no such runs" in node.command("flows").stderr
    assert "flow quarantine(id, why)" in node.command("flows", "definitions").stdout
    stuck = start_by_hand(node, "007")
    wait_for_requests(erp, 3)
    assert [word in node.command("flows").stdout for word in (stuck, "running", "erp.report")] == [
        True] * 3
    assert '{"ticket":41}' in node.command("flows", "show", stuck).stdout
    node.command("flows", "cancel", stuck)
    assert states(wait_for_run(node, stuck, "cancelled"))[2:] == ["undone", "cancelled", "pending"]
    assert seen(erp)[3:] == [("unblock", {"id": "007"}), ("release", {"ticket": 41})]
    assert "ended already" in node.command("flows", "cancel", stuck, status=1).stderr
    wait_for_run(node, start_by_hand(node), "succeeded")
    listed = json_lines(node.command("flows", "list", "--state", "cancelled", "--json").stdout)
    assert [(run["id"], run["arguments"]) for run in listed] == [
        (stuck, {"id": "007", "why": "test"})]
    assert [it["action"] for it in node.audit()] == ["flow.start", "flow.cancel", "flow.start"]


def test_a_wrong_order_is_refused_and_starts_nothing(running):
    node, erp = running()
    for message, status, *words in [
            ('did you mean "quarantine"', 1, "start", "quarantnie"),
            ('quarantine(id, why): the argument "why" is missing', 1,
             "start", "quarantine", "id=1"),
            ('did you mean "why"', 1, "start", "quarantine", "id=1", "wyh=2"),
            ('put "show" before the options', 2, "--json", "show", "nothing"),
            ("not KEY=VALUE", 2, "start", "quarantine", "B7"),
            ("no run of a flow", 1, "show", "nothing"),
            ("no run of a flow", 1, "cancel", "nothing"),
            ('did you mean "failed"', 1, "--state", "faild")]:
        assert message in node.command("flows", *words, status=status).stderr
    for body in "{", "[1]", '{"id":1,"why":2}{"id":1,"why":2}', '{"":1,"why":2}':
        assert node.request("POST", "/api/v1/flows/quarantine/start", body).status == 400
    assert node.get("/api/v1/flows").json() == [] and erp.requests == []


def test_a_stale_step_is_not_taken_but_its_undo_never_expires(running):
    node, erp = running(rules='flow f() step call erp.hold() undo erp.release() '
                        "step call erp.move() undo erp.back() expires 1m end "
                        'rule r when "late" then run f() end')
    node.publish({"topic": "late", "time": "2020-01-01T00:00:00Z"})
    assert "expired" in outcomes(node, "$flow/f/failed")[0]["error"]
    assert operations(erp) == ["hold", "release"]


def test_only_the_last_finished_runs_are_kept(running):
    node, _ = running(report=[HANG], rules='flow slow() step call erp.report() timeout 1h end '
                      'flow quick(n) step emit "done" (n = n) end '
                      'rule r when e: "go" then run quick(e.n) end')
    node.command("flows", "start", "slow")
    node.publish([{"topic": "go", "n": n} for n in range(1200)])
    assert len(wait_for_events(node, "done", 1200)) == 1200
    assert node.sql("SELECT count(*) FROM flows") == [(1001,)]
    slow, newest = node.get("/api/v1/flows?limit=2").json()
    assert (slow["state"], newest["arguments"]) == ("running", {"n": 1199})
    assert node.status()["flows_running"] == 1


def test_flows_that_start_each_other_through_a_slash_come_to_an_end(running):
    node, _ = running(rules='flow f(t) step emit "{t}" (t = t) step emit "{t}" (t = t) end '
                      'rule r when e: "a/b" then run f(e.t) end')
    node.publish({"topic": "a/b", "t": "a/b"})
    assert "without end" in outcomes(node, "$flow/f/failed")[0]["error"]
    assert node.command("flows", "--state", "failed").stdout


def test_what_a_flow_emits_is_enriched(start_node, tmp_path):
    (tmp_path / "o.ttl").write_text(
        "@prefix ebb: <urn:ebbtide:core#> . @prefix x: <urn:x#> .\n"
        "x:Held <http://www.w3.org/2000/01/rdf-schema#subClassOf> ebb:Event .\n")
    node = start_node("--ontology", tmp_path / "o.ttl",
                      rules='flow f(device) step emit "held" as Held (d = device) end')
    node.command("flows", "start", "f", "device=7")
    assert [(it["class"], it["parts"]) for it in node.history()] == [("urn:x#Held", {"d": 7})]


def test_a_value_in_a_topic_cannot_make_an_intent_or_an_audit_entry(running):
    node, erp = running(rules='flow f(t) step emit "{t}" (service = "erp", operation = "open") end '
                        'rule r when e: "go/now" then emit "{e.t}" (...e) run f(e.t) end')
    for topic in "$call/erp/open/requested", "$node/audit":
        node.publish({"topic": "go/now", "t": topic, "service": "erp", "operation": "open"})
        assert node.history(topic) == []
    assert len(outcomes(node, "$flow/f/failed", 2)) == 2 and erp.requests == []
