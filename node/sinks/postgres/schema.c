#include "node/sinks/postgres/schema.h"

#include <inttypes.h>

#include "core/memory.h"

// clang-format off
static const char version_1[] =
    "DO $$ BEGIN IF to_regnamespace('ebbtide') IS NULL THEN CREATE SCHEMA ebbtide; END IF; END $$;"
    "CREATE TABLE ebbtide.schema_version (version integer NOT NULL);"
    "INSERT INTO ebbtide.schema_version VALUES (0);"

    /* See origins.h. */
    "CREATE TABLE ebbtide.origins (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    " name text NOT NULL UNIQUE, copied bigint NOT NULL, missing bigint NOT NULL DEFAULT 0);"

    "CREATE TABLE ebbtide.blocks (origin bigint NOT NULL, number bigint NOT NULL,"
    " earliest timestamptz NOT NULL, latest timestamptz NOT NULL, PRIMARY KEY (origin, number));"

    "CREATE TABLE ebbtide.events (origin bigint NOT NULL, position bigint NOT NULL,"
    " time timestamptz NOT NULL, \"end\" timestamptz NOT NULL, stored timestamptz NOT NULL,"
    " causes_omitted bigint NOT NULL, by_action boolean NOT NULL, node text NOT NULL,"
    " id text COLLATE \"C\" NOT NULL,"
    " topic text NOT NULL, source text, device text, class text, rule text, flags jsonb NOT NULL,"
    " causes jsonb NOT NULL, parts jsonb NOT NULL, parts_text text NOT NULL)"
    " PARTITION BY RANGE (time);"
    "CREATE INDEX ON ebbtide.events (origin, position);"
    "CREATE INDEX ON ebbtide.events (id);"
    "CREATE INDEX ON ebbtide.events USING brin (time) WITH (autosummarize);"

    /* As in eventmgr/effects.h: the effect is the event at `origin` and `position`. */
    "CREATE TABLE ebbtide.effects (cause text COLLATE \"C\" NOT NULL, position bigint NOT NULL,"
    " origin bigint NOT NULL, PRIMARY KEY (cause, position, origin));"

    /* These two take whatever a wrong clock says, so that it cannot multiply the partitions. */
    "CREATE TABLE ebbtide.events_before_2020 PARTITION OF ebbtide.events"
    " FOR VALUES FROM (MINVALUE) TO ('2020-01-01Z');"
    "CREATE TABLE ebbtide.events_ahead PARTITION OF ebbtide.events DEFAULT;"

    /* It runs as the tables' owner, so that nodes may have roles of their own. */
    "CREATE FUNCTION ebbtide.make_partition(month timestamptz) RETURNS void LANGUAGE plpgsql"
    " SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$\n"
    "DECLARE\n"
    "  first timestamptz := date_trunc('month', month);\n"
    "  next timestamptz := first + interval '1 month';\n"
    "  name text := to_char(first, '\"events_\"YYYY_MM');\n"
    "BEGIN\n"
    "  IF first < '2020-01-01Z' OR first > now() + interval '1 month'\n"
    "     OR to_regclass('ebbtide.' || name) IS NOT NULL THEN RETURN; END IF;\n"
    "  LOCK TABLE ONLY ebbtide.events;\n"
    "  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'ebbtide' AND tablename = name)\n"
    "     THEN RETURN; END IF;\n"
    "  EXECUTE format('CREATE TABLE ebbtide.%I (LIKE ebbtide.events)', name);\n"
    "  EXECUTE format('WITH due AS (DELETE FROM ebbtide.events_ahead WHERE time >= $1 AND time < $2"
    " RETURNING *) INSERT INTO ebbtide.%I SELECT * FROM due', name) USING first, next;\n"
    "  EXECUTE format('ALTER TABLE ebbtide.events ATTACH PARTITION ebbtide.%I"
    " FOR VALUES FROM (%L) TO (%L)', name, first, next);\n"
    "END $$;";

/* The timeouts free the locks of a node that has vanished. The planner is kept to the indexes,
 * since a partition that is filling up has no statistics yet. */
static const char session[] =
    "SELECT current_setting('server_encoding'),"
    " set_config('statement_timeout', $1::text, false),"
    " set_config('idle_in_transaction_session_timeout', $1::text, false),"
    " set_config('tcp_keepalives_idle', '30', false),"
    " set_config('synchronous_commit',"
    " replace(current_setting('synchronous_commit'), 'off', 'on'), false),"
    " set_config('default_transaction_isolation', 'read committed', false),"
    " set_config('enable_seqscan', 'off', false), set_config('enable_bitmapscan', 'off', false),"
    " set_config('jit', 'off', false)";
// clang-format on

static const char *const steps[] = {version_1};

enum { LATEST = EBB_COUNT(steps) };

static enum ebb_status read_version(struct ebb_pg *pg, int64_t *version, struct ebb_error *error)
{
    *version = 0;
    EBB_TRY(ebb_pg_query(
        pg, error,
        "SELECT FROM pg_tables WHERE schemaname = 'ebbtide' AND tablename = 'schema_version'", ""));
    if (ebb_pg_rows(pg) == 0)
        return EBB_OK;
    EBB_TRY(ebb_pg_query(pg, error, "SELECT max(version) FROM ebbtide.schema_version", ""));
    *version = ebb_pg_integer(pg, 0, 0);
    if (*version > LATEST)
        return ebb_fail(error, EBB_IO,
                        "its schema has version %" PRId64 ", and this program knows only up to %d;"
                        " run a newer Ebbtide",
                        *version, LATEST);
    return EBB_OK;
}

/* Of nodes that start together one does it, and the others then find it done. */
static enum ebb_status migrate(struct ebb_pg *pg, struct ebb_error *error)
{
    int64_t version;
    EBB_TRY(
        ebb_pg_script(pg, "BEGIN; SELECT pg_advisory_xact_lock(x'65626274696465'::bigint)", error));
    EBB_TRY(read_version(pg, &version, error));
    for (; version < LATEST; version++) {
        EBB_TRY(ebb_pg_script(pg, steps[version], error));
        EBB_TRY(ebb_pg_query(pg, error, "UPDATE ebbtide.schema_version SET version = $1", "i",
                             version + 1));
    }
    return ebb_pg_script(pg, "COMMIT", error);
}

static enum ebb_status start_session(struct ebb_pg *pg, int64_t timeout, struct ebb_error *error)
{
    int64_t version;
    EBB_TRY(ebb_pg_open(pg, error));
    EBB_TRY(ebb_pg_query(pg, error, session, "i", timeout));
    if (!ebb_text_is(ebb_pg_text(pg, 0, 0), "UTF8"))
        return ebb_fail(error, EBB_IO,
                        "its encoding is %s; create the database with ENCODING 'UTF8'",
                        ebb_pg_text(pg, 0, 0).bytes);
    EBB_TRY(read_version(pg, &version, error));
    return version < LATEST ? migrate(pg, error) : EBB_OK;
}

enum ebb_status ebb_pg_prepare(struct ebb_pg *pg, int64_t timeout, struct ebb_error *error)
{
    enum ebb_status status = ebb_pg_is_open(pg) ? EBB_OK : start_session(pg, timeout, error);
    if (status != EBB_OK)
        ebb_pg_close(pg);
    return status;
}
