"""Each route of the OpenAPI file and each operation of a WSDL, with each right and with none."""
import re

import pytest
from lxml import etree

import hydra
from access import soap

OPEN, ANY, ALL_HISTORY = "open", "any", "all-history"
GRANTS = {"publish": ["--publish", "a/#"], "subscribe": ["--subscribe", "a/#"],
          "history": ["--history", "a/#"], ALL_HISTORY: ["--history", "#"],
          "register": ["--register"], "tunnel": ["--tunnel"], "monitor": ["--monitor"]}

# By the first pattern that fits. Whatever none names is the admin's, so a new route that is for
# others must be entered here.
ROUTES = {
    "GET /(healthz|api/v1/(whoami|openapi.json))": OPEN,
    "GET /api/v1/(hids|subscriptions.*|ontology/.*)": ANY,
    "POST /api/v1/events": "publish",
    "GET /api/v1/(events.*|series)": "history",
    "(GET /api/v1/stream|.* /api/v1/subscriptions.*)": "subscribe",
    "POST /api/v1/(sql|backtest)": ALL_HISTORY,
    "GET /api/v1/(sources|calls|flows|flows/.*|rules/.*/explain)": ALL_HISTORY,
    ".* /api/v1/hids.*": "register",
    "GET /(metrics|api/v1/(status|peers|cluster))": "monitor",
    "GET /api/v1/(rules|documents.*|rollout|flow-definitions)": "monitor"}
SERVICES = {
    hydra.EM_PATH: {"publish.*": "publish", "queryHistory": "history", "getSubscriptions": ANY,
                    "(.*ubscri.*|setPriority|triggerRetryQueue)": "subscribe"},
    hydra.NM_PATH: {"(.*Session.*|sendData|receiveData)": "tunnel", "(get.*|st.*NM)": ANY,
                    "(create.*|renew.*|addContext|removeHID)": "register"},
    "/services/ALEService": {"Get.*Version": ANY, ".*": "subscribe"},
    "/services/OntologyService": {".*": ANY},
    "/services/RuleRepository": {"(list|show|versions|rollout)": "monitor"}}


@pytest.fixture
def holders(node):
    node.guard()
    return {right: node.new_token(right, *options) for right, options in GRANTS.items()}


def entitled(name, table):
    needed = next((right for pattern, right in table.items() if re.fullmatch(pattern, name)), None)
    if needed in (OPEN, ANY):
        return set(GRANTS) | ({"nobody"} if needed == OPEN else set())
    return {"history": {"history", ALL_HISTORY}, None: set()}.get(needed, {needed})


def admitted(node, holders, send):
    """Who gets past the guard. The requests are incomplete, so they change next to nothing."""
    return {name for name, client in {**holders, "nobody": node.using(None)}.items()
            if send(client).status not in (401, 403)}


def test_each_route_admits_exactly_those_with_its_right(node, holders):
    paths = node.get("/api/v1/openapi.json").json()["paths"]
    requests = [(method.upper(), re.sub("{.*?}", "0", path))
                for path in paths for method in paths[path].keys() - {"parameters"}]
    assert len(requests) > 50
    for method, path in requests:
        name = f"{method} {path}"
        assert admitted(node, holders, lambda client: client.request(
            method, f"{path}?unknown=1")) == entitled(name, ROUTES), name


@pytest.mark.parametrize("path", SERVICES)
def test_each_operation_admits_exactly_those_with_its_right(node, holders, path):
    wsdl = etree.fromstring(node.using(None).get(f"{path}?wsdl").body)
    names = [each.get("name") for each in wsdl.iterfind("{*}portType/{*}operation")]
    if "ALE" in path:  # Its elements start with a capital.
        names = [name[0].upper() + name[1:] for name in names]
    assert len(names) >= 7
    for name in names:
        assert admitted(node, holders, lambda client: soap(
            client, name, path=path, topic="a/1")) == entitled(name, SERVICES[path]), name
