#include "node/tunnel/encoding.h"

#include <sys/param.h>

#include "core/memory.h"
#include "core/wire.h"

enum { CALL_VERSION = 1, REPLIED = 0 };

/* By the number that is sent. The last also stands for any other. */
static const enum ebb_status outcomes[] = {
    [REPLIED] = EBB_OK, EBB_INVALID, EBB_TOO_LARGE, EBB_NOT_FOUND, EBB_BUSY, EBB_IO,
};

static enum ebb_status check_body(struct ebb_text body, struct ebb_error *error)
{
    if (body.length > EBB_MAX_REMOTE_BODY_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the body has %zu bytes; the limit between nodes is %d", body.length,
                        EBB_MAX_REMOTE_BODY_BYTES);
    return EBB_OK;
}

static enum ebb_status read_version(struct ebb_reader *in, const char *what,
                                    struct ebb_error *error)
{
    if (ebb_get_count(in, UINT64_MAX) != CALL_VERSION)
        return ebb_fail(error, EBB_IO, "the %s is not of version %d; upgrade the older node", what,
                        CALL_VERSION);
    return EBB_OK;
}

enum ebb_status ebb_hid_request_write(struct ebb_buffer *out, const struct ebb_hid_request *request,
                                      struct ebb_error *error)
{
    EBB_TRY(check_body(request->body, error));
    ebb_put_count(out, CALL_VERSION);
    ebb_put_count(out, request->method);
    ebb_put_count(out, (uint64_t)request->timeout);
    ebb_put_count(out, request->most_reply_bytes);
    ebb_put_text(out, request->hid);
    ebb_put_text(out, request->path);
    ebb_put_text(out, request->headers);
    ebb_put_text(out, request->body);
    return EBB_OK;
}

static uint64_t get_lowered(struct ebb_reader *in, uint64_t most)
{
    uint64_t count = ebb_get_count(in, UINT64_MAX);
    return MIN(count, most);
}

enum ebb_status ebb_hid_request_read(struct ebb_text bytes, struct ebb_hid_request *request,
                                     struct ebb_error *error)
{
    struct ebb_reader in = {.rest = bytes};
    EBB_TRY(read_version(&in, "call", error));
    request->caller = NULL;
    request->method = (enum ebb_hid_method)ebb_get_count(&in, EBB_HID_NOTIFY);
    request->timeout = (int64_t)get_lowered(&in, EBB_MAX_REMOTE_TIMEOUT_MS);
    request->most_reply_bytes = (size_t)get_lowered(&in, EBB_MAX_REMOTE_BODY_BYTES);
    request->hid = ebb_get_text(&in);
    request->path = ebb_get_bytes(&in);
    request->headers = ebb_get_bytes(&in);
    request->body = ebb_get_bytes(&in);
    if (!ebb_require(&in, in.rest.length == 0))
        return ebb_fail(error, EBB_INVALID, "the call is damaged");
    EBB_TRY(check_body(request->body, error));
    return ebb_hid_request_check(request, error);
}

void ebb_hid_reply_write(struct ebb_buffer *out, const struct ebb_hid_reply *reply)
{
    ebb_put_count(out, CALL_VERSION);
    ebb_put_count(out, REPLIED);
    ebb_put_count(out, (uint64_t)reply->status);
    ebb_put_text(out, reply->headers);
    ebb_put_text(out, reply->body);
}

void ebb_hid_failure_write(struct ebb_buffer *out, const struct ebb_error *failure)
{
    size_t outcome = REPLIED + 1;
    while (outcome < EBB_COUNT(outcomes) - 1 && outcomes[outcome] != failure->status)
        outcome++;
    ebb_put_count(out, CALL_VERSION);
    ebb_put_count(out, outcome);
    ebb_put_text(out, ebb_text_of(failure->message));
}

enum ebb_status ebb_hid_reply_read(struct ebb_text bytes, size_t most_body_bytes,
                                   struct ebb_hid_reply *reply, struct ebb_error *error)
{
    struct ebb_reader in = {.rest = bytes};
    EBB_TRY(read_version(&in, "reply", error));
    enum ebb_status outcome = outcomes[get_lowered(&in, EBB_COUNT(outcomes) - 1)];
    if (outcome != EBB_OK) {
        struct ebb_text message = ebb_get_text(&in);
        if (!ebb_require(&in, in.rest.length == 0 && message.length > 0))
            return ebb_fail(error, EBB_IO, "the reply is damaged");
        return ebb_fail(error, outcome, "%.*s", (int)MIN(message.length, sizeof error->message),
                        message.bytes);
    }
    reply->status = (int)ebb_get_count(&in, EBB_HIGHEST_STATUS);
    reply->headers = ebb_get_bytes(&in);
    reply->body = ebb_get_bytes(&in);
    if (!ebb_require(&in, in.rest.length == 0 && reply->status >= EBB_LOWEST_STATUS &&
                              reply->body.length <= most_body_bytes &&
                              ebb_headers_check(reply->headers, error) == EBB_OK))
        return ebb_fail(error, EBB_IO, "the reply is damaged");
    return EBB_OK;
}
