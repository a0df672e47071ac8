/* A connection to PostgreSQL, for one thread at a time. Every wait ends at the timeout or at the
 * stop, except that for a name's address. Any failure closes the connection, and so undoes its
 * transaction. */
#ifndef EBB_NODE_SINKS_POSTGRES_CONNECTION_H
#define EBB_NODE_SINKS_POSTGRES_CONNECTION_H

#include "core/buffer.h"

/* PostgreSQL's binary times are microseconds since this one. */
#define EBB_PG_EPOCH INT64_C(946684800000)

#define EBB_PG_SILENCE "the server did not answer within delivery-timeout"

struct ebb_pg;

struct ebb_pg_setup {
    const char *url;
    const char *password; /* NULL leaves it to the URL and to libpq. */
    int64_t timeout;
    int stop; /* Readable from the stop on. */
};

static inline bool ebb_is_postgres_url(struct ebb_text text)
{
    return ebb_text_starts_with(text, "postgresql://") || ebb_text_starts_with(text, "postgres://");
}

/* Checks `url`, and appends a form of it that has no secret. No message quotes it. */
enum ebb_status ebb_pg_describe(const char *url, struct ebb_buffer *name, struct ebb_error *error);

struct ebb_pg *ebb_pg_new(const struct ebb_pg_setup *setup); /* It is not connected yet. */
void ebb_pg_free(struct ebb_pg **pg);

/* Between transactions. False too if the server has hung up since the last one. */
bool ebb_pg_is_open(struct ebb_pg *pg);
enum ebb_status ebb_pg_open(struct ebb_pg *pg, struct ebb_error *error);
void ebb_pg_close(struct ebb_pg *pg);

/* When a wait last ended at the timeout, by the monotonic clock, or 0. */
int64_t ebb_pg_gave_up(const struct ebb_pg *pg);

/* Runs any number of statements, and ignores their rows. */
enum ebb_status ebb_pg_script(struct ebb_pg *pg, const char *sql, struct ebb_error *error);

/* Runs one. `types` has a letter for each parameter that follows it:
 *   i  int64_t      m  int64_t, a time      n  struct ebb_text, with empty as NULL */
enum ebb_status ebb_pg_query(struct ebb_pg *pg, struct ebb_error *error, const char *sql,
                             const char *types, ...);

/* Runs a COPY FROM STDIN. */
enum ebb_status ebb_pg_copy(struct ebb_pg *pg, const char *sql, struct ebb_text data,
                            struct ebb_error *error);

/* The rows of the last query, until the next statement. NULL gives 0, or empty text. */
int ebb_pg_rows(const struct ebb_pg *pg);
int64_t ebb_pg_integer(const struct ebb_pg *pg, int row, int column);
int64_t ebb_pg_time(const struct ebb_pg *pg, int row, int column);
struct ebb_text ebb_pg_text(const struct ebb_pg *pg, int row, int column); /* Followed by a NUL. */

#endif
