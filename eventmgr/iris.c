#include "eventmgr/iris.h"

#include <stdlib.h>

#include "core/memory.h"

enum { FIRST_SLOTS = 64 };

struct slot {
    const char *iri; /* The ontology's own, or NULL. */
    uint32_t length, number;
};

/* Enrichment gives events the ontology's own text, so an IRI is known by its address. Comparing
 * text would cost more in cache misses than the number saves. */
struct ebb_iris {
    struct ebb_db *db;
    struct ebb_vocabulary vocabulary;
    struct slot *slots; /* Half of them at most are in use. */
    size_t slot_count, used;
};

static void empty_slots(struct ebb_iris *iris, size_t count)
{
    iris->slots = ebb_alloc(count * sizeof *iris->slots);
    iris->slot_count = count;
}

struct ebb_iris *ebb_iris_new(struct ebb_db *db, struct ebb_vocabulary vocabulary)
{
    struct ebb_iris *iris = ebb_alloc(sizeof *iris);
    *iris = (struct ebb_iris){db, vocabulary};
    empty_slots(iris, FIRST_SLOTS);
    return iris;
}

void ebb_iris_free(struct ebb_iris **iris)
{
    if (*iris != NULL)
        free((*iris)->slots);
    free(*iris);
    *iris = NULL;
}

void ebb_iris_rolled_back(struct ebb_iris *iris)
{
    free(iris->slots);
    empty_slots(iris, FIRST_SLOTS);
    iris->used = 0;
}

static size_t home_of(const struct ebb_iris *iris, const char *iri)
{
    return ((uintptr_t)iri * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (iris->slot_count - 1);
}

/* The slot that has the IRI, or the free one where it belongs. */
static struct slot *slot_for(const struct ebb_iris *iris, struct ebb_text iri)
{
    for (size_t at = home_of(iris, iri.bytes);; at = (at + 1) & (iris->slot_count - 1)) {
        struct slot *slot = &iris->slots[at];
        if ((slot->iri == iri.bytes && slot->length == iri.length) || slot->iri == NULL)
            return slot;
    }
}

static void remember(struct ebb_iris *iris, struct ebb_text iri, uint32_t number)
{
    *slot_for(iris, iri) = (struct slot){iri.bytes, (uint32_t)iri.length, number};
    if (++iris->used * 2 <= iris->slot_count)
        return;
    struct slot *old = iris->slots;
    size_t count = iris->slot_count;
    empty_slots(iris, 2 * count);
    for (size_t i = 0; i < count; i++) {
        if (old[i].iri != NULL)
            *slot_for(iris, (struct ebb_text){old[i].iri, old[i].length}) = old[i];
    }
    free(old);
}

static enum ebb_status enter(struct ebb_db *db, struct ebb_text iri, int64_t *number,
                             struct ebb_error *error)
{
    EBB_TRY(ebb_db_integer(db, number, error, "SELECT number FROM iris WHERE iri = ?", "t", iri));
    if (*number != 0)
        return EBB_OK;
    /* With OR FAIL, SQLite keeps no journal to undo this statement alone. */
    EBB_TRY(ebb_db_run(db, error, "INSERT OR FAIL INTO iris (iri) VALUES (?)", "t", iri));
    *number = sqlite3_last_insert_rowid(ebb_db_handle(db));
    return EBB_OK;
}

/* For text at an unknown address. `*number` stays 0 unless it is one of the ontology's IRIs. */
static enum ebb_status look_up(struct ebb_iris *iris, struct ebb_text text, ebb_iri_fn *find,
                               int64_t *number, struct ebb_error *error)
{
    struct ebb_text iri = find(iris->vocabulary.ontology, text);
    if (!ebb_text_equal(iri, text) || (*number = slot_for(iris, iri)->number) != 0)
        return EBB_OK;
    EBB_TRY(enter(iris->db, iri, number, error));
    remember(iris, iri, (uint32_t)*number);
    return EBB_OK;
}

void ebb_iris_prefetch(const struct ebb_iris *iris, const struct ebb_event *event)
{
    if (event->device.length == 0)
        return;
    __builtin_prefetch(&iris->slots[home_of(iris, event->device.bytes)]);
    __builtin_prefetch(event->device.bytes);
    __builtin_prefetch(event->device.bytes + event->device.length - 1);
}

enum ebb_status ebb_iris_number(struct ebb_iris *iris, const struct ebb_event *event,
                                int64_t *numbers, struct ebb_error *error)
{
    const struct ebb_vocabulary *known = &iris->vocabulary;
    int64_t own = 0, device = 0;
    *numbers = 0;
    if (known->ontology == NULL)
        return EBB_OK;
    if (event->class_name.length > 0 && (own = slot_for(iris, event->class_name)->number) == 0)
        EBB_TRY(look_up(iris, event->class_name, known->find_class, &own, error));
    if (event->device.length > 0 && (device = slot_for(iris, event->device)->number) == 0)
        EBB_TRY(look_up(iris, event->device, known->find_device, &device, error));
    *numbers = device << EBB_CLASS_BITS | (ebb_iris_class(own) == own ? own : 0);
    return EBB_OK;
}

static struct ebb_text fetch(struct ebb_rows *rows, int64_t number, struct ebb_arena *arena)
{
    struct ebb_error error;
    struct ebb_rows found =
        ebb_db_query(rows->db, "SELECT iri FROM iris WHERE number = ?", "i", number);
    struct ebb_text iri =
        ebb_arena_text(arena, ebb_rows_next(&found) ? ebb_rows_text(&found, 0) : EBB_TEXT(""));
    if (ebb_rows_close(&found, &error) != EBB_OK)
        rows->code = found.code;
    return iri;
}

struct ebb_text ebb_iri_texts_read(struct ebb_iri_texts *texts, struct ebb_rows *rows, int column,
                                   int64_t number)
{
    if (number == 0)
        return ebb_rows_text(rows, column);
    struct ebb_map_entry *entry =
        ebb_map_put(&texts->by_number, (struct ebb_text){(const char *)&number, sizeof number});
    if (entry->pointer == NULL) {
        struct ebb_text iri = fetch(rows, number, &texts->arena);
        entry->pointer = ebb_arena_copy(&texts->arena, &iri, sizeof iri);
    }
    return *(const struct ebb_text *)entry->pointer;
}

void ebb_iri_texts_free(struct ebb_iri_texts *texts)
{
    ebb_map_free(&texts->by_number);
    ebb_arena_free(&texts->arena);
}
