"""A backtest on a node gives a rule less room than the node's own rules have."""
RULE = ('rule wide when a: "a" () and b: "b" (n == a.n) within 1h '
        'then emit "c" (fill = a.fill) end')


def test_a_rule_on_trial_is_stopped_at_64_mib(start_node):
    node = start_node()
    for first in range(0, 72, 12):
        node.publish([{"topic": "a", "n": n, "fill": "x" * 1_000_000}
                      for n in range(first, first + 12)])
    node.publish({"topic": "b", "n": 71})

    def backtest(last):
        return node.request("POST", "/api/v1/backtest", {
            "last": last, "limit": 0, "documents": [{"name": "a.ebb", "text": RULE}]}).json()

    below, above = backtest(60), backtest(73)
    assert (below["rules"][0]["matches"], below["warnings"]) == (1, [])
    assert above["rules"][0]["matches"] == 0
    assert "wide" in above["warnings"][0] and "64 MiB" in above["warnings"][0]
