"""History in PostgreSQL, against Debian's server."""
import json
import random
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from access import refusal, soap
from harness import ebbtide, json_lines, wait_until
from hydra import EM_PATH, body_of, post, request
from network import wait_for_events
from postgres import PASSWORD, Postgres

QUICK = "--max-backoff", "200ms"
FORGETFUL = "--retention-size", "1MiB"
EVENTS = "/api/v1/events"
RULE = 'rule warm when r: "fridge/+" (T > 8) then emit "alarm/warm" (T = r.T) end'
ACTIONS = """flow hold() step call erp.hold() step emit "business/held" (done = 1) end
rule warm when r: "fridge/+" (T > 8) then emit "alarm/warm" (T = r.T) call erp.page() end
rule quiet when r: "fridge/+" then emit "seen" (T = r.T) end
rule act when a: "alarm/warm" then run hold() end
"""
ONTOLOGY = """@prefix ebb: <urn:ebbtide:core#> .
@prefix : <urn:example:> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Climate rdfs:subClassOf ebb:Event ; ebb:topic "plant/0/t" .
:Cellar rdfs:subClassOf :Climate ; ebb:topic "plant/2/t" .
"""


@pytest.fixture(scope="session")
def template():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def stopped_database(template, cleanup):
    return cleanup.enter_context(closing(Postgres("fsync=off", template=template)))


@pytest.fixture
def database(stopped_database):
    return stopped_database.start()


@pytest.fixture
def start_copier(stopped_database, start_node):
    return lambda *args, **more: start_node("--postgres", stopped_database.url, *QUICK, *args,
                                            **more)


def readings(first, count):
    return [{"topic": f"plant/{n % 3}/t", "source": f"sensor-{n % 7}", "time": 1700000000 + n,
             "n": n, "note": "x" * 100} for n in range(first, first + count)]


def wait_for_copy(node):
    def is_done():
        status = node.status()
        return status["postgres"] == "connected" and status["postgres_backlog"] == 0

    wait_until(is_done, "the copy to catch up")


def copied_numbers(database, node="%"):
    return database.column("SELECT parts -> 'n' FROM ebbtide.events WHERE parts ? 'n'"
                           f" AND node LIKE '{node}' ORDER BY origin, position")


def numbers(events):
    return [event["parts"]["n"] for event in events]


def wait_for_removal(node, topic="plant/%"):
    """Of the first event under `topic` that has the number 0."""
    wait_for_copy(node)
    wait_until(lambda: not node.sql("SELECT 1 FROM events WHERE topic LIKE ? AND parts ->> 'n' = 0",
                                    topic), "retention")


def pages(node, path):
    found = []
    while path:
        reply = node.get(path)
        found += reply.lines()
        path = reply.headers.get("Link", "").partition(">")[0][1:]
    return found


def test_the_whole_log_is_copied_and_shows_as_a_subscription(database, start_copier):
    node = start_copier("--name", "north.1")
    node.publish([{"topic": "fridge/7", "time": "2024-03-01T10:00:00.123Z", "source": "l-7",
                   "end": "2024-03-01T10:01:00Z", "T": 8.4, "door": {"open": True}}])
    node.command("reload")
    wait_for_copy(node)
    assert database.rows("SELECT node, id, topic, source, parts, causes, flags,"
                         " extract(epoch FROM time) AS a, extract(epoch FROM \"end\") AS b"
                         " FROM ebbtide.events WHERE parts @> '{\"T\": 8.4}'") == [
        ("north.1", node.history()[0]["id"], "fridge/7", "l-7", {"T": 8.4, "door.open": True}, [],
         ["late"], 1709287200.123, 1709287260)]
    assert node.history("$node/audit")
    assert database.rows("SELECT id FROM ebbtide.events ORDER BY position") == node.sql(
        "SELECT id FROM events")
    row, = node.subscriptions()
    assert (row["kind"], row["url"]) == ("postgresql",
                                         f"postgresql://127.0.0.1:{database.port}/postgres")
    metrics = node.get("/metrics").text
    assert "ebbtide_postgres_connected 1" in metrics
    assert PASSWORD not in node.log + metrics + str(node.status())
    for command in ["remove"], ["skip"], ["max-age", "1s"]:
        assert "setting postgres" in node.command("subscriptions", command[0], row["id"],
                                                  *command[1:], status=1).stderr


def test_any_event_is_copied_and_comes_back_as_it_went_in(database, start_copier):
    node = start_copier(*FORGETFUL)
    odd = [r'{"b":1,"a":2,"b":3}', r'{"id2":8121069193333309404123,"e":1.0E2,"z":-0,"t":8.40}',
           r'{"huge":1e999999,"tiny":[-1e-99999],"long":' + "9" * 140000 + "}",
           r'{"list":["\\u0000","\ud83d\ude00",{"k,":"]"}],"text":"é\"\\\t,"}', "{}",
           '{"big":"' + "y" * 900000 + '"}']
    times = ["0000-01-01T00:00:00Z", "1969-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"]
    for refused in r'["\u0000"]', r'[{"\udc00":1}]', r'["\ud800"]':  # As jsonb would.
        assert node.request("POST", EVENTS, f'{{"topic":"odd","a":{refused}}}').status == 400
    database.pause()
    node.publish("\n".join(['{"topic":"odd","parts":{"n":0}}'] + [
        f'{{"topic":"odd","time":"{times[i % 3]}","parts":{parts}}}'
        for i, parts in enumerate(odd)]))
    before = node.get(f"{EVENTS}?topic=odd").body
    database.resume()
    node.publish(readings(0, 12000))
    wait_for_removal(node)
    assert not node.get(f"{EVENTS}?topic=odd&local=true").body
    assert node.get(f"{EVENTS}?topic=odd").body == before
    assert database.column("SELECT parts - 'big' FROM ebbtide.events WHERE topic = 'odd'"
                           " ORDER BY position")[1:] == [
        {"a": 2, "b": 1}, {"id2": 8121069193333309404123, "e": 100, "z": 0, "t": 8.4},
        {"huge": "1e999999", "tiny": ["-1e-99999"], "long": "9" * 140000},
        json.loads(odd[3]), {}, {}]


def test_wrong_clocks_do_not_multiply_the_partitions(database, start_copier):
    node = start_copier()
    node.publish([{"topic": "t", "time": f"{year:04}-06-15T00:00:00Z"}
                  for year in [*range(0, 2020, 7), 2023, 2024, *range(2200, 9999, 7)]])
    wait_for_copy(node)
    placed = ("SELECT DISTINCT relname FROM ebbtide.events"
              " JOIN pg_class ON oid = events.tableoid WHERE topic = 't'")
    names = [f"events_{end}" for end in ("2023_06", "2024_06", "ahead", "before_2020")]
    assert sorted(database.column(placed)) == names
    # An event that came before its month moves in when that is made.
    database.run("CREATE TEMP TABLE early AS SELECT * FROM ebbtide.events_2024_06;"
                 "DROP TABLE ebbtide.events_2024_06; INSERT INTO ebbtide.events TABLE early")
    node.publish([{"topic": "t", "time": "2024-06-30T23:59:59.999Z"}])
    wait_for_copy(node)
    assert database.column("SELECT count(*) FROM ebbtide.events_2024_06") == [2]


def test_nodes_that_start_at_once_share_a_database_and_keep_their_own_history(
        stopped_database, start_copier):
    nodes = [start_copier("--name", name, *FORGETFUL) for name in ("a", "b", "twin", "twin")]
    for i, node in enumerate(nodes):
        node.publish([{**event, "from": i} for event in readings(0, 6000)])
    for node in nodes:
        wait_until(lambda: node.subscriptions()[0]["state"] == "retrying")
        assert "refused" in node.status()["postgres"]
        assert numbers(node.history()) == list(range(6000))
    database = stopped_database.start()
    for i, node in enumerate(nodes):
        wait_for_removal(node)
        assert [(event["parts"]["from"], event["parts"]["n"]) for event in node.history()] == [
            (i, n) for n in range(6000)]
    assert len(copied_numbers(database)) == 24000
    assert "ERROR" not in (database.folder / "log").read_text()


def test_kills_and_pauses_under_load_neither_lose_nor_repeat(database, start_copier):
    node = start_copier(*FORGETFUL, "--delivery-timeout", "2s")
    chance, count = random.Random(1), 0

    def load():
        nonlocal count
        for _ in range(3):
            node.publish(readings(count, 1000))
            count += 1000
        time.sleep(chance.uniform(0, 0.03))

    for _ in range(2):
        load()
        database.kill()
        load()
        database.start()
        wait_for_copy(node)
        load()
        node.kill()
        node.start()
    load()
    database.pause()
    load()
    wait_until(lambda: "did not answer" in node.status()["postgres"])
    database.resume()
    wait_for_copy(node)
    assert copied_numbers(database) == list(range(count))
    history = wait_until(lambda: (reply := node.request("GET", f"{EVENTS}?limit=0")).status != 503
                         and reply, "an answer within the short timeout")
    assert numbers(history.lines()) == list(range(count))


def test_a_commit_that_the_node_never_heard_of_is_not_repeated(database, start_copier):
    node = start_copier("--delivery-timeout", "1s")
    wait_for_copy(node)
    database.run("""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(2.5); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON ebbtide.events INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.parts @> '{"n": 0}') EXECUTE FUNCTION dawdle()""")
    node.publish(readings(0, 100))
    wait_for_copy(node)
    assert node.status()["failed_deliveries"] > 0
    assert copied_numbers(database) == list(range(100))


def test_a_restored_database_is_filled_again_even_by_an_idle_node(database, start_copier):
    node = start_copier()
    node.publish(readings(0, 100))
    wait_for_copy(node)
    database.back_up()
    for first in 100, 10100:
        node.stop()
        node.start()
        node.publish(readings(first, 10000))
    wait_for_copy(node)
    database.restore()
    database.start()
    wait_until(lambda: len(copied_numbers(database)) >= 20100, "the refill")
    wait_for_copy(node)
    assert copied_numbers(database) == list(range(20100))
    assert "copying them again" in node.log
    assert node.status()["postgres_missing_events"] == 0


def test_what_both_have_lost_is_counted(database, start_copier):
    node = start_copier(*FORGETFUL)
    node.request("POST", "/api/v1/subscriptions", {"topic": "plant/0/t", "name": "holder"})
    node.publish(readings(0, 100))
    wait_for_copy(node)
    database.back_up()
    node.publish(readings(100, 8000))
    wait_for_copy(node)
    wait_until(lambda: not node.sql("SELECT 1 FROM events WHERE parts ->> 'n' = 1000"))
    database.restore()
    node.stop()
    kept = {n for n, in node.sql("SELECT parts ->> 'n' FROM events WHERE parts ->> 'n' >= 0")}
    node.args += ["--retention-size", "1GiB"]
    node.start()
    database.start()
    assert numbers(node.history()) == sorted(kept | set(range(100)))
    wait_for_copy(node)
    assert numbers(node.history()) == copied_numbers(database) == sorted(kept | set(range(100)))
    assert node.status()["postgres_missing_events"] >= 8100 - len(kept) - 100 > 0
    assert "retention has removed here too" in node.log


def test_a_restored_node_goes_on_from_its_backup(database, start_copier, tmp_path):
    node = start_copier(*FORGETFUL)
    node.publish(readings(0, 1000))
    node.command("backup", tmp_path / "backup")
    node.publish(readings(1000, 1000))
    wait_for_copy(node)
    node.stop()
    shutil.rmtree(node.data)
    shutil.copytree(tmp_path / "backup", node.data)
    node.start()
    node.publish(readings(2000, 9000))
    wait_for_removal(node)
    assert copied_numbers(database) == list(range(11000))
    assert numbers(node.history()) == [*range(1000), *range(2000, 11000)]


def test_every_query_answers_as_a_node_that_forgets_nothing(
        database, start_copier, start_node, tmp_path):
    (tmp_path / "plant.ttl").write_text(ONTOLOGY)
    options = "--ontology", tmp_path / "plant.ttl"
    node, whole = start_copier(*FORGETFUL, *options), start_node(*options)
    node.request("POST", "/api/v1/subscriptions", {"topic": "plant/1/t", "name": "holder"})
    for first in 0, 9000:
        node.stop()
        for each in node.start(), whole:
            each.publish(readings(first, 9000))
    wait_for_removal(node)
    for query in ["limit=0", "limit=777", "topic=plant/1/%23", "topic=%2B/2/t&source=sensor-3",
                  "since=1700000100&until=1700016500&limit=999", "until=1700000005", "last=17000",
                  "last=3&until=1700000050", "class=Climate", "class=Cellar&last=5000",
                  "where=" + quote("n % 1000 == 1"), "text=SENSOR-5", "topic=nothing"]:
        assert numbers(pages(node, f"{EVENTS}?{query}")) == numbers(
            pages(whole, f"{EVENTS}?{query}")), query
    assert len(pages(node, f"{EVENTS}?class=Climate")) == 12000
    events = node.history()
    assert node.get(f"{EVENTS}?last=2&before={events[9]['id']}").lines() == events[7:9]
    assert node.get(f"{EVENTS}?format=csv").text.count("\n") == 18001
    assert json_lines(node.command("history", "--json").stdout) == events

    found, after, more = [], {}, "true"
    while more == "true":
        page = post(node, EM_PATH, request("queryHistory", topic="plant/[02]/.*", **after))[0]
        found += [event.findtext("id") for event in page.iterfind("event")]
        after, more = {"after": page.findtext("next")}, page.findtext("more")
    assert found == [event["id"] for event in events if event["topic"] != "plant/1/t"]


def test_rights_hold_for_what_only_the_database_has(database, start_copier):
    node = start_copier(*FORGETFUL, rules=RULE).guard()
    node.publish([{"topic": "fridge/1", "T": 9, "n": 0, "door": "hunter2"}])
    (cause,), (alarm,) = node.history("fridge/1"), node.history("alarm/warm")
    node.publish(readings(0, 9000))
    wait_for_removal(node)
    duty = node.new_token("duty", "--history", "alarm/#", "--history", "plant/2/#",
                          "--subscribe", "#")
    allowed = [alarm, *node.history("plant/%23")[2::3]]
    assert duty.history() == allowed
    assert duty.get(f"{EVENTS}?text=hunter2").lines() == []
    page = body_of(soap(duty, "queryHistory", topic=".*", limit=5).body)
    assert [id.text for id in page.iter("id")] == [event["id"] for event in allowed[:5]]
    assert "hunter2" in node.command("why", alarm["id"]).stdout
    explained = duty.command("why", alarm["id"]).stdout
    assert "hidden" in explained and "hunter2" not in explained
    assert "lacks the right" in duty.command("why", cause["id"], status=1).stderr
    assert duty.subscriptions() == []
    refusal(duty.request("DELETE", f"/api/v1/subscriptions/{node.subscriptions()[0]['id']}"))
    node.command("token", "revoke", "duty")
    node.publish(readings(9000, 1))
    wait_for_copy(node)
    assert copied_numbers(database)[-1] == 9000


def test_odd_text_in_a_query_is_no_outage(database, start_copier, start_node):
    node, whole = start_copier(*FORGETFUL), start_node()
    for each in node, whole:
        each.publish(readings(0, 6000))
    wait_for_removal(node)
    own = node.history()[0]["id"].rpartition(".")[0]
    for text in "%FF", "a%00b", "%ED%A0%80", quote("'; --\\"), "%25":
        for path in ("?source={}", "?topic={}", "?after={}", "?class={}", "/{}", "/{}.x.1",
                     "/{}/actions"):
            path = EVENTS + path.format(text)
            assert node.request("GET", path).status == whole.request("GET", path).status, path
        assert node.request("GET", f"{EVENTS}/{own}{text}.1").status in (400, 404)
    assert "ERROR" not in (database.folder / "log").read_text()


def test_a_dropped_month_is_forgotten(database, start_copier):
    node = start_copier(*FORGETFUL)
    node.publish([{"topic": "old", "time": f"2021-0{n}-01T00:00:00Z", "n": n} for n in (1, 2, 3)])
    node.publish(readings(0, 6000))
    wait_for_removal(node)
    database.run("DROP TABLE ebbtide.events_2021_02")
    assert numbers(node.history("old")) == [1, 3]


def test_a_node_with_a_role_of_its_own_needs_only_the_stated_grants(
        database, start_copier, start_node):
    wait_for_copy(start_copier())
    database.run(f"CREATE ROLE south LOGIN PASSWORD '{PASSWORD}';"
                 "GRANT USAGE ON SCHEMA ebbtide TO south;"
                 "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA ebbtide TO south")
    node = start_node("--postgres", database.url.replace("ebbtide:", "south:"), *FORGETFUL)
    node.command("reload")
    node.publish(readings(0, 6000))
    wait_for_removal(node)
    assert numbers(node.history()) == list(range(6000))
    assert database.column("SELECT count(*) FROM ebbtide.events_2023_11") == [6000]


def test_a_silent_first_host_gives_way_to_the_next(database, start_node, cleanup):
    silent = cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    node = start_node("--postgres", database.url.replace("@", f"@127.0.0.1:{silent},"), *QUICK,
                      "--delivery-timeout", "1s")
    node.publish(readings(0, 10))
    wait_for_copy(node)
    assert copied_numbers(database) == list(range(10))


def test_no_event_is_missed_or_repeated_while_retention_moves_the_seam(database, start_copier):
    def count_history():
        found = numbers(node.history())
        assert found == list(range(len(found)))
        return len(found)

    node = start_copier(*FORGETFUL)
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(lambda: [node.publish(readings(first, 500))
                                    for first in range(0, 20000, 500)])
        while not load.done():
            count_history()
        load.result()
    wait_until(lambda: count_history() and node.status()["removed_events"] > 0, "retention")
    assert count_history() == 20000


def test_why_and_paging_reach_a_childs_removed_events(database, network):
    central = network.add("central", "--postgres", database.url, *QUICK, *FORGETFUL, rules=RULE)
    gateway = network.add("gateway", parent=central)
    gateway.publish([{"topic": "fridge/1", "T": 9, "n": 0}])
    alarm, = wait_for_events(central, "alarm/#", 1)
    explained = central.command("why", alarm["id"]).stdout
    gateway.publish(readings(0, 12000))
    wait_for_events(central, "plant/#", 12000)
    wait_for_removal(central)
    assert not central.get(f"{EVENTS}?topic=alarm/%23&local=true").body
    assert "T=9" in explained and central.command("why", alarm["id"]).stdout == explained
    assert numbers(pages(central, f"{EVENTS}?topic=plant/%23&limit=700")) == list(range(12000))
    assert central.request("GET", f"{EVENTS}/nobody.x.1").status == 404


def test_why_shows_the_actions_that_followed_a_removed_event(database, start_copier, new_receiver):
    service = new_receiver(lambda request: (200, b"{}")).start()
    node = start_copier(*FORGETFUL, "--service", f"erp={service.url}", rules=ACTIONS)
    node.publish([{"topic": "fridge/1", "T": 9, "n": 0}])
    wait_for_events(node, "$flow/hold/succeeded", 1)
    wait_for_events(node, "$call/erp/page/succeeded", 1)
    ids = [id for id, in node.sql("SELECT id FROM events WHERE topic NOT LIKE '$node/%'")]
    explained = [node.command("why", id).stdout for id in ids]
    assert "$call/erp/page/succeeded" in explained[1] and "business/held" in explained[0]
    node.publish(readings(0, 9000))
    wait_for_removal(node)
    assert not node.sql("SELECT 1 FROM effects")
    assert [node.command("why", id).stdout for id in ids] == explained


def test_a_silent_database_gives_a_clear_error_and_holds_up_nothing_else(database, start_copier):
    node = start_copier(*FORGETFUL, "--delivery-timeout", "1h")
    node.publish(readings(0, 9000))
    wait_for_removal(node)
    first = node.history()[0]["id"]
    database.pause()
    with ThreadPoolExecutor(8) as pool:
        stuck = [pool.submit(node.request, "GET", f"{EVENTS}?limit=1") for _ in range(8)]
        node.publish([{"topic": "fresh", "n": -1}])
        for query in "last=1", "since=1710000000&topic=fresh", "local=true&topic=fresh":
            assert numbers(node.get(f"{EVENTS}?{query}").lines()) == [-1]
        assert node.command("history", "fresh", "--local", "--json").stdout
        assert not any(request.done() for request in stuck)
        database.kill()
        assert {request.result().status for request in stuck} == {503}
    for command in ["history"], ["why", first]:
        done = node.command(*command, status=1)
        assert "only in PostgreSQL" in done.stderr and not done.stdout
    assert "only in PostgreSQL" in node.request("POST", EM_PATH, request("queryHistory"),
                                                {"Content-Type": "text/xml"}).text
    database.start()
    assert len(node.history()) == 9001
    database.pause()
    node.publish([{"topic": "fresh"}])
    node.stop()


def test_a_start_without_the_setting_keeps_what_is_not_copied(database, start_copier):
    node = start_copier(*FORGETFUL)
    setting, node.args = node.args[:2], node.args[2:]
    node.stop()
    node.start().publish(readings(0, 9000))
    assert "without its setting" in wait_until(lambda: node.subscriptions()[0].get("last_error"))
    node.stop()
    node.args += setting
    wait_for_copy(node.start())
    assert copied_numbers(database) == list(range(9000))


def test_a_password_may_come_from_a_file(database, start_node, tmp_path):
    (tmp_path / "conf").write_text(f'postgres = "{database.url.replace(f":{PASSWORD}", "")}"\n'
                                   "postgres-password-file = secret\n")
    (tmp_path / "secret").write_text("wrong-word\n")
    node = start_node("--config", tmp_path / "conf")
    wait_until(lambda: "password authentication failed" in node.status()["postgres"])
    node.stop()
    (tmp_path / "secret").write_text(f"{PASSWORD}\r\n")
    wait_for_copy(node.start())
    assert "wrong-word" not in node.log


def test_a_newer_schema_or_another_encoding_is_refused(database, start_copier, start_node):
    node = start_copier()
    wait_for_copy(node)
    node.stop()
    database.run("UPDATE ebbtide.schema_version SET version = 99")
    node.start().publish(readings(0, 1))
    wait_until(lambda: "version 99" in node.status()["postgres"])
    assert copied_numbers(database) == []
    database.run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    other = start_node("--postgres", database.url.removesuffix("postgres") + "latin")
    wait_until(lambda: "ENCODING 'UTF8'" in other.status()["postgres"])


@pytest.mark.parametrize("url", [
    "mysql://u:hunter2@{}/db", "postgresql://u:x@hunter2@{}/db",
    "postgresql://u:x/hunter2@{}/db", "postgresql://u:hunter2%zz@{}/db",
    "postgresql://{}/db?pasword=hunter2"])
def test_a_bad_url_is_refused_and_not_quoted(dead_address, url):
    said = ebbtide("run", "--check", "--postgres", url.format(dead_address), status=2).stderr
    assert "postgresql://[USER" in said and "hunter2" not in said


@pytest.mark.parametrize("line, status", [
    ('postgres "postgresql://u:hunter2@{}/db"', 2), ('postgres = "user=u password=hunter2"', 2),
    ('postgres = "postgresql://u:hunter2@{}/db', 2),
    ("postgres = postgresql://u:hunter2@{}/db", 0)])
def test_a_password_in_the_file_is_not_quoted(dead_address, tmp_path, line, status):
    (tmp_path / "conf").write_text(line.format(dead_address) + "\n")
    done = ebbtide("run", "--check", "--config", tmp_path / "conf", status=status)
    assert "hunter2" not in done.stdout + done.stderr


def test_a_subscription_to_a_database_points_to_the_setting(node, dead_address):
    said = node.command("subscriptions", "add", "#", f"postgresql://u:hunter2@{dead_address}/db",
                        status=1).stderr
    assert "--postgres" in said and "hunter2" not in said
