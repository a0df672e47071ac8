"""Who changed what, and who was refused."""
from access import soap
from harness import wait_until
from network import invite


def brief(entries):
    return [(entry["action"], entry["who"], entry.get("subject")) for entry in entries]


def test_a_change_of_tokens_commits_with_its_entry(node):
    node.guard().new_token("press", "--publish", "line/#")
    node.command("token", "create", "press", "--tunnel", status=1)
    node.command("token", "revoke", "admin", status=1)
    node.command("token", "renew", "press")
    node.command("token", "revoke", "press")
    node.kill()
    entries = node.start().audit()
    assert brief(entries) == [
        ("token.create", "local", "admin"), ("token.create", "token:admin", "press"),
        ("token.renew", "token:admin", "press"), ("token.revoke", "token:admin", "press")]
    assert (entries[1]["address"], entries[1]["detail"]) == ("127.0.0.1", "publish=line/#")
    assert node.history() == []


def test_changes_of_peers_are_audited_without_the_invitation(network):
    central = network.add("central").guard()
    unused = invite(central)
    network.add("gateway", parent=central)
    central.command("peers", "revoke", "gateway")
    assert brief(central.audit()[1:]) == [("peer.invite", "token:admin", None)] * 2 + [
        ("peer.join", "overlay", "gateway"), ("peer.revoke", "token:admin", "gateway")]
    assert unused[-30:] not in str(central.audit()) + central.log


def test_a_denial_says_who_asked_for_what(node):
    press = node.guard().new_token("press", "--publish", "line/#")
    soap(press, "publish", "payroll", {})
    node.using("hunter2").request("GET", "/api/v1/events?where=hunter2")
    node.send_raw(b"GET /api/v1/events HTTP/1.0\r\nOrigin: http://\xff\x01\r\n\r\n")
    entries = wait_until(lambda: len(found := node.audit("denied")) == 3 and found)
    assert brief(entries[:2]) == [("denied", "token:press", "POST /axis/services/EventManagerPort"),
                                  ("denied", "anonymous", "GET /api/v1/events")]
    assert "payroll" in entries[0]["detail"] and "http://??" in entries[2]["detail"]
    assert "hunter2" not in str(entries) + node.log


def test_a_flood_of_denials_is_counted_and_not_stored(node):
    stranger, flood = node.guard().using(None), 300
    for _ in range(flood):
        assert stranger.request("GET", "/api/v1/events/" + "x" * 2000).status == 401

    def told():
        entries = node.audit("denied")
        total = sum(("who" in entry) + entry.get("dropped", 0) for entry in entries)
        return total == flood and entries

    entries = wait_until(told, "every denial to be stored or counted")
    assert 100 <= len(entries) < 150 and max(len(str(entry)) for entry in entries) < 500
    status = node.status()
    assert (status["denials"], status["unaudited_denials"]) == (
        flood, sum(entry.get("dropped", 0) for entry in entries))
