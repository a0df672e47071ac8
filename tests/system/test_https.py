"""HTTPS with a private authority, and listening beyond loopback."""
import os
import shutil
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

import ale_client as ale
import hydra
from access import XML, next_event, own_hid, stream
from harness import PROGRAM, Node, ebbtide, wait_until
from test_namespaces import Host


def certify(folder, name, *more):
    made = SimpleNamespace(cert=folder / f"{name}.pem", key=folder / f"{name}.key")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-keyout",
                    made.key, "-out", made.cert, *more], check=True, capture_output=True)
    return made


@pytest.fixture
def authority(tmp_path):
    return certify(tmp_path, "authority")


def issue(authority, name, addresses):
    return certify(authority.cert.parent, name, "-CA", authority.cert, "-CAkey", authority.key,
                   "-addext", f"subjectAltName={addresses}")


@pytest.fixture
def secure(tmp_path, cleanup, authority):
    own = issue(authority, "node", "IP:127.0.0.1")
    node = Node(tmp_path / "node", "--tls-cert", own.cert, "--tls-key", own.key,
                "--max-body", "1MiB")
    node.ca_file, node.url = authority.cert, node.url.replace("http", "https")
    return cleanup.enter_context(closing(node)).start()


def test_commands_trust_a_private_authority_only_when_told(secure, tmp_path):
    secure.guard().command("pub", "a", "T=1")
    assert '"T":1' in secure.command("sub", "a", "--from", "start", "--count", 1, "--json").stdout
    status = "status", "--token", secure.token, "--url"
    ebbtide(*status, secure.url, env={**os.environ, "EBBTIDE_CA_FILE": str(secure.ca_file)})
    for args, cause in [((secure.url,), "--ca-file"),
                        ((secure.url, "--ca-file", certify(tmp_path, "other").cert), "certificate"),
                        ((secure.url, "--ca-file", tmp_path / "absent"), "absent"),
                        ((f"https://localhost:{secure.port}", "--ca-file", secure.ca_file), "name"),
                        ((f"http://127.0.0.1:{secure.port}",), "https://")]:
        assert cause in ebbtide(*status, *args, status=1).stderr


def test_wsdls_and_the_node_s_own_hids_are_right(secure):
    for path in hydra.EM_PATH, hydra.NM_PATH, ale.PATH:
        assert f'location="{secure.url}{path}"' in secure.get(f"{path}?wsdl").text
    hid = own_hid(secure.guard())
    assert hydra.nm(secure, "getEndpointbyHID", hid) == secure.url + hydra.EM_PATH
    assert hydra.call(secure, f"/SOAPTunneling/0/{hid}/0/", "publish", "a", {}) is True
    for host, location in [("plant.example", "https://plant.example"), ('"><a', secure.url)]:
        wsdl = secure.request("GET", f"{hydra.EM_PATH}?wsdl", headers={"Host": host}).text
        assert f'location="{location}{hydra.EM_PATH}"' in wsdl


def test_large_bodies_streams_and_clients_that_leave_work_as_without_tls(secure):
    listener = secure.guard().new_token("listener", "--subscribe", "#")
    with stream(listener) as cut:
        with stream(listener) as events:
            secure.publish([{"topic": "a", "fill": "x" * 1000}] * 900)
            assert all(next_event(events) for _ in range(900))
        wait_until(lambda: secure.status()["streams"] == 1)
        secure.command("token", "revoke", "listener")
        wait_until(lambda: secure.status()["streams"] == 0)
        cut.close()
    assert len(secure.history()) == 900
    too_large = secure.request("POST", "/api/v1/events", "x" * 2000000)
    assert too_large.status == 413 and "max-body" in too_large.json()["detail"]
    with closing(secure.connect()) as waiting:
        waiting.request("POST", ale.PATH, ale.envelope("Immediate", ale.spec(ale.ON_DATA)),
                        {**XML, **secure.credentials})
        wait_until(lambda: secure.status()["ale_waiting_calls"] == 1)
    wait_until(lambda: secure.status()["ale_waiting_calls"] == 0)


def test_a_reload_takes_a_renewed_certificate_and_refuses_a_broken_one(secure, tmp_path):
    successor = certify(tmp_path, "successor")
    renewed = issue(successor, "node", "IP:127.0.0.1")
    secure.command("reload")
    secure.ca_file = successor.cert
    renewed.key.write_text("")
    assert "tls-key" in secure.command("reload", status=1).stderr
    assert secure.status()["state"] == "ok"


def test_an_unusable_certificate_is_named_before_anything_is_made(tmp_path, authority):
    other = certify(tmp_path, "other")
    for args, cause in [(("--tls-cert", other.cert), "go together"),
                        (("--tls-cert", other.key, "--tls-key", other.key), "a certificate in PEM"),
                        (("--tls-cert", other.cert, "--tls-key", authority.key), "'s key")]:
        assert cause in ebbtide("run", "--data", tmp_path / "data", "--listen", "127.0.0.1:0",
                                *args, status=1).stderr
    assert not (tmp_path / "data").exists()


def test_beyond_loopback_a_node_needs_a_policy_and_keeps_to_it(tmp_path, cleanup, authority):
    """On hosts that are network namespaces of the test's own, with no way out."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        pytest.skip("it needs root and iproute2")
    server, old, other = (Host(tmp_path, cleanup) for _ in range(3))
    server.plug("floor", "10.77.1.1", old, "10.77.1.2")
    server.plug("office", "10.77.2.1", other, "10.77.2.2")
    data = tmp_path / "plant"

    def failure(host, *args):
        with pytest.raises(subprocess.CalledProcessError) as raised:
            host.run(PROGRAM, *args)
        return raised.value.stderr

    for address in "0.0.0.0:8082", "[::]:8082", "10.77.1.1:8082", "*:8082":
        assert "token create" in failure(server, "run", "--data", data, "--listen", address)
    assert not data.exists()
    token = ebbtide("token", "create", "admin", "--admin", "--data", data).stdout.strip()
    server.start("bare", "--listen", "0.0.0.0:8083", "--admit", "10.77.1.2, monitor")
    assert "in the clear" in (tmp_path / "bare.txt").read_text()
    own = issue(authority, "plant", "IP:10.77.1.1,IP:10.77.2.1,IP:127.0.0.1")
    server.start("plant", "--listen", "[::]:8082", "--tls-cert", own.cert, "--tls-key", own.key,
                 "--admit", "10.77.1.0/24, publish=line/#", "--public-name", "10.77.2.1")

    floor, office, inside = (("--url", f"https://{address}:8082", "--ca-file", authority.cert)
                             for address in ("10.77.1.1", "10.77.2.1", "127.0.0.1"))
    old.run(PROGRAM, "pub", "line/1", *floor)
    assert "network:10.77.1.0/24 lacks" in failure(old, "history", *floor)
    assert "needs a token" in failure(other, "pub", "line/2", *office)
    assert "needs a token" in failure(server, "pub", "line/3", *inside)
    office += "--token", token
    assert [event["topic"] for event in other.ask("history", *office)] == ["line/1"]
    assert other.ask("hid", "find", "EventManager*", *office)[0]["endpoint"] == (
        f"https://10.77.2.1:8082{hydra.EM_PATH}")
    audit = wait_until(lambda: len(found := other.ask("history", "$node/audit", *office)) >= 4
                       and found, "the denials to be stored")
    assert [event["parts"].get("address") for event in audit] == [
        None, "10.77.1.2", "10.77.2.2", "127.0.0.1"]
