"""What a parent does when many nodes want something of it at once."""
import ctypes
import os
from contextlib import closing

import peer
import pytest
import zmq
from capped import MIB, skip_if_sanitized
from cluster import pause
from harness import PATIENCE, wait_until
from network import invite, peers
from peer import CHILD, PARENT, Keys, Peer, card, count, counts, page, text
from repository import push, rule
from test_rollout import ASK_AGAIN as ASK_LATER, RULES

ADMITTED, ASK_AGAIN, REFUSED = range(3)
REPLY = 1
CARD, LINKS, DIRECTORY = range(3)


@pytest.fixture
def central(network):
    return network.add("central", "--link-timeout", "60s")


class Newcomer:
    """The holder of an invitation, connected to the node that made it."""

    def __init__(self, name, parent, cleanup):
        self.name, self.keys, self.parent, self.cleanup = name, Keys(), parent, cleanup
        self.invitation = Keys.of_invitation(invite(parent))
        self.link = cleanup.enter_context(closing(Peer(parent, self.invitation)))

    def ask(self):
        self.link.send(peer.JOIN, self.keys.signed(
            text("join") + self.invitation.link_key + self.keys.key + text(self.name) + count(0)
            + text("#")))

    def verdict(self):
        """Asks again for as long as it is told to."""
        while (verdict := self.link.receive(peer.VERDICT))[0] == ASK_AGAIN:
            self.ask()
        return verdict

    def join(self):
        self.ask()
        assert self.verdict()[0] == ADMITTED
        self.link = self.cleanup.enter_context(closing(Peer(self.parent, self.keys)))
        self.link.ping().ping()  # The first has answered the parent's own.
        return self

    def reply(self, call, content):
        above, nonce = Keys.of_node(self.parent), os.urandom(24)
        identity = self.keys.key + count(REPLY) + count(call)
        message = identity + content
        box = ctypes.create_string_buffer(len(message) + 16)
        assert peer.SODIUM.crypto_box_easy(box, message, ctypes.c_ulonglong(len(message)), nonce,
                                           above.link_key, self.keys.link_secret) == 0
        self.link.send(peer.ROUTED, count(0) + above.key + identity + nonce + box.raw)

    def page(self, number, body):
        return page(self.keys.key, self.keys, number, 1, body)

    def introduce(self, *children):
        """Sends its card and its links, with the cards of children that it makes up."""
        above = Keys.of_node(self.parent).key
        below = {name: Keys() for name in children}
        own = card(self.name, (above, self.parent.name, PARENT),
                   *((keys.key, name, CHILD) for name, keys in below.items()))
        cards = (page(keys.key, keys, CARD, 1, card(name, (self.keys.key, self.name, PARENT)))
                 for name, keys in below.items())
        self.link.send(peer.PAGES, self.page(CARD, own) + b"".join(cards)
                       + self.page(LINKS, count(1) + count(1) + above + count(0)))
        self.link.ping()
        return self


def test_of_joins_at_one_moment_only_as_many_succeed_as_there_is_room_for(central, cleanup):
    Newcomer("region", central, cleanup).join().introduce(*(f"n{n}" for n in range(1020)))
    assert len(peers(central)) == 1022
    newcomers = [Newcomer(f"late{n}", central, cleanup) for n in range(6)]
    invite(central)  # Meanwhile the last one connects.
    resume = pause(central.process, cleanup)
    for newcomer in newcomers:
        newcomer.ask()
    resume()
    verdicts = sorted(newcomer.verdict() for newcomer in newcomers)
    assert [verdict[0] for verdict in verdicts] == [ADMITTED] * 2 + [REFUSED] * 4
    assert b"limit of 1024 nodes" in verdicts[-1]
    assert central.sql("SELECT count(*) FROM overlay_ties") == [(3,)]


def test_eight_nodes_are_brought_up_to_date_at_once(central, cleanup):
    gateways = [Newcomer(f"g{n}", central, cleanup).join().introduce() for n in range(10)]
    by_socket = {gateway.link.socket: gateway for gateway in gateways}
    questions = {}

    def take_frame(socket):
        kind, body = counts(socket.recv(), 2)[1:]
        if kind == peer.ROUTED:
            questions[by_socket[socket]] = counts(counts(body, 1)[1][64:], 2)[1]
        return kind

    def asked(least):
        """How many have been asked, once that is `least` and nothing more is on its way."""
        while len(questions) < least:
            ready = zmq.select(list(by_socket), [], [], PATIENCE)[0]
            assert ready
            take_frame(ready[0])
        for socket, gateway in by_socket.items():
            gateway.link.send(peer.PING, bytes(3))
            while socket.poll(PATIENCE * 1000) and take_frame(socket) != peer.PONG:
                pass
        return len(questions)

    push(central, "--to", "gateway", a=rule("a", 8))
    assert asked(8) == 8
    gateway, call = next(iter(questions.items()))
    gateway.reply(call, count(RULES) + count(ASK_LATER) + text("busy") + count(0))
    assert asked(9) == 9


def test_a_directory_page_that_finds_no_room_is_named_in_the_log(central, cleanup):
    skip_if_sanitized()
    region = Newcomer("region", central, cleanup).join().introduce()

    def send(number, length):
        region.link.send(peer.PAGES, region.page(DIRECTORY + number, bytes(length)))
        region.link.ping()

    for number in range(15):
        send(number, 17 * MIB)
    assert "256 MiB" not in central.log
    send(15, MIB)
    wait_until(lambda: "directory is at its limit of 256 MiB" in central.log)
