"""Spread rules on real workers and NATS servers, while each of them fails."""
import os
import shutil
from collections import Counter
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone

import pytest

from cluster import (RULES, Cluster, JetStream, Load, assert_equal_to_one_engine, pause,
                     start_jetstream)
from harness import ROOT, ebbtide, json_lines, wait_until
from network import wait_for_events
from test_https import certify


@pytest.fixture
def cluster(start_node, tmp_path, cleanup):
    return Cluster(start_node, start_jetstream(tmp_path, cleanup))


def running(cluster, *names):
    """The centre, and these workers."""
    centre = cluster.add_centre(RULES)
    workers = [cluster.add_worker(name) for name in names]
    cluster.wait_for_workers(*names)
    return centre, *workers


def test_workers_come_and_go_and_the_results_are_those_of_one_engine(cluster):
    centre, first = running(cluster, "first")
    with closing(Load(centre)) as load:
        load.go_on()
        second = cluster.add_worker("second")
        cluster.wait_for_workers("first", "second")
        load.go_on()
        first.stop()
        cluster.wait_for_workers("second")
        load.go_on()
        second.kill()
        shutil.rmtree(second.data)
        second.start()
        wait_until(lambda: second.status()["running_partitions"] == 4)
        load.go_on()
    assert_equal_to_one_engine(centre)
    assert not [event for event in centre.history("out/%23") if "flags" in event]
    assert second.status()["worked_events"] > 0 and "checkpoint is lost" not in second.log


def test_a_worker_that_wakes_after_losing_its_partitions_does_no_harm(cluster, cleanup):
    centre, sleeper, _ = running(cluster, "sleeper", "other")
    with closing(Load(centre)) as load:
        load.go_on()
        resume = pause(sleeper.process, cleanup)
        cluster.wait_for_workers("other")
        load.go_on()
        resume()
        cluster.wait_for_workers("sleeper", "other")
        load.go_on()
    assert_equal_to_one_engine(centre)


def test_of_three_servers_the_leader_is_killed_and_the_next_paused(start_node, tmp_path, cleanup):
    jetstream = start_jetstream(tmp_path, cleanup, 3)
    cluster = Cluster(start_node, jetstream)
    centre, *_ = running(cluster, "one", "two")
    for name in "feed", "state":
        assert wait_until(lambda: jetstream.stream(name).get("config"))["num_replicas"] == 3

    def results_go_on():
        stored = centre.status()["cluster_results"]
        wait_until(lambda: centre.status()["cluster_results"] > stored + 200, "more results")

    with closing(Load(centre)) as load:
        load.go_on()
        leader = jetstream.leader()
        leader.kill()
        results_go_on()
        leader.start()
        wait_until(lambda: all(replica["current"] for replica in jetstream.stream("feed").get(
            "cluster", {}).get("replicas", [{"current": False}])), "the server to catch up")
        resume = pause(jetstream.leader().process, cleanup)
        results_go_on()
        resume()
        load.go_on()
    assert_equal_to_one_engine(centre)


def test_a_stream_that_has_lost_its_end_is_refilled_from_the_log(cluster, tmp_path):
    centre, worker = running(cluster, "worker")
    server, = cluster.jetstream.servers
    with closing(Load(centre)) as load:
        load.go_on()
        worker.stop()
        server.kill()
        shutil.copytree(server.folder / "store", tmp_path / "earlier")
        server.start()
        fed = centre.status()["fed_events"]
        wait_until(lambda: centre.status()["fed_events"] > fed + 200, "events to be fed")
        server.kill()  # What it has acknowledged since the copy is now gone.
        server.wipe()
        shutil.copytree(tmp_path / "earlier", server.folder / "store")
        server.start()
        worker.start()
        cluster.wait_for_workers("worker")
        load.go_on()
    assert_equal_to_one_engine(centre)
    assert centre.status()["cluster_refills"] > 0


@pytest.mark.parametrize("with_worker", [False, True])
def test_jetstream_is_lost_with_its_disk(cluster, with_worker):
    centre, worker = running(cluster, "worker")
    server, = cluster.jetstream.servers
    with closing(Load(centre)) as load:
        load.go_on(200)
        wait_until(lambda: centre.status()["cluster_results"] > 0, "a state that can be lost")
        server.kill()
        server.wipe()
        if with_worker:
            worker.kill()
            worker.start()
        load.go_on()
        server.start()
        load.go_on()
    assert_equal_to_one_engine(centre)
    assert ("checkpoint is lost" in worker.log) == with_worker


def test_the_centre_is_killed_and_stores_each_result_once(cluster):
    centre = cluster.add_centre(RULES, "--grace", "1s")
    cluster.add_worker("worker")
    with closing(Load(centre)) as load:
        for _ in range(3):
            cluster.wait_for_workers("worker")
            load.go_on(150)
            centre.kill()
            centre.start()
    assert_equal_to_one_engine(centre)


def test_servers_and_workers_that_are_down_at_the_start_only_delay(start_node, tmp_path, cleanup):
    cluster = Cluster(start_node, cleanup.enter_context(closing(JetStream(tmp_path))))
    worker = cluster.add_worker("worker")
    centre = cluster.add_centre(RULES, "--retention-age", "1ms")
    with closing(Load(centre)) as load:
        load.go_on(400)
    for node in centre, worker:
        wait_until(lambda: "cannot connect to NATS" in node.status()["cluster"])
    assert centre.history("out/%23") == [] and centre.status()["cluster_backlog"] >= 400
    centre.stop()
    centre.args[centre.args.index("1ms")] = "1d"
    centre.args += ["--grace", "0s"]
    centre.start()
    cluster.jetstream.start()
    assert_equal_to_one_engine(centre)
    assert centre.log.count("feeding the cluster is held up") <= 2


def test_fusion_nodes_feed_directly_and_each_event_enters_once(cluster, network):
    rules = RULES.replace('"opened" and', '"door" (open == 1) and')  # The centre lacks some doors.
    centre = cluster.centre = network.add("centre", *cluster.options, "--cluster-partitions", 4,
                                          rules=rules)
    fusion = "--role", "fusion", *cluster.options
    talker = network.add("talker", *fusion, parent=centre)
    keeper = network.add("keeper", *fusion, "--forward", "alarm/#", parent=centre)
    gateway = network.add("gateway", parent=centre)
    wait_until(lambda: keeper.status()["cluster"] == "connected")
    with closing(Load(talker, keeper, gateway, seed=2)) as load:
        load.go_on()  # With no worker yet, the talker's events go by way of the centre.
    worker = cluster.add_worker("worker")
    for feeder in talker, keeper:
        wait_until(lambda: "takes this node's events directly" in feeder.log)
    with closing(Load(talker, keeper, gateway, first=10 ** 6)) as load:
        load.go_on(200)
        worker.stop()
        worker.start()
        load.go_on(200)
    assert_equal_to_one_engine(centre, talker, keeper, gateway)
    assert not [event for event in centre.history("temp") if event["id"].startswith("keeper")]
    warm = next(event for event in centre.history("out/warm") if "keeper" in event["causes"][0])
    assert "  temp  " in centre.command("why", warm["id"]).stdout
    assert keeper.status()["fed_events"] > 0 < talker.status()["fed_events"]
    assert {each["name"] for each in cluster.view()["feeders"]} == {"centre", "talker", "keeper"}


SILENCE = """
rule silent channel cold per source
  when not r: "temp" for 1s wait %s then emit "alarm" end
"""


def test_a_feeder_that_is_away_is_waited_for_until_it_is_forgotten(cluster, start_node):
    centre = cluster.add_centre(SILENCE % "1h" + 'rule warm channel cold per source '
                                'when "temp" (T > 8) then emit "warm" end')
    cluster.add_worker("worker")
    feeder = start_node("--name", "shed", "--grace", "0s", "--role", "fusion", *cluster.options)
    feeder.publish({"topic": "temp", "source": "a", "T": 9})
    alarm, = wait_for_events(centre, "alarm", 1)
    assert "shed." in centre.command("why", alarm["id"]).stdout
    feeder.stop()
    centre.publish({"topic": "temp", "source": "b", "T": 9})
    wait_for_events(centre, "warm", 2)
    wait_until(lambda: max(each["lag_ms"] for each in cluster.view()["partitions"]) > 5000)
    assert len(centre.history("alarm")) == 1
    assert "lists the feeders" in centre.command("cluster", "forget", "barn", status=1).stderr
    centre.command("cluster", "forget", "shed")
    assert wait_for_events(centre, "alarm", 2)[1]["source"] == "b"
    assert [entry["subject"] for entry in centre.audit("feeder.forget")] == ["shed"]
    feeder.start()
    feeder.publish({"topic": "temp", "source": "c", "T": 9})
    assert [event["source"] for event in wait_for_events(centre, "warm", 3)] == ["a", "b", "c"]


def test_a_result_has_its_causes_and_its_call_is_made_once(cluster, new_receiver):
    pump = new_receiver(lambda request: (200, b"{}")).start()
    centre = cluster.add_centre("""
        rule leak channel water per source
          when a: "flow" (litres > 5) and b: "flow" (litres > 50, after[0s, 1m] a)
          then emit "alarm/leak" (litres = b.litres) call pump.stop(which = b.source) end
        """, "--service", f"pump={pump.url}")
    worker = cluster.add_worker("worker")
    centre.publish([{"topic": "flow", "source": "p1", "litres": 6}, {"topic": "flow", "litres": 1}])
    wait_until(lambda: worker.status()["worked_events"] >= 1)
    centre.publish({"topic": "flow", "source": "p1", "litres": 60})
    alarm, = wait_for_events(centre, "alarm/leak", 1)
    flows = centre.history("flow")
    assert alarm["rule"] == "leak" and alarm["causes"] == [flows[0]["id"], flows[2]["id"]]
    wait_until(lambda: centre.status()["succeeded_calls"] == 1)
    why = centre.command("why", alarm["id"]).stdout
    assert all(word in why for word in (*alarm["causes"], "leak", "pump/stop/succeeded")), why
    assert [request.json()["which"] for request in pump.requests] == ["p1"]

    def explained():
        return centre.get("/api/v1/rules/leak/explain").json()

    wait_until(lambda: explained()["matches"] == 1)
    assert (explained()["runs_on"], explained()["events"]) == ("workers", 3)
    assert explained()["state_bytes"] > 0
    cluster.wait_for_workers("worker")
    assert "worker" in centre.command("cluster").stdout.splitlines()[3]
    assert "ebbtide_running_partitions 4" in centre.get("/metrics").text


def test_late_events_and_changed_rules_are_treated_as_on_a_single_node(cluster, start_node):
    first = """
        rule total channel sums per source
          when w: "n" over 3 events then emit "out/total" (sum = sum(w.n)) end
        """
    second = first + """
        rule pair channel pairs per source
          when a: "n" and b: "n" (n == a.n + 10, after[0s, 1h] a) then emit "out/pair" (n = a.n) end
        """
    single = start_node(rules=first)
    centre = cluster.add_centre(first)
    cluster.add_worker("worker")
    cluster.wait_for_workers("worker")

    def publish(numbers, seconds_ahead=0):
        for node in single, centre:
            for n in numbers:
                moment = datetime.now(timezone.utc) + timedelta(seconds=seconds_ahead)
                node.publish({"topic": "n", "source": f"s{n % 5}", "n": n,
                              **({"time": moment.isoformat()} if seconds_ahead else {})})

    def outcome(node):
        return sorted((event["topic"], event["source"], *event["parts"].values())
                      for event in node.history("out/%23"))

    def agree(count):
        wait_for_events(single, "out/#", count)
        wait_until(lambda: outcome(centre) == outcome(single), "the same results")

    publish(range(10))
    agree(10)
    publish([100], seconds_ahead=-60)
    for node in single, centre:
        node.rules.write_text(second)
        node.command("rules", "reload")
    publish(range(10, 15))  # The new rule knows the past, and the old one has kept its windows.
    agree(20)
    for node in single, centre:
        node.command("rules", "pause", "pairs")
    publish(range(15, 20))
    for node in single, centre:
        node.command("rules", "resume", "pairs")
    publish([20])
    agree(27)
    for node in single, centre:
        wait_until(lambda: node.get("/api/v1/rules/total/explain").json()["late"] == 1)


def test_a_node_enters_a_cluster_and_leaves_it_without_losing_its_windows(cluster, start_node):
    centre = cluster.centre = start_node(rules="""
        rule total channel sums per source
          when w: "n" over 9 events then emit "total" (sum = sum(w.n)) end
        """)
    cluster.add_worker("worker")
    alone = list(centre.args)
    for count, args in enumerate([alone + cluster.options, alone, alone], 1):
        centre.publish({"topic": "n", "source": "a", "n": 10 ** count})
        wait_for_events(centre, "total", count)
        centre.stop()
        centre.args = args
        centre.start()
    assert [event["parts"]["sum"] for event in centre.history("total")] == [10, 110, 1110]


def test_reads_are_counted_by_pattern_group_as_the_example_says(cluster):
    example = ROOT / "docs" / "examples" / "epc-groups"
    centre = cluster.add_centre((example / "rules.ebb").read_text().replace("every 1m", "every 1s"))
    for name in "one", "two":
        cluster.add_worker(name)
    cluster.wait_for_workers("one", "two")
    reads = json_lines((example / "input.jsonl").read_text())
    centre.publish([{"topic": read["topic"], "TagValue": read["TagValue"]} for read in reads])
    wanted = Counter()
    for count in json_lines((example / "expected.jsonl").read_text()):
        wanted[count["parts"]["group"]] += count["parts"]["reads"]
    counts = wait_for_events(centre, "count/#", len(wanted))
    assert {count["parts"]["group"]: count["parts"]["reads"] for count in counts} == wanted


def test_large_results_and_states_pass_a_small_limit_on_messages(start_node, tmp_path, cleanup):
    cluster = Cluster(start_node, start_jetstream(tmp_path, cleanup, 1, "max_payload: 4096"))
    centre = cluster.add_centre("""
        rule both channel c per source
          when a: "a" and b: "b" within 1h then emit "both" (text = a.text) end
        """, partitions=1)
    worker = cluster.add_worker("worker")
    texts = [f"{n:03}" * 10000 for n in range(60)]
    centre.publish([{"topic": "a", "source": "s", "text": text} for text in texts])
    wait_until(lambda: worker.status()["worked_events"] >= 60)
    worker.stop()
    worker.start()
    centre.publish({"topic": "b", "source": "s"})
    assert sorted(event["parts"]["text"] for event in wait_for_events(centre, "both", 60)) == texts


def test_a_password_is_used_and_never_shown(start_node, tmp_path, cleanup):
    server, = start_jetstream(tmp_path, cleanup, 1,
                              "authorization { user: ebb, password: sesame }").servers
    right = start_node("--cluster", server.url.replace("//", "//ebb:sesame@"))
    wrong = start_node("--cluster", server.url.replace("//", "//ebb:sesamf@"))
    wait_until(lambda: right.status()["cluster"] == "connected")
    wait_until(lambda: "uthori" in wrong.status()["cluster"] and "held up" in wrong.log)
    assert all("sesam" not in node.log + node.get("/api/v1/status").text for node in (right, wrong))


def test_tls_needs_a_server_that_the_given_certificates_vouch_for(start_node, tmp_path, cleanup):
    own, other = (certify(tmp_path, name, "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost")
                  for name in ("own", "other"))
    jetstream = start_jetstream(tmp_path, cleanup, 1,
                                f'tls {{ cert_file: "{own.cert}", key_file: "{own.key}" }}')
    url = jetstream.url = jetstream.url.replace("nats:", "tls:")
    cluster = Cluster(start_node, jetstream)
    cluster.options += ["--cluster-ca-file", own.cert]
    centre, _ = running(cluster, "worker")
    with closing(Load(centre)) as load:
        load.go_on(400)
    assert_equal_to_one_engine(centre)
    for args in ["--cluster-ca-file", other.cert], []:
        doubting = start_node("--cluster", url, "--cluster-name", "other", *args)
        wait_until(lambda: "certificate" in doubting.status()["cluster"])


def test_tls_needs_a_certificate_for_the_servers_name(start_node, tmp_path, cleanup):
    own = certify(tmp_path, "own", "-addext", "subjectAltName=DNS:elsewhere.invalid")
    jetstream = start_jetstream(tmp_path, cleanup, 1,
                                f'tls {{ cert_file: "{own.cert}", key_file: "{own.key}" }}')
    node = start_node("--cluster", jetstream.url, "--cluster-ca-file", own.cert)
    wait_until(lambda: "mismatch" in node.status()["cluster"])


def test_the_systems_certificates_are_read_before_the_servers_deadline_runs(start_node, tmp_path,
                                                                            cleanup):
    own = certify(tmp_path, "own", "-addext", "subjectAltName=IP:127.0.0.1")
    jetstream = start_jetstream(tmp_path, cleanup, 1, "debug: true",
                                f'tls {{ cert_file: "{own.cert}", key_file: "{own.key}" }}')
    log = jetstream.servers[0].folder / "log"
    wait_until(lambda: "Client connection closed" in log.read_text())  # The test's own.
    callers = log.read_text().count("Client connection created")
    os.mkfifo(store := tmp_path / "store")
    worker = start_node("--role", "worker", "--cluster", jetstream.url.replace("nats:", "tls:"),
                        wrapper=["env", f"SSL_CERT_FILE={store}"])

    def open_once_read():
        with suppress(OSError):
            return os.open(store, os.O_WRONLY | os.O_NONBLOCK)

    with open(wait_until(open_once_read), "w") as slowly:
        assert log.read_text().count("Client connection created") == callers
        store.unlink()
        store.symlink_to(own.cert)
        slowly.write(own.cert.read_text())
    wait_until(lambda: "central node" in worker.status()["cluster"])


def test_a_message_of_a_later_format_is_counted(cluster):
    centre, worker = running(cluster, "worker")
    server, = cluster.jetstream.servers
    for node, subject in (centre, "to.feeders.word"), (worker, "to.workers.bell"):
        server.tell(f"ebbtide.main.{subject}", "9")
        wait_until(lambda: node.status()["unreadable_parcels"] == 1)


def test_a_centre_that_is_restored_from_a_backup_goes_on_from_there(cluster, tmp_path):
    centre = cluster.add_centre("""
        rule total channel sums per source
          when w: "n" over 9 events then emit "total" (sum = sum(w.n)) end
        """)
    worker = cluster.add_worker("worker")

    def totals_after(n, count):
        centre.publish({"topic": "n", "source": "a", "n": n})
        return [event["parts"]["sum"] for event in wait_for_events(centre, "total", count)]

    assert totals_after(1, 1) == [1]
    centre.command("backup", tmp_path / "backup")
    assert totals_after(10, 2) == [1, 11]
    centre.kill()
    shutil.rmtree(centre.data)
    shutil.copytree(tmp_path / "backup", centre.data)
    centre.args += ["--grace", "0s"]
    centre.start()
    assert totals_after(100, 2) == [1, 101]
    assert worker.status()["partition_claims"] > 4


def test_a_new_centre_is_not_held_up_by_what_an_earlier_one_has_left(cluster, start_node):
    earlier = cluster.add_centre(SILENCE % "1h")
    wait_until(lambda: "need a node with --role worker" in earlier.log)
    earlier.stop()
    centre = start_node("--name", "later", *cluster.options, "--cluster-partitions", 4,
                        rules=SILENCE % "1h")
    cluster.add_worker("worker")
    centre.publish({"topic": "temp", "source": "a"})
    assert [alarm["source"] for alarm in wait_for_events(centre, "alarm", 1)] == ["a"]


def test_a_second_centre_is_told_to_take_another_name(cluster, start_node):
    cluster.add_centre(RULES)
    wait_until(lambda: cluster.centre.status()["cluster"] == "connected")
    rival = start_node(*cluster.options)
    other = start_node(*cluster.options, "--cluster-name", "other")
    wait_until(lambda: "already has a central node, centre" in rival.status()["cluster"])
    wait_until(lambda: other.status()["cluster"] == "connected")


def test_the_partitions_cannot_change_under_a_running_cluster(start_node, dead_address):
    node = start_node("--cluster", dead_address, "--cluster-partitions", 4)
    node.stop()
    refusal = ebbtide("run", "--data", node.data, "--listen", "127.0.0.1:0", "--cluster",
                      dead_address, "--cluster-partitions", 8, status=1)
    assert "the cluster has 4 partitions" in refusal.stderr


@pytest.mark.parametrize("args, words", [
    (["--role", "worker"], "a worker needs cluster"),
    (["--cluster", "http://secret@127.0.0.1"], "each as nats://HOST:PORT"),
    (["--cluster", "nats://127.0.0.1:1,"], "each as nats://HOST:PORT"),
    (["--cluster", ",".join(["127.0.0.1:1"] * 33)], "up to 32 servers"),
    (["--cluster-partitions", "65"], "from 1 to 64"),
    (["--cluster-name", "a.b"], "a cluster's name"),
])
def test_a_wrong_setting_is_named(tmp_path, args, words):
    refusal = ebbtide("run", "--check", "--data", tmp_path, *args, status=2).stderr
    assert words in refusal and "secret" not in refusal


def test_a_node_in_no_cluster_says_so(node):
    assert node.get("/api/v1/cluster").json() == {"part": "none"}
    assert "in no cluster" in node.command("cluster").stdout
    assert "not the central node" in node.command("cluster", "forget", "x", status=1).stderr
