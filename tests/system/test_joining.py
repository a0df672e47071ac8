"""Invitations, keys, names and revocation."""
import stat

import pytest

from harness import ebbtide, json_lines, wait_until
from network import invite, peers, wait_for_events, wait_for_link, wait_for_state


@pytest.fixture
def refusal(tmp_path):
    """refusal(*options) runs a node that must give up, and gives what it said."""
    def run(*args, status=1, data=tmp_path / "refused"):
        return ebbtide("run", "--data", data, "--listen", "127.0.0.1:0", "--link-timeout", "1s",
                       *args, status=status).stderr

    return run


def test_an_invitation_is_all_that_a_node_needs_and_may_be_repeated_or_left_out(start_node):
    central = start_node("--name", "central", "--overlay", "tcp://localhost:0")
    invitation = central.command("invite").stdout
    assert invitation.count("\n") == 1 and " " not in invitation
    gateway = start_node("--name", "gw", "--join", invitation)
    central.name, gateway.name = "central", "gw"
    for count, args in enumerate([gateway.args, [], gateway.args], 1):
        wait_for_link(gateway, central)
        gateway.publish({"topic": "a"})
        wait_for_events(central, "a", count)
        gateway.kill()
        gateway.args = args
        gateway.start()
    assert {event["id"].split(".")[0] for event in central.history()} == {"gw"}
    assert [wait_until(lambda: peers(central)[name].get("role"))
            for name in ("central", "gw")] == ["central", "gateway"]
    assert stat.S_IMODE((gateway.data / "node.key").stat().st_mode) == 0o600


def test_an_invitation_is_used_once_and_expires(network, refusal):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    used = gateway.args[gateway.args.index("--join") + 1]
    assert "used already" in refusal("--name", "second", "--join", used)
    brief = invite(central, "--expires", "1ms")
    assert "expired" in refusal("--name", "second", "--join", brief)
    assert set(peers(central)) == {"central", "gateway"}
    assert "366d" in central.command("invite", "--expires", "forever", status=1).stderr


def test_a_name_has_one_holder(network, refusal):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    invitation = invite(central)
    assert "both are named central" in refusal("--name", "central", "--join", invitation)
    assert "gateway is taken" in refusal("--name", "gateway", "--join", invitation)
    gateway.stop()
    assert "knows this node as gateway" in refusal("--name", "other", data=gateway.data)
    wait_for_link(network.add("other", "--join", invitation, parent=None), central)


def test_the_tree_has_no_loops(network, refusal):
    central = network.add("central")
    fusion = network.add("fusion", parent=central, listens=True)
    gateway = network.add("gateway", parent=fusion, listens=True)
    wait_for_state(central, "gateway", "up")
    wait_for_state(gateway, "central", "up")
    own, from_below = invite(central), invite(gateway)
    central.stop()
    assert "own" in refusal("--join", own, data=central.data)
    assert "go round" in refusal("--join", from_below, data=central.data)


def test_mistakes_are_named(network, node, refusal):
    central = network.add("central")
    invitation = invite(central)
    for args, cause in [
            (["--join", invitation[:-3]], "cut short"), (["--join", "secret"], "ebbtide invite"),
            (["--join", invitation[:20] + invitation[20:].swapcase()], "damaged"),
            (["--overlay", "7400"], "tcp://HOST"), (["--overlay", "tcp://a;b:1"], "tcp://HOST"),
            (["--overlay", "tcp://127.0.0.1:70000"], "tcp://HOST"),
            (["--advertise", "tcp://127.0.0.1:1"], "needs overlay"),
            (["--overlay", "tcp://127.0.0.1:0", "--advertise", "tcp://0.0.0.0:1"], "cannot dial"),
            (["--join", invitation, "--fallback", invite(central)], "same node"),
            (["--join", invitation, "--join", invite(central)], "fallback"),
            (["--forward", "a/#/b"], "#")]:
        assert cause in refusal(*args, status=2), args
    assert "needs a parent" in refusal("--fallback", invitation)
    assert "in use" in refusal("--overlay", central.link.address)
    assert "--overlay" in node.command("invite", status=1).stderr
    assert "no network" in node.command("peers").stderr
    central.stop()
    (central.data / "node.key").write_text("ebbtide-key-1 12\n")
    assert "node.key is damaged" in refusal(data=central.data)


def test_an_invitation_may_be_pasted_into_a_configuration_file(network, start_node, tmp_path):
    central = network.add("central")
    invitation = invite(central)
    config = tmp_path / "gateway.conf"
    config.write_bytes(f'\ufeffname = gw\r\njoin = "{invitation[:60]}\r\n  {invitation[60:]} "\r\n'
                       'forward = {"a/#", "b"}\r\n'.encode())
    start_node("--config", config).publish([{"topic": topic} for topic in ("c", "a/1", "b")])
    assert [event["topic"] for event in wait_for_events(central, "#", 2)] == ["a/1", "b"]


def test_peers_shows_links_round_trips_clocks_and_backlogs(network):
    central = network.add("central")
    fusion = network.add("fusion", "--role", "fusion", parent=central, listens=True)
    gateway = network.add("gateway", parent=fusion)
    wait_for_state(gateway, "central", "up")
    wait_until(lambda: peers(gateway)["gateway"]["clock"] == "set")
    own, parent, root = json_lines(gateway.command("peers", "--json").stdout)
    assert (own["relation"], own["parent"], own["backlog"]) == ("self", "fusion", 0)
    assert abs(own["clock_offset_ms"]) <= own["clock_error_ms"] + 1  # One host, one clock.
    assert (parent["role"], parent["relation"], parent["link"]) == ("fusion", "parent", "dialled")
    assert parent["round_trip_ms"] > 0
    assert (root["link"], root["via"]) == ("relayed", "fusion")
    table = gateway.command("peers").stdout.splitlines()
    assert table[0].split()[:2] == ["NODE", "ROLE"] and len(table) == 4
    gateway.kill()
    wait_for_state(central, "gateway", "down")
    assert "ebbtide_unreachable_nodes 1" in central.get("/metrics").text


def test_any_node_above_can_revoke_and_it_lasts(network):
    central = network.add("central")
    fusion = network.add("fusion", parent=central, listens=True)
    gateway = network.add("gateway", parent=fusion)
    other = network.add("other", parent=central, listens=True)
    for node in central, other:
        wait_for_state(node, "gateway", "up")
    wait_for_state(gateway, "other", "up")  # So that it has another to dial.
    assert "not below" in other.command("peers", "revoke", "gateway", status=1).stderr
    assert "not below" in fusion.command("peers", "revoke", "central", status=1).stderr
    assert 'mean "gateway"' in central.command("peers", "revoke", "gatway", status=1).stderr

    central.command("peers", "revoke", "gateway")
    wait_for_state(fusion, "gateway", "revoked")
    wait_until(lambda: "gateway" not in peers(other))
    central.stop()
    fusion.kill()
    fusion.start()
    gateway.publish({"topic": "a"})
    for node in fusion, other:
        wait_until(lambda: node.status()["refused_callers"] > 0)
    assert not fusion.history() and peers(gateway)["fusion"]["state"] == "down"
    gateway.stop()
    gateway.args[gateway.args.index("--join") + 1] = invite(other)
    gateway.start()
    wait_until(lambda: "another node has revoked its key" in gateway.log)


def test_a_parent_can_admit_again_what_it_alone_revoked(network):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    central.command("peers", "revoke", "gateway")
    wait_for_state(gateway, "central", "down")
    gateway.publish({"topic": "kept"})
    gateway.stop()
    gateway.args[gateway.args.index("--join") + 1] = invite(central)
    gateway.start()
    assert len(wait_for_events(central, "kept", 1)) == 1
