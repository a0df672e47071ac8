"""The console in a real browser, against real nodes."""
import csv
import json
import time
from contextlib import closing

import pytest

from browser import DESKTOP, PHONE, Browser
from cluster import Cluster, start_jetstream
from harness import ROOT, wait_until
from kafka import Kafka
from test_https import authority, secure  # noqa: F401

pytestmark = pytest.mark.xdist_group("browser")

START = 1_772_359_200_000  # 2026-03-01T10:00:00Z, which is 11:00 for the browser.
MARKUP = "<img src=x onerror=alert(1)><b>bold"
WARM = """rule too_warm
  when r: "fridge/+/temp" (T > 8)
  then emit "alarm/warm" (T = r.T)
end
"""
QUARANTINE = WARM + """rule spoiled
  when a: "alarm/warm" () and b: "batch/stored" (before[0s, 1h] a)
  then emit "alarm/spoiled" (batch = b.batch)
       run quarantine(b.batch)
end
flow quarantine(batch)
  step hold = call erp.hold(id = batch) undo erp.release(id = batch)
  step call erp.report(ticket = hold.ticket) timeout 1h
end
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("downloads"))) as started:
        yield started


@pytest.fixture
def browser(chromium, cleanup):
    """It leaves the page before the nodes end."""
    chromium.resize(DESKTOP)
    yield chromium
    chromium.run("if (location.origin !== 'null') { localStorage.clear(); sessionStorage.clear() }")
    assert chromium.leave() == []


def reading(value, fridge=1, **more):
    return {"topic": f"fridge/{fridge}/temp", "source": f"logger-{fridge}", "T": value, **more}


def test_each_view_of_a_new_node_says_what_to_do(browser, node):
    for place, advice in {"": "No events yet", "live": "Waiting for events",
                          "history": "No events match", "network": "ebbtide invite",
                          "rules": "Write the first one", "devices": "No device has been heard",
                          "subscriptions": "Nobody has subscribed", "flows": "No flows yet",
                          "taxonomy": "No ontology is loaded", "cluster": "--role worker",
                          "event/x.1": "not the id", "constructor/%": "no such page"}.items():
        browser.visit(node, place)
        browser.wait_for(advice)
    assert browser.run("return performance.getEntriesByType('resource')"
                       ".filter((each) => !each.name.startsWith(location.origin))") == []


def test_users_text_stays_text_and_every_view_fits_a_phone(browser, start_node, new_receiver):
    node = start_node(rules=WARM + f"# {MARKUP}\n")
    node.subscribe(f"{MARKUP}/#", new_receiver().url + "x" * 200)
    node.request("POST", "/api/v1/hids", {"description": MARKUP})
    node.publish({"topic": f"fridge/{MARKUP}/temp", "source": MARKUP, "T": 9, MARKUP: MARKUP,
                  "long": "x" * 5000})
    [alarm] = node.history("alarm/warm")
    browser.resize(PHONE)
    for place in ("", "live", "history", f"event/{alarm['id']}", f"event/{alarm['causes'][0]}",
                  "devices", "subscriptions", "documents/rules.ebb"):
        browser.visit(node, place)
        browser.wait_for(MARKUP)
        browser.wait_for_rest()
        assert browser.texts("main img, main b") == []
        assert browser.overflow() == 0, place
    assert "TrustedHTML" in browser.run(
        "try { document.body.innerHTML = '<b>' } catch (error) { return error.message }")
    assert len(browser.leave()) == 1


def test_values_keep_their_digits_and_repeated_keys(browser, node):
    node.publish('{"topic":"t","animal":8121069193333309404,"kg":1.50,"kg":"007","9":[1.0,"]"]}')
    browser.visit(node, "event/" + node.history()[0]["id"])
    assert browser.wait_for("animal", "[aria-label=Parts] dl") == (
        'animal 8121069193333309404 kg 1.50 kg 007 9 [1.0,"]"]')


def test_live_events_follow_the_filter_the_pause_and_a_restart(browser, start_node):
    node = start_node(rules=WARM)
    node.publish([reading(1.1), reading(2.2, fridge=2)])
    browser.visit(node, "live")
    browser.wait_for("T 2.2")
    browser.fill("[name=topic]", "+/1/#", enter=True)
    wait_until(lambda: browser.texts("td:last-child") == ["T 1.1"])
    node.publish([reading(9.5, fridge=2), reading(3.3)])
    browser.wait_for("logger-2 T 9.5", ".alarms")
    wait_until(lambda: browser.texts("td:last-child") == ["T 3.3", "T 1.1"])

    browser.click("Pause")
    node.publish(reading(4.4))
    node.kill()
    browser.wait_for("The node cannot be reached", "[role=alert]")
    assert browser.texts("td:last-child") == ["T 3.3", "T 1.1"]
    browser.click("Resume")
    node.start().publish([reading(n / 1000) for n in range(1, 5001)])
    wait_until(lambda: browser.texts("td:last-child")[0] == "T 5.0")
    assert len(browser.texts("tbody tr")) == 100
    wait_until(lambda: browser.texts(".banner") == [""])

    browser.fill("[name=topic]", "a/#/b", enter=True)
    browser.wait_for("#", "main [role=alert]")


def test_history_plots_a_peak_with_its_alarm_zooms_pages_and_exports(browser, start_node):
    node = start_node(rules=WARM)
    node.publish([reading(12.5 if n == 7200 else 4, time=START + n * 1000, note="=1+2")
                  for n in range(10_000)])
    browser.visit(node, "history?topic=fridge/+/temp")
    assert browser.wait_for("logger-1 ·", "tr").endswith("4 4.001 12.5 10,000")
    browser.wait_for("2026-03-01 11:00:00 to 13:46:39")
    browser.wait_for_plot()
    drawn = browser.find(".plot .line path").rect
    assert drawn["height"] > browser.find(".surface").rect["height"] / 2
    assert browser.find(".mark").get_attribute("aria-label").endswith("2026-03-01 13:00:00")
    browser.find(".plot").send_keys(browser.keys.LEFT)
    browser.wait_for("2026-03-01 13:", ".readout")

    browser.click("Older")
    wait_until(lambda: browser.texts(".events time")[:1] == ["2026-03-01 13:45:49"])
    browser.wait_for_plot()
    browser.mouse().drag_and_drop_by_offset(browser.find(".surface"), -100, 0).perform()
    wait_until(lambda: "since=" in browser.driver.current_url
               and "10,000" not in browser.texts("main")[0])
    browser.wait_for_plot()
    shown = int(browser.wait_for("logger-1 ·", "tr").split()[-1].replace(",", ""))
    assert 800 < shown < 1400

    browser.click("CSV")
    [file] = wait_until(lambda: list(browser.downloads.glob("*.csv")))
    rows = list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == shown and {row["note"] for row in rows} == {"'=1+2"}

    browser.driver.back()
    browser.wait_for("10,000", "tr")
    browser.wait_for_plot()
    browser.find(".mark path").click()
    browser.wait_for("Raised by the rule too_warm for logger-1")


def test_an_alarm_opens_its_causes_and_the_flow_that_followed(browser, start_node, new_receiver):
    erp = new_receiver(lambda request: None if request.path.endswith("report")
                       else (200, b'{"ticket":"T-44"}')).start()
    node = start_node("--service", f"erp={erp.url}", "--lateness", "1h", rules=QUARANTINE)
    node.publish([{"topic": "batch/stored", "batch": "B-17", "time": time.time() - 600},
                  reading(9.5)])
    browser.visit(node)
    browser.click("alarm/spoiled")
    browser.wait_for("call erp.hold succeeded ticket T-44", ".effects")
    causes = browser.run(  # Each with its level, and whether it lies in the later half.
        "return [...document.querySelectorAll('.causes li')].map((each) =>"
        " [each.querySelector('a').text, [each.ariaLevel,"
        " parseFloat(each.querySelector('circle').getAttribute('cx')) > 50]])")
    assert dict(causes) == {"alarm/warm": ["2", True], "fridge/1/temp": ["3", True],
                            "batch/stored": ["2", False]}

    browser.click("Steps")
    browser.wait_for("done ticket T-44", "tr")
    browser.click("Cancel", confirm=True)
    browser.wait_for("undone", "tr")
    assert [each.json() for each in erp.accepted if each.path.endswith("release")] == [
        {"id": "B-17"}]

    browser.click("All flows")
    browser.find("summary")
    browser.wait_for_rest()
    browser.find("summary").click()
    browser.fill("[name=batch]", "007", enter=True)
    browser.wait_for("batch 007", ".facts")
    wait_until(lambda: {"id": "007"} in [each.json() for each in erp.accepted])


def test_a_rule_says_why_it_did_not_fire(browser, start_node):
    node = start_node(rules=WARM)
    browser.visit(node, "rules")
    browser.click("too_warm")
    browser.wait_for("No event has reached fridge/+/temp")
    node.publish({"topic": "fridge/1/temp", "Temp": 9})
    browser.wait_for("had no part T. One had Temp.", ".notice")
    node.publish([reading(4), reading("n/a")])
    browser.wait_for("The condition T > 8 turned away the most: 3")
    browser.wait_for("1 of the last 3 events had no part T", ".funnel")
    browser.wait_for("Values that were not a number 1")
    node.publish(reading(9))
    browser.click("All rules")
    browser.wait_for("too_warm running 4 1 0", "tr")
    browser.click("Pause", confirm=True)
    browser.wait_for("too_warm paused", "tr")


def test_a_rule_is_mended_tried_saved_and_rolled_back(browser, node):
    def alarms_for(value):
        before = len(node.history("alarm/warm"))
        node.publish(reading(value))
        return len(node.history("alarm/warm")) - before

    node.publish([reading(value) for value in (4, 7, 9, 10)])
    browser.visit(node, "rules")
    browser.click("New rule")
    browser.fill("[name=name]", "fridge")
    browser.fill("textarea", WARM.replace('warm" (T = r.T)', 'wärm" (T = ronud(r.T))'))
    browser.wait_for("Line 3, column 31", "#verdict")
    assert browser.texts(".mistaken mark") == ["ronud"] and "round" in browser.texts(".lens")[0]
    browser.click("Save")
    browser.wait_for("It was not saved", ".toasts")

    browser.fill("textarea", WARM)
    browser.wait_for("No errors", "#verdict")
    browser.click("Backtest")
    browser.wait_for("too_warm 2", "tr")
    assert alarms_for(9) == 0
    browser.click("Save")
    browser.wait_for("1 running", "tr")
    assert (alarms_for(7), alarms_for(9)) == (0, 1)

    browser.fill("textarea", WARM.replace("8", "6"))
    browser.driver.refresh()
    browser.wait_for("your unsaved draft")
    browser.click("Save")
    browser.wait_for("2 running", "tr")
    assert alarms_for(7) == 1
    browser.click("Compare")
    browser.wait_for("(T > 8)", ".added")
    assert [line[-7:] for line in browser.texts(".removed")] == ["(T > 6)"]
    browser.click("Roll back", confirm=True)
    browser.wait_for("1 running", "tr")
    assert alarms_for(7) == 0


def test_saving_never_overwrites_a_version_that_the_editor_has_not_seen(browser, start_node):
    node = start_node(rules=WARM)
    browser.visit(node, "documents/too_warm")
    browser.wait_for("the version in force", "#verdict")
    theirs = WARM.replace("8", "7")
    node.request("POST", "/api/v1/documents", {"documents": [{"name": "rules", "text": theirs}]})
    browser.fill("textarea", WARM.replace("8", "6"))
    browser.click("Save")
    browser.wait_for("It was not saved", ".toasts")
    assert node.get("/api/v1/documents/rules.ebb").json()["text"] == theirs


def test_a_cut_link_is_plain_to_see_until_it_is_mended(browser, network):
    office = network.add("office")
    depot = network.add("depot", parent=office, listens=True)
    store = network.add("store", parent=depot)
    browser.visit(office, "network")
    browser.wait_for("backlog 0", ".node[data-key=store]")
    depot.link.cut()
    browser.wait_for("CUT", ".link[data-key='store up']")
    assert len(browser.texts(".link.cut")) == 1
    store.publish([reading(4)] * 42)
    browser.visit(store)
    browser.wait_for("The link from store to depot is cut")
    browser.wait_for("backlog 42", ".node[data-key=store]")
    depot.link.mend()
    browser.wait_for("in order")
    store.kill()
    browser.visit(office)
    browser.wait_for("out of reach", ".node[data-key=store]")
    browser.wait_for("Nodes in reach 2 of 3")


def test_a_failing_subscription_is_retried_by_keyboard(browser, start_node, new_receiver):
    node = start_node()
    hook = new_receiver(lambda request: (503, b"")).start()
    node.subscribe("fridge/#", hook.url)
    node.publish([reading(4)] * 3)
    browser.visit(node)
    browser.wait_for("It is 3 events behind")

    def tab_to(label):
        for _ in range(20):
            browser.press(browser.keys.TAB)
            if browser.focused() == label:
                return
        pytest.fail(f"Tab does not reach {label}")

    tab_to("Subscriptions")
    browser.press(browser.keys.ENTER)
    assert "503" in browser.wait_for("rejecting 3 0", "tr")
    assert browser.focused() == "Subscriptions"
    tab_to("Retry now")
    node.publish(reading(4))
    browser.wait_for("rejecting 4 0", "tr")
    browser.press(browser.keys.ENTER)  # The refresh has left the focus where it was.
    browser.wait_for("tried again", ".toasts")
    browser.click("Skip event", confirm=True)
    browser.wait_for("1 skipped 3 0", "tr")
    hook.answer = lambda request: (200, b"")
    browser.wait_for("idle 1 skipped 0 3", "tr")


def test_postgresql_and_kafka_are_named_and_the_history_s_copy_cannot_be_skipped(
        browser, start_node, dead_address, cleanup):
    node = start_node("--postgres", f"postgresql://ebbtide:hush@{dead_address}/history")
    node.subscribe("fridge/#", cleanup.enter_context(closing(Kafka())).url, format="cloudevents")
    node.publish(reading(4))
    browser.visit(node)
    browser.click("Delivery to PostgreSQL fails.")
    assert "Kafka for fridge/#, as CloudEvents" in browser.wait_for("idle 0 1", "tr")
    browser.wait_for("Kafka topic “events”", "tr")
    copy = browser.wait_for("Retry now", "tr")
    assert "A copy of all history" in copy and "refused" in copy
    assert "Skip" not in copy and "hush" not in copy


def test_the_overview_names_whatever_keeps_an_alarm_from_coming(browser, network, dead_address,
                                                                new_receiver):
    erp = new_receiver(lambda request: (400, b"")).start()
    office = network.add("office", "--mqtt", f"mqtt://{dead_address}/#", "--service",
                         f"erp={erp.url}", rules=QUARANTINE)
    network.add("shop", parent=office, rules=WARM)
    clash = {"to": "shop", "documents": [{"name": "twin", "text": WARM}]}
    assert office.request("POST", "/api/v1/documents", clash).status == 200
    office.command("flows", "start", "quarantine", "batch=B-1")
    browser.visit(office)
    browser.wait_for("Nothing is read from the broker 127.0.0.1-", ".bad")
    browser.wait_for("shop does not run the newest twin.ebb", ".bad")
    browser.click("A run of the flow quarantine failed")
    browser.wait_for("HTTP 400", "tr")


def test_the_overview_warns_of_a_needed_restart_and_of_storage_before_it_is_full(
        browser, start_node, tmp_path):
    config = tmp_path / "node.conf"
    config.write_text("name = old\nretention-size = 1GiB")
    node = start_node("--config", config)
    node.publish([{"topic": "a", "fill": "x" * 1_000_000}] * 4)
    wait_until(lambda: node.status()["used_bytes"] > 4_000_000)

    def reload(name, share):
        quota = int(node.status()["used_bytes"] / share)
        config.write_text(f"name = {name}\nretention-size = 1GiB\nquota = {quota}")
        node.command("reload")

    browser.visit(node)
    reload("new", 0.85)
    browser.wait_for("Storage is nearly full", ".warn")
    browser.wait_for("needs a restart for 1 changed setting.", ".warn")
    reload("old", 0.75)
    browser.wait_for("are in order", ".good")


def test_the_cluster_shows_its_workers_and_what_none_of_them_runs(browser, start_node, tmp_path,
                                                                  cleanup):
    cluster = Cluster(start_node, start_jetstream(tmp_path, cleanup))
    centre = cluster.add_centre(WARM.replace("too_warm", "too_warm channel cold per source"),
                                partitions=2)
    centre.publish(reading(9.5))
    browser.visit(centre)
    browser.click("No worker runs 2 of 2 partitions.")
    browser.wait_for("No worker is heard from")
    browser.wait_for("Partition 1 vacant", "tr")

    worker = cluster.add_worker("mule")
    browser.wait_for("mule 0, 1 0", "[aria-label=Workers] tr")
    browser.wait_for("Partitions running 2 of 2")
    feeder = start_node("--name", "shed", "--role", "fusion", *cluster.options)
    browser.wait_for("shed", "[aria-label='Nodes that feed them'] tr")
    feeder.stop()
    browser.click("Forget", confirm=True)
    browser.wait_for("no longer waits for shed", ".toasts")
    assert [entry["subject"] for entry in centre.audit("feeder.forget")] == ["shed"]
    browser.resize(PHONE)
    assert browser.overflow() == 0
    browser.visit(centre, "rules/too_warm")
    browser.wait_for("It has matched 1 time. It runs on the workers.")
    browser.visit(worker, "cluster")
    browser.wait_for("This node is a worker")
    cluster.jetstream.servers[0].kill()
    browser.visit(centre, "cluster")
    browser.wait_for("The cluster is held up")


def test_an_alarm_that_an_outage_delayed_says_when_it_arrived(browser, start_node):
    node = start_node(rules=WARM)
    node.publish([reading(9.1), reading(9.2, time=time.time() - 3.5 * 3600)])
    browser.visit(node)
    browser.wait_for("T 9.2 3 h ago, arrived", ".alarms li:first-child")
    assert "arrived" not in browser.wait_for("T 9.1", ".alarms li")


def test_devices_show_when_they_were_last_seen(browser, node):
    node.request("POST", "/api/v1/hids", {"description": "logger-2"})
    node.publish([reading(4), reading(5, fridge=2, time=time.time() - 3.5 * 3600)])
    browser.visit(node, "devices")
    browser.wait_for("logger-2 3 h ago fridge/2/temp T 5", "tbody tr:first-child")
    assert browser.wait_for("logger-2", "[aria-label=HIDs] tr").endswith("3 h ago")


def test_the_taxonomy_leads_to_the_events_of_a_class(browser, start_node):
    node = start_node("--ontology", ROOT / "tests/cases/taxonomy/ontology.ttl")
    node.publish([reading(4.5), {"topic": "other"}])
    browser.visit(node, "taxonomy")
    browser.wait_for("TemperatureEvent FridgeTemperature VanTemperature", ".tree li li")
    browser.click("FridgeTemperature")
    browser.wait_for("Topics fridge/+/temp")
    browser.wait_for("T Temperature Cel -40 60", "tr")
    browser.visit(node, "taxonomy/TemperatureEvent")
    browser.wait_for("IRI urn:example:TemperatureEvent")
    browser.click("Its events")
    browser.wait_for("T 4.5", ".events")
    assert len(browser.texts(".events tbody tr")) == 1


def test_a_token_is_asked_for_and_shows_only_what_it_allows(browser, start_node):
    node = start_node(rules=WARM)
    node.publish([reading(9.5), {"topic": "payroll"}])
    admin = node.command("token", "create", "boss", "--admin").stdout.strip()
    duty = node.command("token", "create", "duty", "--monitor", "--history", "alarm/#",
                        "--subscribe", "alarm/#", "--token", admin).stdout.strip()
    browser.visit(node, "live")
    browser.fill("[name=secret]", "wrong", enter=True)
    browser.wait_for("does not know this token")
    browser.fill("[name=secret]", duty, enter=True)
    browser.wait_for("alarm/warm", ".events")
    node.command("pub", "fridge/1/temp", "T=11.5", "--token", admin)
    browser.wait_for("T 11.5", ".events")
    assert len(browser.texts(".events tbody tr")) == 2 and duty not in browser.driver.current_url
    browser.click("alarm/warm")
    browser.wait_for("An event that your token may not read")
    browser.visit(node, "rules")
    browser.wait_for("too_warm running")
    assert not {"New rule", "Pause"} & set(browser.texts("a, button"))

    node.command("token", "revoke", "duty", "--token", admin)
    browser.wait_for("It may have been revoked")
    browser.fill("[name=secret]", admin, enter=True)
    browser.control("New rule")
    browser.click("Sign out")
    browser.wait_for("This node asks for a token")
    assert admin not in json.dumps(browser.run("return [{...localStorage}, {...sessionStorage}]"))


def test_over_https_a_token_with_no_right_to_look_is_told_so_and_denied_nothing(
        browser, secure):  # noqa: F811
    press = secure.guard().new_token("press", "--publish", "line/#")
    browser.visit(secure)
    browser.fill("[name=secret]", press.token, enter=True)
    browser.wait_for("Your token does not allow this")
    for place in "Live", "History", "Network", "Rules", "Cluster", "Devices", "Flows":
        browser.visit(secure, place.lower())
        browser.wait_for(place, "h1")
        browser.wait_for("Your token does not allow this")
    assert secure.audit("denied") == []
