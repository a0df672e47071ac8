/* The horizons of the nodes that forward events here, and how they hold the statements.
 *
 *   (1) A statement's horizon never passes its ceiling: the least horizon of the children that
 *       could send it events, directly or through other statements. Cells beyond it wait.
 *   (2) A statement stops waiting for a node that has been cut off for its `wait`. It is then in
 *       doubt until that node has caught up, and results that reach back into the doubt say so.
 *   (3) A deadline in a child's deaf time stalls the statement until the child's grace is over.
 *   (4) Ceilings rise only at the start of an advance, which fires what they had held back. */
#ifndef EBB_FUSION_ENGINE_CHILDREN_H
#define EBB_FUSION_ENGINE_CHILDREN_H

#include "core/horizon.h"
#include "fusion/engine/agenda.h"

struct ebb_engine;
struct ebb_statement;
struct ebb_match;

/* A statement's share. Where there is no such time, each is EBB_UNBOUNDED or its negative. */
struct ebb_restraint {
    struct ebb_agenda waiting; /* By their own time. */
    int64_t stall;
    int64_t deaf_from, deaf_to; /* Spans the deaf times that its horizon has yet to pass. */
    bool in_grace;              /* Of some of those. */
    int64_t doubt_until;        /* EBB_UNBOUNDED while the doubt lasts. */
    char *doubted;              /* The nodes that it went on without, or NULL. */
};

/* A zeroed one has no children. */
struct ebb_children {
    struct ebb_child_state *all;
    size_t count, capacity;
    struct ebb_cover *covers; /* One for each different `forward`. */
    size_t cover_count, cover_capacity;
    int64_t *offsets; /* How far behind a child's horizon what reaches each statement can end. */
    int64_t reach;    /* The same for what any statement emits. */
    int64_t give_up;  /* When some statement next stops waiting. */
    bool changed;     /* Since the ceilings were set. */
    bool in_grace;    /* Some statement is. */
    bool has_waiting;
};

void ebb_restraint_start(struct ebb_statement *statement); /* And its ceiling. */
void ebb_restraint_free(struct ebb_restraint *restraint);  /* Nothing waits in it. */
void ebb_children_free(struct ebb_children *children);

/* After the rules have changed. It lowers ceilings, and leaves raising them to an advance. */
void ebb_children_link(struct ebb_engine *engine);

/* Before the engine's time moves to `clock`. */
void ebb_children_advance(struct ebb_engine *engine, int64_t clock);

/* Whether `cell`, which is due, has been set aside to wait for a child. */
bool ebb_children_detain(struct ebb_engine *engine, struct ebb_cell *cell);

/* No ceiling rises over a waiting cell before this time. */
int64_t ebb_children_next_due(const struct ebb_engine *engine);

bool ebb_child_was_deaf(const struct ebb_statement *statement, int64_t deadline);

/* For a statement that has been in doubt: whether `match` might have been another. */
bool ebb_is_doubtful(const struct ebb_statement *statement, const struct ebb_match *match);

/* Appends the names of the nodes whose horizons hold `statement` behind the engine's own. */
void ebb_children_name_awaited(const struct ebb_statement *statement, struct ebb_buffer *names);

/* The statements have been restored already. */
void ebb_children_save(struct ebb_buffer *out, const struct ebb_engine *engine);
void ebb_children_restore(struct ebb_reader *in, struct ebb_engine *engine);

/* What children.c and ceilings.c share. */

/* A child that has said nothing for this long is cut off. No wait is shorter. */
enum { EBB_CHILD_SILENCE = 1500 };

struct ebb_child_state {
    char name[EBB_NODE_NAME_SIZE];
    struct ebb_horizons horizons;
    int64_t admitted, heard;
    size_t cover;
};

struct ebb_cover {
    char *forward;
    int64_t *waits; /* For each statement; negative if the events cannot reach it. */
};

/* clock.c. The earliest time about which some statement may still conclude. */
int64_t ebb_unsettled_since(const struct ebb_engine *engine);

/* Sets the ceilings for the time `clock`. Unless `may_rise`, it only lowers them. */
void ebb_set_ceilings(struct ebb_engine *engine, int64_t clock, bool may_rise);

/* Puts the statements under `cover` in doubt up to `until`, on account of `node`. */
void ebb_doubt_covered(struct ebb_engine *engine, const struct ebb_cover *cover, const char *node,
                       int64_t until);

#endif
