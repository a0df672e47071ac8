#include "core/horizon.h"

#include "core/timestamp.h"

void ebb_promise_weaken(struct ebb_promise *promise, const struct ebb_promise *other)
{
    if (other->horizon < promise->horizon)
        promise->horizon = other->horizon;
    if (other->cut_at > promise->cut_at)
        promise->cut_at = other->cut_at;
    if (other->deaf_to != 0 && (promise->deaf_to == 0 || other->deaf_from < promise->deaf_from))
        promise->deaf_from = other->deaf_from;
    if (other->deaf_to > promise->deaf_to)
        promise->deaf_to = other->deaf_to;
}

void ebb_horizons_add(struct ebb_horizons *horizons, const struct ebb_promise *promise)
{
    if (horizons->count < EBB_MAX_PROMISES)
        horizons->promises[horizons->count++] = *promise;
    else
        ebb_promise_weaken(&horizons->promises[EBB_MAX_PROMISES - 1], promise);
}

int64_t ebb_horizons_least(const struct ebb_horizons *horizons)
{
    int64_t least = horizons->count > 0 ? EBB_FOREVER : EBB_NO_TIME;
    for (size_t i = 0; i < horizons->count; i++)
        least = horizons->promises[i].horizon < least ? horizons->promises[i].horizon : least;
    return least;
}

bool ebb_horizons_supersede(const struct ebb_horizons *later, const struct ebb_horizons *earlier)
{
    for (size_t i = 0; i < earlier->count; i++) {
        const struct ebb_promise *old = &earlier->promises[i];
        bool told = old->deaf_to == 0;
        for (size_t j = 0; j < later->count && !told; j++)
            told = later->promises[j].deaf_from <= old->deaf_from &&
                   later->promises[j].deaf_to >= old->deaf_to;
        if (!told)
            return false;
    }
    return true;
}

void ebb_put_horizons(struct ebb_buffer *out, const struct ebb_horizons *horizons)
{
    ebb_put_count(out, horizons->count);
    for (size_t i = 0; i < horizons->count; i++) {
        const struct ebb_promise *promise = &horizons->promises[i];
        ebb_put_text(out, ebb_text_of(promise->node));
        ebb_put_time(out, promise->horizon);
        ebb_put_time(out, promise->cut_at);
        ebb_put_time(out, promise->deaf_from);
        ebb_put_time(out, promise->deaf_to);
    }
}

void ebb_get_horizons(struct ebb_reader *in, struct ebb_horizons *horizons)
{
    horizons->count = ebb_get_count(in, EBB_MAX_PROMISES);
    for (size_t i = 0; i < horizons->count; i++) {
        struct ebb_promise *promise = &horizons->promises[i];
        ebb_get_node_name(in, promise->node);
        promise->horizon = ebb_get_instant(in);
        promise->cut_at = ebb_get_instant(in);
        promise->deaf_from = ebb_get_instant(in);
        promise->deaf_to = ebb_get_instant(in);
    }
}

void ebb_get_node_name(struct ebb_reader *in, char name[EBB_NODE_NAME_SIZE])
{
    struct ebb_text text = ebb_get_bytes(in);
    size_t length = ebb_require(in, ebb_is_node_name(text)) ? text.length : 0;
    if (length > 0)
        memcpy(name, text.bytes, length);
    name[length] = '\0';
}

bool ebb_is_node_name(struct ebb_text name)
{
    for (size_t i = 0; i < name.length; i++) {
        char c = name.bytes[i];
        bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!is_letter && !ebb_is_digit(c) && c != '-' && c != '_' && c != '.')
            return false;
    }
    return name.length > 0 && name.length < EBB_NODE_NAME_SIZE;
}
