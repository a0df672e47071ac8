"""What a browser sends for another site's page is refused; what programs send is not."""
import pytest

import ale_client as ale
import hydra
from access import XML, basic, refusal, soap

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)"}


@pytest.fixture(params=[(), ("--admit", "127.0.0.1, admin")], ids=["no policy", "admitted"])
def trusting(request, start_node):
    return start_node("--public-name", "plant.example", *request.param)


def attempts(node, hid, headers):
    yield node.request("POST", "/api/v1/events", {"topic": "a"}, headers)
    yield node.request("GET", "/api/v1/events", headers=headers)
    yield node.request("GET", f"/SOAPTunneling/0/{hid}/healthz", headers=headers)
    yield soap(node, "publish", "a", {}, headers=headers)
    yield soap(node, "getHIDs", path=hydra.NM_PATH, headers=headers)
    yield node.request("POST", ale.PATH, ale.envelope("GetECSpecNames", ""), {**XML, **headers})


def test_only_the_node_s_own_pages_can_call_it(trusting):
    node, hid = trusting, hydra.nm(trusting, "getHIDs")[0]
    rebound = f"site.example:{node.port}"
    for headers, cause in [
            ({"Origin": "http://site.example"}, "site.example"), ({"Origin": "null"}, "null"),
            ({"Origin": "http://127.0.0.1:1"}, "127.0.0.1:1"),
            ({"Origin": f"{node.url}.site.example"}, "site.example"),
            ({"Referer": "http://site.example/page"}, "site.example"),
            ({"Sec-Fetch-Site": "cross-site"}, "another site"),
            ({"Sec-Fetch-Site": "same-site"}, "another site"),
            ({"Host": rebound, "Origin": f"http://{rebound}"}, "--public-name"),
            ({"Host": f"word:{node.port}", "Origin": f"http://word:{node.port}"}, "word")]:
        for reply in attempts(node, hid, {**BROWSER, **headers}):
            assert cause in refusal(reply), headers
    for host in rebound, "site.example", f"localhost.site.example:{node.port}":
        assert "Host" in refusal(node.request("GET", "/api/v1/events", headers={"Host": host}))
    assert node.history() == []
    for name in "127.0.0.1", "LOCALHOST", "[::1]", "plant.example":
        host = f"{name}:{node.port}"
        own = {**BROWSER, "Host": host, "Origin": f"http://{host}", "Referer": f"http://{host}/",
               "Sec-Fetch-Site": "same-origin"}
        assert [reply.status for reply in attempts(node, hid, own)] == [200] * 6


def test_soap_is_not_taken_from_a_form(trusting):
    for kind in ("text/plain;charset=UTF-8", "Multipart/Form-Data; boundary=a",
                 "application/x-www-form-urlencoded"):
        for path in hydra.EM_PATH, hydra.NM_PATH, ale.PATH:
            reply = soap(trusting, "publish", "a", {}, path=path, headers={"Content-Type": kind})
            assert "text/xml" in refusal(reply, 415)
    assert trusting.history() == []


def test_a_hydra_client_may_name_a_host_that_forwards_to_the_node(node):
    assert soap(node, "publish", "a", {}, headers={"Host": "gate.example:1"}).status == 200
    named_here = {"Host": f"gate.example:{node.port}"}
    assert "--public-name" in refusal(soap(node, "publish", "a", {}, headers=named_here))


def test_a_token_needs_no_known_host_but_a_remembered_one_serves_no_other_site(node):
    node.guard()
    assert node.request("GET", "/api/v1/status", headers={"Host": "plant.example"}).status == 200
    remembered = {**basic("", node.token), "Origin": "http://site.example"}
    assert "site.example" in refusal(soap(node, "publish", "a", {}, headers=remembered))


def test_another_site_may_link_to_the_front_page(node):
    link = {"Referer": "http://wiki.example/", "Sec-Fetch-Site": "cross-site"}
    assert node.request("GET", "/", headers=link).status == 200
