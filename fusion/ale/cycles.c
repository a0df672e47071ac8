#include "fusion/ale/cycles.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/memory.h"
#include "core/timestamp.h"

enum {
    CLOCK_STEP_MS = 1000, /* A smaller change between the two clocks is drift or rounding. */
    MOST_SLIP_MS = 100,   /* A start that is later is not dated back to when it was due. */
    SLIPS_PER_CYCLE = 10, /* Nor is one whose cycle is shorter than so many times the delay. */
};

/* Something that will start or end a cycle, at a time by the elapsed clock. */
struct moment {
    int64_t at;
    struct ebb_ale_cause cause;
};

struct ebb_ale_cycles {
    const struct ebb_ale_spec *spec;
    struct ebb_ale_ways ways;
    struct ebb_ale_tags tags;
    struct ebb_ale_cycle cycle;
    bool active;
    bool must_roll; /* `cycle` has ended, and the caller has had it. */

    int64_t now;
    int64_t wall_offset;   /* The wall clock less the elapsed one. */
    int64_t triggers_from; /* By the wall clock: earlier firings are past. */
    struct moment signal;
    struct moment handover; /* A signal that ends a cycle, as the start of the next. */

    int64_t start; /* Of the active or the last cycle; EBB_NO_TIME before the first. */
    int64_t waiting_since;
    int64_t last_news; /* The start, or the coming of a tag that is new to the cycle. */
    int64_t first_data;
    int64_t outage_end; /* EBB_NO_TIME if there was none. */
};

static const struct moment never = {EBB_FOREVER};

const char *ebb_ale_condition_name(enum ebb_ale_condition condition)
{
    static const char *const names[] = {
        [EBB_ALE_REQUESTED] = "REQUESTED",   [EBB_ALE_REPEAT_PERIOD] = "REPEAT_PERIOD",
        [EBB_ALE_TRIGGER] = "TRIGGER",       [EBB_ALE_DURATION] = "DURATION",
        [EBB_ALE_STABLE_SET] = "STABLE_SET", [EBB_ALE_DATA_AVAILABLE] = "DATA_AVAILABLE",
        [EBB_ALE_UNREQUEST] = "UNREQUEST",   [EBB_ALE_UNDEFINE] = "UNDEFINE"};
    return names[condition];
}

struct ebb_ale_cycles *ebb_ale_cycles_new(const struct ebb_ale_spec *spec, size_t *room,
                                          struct ebb_ale_ways ways, struct ebb_ale_time now)
{
    struct ebb_ale_cycles *cycles = ebb_alloc(sizeof *cycles);
    *cycles = (struct ebb_ale_cycles){.spec = spec,
                                      .ways = ways,
                                      .tags = {room},
                                      .now = now.elapsed,
                                      .wall_offset = now.wall - now.elapsed,
                                      .triggers_from = now.wall,
                                      .signal = never,
                                      .handover = never,
                                      .start = EBB_NO_TIME,
                                      .waiting_since = now.elapsed,
                                      .first_data = EBB_FOREVER,
                                      .outage_end = EBB_NO_TIME};
    return cycles;
}

void ebb_ale_cycles_free(struct ebb_ale_cycles **cycles)
{
    if (*cycles != NULL)
        ebb_ale_tags_free(&(*cycles)->tags);
    free(*cycles);
    *cycles = NULL;
}

/* Of two at the same time, the one that is offered first wins. */
static void offer(struct moment *first, int64_t at, struct ebb_ale_cause cause)
{
    if (at < first->at)
        *first = (struct moment){at, cause};
}

static const struct ebb_ale_triggers *awaited_triggers(const struct ebb_ale_cycles *cycles)
{
    return cycles->active ? &cycles->spec->boundary.stop : &cycles->spec->boundary.start;
}

static void offer_triggers(const struct ebb_ale_cycles *cycles, struct moment *first)
{
    const struct ebb_ale_triggers *triggers = awaited_triggers(cycles);
    for (size_t i = 0; i < triggers->count; i++) {
        int64_t wall = ebb_ale_trigger_next(&triggers->items[i], cycles->triggers_from);
        if (wall != EBB_FOREVER)
            offer(first, wall - cycles->wall_offset,
                  (struct ebb_ale_cause){EBB_ALE_TRIGGER, &triggers->items[i]});
    }
    offer(first, cycles->signal.at, cycles->signal.cause);
}

static struct moment next_start(const struct ebb_ale_cycles *cycles)
{
    const struct ebb_ale_boundary *boundary = &cycles->spec->boundary;
    struct moment first = never;
    offer_triggers(cycles, &first);
    if (cycles->start == EBB_NO_TIME && boundary->start.count == 0)
        offer(&first, cycles->waiting_since, (struct ebb_ale_cause){EBB_ALE_REQUESTED});
    if (cycles->start != EBB_NO_TIME && (boundary->repeat_period > 0 || boundary->start.count == 0))
        offer(&first, ebb_max(cycles->start + boundary->repeat_period, cycles->waiting_since),
              (struct ebb_ale_cause){EBB_ALE_REPEAT_PERIOD});
    return first;
}

static struct moment next_end(const struct ebb_ale_cycles *cycles)
{
    const struct ebb_ale_boundary *boundary = &cycles->spec->boundary;
    struct moment first = never;
    if (boundary->duration > 0)
        offer(&first, cycles->start + boundary->duration, (struct ebb_ale_cause){EBB_ALE_DURATION});
    if (boundary->stable_set_interval > 0)
        offer(&first, cycles->last_news + boundary->stable_set_interval,
              (struct ebb_ale_cause){EBB_ALE_STABLE_SET});
    offer_triggers(cycles, &first);
    offer(&first, ebb_max(cycles->first_data, cycles->start),
          (struct ebb_ale_cause){EBB_ALE_DATA_AVAILABLE});
    return first;
}

static void start_at(struct ebb_ale_cycles *cycles, int64_t at)
{
    cycles->start = cycles->last_news = at;
    /* What starts a cycle does not also end it. */
    cycles->triggers_from = at + cycles->wall_offset + 1;
}

static void begin(struct ebb_ale_cycles *cycles, struct moment moment)
{
    cycles->active = true;
    cycles->signal = never;
    cycles->cycle.initiation = moment.cause;
    start_at(cycles, moment.at);
    /* Dating it back keeps a period from drifting, but must leave most of the cycle: (3). */
    int64_t slip = cycles->now - moment.at;
    if (slip > MOST_SLIP_MS || next_end(cycles).at < moment.at + slip * SLIPS_PER_CYCLE)
        start_at(cycles, cycles->now);
}

static bool is_in_doubt(const struct ebb_ale_cycles *cycles, const struct ebb_ale_tag *tag)
{
    return cycles->outage_end != EBB_NO_TIME && tag->heard < cycles->outage_end &&
           cycles->start < cycles->outage_end + EBB_ALE_GRACE_MS;
}

/* What a way has promised, once it has been asked. */
struct answer {
    bool is_known;
    int64_t horizon, deaf_to;
};

/* See (4). The read's arrival stands for its time, as a reader's clock may be wrong. */
static bool awaits_way(const struct ebb_ale_cycles *cycles, const struct ebb_ale_tag *tag,
                       struct answer *answers)
{
    if (tag->way == 0)
        return false;
    struct answer *answer = &answers[tag->way];
    if (!answer->is_known) {
        struct ebb_promise promise = cycles->ways.promise_of(
            cycles->ways.context, ebb_ale_tags_way(&cycles->tags, tag->way));
        *answer = (struct answer){true, promise.horizon, promise.deaf_to};
    }
    int64_t from =
        (tag->heard != EBB_NO_TIME ? tag->heard : cycles->outage_end) + cycles->wall_offset;
    if (from < answer->deaf_to || tag->last_seen < answer->deaf_to)
        from = ebb_max(from, answer->deaf_to + EBB_ALE_GRACE_MS);
    return answer->horizon < from + cycles->cycle.milliseconds;
}

static void judge_tags(struct ebb_ale_cycles *cycles, bool is_whole)
{
    struct answer *answers = ebb_alloc((cycles->tags.ways.count + 1) * sizeof *answers);
    for (size_t i = 0; i < cycles->tags.count; i++) {
        struct ebb_ale_tag *tag = &cycles->tags.items[i];
        bool in_doubt =
            !tag->is_current && (is_in_doubt(cycles, tag) || awaits_way(cycles, tag, answers));
        tag->is_gone = !tag->is_current && !in_doubt && is_whole;
        cycles->cycle.interrupted |= in_doubt;
        cycles->cycle.changed |= tag->is_gone || !tag->was_known;
    }
    free(answers);
}

static const struct ebb_ale_cycle *end(struct ebb_ale_cycles *cycles, struct moment moment,
                                       bool is_whole)
{
    struct ebb_ale_cycle *cycle = &cycles->cycle;
    cycle->termination = moment.cause;
    cycle->date = moment.at + cycles->wall_offset;
    cycle->milliseconds = ebb_max(moment.at - cycles->start, 0);
    cycle->tags = &cycles->tags;
    judge_tags(cycles, is_whole);
    cycles->active = false;
    cycles->must_roll = true;
    cycles->waiting_since = moment.at;
    cycles->first_data = EBB_FOREVER;
    /* What ends a cycle may start the next, so that one trigger can part cycles with no gap. */
    cycles->triggers_from = ebb_max(cycle->date, cycles->triggers_from);
    cycles->signal = cycles->handover;
    cycles->handover = never;
    return cycle;
}

static void roll(struct ebb_ale_cycles *cycles)
{
    if (!cycles->must_roll)
        return;
    ebb_ale_tags_roll(&cycles->tags);
    cycles->cycle = (struct ebb_ale_cycle){0};
    cycles->must_roll = false;
}

const struct ebb_ale_cycle *ebb_ale_cycles_advance(struct ebb_ale_cycles *cycles,
                                                   struct ebb_ale_time now)
{
    roll(cycles);
    int64_t offset = now.wall - now.elapsed;
    if (llabs(offset - cycles->wall_offset) > CLOCK_STEP_MS)
        cycles->triggers_from = cycles->now + offset + 1;
    cycles->wall_offset = offset;
    cycles->now = now.elapsed;
    if (!cycles->active) {
        struct moment start = next_start(cycles);
        if (start.at > now.elapsed)
            return NULL;
        begin(cycles, start);
    }
    struct moment stop = next_end(cycles);
    return stop.at <= now.elapsed ? end(cycles, stop, true) : NULL;
}

int64_t ebb_ale_cycles_due(const struct ebb_ale_cycles *cycles)
{
    return (cycles->active ? next_end(cycles) : next_start(cycles)).at;
}

bool ebb_ale_cycles_is_active(const struct ebb_ale_cycles *cycles)
{
    return cycles->active;
}

const struct ebb_ale_tags *ebb_ale_cycles_tags(const struct ebb_ale_cycles *cycles)
{
    return &cycles->tags;
}

static bool is_data(const struct ebb_ale_spec *spec, const struct ebb_epc *epc)
{
    struct ebb_epc_fields fields;
    ebb_epc_decode(epc, &fields);
    for (size_t i = 0; i < spec->report_count; i++) {
        if (ebb_ale_report_admits(&spec->reports[i], &fields))
            return true;
    }
    return false;
}

static void add_read(struct ebb_ale_cycles *cycles, const struct ebb_ale_read *read, int64_t heard)
{
    int64_t time = read->time;
    struct ebb_ale_tag *tag = ebb_ale_tags_put(&cycles->tags, read->epc);
    if (tag == NULL) {
        cycles->cycle.dropped++;
        return;
    }
    uint32_t way = ebb_ale_tags_put_way(&cycles->tags, read->way);
    cycles->cycle.changed |= way != tag->way;
    tag->way = way;
    tag->heard = heard;
    if (tag->is_current) {
        tag->first_seen = ebb_min(time, tag->first_seen);
        tag->last_seen = ebb_max(time, tag->last_seen);
        return;
    }
    tag->is_current = true;
    tag->first_seen = tag->last_seen = time;
    cycles->last_news = cycles->now;
    if (cycles->spec->boundary.when_data_available && cycles->first_data == EBB_FOREVER &&
        is_data(cycles->spec, read->epc))
        cycles->first_data = cycles->now;
}

void ebb_ale_cycles_read(struct ebb_ale_cycles *cycles, const struct ebb_ale_read *read)
{
    if (cycles->active)
        add_read(cycles, read, cycles->now);
}

static struct moment hear(const struct ebb_ale_triggers *triggers, struct ebb_text topic,
                          int64_t now)
{
    for (size_t i = 0; i < triggers->count; i++) {
        if (ebb_ale_trigger_hears(&triggers->items[i], topic))
            return (struct moment){now, {EBB_ALE_TRIGGER, &triggers->items[i]}};
    }
    return never;
}

void ebb_ale_cycles_signal(struct ebb_ale_cycles *cycles, struct ebb_text topic)
{
    cycles->signal = hear(awaited_triggers(cycles), topic, cycles->now);
    cycles->handover = cycles->active && cycles->signal.at != EBB_FOREVER
                           ? hear(&cycles->spec->boundary.start, topic, cycles->now)
                           : never;
}

void ebb_ale_cycles_interrupt(struct ebb_ale_cycles *cycles, struct ebb_ale_time now)
{
    cycles->outage_end = now.elapsed;
    cycles->cycle.interrupted |= cycles->active;
}

void ebb_ale_cycles_restore(struct ebb_ale_cycles *cycles, struct ebb_text known)
{
    cycles->outage_end = cycles->now;
    cycles->cycle.interrupted = true;
    cycles->cycle.dropped += ebb_ale_tags_restore(&cycles->tags, known);
}

void ebb_ale_cycles_recall(struct ebb_ale_cycles *cycles, const struct ebb_ale_read *read)
{
    add_read(cycles, read, EBB_NO_TIME);
}

const struct ebb_ale_cycle *ebb_ale_cycles_cut(struct ebb_ale_cycles *cycles,
                                               enum ebb_ale_condition why)
{
    roll(cycles);
    if (!cycles->active) {
        cycles->cycle.initiation = (struct ebb_ale_cause){why};
        start_at(cycles, cycles->now);
    }
    return end(cycles, (struct moment){cycles->now, {why}}, false);
}
