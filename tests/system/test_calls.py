"""Rules that call services."""
import resource
import signal
import socket
import threading
import time
import xml.etree.ElementTree as xml

import pytest

from harness import ebbtide, json_lines, wait_until
from network import wait_for_events, wait_for_state
from services import (HANG, actions_after, keys, ok, outcomes, script, seen, soap,
                      wait_for_requests)

QUICK = "--max-backoff", "100ms"
BUSY = 503, b"busy"


def closer(terms="", service="lock", topic="open"):
    return (f'rule close_{topic} when e: "{topic}" '
            f"then call {service}.close(window = e.w) {terms} end ")


@pytest.fixture
def calling(start_node, new_receiver):
    """Gives a node whose service `lock` has the given answers to `close`, and that service."""
    def start(rules, *answers, options=(), up=True):
        lock = new_receiver(script(close=answers or [ok()]))
        if up:
            lock.start()
        return start_node(*QUICK, *options, "--service", f"lock={lock.url}", rules=rules), lock
    return start


@pytest.fixture
def configured(start_node, tmp_path):
    def start(sections, rules):
        (tmp_path / "node.conf").write_text(sections)
        return start_node(*QUICK, "--config", tmp_path / "node.conf", rules=rules)
    return start


def open_windows(node, *windows, **more):
    node.publish([{"topic": "open", "w": window, **more} for window in windows])


def test_a_json_call_posts_its_arguments_and_its_result_feeds_rules(calling):
    node, lock = calling(
        'rule close when e: "open" then call lock.close(force = true, ...e) end '
        'rule told when r: "$call/lock/close/succeeded" (state.locked) '
        'then emit "locked" (w = r.args.w, by = r.by) end', ok(state={"locked": True}, by="motor"))
    node.publish('{"topic":"open","source":"s1","w":"007","big":8121069193333309404,"retry":9}')
    [locked] = wait_for_events(node, "locked", 1)
    assert (locked["parts"], locked["source"]) == ({"w": "007", "by": "motor"}, "s1")
    [request] = lock.requests
    assert (request.path, request.headers["Content-Type"]) == ("/hook/close", "application/json")
    assert request.text == '{"force":true,"w":"007","big":8121069193333309404,"retry":9}'
    assert keys(lock) == [node.history("$call/lock/close/requested")[0]["id"]]
    assert [event["topic"] for event in node.history()] == ["open", "locked"]
    assert node.get("/api/v1/calls").json() == []
    assert wait_until(lambda: node.status()["succeeded_calls"]) == 1


@pytest.mark.parametrize("body, parts", [
    (b"", {}), (b"\xef\xbb\xbf{\"id\": 7}\r\n", {"id": 7}), (b"true", {"reply": True}),
    (b"[1, 2]", {"reply": [1, 2]}), (b"OK \xff", {"reply": "OK "}),
    (b'{"args.window": "forged"}', {}), (b'{"cut": ', {"reply": '{"cut":'}),
    (b" " * 600_000, {"unread": "the reply is past the limit of 512 KiB"}),
], ids=lambda value: str(value)[:20])
def test_any_2xx_reply_is_a_success(calling, body, parts):
    node, _ = calling(closer(), (200, body))
    open_windows(node, 1)
    assert outcomes(node, "$call/lock/close/succeeded") == [{**parts, "args.window": 1}]


@pytest.mark.parametrize("terms, answer, attempts, reason", [
    ("retry 2", (404, b"no such window"), 3, "rejected"), ("retry 0", BUSY, 1, "rejected"),
    ("", BUSY, 6, "rejected"), ("", (400, b"no"), 1, "rejected"), ("", (302, b""), 1, "rejected"),
    ("retry 1 timeout 300ms", HANG, 2, "timeout"),
])
def test_a_call_is_retried_under_one_key_and_then_fails(calling, terms, answer, attempts, reason):
    node, lock = calling(closer(terms) + 'rule page when f: "$call/lock/+/failed" '
                         'then emit "alarm" (w = f.args.window, why = f.reason, '
                         "n = f.attempts) end",
                         answer)
    open_windows(node, 4)
    assert outcomes(node, "alarm") == [{"w": 4, "why": reason, "n": attempts}]
    assert len(wait_for_requests(lock, attempts)) == attempts and len(set(keys(lock))) == 1


def test_a_connection_that_times_out_is_tried_for_as_long_as_one_that_is_refused(start_node):
    with socket.create_server(("127.0.0.1", 0)) as mute:  # It never shakes hands.
        node = start_node(*QUICK, "--service", f"lock=https://127.0.0.1:{mute.getsockname()[1]}",
                          rules=closer("timeout 50ms"))
        open_windows(node, 1)
        wait_until(lambda: node.status()["failed_calls"] or any(
            call["attempts"] > 6 for call in node.get("/api/v1/calls").json()), "seven attempts")
        assert node.status()["failed_calls"] == 0


def test_calls_wait_for_their_service_in_order_and_across_sigkill(calling):
    node, lock = calling(closer(), ok(), HANG, ok(), up=False)
    open_windows(node, 1, 2, 3)
    wait_until(lambda: node.get("/api/v1/calls").json()[0]["attempts"] > 6)
    assert "close" in node.command("calls").stdout and node.status()["calls_waiting"] == 3
    assert node.log.count("calls to the service lock fail") == 1
    node.kill()
    lock.start()
    node.start()
    wait_for_requests(lock, 2)
    node.kill()
    node.start()
    outcomes(node, "$call/lock/close/succeeded", 3)
    node.kill()
    node.start()
    open_windows(node, 4)
    assert len(outcomes(node, "$call/lock/close/succeeded", 4)) == 4
    assert [arguments["window"] for _, arguments in seen(lock)] == [1, 2, 2, 3, 4]
    assert keys(lock)[1] == keys(lock)[2] and len(set(keys(lock))) == 4
    assert "other results" not in node.log


def test_a_stop_waits_for_the_answer_so_that_nothing_is_repeated(calling):
    answer = threading.Event()
    node, lock = calling(closer(), answer)
    open_windows(node, 1)
    wait_for_requests(lock, 1)
    node.process.send_signal(signal.SIGTERM)
    answer.set()
    assert node.process.wait() == 0
    node.start()
    assert len(node.history("$call/lock/close/succeeded")) == 1 and len(lock.requests) == 1


def test_an_event_that_was_not_stored_calls_nothing_and_an_outcome_waits_for_the_disk(calling):
    answer = threading.Event()
    node, lock = calling(closer(), answer)
    open_windows(node, 1)
    wait_for_requests(lock, 1)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    assert node.request("POST", "/api/v1/events", {"topic": "open", "w": 2}).status == 507
    failures = node.status()["failed_commits"]
    answer.set()
    wait_until(lambda: node.status()["failed_commits"] > failures)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: node.request("POST", "/api/v1/events",
                                    {"topic": "open", "w": 3}).status == 200)
    assert len(outcomes(node, "$call/lock/close/succeeded", 2)) == 2
    assert [arguments["window"] for _, arguments in seen(lock)] == [1, 3]


def test_expires_counts_from_the_event_however_late_it_arrives(calling):
    node, lock = calling(closer("expires 10m"))
    open_windows(node, "stale", time=time.time() - 601)
    open_windows(node, "fresh", time=time.time() - 60)
    outcomes(node, "$call/lock/close/succeeded")
    assert seen(lock) == [("close", {"window": "fresh"})]
    assert lock.requests[0].headers["Ebbtide-Expires"].endswith("Z")
    [failure] = outcomes(node, "$call/lock/close/failed")
    assert (failure["reason"], failure["attempts"]) == ("expired", 0)


def test_a_call_expires_while_its_service_or_its_node_is_down(calling):
    node, lock = calling(closer("expires 1s") + closer(topic="ever"), up=False)
    open_windows(node, "ahead of the clock", time=time.time() + 3600)
    node.publish({"topic": "ever", "w": "patient"})
    open_windows(node, "queued")
    assert [parts["reason"] for parts in outcomes(node, "$call/+/+/failed", 2)] == ["expired"] * 2
    open_windows(node, "over a restart")
    deadline = time.time() + 1
    node.kill()
    wait_until(lambda: time.time() > deadline)
    lock.start()
    node.start()
    outcomes(node, "$call/+/+/failed", 3)
    outcomes(node, "$call/+/+/succeeded")
    assert seen(lock) == [("close", {"window": "patient"})]


def test_a_hung_service_blocks_only_its_own_calls_and_can_be_given_up(calling, new_receiver):
    erp = new_receiver(script(close=[HANG, ok()])).start()
    node, lock = calling(closer("timeout 1h", "erp", "both") + closer().replace('"open"', '"both"'),
                         options=("--service", f"erp={erp.url}"))
    node.publish([{"topic": "both", "w": n} for n in range(20)])
    outcomes(node, "$call/lock/close/succeeded", 20)
    assert len(wait_for_requests(erp, 1)) == 1
    waiting = json_lines(node.command("calls", "--service", "erp", "--json").stdout)
    assert [call["arguments"]["window"] for call in waiting] == list(range(20))
    node.command("calls", "cancel", waiting[0]["id"])
    outcomes(node, "$call/erp/close/succeeded", 19)
    assert outcomes(node, "$call/erp/close/failed")[0]["reason"] == "cancelled"
    assert "no unfinished call" in node.command("calls", "cancel", waiting[0]["id"],
                                                status=1).stderr


def test_a_section_sets_concurrency_and_bounds_the_queue(configured, new_receiver):
    answer = threading.Event()
    lock = new_receiver(script(close=[answer])).start()
    node = configured(f'service lock {{ url = "{lock.url}" concurrency = 3 max-queue = 5 }}',
                      closer("timeout 1h"))
    open_windows(node, *range(7))
    assert [(parts["reason"], parts["args.window"])
            for parts in outcomes(node, "$call/lock/close/failed", 2)] == [
        ("overflow", 5), ("overflow", 6)]
    assert len(wait_for_requests(lock, 3)) == 3
    answer.set()
    outcomes(node, "$call/lock/close/succeeded", 5)
    assert "ebbtide_overflowed_calls_total 2\n" in node.get("/metrics").text


def test_a_reload_gives_waiting_calls_a_new_address(configured, new_receiver, tmp_path):
    answer = threading.Event()
    old, new = new_receiver(script(close=[answer])).start(), new_receiver().start()
    node = configured(f'service lock {{ url = "{old.url}" token = "first" }}', closer("timeout 1h"))
    open_windows(node, 1, 2)
    wait_for_requests(old, 1)
    assert 'ebbtide_service_backlog{service="lock"} 2\n' in node.get("/metrics").text
    (tmp_path / "node.conf").write_text(f'service lock {{ url = "{new.url}" token = "second" }}')
    assert "applied: service" in node.command("reload").stdout
    (tmp_path / "node.conf").write_text('service lock { hid = "a" } service more { hid = "b" }')
    assert "needs a restart: service" in node.command("reload").stdout
    answer.set()
    outcomes(node, "$call/lock/close/succeeded", 2)
    assert [(request.json(), request.headers["Authorization"]) for request in new.requests] == [
        ({"window": 2}, "Bearer second")]


@pytest.mark.parametrize("keys, message", [
    ("", "either a url, or a hid"), ('url = "http://h" hid = "a"', "either a url, or a hid"),
    ('hid = "a" token = "SECRET"', "passes no credentials"),
    ('url = "http://me:SECRET@h" token = "SECRET"', "in one place"),
    ('url = "http://h" password = "SECRET"', "needs a username"),
    ('url = "http://h" headers = {"SECRET"}', "Name: value"),
    ('url = "http://h" token = "SECRET\\nX: y"', "line break"),
    ('url = "http://h" protocol = json namespace = "urn:a"', "need protocol = soap"),
    ('url = "http://h" protocol = rest', "not json or soap"),
    ('url = "http://h" concurrency = 65', "the limit is 64"),
])
def test_a_wrong_section_is_refused_with_its_line(tmp_path, keys, message):
    (tmp_path / "node.conf").write_text(f"\nservice lock {{ {keys} }}\n")
    refusal = ebbtide("run", "--check", "--config", tmp_path / "node.conf", status=2).stderr
    assert message in refusal and "node.conf:2" in refusal and "SECRET" not in refusal


def test_the_actions_of_an_event_are_narrowed_to_a_token_s_topics(calling):
    node, _ = calling(closer())
    open_windows(node, 1)
    outcomes(node, "$call/lock/close/succeeded")
    [cause] = node.history("open")
    node.guard()
    reader = node.new_token("reader", "--history", "open", "--history", "$call/+/+/succeeded")
    [shown] = actions_after(reader, cause)
    assert (shown["topic"], shown["effect_of"]) == ("$call/lock/close/succeeded", cause["id"])
    assert "hidden" in reader.command("why", shown["id"]).stdout
    stranger = node.new_token("stranger", "--history", "other")
    assert stranger.request("GET", f"/api/v1/events/{cause['id']}/actions").status == 403


def test_a_soap_call_is_an_envelope_and_a_fault_is_a_failure(configured, new_receiver):
    answers = iter([soap('<closeResponse xmlns="urn:w"><result><bolt>2</bolt></result><note/>'
                         "</closeResponse>"),
                    soap("<s:Fault><faultstring>jammed</faultstring></s:Fault>", 500),
                    (200, b"<html>a login page</html>")])
    lock = new_receiver(lambda request: next(answers)).start()
    node = configured(f'service lock {{ url = "{lock.url}" namespace = "urn:w" '
                      'soap-action = "urn:w/ILock/{operation}" }',
                      closer("retry 0") + 'rule odd when e: "odd" then call lock.close(...e) end')
    open_windows(node, "<b> & \"c\"", 2, 3)
    node.publish({"topic": "odd", "a><b": 1})
    assert outcomes(node, "$call/lock/close/succeeded") == [
        {"result.bolt": "2", "note": "", "args.window": "<b> & \"c\""}]
    fault, page, odd = outcomes(node, "$call/lock/close/failed", 3)
    assert "jammed" in fault["error"] and "not in SOAP" in page["error"]
    assert odd["reason"] == "invalid" and len(lock.requests) == 3
    request = lock.requests[0]
    assert (request.path, request.headers["SOAPAction"]) == ("/hook", '"urn:w/ILock/close"')
    assert xml.fromstring(request.body).findtext(".//{urn:w}close/{urn:w}window") == "<b> & \"c\""


def test_secrets_reach_the_service_and_nothing_else(configured, new_receiver, tmp_path):
    def echo(request):
        said = f"{request.headers['Authorization']} {request.headers['X-Key']} {request.path}"
        if "ok" in request.text:
            return 200, said.split(" key")[0].encode()
        return 403, said.encode()

    server = new_receiver(echo).start()
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfSECRET-token\r\n")
    url = server.url.replace("/hook", "/SECRET-path/?key=SECRET-query")
    node = configured(
        f'service basic {{ url = "{url.replace("//", "//me:SECRET%40pw@", 1)}" }}\n'
        f'service bearer {{ url = "{url}" token-file = token headers = {{"X-Key: key-SECRET"}} }}\n'
        f'service down {{ url = "{new_receiver().url.replace("//", "//me:SECRET@")}?k=SECRET" }}',
        'rule r when "go" then call basic.a() call bearer.b() call bearer.c(x = "ok") '
        "call down.d() retry 0 end")
    node.publish({"topic": "go"})
    outcomes(node, "$call/+/+/failed", 3)
    outcomes(node, "$call/+/+/succeeded")
    assert {(request.path, request.headers["Authorization"]) for request in server.requests} == {
        ("/SECRET-path/a?key=SECRET-query", "Basic bWU6U0VDUkVUQHB3"),
        ("/SECRET-path/b?key=SECRET-query", "Bearer SECRET-token"),
        ("/SECRET-path/c?key=SECRET-query", "Bearer SECRET-token")}
    node.stop()
    for text in node.log.encode(), *(path.read_bytes() for path in node.data.glob("*.db*")):
        assert b"SECRET" not in text and b"bWU6U0VD" not in text


def test_a_reply_stays_json_when_a_secret_is_hidden_among_its_numbers(start_node, new_receiver):
    lock = new_receiver(script(close=[ok(codes=[7, 24680], names=["24680"])])).start()
    node = start_node("--service", f"lock={lock.url.replace('//', '//me:2468@')}", rules=closer())
    open_windows(node, 1)
    assert outcomes(node, "$call/lock/close/succeeded") == [
        {"codes": "[7,***0]", "names": ["***0"], "args.window": 1}]


@pytest.mark.parametrize("options, message", [
    (["--service", "lock=http://me:SECRET%0A@127.0.0.1:1"], "has a control character"),
    (["--service", "lokc=http://127.0.0.1:1"], 'no service "lock" (did you mean "lokc"?)'),
    ([], "--service lock=URL"),
    (["--service", "http://me:SECRET@127.0.0.1:1"], "give a name and a URL"),
    (["--service", "http://127.0.0.1:1/?key=SECRET"], "starts with a letter"),
    (["--service", "lock=me:SECRET@127.0.0.1:1"], "starts with http://"),
    (["--service", "lock=http://me:SECRET@127.0.0.1:port"], "cannot be read"),
    (["--service", "lock=hid:a", "--service", "lock=hid:b"], "two services are named lock"),
])
def test_a_node_does_not_start_with_a_service_that_is_unknown_or_wrong(tmp_path, options, message):
    (tmp_path / "r.ebb").write_text(closer())
    refusal = ebbtide("run", "--data", tmp_path / "data", "--listen", "127.0.0.1:0", "--rules",
                      tmp_path / "r.ebb", *options,
                      status=1 if "service " in message[:12] else 2).stderr
    assert message in refusal and "SECRET" not in refusal


def test_why_shows_the_actions_that_followed(calling):
    node, _ = calling('rule alarm when e: "open" then call lock.close(window = e.w) '
                      'emit "alarm" (w = e.w) end '
                      'rule page when a: "alarm" then call pager.page(w = a.w) end',
                      options=("--service", "pager=hid:nobody"))
    open_windows(node, 1, 2)
    result = wait_for_events(node, "$call/lock/close/succeeded", 2)[0]
    wait_until(lambda: node.get("/api/v1/calls").json()[0]["attempts"])
    cause, alarm = node.history("open")[0], node.history("alarm")[0]
    assert [(it["depth"], it["topic"], "pending" in it) for it in actions_after(node, cause)] == [
        (1, "$call/lock/close/requested", False), (2, "$call/lock/close/succeeded", False),
        (1, "alarm", False), (2, "$call/pager/page/requested", True)]
    causes, _, actions = node.command("why", alarm["id"]).stdout.partition("Actions that followed")
    assert cause["id"] in causes and result["id"] in actions
    assert "not finished" in actions and "nobody" in actions and "=2" not in actions
    assert cause["id"] in node.command("why", result["id"]).stdout
    lines = json_lines(node.command("why", cause["id"], "--json").stdout)
    assert lines[1]["effect_of"] == cause["id"]


def test_new_rules_and_a_backtest_do_not_act_on_history(calling):
    node, lock = calling("")
    open_windows(node, 1, 2)
    node.rules.write_text(closer().replace("then", "cooldown 1ms then"))
    assert "close_open\t" in node.command("rules", "backtest", node.rules, "--count").stdout
    node.command("rules", "reload")
    open_windows(node, 3)
    outcomes(node, "$call/lock/close/succeeded")
    assert seen(lock) == [("close", {"window": 3})]


def test_retention_leaves_an_unfinished_call_whole_and_nothing_piles_up(calling):
    node, lock = calling(closer(), options=("--retention-age", "1ms"), up=False)
    open_windows(node, 1)
    wait_until(lambda: not node.sql("SELECT * FROM log"), "retention")
    lock.start()
    wait_for_requests(lock, 1)
    open_windows(node, 2)
    wait_until(lambda: node.status()["succeeded_calls"] == 2 and not node.sql("SELECT * FROM log"))
    assert seen(lock) == [("close", {"window": 1}), ("close", {"window": 2})]
    assert node.sql("SELECT * FROM calls") == node.sql("SELECT * FROM effects") == []


def test_calls_that_fill_the_quota_are_named_and_still_drain(calling):
    node, lock = calling(closer(), options=("--quota", "512KiB"), up=False)
    event = {"topic": "open", "w": "x" * 20_000}
    refusal = wait_until(lambda: (reply := node.request("POST", "/api/v1/events", event)).status
                         != 200 and reply)
    assert "calls that wait for the service lock" in refusal.text
    lock.start()
    wait_until(lambda: node.status()["calls_waiting"] == 0 and node.status()["state"] == "ok")


def test_an_incomplete_match_acts_only_if_its_rule_says_so(network, new_receiver):
    van = new_receiver().start()
    rules = 'flow search(tag) step call van.search(tag = tag) end ' + "".join(
        f'rule {name} when out: "rfid/van" and not "rfid/shop" (after[0s, 100ms] out) {clause} '
        f'then emit "alarm" call van.{name}() run search("{name}") end '
        for name, clause in (("careful", ""), ("bold", "even if incomplete")))
    central = network.add("central", "--lateness", "100ms", "--service", f"van={van.url}",
                          rules=rules)
    network.add("gateway", parent=central).kill()
    central.publish({"topic": "rfid/van"})
    central.command("peers", "revoke", "gateway")
    outcomes(central, "$flow/search/succeeded")
    assert [alarm["flags"] for alarm in central.history("alarm")] == [["incomplete"]] * 2
    assert seen(van) == [("bold", {}), ("search", {"tag": "bold"})]
    assert [it["topic"] for it in actions_after(central, central.history("alarm")[0])] == [
        "$call/van/careful/withheld", "$flow/search/withheld"]


def test_a_parent_stores_a_forwarded_intent_and_never_carries_it_out(network, new_receiver):
    lock = new_receiver().start()
    service = "--service", f"lock={lock.url}"
    rules = "ingress " + closer()
    central = network.add("central", *service, rules=rules)
    gateway = network.add("gateway", *service, "--forward", "#", "--forward", "$call/#",
                          parent=central, rules=rules)
    open_windows(gateway, "gateway's")
    outcomes(central, "$call/lock/close/succeeded")
    central.kill()
    central.start()
    open_windows(central, "central's")
    outcomes(central, "$call/lock/close/succeeded", 2)
    assert [arguments["window"] for _, arguments in seen(lock)] == ["gateway's", "central's"]


def test_a_call_reaches_a_hid_through_the_overlay_once_the_link_is_back(network, new_receiver):
    device = new_receiver(lambda request: ok(done=1) if request.path.endswith("close") else
                          soap("<closeResponse><done>2</done></closeResponse>")).start()
    central = network.add(
        "central", *QUICK, "--service", "lock=hid:Window lock#urn:w", "--service",
        "rest=json+hid:Window*", rules=closer() + closer(service="rest", topic="json"))
    gateway = network.add("gateway", parent=central)
    central.publish({"topic": "json", "w": 1})
    gateway.command("hid", "create", "Window lock", device.url)
    assert outcomes(central, "$call/rest/close/succeeded") == [{"done": 1, "args.window": 1}]
    central.link.cut()
    wait_until(lambda: "gateway" in central.command("peers").stdout and
               central.status()["unreachable_nodes"])
    open_windows(central, 2)
    wait_until(lambda: central.get("/api/v1/calls").json()[0]["attempts"])
    central.link.mend()
    wait_for_state(central, "gateway", "up")
    assert outcomes(central, "$call/lock/close/succeeded") == [{"done": "2", "args.window": 2}]
    assert [request.path for request in device.requests] == ["/hook/close", "/hook"]
    assert keys(device) == [it["id"] for it in central.history("$call/%2B/close/requested")]
    assert device.requests[1].headers["SOAPAction"] == '"urn:w/close"'


def test_a_hid_s_node_refuses_a_request_that_expired_on_its_way(network, new_receiver):
    device = new_receiver().start()
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    hid = gateway.command("hid", "create", "lock", device.url).stdout.strip()
    wait_until(lambda: hid in central.get("/api/v1/hids").text)
    late, timely = (central.request("POST", f"/SOAPTunneling/0/{hid}/0/", "<a/>", {
        "Content-Type": "text/xml", "Ebbtide-Expires": f"{year}-01-01T00:00:00Z"})
        for year in (2001, 2999))
    assert "expired on its way" in late.text and timely.status == 200
    assert len(device.requests) == 1
