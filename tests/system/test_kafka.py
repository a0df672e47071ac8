"""Delivery to Kafka, against librdkafka's mock cluster."""
from contextlib import closing

import kafka as codes
import pytest
from access import refusal
from harness import ebbtide, wait_until

QUICK = "--max-backoff", "200ms", "--delivery-timeout", "1s"


@pytest.fixture
def kafka(cleanup):
    return cleanup.enter_context(closing(codes.Kafka()))


def readings(first, count):
    return [{"topic": "plant/t", "source": f"sensor-{n % 7}", "n": n}
            for n in range(first, first + count)]


def wait_for(node, **wanted):
    def holds():
        subscription, = node.subscriptions()
        return wanted.items() <= subscription.items() and subscription

    return wait_until(holds, f"a subscription with {wanted}")


def numbers(kafka):
    """Those of the topic, once it is seen that each key is in one partition, and in order."""
    records = kafka.records()
    for key in {record.key for record in records}:
        own = [record for record in records if record.key == key]
        assert len({record.partition for record in own}) == 1
        assert own == sorted(own, key=lambda record: record.event["parts"]["n"])
    return sorted(record.event["parts"]["n"] for record in records)


def test_events_are_keyed_by_source_and_are_those_of_the_history(kafka, node):
    node.command("subscriptions", "add", "plant/#", kafka.url)
    node.publish(readings(0, 2500) + [{"topic": "other", "n": 0}]
                 + [{"topic": "plant/é", "n": n} for n in range(2500, 2600)])
    assert wait_for(node, delivered=2600, backlog=0)["kind"] == "kafka"
    assert numbers(kafka) == list(range(2600))
    records = sorted(kafka.records(), key=lambda record: record.event["parts"]["n"])
    assert [record.event for record in records] == node.history("plant/%23")
    assert all(record.key == record.event.get("source") for record in records)
    assert {record.content_type for record in records} == {"application/json"}
    assert len({record.partition for record in records}) > 1


def test_events_go_as_cloudevents_if_asked(kafka, node):
    node.command("subscriptions", "add", "#", kafka.url, "--format", "cloudevents")
    node.publish(readings(0, 2))
    assert wait_for(node, delivered=2)["format"] == "cloudevents"
    records = sorted(kafka.records(), key=lambda record: record.key)
    for record, stored in zip(records, node.history(), strict=True):
        assert record.content_type == "application/cloudevents+json"
        assert record.key == stored["source"]
        assert record.event.items() >= {"specversion": "1.0", "id": stored["id"],
                                        "type": "plant/t", "data": stored["parts"]}.items()


def test_brokers_that_are_down_at_the_start_are_an_outage(kafka, start_node):
    kafka.set_up(False)
    node = start_node(*QUICK)
    node.subscribe("#", kafka.url)
    node.publish(readings(0, 300))
    wait_for(node, state="retrying")
    node.stop()
    node.start()
    assert "Kafka" in wait_for(node, state="retrying", backlog=300)["last_error"]
    kafka.set_up(True)
    wait_for(node, backlog=0)
    assert numbers(kafka) == list(range(300))


def test_the_position_waits_for_every_report_and_an_outage_repeats_nothing(kafka, start_node):
    node = start_node(*QUICK)
    node.subscribe("#", kafka.url)
    node.publish(readings(0, 100))
    wait_for(node, delivered=100)
    lost = kafka.records()[0].partition
    kafka.set_up(False, [lost + 1])
    node.publish(readings(100, 500))
    wait_until(lambda: node.subscriptions()[0]["failures"] >= 2)
    assert node.subscriptions()[0]["backlog"] > 490
    kafka.lead(lost, (lost + 1) % 3 + 1)
    wait_for(node, backlog=0)
    kafka.set_up(True)
    assert numbers(kafka) == list(range(600))


@pytest.mark.parametrize("code", [codes.NOT_LEADER, codes.NOT_ENOUGH_REPLICAS, codes.HANG_UP,
                                  codes.TOPIC_FORBIDDEN, codes.OUT_OF_ORDER])
def test_a_brokers_errors_lose_nothing(kafka, start_node, code):
    node = start_node(*QUICK)
    node.subscribe("#", kafka.url)
    kafka.fail(code, code)
    node.publish(readings(0, 200))
    wait_for(node, backlog=0, skipped=0)
    assert {record.event["parts"]["n"] for record in kafka.records()} == set(range(200))


def test_a_topic_that_is_made_later_gets_everything(kafka, start_node):
    kafka.set_topic_error(codes.NO_SUCH_TOPIC)
    node = start_node(*QUICK, "--kafka",
                      f"kafka://{kafka.brokers}?topic.metadata.propagation.max.ms=0")
    node.subscribe("#", kafka.url)
    node.publish(readings(0, 50))
    wait_until(lambda: "nknown topic" in node.subscriptions()[0].get("last_error", ""))
    kafka.set_topic_error(codes.NO_ERROR)
    wait_for(node, backlog=0, skipped=0)
    assert numbers(kafka) == list(range(50))


def test_a_killed_node_loses_nothing(kafka, node):
    node.subscribe("#", kafka.url)
    for first in range(0, 9000, 3000):
        node.publish(readings(first, 3000))
        wait_until(lambda: node.subscriptions()[0]["delivered"] > first)
        node.kill()
        node.start()
    wait_for(node, backlog=0)
    found = [record.event["parts"]["n"] for record in kafka.records()]
    assert set(found) == set(range(9000))
    assert len(found) <= 9000 + 3 * 1000


def test_an_event_too_large_for_the_producer_blocks_until_it_is_skipped(kafka, start_node):
    node = start_node(*QUICK, "--kafka", f"kafka://{kafka.brokers}?message.max.bytes=5000")
    number = node.subscribe("#", kafka.url)
    node.publish(readings(0, 5) + [{"topic": "big", "text": "x" * 6000}] + readings(5, 5))
    blocked = wait_for(node, state="rejecting", delivered=5, backlog=6)
    assert blocked["blocked_on"] == node.history("big")[0]["id"]
    assert "too large" in blocked["last_error"]
    assert numbers(kafka) == list(range(5))
    node.command("subscriptions", "skip", number)
    wait_for(node, backlog=0, skipped=1)
    assert numbers(kafka) == list(range(10))


def test_an_event_too_large_for_the_broker_is_retried_until_it_is_taken(kafka, start_node):
    node = start_node(*QUICK)
    node.subscribe("#", kafka.url)
    kafka.fail(*[codes.TOO_LARGE] * 5000)
    node.publish(readings(0, 20))
    blocked = wait_for(node, state="rejecting", backlog=20)
    assert blocked["blocked_on"] == node.history()[0]["id"]
    assert "too large" in blocked["last_error"]
    kafka.mend()
    wait_for(node, backlog=0)
    assert numbers(kafka) == list(range(20))


def test_an_expired_event_does_not_arrive_later(kafka, start_node):
    kafka.set_up(False)
    node = start_node(*QUICK)
    number = node.subscribe("#", kafka.url)
    node.publish(readings(0, 10))
    wait_for(node, state="retrying")
    node.command("subscriptions", "max-age", number, "1ms")
    wait_for(node, expired=10)
    node.command("subscriptions", "max-age", number, "forever")
    node.publish(readings(10, 10))
    wait_for(node, state="retrying", backlog=10)
    kafka.set_up(True)
    wait_for(node, backlog=0)
    assert numbers(kafka) == list(range(10, 20))


def test_allow_outbound_holds_for_brokers_that_the_first_one_names(kafka, start_node):
    first, *others = kafka.brokers.split(",")
    node = start_node(*QUICK, "--allow-outbound", first)
    assert "allow-outbound" in refusal(node.request("POST", "/api/v1/subscriptions",
                                                    {"topic": "#", "url": kafka.url}))
    node.subscribe("#", f"kafka://{first}/events")
    node.publish(readings(0, 50))
    wait_until(lambda: "allow-outbound" in node.subscriptions()[0].get("last_error", ""))
    assert {record.partition for record in kafka.records()} <= {0}
    wait_until(lambda: any(entry["who"] == "outbound" for entry in node.audit("denied")))


def test_allow_outbound_holds_for_a_brokers_name(kafka, start_node, dead_address):
    node = start_node(*QUICK, "--allow-outbound", dead_address)
    node.subscribe("#", kafka.url.replace("127.0.0.1", "localhost"))
    node.publish(readings(0, 5))
    wait_until(lambda: "allow-outbound" in node.subscriptions()[0].get("last_error", ""))
    assert kafka.records() == []


def test_a_token_sends_only_its_topics_and_cannot_borrow_a_section(kafka, start_node):
    first = kafka.brokers.split(",")[0]
    node = start_node("--kafka", f"kafka://{first}").guard()
    duty = node.new_token("duty", "--subscribe", "plant/#")
    assert "node's own" in refusal(duty.request("POST", "/api/v1/subscriptions",
                                                {"topic": "#", "url": f"kafka://{first}/events"}))
    duty.subscribe("#", kafka.url)
    node.publish([{"topic": "payroll", "n": -1}] + readings(0, 5))
    wait_for(node, delivered=5, backlog=0)
    assert numbers(kafka) == list(range(5))


def test_a_later_section_serves_only_the_subscriptions_of_admins(kafka, start_node):
    node = start_node(*QUICK, "--admit", "127.0.0.1, admin")
    node.subscribe("by/range", kafka.url)
    node.guard().subscribe("by/admin", kafka.url)
    node.new_token("duty", "--subscribe", "#").subscribe("by/duty", kafka.url)
    node.stop()
    node.args += ["--kafka", f"kafka://{kafka.brokers}?security.protocol=sasl_plaintext"
                  "&sasl.mechanism=PLAIN&sasl.username=node&sasl.password=secret"]
    node.start().publish([{"topic": f"by/{who}"} for who in ("range", "admin", "duty")])
    # The mock cluster has no SASL, so only a producer without those properties gets through.
    wait_until(lambda: [("SASL" in row.get("last_error", ""), row["delivered"])
                        for row in node.subscriptions()] == [(True, 0), (True, 0), (False, 1)])


def test_a_section_is_outside_allow_outbound(kafka, start_node, dead_address):
    node = start_node("--kafka", f"kafka://{kafka.brokers}", "--allow-outbound", dead_address)
    node.subscribe("#", kafka.url)
    node.publish(readings(0, 20))
    wait_for(node, delivered=20)


def test_a_producer_that_cannot_be_made_says_why(dead_address, start_node, tmp_path):
    node = start_node(*QUICK, "--kafka", f"kafka://{dead_address}?security.protocol=ssl"
                      f"&ssl.ca.location={tmp_path}/absent.pem")
    node.subscribe("#", f"kafka://{dead_address}/events")
    node.publish(readings(0, 1))
    assert "ssl.ca.location" in wait_for(node, state="retrying", backlog=1)["last_error"]


def test_a_producer_past_the_limit_waits_for_another_to_end(dead_address, start_node):
    node = start_node(*QUICK)
    for n in range(65):
        node.subscribe("#", f"kafka://{dead_address}/topic-{n}")
    node.publish(readings(0, 1))

    def refused():
        return [row["id"] for row in node.subscriptions() if "limit" in row.get("last_error", "")]

    waiting, = wait_until(refused)
    node.command("subscriptions", "remove", waiting % 65 + 1)
    wait_until(lambda: not refused())


def test_a_section_lends_its_properties_to_its_own_brokers_and_shows_no_secret(
        kafka, start_node, tmp_path, dead_address):
    (tmp_path / "secret").write_text("hunter2\r\n")
    (tmp_path / "conf").write_text(f'''kafka plant {{
        url = "kafka://{kafka.brokers}"
        properties = {{"security.protocol=sasl_plaintext", "sasl.mechanism = PLAIN",
                       "sasl.username=node"}}
        password-file = secret
    }}''')
    node = start_node(*QUICK, "--config", tmp_path / "conf")
    node.subscribe("#", kafka.url)
    node.subscribe("#", f"kafka://{kafka.brokers},{dead_address}/events")
    node.publish(readings(0, 1))
    # The mock cluster has no SASL, so only the producer without those properties gets through.
    wait_until(lambda: "SASL" in node.subscriptions()[0].get("last_error", ""))
    wait_until(lambda: node.subscriptions()[1]["delivered"] == 1)
    assert "hunter2" not in node.log + str(node.subscriptions()) + str(node.status())


@pytest.mark.parametrize("url, more, words", [
    ("kafka://{}", {}, "/TOPIC"), ("kafka://{}/a/b", {}, "/TOPIC"),
    ("kafka:///t", {}, "kafka://HOST"), ("kafka://127.0.0.1:70000/t", {}, "kafka://HOST"),
    ("kafka://me:hunter2@{}/t", {}, "credentials"),
    ("kafka://{}/t?sasl.password=hunter2", {}, "kafka section"),
    ("kafka://{}/t", {"format": "cloudevents-batch"}, "json or cloudevents")])
def test_a_bad_subscription_is_refused_with_its_cause(node, dead_address, url, more, words):
    url = url.format(dead_address)
    reply = node.request("POST", "/api/v1/subscriptions", {"topic": "#", "url": url, **more})
    assert (reply.status, words in reply.text, "hunter2" in reply.text) == (400, True, False)


@pytest.mark.parametrize("ending, words", [
    ("?acks=0", "sets acks itself"), ("?topic.acks=0", "sets acks itself"),
    ("?sasl.pasword=hunter2", "sasl.pasword"), ("?hunter2", "NAME=VALUE"),
    ("/events", "only the brokers")])
def test_a_bad_setting_is_refused_with_its_cause(dead_address, ending, words):
    said = ebbtide("run", "--check", "--kafka", f"kafka://{dead_address}{ending}", status=2).stderr
    assert words in said and "hunter2" not in said
