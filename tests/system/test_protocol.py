"""What a node does with frames that no honest node would send."""
import random
from contextlib import closing

import pytest

import peer
from harness import wait_until
from network import invite, peers, wait_for_events
from peer import CHILD, PARENT, REVOKED, Keys, Peer, batch, card, count, event, page, text


@pytest.fixture
def connect(cleanup):
    return lambda node, keys: cleanup.enter_context(closing(Peer(node, keys)))


@pytest.fixture
def central(network):
    return network.add("central", "--link-timeout", "60s")


@pytest.fixture
def rogue(network, central, connect):
    """A connection with the key of an admitted node, which has stopped."""
    node = network.add("rogue", parent=central)
    node.stop()
    link = connect(central, Keys.of_node(node)).ping()
    link.keys = Keys.of_node(node)
    return link


def test_links_are_encrypted(network, central):
    gateway = network.add("gateway", parent=central)
    gateway.publish({"topic": "confidential/topic", "text": "confidential text"})
    wait_for_events(central, "#", 1)
    assert b"CURVE" in central.link.seen
    assert b"confidential" not in central.link.seen and b"gateway" not in central.link.seen


def test_an_unknown_key_gets_nothing(central, connect):
    stranger = connect(central, Keys())
    stranger.send(peer.PING, bytes(3))
    wait_until(lambda: central.status()["refused_callers"] > 0)
    assert not stranger.socket.poll(0) and central.status()["unreadable_frames"] == 0


def test_an_invitation_lets_its_holder_join_with_a_key_of_its_own_and_do_no_more(central, connect):
    guest, own = Keys.of_invitation(invite(central)), Keys()
    link = connect(central, guest)
    link.send(peer.PING, bytes(3))
    link.send(peer.DIGEST)
    link.send(peer.BATCH, batch(0, 0, 1, event("newcomer.a.1"), first=True))
    link.ask_to_join(guest, "newcomer", Keys().key, own)
    link.ask_to_join(guest, "newcomer", own.key, own)
    assert link.socket.poll(60000)
    assert link.socket.recv() == bytes([1, peer.VERDICT, 0]) + text("central") + text("")
    assert central.status()["unreadable_frames"] == 4 and not central.history()
    assert peers(central)["newcomer"]["key"] == own.key[:8].hex()


def test_a_batch_must_continue_its_stream_and_repeats_are_stored_once(central, rogue):
    first = batch(0, 0, 2, event("rogue.a.1"), event("rogue.a.2"), first=True)
    assert rogue.forward(first) == (peer.STORED, 2)
    assert rogue.forward(batch(2, 3, 4, event("rogue.a.4"))) == (peer.OUT_OF_TURN, 2)
    assert rogue.forward(batch(0, 3, 4, event("rogue.a.4"), first=True)) == (peer.OUT_OF_TURN, 2)
    assert rogue.forward(first) == (peer.STORED, 2)
    assert rogue.forward(batch(1, 2, 3, event("rogue.a.3"))) == (peer.STORED, 3)
    assert [stored["id"] for stored in central.history()] == [f"rogue.a.{n}" for n in (1, 2, 3)]


def test_an_admitted_node_cannot_send_events_as_another(network, central, rogue):
    honest = network.add("honest", parent=central)
    honest.publish({"topic": "real"})
    origin = wait_for_events(central, "real", 1)[0]["id"].rpartition(".")[0]
    rogue.forward(batch(0, 0, 2, event(f"{origin}.1000"), event("central.a.1"), first=True))
    assert [stored["id"] for stored in central.history("a")] == [
        f"rogue~{origin}.1000", "rogue~central.a.1"]
    honest.publish({"topic": "real"})  # Its own later events are not taken for repeats.
    wait_for_events(central, "real", 2)


def test_an_admitted_node_cannot_write_for_revoke_or_take_the_name_of_another(network, central,
                                                                              rogue):
    later = 1 << 50
    honest, root = Keys.of_node(network.add("honest", parent=central)), Keys.of_node(central)
    own, namesake, plain = rogue.keys, Keys(), Keys()
    rogue.send(peer.PAGES, page(honest.key, own, 0, later, card("forged")))
    rogue.send(peer.PAGES, page(own.key, own, 0, later, card(
        "rogue", (root.key, "central", PARENT), (honest.key, "honest", REVOKED),
        (namesake.key, "honest", CHILD), (plain.key, "plain", CHILD))))
    for keys, name in (namesake, "honest"), (plain, "plain"):
        body = card(name, (own.key, "rogue", PARENT))
        rogue.send(peer.PAGES, page(keys.key, keys, 0, later, body))
    rogue.ping()
    seen = central.get("/api/v1/peers").json()
    assert {node["name"]: node["key"] for node in seen} == {
        name: keys.key[:8].hex()
        for name, keys in dict(central=root, rogue=own, honest=honest, plain=plain).items()}
    assert len(seen) == 4 and peers(central)["honest"]["state"] == "up"
    assert central.status()["unreadable_frames"] == 1


def test_a_call_in_the_name_of_another_is_dropped(network, central, rogue):
    honest = Keys.of_node(network.add("honest", parent=central))
    rogue.send(peer.ROUTED, count(0) + Keys.of_node(central).key + honest.key + count(0) +
               count(1) + bytes(200))
    rogue.ping()
    assert central.status()["unreadable_frames"] == 1


@pytest.mark.parametrize("unsound", [
    event("no-number"), event("rogue.a.0"), event("rogue.a.1", topic=""),
    event("rogue.a.1", topic="a\nb"), event("rogue.a.1", topic=b"\xff"),
    event("rogue.a.1", parts="[1]"), event("rogue.a.1", parts='{"a":'),
    event("rogue.a.1", parts='{"a":"\\u0001"}'), event("rogue.a.1", parts='{},"topic":"other"'),
    event("rogue.a.1", parts='{}}{"parts":{}'), event("rogue.a.1")[:-2]], ids=range(11))
def test_a_batch_with_an_unsound_event_is_declined_whole(central, rogue, unsound):
    fate, _ = rogue.forward(batch(0, 0, 2, event("rogue.b.1"), unsound, first=True))
    assert fate == peer.DECLINED and not central.history()


def test_other_versions_and_noise_are_counted_and_harm_nothing(network, central, rogue):
    rogue.send(peer.PING, bytes(3), version=2)
    rogue.ping()
    assert "speaks version 2" in central.log
    chance = random.Random(1)
    sound = [(peer.BATCH, batch(0, 0, 1, event("rogue.a.1", parts='{"a":[1]}'), first=True)),
             (peer.PIECE, count(40000) + count(0) + bytes(100)), (peer.PONG, bytes(6)),
             (peer.DIGEST, rogue.keys.key + bytes([9, 0, 0])), (peer.ROUTED, bytes(150)),
             (peer.RECEIPT, bytes(7)), (peer.JOIN, bytes(150))]

    def damaged(body):
        body = bytearray(body[:chance.randint(len(body) // 2, 2 * len(body))])
        for _ in range(chance.randint(1, 3)):
            body[chance.randrange(len(body))] = chance.choice([0, 1, 127, 128, 255])
        return bytes(body)

    for turn in range(3000):
        kind, body = chance.choice(sound)
        rogue.send(kind, damaged(body))
        if turn % 50 == 0:  # Its own pages, which are read because they are signed.
            body = damaged(card("rogue", (bytes(range(32)), "x", 3)))
            rogue.send(peer.PAGES, page(rogue.keys.key, rogue.keys, turn % 4, 2**50 + turn, body))
            rogue.ping()
    assert central.status()["unreadable_frames"] > 500
    network.add("honest", parent=central).publish({"topic": "real"})
    wait_for_events(central, "real", 1)
