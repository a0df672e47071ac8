/* MQTT 3.1.1 with QoS 1 on both sides, and a lasting session for the subscriber. */
#include "tests/bench/load/load.h"

enum { CONNECT = 0x10, CONNACK = 0x20, PUBLISH = 0x32, PUBACK = 0x40, SUBSCRIBE = 0x82 };
enum { SUBACK = 0x90, CLEAN_SESSION = 2, MORE_LENGTH = 0x80, PACKET_NUMBERS = 65535 };

static void add_head(struct ebb_buffer *out, int type, size_t length)
{
    ebb_buffer_add_char(out, (char)type);
    for (; length >= MORE_LENGTH; length /= MORE_LENGTH)
        ebb_buffer_add_char(out, (char)(length % MORE_LENGTH | MORE_LENGTH));
    ebb_buffer_add_char(out, (char)length);
}

static void add_short(struct ebb_buffer *out, size_t value)
{
    ebb_buffer_add(out, (char[]){(char)(value >> 8), (char)value}, 2);
}

static void add_text(struct ebb_buffer *out, struct ebb_text text)
{
    add_short(out, text.length);
    ebb_buffer_add_text(out, text);
}

static void take_publish(struct load *load, struct link *link, struct ebb_text body)
{
    const unsigned char *bytes = (const unsigned char *)body.bytes;
    body = ebb_text_after(body, 2 + ((size_t)bytes[0] << 8 | bytes[1]));
    add_head(&link->out, PUBACK, 2);
    ebb_buffer_add(&link->out, body.bytes, 2);
    load_receive(load, ebb_text_after(body, 2));
}

static size_t take_packet(struct load *load, struct link *link, struct ebb_text bytes)
{
    const unsigned char *packet = (const unsigned char *)bytes.bytes;
    size_t head = 1, length = 0;
    do {
        if (head == bytes.length)
            return 0;
        length |= (size_t)(packet[head] % MORE_LENGTH) << (7 * (head - 1));
    } while (packet[head++] >= MORE_LENGTH);
    if (head + length > bytes.length)
        return 0;
    if (packet[0] == PUBLISH)
        take_publish(load, link, (struct ebb_text){bytes.bytes + head, length});
    else if (packet[0] == PUBACK)
        load->acknowledged++;
    else if (packet[0] == SUBACK)
        load->is_ready = true;
    else if (packet[0] != CONNACK || packet[head + 1] != 0)
        load_fail("an unexpected packet", bytes);
    return head + length;
}

static struct link *open_session(struct load *load, struct ebb_text client, char flags)
{
    const struct ebb_text version = EBB_TEXT("\0\4MQTT\4");
    struct link *link = load_connect(load);
    link->take = take_packet;
    add_head(&link->out, CONNECT, version.length + 5 + client.length);
    ebb_buffer_add_text(&link->out, version);
    ebb_buffer_add_char(&link->out, flags);
    add_short(&link->out, 0); /* No keep-alive. */
    add_text(&link->out, client);
    load_flush(load, link);
    return link;
}

static void open_mqtt(struct load *load)
{
    const struct ebb_text everything = EBB_TEXT("\0\1\0\1#\1"); /* Packet 1: "#" with QoS 1. */
    load->publisher = open_session(load, EBB_TEXT("publisher"), CLEAN_SESSION);
    struct link *subscriber = open_session(load, EBB_TEXT("subscriber"), 0);
    add_head(&subscriber->out, SUBSCRIBE, everything.length);
    ebb_buffer_add_text(&subscriber->out, everything);
    load_flush(load, subscriber);
}

static size_t publish(struct load *load, size_t count)
{
    struct ebb_buffer *out = &load->publisher->out;
    for (size_t i = load->published; i < load->published + count; i++) {
        const struct message *message = &load->messages[i];
        add_head(out, PUBLISH, 4 + message->topic.length + message->line.length);
        add_text(out, message->topic);
        add_short(out, i % PACKET_NUMBERS + 1);
        ebb_buffer_add_text(out, message->line);
    }
    load_flush(load, load->publisher);
    return count;
}

const struct protocol load_mqtt = {"mqtt", open_mqtt, publish};
