#include "fusion/cluster/partition.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/memory.h"

/* A state that was lost may have depended on more than a new rule would read: a run that has fired
 * must not start again. */
enum { REBUILD_LOOKBACK = 24 * 3600 * 1000 };

/* Beside the foothold with the same index. */
struct supply {
    int64_t kept;
    bool has_gap;
    bool is_done;           /* With the warm-up or the replay. */
    int64_t warmed, latest; /* The position of its history so far, and the latest end in that. */
};

struct ebb_partition {
    struct ebb_partition_setup setup; /* Without its target and checkpoint. */
    struct ebb_engine *engine;
    enum ebb_partition_phase phase;
    struct ebb_milestone reached, target;
    struct supply supplies[EBB_MAX_FEEDERS];
    int64_t wanted_plan;
    int64_t since;
    bool rebuilds;
    struct ebb_arena lists;
};

static void on_emit(void *context, struct ebb_event *event)
{
    struct ebb_partition *partition = context;
    if (partition->phase == EBB_PARTITION_RUNNING)
        partition->setup.emit(partition->setup.context, ++partition->reached.results, event);
}

static struct supply *supply_of(struct ebb_partition *partition,
                                const struct ebb_foothold *foothold)
{
    return &partition->supplies[foothold - partition->reached.footholds];
}

static void hear(struct ebb_partition *partition, const struct ebb_foothold *foothold)
{
    struct ebb_child_report report = {foothold->feeder.name, EBB_TEXT(EBB_CLUSTER_TOPICS),
                                      foothold->horizons, foothold->heard};
    ebb_engine_hear(partition->engine, &report);
}

/* The engine then flags the results that this feeder's events could have changed. */
static void let_go(struct ebb_partition *partition, const struct ebb_foothold *foothold)
{
    ebb_engine_hear(partition->engine, &(struct ebb_child_report){foothold->feeder.name});
}

static void copy_milestone(struct ebb_milestone *to, const struct ebb_milestone *from)
{
    struct ebb_buffer bytes = {0};
    ebb_put_milestone(&bytes, from);
    ebb_get_milestone(&(struct ebb_reader){ebb_buffer_text(&bytes)}, to);
    ebb_buffer_free(&bytes);
}

static void stand_at_target(struct ebb_partition *partition)
{
    for (size_t i = 0; i < partition->target.count; i++)
        hear(partition, &partition->target.footholds[i]);
    ebb_engine_advance(partition->engine, partition->target.clock);
}

static bool is_ahead(const struct ebb_foothold *foothold, const struct ebb_foothold *of)
{
    return foothold->feeder.epoch > of->feeder.epoch || foothold->position > of->position;
}

/* A checkpoint is ahead only where a node was restored from a backup. */
static bool leads_to(const struct ebb_milestone *saved, const struct ebb_milestone *target)
{
    for (size_t i = 0; i < saved->count; i++) {
        const struct ebb_foothold *goal =
            ebb_milestone_find(target, saved->footholds[i].feeder.name);
        if (goal == NULL || is_ahead(&saved->footholds[i], goal))
            return false;
    }
    return saved->plan >= target->plan && saved->results <= target->results;
}

static bool restore(struct ebb_partition *partition, struct ebb_text checkpoint)
{
    struct ebb_reader in = {checkpoint};
    struct ebb_error error;
    ebb_get_milestone(&in, &partition->reached);
    if (in.failed || !leads_to(&partition->reached, &partition->target))
        return false;
    if (ebb_engine_restore(partition->engine, in.rest, &error) == EBB_OK)
        return true;
    ebb_engine_free(&partition->engine);
    partition->engine = ebb_engine_new(on_emit, partition);
    return false;
}

static void end_replay(struct ebb_partition *partition)
{
    struct ebb_milestone *reached = &partition->reached;
    for (size_t i = 0; i < reached->count; i++) {
        struct ebb_foothold *foothold = &reached->footholds[i];
        partition->supplies[i].has_gap = false;
        *foothold = *ebb_milestone_find(&partition->target, foothold->feeder.name);
    }
    stand_at_target(partition);
    reached->results = partition->target.results;
    reached->clock = partition->target.clock;
}

static void run_if_done(struct ebb_partition *partition)
{
    for (size_t i = 0; i < partition->reached.count; i++) {
        if (!partition->supplies[i].is_done)
            return;
    }
    if (partition->phase == EBB_PARTITION_WARMING)
        ebb_engine_warm_end(partition->engine);
    else
        end_replay(partition);
    partition->phase = EBB_PARTITION_RUNNING;

    /* Only now, or what they have held back would pass in silence. */
    for (size_t i = 0; i < partition->reached.count; i++) {
        struct ebb_foothold *foothold = &partition->reached.footholds[i];
        if (foothold->forgotten == 0)
            continue;
        foothold->horizons.count = 0;
        let_go(partition, foothold);
    }
}

/* Those that have come since the checkpoint are admitted as their parcels come by again. */
static void begin_replay(struct ebb_partition *partition)
{
    struct ebb_milestone *reached = &partition->reached;
    ebb_partition_saved(partition);
    for (size_t i = 0; i < partition->target.count; i++) {
        const struct ebb_foothold *goal = &partition->target.footholds[i];
        struct ebb_foothold *foothold = ebb_milestone_find(reached, goal->feeder.name);
        if (foothold == NULL) {
            foothold = ebb_milestone_add(reached);
            memcpy(foothold->feeder.name, goal->feeder.name, sizeof goal->feeder.name);
        }
        if (foothold->feeder.epoch < goal->feeder.epoch)
            foothold->position = ebb_min(foothold->position, goal->feeder.base);
        supply_of(partition, foothold)->is_done =
            foothold->position == goal->position && foothold->clock == goal->clock;
    }
    partition->phase = EBB_PARTITION_REPLAYING;
    run_if_done(partition);
}

struct ebb_partition *ebb_partition_new(const struct ebb_partition_setup *setup)
{
    struct ebb_partition *made = ebb_alloc(sizeof *made);
    made->setup = *setup;
    made->engine = ebb_engine_new(on_emit, made);
    copy_milestone(&made->target, setup->target);
    if (!setup->is_new && restore(made, setup->checkpoint)) {
        begin_replay(made);
    } else {
        copy_milestone(&made->reached, setup->target);
        stand_at_target(made);
        made->wanted_plan = made->target.plan;
        made->rebuilds = !setup->is_new;
    }
    return made;
}

void ebb_partition_free(struct ebb_partition **partition)
{
    if (*partition == NULL)
        return;
    ebb_engine_free(&(*partition)->engine);
    ebb_milestone_free(&(*partition)->reached);
    ebb_milestone_free(&(*partition)->target);
    ebb_arena_free(&(*partition)->lists);
    free(*partition);
    *partition = NULL;
}

enum ebb_partition_phase ebb_partition_phase(const struct ebb_partition *partition)
{
    return partition->phase;
}

int64_t ebb_partition_wanted_plan(const struct ebb_partition *partition)
{
    return partition->wanted_plan;
}

enum ebb_status ebb_partition_load(struct ebb_partition *partition, struct ebb_text plan,
                                   struct ebb_error *error)
{
    struct ebb_milestone *reached = &partition->reached;
    EBB_TRY(ebb_engine_load_plan(partition->engine, plan, partition->setup.share, error));
    int64_t since = ebb_engine_warm_since(partition->engine);
    if (partition->rebuilds && since != EBB_FOREVER)
        since = ebb_max(ebb_min(since, reached->clock - REBUILD_LOOKBACK), EBB_MIN_TIME);
    partition->since = since != EBB_FOREVER ? since : 0;
    partition->rebuilds = false;
    reached->plan = partition->wanted_plan;
    for (size_t i = 0; i < reached->count; i++) {
        partition->supplies[i] = (struct supply){.kept = partition->supplies[i].kept,
                                                 .is_done = since == EBB_FOREVER ||
                                                            reached->footholds[i].position == 0 ||
                                                            reached->footholds[i].forgotten != 0,
                                                 .latest = partition->since};
    }
    partition->phase = EBB_PARTITION_WARMING;
    run_if_done(partition);
    return EBB_OK;
}

/* Takes the events above `*position` and up to `limit`; with a `supply`, as history. False if the
 * parcel is damaged. */
static bool take_events(struct ebb_partition *partition, const struct ebb_parcel *parcel,
                        struct supply *supply, int64_t *position, int64_t limit, int64_t *count)
{
    struct ebb_reader in = {parcel->events};
    struct ebb_event event;
    for (int64_t at; ebb_get_carried_event(&in, &partition->lists, &at, &event) && at <= limit;
         ebb_arena_reset(&partition->lists)) {
        if (at <= *position)
            continue;
        *position = at;
        ++*count;
        if (supply == NULL) {
            ebb_engine_feed(partition->engine, &event);
            continue;
        }
        ebb_engine_warm(partition->engine, &event);
        supply->latest = ebb_max(supply->latest, ebb_min(event.end, event.stored));
    }
    if (!in.failed)
        *position = ebb_max(*position, limit);
    return !in.failed;
}

static void take_history(struct ebb_partition *partition, const struct ebb_parcel *parcel,
                         const struct ebb_foothold *foothold, int64_t *count)
{
    struct supply *supply = supply_of(partition, foothold);
    if (parcel->plan != partition->reached.plan || parcel->since != partition->since ||
        parcel->after > supply->warmed || supply->is_done)
        return;
    int64_t limit = EBB_FOREVER;
    for (const struct supply *other = partition->supplies;
         other < partition->supplies + partition->reached.count; other++)
        limit = other->is_done ? limit : ebb_min(limit, other->latest);
    ebb_engine_warm_limit(partition->engine, limit);
    take_events(partition, parcel, supply, &supply->warmed,
                ebb_min(parcel->through, foothold->position), count);
    supply->is_done = supply->warmed >= foothold->position;
    run_if_done(partition);
}

/* A feeder holds the horizon where it stands, until it promises more. */
static void admit(struct ebb_partition *partition, struct ebb_foothold *foothold,
                  const struct ebb_parcel *parcel)
{
    *foothold = (struct ebb_foothold){.feeder = foothold->feeder,
                                      .is_centre = parcel->is_from_centre,
                                      .position = foothold->position,
                                      .heard = partition->reached.clock,
                                      .horizons = {1}};
    struct ebb_promise *promise = &foothold->horizons.promises[0];
    memcpy(promise->node, parcel->feeder.name, sizeof promise->node);
    promise->horizon = ebb_engine_spread_horizon(partition->engine);
    hear(partition, foothold);
}

/* False for a parcel from before the feeder's last start, or from before it was forgotten. */
static bool recognise(struct ebb_partition *partition, struct ebb_foothold *foothold,
                      const struct ebb_parcel *parcel)
{
    bool has_started = parcel->feeder.epoch > foothold->feeder.epoch;
    if (has_started) {
        foothold->feeder = parcel->feeder;
        foothold->position =
            ebb_max(parcel->start, ebb_min(foothold->position, parcel->feeder.base));
    }
    if (!ebb_foothold_is_awaited(foothold) && (has_started || parcel->clock > foothold->forgotten))
        admit(partition, foothold, parcel);
    return parcel->feeder.epoch == foothold->feeder.epoch && ebb_foothold_is_awaited(foothold);
}

static void take_promise(struct ebb_partition *partition, struct ebb_foothold *foothold,
                         const struct ebb_parcel *parcel)
{
    struct ebb_milestone *reached = &partition->reached;
    if (parcel->horizons.count == 0 || parcel->through != foothold->position ||
        parcel->clock <= foothold->clock)
        return;
    reached->clock = ebb_max(reached->clock, parcel->clock);
    foothold->clock = parcel->clock;
    foothold->heard = reached->clock;
    foothold->horizons = parcel->horizons;
    hear(partition, foothold);
    ebb_engine_advance(partition->engine, reached->clock);
}

/* Whether the parcel goes on from where its feeder stands, under the right plan. */
static bool fits(struct ebb_partition *partition, const struct ebb_foothold *foothold,
                 const struct ebb_parcel *parcel)
{
    bool follows = parcel->plan == partition->reached.plan && parcel->after <= foothold->position;
    supply_of(partition, foothold)->has_gap = !follows;
    return follows;
}

static bool take_live(struct ebb_partition *partition, struct ebb_foothold *foothold,
                      const struct ebb_parcel *parcel, int64_t *count)
{
    if (!recognise(partition, foothold, parcel))
        return true;
    if (parcel->is_from_centre && parcel->plan > partition->reached.plan &&
        parcel->after <= foothold->position) {
        partition->wanted_plan = parcel->plan;
        partition->phase = EBB_PARTITION_LOADING;
        return false;
    }
    if (fits(partition, foothold, parcel) &&
        take_events(partition, parcel, NULL, &foothold->position, parcel->through, count))
        take_promise(partition, foothold, parcel);
    return true;
}

static bool take_again(struct ebb_partition *partition, struct ebb_foothold *foothold,
                       const struct ebb_parcel *parcel, int64_t *count)
{
    struct ebb_foothold *goal = ebb_milestone_find(&partition->target, foothold->feeder.name);
    if (!recognise(partition, foothold, parcel))
        return true;
    if (parcel->feeder.epoch > goal->feeder.epoch) {
        goal->feeder = parcel->feeder;
        goal->position = ebb_min(goal->position, parcel->feeder.base);
    }
    int64_t limit = parcel->feeder.epoch < goal->feeder.epoch
                        ? ebb_min(goal->position, goal->feeder.base)
                        : goal->position;
    bool is_beyond = parcel->through > limit || parcel->clock > goal->clock;
    if (fits(partition, foothold, parcel) &&
        take_events(partition, parcel, NULL, &foothold->position, ebb_min(parcel->through, limit),
                    count) &&
        !is_beyond)
        take_promise(partition, foothold, parcel);
    supply_of(partition, foothold)->is_done |=
        foothold->position >= goal->position && (is_beyond || foothold->clock >= goal->clock);
    run_if_done(partition);
    return !is_beyond && parcel->plan <= partition->reached.plan;
}

bool ebb_partition_take(struct ebb_partition *partition, const struct ebb_parcel *parcel,
                        int64_t *events)
{
    enum ebb_partition_phase phase = partition->phase;
    struct ebb_foothold *foothold = ebb_milestone_find(&partition->reached, parcel->feeder.name);
    if (parcel->since != EBB_NO_TIME) {
        if (phase == EBB_PARTITION_WARMING && foothold != NULL)
            take_history(partition, parcel, foothold, events);
        return true;
    }
    if (phase != EBB_PARTITION_RUNNING)
        return phase == EBB_PARTITION_REPLAYING && foothold != NULL &&
               take_again(partition, foothold, parcel, events);
    if (foothold == NULL)
        foothold = ebb_milestone_add(&partition->reached);
    return foothold == NULL || take_live(partition, foothold, parcel, events);
}

bool ebb_partition_give_up(struct ebb_partition *partition)
{
    const struct ebb_milestone *reached = &partition->reached;
    if (partition->phase == EBB_PARTITION_RUNNING)
        return false;
    for (size_t i = 0; i < reached->count; i++) {
        if (reached->footholds[i].is_centre && !partition->supplies[i].is_done)
            return false;
    }
    for (size_t i = 0; i < reached->count; i++) {
        if (partition->supplies[i].is_done)
            continue;
        let_go(partition, &reached->footholds[i]);
        hear(partition, &reached->footholds[i]);
        partition->supplies[i].is_done = true;
    }
    run_if_done(partition);
    return true;
}

static enum ebb_want want_of(const struct ebb_partition *partition, const struct supply *supply)
{
    if (partition->phase == EBB_PARTITION_RUNNING)
        return supply->has_gap ? EBB_WANT_REFILL : EBB_WANT_NOTHING;
    if (partition->phase == EBB_PARTITION_LOADING || supply->is_done)
        return EBB_WANT_NOTHING;
    return partition->phase == EBB_PARTITION_WARMING ? EBB_WANT_HISTORY : EBB_WANT_REFILL;
}

bool ebb_partition_lacks(const struct ebb_partition *partition)
{
    for (size_t i = 0; i < partition->reached.count; i++) {
        if (want_of(partition, &partition->supplies[i]) != EBB_WANT_NOTHING)
            return true;
    }
    return false;
}

void ebb_partition_speak(const struct ebb_partition *partition, bool may_ask,
                         struct ebb_buffer *word)
{
    const struct ebb_milestone *reached = &partition->reached;
    for (size_t i = 0; i < reached->count; i++) {
        const struct ebb_foothold *foothold = &reached->footholds[i];
        const struct supply *supply = &partition->supplies[i];
        if (!ebb_foothold_is_awaited(foothold) && want_of(partition, supply) == EBB_WANT_NOTHING)
            continue;
        struct ebb_word_line line = {.partition = partition->setup.share.partition,
                                     .phase = partition->phase,
                                     .plan = reached->plan,
                                     .horizon = reached->horizon,
                                     .position = foothold->position,
                                     .clock = foothold->clock,
                                     .kept = supply->kept,
                                     .want =
                                         may_ask ? want_of(partition, supply) : EBB_WANT_NOTHING,
                                     .since = partition->since,
                                     .warmed = supply->warmed};
        memcpy(line.feeder, foothold->feeder.name, sizeof line.feeder);
        ebb_put_word_line(word, &line);
    }
}

const struct ebb_milestone *ebb_partition_milestone(struct ebb_partition *partition)
{
    partition->reached.horizon =
        ebb_max(partition->reached.horizon, ebb_engine_spread_horizon(partition->engine));
    return &partition->reached;
}

const struct ebb_engine *ebb_partition_engine(const struct ebb_partition *partition)
{
    return partition->engine;
}

void ebb_partition_save(const struct ebb_partition *partition, struct ebb_buffer *checkpoint)
{
    ebb_put_milestone(checkpoint, &partition->reached);
    ebb_engine_save(partition->engine, checkpoint);
}

void ebb_partition_saved(struct ebb_partition *partition)
{
    for (size_t i = 0; i < partition->reached.count; i++)
        partition->supplies[i].kept = partition->reached.footholds[i].position;
}
