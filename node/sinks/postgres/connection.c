#include "node/sinks/postgres/connection.h"

#include <endian.h>
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/dynamic.h"
#include "core/memory.h"
#include "core/timestamp.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(PQclear) X(PQconnectPoll) X(PQconnectStartParams) X(PQconninfoFree) X(PQconninfoParse)       \
    X(PQconsumeInput) X(PQerrorMessage) X(PQfinish) X(PQflush) X(PQgetResult) X(PQgetlength)       \
    X(PQgetvalue) X(PQisBusy) X(PQntuples) X(PQputCopyData) X(PQputCopyEnd) X(PQresultErrorField)  \
    X(PQresultStatus) X(PQsendQuery) X(PQsendQueryParams) X(PQsetNoticeProcessor)                  \
    X(PQsetnonblocking) X(PQsocket) X(PQstatus)
// clang-format on

enum { MOST_PARAMETERS = 12, BINARY = 1, INT8_OID = 20, TEXT_OID = 25, TIMESTAMPTZ_OID = 1184 };

enum {
    COPY_PIECE_BYTES = 128 * 1024,
    GRACE_MS = 500, /* The server's own timeout comes first, as its message says more. */
};

struct library {
    FUNCTIONS(EBB_DYNAMIC_POINTER)
};

struct ebb_pg {
    struct ebb_pg_setup setup;
    struct library pq;
    PGconn *connection;
    PGresult *result;
    int64_t gave_up;
    size_t silent_hosts; /* How often connecting has ended at the timeout. */
};

static enum ebb_status load(struct library *pq, struct ebb_error *error)
{
    return ebb_dynamic_load("libpq.so.5", FUNCTIONS(EBB_DYNAMIC_NAME), pq, error);
}

static const char *option(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword != NULL && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->val != NULL ? options->val : "";
}

/* A bare '@' or '/' in a password would make the rest of it the host, the port or the database. */
static bool add_name(struct ebb_buffer *name, const PQconninfoOption *options)
{
    const char *host = option(options, "host"), *port = option(options, "port");
    const char *database = option(options, "dbname");
    ebb_buffer_printf(name, "postgresql://%s%s%s/%s", host, *port != '\0' ? ":" : "", port,
                      database);
    ebb_text_scrub_line(name->bytes);
    return strchr(host, '@') == NULL && strchr(database, '@') == NULL &&
           port[strspn(port, "0123456789,")] == '\0';
}

enum ebb_status ebb_pg_describe(const char *url, struct ebb_buffer *name, struct ebb_error *error)
{
    struct library pq;
    EBB_TRY(load(&pq, error));
    PQconninfoOption *options =
        ebb_is_postgres_url(ebb_text_of(url)) ? pq.PQconninfoParse(url, NULL) : NULL;
    bool valid = options != NULL && add_name(name, options);
    pq.PQconninfoFree(options);
    if (!valid)
        return ebb_fail(error, EBB_INVALID,
                        "a database is postgresql://[USER[:PASSWORD]@]HOST[:PORT]/NAME[?KEY=VALUE],"
                        " with libpq's keys, and with %%XX for any of / @ %% in the password");
    return EBB_OK;
}

struct ebb_pg *ebb_pg_new(const struct ebb_pg_setup *setup)
{
    struct ebb_pg *pg = ebb_alloc(sizeof *pg);
    pg->setup = *setup;
    return pg;
}

void ebb_pg_close(struct ebb_pg *pg)
{
    if (pg->connection == NULL)
        return;
    pg->pq.PQclear(pg->result);
    pg->pq.PQfinish(pg->connection);
    pg->result = NULL;
    pg->connection = NULL;
}

void ebb_pg_free(struct ebb_pg **pg)
{
    if (*pg != NULL)
        ebb_pg_close(*pg);
    free(*pg);
    *pg = NULL;
}

static enum ebb_status fail_with(struct ebb_pg *pg, const char *why, struct ebb_error *error)
{
    why = why != NULL ? why : pg->pq.PQerrorMessage(pg->connection);
    ebb_error_set(error, EBB_IO, "%.*s", (int)strcspn(why, "\n"), why);
    ebb_pg_close(pg);
    return EBB_IO;
}

static enum ebb_status require(struct ebb_pg *pg, bool worked, struct ebb_error *error)
{
    return worked ? EBB_OK : fail_with(pg, NULL, error);
}

static enum ebb_status await(struct ebb_pg *pg, short events, struct ebb_error *error)
{
    struct pollfd watched[] = {{pg->pq.PQsocket(pg->connection), events}, {pg->setup.stop, POLLIN}};
    int ready;
    do
        ready = poll(watched, EBB_COUNT(watched), (int)(pg->setup.timeout + GRACE_MS));
    while (ready < 0 && errno == EINTR);
    if (ready <= 0) {
        pg->gave_up = ebb_monotonic_time();
        return fail_with(pg, EBB_PG_SILENCE, error);
    }
    return watched[1].revents != 0 ? fail_with(pg, "the node is stopping", error) : EBB_OK;
}

int64_t ebb_pg_gave_up(const struct ebb_pg *pg)
{
    return pg->gave_up;
}

bool ebb_pg_is_open(struct ebb_pg *pg)
{
    /* Nothing but its farewell comes from a server that was not asked. */
    if (pg->connection != NULL &&
        poll(&(struct pollfd){pg->pq.PQsocket(pg->connection), POLLIN}, 1, 0) != 0)
        ebb_pg_close(pg);
    return pg->connection != NULL;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* Moves the first item of a list to its end, `turns` times. */
static const char *rotated(const char *list, size_t turns, struct ebb_buffer *out)
{
    size_t count = 1;
    for (const char *at = list; *at != '\0'; at++)
        count += *at == ',';
    const char *first = list;
    for (turns %= count; turns > 0; turns--)
        first += strcspn(first, ",") + 1;
    if (first == list)
        return list;
    ebb_buffer_printf(out, "%s,%.*s", first, (int)(first - list - 1), list);
    return out->bytes;
}

/* When it is polled, libpq goes on to the next host if one refuses, but never if one is silent. */
static void start_connecting(struct ebb_pg *pg)
{
    PQconninfoOption *options = ebb_must(pg->pq.PQconninfoParse(pg->setup.url, NULL));
    struct ebb_buffer hosts = {0}, addresses = {0}, ports = {0};
    const char *const keys[] = {
        "dbname", "password", "client_encoding", "fallback_application_name", "host", "hostaddr",
        "port",   NULL};
    const char *const values[] = {
        pg->setup.url,
        pg->setup.password,
        "UTF8",
        "ebbtide",
        rotated(option(options, "host"), pg->silent_hosts, &hosts),
        rotated(option(options, "hostaddr"), pg->silent_hosts, &addresses),
        rotated(option(options, "port"), pg->silent_hosts, &ports),
        NULL};
    pg->connection = ebb_must(pg->pq.PQconnectStartParams(keys, values, true));
    pg->pq.PQsetNoticeProcessor(pg->connection, ignore_notice, NULL);
    pg->pq.PQconninfoFree(options);
    ebb_buffer_free(&hosts);
    ebb_buffer_free(&addresses);
    ebb_buffer_free(&ports);
}

enum ebb_status ebb_pg_open(struct ebb_pg *pg, struct ebb_error *error)
{
    EBB_TRY(load(&pg->pq, error));
    start_connecting(pg);
    EBB_TRY(require(pg, pg->pq.PQstatus(pg->connection) != CONNECTION_BAD, error));
    for (PostgresPollingStatusType state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
        if (await(pg, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, error) != EBB_OK) {
            pg->silent_hosts++;
            return error->status;
        }
        state = pg->pq.PQconnectPoll(pg->connection);
        EBB_TRY(require(pg, state != PGRES_POLLING_FAILED, error));
    }
    return require(pg, pg->pq.PQsetnonblocking(pg->connection, true) == 0, error);
}

static enum ebb_status flush(struct ebb_pg *pg, struct ebb_error *error)
{
    int unsent;
    while ((unsent = pg->pq.PQflush(pg->connection)) > 0) {
        EBB_TRY(await(pg, POLLIN | POLLOUT, error));
        EBB_TRY(require(pg, pg->pq.PQconsumeInput(pg->connection), error));
    }
    return require(pg, unsent == 0, error);
}

/* Goes on until the server has answered everything, or asks for the data of a COPY. */
static enum ebb_status collect(struct ebb_pg *pg, bool was_sent, struct ebb_error *error)
{
    EBB_TRY(require(pg, was_sent, error));
    EBB_TRY(flush(pg, error));
    for (ExecStatusType outcome = PGRES_COMMAND_OK; outcome != PGRES_COPY_IN;) {
        while (pg->pq.PQisBusy(pg->connection)) {
            EBB_TRY(await(pg, POLLIN, error));
            EBB_TRY(require(pg, pg->pq.PQconsumeInput(pg->connection), error));
        }
        PGresult *result = pg->pq.PQgetResult(pg->connection);
        if (result == NULL)
            break;
        pg->pq.PQclear(pg->result);
        pg->result = result;
        outcome = pg->pq.PQresultStatus(result);
        if (outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK && outcome != PGRES_COPY_IN)
            return fail_with(pg, pg->pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), error);
    }
    return EBB_OK;
}

enum ebb_status ebb_pg_script(struct ebb_pg *pg, const char *sql, struct ebb_error *error)
{
    return collect(pg, pg->pq.PQsendQuery(pg->connection, sql), error);
}

static int64_t microseconds(int64_t time)
{
    return time < EBB_MIN_TIME   ? INT64_MIN /* These two are its infinities. */
           : time > EBB_MAX_TIME ? INT64_MAX
                                 : (time - EBB_PG_EPOCH) * 1000;
}

enum ebb_status ebb_pg_query(struct ebb_pg *pg, struct ebb_error *error, const char *sql,
                             const char *types, ...)
{
    Oid oids[MOST_PARAMETERS];
    const char *values[MOST_PARAMETERS];
    int lengths[MOST_PARAMETERS], formats[MOST_PARAMETERS], count = 0;
    uint64_t numbers[MOST_PARAMETERS];
    va_list arguments;
    va_start(arguments, types);
    for (; types[count] != '\0' && count < MOST_PARAMETERS; count++) {
        struct ebb_text value = {(const char *)&numbers[count], sizeof numbers[count]};
        char type = types[count];
        if (type == 'n') {
            value = va_arg(arguments, struct ebb_text);
        } else {
            int64_t number = va_arg(arguments, int64_t);
            numbers[count] = htobe64((uint64_t)(type == 'm' ? microseconds(number) : number));
        }
        oids[count] = type == 'n' ? TEXT_OID : type == 'm' ? TIMESTAMPTZ_OID : INT8_OID;
        values[count] = value.length > 0 ? value.bytes : NULL;
        lengths[count] = (int)value.length;
        formats[count] = BINARY;
    }
    va_end(arguments);
    return collect(pg,
                   pg->pq.PQsendQueryParams(pg->connection, sql, count, oids, values, lengths,
                                            formats, BINARY),
                   error);
}

enum ebb_status ebb_pg_copy(struct ebb_pg *pg, const char *sql, struct ebb_text data,
                            struct ebb_error *error)
{
    EBB_TRY(ebb_pg_script(pg, sql, error));
    while (data.length > 0) {
        size_t piece = data.length < COPY_PIECE_BYTES ? data.length : COPY_PIECE_BYTES;
        EBB_TRY(
            require(pg, pg->pq.PQputCopyData(pg->connection, data.bytes, (int)piece) > 0, error));
        EBB_TRY(flush(pg, error));
        data = ebb_text_after(data, piece);
    }
    return collect(pg, pg->pq.PQputCopyEnd(pg->connection, NULL) > 0, error);
}

int ebb_pg_rows(const struct ebb_pg *pg)
{
    return pg->pq.PQntuples(pg->result);
}

struct ebb_text ebb_pg_text(const struct ebb_pg *pg, int row, int column)
{
    return (struct ebb_text){pg->pq.PQgetvalue(pg->result, row, column),
                             (size_t)pg->pq.PQgetlength(pg->result, row, column)};
}

int64_t ebb_pg_integer(const struct ebb_pg *pg, int row, int column)
{
    struct ebb_text bytes = ebb_pg_text(pg, row, column);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | (unsigned char)bytes.bytes[i];
    return (int64_t)value;
}

int64_t ebb_pg_time(const struct ebb_pg *pg, int row, int column)
{
    return ebb_pg_integer(pg, row, column) / 1000 + EBB_PG_EPOCH;
}
