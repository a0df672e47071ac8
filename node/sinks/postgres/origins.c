#include "node/sinks/postgres/origins.h"

#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"

static enum ebb_status read_local(struct ebb_pg_origins *origins, struct ebb_db *db,
                                  struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db, "SELECT name, after, lead(after, 1, ?) OVER (ORDER BY number) FROM origins", "i",
        INT64_MAX);
    ebb_json_open(&origins->names, NULL, '[');
    while (ebb_rows_next(&rows)) {
        struct ebb_span span = {ebb_rows_integer(&rows, 1), ebb_rows_integer(&rows, 2)};
        if (ebb_span_is_empty(span))
            continue;
        origins->all =
            ebb_grow(origins->all, &origins->capacity, origins->count + 1, sizeof *origins->all);
        origins->all[origins->count++] =
            (struct ebb_pg_origin){ebb_arena_text(&origins->arena, ebb_rows_text(&rows, 0)), span};
        ebb_json_text(&origins->names, NULL, ebb_rows_text(&rows, 0));
    }
    ebb_json_close(&origins->names, ']');
    enum ebb_status status = ebb_rows_close(&rows, error);
    if (status != EBB_OK)
        ebb_pg_origins_free(origins);
    return status;
}

enum ebb_status ebb_pg_origins_read(struct ebb_pg_origins *origins, struct ebb_db *db,
                                    struct ebb_pg *pg, struct ebb_error *error)
{
    if (origins->count == 0)
        EBB_TRY(read_local(origins, db, error));
    EBB_TRY(ebb_pg_query(pg, error,
                         "SELECT number, copied, missing FROM json_array_elements_text($1::json)"
                         " WITH ORDINALITY AS local (name, rank)"
                         " LEFT JOIN ebbtide.origins USING (name) ORDER BY rank",
                         "n", ebb_buffer_text(&origins->names)));
    origins->copied = origins->missing = 0;
    for (int i = 0; i < ebb_pg_rows(pg); i++) {
        struct ebb_pg_origin *origin = &origins->all[i];
        int64_t copied = ebb_pg_integer(pg, i, 1);
        origin->number = ebb_pg_integer(pg, i, 0);
        origins->missing += ebb_pg_integer(pg, i, 2);
        if (origin->number != 0) /* It went further than the backup that the node came from. */
            origins->copied = copied < origin->span.through ? copied : origin->span.through;
    }
    return EBB_OK;
}

struct ebb_pg_origin *ebb_pg_origin_at(const struct ebb_pg_origins *origins, int64_t position)
{
    struct ebb_pg_origin *origin = origins->all;
    while (origin->span.through < position)
        origin++;
    return origin;
}

void ebb_pg_origins_free(struct ebb_pg_origins *origins)
{
    free(origins->all);
    ebb_buffer_free(&origins->names);
    ebb_arena_free(&origins->arena);
    *origins = (struct ebb_pg_origins){0};
}
