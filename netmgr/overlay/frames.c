#include "netmgr/overlay/frames.h"

#include "core/topic.h"

#define JOIN_PURPOSE "join"

void ebb_frame_start(struct ebb_buffer *out, enum ebb_frame_type type)
{
    ebb_buffer_truncate(out, 0);
    ebb_put_count(out, EBB_PROTOCOL_VERSION);
    ebb_put_count(out, type);
}

unsigned ebb_frame_open(struct ebb_reader *in, unsigned *version)
{
    *version = (unsigned)ebb_get_count(in, UINT16_MAX);
    return *version == EBB_PROTOCOL_VERSION ? (unsigned)ebb_get_count(in, UINT16_MAX) : 0;
}

struct ebb_text ebb_get_forward(struct ebb_reader *in)
{
    struct ebb_error error;
    struct ebb_text forward = ebb_get_text(in);
    ebb_require(in, forward.length <= EBB_MAX_FORWARD_BYTES &&
                        ebb_filters_check(forward, &error) == EBB_OK);
    return forward;
}

void ebb_put_join(struct ebb_buffer *out, const struct ebb_join_request *request,
                  const struct ebb_key *guest_key, const struct ebb_key_pair *keys)
{
    ebb_frame_start(out, EBB_FRAME_JOIN);
    size_t start = out->length;
    ebb_put_text(out, EBB_TEXT(JOIN_PURPOSE));
    ebb_put_key(out, guest_key);
    ebb_put_key(out, &request->key);
    ebb_put_text(out, ebb_text_of(request->name));
    ebb_put_count(out, request->as_fallback);
    ebb_put_text(out, request->forward);
    ebb_sign(out, start, keys);
}

bool ebb_get_join(struct ebb_reader *in, const struct ebb_key *guest_key,
                  struct ebb_join_request *request)
{
    struct ebb_text whole = in->rest;
    struct ebb_key link_key;
    ebb_require(in, ebb_text_is(ebb_get_bytes(in), JOIN_PURPOSE));
    struct ebb_key named = ebb_get_key(in);
    request->key = ebb_get_key(in);
    ebb_get_node_name(in, request->name);
    request->as_fallback = ebb_get_flag(in);
    request->forward = ebb_get_forward(in);
    return !in->failed && in->rest.length >= EBB_SIGNATURE_BYTES &&
           ebb_key_equal(&named, guest_key) && ebb_is_signed(whole, &request->key) &&
           ebb_link_key_of(&request->key, &link_key);
}

void ebb_put_verdict(struct ebb_buffer *out, const struct ebb_verdict *verdict)
{
    ebb_frame_start(out, EBB_FRAME_VERDICT);
    ebb_put_count(out, verdict->admission);
    ebb_put_text(out, ebb_text_of(verdict->parent));
    ebb_put_text(out, verdict->reason);
}

bool ebb_get_verdict(struct ebb_reader *in, struct ebb_verdict *verdict)
{
    verdict->admission = (enum ebb_admission)ebb_get_count(in, EBB_REFUSED);
    ebb_get_node_name(in, verdict->parent);
    verdict->reason = ebb_get_text(in);
    return !in->failed;
}

void ebb_put_batch_head(struct ebb_buffer *out, const struct ebb_batch_head *head)
{
    ebb_frame_start(out, EBB_FRAME_BATCH);
    ebb_put_count(out, (uint64_t)head->stream);
    ebb_put_count(out, (uint64_t)head->number);
    ebb_put_count(out, head->flags);
    ebb_put_count(out, (uint64_t)head->after);
    ebb_put_count(out, (uint64_t)head->through);
    ebb_put_text(out, head->forward);
    ebb_put_horizons(out, &head->horizons);
}

bool ebb_get_batch_head(struct ebb_reader *in, struct ebb_batch_head *head)
{
    head->stream = ebb_get_number(in);
    head->number = ebb_get_number(in);
    head->flags = (unsigned)ebb_get_count(in, UINT16_MAX);
    head->after = ebb_get_number(in);
    head->through = ebb_get_number(in);
    head->forward = ebb_get_forward(in);
    ebb_get_horizons(in, &head->horizons);
    return ebb_require(in, head->after <= head->through);
}

void ebb_put_batch_receipt(struct ebb_buffer *out, const struct ebb_batch_receipt *receipt)
{
    ebb_frame_start(out, EBB_FRAME_RECEIPT);
    ebb_put_count(out, (uint64_t)receipt->stream);
    ebb_put_count(out, (uint64_t)receipt->number);
    ebb_put_count(out, receipt->fate);
    ebb_put_count(out, (uint64_t)receipt->position);
    ebb_put_count(out, (uint64_t)receipt->confirmed);
    ebb_put_count(out, receipt->credit);
    ebb_put_text(out, receipt->reason);
}

bool ebb_get_batch_receipt(struct ebb_reader *in, struct ebb_batch_receipt *receipt)
{
    receipt->stream = ebb_get_number(in);
    receipt->number = ebb_get_number(in);
    receipt->fate = (enum ebb_batch_fate)ebb_get_count(in, EBB_BATCH_DECLINED);
    receipt->position = ebb_get_number(in);
    receipt->confirmed = ebb_get_number(in);
    receipt->credit = ebb_get_count(in, EBB_MAX_FRAME_BYTES);
    receipt->reason = ebb_get_text(in);
    return !in->failed;
}
