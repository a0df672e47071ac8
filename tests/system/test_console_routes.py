"""What the console asks of the node: its files, plots, searches, exports, sources and surveys."""
import csv
import io
import random
import re
from datetime import datetime
from urllib.parse import quote

import pytest

from harness import ROOT, wait_until

START = 1_772_359_200_000  # 2026-03-01T10:00:00Z


def series(node, query):
    return node.get(f"/api/v1/series?{query}").json()


def numbers(node, query):
    return [event["parts"]["n"] for event in node.get(f"/api/v1/events?{query}").lines()]


def test_every_file_is_served_as_it_is_under_a_policy_that_allows_only_the_node(node):
    folder = ROOT / "node" / "console"
    types = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml",
             ".html": "text/html"}
    files = [path for path in folder.rglob("*") if path.suffix in types]
    assert len(files) > 20
    for path in files:
        reply = node.get("/" if path.suffix == ".html" else f"/console/{path.relative_to(folder)}")
        assert reply.body == path.read_bytes()
        assert reply.headers.get_content_type() == types[path.suffix]
        policy = dict(rule.split(" ", 1)
                      for rule in reply.headers["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    for name in "", "local.mk", "lib", "../http/routes.c":
        assert node.request("GET", f"/console/{name}").status == 404


def test_the_log_names_the_console_and_its_page_names_routes_that_exist(node):
    wait_until(lambda: re.search(f"{node.url} .* console", node.log))
    routes = re.findall(r"^(/[^\s,]+)", node.get("/").text, re.MULTILINE)
    assert "/api/v1/openapi.json" in routes
    for route in routes:
        assert node.request("HEAD", route).status == 200, route


@pytest.mark.parametrize("points", [4, 61, 500])
def test_a_plot_keeps_the_extremes_of_every_bucket_in_whatever_order_readings_came(node, points):
    chance = random.Random(points)
    readings = [(f"s{n % 3}", START + n * 997, chance.randrange(-50_000, 50_000) / 100)
                for n in range(9000)]
    chance.shuffle(readings)
    node.publish([{"topic": "t", "source": source, "time": time, "T": value}
                  for source, time, value in readings])
    plot = series(node, f"part=T&points={points}")
    assert plot["count"] == 9000 and len(plot["series"]) == 3
    year_zero = -62_167_219_200_000  # Buckets are counted from here.
    for line in plot["series"]:
        own = {time: value for source, time, value in readings if source == line["source"]}
        buckets = {}
        for time, value in own.items():
            buckets.setdefault((time - year_zero) // plot["bucket_ms"], []).append(value)
        assert points // 2 - 1 <= len(line["points"]) <= points
        assert line["points"] == sorted(line["points"])
        assert all(own[time] == value for time, value in line["points"])
        assert ({((time - year_zero) // plot["bucket_ms"], value) for time, value in line["points"]}
                == {(number, pick(values)) for number, values in buckets.items()
                    for pick in (min, max)})
        assert (line["min"], line["max"]) == (min(own.values()), max(own.values()))
        assert line["mean"] == pytest.approx(sum(own.values()) / len(own))


def test_a_peak_of_a_device_without_a_line_of_its_own_is_kept(node):
    node.publish([{"topic": f"t/{n % 20}", "time": START + n, "T": 500 if n == 1017 else 1}
                  for n in range(2000)])
    lines = series(node, "part=T&points=4")["series"]
    assert [line.get("topic") for line in lines] == [f"t/{n}" for n in range(8)] + [None]
    assert [START + 1017, 500] in lines[-1]["points"] and lines[-1]["count"] == 1200


def test_a_plot_says_when_its_readings_begin_and_end_though_it_drops_those(node):
    node.publish([{"topic": "t", "time": START + n, "T": 4} for n in range(1000)])
    plot = series(node, "part=T&points=4")
    assert (plot["earliest"], plot["latest"]) == (START, START + 999)


def test_explain_looks_for_absent_parts_in_the_newest_events_of_a_class(start_node):
    node = start_node("--ontology", ROOT / "tests/cases/taxonomy/ontology.ttl",
                      rules='rule warm when r: is TemperatureEvent (T > 8) then emit "x" end')
    node.publish([{"topic": "van/1/temp", "old": 1}] + [{"topic": "fridge/1/temp", "T": 1}] * 98
                 + [{"topic": "van/1/temp", "t": 9}, {"topic": "door/1"}] * 2)
    assert node.get("/api/v1/rules/warm/explain").json()["absent_parts"] == [
        {"pattern": 0, "part": "T", "absent": 2, "surveyed": 100, "instead": ["t"]}]


def test_a_plot_finds_just_its_part_and_counts_what_is_no_number(node):
    parts = [{"note": 'x,"T":7\\', "list": [{"a": 1, "T": 8}, "]"], "aT": 9, "T": 1.5},
             {"T": " -2e1 "}, {"T": "warm"}, {"T": None}, {"T": [3]}, {"T": ""}, {"TT": 4}, {},
             {"room": {'"T"': 6}}]
    node.publish([{"topic": "t", "time": START + n, "parts": each} for n, each in enumerate(parts)])
    plot = series(node, "part=T")
    assert plot["series"][0]["points"] == [[START, 1.5], [START + 1, -20]]
    assert plot["not_numeric"] == 4
    assert series(node, "part=" + quote('room."T"'))["series"][0]["points"] == [[START + 8, 6]]
    assert series(node, "part=T&where=T>0")["count"] == 1
    assert series(node, "part=T&topic=other")["series"] == []


def test_a_plot_takes_the_widest_times_and_values(node):
    node.publish([{"topic": "t", "time": time, "T": 1.7e308}
                  for time in ("0001-01-01T00:00:00Z", "9999-12-31T00:00:00Z")])
    [line] = series(node, "part=T&points=4")["series"]
    assert len(line["points"]) == 2 and line["mean"] == 1.7e308


def test_a_wrong_request_names_its_cause(node):
    for path, cause in (("series", '"part"'), ("series?part=T&points=3", "from 4 to 20000"),
                        ("series?part=T&topic=a/%23/b", "#"), ("events?format=xls", "csv"),
                        ("events?before=nobody.x.1", "nobody.x.1")):
        reply = node.request("GET", f"/api/v1/{path}")
        assert reply.status in (400, 404) and cause in reply.json()["detail"]


def test_the_newest_events_are_paged_backwards_and_found_by_text(node):
    node.publish([{"topic": "t", "n": n} for n in range(120)])
    pages, before = [], ""
    while page := node.get(f"/api/v1/events?last=50&before={before}").lines():
        pages.append([event["parts"]["n"] for event in page])
        before = page[0]["id"]
    assert pages == [list(range(70, 120)), list(range(20, 70)), list(range(20))]
    node.publish([{"topic": "Dock/1", "n": 1}, {"topic": "t", "source": "dock-2", "n": 2},
                  {"topic": "t", "note": 'at the "DOCK"', "n": 3}])
    assert numbers(node, "text=dock") == [1, 2, 3]
    assert numbers(node, "text=dock&last=1") == numbers(node, "text=" + quote('"dock"')) == [3]


def test_the_nodes_csv_is_the_commands_and_holds_no_formula(node):
    node.publish([{"topic": "t", "n": n, "pad": "x" * 60} for n in range(5000)])
    node.publish({"topic": "t", "source": "@sum", "=k": "=1+2", "low": -4, "text": 'a,"b"\nc'})
    reply = node.get("/api/v1/events?format=csv")
    assert reply.headers.get_content_type() == "text/csv"
    assert reply.text == node.command("history", "--format", "csv").stdout
    last = list(csv.DictReader(io.StringIO(reply.text)))[-1]
    assert (last["source"], last["'=k"], last["low"], last["text"]) == (
        "'@sum", "'=1+2", "-4", 'a,"b"\nc')
    for query, wanted in ("limit=2", ["0", "1"]), ("last=2", ["4999", ""]), ("topic=none", []):
        rows = csv.DictReader(io.StringIO(node.get(f"/api/v1/events?format=csv&{query}").text))
        assert [row["n"] for row in rows] == wanted and "id" in rows.fieldnames


def test_a_source_is_last_seen_at_its_own_latest_event(start_node):
    node = start_node(rules='rule echo when e: "a" (n == 9) then emit "echo" (n = 0) end')

    def sources(query=""):
        return {each["source"]: each
                for each in node.get(f"/api/v1/sources{query}").json()["sources"]}

    node.publish([{"topic": "a", "source": f"S{n % 2}", "time": START + n, "n": n}
                  for n in range(5000)] + [{"topic": "a"}])
    assert [(name, each["events"], each["event"]["parts"]["n"])
            for name, each in sources().items()] == [("S0", 2500, 4998), ("S1", 2500, 4999)]
    node.publish([{"topic": "old", "source": "S1", "time": START - 1},
                  {"topic": "ahead", "source": "S0", "time": "2200-01-01T00:00:00Z"}])
    heard = sources()
    assert list(heard) == ["S1", "S0"] and heard["S1"]["events"] == 2501
    assert datetime.fromisoformat(heard["S1"]["last_seen"]).timestamp() * 1000 == START + 4999
    assert heard["S0"]["last_seen"] == heard["S0"]["event"]["stored"]
    assert list(sources("?text=s0")) == ["S0"] and list(sources("?limit=1")) == ["S1"]
    node.kill()
    node.start()
    assert sources() == heard


def test_a_survey_shows_far_nodes_and_which_link_is_cut(network):
    office = network.add("office")
    depot = network.add("depot", parent=office, listens=True)
    store = network.add("store", parent=depot)

    def seen(node, name, **wanted):
        def fits():
            peers = {peer["name"]: peer for peer in node.get("/api/v1/peers?survey=1").json()}
            peer = peers.get(name, {})
            return all(peer.get(key) == value for key, value in wanted.items()) and peer
        return wait_until(fits, f"{node.name} to see {name} with {wanted}")

    far = seen(office, "store", link="relayed", parent_link="up", clock="set", backlog=0)
    assert far["parent_round_trip_ms"] > 0 and abs(far["clock_offset_ms"]) < 1000
    office.link.cut()
    store.publish([{"topic": "t"}] * 40)
    seen(office, "depot", state="down", parent_link="cut")
    assert "heard_seconds_ago" in seen(office, "store", state="down", parent_link="unknown")
    seen(store, "depot", state="up", parent_link="cut")
    seen(store, "store", parent_link="up")
    office.link.mend()
    seen(office, "depot", parent_link="up")
