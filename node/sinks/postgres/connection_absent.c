/* In place of connection.c, for a build without libpq. No URL is accepted, so nothing connects. */
#include "node/sinks/postgres/connection.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NOLINTBEGIN(misc-unused-parameters)
static enum ebb_status absent(struct ebb_error *error)
{
    return ebb_fail(error, EBB_INVALID, "this program was built --without-postgres");
}

// clang-format off
enum ebb_status ebb_pg_describe(const char *url, struct ebb_buffer *name,
                                struct ebb_error *error) { return absent(error); }
struct ebb_pg *ebb_pg_new(const struct ebb_pg_setup *setup) { return NULL; }
void ebb_pg_free(struct ebb_pg **pg) {}
bool ebb_pg_is_open(struct ebb_pg *pg) { return false; }
enum ebb_status ebb_pg_open(struct ebb_pg *pg, struct ebb_error *error) { return absent(error); }
int64_t ebb_pg_gave_up(const struct ebb_pg *pg) { return 0; }
void ebb_pg_close(struct ebb_pg *pg) {}
enum ebb_status ebb_pg_script(struct ebb_pg *pg, const char *sql,
                              struct ebb_error *error) { return absent(error); }
enum ebb_status ebb_pg_query(struct ebb_pg *pg, struct ebb_error *error, const char *sql,
                             const char *types, ...) { return absent(error); }
enum ebb_status ebb_pg_copy(struct ebb_pg *pg, const char *sql, struct ebb_text data,
                            struct ebb_error *error) { return absent(error); }
int ebb_pg_rows(const struct ebb_pg *pg) { return 0; }
int64_t ebb_pg_integer(const struct ebb_pg *pg, int row, int column) { return 0; }
int64_t ebb_pg_time(const struct ebb_pg *pg, int row, int column) { return 0; }
struct ebb_text ebb_pg_text(const struct ebb_pg *pg, int row, int column) { return EBB_TEXT(""); }
// clang-format on
// NOLINTEND(misc-unused-parameters)
