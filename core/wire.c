#include "core/wire.h"

#include "core/timestamp.h"

void ebb_put_count(struct ebb_buffer *out, uint64_t count)
{
    unsigned char bytes[10];
    size_t length = 0;
    for (; count >= 0x80; count >>= 7)
        bytes[length++] = (unsigned char)(count | 0x80);
    bytes[length++] = (unsigned char)count;
    ebb_buffer_add(out, bytes, length);
}

void ebb_put_time(struct ebb_buffer *out, int64_t time)
{
    ebb_put_count(out, time < 0 ? ~((uint64_t)time << 1) : (uint64_t)time << 1);
}

void ebb_put_real(struct ebb_buffer *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    ebb_put_count(out, bits);
}

void ebb_put_text(struct ebb_buffer *out, struct ebb_text text)
{
    ebb_put_count(out, text.length);
    ebb_buffer_add_text(out, text);
}

uint64_t ebb_get_count(struct ebb_reader *in, uint64_t most)
{
    uint64_t count = 0;
    for (unsigned shift = 0; ebb_require(in, in->rest.length > 0 && shift < 64); shift += 7) {
        unsigned char byte = (unsigned char)in->rest.bytes[0];
        in->rest = ebb_text_after(in->rest, 1);
        count |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            break;
    }
    return ebb_require(in, count <= most) ? count : 0;
}

size_t ebb_get_length(struct ebb_reader *in)
{
    uint64_t length = ebb_get_count(in, UINT32_MAX);
    return ebb_require(in, length <= in->rest.length) ? (size_t)length : 0;
}

bool ebb_get_flag(struct ebb_reader *in)
{
    return ebb_get_count(in, 1) == 1;
}

int64_t ebb_get_time(struct ebb_reader *in)
{
    uint64_t folded = ebb_get_count(in, UINT64_C(1) << 60);
    return (folded & 1) != 0 ? -(int64_t)(folded >> 1) - 1 : (int64_t)(folded >> 1);
}

int64_t ebb_get_instant(struct ebb_reader *in)
{
    int64_t time = ebb_get_time(in);
    return ebb_require(in, time >= EBB_MIN_TIME && time <= EBB_MAX_TIME) ? time : 0;
}

double ebb_get_real(struct ebb_reader *in)
{
    uint64_t bits = ebb_get_count(in, UINT64_MAX);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

struct ebb_text ebb_get_bytes(struct ebb_reader *in)
{
    size_t length = ebb_get_length(in);
    struct ebb_text bytes = {in->rest.bytes, length};
    in->rest = ebb_text_after(in->rest, length);
    return bytes;
}

struct ebb_text ebb_get_text(struct ebb_reader *in)
{
    struct ebb_text text = ebb_get_bytes(in);
    return ebb_require(in, ebb_text_clean_length(text) == text.length) ? text : EBB_TEXT("");
}
