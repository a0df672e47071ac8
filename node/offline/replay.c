#include "node/offline/replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "fusion/flow/intent.h"
#include "fusion/part_survey.h"
#include "ontology/ontology.h"

enum { ID_BYTES = 24 };

/* A number in decimal, counted up in place: it is needed for every event. */
struct counter {
    char digits[ID_BYTES];
    size_t length;
    char prefix;
};

/* Copies of events that wait, so that the engine can look ahead. More would leave the cache. */
enum { MOST_GATHERED = 4 * EBB_FORESIGHT_EVENTS, MOST_GATHERED_BYTES = 256 * 1024 };

struct gathered {
    struct ebb_event events[MOST_GATHERED];
    size_t count;
    struct ebb_arena arenas[2];
    unsigned turn; /* Which of them is being filled. */
};

struct ebb_replay {
    struct ebb_engine *engine;
    struct ebb_replay_options options;
    struct ebb_map tracks;
    struct ebb_map surveys;   /* By the name of a rule that is to be explained. */
    struct ebb_arena changes; /* By ingress rules. */
    struct counter read, derived;
    int64_t clock;
    uint64_t late;
    int64_t worst_lateness;
    char first_late[256];
    struct gathered gathered;
};

static struct ebb_text next_id(struct counter *counter)
{
    char *end = counter->digits + ID_BYTES;
    size_t carried = 0;
    for (; carried < counter->length && *(end - 1 - carried) == '9'; carried++)
        *(end - 1 - carried) = '0';
    if (carried == counter->length) {
        *(end - ++counter->length) = '0';
        *(end - counter->length - 1) = counter->prefix;
    }
    ++*(end - 1 - carried);
    return (struct ebb_text){end - counter->length - 1, counter->length + 1};
}

static void survey(struct ebb_replay *replay, const struct ebb_event *event)
{
    for (size_t i = 0; i < replay->surveys.count; i++)
        ebb_part_survey_offer(replay->surveys.entries[i].pointer, event);
}

static void on_emit(void *context, struct ebb_event *event)
{
    struct ebb_replay *replay = context;
    event->id = next_id(&replay->derived);
    survey(replay, event);
    if (replay->options.take != NULL &&
        (event->topic.bytes[0] != '$' ||
         (replay->options.with_intents && ebb_stage_of(event->topic) != EBB_STAGES)))
        replay->options.take(replay->options.context, event,
                             ebb_map_find(&replay->tracks, event->rule) != NULL);
}

enum ebb_status ebb_replay_new(const struct ebb_rule_source *sources, size_t source_count,
                               const struct ebb_replay_options *options, struct ebb_replay **replay,
                               struct ebb_error *error)
{
    struct ebb_replay *made = ebb_alloc(sizeof *made);
    *made = (struct ebb_replay){ebb_engine_new(on_emit, made), *options, .read.prefix = 'e',
                                .derived.prefix = 'r', .clock = EBB_NO_TIME};
    enum ebb_status status =
        ebb_engine_load(made->engine, sources, source_count, &options->settings, error);
    struct ebb_statement_summary summary;
    for (size_t i = 0; ebb_engine_statement(made->engine, i, &summary); i++) {
        if (strcmp(summary.kind, "track") == 0)
            ebb_map_put(&made->tracks, summary.name);
    }
    if (status != EBB_OK)
        ebb_replay_free(&made);
    *replay = made;
    return status;
}

void ebb_replay_free(struct ebb_replay **replay)
{
    if (*replay == NULL)
        return;
    for (size_t i = 0; i < (*replay)->surveys.count; i++) {
        struct ebb_part_survey *each = (*replay)->surveys.entries[i].pointer;
        ebb_part_survey_free(&each);
    }
    ebb_map_free(&(*replay)->surveys);
    ebb_engine_free(&(*replay)->engine);
    ebb_map_free(&(*replay)->tracks);
    ebb_arena_free(&(*replay)->changes);
    ebb_arena_free(&(*replay)->gathered.arenas[0]);
    ebb_arena_free(&(*replay)->gathered.arenas[1]);
    free(*replay);
    *replay = NULL;
}

static void note_late(struct ebb_replay *replay, struct ebb_event *event)
{
    char end[EBB_TIME_SIZE];
    event->flags |= EBB_LATE;
    if (replay->clock - event->end > replay->worst_lateness)
        replay->worst_lateness = replay->clock - event->end;
    if (replay->late++ == 0)
        snprintf(replay->first_late, sizeof replay->first_late, "%.*s on %.*s at %s",
                 EBB_QUOTE(event->id), EBB_QUOTE(event->topic),
                 ebb_time_format(event->end, end).bytes);
}

/* Runs the first of `count` events. */
static void run_event(struct ebb_replay *self, struct ebb_event *event, size_t count)
{
    ebb_engine_foresee(self->engine, event, count);
    struct ebb_text number = next_id(&self->read);
    if (event->id.length == 0)
        event->id = number;
    event->flags &= ~(unsigned)EBB_LATE;
    if (self->changes.held > 0)
        ebb_arena_reset(&self->changes);
    if (self->options.stored) /* It may be older than the ontology. */
        ebb_engine_enrich(self->engine, event);
    else if (ebb_engine_ingress(self->engine, event, &self->changes) == EBB_INGRESS_DROP)
        return;
    if (event->end > self->clock && (event->flags & EBB_FUTURE) == 0)
        self->clock = event->end;
    if (self->clock != EBB_NO_TIME)
        ebb_engine_advance(self->engine, self->clock);
    if (event->end < self->clock && event->end < ebb_engine_horizon(self->engine, event->topic))
        note_late(self, event);
    event->stored = self->clock;
    survey(self, event);
    ebb_engine_feed(self->engine, event);
}

/* Those that stay were all added since the last call, so the other arena is free again. */
static void run_all_but(struct ebb_replay *replay, size_t staying)
{
    struct gathered *gathered = &replay->gathered;
    size_t leaving = gathered->count - staying;
    for (size_t i = 0; i < leaving; i++)
        run_event(replay, &gathered->events[i], gathered->count - i);
    memmove(gathered->events, gathered->events + leaving, staying * sizeof *gathered->events);
    gathered->count = staying;
    gathered->turn ^= 1;
    ebb_arena_reset(&gathered->arenas[gathered->turn]);
}

void ebb_replay_catch_up(struct ebb_replay *replay)
{
    if (replay->gathered.count > 0)
        run_all_but(replay, 0);
}

static void gather(struct ebb_replay *replay, const struct ebb_event *event)
{
    struct gathered *gathered = &replay->gathered;
    gathered->events[gathered->count] = *event;
    ebb_event_keep(&gathered->arenas[gathered->turn], &gathered->events[gathered->count++]);
    if (gathered->arenas[gathered->turn].held > MOST_GATHERED_BYTES)
        run_all_but(replay, 0);
    else if (gathered->count == MOST_GATHERED)
        run_all_but(replay, EBB_FORESIGHT_EVENTS);
}

enum ebb_status ebb_replay_feed(void *replay, struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_replay *self = replay;
    if (event->end == EBB_NO_TIME)
        return ebb_fail(error, EBB_INVALID,
                        "the event has no \"time\", and a replay runs on the events' own times");
    if (!self->options.stored && event->class_name.length > 0)
        EBB_TRY(ebb_ontology_select(ebb_engine_ontology(self->engine), event->class_name,
                                    &(struct ebb_text){0}, error));
    if (ebb_engine_gains_by_foresight(self->engine)) {
        gather(self, event);
    } else {
        ebb_replay_catch_up(self);
        run_event(self, event, 1);
    }
    return EBB_OK;
}

void ebb_replay_finish(struct ebb_replay *replay, int64_t until)
{
    ebb_replay_catch_up(replay);
    ebb_engine_finish(replay->engine, until > replay->clock ? until : replay->clock);
}

enum ebb_status ebb_replay_explain(struct ebb_replay *replay, struct ebb_text rule,
                                   struct ebb_buffer *out, struct ebb_error *error)
{
    EBB_TRY(ebb_engine_explain(replay->engine, rule, out, error));
    struct ebb_map_entry *entry = ebb_map_put(&replay->surveys, rule);
    if (entry->pointer == NULL)
        entry->pointer = ebb_part_survey_new(replay->engine, rule);
    ebb_part_survey_annotate(entry->pointer, out);
    return EBB_OK;
}

bool ebb_replay_warnings(const struct ebb_replay *replay, struct ebb_buffer *out)
{
    if (replay->late > 0) {
        ebb_buffer_printf(out, "warning: %" PRIu64 " %s late (first: %s); --lateness ",
                          replay->late, replay->late == 1 ? "event was" : "events were",
                          replay->first_late);
        ebb_duration_format(out, replay->worst_lateness);
        ebb_buffer_printf(out, " would have included %s\n", replay->late == 1 ? "it" : "them");
    }
    bool whole = true;
    struct ebb_statement_summary rule;
    for (size_t i = 0; ebb_engine_statement(replay->engine, i, &rule); i++) {
        if (rule.late > 0 && replay->late == 0)
            ebb_buffer_printf(
                out,
                "warning: %.*s: events that began too long before they ended: %" PRIu64
                "; a rule that joins intervals states within\n",
                EBB_QUOTE(rule.name), rule.late);
        if (rule.not_numeric > 0)
            ebb_buffer_printf(out, "warning: %.*s: %" PRIu64 " %s not a number\n",
                              EBB_QUOTE(rule.name), rule.not_numeric,
                              rule.not_numeric == 1 ? "value was" : "values were");
        if (strcmp(rule.state, "stopped") == 0) {
            ebb_buffer_printf(out, "error: %.*s stopped: %s\n", EBB_QUOTE(rule.name), rule.problem);
            whole = false;
        } else if (rule.refused > 0) {
            ebb_buffer_printf(out, "warning: %.*s: %s (%" PRIu64 " in all)\n", EBB_QUOTE(rule.name),
                              rule.problem, rule.refused);
        }
    }
    return whole;
}

const struct ebb_engine *ebb_replay_engine(const struct ebb_replay *replay)
{
    return replay->engine;
}
