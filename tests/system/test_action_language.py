"""call, run and flow without a node: what is refused at load, and that a replay does nothing."""
import json

import pytest

from harness import ebbtide, json_lines

FLOW = 'flow hold(batch, why) step h = call erp.hold(id = batch) undo erp.free(t = h.ticket) end '


def rule(action, pattern='a: "a"'):
    return f"rule r when {pattern} then {action} end "


def flow(steps):
    return f"flow f(batch) {steps} end "


@pytest.mark.parametrize("message, text", [
    ('no flow "hodl" (did you mean "hold"?)', FLOW + rule("run hodl(a.k, 1)")),
    ('flow hold(batch, why): the argument "why" is missing', FLOW + rule("run hold(a.k)")),
    ("too many arguments", FLOW + rule("run hold(1, 2, 3)")),
    ('"bacth" (did you mean "batch"?)', FLOW + rule("run hold(why = 1, bacth = 2)")),
    ('"batch" is given twice', FLOW + rule("run hold(1, batch = 2)")),
    ("without a name go before", FLOW + rule("run hold(why = 1, 2)")),
    ('already a flow "hold"', FLOW + FLOW),
    ('not a parameter of this flow (did you mean "batch"?)', flow('step emit "x" (b = btach)')),
    ('"later" is not the name of an earlier step',
     flow('step emit "x" (t = later.t) step later = call e.op()')),
    ('"h" is not the name of an earlier step', flow("step h = call e.op(t = h.t)")),
    ("a whole step", flow('step h = call e.op() step emit "x" (t = h)')),
    ("already used in this flow", flow("step batch = call e.op()")),
    ("a step can call or emit", FLOW + flow("step run hold(1, 2)")),
    ("limited to 64 steps", flow('step emit "x" ' * 65)),
    ('expected "step"', flow("")),
    ('did you mean "undo"', flow("step call e.op() udno e.back()")),
    ('did you mean "retry"', rule("call e.op() retyr 3")),
    ('"retry" is given twice', rule("call e.op() retry 1 retry 2")),
    ("neither zero nor forever", rule("call e.op() timeout forever")),
    ("only a step of a flow has an undo", rule("call e.op() undo e.back()")),
    ("SERVICE.operation", rule("call e()")),
    ("as it is stored", "ingress " + rule("call e.op() drop")),
    ("cycle: r -> r", rule("call pager.page()", 'a: "$call/+/+/failed"')),
    ("cycle: r -> r", flow('step emit "a"') + rule("run f(1)")),
    ("cycle: r -> r", FLOW + rule("run hold(1, 2)", 'a: "$call/erp/free/succeeded"')),
], ids=lambda value: value[:24])
def test_a_refusal_names_its_place_and_cause(tmp_path, message, text):
    (tmp_path / "r.ebb").write_text(text)
    refusal = ebbtide("rules", "check", tmp_path / "r.ebb", status=1).stderr
    assert message in refusal and "r.ebb:1:" in refusal


def test_a_replay_counts_matches_that_act_and_prints_only_what_is_emitted(tmp_path):
    (tmp_path / "r.ebb").write_text(
        FLOW + 'rule hold when a: "a" then run hold(a.k, why = "x") end '
        'rule both when a: "a" then call window-lock.close(...a) emit "b" (k = a.k) end')
    events = "".join(json.dumps({"topic": "a", "time": 100 + k, "k": k}) + "\n" for k in range(3))
    replay = ["replay", "--rules", tmp_path / "r.ebb", "-"]
    printed = json_lines(ebbtide(*replay, input=events).stdout)
    assert [(event["topic"], event["parts"]) for event in printed] == [
        ("b", {"k": k}) for k in range(3)]
    assert ebbtide(*replay, "--count", input=events).stdout == "hold\t3\nboth\t3\n"
    asked = json_lines(ebbtide(*replay, "--actions", input=events).stdout)[:2]
    assert [(event["topic"], event["parts"]) for event in asked] == [
        ("$flow/hold/started", {"args.batch": 0, "args.why": "x", "flow": "hold"}),
        ("$call/window-lock/close/requested",
         {"args.k": 0, "service": "window-lock", "operation": "close"})]
