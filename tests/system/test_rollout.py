"""Rules pushed to the nodes below, and who may push them."""
import ctypes
import os
from contextlib import closing

import peer
from harness import json_lines, wait_until
from network import invite, peers, wait_for_link, wait_for_state
from peer import Keys, Peer, count, counts, link_key_of, text
from repository import audit, documents, fires, push, rule, running
from test_wsdl import Service

RULES, ASK, SET = 82, 0, 1
DONE, REFUSED, ASK_AGAIN = range(3)


def rollout(node):
    return {(row["node"], row["name"]): (row["version"], row["running"], row["state"])
            for row in node.get("/api/v1/rollout").json()}


def wait_for_rollout(node, name="a.ebb", **expected):
    def reached():
        return {key[0]: value for key, value in rollout(node).items() if key[1] == name} == expected

    wait_until(reached, f"{name} to be {expected}")


def runs(version):
    return version, version, "running"


def test_the_documents_for_the_nodes_below_are_limited_together(network):
    central = network.add("central")

    def offer(name, kib, status):
        comment = "#" * (kib * 1024 - 1) + "\n"
        return push(central, "--to", "gateway", "--force", status=status, **{name: comment}).stderr

    offer("a", 8 * 1024, 0)
    offer("b", 8 * 1024 - 1, 0)
    for kib in 1, 15 * 1024:
        assert "limited to 16 MiB together" in offer("c", kib, 1)
    assert [it["name"] for it in central.get("/api/v1/documents?to=gateway").json()] == [
        "a.ebb", "b.ebb"]


def test_a_role_is_reached_tiers_down_and_also_when_away_or_new(network):
    central = network.add("central")
    region = network.add("region", "--role", "fusion", parent=central, listens=True)
    near, away = (network.add(name, parent=region) for name in ("near", "away"))
    wait_for_state(central, "away", "up")
    push(central, "--to", "gateway", "--wait", "60s", a=rule("a", 10))
    assert [fires(node, 11) for node in (central, region, near, away)] == [[], [], ["a"], ["a"]]
    assert peers(central)["near"]["link"] == "relayed"

    away.kill()
    wait_for_state(central, "away", "down")
    assert "pending" in push(central, "--to", "gateway", "--wait", 0, status=1,
                             a=rule("a", 20)).stderr
    wait_for_rollout(central, near=runs(2), away=(2, 1, "pending"))
    central.stop()
    assert fires(away.start(), 11) == ["a"]
    away.kill()
    listed = json_lines(central.start().command("rules", "list", "--json").stdout)
    assert {row["node"]: row["running"] for row in listed} == {"near": 2, "away": 1}
    away.start()
    late = network.add("late", parent=region)
    wait_for_rollout(central, near=runs(2), away=runs(2), late=runs(2))
    assert [fires(node, 11) + fires(node, 21) for node in (near, away, late)] == [["a"]] * 3
    assert audit(late) == [("rules.push", "node:central", "a.ebb")]
    entries = Service(central, "/services/RuleRepository").rollout("late")
    assert [(entry.node, entry.running) for entry in entries] == [("late", 2)]

    central.command("rules", "rollback", "a", "--to", "gateway", "--wait", "60s")
    wait_for_rollout(central, near=runs(1), away=runs(1), late=runs(1))
    assert fires(late, 11) == ["a"]
    central.command("rules", "remove", "a", "--to", "gateway", "--wait", "60s")
    wait_for_rollout(central)
    assert [running(node) for node in (near, away, late)] == [{}] * 3


def test_a_nodes_own_document_comes_before_its_roles_and_both_before_its_file(network):
    central = network.add("central")
    one = network.add("one", parent=central, rules=rule("filed", 0))
    two = network.add("two", parent=central)
    push(central, "--to", "one", rules=rule("named", 0))
    push(central, "--to", "gateway", "--wait", "60s", rules=rule("shared", 0))
    assert (fires(one, 1), fires(two, 1)) == (["named"], ["shared"])
    assert central.command("rules", "show", "rules", "--to", "two").stdout == rule("shared", 0)
    central.command("rules", "remove", "rules.ebb", "--to", "one", "--wait", "60s")
    assert fires(one, 1) == ["shared"]

    two.stop()
    two.args += ["--role", "fusion"]
    two.start()
    wait_until(lambda: running(two) == {}, "the rules of its old role to go")
    central.command("rules", "remove", "rules.ebb", "--to", "gateway", "--wait", "60s")
    assert fires(one, 1) == ["filed"] and documents(one)["rules.ebb"][2] == "file"
    assert '"one"?' in push(central, "--to", "onne", a="", status=1).stderr
    assert "not below" in push(one, "--to", "central", a="", status=1).stderr
    assert "not below" in push(one, "--to", "two", a="", status=1).stderr


def test_a_node_that_is_admitted_but_not_yet_heard_from_is_pushed_to_and_awaited(network):
    central = network.add("central", rules=rule("own", 0))
    invitation, keys = invite(central), Keys()
    guest = Keys.of_invitation(invitation)
    with closing(Peer(central, guest)) as link:
        link.ask_to_join(guest, "depot", keys.key, keys)
        link.receive(peer.VERDICT)
    assert "role" not in peers(central)["depot"]
    for target, name in ("depot", "a"), ("gateway", "b"):
        assert "still pending" in push(central, "--to", target, "--wait", 0, status=1,
                                       **{name: rule(name, 0)}).stderr
    assert rollout(central) == {("depot", name): (1, None, "pending")
                                for name in ("a.ebb", "b.ebb")}
    depot = network.add("depot", parent=central)
    wait_for_rollout(central, depot=runs(1))
    assert fires(depot, 1) == ["a", "b"]


def test_a_node_that_refuses_keeps_its_rules_and_says_why(network):
    central = network.add("central")
    depot = network.add("depot", parent=central, rules=rule("mine", 100))
    assert "a.ebb:1:" in push(central, "--to", "depot", a="rule", status=1).stderr
    push(central, "--to", "depot", "--wait", "60s", a=rule("a", 1))
    done = push(central, "--to", "depot", "--wait", "60s", status=1,
                a=rule("mine", 1), b=rule("b", 1))
    assert "already used" in done.stdout and "refused" in done.stderr
    assert rollout(central) == {("depot", "a.ebb"): (2, 1, "refused"),
                                ("depot", "b.ebb"): (1, None, "refused")}
    assert fires(depot, 2) == ["a"] and ("rules.refuse", "node:central", None) in audit(depot)
    depot.command("rules", "remove", "mine")
    wait_for_rollout(central, depot=runs(2))
    assert fires(depot, 2) == ["b", "mine"]

    call = 'rule c when r: "temp" () then call pump.stop() end'
    done = push(central, "--to", "depot", "--force", "--wait", "60s", status=1, c="?" + call)
    assert "c.ebb:1:1" in done.stdout
    push(central, "--to", "depot", "--dry-run", c=call)


def test_a_change_on_the_spot_stands_and_shows_until_the_next_push(network):
    central = network.add("central")
    depot = network.add("depot", parent=central)
    push(central, "--to", "gateway", a=rule("a", 10))
    wait_for_rollout(central, depot=runs(1))
    push(depot, a=rule("a", 50))
    wait_for_rollout(central, depot=(1, None, "changed"))
    push(central, "--to", "gateway", "--wait", "60s", b=rule("b", 100))
    assert fires(depot, 11) == []
    again = push(central, "--to", "gateway", "--wait", "60s", a=rule("a", 10))
    assert "unchanged, version 1" in again.stdout and fires(depot, 11) == ["a"]


def test_a_parent_that_was_left_and_a_fallback_set_no_rules(network):
    central = network.add("central")
    first, second = (network.add(name, "--role", "fusion", parent=central, listens=True)
                     for name in ("first", "second"))
    depot = network.add("depot", parent=first, fallback=second)
    for node in first, second:
        push(node, "--to", "gateway", **{node.name: rule(node.name, 0)})
    wait_for_rollout(first, "first.ebb", depot=runs(1))
    assert rollout(second) == {} and fires(depot, 1) == ["first"]
    depot.stop()
    depot.args = ["--join", invite(central)]
    wait_for_link(depot.start(), central)
    wait_until(lambda: rollout(first) == {}, "the old parent to let go")
    assert fires(depot, 1) == ["first"]
    push(central, "--to", "gateway", first=rule("taken_over", 0))
    wait_for_rollout(central, "first.ebb", depot=runs(1))
    central.command("rules", "remove", "first.ebb", "--to", "gateway", "--wait", "60s")
    assert fires(depot, 1) == []


class Caller(Peer):
    """Calls `node` with the keys of a node that is stopped, as docs/protocol-calls.md says."""

    def __init__(self, node, stopped):
        stopped.stop()
        wait_for_state(node, stopped.name, "down")
        self.keys, self.callee = Keys.of_node(stopped), Keys.of_node(node).key
        super().__init__(node, self.keys)
        while peers(node)[stopped.name]["state"] != "up":
            self.ping()

    def box(self, function, message, nonce, growth):
        out = ctypes.create_string_buffer(len(message) + growth)
        assert function(out, message, ctypes.c_ulonglong(len(message)), nonce,
                        link_key_of(self.callee), self.keys.link_secret) == 0
        return out.raw

    def call(self, request):
        """Gives the verdict, the reason and the ticket."""
        identity, nonce = self.keys.key + count(0) + count(1), os.urandom(24)
        self.send(peer.ROUTED, count(0) + self.callee + identity + nonce +
                  self.box(peer.SODIUM.crypto_box_easy, identity + request, nonce, 16))
        box = self.receive(peer.ROUTED)[1 + 32 + len(identity):]
        reply = self.box(peer.SODIUM.crypto_box_open_easy, box[24:], box[:24], -16)
        service, verdict, length, rest = counts(reply[len(identity):], 3)
        assert service == RULES
        return verdict, rest[:length].decode(), counts(rest[length:], 1)[0]

    def ask(self):
        return self.call(bytes([RULES, ASK]))

    def order(self, ticket, rules, name="a.ebb"):
        return self.call(bytes([RULES, SET]) + count(ticket) + text(name) + text("gateway") +
                         count(1) + count(1) + text(rules))[0]


def test_a_child_and_a_sibling_are_not_obeyed(network, cleanup):
    central = network.add("central")
    region = network.add("region", parent=central, listens=True)
    child = network.add("child", parent=region)
    sibling = network.add("sibling", parent=central)
    wait_for_state(region, "sibling", "up")
    for other in child, sibling:
        caller = cleanup.enter_context(closing(Caller(region, other)))
        assert caller.ask() == (ASK_AGAIN, "only a node above this one may set its rules", 0)
        assert caller.order(0, rule("a", 1)) == ASK_AGAIN
    wait_until(lambda: ("denied", "node:child", "rules") in audit(region))
    assert documents(region) == {}


def test_an_order_needs_the_latest_ticket_and_uses_it_up(network, cleanup):
    central = network.add("central")
    region = network.add("region", parent=central, listens=True)
    caller = cleanup.enter_context(closing(Caller(region, central)))
    stale, ticket = caller.ask()[2], caller.ask()[2]
    assert caller.order(stale, rule("stale", 1)) == ASK_AGAIN
    assert caller.order(ticket, rule("a", 1)) == DONE
    assert caller.order(ticket, rule("again", 1)) == caller.order(0, "") == ASK_AGAIN
    assert caller.order(caller.ask()[2], rule("b", 1), name="../b.ebb") == REFUSED
    assert caller.call(bytes([RULES, 9]))[0] == REFUSED
    assert fires(region, 2) == ["a"]


def test_rules_cannot_be_changed_through_the_tunnel(node):
    push(node, a=rule("a", 1))
    endpoint = {"description": "rules", "endpoint": f"{node.url}/api/v1/rollback"}
    hid = node.request("POST", "/api/v1/hids", endpoint).json()["hid"]
    assert node.request("POST", f"/SOAPTunneling/0/{hid}/0/", "{}").status in (401, 403)
    assert fires(node, 2) == ["a"]
