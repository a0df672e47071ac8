"""Store-and-forward, shown on webhooks. SOAP subscribers ride the same feeds."""
import threading

from harness import json_lines, wait_until

QUICK = "--max-backoff", "20ms"


def publish(node, numbers, topic="a"):
    node.publish([{"topic": topic, "n": n} for n in numbers])


def numbers(events):
    return [event["parts"]["n"] for event in events]


def await_all(receiver, count):
    wait_until(lambda: len({event["id"] for event in receiver.events()}) >= count, "every event")
    return numbers(receiver.events())


def only_subscription(node):
    [subscription] = node.subscriptions()
    return subscription


def test_a_webhook_gets_matching_events_from_now_on_as_json_lines(node, new_receiver):
    receiver = new_receiver().start()
    publish(node, [-1])
    first = node.subscribe("a/#", receiver.url)
    again = node.request("POST", "/api/v1/subscriptions", {"topic": "a/#", "url": receiver.url})
    assert (again.status, again.json()["id"]) == (200, first)
    node.publish([{"topic": "a/x" if n % 50 == 0 else "b", "n": n} for n in range(20_000)])
    assert await_all(receiver, 400) == list(range(0, 20_000, 50))
    assert receiver.events() == node.history("a/x")
    headers = receiver.requests[0].headers
    assert headers["Content-Type"] == "application/x-ndjson" and not headers["Transfer-Encoding"]


def test_scenario_2_failed_attempts_repeat_only_the_event_in_flight(start_node, new_receiver):
    node = start_node(*QUICK)
    receiver = new_receiver(lambda request: (200 if len(receiver.requests) > 20 else 503, b""))
    node.subscribe("a", receiver.url)
    publish(node, range(10))
    wait_until(lambda: only_subscription(node)["failures"] >= 20)
    receiver.start()
    assert await_all(receiver, 10) == list(range(10))
    assert {request.body for request in receiver.requests[:21]} == {receiver.accepted[0].body}
    assert len(receiver.accepted[0].lines()) == 1
    assert node.log.count("kept and retried") == 1


def test_scenario_3_a_hung_acknowledgement_times_out(start_node, new_receiver, tmp_path):
    """Only the request that hangs has a short timeout, or load could make another repeat."""
    (tmp_path / "node.conf").touch()
    node = start_node("--config", tmp_path / "node.conf")
    hung = threading.Event()

    def set_timeout(duration):
        (tmp_path / "node.conf").write_text(f"delivery-timeout = {duration}")
        node.command("reload")

    def hang_once_on_5(request):
        if 5 in numbers(request.lines()) and not hung.is_set():
            return hung.set()
        return 200, b""

    receiver = new_receiver(hang_once_on_5).start()
    node.subscribe("a", receiver.url)
    publish(node, range(5))
    await_all(receiver, 5)
    set_timeout("1s")
    publish(node, [5])
    wait_until(hung.is_set)
    set_timeout("1m")
    publish(node, range(6, 10))
    assert await_all(receiver, 10) == list(range(10))
    assert [n for request in receiver.requests for n in numbers(request.lines())].count(5) == 2


def test_scenario_4_rules_run_while_the_destination_is_down(start_node, new_receiver):
    node = start_node(*QUICK, rules='rule r when e: "a" () then emit "alarm" (n = e.n) end')
    receiver = new_receiver()
    node.subscribe("alarm", receiver.url)
    node.stop()
    publish(node.start(), range(50))
    assert len(node.history("alarm")) == 50 and only_subscription(node)["backlog"] == 50
    assert await_all(receiver.start(), 50) == list(range(50))


def test_scenario_5_a_clean_stop_sends_nothing_again(node, new_receiver):
    release = threading.Event()
    receiver = new_receiver(lambda request: release.wait() and (200, b"")).start()
    node.subscribe("a", receiver.url)
    publish(node, range(1000))
    wait_until(lambda: receiver.requests)
    threading.Timer(0.2, release.set).start()  # The stop begins with the batch unanswered.
    node.stop()
    publish(node.start(), [1000])
    assert await_all(receiver, 1001) == list(range(1001))
    wait_until(lambda: only_subscription(node)["delivered"] == 1001)


def test_scenario_9_a_hung_subscriber_holds_up_nobody(start_node, new_receiver):
    node = start_node("--delivery-timeout", "10m")  # Only independence can pass this in time.
    release = threading.Event()
    hung = new_receiver(lambda request: release.wait() and (200, b"")).start()
    healthy = new_receiver().start()
    for receiver in hung, healthy:
        node.subscribe("a", receiver.url)
    for start in range(0, 10_000, 500):
        publish(node, range(start, start + 500))
    assert await_all(healthy, 10_000) == list(range(10_000))
    wait_until(lambda: [s["backlog"] for s in node.subscriptions()] == [10_000, 0])
    release.set()
    assert await_all(hung, 10_000) == list(range(10_000))


def test_a_rejected_event_is_singled_out_shown_and_can_be_skipped(start_node, new_receiver):
    node = start_node(*QUICK)
    receiver = new_receiver(
        lambda request: (422, b"no 37") if 37 in numbers(request.lines()) else (200, b"")).start()
    subscription = node.subscribe("a", receiver.url)
    publish(node, range(100))
    events = node.history()
    wait_until(lambda: only_subscription(node)["state"] == "rejecting"
               and only_subscription(node)["blocked_on"] == events[37]["id"])
    assert numbers(receiver.events()) == list(range(37))
    table = node.command("subscriptions").stdout
    assert events[37]["id"] in table and "HTTP 422: no 37" in table
    assert f"keeps rejecting event {events[37]['id']}" in node.log

    refusal = node.command("subscriptions", "skip", subscription, events[38]["id"], status=1)
    assert "nothing was skipped" in refusal.stderr
    assert node.command("subscriptions", "skip", subscription).stdout.strip() == events[37]["id"]
    assert await_all(receiver, 99) == [n for n in range(100) if n != 37]
    wait_until(lambda: only_subscription(node)["delivered"] == 99)
    assert only_subscription(node)["skipped"] == 1
    assert "no event" in node.command("subscriptions", "skip", subscription, status=1).stderr


def test_retry_does_not_wait_out_the_back_off(start_node, new_receiver):
    node = start_node("--max-backoff", "1d")
    receiver = new_receiver()
    subscription = node.subscribe("a", receiver.url)
    publish(node, [1])
    wait_until(lambda: node.request("POST", f"/api/v1/subscriptions/{subscription}/retry")
               and only_subscription(node)["failures"] > 20)  # The next wait is hours.
    receiver.start()
    wait_until(lambda: node.command("subscriptions", "retry", subscription) and receiver.events())


def test_a_redirect_is_a_failure_and_is_not_followed(start_node, new_receiver):
    node = start_node(*QUICK)
    receiver = new_receiver(lambda request: (307, b"")).start()
    node.subscribe("a", receiver.url)
    publish(node, [1])
    wait_until(lambda: "HTTP 307" in only_subscription(node).get("last_error", ""))


def test_events_past_a_maximum_age_expire_and_are_counted(start_node, new_receiver):
    node = start_node(*QUICK)
    receiver = new_receiver()
    subscription = node.command("subscriptions", "add", "a", receiver.url).stdout.strip()
    node.request("POST", "/api/v1/subscriptions", {"topic": "a", "name": "r", "max_age": "100ms"})
    publish(node, range(5000))
    node.command("subscriptions", "max-age", subscription, "100ms")
    wait_until(lambda: [(s["expired"], s["backlog"]) for s in node.subscriptions()]
               == [(5000, 0)] * 2)
    node.command("subscriptions", "max-age", subscription, "forever")
    publish(node, [5000])
    assert await_all(receiver.start(), 1) == [5000]


def test_a_subscription_can_start_in_the_past_and_be_removed(node, new_receiver):
    receiver = new_receiver().start()
    node.publish([{"topic": "a", "time": 1000 + n, "n": n} for n in range(5)])
    subscription = node.subscribe("a", receiver.url, **{"from": 1003})
    assert await_all(receiver, 2) == [3, 4]
    node.command("subscriptions", "remove", subscription)
    assert json_lines(node.command("subscriptions", "--json").stdout) == []
    node.subscribe("b", receiver.url)
    node.publish([{"topic": "a", "n": 5}, {"topic": "b", "n": 6}])
    assert await_all(receiver, 3) == [3, 4, 6]
    assert node.request("DELETE", f"/api/v1/subscriptions/{subscription}").status == 404


def test_wrong_subscriptions_are_refused(node, new_receiver):
    url = new_receiver().url
    for body, cause in [({"topic": "a"}, "url"), ({"url": url}, "topic"),
                        ({"topic": "a#", "url": url}, "whole"),
                        ({"topic": "a", "url": "ftp" + url[4:]}, "http://"),
                        ({"topic": "a", "url": url + "\r\nX: y"}, "URL"),
                        ({"topic": "a", "url": url, "max_age": "soon"}, "duration"),
                        ({"topic": "a", "uri": url}, 'did you mean "url"'),
                        ({"topic": ["a"], "url": url}, "text"), ("{", "malformed"),
                        ("[" * 30_000 + "]" * 30_000, "object")]:
        reply = node.request("POST", "/api/v1/subscriptions", body)
        assert reply.status == 400 and cause in reply.json()["detail"], body
    assert node.subscriptions() == []
