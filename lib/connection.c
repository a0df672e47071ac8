#include "lib/connection.h"

#include <stdlib.h>
#include <strings.h>

#include "core/event_encode.h"
#include "core/memory.h"

enum { DEFAULT_TIMEOUT_MS = 30000 };

static char *copy_if_given(const char *text)
{
    return text != NULL && text[0] != '\0' ? ebb_strdup(text) : NULL;
}

static ebb_connection *make(const char *url, const char *token, const char *ca_file,
                            int64_t timeout)
{
    ebb_connection *made = ebb_alloc(sizeof *made);
    *made =
        (ebb_connection){ebb_strdup(url), copy_if_given(token), copy_if_given(ca_file), timeout};
    made->client = ebb_client_new(made->url, made->token);
    ebb_client_trust(made->client, made->ca_file);
    return made;
}

ebb_connection *ebb_connection_twin(const ebb_connection *connection)
{
    return make(connection->url, connection->token, connection->ca_file, connection->timeout);
}

static enum ebb_status check(const char *url, const ebb_setting *settings, int64_t *timeout,
                             struct ebb_error *error)
{
    EBB_TRY(ebb_setting_check_names(settings, (const char *[]){"token", "ca-file", "timeout", NULL},
                                    error));
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return ebb_fail(error, EBB_INVALID, "a node's URL starts with http:// or https://");
    const char *given = ebb_setting_value(settings, "timeout");
    if (given != NULL && ebb_duration_parse(ebb_text_of(given), timeout, error) != EBB_OK)
        return ebb_wrap(error, "timeout");
    if (*timeout == 0 || *timeout == EBB_FOREVER)
        return ebb_fail(error, EBB_INVALID, "timeout: this can be neither 0 nor forever");
    return EBB_OK;
}

ebb_result ebb_connection_new(const char *url, const ebb_setting *settings,
                              ebb_connection **connection, ebb_failure *failure)
{
    locale_t host = ebb_enter_c_locale();
    struct ebb_error error;
    int64_t timeout = DEFAULT_TIMEOUT_MS;
    enum ebb_status status = check(url, settings, &timeout, &error);
    *connection = status != EBB_OK ? NULL
                                   : make(url, ebb_setting_value(settings, "token"),
                                          ebb_setting_value(settings, "ca-file"), timeout);
    uselocale(host);
    return ebb_result_of(status, &error, failure);
}

void ebb_connection_free(ebb_connection *connection)
{
    if (connection == NULL)
        return;
    ebb_client_free(&connection->client);
    free(connection->url);
    free(connection->token);
    free(connection->ca_file);
    free(connection);
}

enum ebb_status ebb_connection_post(ebb_connection *connection, const char *path,
                                    struct ebb_text lines, yajl_val *reply, struct ebb_error *error)
{
    struct ebb_call call = {.method = "POST",
                            .path = path,
                            .body = lines,
                            .content_type = lines.length > 0 ? "application/x-ndjson" : NULL,
                            .timeout = connection->timeout,
                            .only_once = lines.length > 0};
    EBB_TRY(ebb_client_call(connection->client, &call, error));
    return reply != NULL ? ebb_document_parse(ebb_client_reply(connection->client), reply, error)
                         : EBB_OK;
}

static enum ebb_status encode(struct ebb_buffer *body, const ebb_event *const *events, size_t count,
                              struct ebb_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct ebb_event checked;
        if (ebb_event_admit(events[i], &checked, error) != EBB_OK)
            return count > 1 ? ebb_wrap(error, "events[%zu]", i) : error->status;
        ebb_encode_event(body, &checked);
    }
    return EBB_OK;
}

static ebb_result publish(ebb_connection *connection, const ebb_event *const *events, size_t count,
                          ebb_published *published, ebb_failure *failure)
{
    struct ebb_error error;
    struct ebb_buffer body = {0};
    struct ebb_receipt receipt = {0};
    enum ebb_status status = encode(&body, events, count, &error);
    if (status == EBB_OK && count > 0)
        status =
            ebb_connection_post(connection, "/api/v1/events", ebb_buffer_text(&body), NULL, &error);
    if (status == EBB_OK && count > 0)
        status = ebb_document_add_receipt(ebb_client_reply(connection->client), &receipt, &error);
    if (published != NULL)
        *published = (ebb_published){(size_t)receipt.accepted, (size_t)receipt.duplicates,
                                     (size_t)receipt.late};
    ebb_buffer_free(&body);
    return ebb_result_of(status, &error, failure);
}

ebb_result ebb_connection_publish(ebb_connection *connection, const ebb_event *event,
                                  ebb_failure *failure)
{
    return publish(connection, &event, 1, NULL, failure);
}

ebb_result ebb_connection_publish_all(ebb_connection *connection, ebb_event *const *events,
                                      size_t count, ebb_published *published, ebb_failure *failure)
{
    return publish(connection, (const ebb_event *const *)events, count, published, failure);
}
