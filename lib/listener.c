/* A node's stream of server-sent events, read only while the host waits for one. The socket is the
 * queue: no more is taken from it until every line that came has been handed over. */
#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "lib/connection.h"

enum { REDIAL_MS = 250 };

struct ebb_listener {
    ebb_connection *control, *stream;
    CURLM *multi;
    struct ebb_buffer path;
    int64_t subscription; /* 0 without a name. */

    CURL *transfer; /* NULL between dials. */
    struct ebb_call call;
    struct ebb_buffer resume_header;
    bool open;                /* The node has answered this dial. */
    int64_t heard_at;         /* Or when the last dial began or ended. */
    struct ebb_error trouble; /* Why the last dial ended; EBB_OK once another is open. */
    struct ebb_error call_error;

    struct ebb_buffer lines; /* Events as JSON, each followed by a NUL. */
    size_t taken;
    struct ebb_buffer last_id; /* Of the last event given, or else where the stream began. */
    bool owes_acknowledgement;
    ebb_event *event;
};

static enum ebb_status keep_line(void *context, struct ebb_text line, struct ebb_error *error)
{
    ebb_listener *listener = context;
    if (!listener->open) {
        const char *position =
            ebb_client_reply_header(listener->stream->client, "Ebbtide-Position");
        if (position == NULL)
            return ebb_fail(error, EBB_INVALID, "the reply is no stream; is that an Ebbtide node?");
        if (listener->last_id.length == 0)
            ebb_buffer_add_string(&listener->last_id, position);
        listener->open = true;
        listener->trouble.status = EBB_OK;
    }
    if (ebb_text_starts_with(line, "data: ")) {
        ebb_buffer_add_text(&listener->lines, ebb_text_after(line, strlen("data: ")));
        ebb_buffer_add_char(&listener->lines, '\0');
    }
    return EBB_OK;
}

static void hang_up(ebb_listener *listener, CURLcode outcome)
{
    if (listener->transfer != NULL)
        curl_multi_remove_handle(listener->multi, listener->transfer);
    listener->transfer = NULL;
    listener->open = false;
    listener->heard_at = ebb_monotonic_time();
    if (ebb_client_end(listener->stream->client, outcome) == EBB_OK)
        ebb_error_set(&listener->trouble, EBB_IO, "the node ended the stream");
    else
        listener->trouble = listener->call_error;
}

static void dial(ebb_listener *listener)
{
    ebb_buffer_free(&listener->resume_header);
    if (listener->last_id.length > 0)
        ebb_buffer_printf(&listener->resume_header, "Last-Event-ID: %s", listener->last_id.bytes);
    listener->call = (struct ebb_call){.path = listener->path.bytes,
                                       .header = listener->resume_header.bytes,
                                       .on_line = keep_line,
                                       .context = listener};
    listener->heard_at = ebb_monotonic_time();
    listener->transfer =
        ebb_client_begin(listener->stream->client, &listener->call, &listener->call_error);
    if (listener->transfer == NULL ||
        curl_multi_add_handle(listener->multi, listener->transfer) != CURLM_OK)
        hang_up(listener, CURLE_FAILED_INIT);
}

static int64_t gives_up_at(const ebb_listener *listener)
{
    return listener->heard_at + (listener->open ? EBB_SILENCE_MS : listener->stream->timeout);
}

static curl_off_t bytes_received(const ebb_listener *listener)
{
    curl_off_t bytes = 0;
    curl_easy_getinfo(listener->transfer, CURLINFO_SIZE_DOWNLOAD_T, &bytes);
    return bytes;
}

/* Takes what has come, without waiting. */
static void pump(ebb_listener *listener)
{
    int running, left;
    curl_off_t before = bytes_received(listener);
    CURLMcode code = curl_multi_perform(listener->multi, &running);
    if (bytes_received(listener) != before) /* Not lines: a long one is slow on a slow link. */
        listener->heard_at = ebb_monotonic_time();
    const CURLMsg *message = curl_multi_info_read(listener->multi, &left);
    if (code != CURLM_OK || message != NULL)
        hang_up(listener, message != NULL ? message->data.result : CURLE_RECV_ERROR);
    else if (ebb_monotonic_time() >= gives_up_at(listener))
        hang_up(listener, CURLE_OPERATION_TIMEDOUT);
}

/* Sleeps until the socket stirs, something is due, or `deadline`. */
static void doze(ebb_listener *listener, int64_t deadline)
{
    int64_t due =
        listener->transfer != NULL ? gives_up_at(listener) : listener->heard_at + REDIAL_MS;
    int64_t wait = (due < deadline ? due : deadline) - ebb_monotonic_time();
    if (wait > 0)
        curl_multi_poll(listener->multi, NULL, 0,
                        wait < EBB_SILENCE_MS ? (int)wait : EBB_SILENCE_MS, NULL);
}

static enum ebb_status choose_stream(ebb_listener *listener, const char *filter,
                                     const ebb_setting *settings, struct ebb_error *error)
{
    static const char *const known[] = {"name", "from", "class", NULL};
    EBB_TRY(ebb_setting_check_names(settings, known, error));
    bool named = ebb_setting_value(settings, "name") != NULL;
    struct ebb_buffer *path = &listener->path;
    ebb_buffer_add_string(path, named ? "/api/v1/subscriptions" : "/api/v1/stream");
    ebb_path_add_parameter(path, "topic", filter);
    for (const char *const *name = known; *name != NULL; name++)
        ebb_path_add_parameter(path, *name, ebb_setting_value(settings, *name));
    if (!named)
        return EBB_OK;
    yajl_val reply;
    EBB_TRY(ebb_connection_post(listener->control, path->bytes, EBB_TEXT(""), &reply, error));
    listener->subscription = ebb_member_integer(reply, "id");
    yajl_tree_free(reply);
    ebb_buffer_truncate(path, 0);
    ebb_buffer_printf(path, "/api/v1/stream?subscription=%" PRId64, listener->subscription);
    return EBB_OK;
}

static enum ebb_status open_stream(ebb_listener *listener, struct ebb_error *error)
{
    dial(listener);
    while (listener->transfer != NULL && listener->last_id.length == 0) {
        doze(listener, EBB_FOREVER);
        pump(listener);
    }
    *error = listener->trouble;
    return listener->last_id.length > 0 ? EBB_OK : error->status;
}

ebb_result ebb_connection_subscribe(ebb_connection *connection, const char *filter,
                                    const ebb_setting *settings, ebb_listener **listener,
                                    ebb_failure *failure)
{
    ebb_listener *made = ebb_alloc(sizeof *made);
    made->control = ebb_connection_twin(connection);
    made->stream = ebb_connection_twin(connection);
    made->multi = ebb_must(curl_multi_init());
    struct ebb_error error;
    enum ebb_status status = choose_stream(made, filter, settings, &error);
    if (status == EBB_OK)
        status = open_stream(made, &error);
    if (status != EBB_OK)
        ebb_listener_free(made);
    *listener = status == EBB_OK ? made : NULL;
    return ebb_result_of(status, &error, failure);
}

void ebb_listener_free(ebb_listener *listener)
{
    if (listener == NULL)
        return;
    if (listener->transfer != NULL)
        hang_up(listener, CURLE_ABORTED_BY_CALLBACK);
    curl_multi_cleanup(listener->multi);
    ebb_connection_free(listener->control);
    ebb_connection_free(listener->stream);
    ebb_buffer_free(&listener->path);
    ebb_buffer_free(&listener->resume_header);
    ebb_buffer_free(&listener->lines);
    ebb_buffer_free(&listener->last_id);
    ebb_event_free(listener->event);
    free(listener);
}

static bool is_outage(enum ebb_status status)
{
    return status == EBB_IO || status == EBB_BUSY;
}

static ebb_result await_lines(ebb_listener *listener, int64_t deadline, ebb_failure *failure)
{
    while (listener->lines.length == 0) {
        if (listener->transfer == NULL && ebb_monotonic_time() >= listener->heard_at + REDIAL_MS)
            dial(listener);
        if (listener->transfer != NULL)
            pump(listener);
        if (listener->lines.length > 0)
            break;
        enum ebb_status trouble = listener->trouble.status;
        if (trouble != EBB_OK && !is_outage(trouble) && listener->transfer == NULL)
            return ebb_result_of(trouble, &listener->trouble, failure);
        if (ebb_monotonic_time() >= deadline)
            return listener->open ? ebb_result_with(EBB_ERROR_TIMEOUT, "no event came", failure)
                                  : ebb_result_of(EBB_IO, &listener->trouble, failure);
        doze(listener, deadline);
    }
    return EBB_SUCCESS;
}

ebb_result ebb_listener_next(ebb_listener *listener, int64_t timeout, const ebb_event **event,
                             ebb_failure *failure)
{
    int64_t now = ebb_monotonic_time();
    int64_t deadline = timeout < 0 || timeout > EBB_FOREVER - now ? EBB_FOREVER : now + timeout;
    ebb_event_free(listener->event);
    *event = listener->event = NULL;
    if (listener->taken == listener->lines.length) {
        ebb_buffer_truncate(&listener->lines, 0);
        listener->taken = 0;
    }
    ebb_result result = await_lines(listener, deadline, failure);
    if (result != EBB_SUCCESS)
        return result;
    const char *line = listener->lines.bytes + listener->taken;
    listener->taken += strlen(line) + 1;
    result = ebb_event_parse(line, &listener->event, failure);
    if (result != EBB_SUCCESS)
        return result;
    ebb_buffer_truncate(&listener->last_id, 0);
    ebb_buffer_add_text(&listener->last_id, listener->event->id);
    listener->owes_acknowledgement = listener->subscription != 0;
    *event = listener->event;
    return EBB_SUCCESS;
}

ebb_result ebb_listener_acknowledge(ebb_listener *listener, ebb_failure *failure)
{
    if (!listener->owes_acknowledgement)
        return EBB_SUCCESS;
    struct ebb_error error;
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "/api/v1/subscriptions/%" PRId64 "/ack", listener->subscription);
    ebb_path_add_parameter(&path, "event", listener->last_id.bytes);
    enum ebb_status status =
        ebb_connection_post(listener->control, path.bytes, EBB_TEXT(""), NULL, &error);
    listener->owes_acknowledgement = status != EBB_OK;
    ebb_buffer_free(&path);
    return ebb_result_of(status, &error, failure);
}
