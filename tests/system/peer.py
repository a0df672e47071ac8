"""The overlay's protocol, written from docs/protocol.md, for a test to speak as a node."""
import base64
import ctypes
import ctypes.util
import os

import zmq

from harness import PATIENCE

PING, PONG, PIECE, JOIN, VERDICT, DIGEST, PAGES, ROUTED, BATCH, RECEIPT = range(1, 11)
STORED, OUT_OF_TURN, DECLINED = range(3)
PARENT, CHILD, REVOKED = 0, 3, 5
PIECE_BYTES = 16 * 1024
SODIUM = ctypes.CDLL(ctypes.util.find_library("sodium"))


def count(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + count(number >> 7)


def time(number):
    return count(2 * number if number >= 0 else -2 * number - 1)


def text(value):
    value = value.encode() if isinstance(value, str) else value
    return count(len(value)) + value


def counts(data, how_many):
    """The first numbers of `data`, and the rest."""
    numbers = []
    for _ in range(how_many):
        length = next(at for at, byte in enumerate(data) if byte < 128) + 1
        numbers.append(sum((byte & 127) << 7 * at for at, byte in enumerate(data[:length])))
        data = data[length:]
    return *numbers, data


def link_key_of(key):
    converted = ctypes.create_string_buffer(32)
    assert SODIUM.crypto_sign_ed25519_pk_to_curve25519(converted, key) == 0
    return converted.raw


class Keys:
    def __init__(self, seed=None):
        key, secret, link_secret = (ctypes.create_string_buffer(size) for size in (32, 64, 32))
        SODIUM.crypto_sign_seed_keypair(key, secret, seed or os.urandom(32))
        SODIUM.crypto_sign_ed25519_sk_to_curve25519(link_secret, secret)
        self.key, self.secret = key.raw, secret.raw
        self.link_key, self.link_secret = link_key_of(self.key), link_secret.raw

    @classmethod
    def of_node(cls, node):
        return cls(bytes.fromhex((node.data / "node.key").read_text().split()[1]))

    @classmethod
    def of_invitation(cls, invitation):
        return cls(base64.urlsafe_b64decode(invitation.removeprefix("ebbtide1-") + "==")[32:64])

    def signed(self, message):
        signature = ctypes.create_string_buffer(64)
        SODIUM.crypto_sign_detached(signature, None, message, ctypes.c_ulonglong(len(message)),
                                    self.secret)
        return message + signature.raw


def event(identity, topic="a", parts="{}"):
    return b"".join(map(text, [identity, topic, "", "", "", "", "", parts])) + time(1000) + bytes(3)


def batch(number, after, through, *events, first=False):
    return (count(7) + count(number) + count(first) + count(after) + count(through) + text("#") +
            count(0) + b"".join(events))


def page(author, signer, number, version, body):
    return text(signer.signed(text("page") + author + count(number) + count(version) + text(body)))


def card(name, *ties):
    return (text(name) + text("gateway") + text("") + text("") + text("#") + count(len(ties)) +
            b"".join(key + text(tied) + count(standing) for key, tied, standing in ties))


class Peer:
    """A connection to `node` with `keys`."""

    def __init__(self, node, keys):
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.curve_serverkey = Keys.of_node(node).link_key
        self.socket.curve_publickey, self.socket.curve_secretkey = keys.link_key, keys.link_secret
        self.socket.connect(node.overlay)

    def send(self, kind, body=b"", version=1):
        frame = count(version) + count(kind) + body
        if len(frame) <= PIECE_BYTES or kind == PIECE:
            self.socket.send(frame)
            return
        for at in range(0, len(frame), PIECE_BYTES):
            self.send(PIECE, count(len(frame)) + count(at) + frame[at:at + PIECE_BYTES])

    def receive(self, wanted):
        """Answers pings meanwhile."""
        while True:
            assert self.socket.poll(PATIENCE * 1000)
            version, kind, body = counts(self.socket.recv(), 2)
            assert version == 1
            if kind == wanted:
                return body
            if kind == PING:
                self.send(PONG, counts(body, 2)[2] + bytes(5))

    def ping(self):
        """Once it is answered, the node has dealt with all that was sent before."""
        self.send(PING, bytes(3))
        self.receive(PONG)
        return self

    def ask_to_join(self, guest, name, key, signer):
        self.send(JOIN, signer.signed(
            text("join") + guest.link_key + key + text(name) + count(0) + text("#")))

    def forward(self, body):
        """Gives the batch's fate, and the position that the node has."""
        self.send(BATCH, body)
        return counts(self.receive(RECEIPT), 4)[2:4]

    def close(self):
        self.socket.close()
        self.context.term()
