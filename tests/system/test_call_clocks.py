"""A wrong clock lets no stale call through, and stops no reflex."""
import time

from harness import wait_until
from preloads import SystemClock
from services import outcomes, seen, wait_for_requests

RULES = """
rule brief when e: "brief" then call lock.close(n = e.n) expires 1h end
rule lasting when e: "lasting" then call lock.close(n = e.n) end
"""


def clock_of_1970(folder):
    return SystemClock(folder / "clock", 100 - time.time())


def test_after_a_restart_in_1970_waiting_calls_expire_and_new_ones_are_made(start_node, tmp_path,
                                                                            new_receiver):
    lock = new_receiver()
    node = start_node("--service", f"lock={lock.url}", rules=RULES)
    node.publish([{"topic": "brief", "n": 1}, {"topic": "lasting", "n": 2}])
    node.kill()
    lock.start()
    node.start(clock_of_1970(tmp_path).wrapper).publish({"topic": "brief", "n": 3})
    wait_for_requests(lock, 2)
    assert seen(lock) == [("close", {"n": 2}), ("close", {"n": 3})]
    [failure] = outcomes(node, "$call/lock/close/failed")
    assert failure["reason"] == "expired" and "clock is not set" in failure["error"]


def test_a_correction_of_the_clock_never_puts_a_deadline_off(start_node, tmp_path, new_receiver):
    lock, clock = new_receiver(), clock_of_1970(tmp_path)
    node = start_node("--max-backoff", "50ms", "--service", f"lock={lock.url}", rules=RULES,
                      wrapper=clock.wrapper)
    node.publish([{"topic": "brief", "n": 1}, {"topic": "lasting", "n": 2}])
    clock.set(0)
    assert outcomes(node, "$call/lock/close/failed")[0]["reason"] == "expired"
    wait_until(lambda: [call["requested"] > "2020" for call in node.get("/api/v1/calls").json()]
               == [True])
    wait_for_requests(lock.start(), 1)
    assert seen(lock) == [("close", {"n": 2})]
