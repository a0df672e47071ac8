"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback, and a consumer of it."""
import ctypes
import json
from collections import namedtuple
from ctypes import POINTER, byref, c_char_p, c_int, c_int16, c_int64, c_size_t, c_void_p

from harness import wait_until

PRODUCE = 0
NOT_LEADER, TOO_LARGE, NOT_ENOUGH_REPLICAS, TOPIC_FORBIDDEN, OUT_OF_ORDER = 6, 10, 19, 29, 45
NO_ERROR, NO_SUCH_TOPIC, HANG_UP = 0, 3, -195
PARTITIONS = 3
BEGINNING = -2

Record = namedtuple("Record", "partition key event content_type")


class Message(ctypes.Structure):
    _fields_ = [("error", c_int), ("topic", c_void_p), ("partition", c_int), ("value", c_void_p),
                ("length", c_size_t), ("key", c_void_p), ("key_length", c_size_t)]


LIBRARY = ctypes.CDLL("librdkafka.so.1")


def call(name, *args, gives=c_int):
    function = getattr(LIBRARY, f"rd_kafka_{name}")
    function.restype = gives
    result = function(*args)
    return c_void_p(result) if gives is c_void_p else result


def new_client(is_consumer, **properties):
    conf, why = call("conf_new", gives=c_void_p), ctypes.create_string_buffer(512)
    call("conf_set_log_cb", conf, None)
    for name, value in properties.items():
        assert call("conf_set", conf, name.replace("_", ".").encode(), str(value).encode(), why,
                    c_size_t(len(why))) == 0, why.value
    client = call("new", int(is_consumer), conf, why, c_size_t(len(why)), gives=c_void_p)
    assert client, why.value
    return client


class Kafka:
    """Three brokers, each the leader of one partition of the topic `events`."""

    def __init__(self):
        self.host = new_client(False)
        self.cluster = call("mock_cluster_new", self.host, PARTITIONS, gives=c_void_p)
        self.brokers = call("mock_cluster_bootstraps", self.cluster, gives=c_char_p).decode()
        self.url = f"kafka://{self.brokers}/events"
        assert call("mock_topic_create", self.cluster, b"events", PARTITIONS, PARTITIONS) == 0
        for partition in range(PARTITIONS):
            self.lead(partition, partition + 1)

    def lead(self, partition, broker):
        assert call("mock_partition_set_leader", self.cluster, b"events", partition, broker) == 0

    def set_up(self, is_up, brokers=(1, 2, 3)):
        for broker in brokers:
            assert call(f"mock_broker_set_{'up' if is_up else 'down'}", self.cluster, broker) == 0

    def fail(self, *codes):
        """The next requests to produce get these answers."""
        call("mock_push_request_errors_array", self.cluster, c_int16(PRODUCE),
             c_size_t(len(codes)), (c_int * len(codes))(*codes))

    def set_topic_error(self, code):
        call("mock_topic_set_error", self.cluster, b"events", code)

    def mend(self):
        call("mock_clear_request_errors", self.cluster, c_int16(PRODUCE))

    def records(self):
        """All that the topic holds, one partition after another."""
        consumer = new_client(True, bootstrap_servers=self.brokers, enable_partition_eof="true",
                              fetch_wait_max_ms=10)
        topic = call("topic_new", consumer, b"events", None, gives=c_void_p)
        found = []
        for partition in range(PARTITIONS):
            assert call("consume_start", topic, partition, c_int64(BEGINNING)) == 0
        for partition in range(PARTITIONS):
            found += iter(lambda: self._next(topic, partition), None)
            call("consume_stop", topic, partition)
        call("topic_destroy", topic)
        call("destroy", consumer)
        return found

    @staticmethod
    def _next(topic, partition):
        pointer = wait_until(lambda: call("consume", topic, partition, 1000,
                                          gives=POINTER(Message)), "a message")
        message, record = pointer.contents, None
        if message.error == 0:
            headers, kind, size = c_void_p(), c_char_p(), c_size_t()
            assert call("message_headers", pointer, byref(headers)) == 0
            call("header_get_last", headers, b"content-type", byref(kind), byref(size))
            key = message.key and ctypes.string_at(message.key, message.key_length).decode()
            record = Record(partition, key, json.loads(
                ctypes.string_at(message.value, message.length)), kind.value.decode())
        call("message_destroy", pointer)
        return record

    def close(self):
        call("mock_cluster_destroy", self.cluster)
        call("destroy", self.host)
