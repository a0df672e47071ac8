"""Making, using and ending tokens, and admitting ranges."""
import os

import pytest

import hydra
from access import basic, next_event, refusal, soap, stream, topics
from harness import ebbtide, json_lines, wait_until


def whoami(client):
    return client.get("/api/v1/whoami").json()


def test_with_no_policy_no_token_is_needed_and_any_is_ignored(node):
    for client in node, node.using("whatever"):
        assert client.publish({"topic": "a"})["accepted"] == 1
        assert whoami(client) == {
            "policy": False, "admitted": True, "name": "local",
            "rights": {"admin": True, "publish": ["#"], "subscribe": ["#"], "history": ["#"],
                       "register": True, "tunnel": True, "monitor": True}}


def test_the_first_token_is_an_admin_s_and_closes_the_node_for_good(node):
    early = node.command("token", "create", "press", "--publish", "#", status=1)
    assert "--admin" in early.stderr and not early.stdout and not whoami(node)["policy"]
    with stream(node) as opened_before:
        stranger = node.guard().using(None)
        assert next_event(opened_before) is None
    node.kill()
    node.start()
    assert "--token" in stranger.command("status", status=1).stderr
    assert (whoami(stranger)["policy"], whoami(stranger)["admitted"]) == (True, False)
    for token in node.token[:-1], node.token + "0", "admin":
        assert "not valid" in refusal(node.using(token).request("GET", "/api/v1/status"), 401)
        assert "not valid" in refusal(node.using(token).request("GET", "/api/v1/whoami"), 401)
    stranger.command("status", env={**os.environ, "EBBTIDE_TOKEN": node.token})
    assert "last admin" in node.command("token", "revoke", "admin", status=1).stderr
    assert whoami(node)["name"] == "token:admin"


def test_hydra_s_clients_are_asked_for_basic_and_the_token_is_the_password(node):
    token = node.guard().new_token("press", "--publish", "line/#").token
    stranger = node.using(None)
    asked = soap(stranger, "publish", "line/1", {})
    assert "token" in refusal(asked, 401) and asked.headers["WWW-Authenticate"].startswith("Basic")
    assert stranger.request("GET", "/api/v1/status").headers.get_all("WWW-Authenticate") == [
        'Bearer realm="Ebbtide"']
    for headers in basic("anyone", token), basic(token, ""), {"Authorization": f"bearer  {token}"}:
        assert soap(stranger, "publish", "line/1", {}, headers=headers).status == 200
    for headers in (basic("press", "guess"), basic("", ""), {"Authorization": "Basic !"},
                    {"Authorization": token}, {"Authorization": ""}):
        assert soap(stranger, "publish", "line/1", {}, headers=headers).status == 401
    assert len(node.history()) == 3


def test_a_secret_is_shown_once_and_kept_nowhere(node):
    secret = node.guard().new_token("press", "--publish", "a/#", "--publish", "b, c",
                                    "--tunnel").token
    assert "name" in node.command("token", "revoke", secret, status=1).stderr
    node.using(secret).request("DELETE", f"/api/v1/tokens/{secret}")
    wait_until(lambda: node.audit("denied"))
    table = node.command("token", "list").stdout
    assert "publish=a/#, publish=b, c, tunnel" in table
    _, press = json_lines(node.command("token", "list", "--json").stdout)
    assert (press["publish"], press["tunnel"], press["admin"]) == (["a/#", "b, c"], True, False)
    written = b"".join(path.read_bytes() for path in node.folder.rglob("*") if path.is_file())
    for token in secret, node.token:
        assert token[4:].encode() not in written + table.encode()
        assert bytes.fromhex(token[4:]) not in written


def test_a_bad_token_request_names_its_cause_and_makes_nothing(node):
    node.guard()
    for body, cause in [({"name": "admin", "tunnel": True}, "renew"), ({"name": "a"}, "a right"),
                        ({"name": "a b", "admin": True}, "letters"), ({"admin": True}, "name"),
                        ({"name": "a", "publsh": ["#"]}, 'mean "publish"'), ([], "object"),
                        ({"name": "a", "publish": True}, "needs a topic filter"),
                        ({"name": "a", "admin": "false"}, "takes no topic filter"),
                        ({"name": "a", "history": [["#"]]}, "topic filters"),
                        ({"name": "a", "history": ["a\n#"]}, "line break"),
                        ({"name": "a", "history": ["a/#/b"]}, "last level"),
                        ({"name": "a", "history": ["x" * 1000] * 9}, "8 KiB")]:
        assert cause in node.request("POST", "/api/v1/tokens", body).json()["detail"], body
    assert "last level" in node.command("token", "create", "a", "--publish", "#/a", status=2).stderr
    assert "token list" in node.command("token", "renew", "nobody", status=1).stderr
    assert [token["name"] for token in node.get("/api/v1/tokens").json()] == ["admin"]


def test_revoking_ends_streams_and_subscriptions_at_once(node, new_receiver):
    leaver, stayer = (node.guard().new_token("leaver", "--subscribe", "#"),
                      node.new_token("stayer", "--subscribe", "#"))
    leaver.subscribe("#", new_receiver().url)
    assert hydra.em(leaver, "subscribe", ".*", new_receiver().url)
    kept = stayer.subscribe("#", new_receiver().url)
    with stream(leaver) as cut, stream(stayer) as whole:
        assert "ended with it: 2" in node.command("token", "revoke", "leaver").stderr
        node.publish({"topic": "a"})
        assert next_event(cut) is None and next_event(whole)["topic"] == "a"
    assert [subscription["id"] for subscription in node.subscriptions()] == [kept]
    node.new_token("leaver", "--subscribe", "#")
    assert leaver.request("GET", "/api/v1/subscriptions").status == 401
    wait_until(lambda: node.status()["streams"] == 0)


def test_renewing_changes_the_secret_and_keeps_the_backlog(node, new_receiver):
    old, receiver = node.guard().new_token("erp", "--subscribe", "a"), new_receiver()
    made = old.subscribe("a", receiver.url)
    with stream(old) as cut:
        new = node.using(node.command("token", "renew", "erp").stdout.strip())
        node.publish({"topic": "a"})
        assert next_event(cut) is None
    assert old.request("GET", "/api/v1/subscriptions").status == 401
    assert [subscription["id"] for subscription in new.subscriptions()] == [made]
    assert topics(wait_until(receiver.start().events)) == ["a"]


def test_a_stopped_node_s_folder_gives_the_first_token_and_replaces_a_lost_one(node):
    def offline(*args, **options):
        return ebbtide("token", *args, "--data", node.data, **options)

    assert "stopped node" in offline("create", "admin", "--admin", status=1).stderr
    node.stop()
    lost = offline("create", "admin", "--admin").stdout.strip()
    node.token = offline("renew", "admin").stdout.strip()
    assert "admin" in offline("list").stdout
    for _ in range(2):
        node.start()
        assert node.using(lost).request("GET", "/api/v1/status").status == 401
        entries = wait_until(lambda: [(entry["action"], entry["subject"]) for entry in node.audit()
                                      if entry["who"] == "offline"])
        assert entries == [("token.create", "admin"), ("token.renew", "admin")]
        node.stop()
    offline("revoke", "admin")
    assert not whoami(node.start().using(None))["policy"]
    ebbtide("token", "list", "--data", node.folder / "typo", status=1)
    assert not (node.folder / "typo").exists()


def test_a_range_has_its_stated_rights_and_the_narrowest_decides(start_node):
    node = start_node("--admit", "127.0.0.0/8, admin", "--admit", "127.0.0.1, publish=line 1/#,",
                      "--admit", "::/0, admin")
    assert whoami(node)["name"] == "network:127.0.0.1/32"
    assert hydra.em(node, "publish", "line 1/a", {}) is True
    assert "line 2/a" in refusal(node.request("POST", "/api/v1/events", {"topic": "line 2/a"}))
    assert "history" in refusal(soap(node, "queryHistory"), 401)  # So that a password is sent.
    assert node.using("guess").request("POST", "/api/v1/events", {"topic": "line 1"}).status == 401
    assert start_node("--admit", "127.0.0.2, admin").request("GET", "/metrics").status == 401


def test_a_range_s_subscriptions_follow_its_rights(start_node, new_receiver):
    node, receiver = start_node("--admit", "127.0.0.1, publish=#, subscribe=#"), new_receiver()
    node.subscribe("#", receiver.start().url)
    node.stop()
    node.args = ["--admit", "127.0.0.1/32, publish=#, subscribe=b"]
    node.start().publish([{"topic": "a"}, {"topic": "b"}])
    assert topics(wait_until(receiver.events)) == ["b"]
    node.stop()
    node.args = ["--admit", "127.0.0.1, publish=#"]
    assert "may no longer subscribe" in node.start().log


@pytest.mark.parametrize("option, value, cause", [
    ("admit", "10.0.0.0/8", "state the range's rights"),
    ("admit", "10.0.0.0/8 publish=#", "number from 0 to 32"),
    ("admit", "plant.example, register", "write a range"),
    ("admit", "10.1.2.3/8, register", "past its prefix"),
    ("admit", "10.0.0.0/8, regster", 'mean "register"'),
    ("admit", "10.0.0.0/8, publish", "needs a topic filter"),
    ("allow-outbound", "http://10.0.0.1/", "no name or URL"),
    ("allow-outbound", "10.0.0.1:0", "a port is"),
    ("public-name", "https://plant.example", "no scheme")])
def test_a_wrong_setting_is_refused_with_its_cause(tmp_path, option, value, cause):
    done = ebbtide("run", "--data", tmp_path, "--listen", "127.0.0.1:0", f"--{option}", value,
                   status=2)
    assert cause in done.stderr and option in done.stderr
