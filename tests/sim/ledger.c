/* Reads each commit back from the node's log, and keeps account of which node holds which event. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/topic.h"
#include "eventmgr/arrivals.h"
#include "tests/sim/world.h"

enum { STAMP_TOLERANCE_MS = 2000 }; /* A clock that is less wrong than a second is not stepped. */

struct entry {
    const char *topic;
    int origin, life;
    int64_t time;   /* As it was first stored. */
    int64_t stored; /* By the true clock. */
    bool is_stamped;
    bool held_by[MOST_NODES];
};

struct ledger {
    struct ebb_map entries; /* By id. */
    bool *has_reading;
    struct ebb_arena arena;
};

void ledger_start(struct world *world)
{
    world->ledger = ebb_alloc(sizeof *world->ledger);
    world->ledger->has_reading = ebb_alloc(world->plan->reading_count + 1);
}

void ledger_free(struct world *world)
{
    ebb_map_free(&world->ledger->entries);
    ebb_arena_free(&world->ledger->arena);
    free(world->ledger->has_reading);
    free(world->ledger);
}

size_t ledger_count(const struct world *world)
{
    return world->ledger->entries.count;
}

bool ledger_has_reading(const struct world *world, size_t reading)
{
    return world->ledger->has_reading[reading];
}

static bool forwards(const struct site *site, const struct entry *entry)
{
    return ebb_filters_match(ebb_text_of(site->forward), ebb_text_of(entry->topic));
}

static void check_order(struct host *host, struct ebb_text id)
{
    struct ebb_text origin;
    int64_t number = 0;
    ebb_id_split(id, &origin, &number);
    struct ebb_map_entry *last = ebb_map_put(&host->last_numbers, origin);
    if (number <= last->number)
        fail("stored %s after number %" PRId64 " of its origin", id.bytes, last->number);
    last->number = number;
}

static void take_own(struct host *host, const struct row *row, struct entry *entry)
{
    struct ledger *ledger = host->world->ledger;
    *entry = (struct entry){.topic = ebb_arena_text(&ledger->arena, row->topic).bytes,
                            .origin = host->index,
                            .life = host->life,
                            .time = row->time,
                            .stored = world_ms(host->world),
                            .is_stamped = host->site->stamps};
    if (ebb_topic_is_reserved(row->topic))
        return;
    if (row->rule.length > 0) {
        results_take(host, row);
        return;
    }
    if (ledger->has_reading[row->number])
        fail("stored reading %" PRId64 " twice", row->number);
    ledger->has_reading[row->number] = true;
}

static bool could_have_come(const struct host *host, const struct entry *entry)
{
    const struct plan *plan = host->world->plan;
    for (int i = entry->origin; i > host->index; i--) {
        const struct site *site = &plan->sites[i];
        if (entry->held_by[i] &&
            (site->parents[0] == host->index || site->parents[1] == host->index) &&
            forwards(site, entry))
            return true;
    }
    return false;
}

static void check_foreign(const struct host *host, const struct row *row, const struct entry *entry)
{
    if (entry->held_by[host->index])
        fail("stored %s twice", row->id.bytes);
    if (!could_have_come(host, entry))
        fail("stored %s, which no child should have sent", row->id.bytes);
    if (!entry->is_stamped && row->time != entry->time)
        fail("stored %s with another time than its origin did", row->id.bytes);
    if (entry->is_stamped && row->rule.length == 0 && (row->flags & EBB_UNSYNCED) == 0 &&
        llabs(row->time - entry->stored) > STAMP_TOLERANCE_MS)
        fail("stored %s with a stamp that is %" PRId64 " ms off, and not flagged", row->id.bytes,
             row->time - entry->stored);
}

static void take_row(struct host *host, const struct row *row)
{
    struct ledger *ledger = host->world->ledger;
    struct ebb_map_entry *known = ebb_map_put(&ledger->entries, row->id);
    if (known->pointer != NULL)
        check_foreign(host, row, known->pointer);
    else if ((row->flags & EBB_FORWARDED) != 0)
        fail("stored %s, which its origin never did", row->id.bytes);
    else
        take_own(host, row, known->pointer = ebb_arena_alloc(&ledger->arena, sizeof(struct entry)));
    check_order(host, row->id);
    ((struct entry *)known->pointer)->held_by[host->index] = true;
}

static int64_t number_after(struct ebb_text parts, const char *key)
{
    const char *found = strstr(parts.bytes, key);
    return found != NULL ? strtoll(found + strlen(key), NULL, 10) : 0;
}

bool ledger_read_commit(struct host *host)
{
    struct ebb_error error;
    if (ebb_writer_state(host->writer).head == host->read_up_to)
        return false;
    struct ebb_rows rows = ebb_db_query(host->db,
                                        "SELECT position, id, topic, rule, time, duration, flags,"
                                        " parts FROM log WHERE position > ?",
                                        "i", host->read_up_to);
    while (ebb_rows_next(&rows)) {
        struct ebb_text parts = ebb_rows_text(&rows, 7);
        int64_t time = ebb_rows_integer(&rows, 4) - EPOCH;
        host->read_up_to = ebb_rows_integer(&rows, 0);
        take_row(host, &(struct row){.id = ebb_rows_text(&rows, 1),
                                     .topic = ebb_rows_text(&rows, 2),
                                     .rule = ebb_rows_text(&rows, 3),
                                     .time = time,
                                     .end = time + ebb_rows_integer(&rows, 5),
                                     .flags = (unsigned)ebb_rows_integer(&rows, 6),
                                     .subject = (int)number_after(parts, "\"subject\":"),
                                     .number = number_after(parts, "\"number\":")});
    }
    must(ebb_rows_close(&rows, &error), &error);
    return true;
}

void ledger_check_log(struct host *host)
{
    struct ebb_error error;
    int64_t count = 0;
    must(ebb_db_integer(host->db, &count, &error, "SELECT count(DISTINCT id) FROM log", ""),
         &error);
    if (count != host->read_up_to)
        fail("%s holds %" PRId64 " of the %" PRId64 " events that it stored", host->site->name,
             count, host->read_up_to);
}

static bool is_owed(const struct world *world, const struct entry *entry, int holder)
{
    const struct site *site = &world->plan->sites[holder];
    return entry->held_by[holder] && !entry->held_by[site->parents[0]] && forwards(site, entry) &&
           (holder != entry->origin || entry->life == world->hosts[holder].life);
}

void ledger_note_wipe(struct host *host)
{
    const struct world *world = host->world;
    const struct ebb_map *entries = &world->ledger->entries;
    if (host->lost_until == 0)
        host->lost_from = world_ms(world);
    host->lost_until = INT64_MAX;
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = entries->entries[i].pointer;
        int64_t time = entry->is_stamped ? entry->stored : entry->time;
        if (entry->origin == host->index && is_owed(world, entry, host->index) &&
            time < host->lost_from)
            host->lost_from = time;
    }
    /* The new node could not tell a retry, so the devices give up what was never acknowledged. */
    for (size_t i = host->next_reading; i < world->plan->reading_count; i++) {
        if (world->plan->readings[i].site == host->index && ledger_has_reading(world, i))
            host->next_reading = i + 1;
    }
}

enum ebb_status ledger_settled(struct world *world, struct ebb_error *error)
{
    const struct ebb_map *entries = &world->ledger->entries;
    const struct site *sites = world->plan->sites;
    for (size_t i = 0; i < world->plan->reading_count; i++) {
        if (!ledger_has_reading(world, i))
            return ebb_fail(error, EBB_NOT_FOUND, "reading %zu has not been stored", i);
    }
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = entries->entries[i].pointer;
        for (int holder = entry->origin; holder != ROOT; holder--) {
            if (is_owed(world, entry, holder))
                return ebb_fail(error, EBB_NOT_FOUND, "%s (%s) is at %s but not at its parent %s",
                                entries->entries[i].key.bytes, entry->topic, sites[holder].name,
                                sites[sites[holder].parents[0]].name);
        }
    }
    return EBB_OK;
}
