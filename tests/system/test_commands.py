"""Commands that are given odd words, or that talk to something other than a node of today."""
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from harness import ebbtide

RULE = 'rule hot when e: "a" (T > 8) then emit "alarm" end'


@pytest.fixture
def older(start_node, cleanup):
    """A node, and a URL at which it lacks the routes of actions and of the rule repository."""
    node = start_node(rules=RULE)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_new = self.path.endswith(("/actions", "/documents")) or "/rollout" in self.path
            reply = node.request(self.command, "/api/v1/absent" if is_new else self.path)
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.body)

        do_POST = do_GET

    server = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    cleanup.callback(server.shutdown)
    return node, f"http://127.0.0.1:{server.server_port}"


def test_an_older_node_only_has_less_to_show(older):
    node, url = older
    node.publish({"topic": "a", "T": 9})
    for words in ("why", node.history("alarm")[0]["id"]), ("rules", "list"), ("rules", "reload"):
        done = ebbtide(*words, "--url", url)
        assert (done.stdout, done.stderr) == (node.command(*words).stdout, "")
    for option in ("--documents",), ("--to", "gateway"):
        assert "no route" in ebbtide("rules", "list", *option, "--url", url, status=1).stderr


def test_a_reply_that_is_no_receipt_is_no_success(new_receiver):
    url = new_receiver(lambda request: (200, b"{}")).start().url
    assert "Ebbtide node?" in ebbtide("pub", "a", "--url", url, status=1).stderr


def test_an_empty_name_or_one_of_dots_leads_to_no_other_route(node):
    node.command("rules", "push", "-", "--name", "hot", input=RULE)
    node.publish({"topic": "a"})
    for words in ("why",), ("flows", "show"), ("rules", "show"), ("subscriptions", "remove"):
        assert "is empty" in node.command(*words, "", status=2).stderr
    node.command("rules", "rollback", "..", status=1)
    assert node.command("rules", "show", "hot").stdout.strip() == RULE


def test_a_star_in_a_filter_is_itself_and_is_pointed_out(node):
    node.publish([{"topic": "a/*"}, {"topic": "a/b"}])
    found = node.get("/api/v1/events?topic=a/*")
    assert [event["topic"] for event in found.lines()] == ["a/*"]
    made = node.request("POST", "/api/v1/subscriptions", {"topic": "a/*", "name": "duty"})
    for reply in found, made, node.request("HEAD", "/api/v1/stream?topic=a/*"):
        assert reply.status < 300 and "stands only for itself" in reply.headers["Ebbtide-Hint"]
    assert "Ebbtide-Hint" not in node.get("/api/v1/events?topic=a/+").headers
    node.guard()
    for words in ("history", "a/*"), ("token", "create", "press", "--publish", "a/*"):
        assert "stands only for itself" in node.command(*words).stderr


def test_only_a_real_nul_in_a_body_is_refused(node):
    assert node.command("history", "--sql", r"SELECT '\u0000' AS t").stdout.split()[1] == r"\u0000"
    for route, body in [("sql", {"query": "SELECT '\\\0'"}),
                        ("documents", {"documents": [{"name": "a", "text": "#\0"}]})]:
        assert "U+0000" in node.request("POST", f"/api/v1/{route}", body).json()["detail"]


def test_expected_events_past_the_limit_are_not_cut_short(tmp_path):
    (tmp_path / "rules.ebb").write_text(RULE)
    (tmp_path / "input.jsonl").write_text('{"topic":"a","time":1,"T":1}\n')
    (tmp_path / "expected.jsonl").write_text("\n" * 2 ** 24)
    ebbtide("rules", "test", tmp_path)
    (tmp_path / "expected.jsonl").write_text("\n" * 2 ** 25 + '{"topic":"alarm"}\n')
    assert "limit of 16 MiB" in ebbtide("rules", "test", tmp_path, status=1).stderr
