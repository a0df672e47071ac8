"""Rights by topic, on every way in and out."""
from contextlib import closing

import pytest

import ale_client as ale
import hydra
from access import XML, next_event, refusal, soap, stream, topics
from broker import Broker
from harness import wait_until
from ontologies import write

BOTH = [{"topic": "payroll/1", "pay": 9}, {"topic": "fridge/1"}]
RULE = 'rule leak when r: "payroll/1" then emit "fridge/derived" end'


@pytest.fixture
def admin(start_node):
    return start_node(rules=RULE).guard()


@pytest.fixture
def plain(node):
    return node.guard()


def test_a_batch_with_one_topic_too_many_stores_nothing(plain):
    press = plain.new_token("press", "--publish", "fridge/+", "--publish", "door")
    assert "payroll/1" in refusal(press.request("POST", "/api/v1/events", BOTH[::-1]))
    batch = "".join(f"<event><topic>{topic}</topic></event>" for topic in topics(BOTH[::-1]))
    for reply in (
            soap(press, "publish", "payroll/1", {}),
            soap(press, "publishXmlEvent", "<Event><Topic>payroll/1</Topic></Event>"),
            soap(press, "publishEnriched", topic="payroll/1", eventClass="urn:a"),
            press.request("POST", hydra.EM_PATH,
                          hydra.envelope(f"<publishBatch>{batch}</publishBatch>"), XML)):
        assert 'token:press lacks the right "publish" for "payroll/1"' in refusal(reply)
    press.publish([{"topic": "fridge/1"}, {"topic": "door"}])
    assert topics(plain.history()) == ["fridge/1", "door"]


def test_history_shows_only_the_caller_s_topics(plain):
    plain.publish(BOTH)
    cook = plain.new_token("cook", "--history", "fridge/#")
    for query in "", "topic=%2B/1", "last=5", "limit=0", "format=csv":
        text = cook.get(f"/api/v1/events?{query}").text
        assert "fridge/1" in text and "payroll" not in text, query
    assert not cook.get("/api/v1/events?where=pay%3E1").text
    for topic in "payroll/1", "$node/audit":
        assert topic in refusal(cook.request("GET", f"/api/v1/events?topic={topic}"))
    for pattern in None, ".*", "payroll/1|fridge/1", "(?i).*/1":
        text = soap(cook, "queryHistory", topic=pattern).text
        assert "fridge/1" in text and "payroll" not in text, pattern
    assert "token" not in soap(cook, "queryHistory", topic=r"\$node/.*").text
    assert "payroll/.*" in refusal(soap(cook, "queryHistory", topic="payroll/.*"))


def test_a_cause_outside_the_caller_s_topics_stays_hidden(admin):
    admin.publish(BOTH)
    cook = admin.new_token("cook", "--history", "fridge/#")
    [derived] = cook.history("fridge/derived")
    assert "payroll" not in refusal(cook.request("GET", f"/api/v1/events/{derived['causes'][0]}"))
    assert "payroll" in admin.command("why", derived["id"]).stdout


def test_sql_needs_all_history_and_sees_no_other_table(plain, new_receiver):
    plain.publish(BOTH)
    plain.subscribe("none", new_receiver().url)
    count = {"query": "SELECT count(*) AS n FROM events WHERE topic NOT LIKE '$%'"}
    nearly = plain.new_token("nearly", "--history", "+/#")
    assert '"history" for "#"' in refusal(nearly.request("POST", "/api/v1/sql", count))
    analyst = plain.new_token("analyst", "--history", "#")
    assert analyst.request("POST", "/api/v1/sql", count).json() == {"n": 2}
    for table, column in ("tokens", "hash"), ("subscriptions", "target"), ("dbstat", "name"), (
            "pragma_database_list", "file"):
        for query in (f"SELECT * FROM {table}", f"SELECT count(*) FROM {table} WHERE {column} > ''",
                      f"SELECT count(*) FROM {table} NATURAL JOIN (SELECT 1 AS {column})",
                      f"SELECT {column} FROM (SELECT 1 AS {column}) FULL JOIN {table}"
                      f" USING ({column})",
                      f"WITH log AS (SELECT {column} FROM {table}) SELECT * FROM log"):
            assert "SQL" in refusal(analyst.request("POST", "/api/v1/sql", {"query": query}), 400)


def test_every_kind_of_subscriber_gets_only_its_owner_s_topics(plain, new_receiver):
    cook = plain.new_token("cook", "--subscribe", "fridge/#", "--register")
    hook, by_url, by_hid, by_name = (new_receiver(hydra.subscriber) for _ in range(4))
    cook.subscribe("#", hook.url)
    hydra.nm(cook, "createHIDwDesc", "screen", by_name.url)
    assert hydra.em(cook, "subscribe", ".*", by_url.url)
    assert hydra.em(cook, "subscribeWithHID", "fridge/1|payroll/1",
                    hydra.nm(cook, "createHIDwDesc", "pager", by_hid.url))
    assert hydra.em(cook, "subscribeWithDescription", "(?i)[a-z]+/1", "screen")
    reader = cook.request("POST", "/api/v1/subscriptions", {"topic": "#", "name": "n"}).json()["id"]
    with stream(cook) as live:
        plain.publish(BOTH)
        assert next_event(live)["topic"] == "fridge/1"
    plain.kill()
    plain.start()
    assert [subscription["backlog"] for subscription in cook.subscriptions()] == [1] * 5
    with stream(cook, f"subscription={reader}") as resumed:
        assert next_event(resumed)["topic"] == "fridge/1"
    for receiver in hook, by_url, by_hid, by_name:
        receiver.start()
    hydra.em(cook, "triggerRetryQueue")
    assert topics(wait_until(hook.events)) == ["fridge/1"]
    for receiver in by_url, by_hid, by_name:
        assert wait_until(lambda: hydra.notifications(receiver))[0].topic == "fridge/1"


def test_a_broker_gets_only_the_owner_s_topics_and_the_node_s_own_only_an_admin_s(
        start_node, tmp_path, cleanup):
    own, other = (cleanup.enter_context(closing(Broker(tmp_path / name))).start() for name in "ab")
    take = other.watch("#")
    node = start_node("--mqtt", f"{own.url}/in").guard()
    cook = node.new_token("cook", "--subscribe", "fridge/#")
    assert "one of the node's own" in refusal(
        cook.request("POST", "/api/v1/subscriptions", {"topic": "#", "url": own.url}))
    cook.subscribe("#", other.url)
    node.publish(BOTH)
    assert take(1)[0][0] == "fridge/1"


def test_a_class_reaches_no_further_than_the_caller_s_topics(start_node, tmp_path, new_receiver):
    node, wanted = start_node("--ontology", write(tmp_path)).guard(), "class=TemperatureEvent"
    cook = node.new_token("cook", "--subscribe", "fridge/#", "--history", "fridge/#")
    hook, pager = new_receiver().start(), new_receiver(hydra.subscriber).start()
    cook.subscribe("#", hook.url, **{"class": "TemperatureEvent"})
    assert hydra.em(cook, "subscribeToClass", eventClass="TemperatureEvent", endpoint=pager.url)
    with stream(cook, wanted) as live:
        node.publish([{"topic": "van/2/temp", "T": 77.5}, {"topic": "fridge/7/temp", "T": 4}])
        assert next_event(live)["topic"] == "fridge/7/temp"
    assert topics(wait_until(hook.events)) == ["fridge/7/temp"]
    assert wait_until(lambda: hydra.notifications(pager))[0].topic == "fridge/7/temp"
    for path in f"events?{wanted}", f"events?{wanted}&format=turtle", f"series?{wanted}&part=T":
        assert "77.5" in node.get(f"/api/v1/{path}").text
        assert "77.5" not in cook.get(f"/api/v1/{path}").text
    assert "does not belong" in refusal(soap(
        node.new_token("other", "--subscribe", "#"), "unsubscribeFromClass",
        eventClass="TemperatureEvent", endpoint=pager.url))


def test_a_subscription_that_could_get_nothing_is_refused(plain, new_receiver):
    cook, url = plain.new_token("cook", "--subscribe", "fridge/+"), new_receiver().url
    for topic in "payroll/#", "fridge/1/door", "$node/#":
        assert topic in refusal(cook.request("POST", "/api/v1/subscriptions",
                                             {"topic": topic, "url": url}))
        assert cook.request("GET", f"/api/v1/stream?topic={topic.replace('#', 'a')}").status == 403
    for pattern in "payroll/.*", "payroll":
        assert pattern in refusal(soap(cook, "subscribe", pattern, url))
    assert plain.subscriptions() == []


def test_to_subscribe_is_not_to_read_the_past(plain):
    plain.publish({"topic": "a", "n": 1})
    [first] = plain.history()
    live = plain.new_token("live", "--subscribe", "a")
    both = plain.new_token("both", "--subscribe", "a", "--history", "a")
    plain.publish([{"topic": "a", "n": 2}, {"topic": "a", "n": 3}])
    for reply in (live.request("GET", "/api/v1/stream?from=start"),
                  live.request("GET", "/api/v1/stream?from=2020-01-01T00:00:00Z"),
                  live.request("GET", "/api/v1/stream", headers={"Last-Event-ID": "0"}),
                  live.request("GET", "/api/v1/stream", headers={"Last-Event-ID": "other.a.1"}),
                  live.request("POST", "/api/v1/subscriptions",
                               {"topic": "a", "name": "n", "from": "start"})):
        assert '"history"' in refusal(reply)
    with stream(live, **{"Last-Event-ID": plain.history()[1]["id"]}) as resumed:
        assert next_event(resumed)["parts"] == {"n": 3}
    with stream(both, "from=start") as replayed:
        assert next_event(replayed) == first


def test_a_subscription_is_its_owner_s(plain, new_receiver):
    owner, other = (plain.new_token(name, "--subscribe", "#") for name in ("owner", "other"))
    watcher, url = plain.new_token("watcher", "--monitor"), new_receiver().url
    wanted = {"topic": "#", "name": "n"}
    made = owner.request("POST", "/api/v1/subscriptions", wanted).json()["id"]
    assert hydra.em(owner, "subscribe", "a", url, 3)
    plain.publish({"topic": "a"})
    path, event = f"/api/v1/subscriptions/{made}", {"event": plain.history()[0]["id"]}
    for request in [("GET", path), ("DELETE", path), ("PATCH", path, {"max_age": "1ms"}),
                    ("POST", f"{path}/retry"), ("POST", f"{path}/skip"),
                    ("POST", f"{path}/ack", event), ("GET", f"/api/v1/stream?subscription={made}"),
                    ("POST", "/api/v1/subscriptions", {**wanted, "max_age": "1ms"})]:
        assert other.request(*request).status == 403, request
    for call in ("subscribe", "a", url), ("unsubscribe", "a", url), ("clearSubscriptions", url):
        assert "does not belong to token:other" in refusal(soap(other, *call))
    assert hydra.em(other, "setPriority", "a", 7) is False
    assert other.subscriptions() == [] and not hydra.em(other, "getSubscriptions")
    for client in owner, watcher, plain:
        assert [(each["owner"], each["priority"], each["backlog"])
                for each in client.subscriptions()] == [("token:owner", 10, 1),
                                                        ("token:owner", 3, 1)]
    assert owner.request("POST", f"{path}/ack", event).status == 204
    assert hydra.em(owner, "setPriority", "a", 7) and hydra.em(owner, "unsubscribe", "a", url)
    assert plain.request("DELETE", path).status == 204 and plain.subscriptions() == []


def test_an_ale_spec_is_for_those_who_may_hear_its_readers(start_node, new_receiver):
    node = start_node("--ale-reader", "dock=rfid/dock", "--ale-reader", "vault=rfid/vault").guard()
    dock, mate = (node.new_token(name, "--subscribe", "rfid/dock") for name in ("dock", "mate"))
    receiver, vault = new_receiver().start(), ale.spec(ale.ON_DATA, readers=["dock", "vault"])

    def refused(client, operation, name, more=""):
        body = ale.envelope(operation, f"<specName>{name}</specName>{more}")
        cause = refusal(client.request("POST", ale.PATH, body, XML))
        assert cause.startswith("SecurityException")
        return cause

    uri = f"<notificationURI>{receiver.url}</notificationURI>"
    ale.call(node, "Define", "vault", spec=vault)
    for call in [("Define", "mine", vault), ("Immediate", "", vault), ("Poll", "vault"),
                 ("GetECSpec", "vault"), ("Undefine", "vault"), ("Subscribe", "vault", uri)]:
        assert "rfid/vault" in refused(dock, *call)
    ale.call(dock, "Define", "dock", spec=ale.spec(ale.ON_DATA))
    ale.call(dock, "Subscribe", "dock", receiver.url)
    for call in ("Unsubscribe", "dock", uri), ("Undefine", "dock"):
        assert "does not belong" in refused(mate, *call)
    assert [len(ale.call(each, "GetSubscribers", "dock")) for each in (dock, mate)] == [1, 0]
    node.publish(ale.reads(7))
    assert ale.serials(wait_until(lambda: ale.received(receiver))[0]) == {"CURRENT": [7]}
    node.command("token", "revoke", "dock")
    assert len(ale.call(node, "GetSubscribers", "dock")) == 0
