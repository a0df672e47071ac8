#include "node/actions/attempt.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/url.h"
#include "netmgr/directory.h"

enum { TIMER_SLACK_MS = 2 };

struct ebb_attempt {
    struct ebb_attempt_setup setup;
    struct ebb_service service;
    struct ebb_buffer body;
    int64_t started;
    struct ebb_post *post; /* At most one of these two. */
    struct ebb_tunnel_call *tunnelled;
};

void ebb_attempt_cancel(struct ebb_attempt **attempt)
{
    if (*attempt == NULL)
        return;
    ebb_post_cancel(&(*attempt)->post);
    ebb_tunnel_cancel(&(*attempt)->tunnelled);
    ebb_buffer_free(&(*attempt)->body);
    free(*attempt);
    *attempt = NULL;
}

static bool is_out_of_time(const struct ebb_attempt *attempt)
{
    return ebb_monotonic_time() - attempt->started >= attempt->setup.timeout - TIMER_SLACK_MS;
}

/* A dead link lets a connection time out, and its service is as unreachable as one that refuses. */
static struct ebb_call_outcome judge_silence(const struct ebb_attempt *attempt, bool was_sent,
                                             const char *why)
{
    const struct ebb_attempt_setup *setup = &attempt->setup;
    struct ebb_call_outcome outcome =
        ebb_message_failure(setup->service, EBB_CALL_UNREACHABLE, why, setup->arena);
    outcome.is_in_doubt = was_sent;
    if (was_sent && is_out_of_time(attempt)) {
        struct ebb_buffer text = {0};
        ebb_buffer_add_string(&text, "no answer came within the timeout of ");
        ebb_duration_format(&text, setup->timeout);
        outcome.ending = EBB_CALL_TIMED_OUT;
        outcome.error = ebb_arena_take(setup->arena, &text);
    }
    return outcome;
}

static struct ebb_call_outcome judge_reply(const struct ebb_attempt *attempt,
                                           struct ebb_service_reply reply)
{
    const struct ebb_attempt_setup *setup = &attempt->setup;
    return ebb_message_read(setup->service, &reply, setup->ways->parser, setup->arena);
}

static void finish(struct ebb_attempt *attempt, struct ebb_call_outcome outcome)
{
    struct ebb_attempt_setup setup = attempt->setup;
    attempt->post = NULL;
    attempt->tunnelled = NULL;
    ebb_attempt_cancel(&attempt);
    setup.done(setup.context, outcome);
}

static void on_posted(void *attempt, const struct ebb_post_result *result)
{
    struct ebb_service_reply reply = {result->status, result->body, result->cut_short};
    finish(attempt, result->status != 0
                        ? judge_reply(attempt, reply)
                        : judge_silence(attempt, result->was_sent, result->failure));
}

static void on_tunnelled(void *context, const struct ebb_hid_reply *reply,
                         const struct ebb_error *failure)
{
    struct ebb_attempt *attempt = context;
    struct ebb_call_outcome outcome;
    if (reply != NULL) {
        outcome = judge_reply(attempt, (struct ebb_service_reply){reply->status, reply->body});
    } else if (failure->status == EBB_TOO_LARGE) { /* It is the reply that is. */
        outcome = ebb_message_failure(attempt->setup.service, EBB_CALL_REJECTED, failure->message,
                                      attempt->setup.arena);
        outcome.is_in_doubt = true;
    } else { /* The tunnel does not say how far the request got. */
        outcome = judge_silence(attempt, is_out_of_time(attempt), failure->message);
    }
    finish(attempt, outcome);
}

static enum ebb_status post(struct ebb_attempt *attempt, struct ebb_text path,
                            struct ebb_text packed, struct ebb_error *error)
{
    const struct ebb_attempt_setup *setup = &attempt->setup;
    struct ebb_buffer url = {0};
    size_t count = 0;
    const char **headers = ebb_alloc((packed.length + 1) * sizeof *headers);
    for (struct ebb_header header; ebb_headers_next(&packed, &header);) {
        headers[count++] = header.name;
        headers[count++] = header.value;
    }
    ebb_url_extend(&url, setup->service->url, path);
    struct ebb_post_request request = {.url = url.bytes,
                                       .headers = headers,
                                       .body = ebb_buffer_text(&attempt->body),
                                       .timeout = setup->timeout,
                                       .most_reply_bytes = EBB_MAX_REPLY_BYTES,
                                       .done = on_posted,
                                       .context = attempt};
    attempt->post = ebb_post_start(setup->ways->poster, &request);
    ebb_buffer_free(&url);
    free(headers);
    return attempt->post != NULL ? EBB_OK : ebb_fail(error, EBB_IO, "libcurl refused the request");
}

/* Without a wildcard, a device that is cut off keeps its calls: no older namesake gets them. */
static enum ebb_status send_through_tunnel(struct ebb_attempt *attempt, struct ebb_text path,
                                           struct ebb_text headers, struct ebb_error *error)
{
    const struct ebb_attempt_setup *setup = &attempt->setup;
    const char *description = setup->service->hid_description;
    struct ebb_hid_place place;
    EBB_TRY(ebb_directory_locate(
        setup->ways->db, strchr(description, '*') ? EBB_FIND_DESCRIPTION : EBB_FIND_SUBSCRIBER,
        ebb_text_of(description), &place, error));
    struct ebb_hid_request request = {.method = EBB_HID_NOTIFY,
                                      .hid = ebb_text_of(place.hid),
                                      .path = path,
                                      .headers = headers,
                                      .body = ebb_buffer_text(&attempt->body),
                                      .timeout = setup->timeout,
                                      .most_reply_bytes = EBB_MAX_REPLY_BYTES};
    return ebb_tunnel_call(setup->ways->tunnel, &request, on_tunnelled, attempt,
                           &attempt->tunnelled, error);
}

struct ebb_attempt *ebb_attempt_start(const struct ebb_attempt_setup *setup,
                                      const struct ebb_pending_call *call,
                                      struct ebb_call_outcome *failure)
{
    const struct ebb_service *service = setup->service;
    struct ebb_attempt *attempt = ebb_alloc(sizeof *attempt);
    struct ebb_buffer headers = {0}, path = {0};
    struct ebb_error error;
    *attempt = (struct ebb_attempt){*setup, ebb_service_copy(service, setup->arena),
                                    .started = ebb_monotonic_time()};
    attempt->setup.service = &attempt->service;
    if (!service->is_soap)
        ebb_buffer_printf(&path, "/%s", call->intent.operation.bytes);
    enum ebb_ending ending = EBB_CALL_INVALID;
    enum ebb_status status = ebb_message_write(service, call, &headers, &attempt->body, &error);
    if (status == EBB_OK) {
        ending = EBB_CALL_UNREACHABLE;
        status = (service->url != NULL ? post : send_through_tunnel)(
            attempt, ebb_buffer_text(&path), ebb_buffer_text(&headers), &error);
    }
    if (status != EBB_OK) {
        *failure = ebb_message_failure(service, ending, error.message, setup->arena);
        ebb_attempt_cancel(&attempt);
    }
    ebb_buffer_free(&headers);
    ebb_buffer_free(&path);
    return attempt;
}
