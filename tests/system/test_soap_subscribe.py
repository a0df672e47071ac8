"""Subscribing by SOAP, and finding the form of notify that a subscriber takes."""
import pytest

import hydra
from harness import wait_until
from hydra import EM_NAMESPACE, EM_PATH, Fault, em, envelope, nm, notifications, post, request

DOTNET = "Mozilla/4.0 (compatible; MSIE 6.0; MS Web Services Client Protocol 4.0.30319.42000)"
OWN_NAMESPACE = "http://eventmanager.IoT.eu.com"
N = f"{{{EM_NAMESPACE}}}"
HYDRA_BODY = [f"{{{OWN_NAMESPACE}}}notify", "topic", "event", "parts", "key", "value"]

# In the order of probing: the SOAPAction, and the first elements of the body.
FORMS = [
    (f'"{EM_NAMESPACE}/EventSubscriber/notify"',
     [N + name for name in ("notify", "topic", "parts", "Part", "key", "value")]),
    ('"notify"', HYDRA_BODY),
    ('""', HYDRA_BODY),
    ('""', [f"{{{EM_NAMESPACE}/}}notify", "arg0", "arg1", "key", "value", "arg1"]),
]


def form_of(notify):
    names = [element.tag for element in hydra.body_of(notify.body).iter()]
    return FORMS.index((notify.headers["SOAPAction"], names[:6]))


def topics_once(receiver, count):
    wait_until(lambda: len(receiver.accepted) >= count, f"{count} notifications")
    return [notification.topic for notification in notifications(receiver)]


def listed(node):
    return [(item["topic"], item["URL"] or item["HID"]) for item in em(node, "getSubscriptions")]


@pytest.mark.parametrize("form", range(len(FORMS)))
def test_a_strict_subscribers_form_is_found_and_remembered(node, new_receiver, form):
    receiver = new_receiver(
        lambda notify: hydra.NOTIFIED if form_of(notify) == form else hydra.fault("no such action"))
    post(node, EM_PATH, request("subscribe", "t.", receiver.start().url, namespace=OWN_NAMESPACE))
    em(node, "publish", "t1", {"k": "°<\r"})
    em(node, "publish", "t2", {"k": None})
    topics_once(receiver, 2)
    node.stop()
    em(node.start(), "publish", "t3", {"k": ""})
    wait_until(lambda: notifications(receiver)[-1].topic == "t3")
    forms = list(map(form_of, receiver.requests))
    assert forms == [*range(form)] + [form] * len(receiver.accepted)
    assert {n.id: (n.parts["k"], n.parts["ebbtide.time"]) for n in notifications(receiver)} == {
        event["id"]: (event["parts"]["k"], event["time"]) for event in node.history()}


def test_a_200_that_is_no_notify_response_is_a_failure(node, new_receiver):
    answers = [(200, b"Unknown HID"), (200, envelope("<SendDataResponse/>"))]
    receiver = new_receiver(lambda notify: answers.pop(0) if answers else hydra.NOTIFIED).start()
    em(node, "subscribe", ".*", receiver.url)
    em(node, "publish", "first")
    em(node, "publish", "second")
    wait_until(lambda: em(node, "triggerRetryQueue") and len(receiver.accepted) >= 4)
    assert topics_once(receiver, 4) == ["first", "first", "first", "second"]
    assert set(map(form_of, receiver.requests)) == {0}  # Only a fault moves on to the next form.


def test_a_pattern_matches_the_whole_topic_once_per_subscription(node, new_receiver):
    receiver = new_receiver(hydra.subscriber).start()
    for pattern in "EVENT/.*", "EVENT/.*", ".*/end":
        assert em(node, "subscribe", pattern, receiver.url)
    for topic in "xEVENT/a", "event/a", "EVENT/a", "a/end/b", "EVENT/end":
        em(node, "publish", topic)
    assert sorted(topics_once(receiver, 3)) == ["EVENT/a", "EVENT/end", "EVENT/end"]
    assert listed(node) == [("EVENT/.*", receiver.url), (".*/end", receiver.url)]


def test_results_are_hydras(node, new_receiver):
    url = new_receiver().url
    for expected, *call in [
            (False, "subscribe", "t", "no URL"),
            (False, "subscribe", "t", "file:///a"),
            (False, "unsubscribe", "t", "no URL"),
            (False, "clearSubscriptions", "no URL"),
            (False, "subscribeWithHID", "t", "no HID"),
            (False, "unsubscribeWithHID", "t", "0.0.0.7"),
            (False, "setPriority", "t", 5),
            (True, "unsubscribe", "t", url),
            (True, "clearSubscriptions", url),
            (True, "clearSubscriptionsWithHID", "0.0.0.7"),
            (True, "subscribe", "t", url),
            (False, "setPriority", "t", 0),
            (False, "setPriority", ".", 5),
            (True, "setPriority", "t", 5)]:
        assert em(node, *call) is expected, call
    assert listed(node) == [("t", url)]


def test_removal_hits_only_its_subscriber(node, new_receiver):
    url, other = new_receiver().url, new_receiver().url
    node.subscribe("a", url)  # A webhook, which SOAP neither lists nor removes.
    for topic in "a", "b", "c":
        em(node, "subscribe", topic, url)
        em(node, "subscribeWithHID", topic, " 00.0.0.+7")
    em(node, "subscribe", "a", other)
    em(node, "unsubscribe", "a", url)
    em(node, "unsubscribe", "b", "0.0.0.7")
    assert em(node, "unsubscribeWithHID", "c", "0.0.0.07")
    assert listed(node) == [("a", "0.0.0.7"), ("b", url), ("c", url), ("a", other)]
    em(node, "clearSubscriptions", url)
    em(node, "clearSubscriptionsWithHID", "0.0.0.7")
    assert listed(node) == [("a", other)]
    assert len(node.subscriptions()) == 2


def test_a_bad_pattern_is_a_fault(node, new_receiver):
    url = new_receiver().url
    for pattern, cause in [("a(", "parenthesis"), ("(a+)+b", "backtrack"), ("", "empty")]:
        with pytest.raises(Fault, match=cause):
            em(node, "subscribe", pattern, url)
    assert listed(node) == []


def test_the_list_takes_each_clients_shape(node):
    em(node, "subscribeWithDescription", "t", "lamp", 3)

    def fields(path, agent):
        return hydra.value_of(post(node, path, request("getSubscriptions"), "getSubscriptions",
                                   agent)[0])[0]

    for agent in DOTNET, "":
        dotnet = fields("/Service", agent)
        assert (dotnet["Topic"], dotnet["topic"], dotnet["Description"], dotnet["Priority"]) == (
            "t", "t", "lamp", "3")
    assert fields("/Service", "other")["priority"] == "3"
    assert list(fields(EM_PATH, "other")) == ["date", "topic", "URL", "HID"]


def test_a_description_follows_its_newest_hid(node, new_receiver):
    old, new = (new_receiver(hydra.subscriber).start() for _ in range(2))
    em(node, "subscribeWithDescription", ".*", "lamp", 1)
    em(node, "publish", "before anyone registered")
    nm(node, "createHIDwDesc", "lamp", old.url)
    em(node, "triggerRetryQueue")
    assert topics_once(old, 1) == ["before anyone registered"]
    nm(node, "createHIDwDesc", "lamp", new.url)
    em(node, "publish", "after")
    assert topics_once(new, 1) == ["after"]
    em(node, "unsubscribeWithDescription", ".*", "lamp")
    assert listed(node) == []


def test_hids_and_subscriptions_survive_a_kill(node, new_receiver):
    receiver = new_receiver(hydra.subscriber)
    hid = nm(node, "createHIDwDesc", "subscriber", receiver.url)
    em(node, "subscribeWithHID", ".*", hid)
    em(node, "publish", "before")
    node.kill()
    receiver.start()
    em(node.start(), "publish", "after")
    assert topics_once(receiver, 2) == ["before", "after"]
    assert nm(node, "getHIDsbyDescription", "subscriber") == [hid]


def test_subscriptions_follow_their_hid_and_end_with_it(node, new_receiver):
    receiver = new_receiver(hydra.subscriber).start()
    hid, other = (nm(node, "createHIDwDesc", "a", new_receiver().url) for _ in range(2))
    em(node, "subscribeWithHID", "t", hid)
    em(node, "subscribeWithHID", "other", other)
    em(node, "publish", "t")
    renewed = nm(node, "renewHID", 5, 1, hid)
    assert nm(node, "renewHIDEndpoint", None, renewed, receiver.url)
    em(node, "triggerRetryQueue")
    assert topics_once(receiver, 1) == ["t"]
    nm(node, "removeHID", "0" + renewed)
    assert listed(node) == [("other", other)]
    nm(node, "removeAllHID")
    assert listed(node) == []
