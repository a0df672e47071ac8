"""The stated limits of calls and flows."""
import pytest
from capped import KIB, MIB, caps, many
from harness import wait_until
from services import actions_after, outcomes, script


@pytest.mark.parametrize("size, key", [(512 * KIB, "reply"), (512 * KIB + 1, "unread"),
                                       (64 * MIB, "unread")])
def test_a_reply_past_the_limit_is_a_success_that_is_not_read(start_node, new_receiver, size, key):
    service = new_receiver(script(ask=[(200, b"x" * size)])).start()
    node = start_node("--service", f"s={service.url}", wrapper=caps(),
                      rules='rule r when "go" then call s.ask() end')
    node.publish({"topic": "go"})
    [results] = outcomes(node, "$call/s/ask/succeeded")
    assert list(results) == [key] and (key == "unread" or len(results[key]) == size)


def test_no_event_of_a_run_is_larger_than_any_other_may_be(start_node):
    node = start_node(wrapper=caps(), rules='flow f(a, b) step emit "t/{b}" end')

    def start(size):
        return node.request("POST", "/api/v1/flows/f/start", {"a": "x" * size, "b": None})

    most = MIB - len("$flow/f/started" "args.a" "args.b" "null" "flow" "f")
    assert [start(size).status for size in (most, most + 1, 15 * MIB)] == [201, 413, 413]
    [failure] = outcomes(node, "$flow/f/failed")
    assert list(failure) == ["flow", "step", "error", "args.b"]
    assert len(node.history("$flow/f/started")) == 1


def test_only_the_last_runs_that_have_ended_are_kept(start_node):
    node = start_node(wrapper=caps(), rules='flow f(n) step emit "t" end '
                      'rule r when e: "go" then run f(e.n) end')
    for first, end in (0, 1000), (1000, 1001), (1001, 3000):
        node.publish([{"topic": "go", "n": n} for n in range(first, end)])
        wait_until(lambda: node.status()["succeeded_flows"] == end, "the runs to end")
        runs = node.get("/api/v1/flows?limit=1000").json()
        assert [run["arguments"]["n"] for run in runs] == list(range(end - 1, end - 1001, -1))
        assert node.sql("SELECT count(*) FROM flows") == [(1000,)]


@pytest.mark.parametrize("calls", [1000, 1001, 4000])
def test_the_actions_shown_for_an_event_are_limited(start_node, dead_address, calls):
    node = start_node("--service", f"s=http://{dead_address}", wrapper=caps(),
                      rules=many('rule r# when "go" then call s.op#() end', calls))
    node.publish({"topic": "go"})
    assert len(actions_after(node, node.history("go")[0])) == 1000
