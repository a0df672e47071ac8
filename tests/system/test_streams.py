"""Server-sent events, and `ebbtide sub` on top of them."""
import http.client
import json
import select
import shutil
import signal
import subprocess
from contextlib import closing

import pytest
from harness import PATIENCE, PROGRAM, SANITIZER_REPORT, json_lines, wait_until
from preloads import SystemClock, preloading


def open_stream(node, cleanup, query, headers=None):
    """Yields (id, event) pairs."""
    connection = cleanup.enter_context(
        closing(http.client.HTTPConnection("127.0.0.1", node.port, PATIENCE)))
    connection.request("GET", f"/api/v1/stream?{query}", headers=headers or {})
    reply = cleanup.enter_context(connection.getresponse())
    assert (reply.status, reply.headers["Content-Type"]) == (200, "text/event-stream")

    def events():
        for line in reply:
            if line.startswith(b"id: "):
                yield line[4:].decode().strip(), json.loads(reply.readline()[len("data: "):])

    return events()


def publish(node, numbers):
    node.publish([{"topic": "a", "n": n, "text": "two\n\nlines"} for n in numbers])


def sub(node, *args, **options):
    done = node.command("sub", "a", "--json", *args, **options)
    return [event["parts"]["n"] for event in json_lines(done.stdout)]


def test_a_stream_starts_now_and_resumes_from_the_last_event_id(node, cleanup):
    publish(node, [0])
    stream = open_stream(node, cleanup, "topic=a")
    node.publish({"topic": "b"})
    publish(node, [1, 2, 3])
    last_id, event = next(stream)
    assert event == node.history("a")[1] and last_id == event["id"]
    node.kill()
    publish(node.start(), [4])
    stream = open_stream(node, cleanup, "topic=a", {"Last-Event-ID": last_id})
    assert [next(stream)[1]["parts"]["n"] for _ in range(3)] == [2, 3, 4]


def test_a_client_of_a_wiped_node_gets_its_new_log_from_the_start(node, cleanup):
    publish(node, range(3))
    old_ids = [event["id"] for event in node.history()]
    node.stop()
    shutil.rmtree(node.data)
    publish(node.start(), range(3))
    stream = open_stream(node, cleanup, "", {"Last-Event-ID": old_ids[-1]})
    assert not {next(stream)[0] for _ in range(3)} & set(old_ids)


def test_a_position_beyond_the_log_is_of_a_wiped_one(node, cleanup):
    """A client that has had no event yet knows only where its stream began."""
    publish(node, range(3))
    at_the_end, beyond = (open_stream(node, cleanup, "", {"Last-Event-ID": position})
                          for position in ("3", "4"))
    publish(node, [3, 4])
    assert (next(at_the_end)[1]["parts"]["n"], next(beyond)[1]["parts"]["n"]) == (3, 0)


def test_a_stream_that_is_not_read_holds_up_nobody_and_misses_nothing(node, cleanup):
    stalled = open_stream(node, cleanup, "topic=a")
    node.publish([{"topic": "a", "n": n, "pad": "x" * 2000} for n in range(6000)])
    assert sub(node, "--from", "start", "--count", 6000) == list(range(6000))
    assert [next(stalled)[1]["parts"]["n"] for _ in range(6000)] == list(range(6000))


def test_a_name_resumes_exactly_where_it_stopped(node):
    publish(node, range(10))
    assert sub(node, "--name", "shift", "--from", "start", "--count", 3) == [0, 1, 2]
    node.kill()
    node.start()
    [reader] = node.subscriptions()
    assert (reader["name"], reader["delivered"], reader["backlog"]) == ("shift", 3, 7)
    assert sub(node, "--name", "shift", "--from", "start", "--count", 7) == list(range(3, 10))
    publish(node, [10])
    assert sub(node, "--name", "shift", "--count", 1) == [10]
    assert "already reads" in node.command("sub", "b", "--name", "shift", status=1).stderr


@pytest.mark.parametrize("fill", [0, 100_000], ids=["buffered", "written at once"])
def test_events_that_could_not_be_written_are_not_acknowledged(node, fill):
    node.publish([{"topic": "a", "n": n, "fill": "x" * fill} for n in range(3)])
    with open("/dev/full", "w") as full:
        assert subprocess.run([PROGRAM, "sub", "a", "--url", node.url, "--name", "r", "--from",
                               "start", "--count", "3"], stdout=full, timeout=PATIENCE).returncode
    assert node.subscriptions()[0]["backlog"] == 3
    assert sub(node, "--name", "r", "--count", 3) == [0, 1, 2]


@pytest.fixture
def start_sub(node, tmp_path, cleanup):
    """start_sub(*options) gives the running command, and what it has for all its clocks."""
    def start(*args):
        clock = SystemClock(tmp_path / "clock", 0)
        clock.environment.remove("FAKETIME_DONT_FAKE_MONOTONIC=1")
        listener = cleanup.enter_context(subprocess.Popen(
            [*preloading(clock), PROGRAM, "sub", "a", "--url", node.url, "--json", *args],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        cleanup.callback(listener.kill)
        return listener, clock

    return start


@pytest.mark.parametrize("options, printed, status", [
    ("--from 101", [1, 2], 0), ("--from 101 --name r", [1, 2], 0),
    ("--from start --count 4", [0, 1, 2], 1)])
def test_a_timeout_is_a_failure_only_short_of_the_count(node, start_sub, options, printed, status):
    node.publish([{"topic": "a", "time": 100 + n, "n": n} for n in range(3)])
    listener, clock = start_sub(*options.split(), "--timeout", f"{2 * PATIENCE}s")
    assert [json.loads(listener.stdout.readline())["parts"]["n"] for _ in printed] == printed
    clock.set(2 * PATIENCE)
    assert listener.wait(PATIENCE) == status and listener.stdout.read() == b""
    assert not SANITIZER_REPORT.search(listener.stderr.read().decode())


def test_sub_outlasts_a_restart_of_the_node(node):
    publish(node, [-1])
    with subprocess.Popen([PROGRAM, "sub", "a", "--url", node.url, "--json", "--count", "3",
                           "--timeout", f"{PATIENCE}s"], stdout=subprocess.PIPE) as listener:
        wait_until(lambda: node.status()["streams"] == 1)
        for n in range(3):
            node.stop()
            publish(node.start(), [n])
            assert json.loads(listener.stdout.readline())["parts"]["n"] == n
    assert listener.returncode == 0


def test_sub_dials_again_when_its_stream_falls_silent(node, start_sub, cleanup):
    """As on a link that is cut, nothing tells it that the connection has ended."""
    publish(node, [0])
    listener, clock = start_sub("--from", "start", "--count", "2")
    assert json.loads(listener.stdout.readline())["parts"]["n"] == 0
    node.process.send_signal(signal.SIGSTOP)
    cleanup.callback(node.process.send_signal, signal.SIGCONT)
    seconds = iter(range(20, 10 ** 6, 20))
    wait_until(lambda: clock.set(next(seconds)) or select.select([listener.stderr], [], [], 1)[0])
    assert b"reconnecting" in listener.stderr.readline()
    node.process.send_signal(signal.SIGCONT)
    publish(node, [1])
    assert json.loads(listener.stdout.readline())["parts"]["n"] == 1


def test_a_timeout_also_bounds_the_subscribing(node, cleanup):
    node.process.send_signal(signal.SIGSTOP)
    cleanup.callback(node.process.send_signal, signal.SIGCONT)
    assert "Timeout" in node.command("sub", "a", "--name", "r", "--timeout", "200ms",
                                     status=1).stderr
