"""The limits of ALE's cycles and reports. Those of a spec are in test_limits.py."""
import json
import resource
from contextlib import closing

import ale_client as ale
import pytest
from capped import KIB, MIB, caps, many
from harness import wait_until

COUNT = ale.report(output='includeCount="true"')


@pytest.fixture
def node(start_node):
    return start_node(wrapper=caps())


def read_tags(node, count):
    for first in range(0, count, 25_000):
        tags = [ale.tag(serial) for serial in range(first, min(first + 25_000, count))]
        node.publish({"topic": "rfid/dock", "epcs": tags})


def watch(node, dead_address, name, reports):
    ale.call(node, "Define", name, spec=ale.spec(ale.ON_STOP, reports))
    ale.call(node, "Subscribe", name, f"http://{dead_address}/")


def end_cycles(node, *names):
    """Gives the last event of each spec's reports."""
    node.publish({"topic": "stop"})
    return [json.loads(wait_until(lambda: node.sql(
        "SELECT parts FROM events WHERE topic = ? AND NOT parts ->> 'continued'",
        f"$ale/{name}"))[0][0]) for name in names]


@pytest.mark.parametrize("specs, tags, dropped", [
    (1, 200_000, 0), (1, 300_000, 100_000), (4, 125_000, 0), (4, 200_000, 300_000)])
def test_reads_of_further_tags_are_dropped_and_counted(node, dead_address, specs, tags, dropped):
    names = [f"s{number}" for number in range(specs)]
    for name in names:
        watch(node, dead_address, name, COUNT)
    read_tags(node, tags)
    for last in end_cycles(node, *names):
        assert last["incomplete"] or not dropped  # A stall may flag a whole one too.
        assert f"<count>{tags - dropped // specs}</count>" in last["document"]
    assert node.status()["ale_dropped_reads"] == dropped


def member_reports(count):
    """Each has about 0.97 MiB for 10,000 tags."""
    return many('<reportSpec reportName="r#"><reportSet set="CURRENT"/>'
                '<output includeRawDecimal="true"/></reportSpec>', count)


@pytest.mark.parametrize("reports, tags, is_cut", [(32, 10_000, False), (64, 30_000, True)])
def test_members_past_a_cycles_limit_are_dropped_and_counted(node, dead_address, reports, tags,
                                                             is_cut):
    watch(node, dead_address, "s", member_reports(reports))
    read_tags(node, tags)
    [last] = end_cycles(node, "s")
    documents = [text for text, in node.sql(
        "SELECT parts ->> 'document' FROM events WHERE topic = '$ale/s'")]
    assert last["incomplete"] or not is_cut
    assert 26 * MIB < sum(map(len, documents)) < 33 * MIB
    members = sum(text.count("<member>") for text in documents)
    assert members + node.status()["ale_dropped_members"] == reports * tags
    assert (members < reports * tags) == is_cut


def test_the_answers_to_one_cycle_share_a_limit(start_node, cleanup):
    node = start_node(wrapper=caps(mib=1024))
    ale.call(node, "Define", "s", spec=ale.spec(ale.ON_STOP, member_reports(4)))
    polls = [cleanup.enter_context(closing(node.connect())) for _ in range(128)]
    for poll in polls:
        poll.request("POST", ale.PATH, ale.envelope("Poll", "<specName>s</specName>"))
    wait_until(lambda: node.status()["ale_waiting_calls"] == len(polls))
    read_tags(node, 10_000)
    node.publish({"topic": "stop"})
    answers = [poll.getresponse().read() for poll in (polls[0], polls[-1])]
    assert answers[0] == answers[1] and abs(len(answers[0]) - 256 * MIB / len(polls)) < 4 * KIB
    assert answers[0].count(b"<member>") + node.status()["ale_dropped_members"] == 40_000


def test_reports_that_the_log_refuses_wait_up_to_a_limit(node, dead_address):
    """Each report holds the spec, and so has about 120 KiB."""
    def limit_file_size(size):
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    spec = ale.spec(ale.duration(1), ale.report(options='reportIfEmpty="true"'),
                    [f"{i:0969}" for i in range(120)])
    ale.call(node, "Define", "s", spec=spec.replace("<spec>", '<spec includeSpecInReports="1">'))
    ale.call(node, "Subscribe", "s", f"http://{dead_address}/")
    limit_file_size(4096)
    wait_until(lambda: node.status()["ale_dropped_cycles"] > 0, "the limit")
    [(before,)] = node.sql("SELECT count(*) FROM events WHERE topic = '$ale/s'")
    status = node.status()
    waiting = status["ale_cycles"] - status["ale_dropped_cycles"] - before
    assert 24 * MIB < waiting * len(spec) < 48 * MIB
    limit_file_size(resource.RLIM_INFINITY)
    wait_until(lambda: node.sql("SELECT count(*) >= ? FROM events WHERE topic = '$ale/s'",
                                before + waiting) == [(1,)], "the reports that waited")
