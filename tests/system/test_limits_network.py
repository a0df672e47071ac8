"""The stated limits of a network. Those that no frame can show are in the overlay's unit tests."""
import sqlite3
from contextlib import closing

import peer
import pytest
from capped import MIB, caps
from harness import ebbtide, wait_until
from network import invite, peers, wait_for_events, wait_for_link
from peer import CHILD, PARENT, REVOKED, Keys, Peer, card, count, counts, page

REQUEST, BOUNCE = 0, 2


@pytest.fixture
def central(network):
    return network.add("central", "--link-timeout", "60s", wrapper=caps())


@pytest.fixture
def impersonate(network, central, cleanup):
    """impersonate(name) gives a link with the key of an admitted node, which has stopped."""
    def connect(name):
        node = network.add(name, parent=central)
        node.stop()
        link = cleanup.enter_context(closing(Peer(central, Keys.of_node(node))))
        link.keys = Keys.of_node(node)
        return link.ping().ping()  # The first has answered the node's own.

    return connect


def refusal(parent, name, data):
    return ebbtide("run", "--data", data, "--listen", "127.0.0.1:0", "--name", name,
                   "--join", invite(parent), status=1).stderr


def test_the_nodes_of_a_network(network, central, impersonate, tmp_path):
    region, children = impersonate("region"), []

    def grow_to(size):
        cards = b""
        for number in range(len(children), size):
            keys, name = Keys(), f"n{number}"
            children.append((keys.key, name, CHILD))
            cards += page(keys.key, keys, 0, 1, card(name, (region.keys.key, "region", PARENT)))
        own = card("region", (Keys.of_node(central).key, "central", PARENT), *children)
        region.send(peer.PAGES, page(region.keys.key, region.keys, 0, 2**50 + size, own) + cards)
        region.ping()
        return len(peers(central))

    assert grow_to(1021) == 1023
    last = network.add("last", parent=central)
    assert len(peers(central)) == 1024
    assert "limit of 1024 nodes" in refusal(central, "extra", tmp_path / "extra")

    last.stop()
    central.command("peers", "revoke", "last")
    grow_to(1022)
    last.args[-1] = invite(central)
    last.start()
    wait_until(lambda: "limit of 1024 nodes" in last.log)
    grow_to(4000)
    assert sum(node["state"] != "revoked" for node in peers(central).values()) == 1024


def add_revoked(node, total):
    node.stop()
    with closing(sqlite3.connect(node.data / "ebbtide.db")) as db, db:
        present, = db.execute("SELECT count(*) FROM overlay_ties").fetchone()
        db.executemany("INSERT INTO overlay_ties (key, name, standing) VALUES (?, 'gone', ?)",
                       [(n.to_bytes(32, "big"), REVOKED) for n in range(present, total)])
    node.start(caps())


def test_the_ties_of_a_node_and_its_card_stays_readable_when_it_moves(network, tmp_path):
    region = network.add("region")
    add_revoked(region, 4093)
    last = network.add("last", parent=region)
    assert "limit of 4094 nodes" in refusal(region, "extra", tmp_path / "extra")
    args = region.args
    for name in "first", "second", "third":
        parent = network.add(name)
        region.stop()
        region.args = args + ["--join", invite(parent)]
        wait_for_link(region.start(), parent)
    last.publish({"topic": "a"})
    wait_for_events(parent, "a", 1)


def test_the_hops_of_a_call(central, impersonate):
    east, west = impersonate("east"), impersonate("west")

    def send(hops):
        east.send(peer.ROUTED, count(hops) + west.keys.key + east.keys.key + count(REQUEST)
                  + count(1) + bytes(100))

    send(30)  # It has come by its 31st link.
    assert counts(west.receive(peer.ROUTED), 1)[0] == 31
    send(31)
    assert east.receive(peer.ROUTED) == (count(0) + east.keys.key + west.keys.key + count(BOUNCE)
                                         + count(1))
    send(2**40)
    east.ping()
    assert central.status()["unreadable_frames"] == 1


def test_the_length_of_a_frame(central, impersonate):
    link = impersonate("gateway")
    link.send(peer.PING, bytes(20 * MIB - 2))
    link.receive(peer.PONG)
    for length in 20 * MIB + 1, 2**60:
        link.send(peer.PIECE, count(length) + count(0) + bytes(peer.PIECE_BYTES))
    link.ping()
    assert central.status()["unreadable_frames"] == 2
