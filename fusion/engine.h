/* The rule engine. It does no I/O and reads no clock.
 *
 *   (1) What it emits, and its state, depend only on the sequence of calls marked INPUT. So a
 *       checkpoint and the same inputs again give the same derived events in the same order.
 *   (2) Saving, restoring and the calls that only look change nothing that (1) depends on.
 *
 * An engine belongs to one thread at a time. Events are borrowed for the call. */
#ifndef EBB_FUSION_ENGINE_H
#define EBB_FUSION_ENGINE_H

#include "core/event.h"
#include "core/horizon.h"

struct ebb_engine;
struct ebb_ontology;

enum { EBB_MAX_RULE_FILE_BYTES = 16 * 1024 * 1024 };

struct ebb_rule_source {
    const char *name; /* The file, for messages. */
    struct ebb_text text;
};

/* A source with such a name, which ends in .ttl, is Turtle. All of those make one ontology. */
bool ebb_source_is_ontology(const char *name);

struct ebb_topic_lateness {
    struct ebb_text filter;
    int64_t lateness;
};

/* Which of the rules an engine runs; see spread.h. These values are stored. */
enum ebb_share_kind {
    EBB_SHARE_ALL,
    EBB_SHARE_CENTRE,    /* Those that are not spread. */
    EBB_SHARE_SORTER,    /* None: it only tells which partitions need an event. */
    EBB_SHARE_PARTITION, /* The spread ones, for the keys of one partition. */
};

struct ebb_share {
    enum ebb_share_kind kind;
    unsigned count, partition;
};

struct ebb_engine_settings {
    int64_t lateness;
    const struct ebb_topic_lateness *topic_lateness; /* The first filter that matches decides. */
    size_t topic_lateness_count;
    int64_t grace;           /* See ebb_engine_resume. */
    int64_t track_memory;    /* How long a track remembers what has disappeared. */
    int64_t max_state_bytes; /* Of one rule. */
    bool all_collections;    /* Every track emits NAME/collection, whether or not a rule uses it. */
    struct ebb_share share;

    /* A load refuses calls to any but these, which have a line each. NULL bytes allow all. It is
     * not kept. */
    struct ebb_text services;
};

#define EBB_ENGINE_DEFAULTS                                                                        \
    ((struct ebb_engine_settings){                                                                 \
        .lateness = 1000, .grace = 30000, .track_memory = 86400000, .max_state_bytes = 256 << 20})

/* Takes a derived event, whose text is clean and within the limits. The host sets its `id` to text
 * that stays valid until the next emit, and changes nothing else: the event is used again. The
 * host must not call the engine from here. */
typedef void ebb_emit_fn(void *context, struct ebb_event *event);

/* `emit` may be NULL, for an engine whose results nobody wants. */
struct ebb_engine *ebb_engine_new(ebb_emit_fn *emit, void *context);
void ebb_engine_free(struct ebb_engine **engine);

/* INPUT. Replaces all rules, ontologies and settings, whole or not at all, and emits nothing. A
 * statement keeps its state and counters if it is unchanged, and so are the members and topics of
 * its classes. Copies what it needs. */
enum ebb_status ebb_engine_load(struct ebb_engine *engine, const struct ebb_rule_source *sources,
                                size_t source_count, const struct ebb_engine_settings *settings,
                                struct ebb_error *error);

/* INPUT. After a load, new statements may be given history, which builds their state and emits
 * nothing. Pass each stored event whose end is at or after ebb_engine_warm_since (EBB_FOREVER:
 * none is needed) to ebb_engine_warm, in order of arrival; then call ebb_engine_warm_end. Without
 * these calls new statements start empty. */
int64_t ebb_engine_warm_since(const struct ebb_engine *engine);
void ebb_engine_warm(struct ebb_engine *engine, const struct ebb_event *event);
void ebb_engine_warm_end(struct ebb_engine *engine);

enum ebb_ingress { EBB_INGRESS_KEEP, EBB_INGRESS_DROP };

/* Runs the ingress rules on an event that has its times but is not yet stored, and enriches it.
 * They may change it (taking memory from `arena`) and set EBB_LOCAL. Only counters change; nothing
 * is emitted. */
enum ebb_ingress ebb_engine_ingress(struct ebb_engine *engine, struct ebb_event *event,
                                    struct ebb_arena *arena);

/* Only enriches, for an event that passes no ingress rule. It may borrow text until a new load. */
void ebb_engine_enrich(const struct ebb_engine *engine, struct ebb_event *event);

/* That of the last load, and valid until the next unless it is held. NULL before the first. */
const struct ebb_ontology *ebb_engine_ontology(const struct ebb_engine *engine);

/* INPUT. Emits what follows at once from `event`, which has passed ingress and has its id, and
 * whose `stored` is when it arrived. What ingress rules emit is emitted here, unless the event
 * is EBB_MADE_OUTSIDE. */
void ebb_engine_feed(struct ebb_engine *engine, const struct ebb_event *event);

/* A hint, for speed alone. A host with a batch calls it before each event, with that one and those
 * that follow it. */
void ebb_engine_foresee(struct ebb_engine *engine, const struct ebb_event *events, size_t count);

/* Whether that hint now saves more than it would cost to gather events in a batch. The answer stays
 * up to date only if the hint is given, be it with one event. */
bool ebb_engine_gains_by_foresight(const struct ebb_engine *engine);
enum { EBB_FORESIGHT_EVENTS = 25 }; /* It looks no further. */

/* INPUT. Moves the clock, never backwards, and emits what that settles. A topic's horizon is the
 * clock less its lateness. */
void ebb_engine_advance(struct ebb_engine *engine, int64_t clock);

/* INPUT. As ebb_engine_advance, for a host that could not hear since the last advance. */
void ebb_engine_resume(struct ebb_engine *engine, int64_t clock);

/* INPUT. For a host whose clock has been wrong by `step` ever since it read `since`. The clock
 * becomes `clock`, even if that is earlier, and every statement is new: warm them up. */
void ebb_engine_start_over(struct ebb_engine *engine, int64_t since, int64_t step, int64_t clock);

/* INPUT. For such a host too: corrects when it has heard and admitted its children. */
void ebb_engine_correct_reports(struct ebb_engine *engine, int64_t since, int64_t step,
                                int64_t clock);

/* The last time in which the host could not hear. A wrong clock has misjudged it, so after a start
 * over and before the warm-up it may be set, as an INPUT. */
int64_t ebb_engine_deaf_from(const struct ebb_engine *engine);
void ebb_engine_set_deaf_time(struct ebb_engine *engine, int64_t from, int64_t to);

/* EBB_NO_TIME before the first advance. */
int64_t ebb_engine_clock(const struct ebb_engine *engine);

/* What a node that forwards events here has said, after the events that it speaks of. */
struct ebb_child_report {
    const char *name;
    struct ebb_text forward;      /* The topics that it sends, as a checked list of filters. */
    struct ebb_horizons horizons; /* None: it no longer sends, and is not waited for. */
    int64_t at;                   /* By the engine's clock. A cut is counted from the last. */
};

/* INPUT. Emits nothing: it takes effect at the next advance. A rule that has gone on without a node
 * flags its results EBB_INCOMPLETE, and names the node in their part `cut_off`. */
void ebb_engine_hear(struct ebb_engine *engine, const struct ebb_child_report *report);

/* What was last heard from a child. It may be heard again, and is valid until then. */
bool ebb_engine_last_heard(const struct ebb_engine *engine, const char *name,
                           struct ebb_child_report *report);
bool ebb_engine_has_children(const struct ebb_engine *engine);

/* What the node can promise its parent at `clock`, which is before ebb_engine_next_due. The host
 * must advance at least that far before it feeds the engine again. `promised` is the least horizon
 * of the last promise, or EBB_NO_TIME: deaf times long before it are left out. */
void ebb_engine_promise(const struct ebb_engine *engine, const char *node, int64_t clock,
                        int64_t promised, struct ebb_horizons *horizons);

/* Ends a replay: open windows close, and deadlines fire up to and including `until`. Afterwards
 * only the calls that look are meaningful. */
void ebb_engine_finish(struct ebb_engine *engine, int64_t until);

/* INPUT. A paused channel's rules see no events and conclude nothing from that silence. */
enum ebb_status ebb_engine_pause(struct ebb_engine *engine, struct ebb_text channel, bool paused,
                                 struct ebb_error *error);

/* No advance to a clock before this one emits anything. EBB_FOREVER if nothing is waiting. */
int64_t ebb_engine_next_due(const struct ebb_engine *engine);

/* The node's own horizon for `topic`: an event that ends before it is late. */
int64_t ebb_engine_horizon(const struct ebb_engine *engine, struct ebb_text topic);

/* Whether any result depends on the clock or on earlier events. */
bool ebb_engine_keeps_state(const struct ebb_engine *engine);

/* The flows that were loaded with the rules, valid until the next load. Running them is the
 * host's job: see fusion/flow/intent.h. */
const struct ebb_flows *ebb_engine_flows(const struct ebb_engine *engine);

/* A checkpoint has a version and holds everything: rules, settings, clock, state and counters.
 * Restore into a new engine; after a failure it is only fit to be freed. */
void ebb_engine_save(const struct ebb_engine *engine, struct ebb_buffer *checkpoint);
enum ebb_status ebb_engine_restore(struct ebb_engine *engine, struct ebb_text checkpoint,
                                   struct ebb_error *error);

/* Its text is the engine's, and valid until the next INPUT. */
struct ebb_statement_summary {
    struct ebb_text name;
    const char *kind; /* "rule", "ingress", "track" or "dedupe". */
    struct ebb_text channel;
    const char *state;   /* "running", "paused" or "stopped". */
    const char *problem; /* Why it stopped, or its last action was refused; else empty. */
    uint64_t events, matches, late, not_numeric, refused, state_bytes;
    bool is_spread;
    int64_t horizon; /* Outside EBB_MIN_TIME..EBB_MAX_TIME if it has none yet. */
};

/* Statements count from 0 in the order of their files. False past the last. */
bool ebb_engine_statement(const struct ebb_engine *engine, size_t index,
                          struct ebb_statement_summary *summary);

/* Appends JSON Lines: the summary of each statement, then the sums for each channel. */
void ebb_engine_list(const struct ebb_engine *engine, struct ebb_buffer *out);

/* Appends one JSON object that answers "why did it not fire?". */
enum ebb_status ebb_engine_explain(const struct ebb_engine *engine, struct ebb_text name,
                                   struct ebb_buffer *out, struct ebb_error *error);

#endif
