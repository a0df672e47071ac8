"""The ALE service, with no outside material. Most cycles end on an event, so load cannot move a
read from one cycle into another."""
import resource
import signal
import socket
import time
from datetime import datetime, timezone

import pytest
import zeep

import hydra
from ale_client import (ON_DATA, ON_STOP, PATH, Fault, call, duration, envelope, in_background,
                        reads, received, report, serials, spec, tag)
from harness import PATIENCE, wait_until

STOP = [{"topic": "stop"}]
ALL_SETS = "".join(report(name, 'reportIfEmpty="true"')
                   for name in ("CURRENT", "ADDITIONS", "DELETIONS"))


class Watcher:
    """Defines a spec, subscribes to it, and takes its reports one by one."""

    def __init__(self, node, receiver, definition, name="s"):
        self.node, self.receiver, self.seen = node, receiver, []
        call(node, "Define", name, spec=definition)
        call(node, "Subscribe", name, receiver.url)

    def _unseen(self):
        """A restart may repeat a delivery."""
        return [i for i, request in enumerate(list(self.receiver.accepted))
                if request.body not in self.seen]

    def next(self):
        index = wait_until(self._unseen, "a report")[0]
        self.seen.append(self.receiver.accepted[index].body)
        return received(self.receiver)[index]

    def cycle(self, *serials_read):
        """Gives CURRENT, ADDITIONS and DELETIONS of a cycle that ends on the topic `stop`."""
        self.node.publish(reads(*serials_read) + STOP)
        return tuple(serials(self.next()).values())


@pytest.fixture
def watch(new_receiver):
    return lambda node, *args: Watcher(node, new_receiver().start(), *args)


def test_the_status_counts_cycles_and_events_with_no_tag(node, watch):
    watcher = watch(node, spec(ON_STOP))
    node.publish({"topic": "rfid/dock", "battery": 3})
    assert watcher.cycle(1) == ([1],)
    status = node.status()
    assert [status[f"ale_{name}"] for name in ("specs", "cycles", "unreadable_events")] == [1, 1, 1]


def keep_publishing(node, events, future):
    """A client cannot tell when its call has begun to wait."""
    wait_until(lambda: node.publish(events) and future.done(), "the call's answer")
    return future.result()


def test_zeep_calls_every_operation_through_the_served_wsdl(node, new_receiver):
    transport = zeep.Transport()
    transport.session.trust_env = False
    service = zeep.Client(f"{node.url}{PATH}?wsdl", transport=transport).service
    definition = {
        "logicalReaders": {"logicalReader": ["dock"]}, "includeSpecInReports": True,
        "boundarySpec": {"extension": {"whenDataAvailable": True}},
        "reportSpecs": {"reportSpec": [{
            "reportName": "r", "reportSet": {"set": "CURRENT"},
            "groupSpec": {"pattern": ["urn:epc:pat:sgtin-96:*.X.*.*"]},
            "output": {"includeTag": True, "includeCount": True},
            "extension": {"statProfileNames": {"statProfileName": ["TagTimestamps"]}}}]}}
    url = new_receiver().url
    assert service.getStandardVersion() == "1.1"
    assert service.getVendorVersion().startswith("urn:ebbtide:ale:")
    service.define("s", definition)
    assert service.getECSpecNames() == ["s"]
    assert service.getECSpec("s").boundarySpec.extension.whenDataAvailable is True
    service.subscribe("s", url)
    assert service.getSubscribers("s") == [url]
    service.unsubscribe("s", url)
    assert not service.getSubscribers("s")

    read = [{**reads(7)[0], "time": "2026-03-01T10:00:00Z"}]
    for name, operation, argument in [("s", service.poll, "s"),
                                      ("", service.immediate, definition)]:
        reports = keep_publishing(node, read, in_background(operation, argument))
        assert (reports.specName, reports.terminationCondition) == (name, "DATA_AVAILABLE")
        assert reports.ECSpec.logicalReaders.logicalReader == ["dock"]
        [group] = reports.reports.report[0].group
        [member] = group.groupList.member
        assert (group.groupName, group.groupCount.count) == (
            "urn:epc:pat:sgtin-96:*.0614141.*.*", 1)
        assert member.tag == "urn:epc:tag:sgtin-96:3.0614141.812345.7"
        assert member.extension.stats.stat[0].firstSightingTime == datetime(
            2026, 3, 1, 10, tzinfo=timezone.utc)
    assert [event["topic"] for event in node.history("$ale/%23")] == ["$ale/s", "$ale"]

    service.undefine("s")
    with pytest.raises(zeep.exceptions.Fault, match="NoSuchNameException"):
        service.poll("s")


def test_each_refusal_is_the_exception_that_the_standard_names(node, new_receiver):
    url, other, good = new_receiver().url, new_receiver().url, spec(ON_DATA)
    call(node, "Define", "s", spec=good)
    call(node, "Subscribe", "s", url)
    for exception, *arguments in [
            ("DuplicateName", "Define", "s", None, good),
            ("ECSpecValidation", "Define", "t", None, spec("")),
            ("ECSpecValidation", "Define", "t"),
            ("ECSpecValidation", "Immediate", None, None, spec("")),
            ("Implementation", "Define", "", None, good),
            ("Implementation", "Define", "n" * 257, None, good),
            *[("NoSuchName", name, "t") for name in
              ("Undefine", "GetECSpec", "Poll", "GetSubscribers")],
            ("NoSuchName", "Subscribe", "t", url), ("NoSuchName", "Unsubscribe", "t", url),
            ("DuplicateSubscription", "Subscribe", "s", url),
            ("NoSuchSubscriber", "Unsubscribe", "s", other),
            *[("InvalidURI", name, "s", bad) for name in ("Subscribe", "Unsubscribe")
              for bad in (None, "no uri", "ftp" + url[4:], url + "x" * 3000)],
            ("Implementation", "Defne")]:
        with pytest.raises(Fault, match=f"^{exception}Exception: ."):
            call(node, *arguments)
    assert [name.text for name in call(node, "GetECSpecNames")] == ["s"]
    assert [uri.text for uri in call(node, "GetSubscribers", "s")] == [url]


def test_a_subscriber_gets_the_three_sets_of_each_cycle(node, watch):
    node.publish(reads(9))  # Before anyone asked.
    watcher = watch(node, spec(ON_STOP, ALL_SETS))
    assert watcher.cycle(1, 2, 1) == ([1, 2], [1, 2], [])
    assert watcher.cycle(2, 3) == ([2, 3], [3], [1])
    assert watcher.cycle() == ([], [], [2, 3])
    first = watcher.receiver.accepted[0]
    assert first.headers["Content-Type"].startswith("text/xml")
    assert node.history("$ale/s")[0]["parts"]["document"] == first.text


def test_cycles_end_by_the_clock(node):
    empty = report(options='reportIfEmpty="true"')
    for boundary, condition in [
            (duration(30), "DURATION"),
            ('<stableSetInterval unit="MS">30</stableSetInterval>', "STABLE_SET"),
            ("<stopTrigger>urn:epcglobal:ale:trigger:rtc:50.0</stopTrigger>", "TRIGGER")]:
        reports = call(node, "Immediate", spec=spec(boundary, empty))
        assert reports.get("terminationCondition") == condition
        assert serials(reports) == {"CURRENT": []}
    assert serials(call(node, "Immediate", spec=spec(duration(1)))) == {}


def test_events_start_and_stop_a_cycle_within_one_batch(node, watch):
    start = "<startTrigger>urn:ebbtide:trigger:topic:door/+/open</startTrigger>"
    watcher = watch(node, spec(start + ON_STOP))
    opened = [{"topic": "door/1/open"}]
    node.publish(reads(1) + opened + reads(2) + STOP + reads(3) + opened + reads(4) + STOP)
    assert [serials(watcher.next()) for _ in range(2)] == [{"CURRENT": [2]}, {"CURRENT": [4]}]


def test_reads_come_in_any_usual_shape(node, watch):
    watcher = watch(node, spec(ON_STOP))
    node.publish([{"topic": "dock", **parts} for parts in [
        {"EPC": tag(1).lower()}, {"TagValue": "urn:epc:tag:sgtin-96:3.0614141.812345.2"},
        {"epc": "urn:epc:id:sgtin:0614141.812345.3"}, {"data": {"idHex": tag(4)}},
        {"epc": "none"}, {"reads": [{"epc": tag(5), "tid": tag(99)}]}, {"epcs": [tag(6), tag(7)]}]])
    hydra.em(node, "publish", "dock/antenna/1", {"TagValue": tag(8)})
    assert watcher.cycle() == ([1, 2, 3, 4, 5, 6, 7, 8],)


def test_with_no_reader_configured_a_name_stands_for_topics(node, watch):
    watcher = watch(node, spec(ON_STOP, readers=["dock", "site/+/gate"]))
    topics = ["dock", "dock/1", "rfid/dock", "rfid/dock/1", "site/a/gate", "docks", "a/b/dock"]
    node.publish([read for n, topic in enumerate(topics) for read in reads(n, topic=topic)])
    assert watcher.cycle() == ([0, 1, 2, 3, 4],)
    for name, reason in [("a#b", "not configured"), ("n" * 1021, "too long")]:
        with pytest.raises(Fault, match=f"ECSpecValidationException.*{reason}"):
            call(node, "Define", "t", spec=spec(ON_STOP, readers=[name]))


def test_configured_readers_are_the_only_ones(start_node, watch):
    node = start_node("--ale-reader", "dock=a/#", "--ale-reader", "dock=b", "--ale-reader", "x=c")
    watcher = watch(node, spec(ON_STOP))
    node.publish([read for n, topic in enumerate(["a/1", "b", "c", "dock"])
                  for read in reads(n, topic=topic)])
    assert watcher.cycle() == ([0, 1],)
    with pytest.raises(Fault, match='ECSpecValidationException.*"dok" is unknown.*"dock"'):
        call(node, "Immediate", spec=spec(ON_STOP, readers=["dock", "dok"]))


def test_a_name_is_only_text(node, watch):
    names = ["#", "+", "a/b", "a%2Fb", "<&\"'>\n€"]
    watchers = [watch(node, spec(ON_STOP), name) for name in names]
    for serial in (1, 2):
        node.publish(reads(serial) + STOP)
    for name, watcher in zip(names, watchers):
        assert [watcher.next().get("specName") for _ in range(2)] == [name, name]
    assert [name.text for name in call(node, "GetECSpecNames")] == names


def test_reports_wait_for_a_subscriber_that_is_away_across_a_crash(node, new_receiver):
    watcher = Watcher(node, new_receiver(), spec(ON_STOP))
    node.publish(reads(1) + STOP + reads(2) + STOP)
    wait_until(lambda: len(node.history("$ale/s")) == 2)
    node.kill()
    node.start()
    watcher.receiver.start()
    assert [serials(watcher.next())["CURRENT"] for _ in range(2)] == [[1], [2]]
    assert watcher.cycle(3) == ([3],)


@pytest.mark.parametrize("halt", ["kill", "stop"])
def test_a_restart_in_mid_cycle_loses_no_read_and_invents_no_change(node, watch, halt):
    watcher = watch(node, spec(ON_STOP, ALL_SETS))
    assert watcher.cycle(1, 2, 3) == ([1, 2, 3], [1, 2, 3], [])
    node.publish(reads(4))
    getattr(node, halt)()
    node.start()
    node.publish(reads(1) + STOP)
    reports = watcher.next()
    assert serials(reports) == {"CURRENT": [1, 4], "ADDITIONS": [4], "DELETIONS": []}
    assert reports.get("{urn:ebbtide:ale}incomplete") == "true"
    current, additions, deletions = watcher.cycle(2, 3, 4)
    assert (current, additions, deletions) == ([2, 3, 4], [], [1])


def test_a_restart_recalls_only_what_an_active_cycle_had_not_reported(node, watch):
    start = "<startTrigger>urn:ebbtide:trigger:topic:go</startTrigger>"
    watcher = watch(node, spec(start + ON_STOP))
    go, others = [{"topic": "go"}], [{"topic": "other"}] * 11000
    node.publish(go)
    assert watcher.cycle(1) == ([1],)
    node.publish(reads(2))
    node.kill()
    node.start()
    node.publish(go + others)
    node.publish(others)
    wait_until(lambda: node.sql("SELECT after > 22000 FROM ale_progress") == [(1,)])
    node.publish(reads(3))
    node.publish(others)
    node.kill()
    node.start()
    node.publish(go)
    assert watcher.cycle(4) == ([3, 4],)


def test_a_full_disk_delays_reports_and_invents_no_deletions(node, watch):
    """The cycles end by the clock, since no event can be stored meanwhile."""
    def limit_file_size(size):
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    timed = watch(node, spec(duration(20), ALL_SETS, readers=["gate"]), "timed")
    watcher = watch(node, spec(ON_STOP, ALL_SETS))
    assert watcher.cycle(1) == ([1], [1], [])
    limit_file_size(4096)
    wait_until(lambda: node.request("POST", "/api/v1/events", reads(1)).status == 507)
    unstored = call(node, "Poll", "timed").get("date")
    limit_file_size(resource.RLIM_INFINITY)
    wait_until(lambda: unstored in [reports.get("date") for reports in received(timed.receiver)])
    assert watcher.cycle(2) == ([2], [2], [])


def test_a_node_that_was_held_invents_no_deletions(node, watch):
    watcher = watch(node, spec(ON_STOP, ALL_SETS))
    assert watcher.cycle(1) == ([1], [1], [])
    node.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    node.process.send_signal(signal.SIGCONT)
    assert watcher.cycle() == ([], [], [])


def test_the_cycle_before_is_forgotten_with_the_last_subscriber(node, watch):
    watcher = watch(node, spec(ON_STOP, ALL_SETS))
    assert watcher.cycle(1) == ([1], [1], [])
    node.publish(reads(2))
    call(node, "Unsubscribe", "s", watcher.receiver.url)
    node.publish(reads(3))
    call(node, "Subscribe", "s", watcher.receiver.url)
    node.kill()
    node.start()
    assert watcher.cycle(1) == ([1], [1], [])
    assert [event["parts"]["termination"] for event in node.history("$ale/s")] == [
        "TRIGGER", "UNREQUEST", "TRIGGER"]


def test_an_operator_can_end_a_subscription(node, watch):
    watch(node, spec(ON_STOP, ALL_SETS))
    [subscription] = node.subscriptions()
    assert node.request("DELETE", f"/api/v1/subscriptions/{subscription['id']}").status == 204
    [event] = wait_until(lambda: node.history("$ale/s"))
    assert event["parts"]["termination"] == "UNREQUEST"
    assert len(call(node, "GetSubscribers", "s")) == 0


def send_poll(node, cleanup, name="s"):
    """Gives the connection of a poll that is waiting."""
    body = envelope("Poll", f"<specName>{name}</specName>")
    connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", node.port), PATIENCE))
    head = f"POST {PATH} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    connection.sendall((head + body).encode())
    call(node, "GetStandardVersion")  # The node reads connections in the order that they came.
    return connection


def answer(connection):
    with connection.makefile() as reply:
        return reply.read()


def test_undefine_answers_the_waiting_polls_and_ends_the_subscriptions(node, watch, cleanup):
    watch(node, spec(ON_STOP))
    polls = [send_poll(node, cleanup) for _ in range(2)]
    node.publish(reads(5))
    call(node, "Undefine", "s")
    for text in map(answer, polls):
        assert 'terminationCondition="UNDEFINE"' in text and "812345.5<" in text
    assert node.subscriptions() == []


def test_waiting_calls_are_bounded_and_a_client_that_goes_frees_its_place(node, cleanup):
    call(node, "Define", "s", spec=spec(ON_STOP, ALL_SETS))
    polls = [send_poll(node, cleanup) for _ in range(256)]
    with pytest.raises(Fault, match="ImplementationException.*limit of 256"):
        call(node, "Immediate", spec=spec(duration(1)))
    for poll in polls:
        poll.close()
    [event] = wait_until(lambda: node.history("$ale/s"))
    assert event["parts"]["termination"] == "UNREQUEST"
    assert call(node, "Immediate", spec=spec(duration(1))).get("totalMilliseconds") == "1"


def test_a_stop_answers_a_waiting_poll(node, cleanup):
    call(node, "Define", "s", spec=spec(ON_STOP))
    poll = send_poll(node, cleanup)
    node.stop()
    assert "ImplementationException: the node is stopping" in answer(poll)


def test_reports_too_large_for_an_event_come_in_pieces_but_a_poll_whole(node, watch, cleanup):
    everything = 'includeEPC="1" includeTag="1" includeRawHex="1" includeRawDecimal="1"'
    watcher = watch(node, spec(ON_STOP, report(output=everything)))
    poll = send_poll(node, cleanup)
    node.publish(reads(*range(10000)) + STOP)
    assert answer(poll).count("<member>") == 10000
    pieces = [watcher.next()]
    while pieces[-1].get("{urn:ebbtide:ale}continued"):
        pieces.append(watcher.next())
    assert [n for piece in pieces for n in serials(piece)["CURRENT"]] == list(range(10000))
    assert len(pieces) > 1 and max(map(len, watcher.seen)) < 1024 * 1024
