/* `track`: from raw reads to appear, disappear, stay, reappear and collection. */
#include "core/json.h"
#include "fusion/engine/runtime.h"

/* One thing at one place. */
struct presence {
    struct ebb_held last;  /* Its last read. */
    struct ebb_row *first; /* NULL once it has gone. */
    int64_t gone;
};

struct place {
    struct ebb_bucket members; /* By their first reads. */
    struct ebb_row *cause;     /* Of a change that has not been told yet. */
};

static size_t thing_key_count(const struct ebb_statement *track)
{
    return track->syntax.key_count - track->syntax.place_key_count;
}

static size_t draft_keys(struct ebb_statement *track, struct ebb_row *row, size_t first)
{
    size_t count = 0;
    ebb_bind_only(track, row);
    for (size_t i = EBB_COLUMN_KEYS + first; i < EBB_COLUMN_KEYS + track->syntax.key_count; i++)
        ebb_draft_part(track->engine, &count, track->syntax.columns[i].field.key,
                       ebb_row_value(row, i));
    return count;
}

static void tell(struct ebb_statement *track, enum ebb_track_topic topic, struct ebb_row *earlier,
                 struct ebb_row *row, int64_t time, int64_t end)
{
    struct ebb_match match;
    ebb_match_start(&match);
    if (earlier != NULL && earlier->serial != row->serial)
        ebb_match_add(&match, earlier);
    ebb_match_add(&match, row);
    match.time = time;
    match.end = end;
    if (topic == EBB_TRACK_DISAPPEAR || topic == EBB_TRACK_STAY)
        match.flags |= ebb_unheard(track, end);
    track->counts[EBB_COUNT_MATCHES]++;
    ebb_emit_draft(track, &match, track->track_topics[topic], draft_keys(track, row, 0));
}

/* Places are followed even while nothing uses collections, as a reload may change that. */
static void change_place(struct ebb_statement *track, const struct presence *presence, int64_t at,
                         bool arrives)
{
    struct place *place = ebb_table_find_or_add(
        &track->tables[EBB_TABLE_EXTRAS],
        ebb_keys_of(track, presence->first, thing_key_count(track), track->syntax.place_key_count));
    struct ebb_timeline *members = &place->members.rows;
    size_t index = ebb_rows_find(members, presence->first);
    if (arrives)
        ebb_rows_add(members, &track->account, presence->first);
    else if (index < members->count)
        ebb_rows_drop(members, &track->account, index);
    if (track->makes_collections) {
        ebb_row_replace(&track->account, &place->cause, presence->last.row);
        ebb_arm(&place->members.cell, at, EBB_PHASE_SUMMARY);
    } else if (members->count == 0) {
        ebb_cell_remove(&place->members.cell);
    }
}

static struct ebb_value list_members(struct ebb_statement *track, const struct ebb_timeline *rows)
{
    struct ebb_scope *scope = &track->engine->scope;
    size_t keys = thing_key_count(track);
    ebb_json_open(&scope->draft, NULL, '[');
    for (size_t i = 0; i < rows->count; i++) {
        if (keys > 1)
            ebb_json_open(&scope->draft, NULL, '[');
        for (size_t key = 0; key < keys; key++)
            ebb_value_add_json(&scope->draft,
                               ebb_row_value(ebb_rows_at(rows, i), EBB_COLUMN_KEYS + key));
        if (keys > 1)
            ebb_json_close(&scope->draft, ']');
    }
    ebb_json_close(&scope->draft, ']');
    struct ebb_text list = ebb_arena_text(&scope->texts, ebb_buffer_text(&scope->draft));
    ebb_buffer_truncate(&scope->draft, 0);
    return (struct ebb_value){.type = EBB_VALUE_JSON, .text = list};
}

/* Once for all the changes of one instant. */
static void tell_collection(struct ebb_cell *cell)
{
    struct place *place = (struct place *)cell;
    struct ebb_statement *track = cell->table->owner;
    const struct ebb_timeline *members = &place->members.rows;
    if (place->cause != NULL) {
        struct ebb_match match;
        ebb_match_start(&match);
        ebb_match_add(&match, place->cause);
        match.time = match.end = cell->at;
        match.flags |= place->cause->end < cell->at ? ebb_unheard(track, cell->at) : 0;
        size_t count = draft_keys(track, place->cause, thing_key_count(track));
        struct ebb_value size = ebb_number_value(members->count);
        ebb_draft_part(track->engine, &count, EBB_TEXT("size"),
                       ebb_value_written(size, &track->engine->scope.texts));
        ebb_draft_part(track->engine, &count, EBB_TEXT("members"), list_members(track, members));
        track->counts[EBB_COUNT_MATCHES]++;
        ebb_emit_draft(track, &match, track->track_topics[EBB_TRACK_COLLECTION], count);
    }
    ebb_row_replace(&track->account, &place->cause, NULL);
    if (members->count == 0)
        ebb_cell_remove(cell);
}

static void settle(struct ebb_statement *track, struct ebb_row *row, int64_t at)
{
    struct presence *presence = ebb_make_group(track, row);
    bool appears = presence->first == NULL;
    if (appears) {
        tell(track, EBB_TRACK_APPEAR, NULL, row, at, at);
        if (presence->last.row != NULL &&
            at - presence->gone <= track->engine->rules.settings.track_memory)
            tell(track, EBB_TRACK_REAPPEAR, presence->last.row, row, presence->gone, at);
        ebb_row_replace(&track->account, &presence->first, row);
    }
    ebb_row_replace(&track->account, &presence->last.row, row);
    ebb_arm(&presence->last.cell, at + track->syntax.duration, EBB_PHASE_SILENCE);
    if (appears)
        change_place(track, presence, at, true);
}

/* A late read still keeps a thing present. */
static void take(struct ebb_statement *track, struct ebb_row *row)
{
    if (ebb_queue(track, row, row->end))
        return;
    const struct presence *presence = ebb_find_group(track, row);
    if (presence == NULL || presence->first == NULL || row->end < presence->first->end)
        ebb_note_late(track, row);
    else if (row->end > presence->last.row->end)
        settle(track, row, row->end);
}

static void fire_presence(struct ebb_cell *cell)
{
    struct presence *presence = (struct presence *)cell;
    struct ebb_statement *track = cell->table->owner;
    if (presence->first == NULL) {
        ebb_cell_remove(cell);
        return;
    }
    int64_t gone = presence->gone = cell->at;
    tell(track, EBB_TRACK_DISAPPEAR, NULL, presence->last.row, gone, gone);
    tell(track, EBB_TRACK_STAY, presence->first, presence->last.row, presence->first->end, gone);
    change_place(track, presence, gone, false);
    ebb_row_replace(&track->account, &presence->first, NULL);
    ebb_arm(cell, gone + track->engine->rules.settings.track_memory, EBB_PHASE_CHORE);
}

static void empty_presence(struct ebb_cell *cell)
{
    ebb_held_empty(cell);
    ebb_row_release(cell->table->account, ((struct presence *)cell)->first);
}

static void save_presence(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    ebb_held_save(out, cell);
    ebb_row_save(out, ((const struct presence *)cell)->first);
    ebb_put_time(out, ((const struct presence *)cell)->gone);
}

static void restore_presence(struct ebb_reader *in, struct ebb_cell *cell)
{
    struct presence *presence = (struct presence *)cell;
    ebb_held_restore(in, cell);
    presence->first = ebb_cell_restore_row(in, cell);
    presence->gone = ebb_get_time(in);
    ebb_require(in, presence->last.row != NULL);
    ebb_require(in, presence->first == NULL || cell->phase != EBB_PHASE_CHORE);
}

static void empty_place(struct ebb_cell *cell)
{
    ebb_bucket_empty(cell);
    ebb_row_release(cell->table->account, ((struct place *)cell)->cause);
}

static void save_place(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    ebb_bucket_save(out, cell);
    ebb_row_save(out, ((const struct place *)cell)->cause);
}

static void restore_place(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_bucket_restore(in, cell);
    ((struct place *)cell)->cause = ebb_cell_restore_row(in, cell);
}

static void prepare(struct ebb_statement *track)
{
    static const char *const names[EBB_TRACK_TOPICS] = {"appear", "disappear", "stay", "reappear",
                                                        "collection"};
    struct ebb_arena *arena = &track->syntax.arena;
    struct ebb_buffer topic = {0};
    track->track_topics = ebb_arena_alloc(arena, EBB_TRACK_TOPICS * sizeof *track->track_topics);
    for (size_t i = 0; i < EBB_TRACK_TOPICS; i++) {
        ebb_buffer_printf(&topic, "%s/%s", track->syntax.name.bytes, names[i]);
        track->track_topics[i] = ebb_arena_text(arena, ebb_buffer_text(&topic));
        ebb_buffer_truncate(&topic, 0);
    }
    ebb_buffer_free(&topic);
    track->lookback = EBB_UNBOUNDED;
}

static const struct ebb_cell_type presence_type = {sizeof(struct presence), fire_presence,
                                                   empty_presence, save_presence, restore_presence};
static const struct ebb_cell_type place_type = {sizeof(struct place), tell_collection, empty_place,
                                                save_place, restore_place};

const struct ebb_form ebb_track_form = {
    "track", &presence_type, &place_type, .prepare = prepare, .take = take, .settle = settle};
