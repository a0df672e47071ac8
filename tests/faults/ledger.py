"""What was offered, acknowledged, stored, delivered and called, and what must hold between them."""
from collections import Counter, defaultdict

from harness import wait_until
from rig import UNREACHABLE
from services import operation_of

# A filter, a join, a call and a flow: each gives one result for a reading with the right parts.
RULES = """
rule warm when r: "reading" (T > 8)
  then emit "alarm/warm" (n = r.n) call plant.page(n = r.n) run quarantine(r.n) end
rule rise when a: "reading" () and b: "reading" (previous == a.n) within 2m
  then emit "alarm/rise" (n = b.n) end
flow quarantine(n)
  step call plant.hold(n = n)
  step emit "alarm/held" (n = n)
end
"""


def reading(n, T=4, **parts):
    return {"topic": "reading", "id": f"r{n}", "n": n, "T": T, **parts}


def numbers(events, topic):
    return [event["parts"]["n"] for event in events if event["topic"] == topic]


def require_same(found, expected, what):
    """Each as often, in any order."""
    found, expected = Counter(found), Counter(expected)
    assert not expected - found, f"{what} lost: {list(expected - found)[:10]}"
    assert not found - expected, f"{what} doubled or invented: {list(found - expected)[:10]}"


class Ledger:
    """That of one publisher, who offers a batch until it is acknowledged."""

    def __init__(self):
        self.batches = []
        self.is_in_doubt = False  # Whether the batch at hand may be stored already.

    @property
    def acknowledged(self):
        return [event for batch in self.batches for event in batch]

    def offer(self, node, batch):
        """Returns whether it was acknowledged."""
        try:
            reply = node.request("POST", "/api/v1/events", batch)
        except UNREACHABLE:
            self.is_in_doubt = True
            return False
        if reply.status != 200:
            assert reply.status in (503, 507), reply.text
            self.is_in_doubt |= "nothing was stored" not in reply.json()["detail"]
            return False
        accepted = reply.json()["accepted"]
        assert accepted in (0, len(batch)), "a part of a batch was stored"
        assert accepted or self.is_in_doubt, "what was refused is stored"
        self.batches.append(batch)
        self.is_in_doubt = False
        return True

    def offer_again(self, node):
        for batch in self.batches[-20:]:
            receipt = node.publish(batch)
            assert receipt["duplicates"] == len(batch), "a retry was doubled, or its original lost"

    def require_stored(self, events):
        """Its events are among `events`: whole, once and in order."""
        sources = {event.get("source") for event in self.acknowledged}
        topics = {event["topic"] for event in self.acknowledged}
        stored = [(event["topic"], *sorted(event["parts"].items())) for event in events
                  if event["topic"] in topics and event.get("source") in sources]
        expected = [(event["topic"], *sorted(item for item in event.items() if item[0] not in
                                             ("topic", "id", "time", "source")))
                    for event in self.acknowledged]
        require_same(stored, expected, "acknowledged events")
        assert stored == expected, "events are out of order"


def is_idle(node):
    """It has no call, flow or delivery left."""
    status = node.status()
    return not (status.get("calls_waiting") or status.get("flows_running")
                or any(subscription["backlog"] for subscription in node.subscriptions()))


def require_results(node, readings, plant):
    """Of RULES. A call may be repeated, but only with the key of its one request or run."""
    events = node.history("alarm/%23")
    warm = [event["n"] for event in readings if event["T"] > 8]
    require_same(numbers(events, "alarm/warm"), warm, "results of a filter")
    require_same(numbers(events, "alarm/rise"),
                 [event["n"] for event in readings if "previous" in event], "results of a join")
    require_same(numbers(events, "alarm/held"), warm, "ends of flows")
    made = defaultdict(set)
    for request in list(plant.requests):
        made[operation_of(request)].add((request.headers["Idempotency-Key"], request.json()["n"]))
    keys = {"page": [(event["id"], event["parts"]["args.n"])
                     for event in node.history("$call/plant/page/requested")],
            "hold": [(event["id"] + ".step-1", event["parts"]["args.n"])
                     for event in node.history("$flow/quarantine/started")]}
    for operation in keys:
        requested, succeeded = (node.history(f"$call/plant/{operation}/{outcome}")
                                for outcome in ("requested", "succeeded"))
        require_same([event["parts"]["args.n"] for event in requested], warm, "requests")
        require_same([event["parts"]["args.n"] for event in succeeded], warm, "outcomes of calls")
        require_same(made[operation], keys[operation], "calls")


def essence(event):
    return event["id"], event["topic"], event["time"], *sorted(event["parts"].items())


def require_delivered(node, hook):
    """A subscriber to "#" has had what is stored, in order, and apart from repeats nothing else."""
    stored = [essence(event) for event in node.history()]
    # A node looks idle between a commit and telling its subscriptions of it.
    wait_until(lambda: set(stored[-1:]) <= set(map(essence, hook.events())), "the last delivery")
    delivered = list(dict.fromkeys(map(essence, hook.events())))
    require_same(delivered, stored, "deliveries")
    assert delivered == stored, "deliveries are out of order"


def require_forwarded(child, parent):
    below = [essence(event) for event in child.history()]
    origins = {event[0].partition(".")[0] for event in below}
    above = [essence(event) for event in parent.history()
             if event["id"].partition(".")[0] in origins]
    require_same(above, below, "forwarded events")
    assert above == below, "forwarded events are out of order"


def has_forwarded(child, parent):
    """The parent has the last event that was to go there."""
    return not (below := child.history()) or below[-1]["id"] in {
        event["id"] for event in parent.history()}


def require_sound(node):
    assert node.sql("PRAGMA integrity_check") == [("ok",)]
    assert "other results" not in node.log and "unusable" not in node.log, node.log
