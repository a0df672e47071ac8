"""The configuration file, its check, reloads, and what systemd is told."""
import re
import signal
import socket
import subprocess
import time

import pytest

from harness import PATIENCE, ROOT, ebbtide, wait_until
from network import invite

EXAMPLE = ROOT / "node" / "ebbtide.conf"
RULE = 'rule {0} when "a" () then emit "{0}" () end\n'


def check(config, *args, status=0):
    done = ebbtide("run", "--check", "--config", config, *args, status=status, cwd=config.parent)
    return done.stdout + done.stderr


def make_certificate(folder, name):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}-key.pem", "-out",
                    f"{name}.pem"], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def config(tmp_path):
    return tmp_path / "node.conf"


def option_names():
    return set(re.findall(r"^  --([\w-]+)", ebbtide("run", "--help").stdout, re.M)) - {
        "check", "config"}


def test_the_example_and_the_manual_have_every_setting_and_agree_on_reloads():
    example, manual = EXAMPLE.read_text(), (ROOT / "docs" / "configuration.md").read_text()
    assert set(re.findall(r"^#([\w-]+) ", example, re.M)) == option_names()
    rows = dict(re.findall(r"^\| `([\w-]+)` \|.*\| (yes|no) \|$", manual, re.M))
    assert set(rows) == option_names()

    source = (ROOT / "node" / "reload.c").read_text()
    live = set(re.findall(r'"([\w-]+)"', re.search(r"names\[\] = {(.*?)}", source, re.S)[1]))
    assert {name for name, reloads in rows.items() if reloads == "yes"} == live
    marked = "".join(re.findall(r"\[reload\]\n((?:#\S.*\n)+)", example))
    assert set(re.findall(r"^#([\w-]+) ", marked, re.M)) == live

    sources = "".join(path.read_text() for path in (ROOT / "node").rglob("*.c"))
    tables = re.findall(r"^const struct ebb_config_key \w+\[\] = {(.*?)};", sources, re.S | re.M)
    assert set(re.findall(r"^#    ([\w-]+) =", example, re.M)) == set(
        re.findall(r'"([\w-]+)"', "".join(tables)))


def test_the_example_is_valid_as_it_stands_and_with_every_line_in_use(network, config):
    config.write_text(EXAMPLE.read_text())
    assert "0 rules" in check(config)

    text = re.sub(r"^#(?=[\w}]|    )", "", EXAMPLE.read_text(), flags=re.M)
    for parent in "ab":
        text = text.replace("ebbtide1-...", invite(network.add(parent)), 1)
    config.write_text(text)
    folder = config.parent
    (folder / "rules").mkdir()
    (folder / "rules" / "a.ebb").write_text(RULE.format("b"))
    (folder / "site.ttl").write_text("<urn:example:Hot> a <http://www.w3.org/2002/07/owl#Class> .")
    for secret in re.findall(r'"(\w+\.(?:password|token))"', text):
        (folder / secret).write_text("secret\n")
    make_certificate(folder, "ca")
    make_certificate(folder, "nats-ca")
    make_certificate(folder, "node")
    assert "1 rule" in check(config)


def test_a_check_touches_no_data_and_binds_nothing(node, config):
    config.write_text(f'data = fresh\nlisten = "127.0.0.1:{node.port}"\n'
                      f'overlay = "tcp://127.0.0.1:{node.port}"')
    assert check(config).startswith("ok")
    assert not (config.parent / "fresh").exists()
    assert check(config, "--data", node.data).startswith("ok")


def test_a_check_finds_bad_rules_addresses_and_certificates(config):
    folder = config.parent
    (folder / "bad.ebb").write_text(RULE.format("b") + "rule c when")
    make_certificate(folder, "one")
    make_certificate(folder, "two")
    broker = 'mqtt farm {{ url = "mqtts://127.0.0.1" {} }}'.format
    for text, cause in [("rules = bad.ebb", "bad.ebb:2:"), ("rules = none.ebb", "none.ebb"),
                        ("\nlisten = 8082", "node.conf:2: listen: "),
                        (broker("ca-file = bad.ebb"), "bad.ebb holds no PEM certificate"),
                        (broker("cert-file = one.pem key-file = two-key.pem"), "two-key.pem")]:
        config.write_text(text)
        assert cause in check(config, status=1)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_mistakes_name_their_line_whatever_comments_come_first(config, newline):
    start = '# One\n// Two\n/* Three\n   four */ name = "a"  # it\'s {\n'
    start += 'forward = {"a/#", # "\n b}\n'
    for text, expected in [
            ("qouta = 1GiB", '7: unknown key "qouta" (did you mean "quota"?)'),
            ("max_body = 1MiB", '7: unknown key "max_body" (did you mean "max-body"?)'),
            ("quota = lots", "7: quota: "), ("quota = 1KiB", "7: quota: it must be at least"),
            ("role = gatway",
             '7: role: "gatway" is not gateway, fusion, central or worker (did you mean'),
            ("lateness = {1s,\n  soon}", "8: lateness: "), ("grace 5s", "7: missing equal sign"),
            ("quota = 2 GiB", "7: a word after the value is no key; put quotes around a value"),
            ("role\u00a0=\u00a0gatway", '7: role: "gatway" is not'),
            ("data =\nquota = 1GiB", "7: the value is missing"), ("data =\n", "7: the value is"),
            ("name = b", "7: name takes one value, and has one on line 4"),
            ("grace = {1s, 2s}", "7: grace takes one value"),
            ('advertise = "tcp://a:1"', "7: advertise: it needs overlay"),
            ('\nmqtt a {\n urll = "x"\n}', '9: unknown key "urll" in the section mqtt (did you'),
            ('mqtt a {\n url = "mqtt://a"\n zone = Mars\n}', "9: mqtt a: zone: "),
            ('mqtt a { url = "mqtt://a" }\nmqtt b {\n\n}', "8: mqtt b: it needs a url"),
            ('mqtt a {\n url = "mqtt://a"', "7: this brace is never closed"),
            ('data = "here\nquota = 1GiB', "7: this quote is never closed"),
            ("/* quota = 1GiB", "7: this comment is never closed"),
            ("forward = alarm/#", "7: put quotes around a value with '#'"),
            ("forward = a/+/b", "7: put quotes around a value with '+'"),
            ("overlay = tcp://*:7400", "7: put quotes around a value with '*'"),
            ("\ndata = caf\udce9", "8: ")]:
        config.write_bytes((start + text).replace("\n", newline).encode(errors="surrogateescape"))
        assert f"node.conf:{expected}" in check(config, status=2)


def test_lines_of_one_name_add_up(config):
    for name in "bc":
        (config.parent / f"{name}.ebb").write_text(RULE.format(name))
    config.write_text("rules = b.ebb\nrules = c.ebb\n")
    assert "2 rules" in check(config)


def reload(node, status=200):
    reply = node.request("POST", "/api/v1/reload")
    assert reply.status == status, reply.text
    return reply.json()


def ahead(node):
    """Whether an event an hour ahead is flagged."""
    node.publish({"topic": "ahead", "time": time.time() + 3600})
    return "future" in node.history("ahead")[-1].get("flags", [])


def test_a_reload_applies_what_it_can_and_names_the_rest(start_node, config):
    (config.parent / "b.ebb").write_text(RULE.format("b"))
    config.write_text("name = old\nid-window = 1h")
    node = start_node("--config", config, "--id-window", "2h")
    assert ahead(node)

    config.write_text("name = new\nid-window = 5h\nrules = b.ebb\nquota = 1GiB\nmax-ahead = 2h")
    node.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "applied rules, quota, max-ahead; a restart is needed to apply name\n"
               in node.log)
    node.publish({"topic": "a"})
    assert len(node.history("b")) == 1 and not ahead(node)
    status = node.status()
    assert (status["name"], status["quota_bytes"]) == ("old", 1 << 30)
    assert status["settings_needing_restart"] == 1
    assert node.command("reload").stdout == "needs a restart: name\n"

    config.write_text("name = old")
    assert reload(node) == {"applied": ["rules", "quota", "max-ahead"], "needs_restart": []}
    assert ahead(node) and node.status()["quota_bytes"] == 8 << 30


def test_a_refused_reload_changes_nothing(start_node, config):
    (config.parent / "b.ebb").write_text(RULE.format("b"))
    (config.parent / "c.ebb").write_text(RULE.format("c"))
    (config.parent / "bad.ebb").write_text("rule")
    config.write_text("rules = b.ebb")
    node = start_node("--config", config)
    for text, cause in [("rules = {c.ebb, bad.ebb}", "bad.ebb:1:"),
                        ("rules = c.ebb\nqouta = 1", "node.conf:3: unknown key")]:
        config.write_text("max-ahead = 2h\n" + text)
        assert cause in reload(node, 400)["detail"] and cause in node.log
    config.unlink()
    assert "node.conf" in node.command("reload", status=1).stderr
    node.publish({"topic": "a"})
    assert [event["topic"] for event in node.history()] == ["a", "b"] and ahead(node)
    assert node.status()["failed_reloads"] == 3


def test_a_full_node_takes_events_again_once_its_quota_is_raised(start_node, config):
    config.write_text("quota = 1MiB\nretention-size = 1GiB")
    node = start_node("--config", config)
    event = {"topic": "a", "text": "x" * 200_000}
    wait_until(lambda: node.request("POST", "/api/v1/events", event).status != 200)
    config.write_text("quota = 1GiB")
    reload(node)
    node.publish(event)
    config.write_text("retention-age = 1ms")
    reload(node)
    wait_until(lambda: node.history() == [])


def test_a_reload_shortens_the_wait_for_a_subscriber(start_node, config, new_receiver):
    config.write_text("delivery-timeout = 1h")
    node = start_node("--config", config)
    receiver = new_receiver(lambda request: None).start()
    node.subscribe("a", receiver.url)
    config.write_text("delivery-timeout = 20ms\nmax-backoff = 1ms")
    reload(node)
    node.publish({"topic": "a"})
    wait_until(lambda: node.status()["failed_deliveries"] > 30)


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_of_readiness_reloads_and_the_stop(start_node, tmp_path, config, abstract,
                                                         cleanup, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path is short.
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind("" if abstract else "notify")
    manager.settimeout(PATIENCE)
    address = "@" + manager.getsockname()[1:].decode() if abstract else "notify"
    config.write_text("")
    node = start_node("--config", config,
                      wrapper=["env", f"NOTIFY_SOCKET={address}", "WATCHDOG_USEC=900000"])

    def hear():
        return next(message for message in iter(lambda: manager.recv(4096), None)
                    if message != b"WATCHDOG=1").decode().split("\n")

    assert hear()[0] == "READY=1" and manager.recv(4096) == b"WATCHDOG=1"
    config.write_text('role = "x\\nREADY=0"')
    before = time.monotonic()
    node.process.send_signal(signal.SIGHUP)
    reloading, moment = hear()
    assert reloading == "RELOADING=1"
    assert before <= int(moment.removeprefix("MONOTONIC_USEC=")) / 1e6 <= time.monotonic()
    ready, status = hear()
    assert ready == "READY=1" and "node.conf:" in status
    node.stop()
    assert hear() == ["STOPPING=1"]
