"""ZeroMQ holds the parts of a message until the last, however many there are."""
from contextlib import closing

import pytest

from harness import wait_until
from network import invite, wait_for_events
from peer import Keys, Peer


@pytest.mark.parametrize("is_member", [False, True])
def test_a_message_with_no_end_costs_only_its_connection(network, cleanup, is_member):
    central = network.add("central")
    gateway = network.add("gateway", parent=central)
    keys = Keys.of_invitation(invite(central))
    if is_member:
        member = network.add("member", parent=central)
        member.stop()
        keys = Keys.of_node(member)
    link = cleanup.enter_context(closing(Peer(central, keys)))
    if is_member:
        link.ping()
    link.socket.copy_threshold = 0
    link.socket.send_multipart([bytes(16000)] * 30000, copy=False)
    wait_until(lambda: "message with no end" in central.log)
    assert central.status()["refused_callers"] == 1
    gateway.publish([{"topic": "t", "text": "x" * 900000}] * 12)
    wait_for_events(central, "t", 12)
    assert central.status()["refused_callers"] == 1
