/* The inside of a network. Times are milliseconds on the monotonic clock. */
#ifndef EBB_NODE_NETWORK_NETWORK_STATE_H
#define EBB_NODE_NETWORK_NETWORK_STATE_H

#include "core/map.h"
#include "eventmgr/selector.h"
#include "netmgr/overlay/uplink.h"
#include "node/network/network.h"

/* joining.c: an invitation that is being used. */
struct ebb_application {
    const struct ebb_invitation *invitation; /* NULL once it is settled. */
    struct ebb_key_pair guest;
    uint64_t channel;
    int64_t started, dialled, next_request;
    int64_t put_off_since; /* When the parent first said to ask again, or 0. */
    bool warned, saving;
};

/* outflow.c: the way to one parent. */
struct ebb_outlet {
    struct ebb_uplink *uplink;
    int64_t mark;     /* The number of the last that its stream has carried. */
    bool has_outlook; /* One that it has not sent. */
    bool is_declined;
    int64_t declined_after;
};

struct ebb_outflow {
    struct ebb_selector *topics;
    struct ebb_outlet outlets[EBB_PARENT_RANKS];
    struct ebb_outlook outlook;
    bool knows_head;
    int64_t confirmed;
    int64_t timeless_since; /* Since when the parent has had no time to give, or 0. */
    int64_t parent_seen;    /* When its link was last up. */
    bool uses_fallback, fallback_released, detour_is_barred;
    int64_t sent;

    int64_t next_save, clock_moved;
    int64_t saved_position, saved_confirmed, saved_skew;
    bool saving, moving_clock, unreadable;
};

/* inflow.c: a child that has sent something. */
struct ebb_inlet {
    struct ebb_key key;
    size_t waiting_jobs, waiting_bytes;
    int64_t last_events; /* When it last sent some. */
    int64_t cards_due, doubt_ends;
    bool warned;
    struct ebb_horizons horizons; /* Its last, whose events the loop has been told of. */

    /* The root has its log up to `confirmed`, and to `position` once it has ours to `head`. */
    int64_t stream, confirmed, position, head;
};

/* replicas.c */
struct ebb_replicas {
    int64_t stamps[EBB_DIRECTORY_PAGES];
    uint64_t membership, routing, fingerprint; /* As they were last saved. */
    bool saving, failed, unreadable;
    int64_t next_save;
};

/* survey.c: what a node says of itself. */
struct ebb_vitals {
    int64_t heard;
    int64_t backlog;
    struct ebb_clock_status clock;
    int64_t round_trips[EBB_PARENT_RANKS]; /* In microseconds, or 0 with no link. */
};

struct ebb_survey {
    int64_t next;
    struct ebb_map answers; /* By the node's key. */
    struct ebb_arena arena;
};

/* rollout.c: bringing the nodes below to the rules that were pushed to them. */
struct ebb_rollout {
    struct ebb_map followers; /* By key. */
    int64_t touch;            /* The repository's last. */
    bool has_documents;       /* For any node below. */
    uint64_t routing;         /* As it was at the last round. */
    int64_t next_round;
    size_t busy;
};

/* orders.c: taking rules from the nodes above. */
struct ebb_orders {
    struct ebb_map tickets; /* By key: what that node's next order must carry, or 0. */
    int64_t next_denial, unaudited;
};

struct ebb_network {
    struct ebb_network_setup setup;
    struct ebb_overlay *overlay;
    struct ebb_card card;
    struct ebb_parent parents[EBB_PARENT_RANKS];
    bool stopping, ties_unread;

    struct ebb_application applications[EBB_PARENT_RANKS];
    size_t admissions; /* Jobs under way, of those and of dismissals. */
    uint64_t checked_membership;

    struct ebb_outflow outflow;
    struct ebb_inlet **inlets;
    size_t inlet_count, inlet_capacity;
    int64_t declined;
    struct ebb_replicas replicas;
    struct ebb_survey survey;
    struct ebb_rollout rollout;
    struct ebb_orders orders;
};

/* Each of the network's jobs starts with this. */
struct ebb_network_job {
    struct ebb_job job;
    struct ebb_network *network;
};

static inline int64_t ebb_network_now(const struct ebb_network *network)
{
    return ebb_timekeeper_elapsed(network->setup.timekeeper);
}

static inline struct ebb_pipeline *ebb_network_pipeline(const struct ebb_network *network)
{
    return ebb_writer_pipeline(network->setup.writer); /* For a job's `run` only. */
}

/* network.c. Gives a zeroed job of `size` bytes, which `done` frees. */
void *ebb_network_job_new(struct ebb_network *network, size_t size,
                          enum ebb_status (*run)(struct ebb_job *, struct ebb_db *,
                                                 struct ebb_error *),
                          void (*done)(struct ebb_job *));
void ebb_network_submit(void *job, enum ebb_write kind);

/* joining.c */
void ebb_joining_start(struct ebb_network *network);
void ebb_joining_tick(struct ebb_network *network);
void ebb_joining_take_verdict(struct ebb_network *network, uint64_t channel, struct ebb_reader *in);
void ebb_joining_free(struct ebb_network *network);

/* admission.c */
void ebb_admission_take_join(struct ebb_network *network, uint64_t channel,
                             const struct ebb_key *guest_key, struct ebb_reader *in);
void ebb_admission_tick(struct ebb_network *network);

/* outflow.c */
enum ebb_status ebb_outflow_start(struct ebb_network *network, struct ebb_error *error);
void ebb_outflow_change_parent(struct ebb_network *network, enum ebb_standing rank);
void ebb_outflow_link_up(struct ebb_network *network, enum ebb_standing rank);
void ebb_outflow_take_sample(struct ebb_network *network, const struct ebb_clock_sample *sample);
void ebb_outflow_take_receipt(struct ebb_network *network, enum ebb_standing rank,
                              struct ebb_reader *in);
void ebb_outflow_tick(struct ebb_network *network);
int64_t ebb_outflow_position(const struct ebb_network *network); /* The backlog lies above it. */
void ebb_outflow_free(struct ebb_outflow *outflow);

/* inflow.c */
void ebb_inflow_take_batch(struct ebb_network *network, const struct ebb_key *sender,
                           struct ebb_reader *in);
void ebb_inflow_free(struct ebb_network *network);

/* survey.c. Find gives a node's last answer, or NULL. */
void ebb_survey_ask(struct ebb_network *network);
void ebb_survey_take(struct ebb_network *network, struct ebb_reader *in);
struct ebb_vitals ebb_survey_self(struct ebb_network *network);
const struct ebb_vitals *ebb_survey_find(const struct ebb_survey *survey,
                                         const struct ebb_key *key);
void ebb_survey_free(struct ebb_survey *survey);

/* replicas.c */
enum ebb_status ebb_replicas_restore(struct ebb_network *network, struct ebb_error *error);
void ebb_replicas_tick(struct ebb_network *network);

/* rollout.c */
void ebb_rollout_tick(struct ebb_network *network);
void ebb_rollout_free(struct ebb_rollout *rollout);

/* orders.c */
ebb_serve_fn ebb_orders_serve;

#endif
