/* Which subscription, parent or cluster still needs an event: a view for one transaction. */
#ifndef EBB_EVENTMGR_HOLDS_H
#define EBB_EVENTMGR_HOLDS_H

#include "core/buffer.h"
#include "core/db.h"
#include "core/map.h"

/* Negated, these are the rows of the table `forwarding`. */
enum { EBB_HELD_FOR_PARENT = -1, EBB_HELD_FOR_CLUSTER = -2 };

struct ebb_hold {
    int64_t subscription; /* Or one of those two. */
    int64_t position;     /* Matching events above it are needed. */
    struct ebb_selector *topics;
    int64_t held_events; /* For the caller's tally. */
};

/* A zeroed one is empty and ready. */
struct ebb_holds {
    struct ebb_hold *holds; /* In order of subscription. */
    size_t count;
    size_t capacity;
    struct ebb_map by_topic; /* And class. */
    struct ebb_buffer key;
};

/* Reads the table again. Patterns are compiled once, and tallies are kept. */
enum ebb_status ebb_holds_refresh(struct ebb_holds *holds, struct ebb_db *db,
                                  struct ebb_error *error);

/* The matching subscription that is furthest behind, or NULL. */
struct ebb_hold *ebb_holds_find(struct ebb_holds *holds, struct ebb_text topic,
                                struct ebb_text class_name);

void ebb_holds_free(struct ebb_holds *holds);

#endif
