"""What the tests of the policy share."""
from base64 import b64encode
from contextlib import contextmanager
import json

import hydra
from harness import wait_until

XML = {"Content-Type": "text/xml; charset=utf-8"}


def basic(user, password):
    return {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}


def soap(client, operation, *args, path=hydra.EM_PATH, headers=None, **named):
    """The HTTP reply, whatever it is."""
    return client.request("POST", path, hydra.request(operation, *args, **named),
                          {**XML, **(headers or {})})


def refusal(reply, status=403):
    """Requires that a request was refused, and returns the cause."""
    assert reply.status == status, reply.text
    if "xml" in reply.headers["Content-Type"]:
        return hydra.body_of(reply.body).findtext("faultstring")
    return reply.json()["detail"]


def topics(events):
    return [event["topic"] for event in events]


def own_hid(node, service="EventManager", name="*"):
    [hid] = wait_until(lambda: hydra.nm(node, "getHIDsbyDescription", f"{service}:{name}"))
    return hid


@contextmanager
def stream(client, query="", **headers):
    connection = client.connect()
    try:
        connection.request("GET", f"/api/v1/stream?{query}",
                           headers={**client.credentials, **headers})
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        with reply:
            yield reply
    finally:
        connection.close()


def next_event(reply):
    """Of a stream, or None at its end."""
    for line in reply:
        if line.startswith(b"data: "):
            return json.loads(line[len("data: "):])
    return None
