#include "eventmgr/schema.h"

#include "core/memory.h"

#define AS_TIME(column) "strftime('%Y-%m-%dT%H:%M:%fZ', " column " / 1000.0, 'unixepoch')"

// clang-format off
static const char version_1[] =
    /* No index but the row id: each would cost a page write for every event. `parts` is last so
     * that a scan which skips a large event never reads its overflow pages. */
    "CREATE TABLE log ("
    " position INTEGER PRIMARY KEY, topic TEXT NOT NULL, time INTEGER NOT NULL,"
    " duration INTEGER NOT NULL, stored INTEGER NOT NULL, source TEXT, class TEXT,"
    " id TEXT NOT NULL, device TEXT, rule TEXT, flags INTEGER NOT NULL,"
    " publisher_id TEXT, digest INTEGER NOT NULL,"
    " causes_omitted INTEGER NOT NULL, causes TEXT, parts TEXT NOT NULL);"

    "CREATE VIEW events (id, topic, time, \"end\", stored, source, device, class, rule, flags,"
    " parts, causes) AS SELECT id, topic, " AS_TIME("time") ", " AS_TIME("(time + duration)") ", "
    AS_TIME("stored") ", source, device, class, rule,"
    " '[' || substr(iif(flags & 1, ',\"late\"', '') || iif(flags & 2, ',\"future\"', '') ||"
    " iif(flags & 4, ',\"incomplete\"', '') || iif(flags & 8, ',\"out-of-range\"', ''), 2) || ']',"
    " parts, coalesce(causes, '[]') FROM log;"

    /* See blocks.h. */
    "CREATE TABLE blocks ("
    " last INTEGER PRIMARY KEY, first INTEGER NOT NULL, earliest INTEGER NOT NULL,"
    " latest INTEGER NOT NULL, first_stored INTEGER NOT NULL, sources BLOB NOT NULL,"
    " topics TEXT NOT NULL);"

    "CREATE TABLE log_state (sealed INTEGER NOT NULL, ids_forgotten INTEGER NOT NULL,"
    " removed INTEGER NOT NULL, padding BLOB);"
    "INSERT INTO log_state VALUES (0, 0, 0, NULL);"

    /* One row for each start of the node; its events lie above `after`. */
    "CREATE TABLE origins (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " after INTEGER NOT NULL);"

    /* The id leads the key because publishers mostly count upwards, which keeps writes local. */
    "CREATE TABLE publisher_ids (publisher_id TEXT NOT NULL, digest INTEGER NOT NULL,"
    " position INTEGER NOT NULL, stored INTEGER NOT NULL,"
    " PRIMARY KEY (publisher_id, digest)) WITHOUT ROWID;"

    "CREATE TABLE subscriptions ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, topic TEXT NOT NULL,"
    " target TEXT NOT NULL, soap_namespace TEXT NOT NULL, priority INTEGER NOT NULL,"
    " created INTEGER NOT NULL, position INTEGER NOT NULL, since INTEGER NOT NULL,"
    " max_age INTEGER NOT NULL, notify_form INTEGER NOT NULL DEFAULT 0,"
    " delivered INTEGER NOT NULL DEFAULT 0, skipped INTEGER NOT NULL DEFAULT 0,"
    " expired INTEGER NOT NULL DEFAULT 0, UNIQUE (kind, target, topic));";

static const char version_2[] =
    "DROP VIEW events;"
    "CREATE VIEW events (id, topic, time, \"end\", stored, source, device, class, rule, flags,"
    " parts, causes) AS SELECT id, topic, " AS_TIME("time") ", " AS_TIME("(time + duration)") ", "
    AS_TIME("stored") ", source, device, class, rule,"
    " '[' || substr(iif(flags & 1, ',\"late\"', '') || iif(flags & 2, ',\"future\"', '') ||"
    " iif(flags & 4, ',\"incomplete\"', '') || iif(flags & 8, ',\"out-of-range\"', '') ||"
    " iif(flags & 32, ',\"unsynced\"', ''), 2) || ']', parts, coalesce(causes, '[]') FROM log;"

    /* See arrivals.h. The index is on a column that adding to a run leaves alone. */
    "CREATE TABLE arrivals (origin TEXT NOT NULL, first_number INTEGER NOT NULL,"
    " last_number INTEGER NOT NULL, after INTEGER NOT NULL, through INTEGER NOT NULL,"
    " PRIMARY KEY (origin, first_number)) WITHOUT ROWID;"
    "CREATE INDEX arrivals_by_position ON arrivals (after);"

    /* It has one row while the node has a parent. */
    "CREATE TABLE forwarding (one INTEGER PRIMARY KEY, filters TEXT NOT NULL,"
    " position INTEGER NOT NULL);";

static const char version_3[] =
    "ALTER TABLE subscriptions ADD COLUMN owner TEXT NOT NULL DEFAULT 'local';"
    "ALTER TABLE subscriptions ADD COLUMN scope TEXT NOT NULL DEFAULT '#';";

/* A class tells subscriptions apart, and SQLite cannot change a table's constraints. */
static const char version_4[] =
    "CREATE TABLE classed_subscriptions ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, topic TEXT NOT NULL,"
    " target TEXT NOT NULL, soap_namespace TEXT NOT NULL, priority INTEGER NOT NULL,"
    " created INTEGER NOT NULL, position INTEGER NOT NULL, since INTEGER NOT NULL,"
    " max_age INTEGER NOT NULL, notify_form INTEGER NOT NULL DEFAULT 0,"
    " delivered INTEGER NOT NULL DEFAULT 0, skipped INTEGER NOT NULL DEFAULT 0,"
    " expired INTEGER NOT NULL DEFAULT 0, owner TEXT NOT NULL DEFAULT 'local',"
    " scope TEXT NOT NULL DEFAULT '#', class TEXT NOT NULL DEFAULT '',"
    " UNIQUE (kind, target, topic, class));"
    "INSERT INTO sqlite_sequence SELECT 'classed_subscriptions', seq FROM sqlite_sequence"
    " WHERE name = 'subscriptions';"
    "INSERT INTO classed_subscriptions SELECT *, '' FROM subscriptions;"
    "DROP TABLE subscriptions;"
    "ALTER TABLE classed_subscriptions RENAME TO subscriptions;"

    /* See subclasses.h. */
    "CREATE TABLE subclasses (class TEXT NOT NULL, member TEXT NOT NULL,"
    " PRIMARY KEY (class, member)) WITHOUT ROWID;";

/* See recall.c. Of earlier removals it is known only that they were sealed. */
static const char version_5[] =
    "ALTER TABLE log_state ADD COLUMN removed_through INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE log_state ADD COLUMN removed_latest INTEGER;"
    "UPDATE log_state SET removed_through = sealed, removed_latest = 9223372036854775807"
    " WHERE removed > 0;";

/* See iris.h. The casts keep the columns' affinity, by which `device = 7` finds the device "7". */
static const char version_6[] =
    "CREATE TABLE iris (number INTEGER PRIMARY KEY AUTOINCREMENT, iri TEXT NOT NULL UNIQUE);"
    "ALTER TABLE log ADD COLUMN iris INTEGER;"
    "DROP VIEW events;"
    "CREATE VIEW events (id, topic, time, \"end\", stored, source, device, class, rule, flags,"
    " parts, causes) AS SELECT id, topic, " AS_TIME("time") ", " AS_TIME("(time + duration)") ", "
    AS_TIME("stored") ", source,"
    " CAST(iif(log.iris, coalesce(device, (SELECT iri FROM iris WHERE number = log.iris >> 20)),"
    " device) AS TEXT),"
    " CAST(iif(log.iris, coalesce(class, (SELECT iri FROM iris WHERE number = log.iris & 1048575)),"
    " class) AS TEXT), rule,"
    " '[' || substr(iif(flags & 1, ',\"late\"', '') || iif(flags & 2, ',\"future\"', '') ||"
    " iif(flags & 4, ',\"incomplete\"', '') || iif(flags & 8, ',\"out-of-range\"', '') ||"
    " iif(flags & 32, ',\"unsynced\"', ''), 2) || ']', parts, coalesce(causes, '[]') FROM log;";

// clang-format on

static const char *const steps[] = {version_1, version_2, version_3,
                                    version_4, version_5, version_6};

const struct ebb_schema ebb_events_schema = {"events", steps, EBB_COUNT(steps)};
