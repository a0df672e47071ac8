#include "node/cluster/packer.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/event_decode.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/spread.h"
#include "node/store/marks.h"

enum {
    ROWS_PER_TURN = 16384,
    PARCEL_BYTES = 256 * 1024,
    EMPTY_SPACING_MS = 180, /* Between parcels that bring only a horizon. */
    KEPT_SORTERS = 3,

    /* A message costs its worker a round trip, so one that has fallen behind is sent fewer. */
    LEAST_SPACING_MS = 20,
    MOST_SPACING_MS = 1000,
    USUAL_LAG_MS = 1000,
};

struct place {
    int64_t plan; /* 0 until it knows one. */
    int64_t position;
    int64_t clock;        /* Of the last promise. */
    int64_t since, until; /* Of history; EBB_NO_TIME and 0 in other lanes. */
};

struct lane {
    struct place place;
    int64_t packed, packed_at; /* Where its last parcel ended, and when. */
    bool is_open;

    struct ebb_buffer bundle; /* The parcels that are yet to be sent, */
    int64_t events;           /* and how many events they hold. */
    int64_t sent_at;
    bool has_more;
    int64_t taken_clock; /* Of the last promise that its worker has spoken of. */
};

struct sorter {
    int64_t plan;
    struct ebb_engine *engine;
    bool spreads;
};

/* What some lanes are sent next. */
struct stretch {
    struct place from;
    uint64_t partitions;
    struct ebb_span span;
    struct ebb_mark promise; /* It holds at the end of the span. */
    bool is_live;            /* It ends at the outlook, so the next will say as much. */
};

struct ebb_packer {
    struct ebb_packer_setup setup;
    struct lane lanes[2][EBB_MAX_PARTITIONS]; /* Those for history come second. */
    struct sorter sorters[KEPT_SORTERS];      /* The last used is first. */
    struct ebb_decoder *decoder;
    int64_t last_turn;
    int64_t clock; /* Of the last outlook. */

    /* For the stretch in hand. */
    uint64_t partitions;
    int64_t position;
    struct load {
        struct ebb_buffer events;
        int64_t count;
    } loads[EBB_MAX_PARTITIONS];
    bool is_full;
    struct ebb_error failure;
    struct ebb_buffer scratch;
};

static enum ebb_status sort_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct ebb_packer *packer = context;
    ebb_engine_enrich(packer->sorters[0].engine, event); /* As the centre would on receiving it. */
    uint64_t rest = ebb_engine_partitions_of(packer->sorters[0].engine, event) & packer->partitions;
    for (; rest != 0; rest &= rest - 1) {
        struct load *load = &packer->loads[__builtin_ctzll(rest)];
        ebb_put_carried_event(&load->events, packer->position, event);
        load->count++;
        packer->is_full |= load->events.length >= PARCEL_BYTES;
    }
    return EBB_OK;
}

static bool sort_record(void *context, const struct ebb_record *record)
{
    struct ebb_packer *packer = context;
    bool is_centre = packer->setup.self.part == EBB_CLUSTER_CENTRE;
    bool goes_by_parent = record->position <= packer->setup.self.fed_after &&
                          ebb_filters_match(packer->setup.forward, record->head.topic);
    if (goes_by_parent ||
        (record->head.flags & (is_centre ? EBB_CLUSTERED : EBB_CLUSTERED | EBB_LOCAL)) != 0)
        return true;
    struct ebb_record bare = *record;
    bare.causes = EBB_TEXT(""); /* No rule reads them. */
    packer->position = record->position;
    return ebb_decoder_feed_record(packer->decoder, &bare, &packer->failure) == EBB_OK &&
           !packer->is_full;
}

struct ebb_packer *ebb_packer_new(const struct ebb_packer_setup *setup)
{
    struct ebb_packer *packer = ebb_alloc(sizeof *packer);
    packer->setup = *setup;
    packer->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, sort_event, packer);
    for (size_t i = 0; i < setup->partitions; i++)
        packer->lanes[0][i] = (struct lane){{.position = setup->self.kept, .since = EBB_NO_TIME},
                                            .packed = setup->self.kept,
                                            .is_open = true};
    return packer;
}

void ebb_packer_free(struct ebb_packer **packer)
{
    if (*packer == NULL)
        return;
    for (size_t i = 0; i < KEPT_SORTERS; i++)
        ebb_engine_free(&(*packer)->sorters[i].engine);
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++) {
        ebb_buffer_free(&(*packer)->loads[i].events);
        ebb_buffer_free(&(*packer)->lanes[0][i].bundle);
        ebb_buffer_free(&(*packer)->lanes[1][i].bundle);
    }
    ebb_decoder_free(&(*packer)->decoder);
    ebb_buffer_free(&(*packer)->scratch);
    free(*packer);
    *packer = NULL;
}

void ebb_packer_hear(struct ebb_packer *packer, const struct ebb_word_line *line)
{
    struct lane *lane = &packer->lanes[line->want == EBB_WANT_HISTORY][line->partition];
    struct place place = {line->plan, line->position, line->clock, EBB_NO_TIME};
    if (line->want == EBB_WANT_HISTORY)
        place = (struct place){line->plan, line->warmed, 0, line->since, line->position};
    if (line->want != EBB_WANT_NOTHING && line->partition < packer->setup.partitions) {
        ebb_buffer_free(&lane->bundle);
        *lane = (struct lane){place, .packed = place.position, .is_open = true};
    }
    packer->lanes[0][line->partition].taken_clock = line->clock;
}

void ebb_packer_feed_after(struct ebb_packer *packer, int64_t position)
{
    packer->setup.self.fed_after = position;
}

static enum ebb_status load_sorter(struct ebb_packer *packer, struct sorter *sorter,
                                   int64_t version, struct ebb_error *error)
{
    struct ebb_share share = {EBB_SHARE_SORTER, packer->setup.partitions};
    struct ebb_buffer plan = {0};
    if (sorter->engine == NULL)
        sorter->engine = ebb_engine_new(NULL, NULL);
    enum ebb_status status = packer->setup.read_plan(packer->setup.context, version, &plan, error);
    if (status == EBB_OK)
        status = ebb_engine_load_plan(sorter->engine, ebb_buffer_text(&plan), share, error);
    ebb_buffer_free(&plan);
    if (status == EBB_OK)
        *sorter = (struct sorter){version, sorter->engine, ebb_engine_spreads(sorter->engine)};
    return status;
}

static enum ebb_status choose_sorter(struct ebb_packer *packer, int64_t plan,
                                     struct ebb_error *error)
{
    size_t at = 0;
    while (at < KEPT_SORTERS - 1 && packer->sorters[at].plan != plan)
        at++;
    if (packer->sorters[at].plan != plan)
        EBB_TRY(load_sorter(packer, &packer->sorters[at], plan, error));
    struct sorter chosen = packer->sorters[at];
    memmove(packer->sorters + 1, packer->sorters, at * sizeof chosen);
    packer->sorters[0] = chosen;
    return EBB_OK;
}

/* It ends at the next promise that was stored, the next change of rules, or the outlook. */
static enum ebb_status find_end(struct ebb_packer *packer, const struct ebb_outlook *outlook,
                                struct stretch *stretch, struct ebb_error *error)
{
    struct place *from = &stretch->from;
    struct ebb_plan_head next;
    struct ebb_mark mark;
    EBB_TRY(ebb_marks_after(packer->setup.db, from->position, from->clock, &mark, error));
    for (bool has_mark = mark.number != 0 && mark.position <= outlook->head;;) {
        EBB_TRY(ebb_plans_next(packer->setup.db, from->plan, &next, error));
        bool changes = next.version != 0 && next.position <= outlook->head;
        if (has_mark && from->plan != 0 &&
            (!changes || mark.position < next.position ||
             (mark.position == next.position && mark.clock <= next.clock))) {
            stretch->promise = mark;
        } else if (!changes) {
            stretch->promise =
                (struct ebb_mark){0, outlook->head, outlook->clock, outlook->horizons};
            stretch->is_live = true;
        } else if (from->position < next.position && from->plan != 0) {
            stretch->promise = (struct ebb_mark){0, next.position, from->clock};
        } else {
            from->plan = next.version;
            continue;
        }
        stretch->span = (struct ebb_span){from->position, stretch->promise.position};
        return EBB_OK;
    }
}

static enum ebb_status fill_loads(struct ebb_packer *packer, struct stretch *stretch,
                                  struct ebb_error *error)
{
    struct ebb_query query = EBB_QUERY_ALL;
    query.since = stretch->from.since != EBB_NO_TIME ? stretch->from.since : INT64_MIN;
    EBB_TRY(choose_sorter(packer, stretch->from.plan, error));
    if (!packer->sorters[0].spreads)
        stretch->span.after = stretch->span.through;
    packer->partitions = stretch->partitions;
    packer->is_full = false;
    packer->failure.status = EBB_OK;
    while (!ebb_span_is_empty(stretch->span) && !packer->is_full &&
           stretch->span.after - stretch->from.position < ROWS_PER_TURN) {
        EBB_TRY(
            ebb_history_scan(packer->setup.db, &query, &stretch->span, sort_record, packer, error));
        if (packer->failure.status != EBB_OK) {
            *error = packer->failure;
            return error->status;
        }
    }
    return EBB_OK;
}

static void move_lane(struct ebb_packer *packer, unsigned partition, const struct stretch *stretch,
                      int64_t now)
{
    const struct ebb_enrolment *self = &packer->setup.self;
    const struct load *load = &packer->loads[partition];
    bool is_history = stretch->from.since != EBB_NO_TIME,
         is_whole = ebb_span_is_empty(stretch->span);
    struct lane *lane = &packer->lanes[is_history][partition];
    struct place to = stretch->from;
    to.position = stretch->span.after;
    to.clock = is_whole && stretch->promise.clock > to.clock ? stretch->promise.clock : to.clock;
    if (load->count > 0 || to.plan != lane->place.plan || (is_whole && !stretch->is_live) ||
        now - lane->packed_at >= EMPTY_SPACING_MS) {
        struct ebb_parcel parcel = {self->feeder,
                                    self->part == EBB_CLUSTER_CENTRE,
                                    self->kept,
                                    to.plan,
                                    to.since,
                                    lane->packed,
                                    to.position,
                                    to.clock,
                                    .events = ebb_buffer_text(&load->events)};
        if (is_whole && to.clock == stretch->promise.clock)
            parcel.horizons = stretch->promise.horizons;
        ebb_buffer_truncate(&packer->scratch, 0);
        ebb_put_parcel(&packer->scratch, &parcel);
        ebb_put_text(&lane->bundle, ebb_buffer_text(&packer->scratch));
        lane->events += load->count;
        lane->packed = to.position;
        lane->packed_at = now;
    }
    lane->place = to;
    lane->is_open = !is_history || !is_whole;
    lane->has_more = lane->is_open && !(stretch->is_live && is_whole);
}

static enum ebb_status move_lanes(struct ebb_packer *packer, const struct ebb_outlook *outlook,
                                  struct stretch *stretch, int64_t now, struct ebb_error *error)
{
    for (size_t i = 0; i < packer->setup.partitions; i++) {
        ebb_buffer_truncate(&packer->loads[i].events, 0);
        packer->loads[i].count = 0;
    }
    stretch->span = (struct ebb_span){stretch->from.position, stretch->from.until};
    if (stretch->from.since == EBB_NO_TIME)
        EBB_TRY(find_end(packer, outlook, stretch, error));
    if (stretch->from.plan != 0) {
        EBB_TRY(fill_loads(packer, stretch, error));
    } else { /* Its parcels only make it known, and a worker then says which plan to use. */
        stretch->span.through = stretch->span.after;
        stretch->promise = (struct ebb_mark){0};
    }
    for (uint64_t rest = stretch->partitions; rest != 0; rest &= rest - 1)
        move_lane(packer, (unsigned)__builtin_ctzll(rest), stretch, now);
    return EBB_OK;
}

static uint64_t lanes_at(const struct ebb_packer *packer, const struct lane *lanes,
                         const struct place *place)
{
    uint64_t found = 0;
    for (size_t i = 0; i < packer->setup.partitions; i++) {
        if (lanes[i].is_open && memcmp(&lanes[i].place, place, sizeof *place) == 0)
            found |= UINT64_C(1) << i;
    }
    return found;
}

static int64_t due_at(const struct ebb_packer *packer, const struct lane *lane)
{
    int64_t spacing = (packer->clock - lane->taken_clock - USUAL_LAG_MS) / 2;
    if (lane->bundle.length == 0)
        return EBB_FOREVER;
    if (lane->bundle.length >= PARCEL_BYTES || !lane->is_open)
        return 0;
    return lane->sent_at + ebb_clamp(spacing, LEAST_SPACING_MS, MOST_SPACING_MS);
}

static enum ebb_status send_due(struct ebb_packer *packer, struct lane *lanes, int64_t now,
                                struct ebb_error *error)
{
    for (unsigned i = 0; i < packer->setup.partitions; i++) {
        struct lane *lane = &lanes[i];
        if (due_at(packer, lane) > now)
            continue;
        EBB_TRY(packer->setup.send(packer->setup.context, i, ebb_buffer_text(&lane->bundle),
                                   lane->events, error));
        ebb_buffer_free(&lane->bundle);
        lane->events = 0;
        lane->sent_at = now;
    }
    return EBB_OK;
}

static enum ebb_status pack(struct ebb_packer *packer, struct lane *lanes,
                            const struct ebb_outlook *outlook, int64_t now, struct ebb_error *error)
{
    uint64_t moved = 0;
    for (size_t i = 0; i < packer->setup.partitions; i++)
        lanes[i].has_more = false;
    for (size_t i = 0; i < packer->setup.partitions; i++) {
        if (!lanes[i].is_open || (moved >> i & 1) != 0)
            continue;
        struct stretch stretch = {lanes[i].place,
                                  lanes_at(packer, lanes, &lanes[i].place) & ~moved};
        enum ebb_status status = move_lanes(packer, outlook, &stretch, now, error);
        if (status != EBB_OK && status != EBB_NOT_FOUND) /* That plan is on its way. */
            return status;
        moved |= stretch.partitions;
    }
    return EBB_OK;
}

enum ebb_status ebb_packer_turn(struct ebb_packer *packer, const struct ebb_outlook *outlook,
                                int64_t now, int64_t *next, struct ebb_error *error)
{
    *next = EBB_FOREVER;
    packer->clock = outlook->clock;
    for (size_t kind = 0; kind < EBB_COUNT(packer->lanes); kind++) {
        struct lane *lanes = packer->lanes[kind];
        /* First what a failure has left, so that no bundle grows during an outage. */
        EBB_TRY(send_due(packer, lanes, packer->last_turn, error));
        EBB_TRY(pack(packer, lanes, outlook, now, error));
        EBB_TRY(send_due(packer, lanes, now, error));
        for (size_t i = 0; i < packer->setup.partitions; i++)
            *next = ebb_min(*next, lanes[i].has_more ? now : due_at(packer, &lanes[i]));
    }
    packer->last_turn = now;
    return EBB_OK;
}
