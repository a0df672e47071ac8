"""Many subscriptions under large commits, which makes them take turns."""
import random
from contextlib import closing

from harness import Receiver, wait_until

TOPICS, EVENTS = 150, 12_000


def test_each_of_many_subscribers_gets_its_own_events_in_order_while_others_go(node):
    chance = random.Random(1)
    events = [{"topic": f"t/{chance.randrange(TOPICS)}", "n": n} for n in range(EVENTS)]
    with closing(Receiver().start()) as receiver, closing(Receiver()) as dead:
        for topic in range(TOPICS):
            node.subscribe(f"t/{topic}", f"{receiver.url}/{topic}")
        with closing(Receiver().start()) as other:
            leaving = [node.subscribe(f"t/{topic}", other.url) for topic in range(12)]
            node.subscribe("t/#", dead.url)
            for first, subscription in zip(range(0, EVENTS, 1000), leaving):
                node.publish(events[first:first + 1000])
                assert node.request("DELETE", f"/api/v1/subscriptions/{subscription}").status < 300
        wait_until(lambda: sum(request.body.count(b"\n") for request in list(receiver.accepted))
                   >= EVENTS, "every event")
        found = {}
        for request in receiver.accepted:
            found.setdefault(request.path.replace("/hook", "t"), []).extend(
                event["parts"]["n"] for event in request.lines())
    wanted = {}
    for event in events:
        wanted.setdefault(event["topic"], []).append(event["n"])
    assert found == wanted
