"""Reading the log: by HTTP, by command and by SQL."""
import csv
import io
import random
import re
import socket
import subprocess
from urllib.parse import quote

import pytest

from harness import json_lines

START = 1_772_359_200_000  # 2026-03-01T10:00:00Z


def numbers(events):
    return [event["parts"]["n"] for event in events]


def history(node, *args):
    return json_lines(node.command("history", "--json", *args).stdout)


def test_queries_across_many_blocks_agree_with_a_plain_filter(node):
    chance = random.Random(1)
    events = []
    for n in range(14_000):
        time = START + n * 1000 + chance.randrange(-5000, 5000)
        rare = n in (3, 4095, 4096, 9000, 13_999)
        events.append({"topic": "rare/x" if rare else f"t/{n // 3000}/{chance.randrange(3)}",
                       "source": f"s{n // 500}", "time": time, "n": n,
                       "end": time + chance.choice([0, 0, 0, 90_000])})
    for start in range(0, len(events), 3500):
        node.publish(events[start:start + 3500])
    for _ in range(40):
        topic = chance.choice(["#", "rare/#", "t/+/1", "t/2/#", "t/4/0", "none"])
        source = chance.choice(["", "", f"s{chance.randrange(30)}"])
        since = START + chance.randrange(-5_000_000, 14_000_000)
        until = since + chance.choice([0, 60_000, 20_000_000])
        pattern = topic.replace("+", "[^/]*").replace("#", ".*")
        expected = [e["n"] for e in events
                    if re.fullmatch(pattern, e["topic"]) and source in ("", e["source"])
                    and e["end"] >= since and e["time"] <= until]
        query = (f"/api/v1/events?limit=0&topic={topic.replace('#', '%23')}&source={source}"
                 f"&since={since}&until={until}")
        assert numbers(node.get(query).lines()) == expected, query
        assert numbers(node.get(query + "&last=3").lines()) == expected[-3:], query


def test_pages_follow_their_links_and_the_last_has_none(node):
    node.publish([{"topic": "a b/&" if n % 3 else "other", "n": n} for n in range(3000)])
    path, pages = "/api/v1/events?topic=a+b%2F%26", []
    while path:
        reply = node.get(path)
        pages.append(numbers(reply.lines()))
        link = re.fullmatch(r'<(.*)>; rel="next"', reply.headers["Link"] or "")
        path = link and link[1]
    assert [len(page) for page in pages] == [1000, 1000]
    assert sum(pages, []) == [n for n in range(3000) if n % 3]


def test_after_and_one_event_go_by_id_across_restarts(node):
    node.publish([{"topic": "a", "n": n} for n in range(2)])
    node.stop()
    node.start().publish({"topic": "a", "n": 2})
    events = node.history()
    assert numbers(node.get(f"/api/v1/events?after={events[0]['id']}").lines()) == [1, 2]
    assert [node.get(f"/api/v1/events/{event['id']}").json() for event in events] == events
    assert node.request("GET", f"/api/v1/events/{events[0]['id'][:-1]}3").status == 404
    assert node.request("GET", "/api/v1/events?after=elsewhere.1").status == 404


def test_a_plus_typed_as_it_is_means_what_was_meant(node):
    node.publish([{"topic": "a/b/c", "time": START + n * 3_600_000, "n": n} for n in range(3)])
    found = node.get("/api/v1/events?topic=a/+/c&since=2026-03-01T12:00:00+01:00").lines()
    assert numbers(found) == [1, 2]


@pytest.mark.parametrize("query, cause", [
    ("topc=a", 'did you mean "topic"'), ("topic=a&topic=b", "twice"), ("topic=a/%23/b", "#"),
    ("limit=-1", "whole number"), ("since=yesterday", "not a time"), ("source=%FF", "UTF-8"),
    ("where=T+>", "expected"),
])
def test_a_wrong_query_is_refused_not_ignored(node, query, cause):
    reply = node.request("GET", f"/api/v1/events?{query}")
    assert reply.status == 400 and cause in reply.json()["detail"]


def test_the_command_selects(node):
    node.publish([{"topic": "a", "time": START + n * 1000, "source": f"s{n % 2}",
                   "class": f"urn:c{n % 3}", "parts": {"n": n, "T": str(n)}} for n in range(2500)])
    node.publish({"topic": "b", "n": -1})
    assert numbers(history(node, "a")) == list(range(2500))
    assert numbers(history(node, "--limit", 2, "--source", "s1", "--class", "urn:c0")) == [3, 9]
    assert numbers(history(node, "--where", "T > 2497 or n < 0")) == [2498, 2499, -1]
    assert numbers(history(node, "--last", 2, "--where", "T < 100")) == [98, 99]
    period = "--since", "2026-03-01 10:00:02", "--until", START + 3000
    assert numbers(history(node, *period)) == [2, 3]
    assert numbers(history(node, "--since", "5m")) == [-1]
    assert "Nothing" in node.command("history", "c").stderr


def test_users_text_stays_text_in_tables_and_spreadsheets(node):
    node.publish([{"topic": "a", "f": "=1+2", "T": -3.5, "q": 'x,"y"\nz', "source": "@s"},
                  {"topic": "a", "parts": {"time": "\u009b2J", "+k": "-cmd"}}])
    first, second = csv.DictReader(io.StringIO(node.command("history", "--format", "csv").stdout))
    assert [first[key] for key in ("f", "T", "q", "source")] == ["'=1+2", "-3.5", 'x,"y"\nz', "'@s"]
    assert (second["parts.time"], second["'+k"], second["T"]) == ("\u009b2J", "'-cmd", "")
    header, first, second = node.command("history").stdout.splitlines()
    assert header.split() == ["ID", "TIME", "TOPIC", "SOURCE", "PARTS"]
    assert "\\nz" in first and "\\u009b2J" in second


def test_the_view_shows_what_the_api_shows_to_plain_sqlite3(node):
    node.publish({"topic": "a", "time": START + 999, "end": START + 2001, "source": "s", "T": 8.4})
    [event] = node.history()
    row = subprocess.run(["sqlite3", "-readonly", "-json", node.data / "ebbtide.db",
                          "SELECT * FROM events"], capture_output=True, check=True).stdout
    assert json_lines(row) == [[{
        **event, "device": None, "class": None, "rule": None, "flags": '["late"]',
        "parts": '{"T":8.4}', "causes": "[]"}]]


def test_sql_reads_the_events(node):
    node.publish([{"topic": "a", "T": 1, "tags": [1, 2]}, {"topic": "a", "T": 2.5}])
    for query, rows in {
        "SELECT topic, avg(parts ->> 'T') AS mean FROM events GROUP BY 1;":
            [{"topic": "a", "mean": 1.75}],
        "SELECT sum(value) AS n FROM events, json_each(parts, '$.tags')": [{"n": 3}],
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n + 1 FROM c WHERE n < 2) SELECT n FROM c":
            [{"n": 1}, {"n": 2}],
        "SELECT x'00ff' AS b, NULL AS z, 9e999 AS i": [{"b": "x'00ff'", "z": None, "i": "Inf"}],
    }.items():
        assert history(node, "--sql", query) == rows
    table = node.command("history", "--sql", "SELECT count(*) AS n FROM events").stdout
    assert table.split() == ["n", "2"]


def test_endless_queries_hold_up_neither_publishers_nor_history_nor_a_stop(node, cleanup):
    query = quote("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) "
                  "SELECT count(*) FROM c")
    waiting = [cleanup.enter_context(socket.create_connection(("127.0.0.1", node.port)))
               for _ in range(3)]
    for connection in waiting:
        connection.sendall(f"POST /api/v1/sql?query={query} HTTP/1.0\r\n"
                           "Content-Length: 0\r\n\r\n".encode())
    node.publish({"topic": "a"})
    assert len(node.history()) == 1
    node.stop()
    for connection in waiting:
        assert b"cancelled" in connection.makefile("rb").read()


def test_sql_can_do_nothing_else(node, tmp_path):
    node.publish({"topic": "a"})
    for query in ("DELETE FROM log", "DROP VIEW events", "SELECT 1; DELETE FROM log", "",
                  f"ATTACH '{tmp_path}/x' AS x", f"VACUUM INTO '{tmp_path}/x'", "BEGIN",
                  "PRAGMA journal_mode = DELETE", "CREATE TEMP TABLE t (a)", "SELEKT",
                  "SELECT * FROM hids", "SELECT target FROM subscriptions",
                  "UPDATE sqlite_master SET sql = ''", "SELECT zeroblob(1e9)"):
        assert "SQL" in node.command("history", "--sql", query, status=1).stderr, query
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT "
    assert "64 MiB" in node.command("history", "--sql", endless + "hex(zeroblob(99999)) FROM c",
                                    status=1).stderr
    assert len(node.history()) == 1 and not (tmp_path / "x").exists()


def test_a_star_in_a_filter_is_taken_as_it_is_and_warned_of(node, dead_address):
    node.publish([{"topic": "alarm/*"}, {"topic": "alarm/warm"}])
    found = node.command("history", "alarm/*", "--json")
    assert [event["topic"] for event in json_lines(found.stdout)] == ["alarm/*"]
    for done in (found, node.command("sub", "alarm/*", "--from", "start", "--count", 1),
                 node.command("subscriptions", "add", "alarm/*", f"http://{dead_address}/")):
        assert done.stderr.count("+ stands for one level") == 1
    assert node.command("history", "alarm/+").stderr == ""
