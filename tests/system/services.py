"""Mock services for rules and flows to call."""
import json
import threading
from collections import defaultdict
from urllib.parse import quote

from harness import PATIENCE, wait_until
from network import wait_for_events

HANG = None


def ok(**fields):
    return 200, json.dumps(fields).encode()


def soap(content, status=200):
    return status, ('<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
                    f"<s:Body>{content}</s:Body></s:Envelope>").encode()


def operation_of(request):
    return request.path.partition("?")[0].rpartition("/")[2]


def script(**answers):
    """Answers each operation from its list in turn, and repeats the last. Others get ok(). A
    threading.Event in a list holds the request until it is set."""
    turns = defaultdict(int)

    def answer(request):
        name = operation_of(request)
        listed = answers.get(name, [ok()])
        turns[name] += 1
        given = listed[min(turns[name], len(listed)) - 1]
        if isinstance(given, threading.Event):
            given.wait(PATIENCE)
            return ok()
        return given

    return answer


def seen(service):
    """Each request so far, as its operation and its arguments."""
    return [(operation_of(request), request.json()) for request in list(service.requests)]


def keys(service):
    return [request.headers["Idempotency-Key"] for request in list(service.requests)]


def wait_for_requests(service, count):
    wait_until(lambda: len(service.requests) >= count, f"{count} requests")
    return service.requests


def outcomes(node, topic, count=1):
    """The parts of the events under `topic`, once there are `count`."""
    return [event["parts"] for event in wait_for_events(node, topic, count)]


def actions_after(node, event):
    return node.get(f"/api/v1/events/{quote(event['id'])}/actions").lines()
