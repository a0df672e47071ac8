"""Where ZeroMQ, left to itself, would let one link harm the others."""
import os
from contextlib import closing
from pathlib import Path

import pytest

from harness import wait_until
from network import invite, wait_for_events, wait_for_link
from peer import Keys, Peer


def test_only_a_node_in_a_network_pays_for_the_library(node, network):
    assert ["libzmq" in Path(f"/proc/{each.process.pid}/maps").read_text()
            for each in (node, network.add("central"))] == [False, True]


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


def test_a_name_that_is_slow_to_resolve_holds_up_no_child(network, tmp_path):
    """The C library reads this file at its first look-up of a name, and so waits for a pipe."""
    os.mkfifo(tmp_path / "host.conf")
    central = network.add("central")
    central.stop()
    central.args[central.args.index("--advertise") + 1] = central.link.address.replace(
        "127.0.0.1", "localhost")
    site = network.add("site", parent=central.start(), listens=True, wait=False,
                       wrapper=["env", f"RESOLV_HOST_CONF={tmp_path}/host.conf"])
    with open(tmp_path / "host.conf", "r+b", buffering=0):
        network.add("gateway", parent=site)
        assert "joined" not in site.log
    wait_for_link(site, central)
