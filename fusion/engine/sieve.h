/* The equality and range conditions of many patterns, compiled into steps that they share.
 *
 * A step asks one thing of an event and names the step that follows a yes and a no. Where patterns
 * want different values of one field, a single step picks among them by hash. Each step counts the
 * events that pass it, from which explain works out what each condition turned away without any
 * rule having been touched. A zeroed sieve is empty and ready. */
#ifndef EBB_FUSION_ENGINE_SIEVE_H
#define EBB_FUSION_ENGINE_SIEVE_H

#include "core/map.h"
#include "fusion/language/syntax.h"

struct ebb_route; /* One pattern's way through the steps. */

struct ebb_hit {
    struct ebb_statement *statement;
    uint32_t order; /* The statement's rank times EBB_MAX_PATTERNS, plus the pattern's index. */
    uint32_t busy_bytes; /* See foresight.h. */
};

/* Where events go in: those under one filter with wildcards, or all. A zeroed one is empty. */
struct ebb_inlet {
    uint64_t events; /* Unless it is by topic. */
    uint32_t first_step;
    bool by_topic; /* Its routes have topics, and its first step chooses among those. */
    struct ebb_route *routes;
};

struct ebb_sieve {
    struct ebb_buffer steps; /* Of several sizes, and known by their offsets. */
    struct ebb_map fields;
    struct ebb_inlet **inlets;
    size_t inlet_count, inlet_capacity;
    size_t route_count;
    bool has_wide_choice;
    struct ebb_arena arena;
};

/* Routes to `hit` the events that have `topic`, unless that is empty, and meet the equalities and
 * ranges among `clauses`. All the routes of an inlet have a topic, or none has. The arguments are
 * borrowed while the sieve lives. */
const struct ebb_route *ebb_sieve_add(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                                      struct ebb_text topic, const struct ebb_clause *clauses,
                                      struct ebb_hit hit);
void ebb_sieve_compile(struct ebb_sieve *sieve); /* Once, after the last add. */
void ebb_sieve_free(struct ebb_sieve *sieve);

/* Writes a hit for each route that `event` passes, from `hits` on. Returns the end of them. */
struct ebb_hit *ebb_sieve_run(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                              const struct ebb_event *event, struct ebb_hit *hits);

/* Adds to the counters; `turned_away` is by clause. Returns how many events had the topic. */
uint64_t ebb_route_tally(const struct ebb_route *route, uint64_t *turned_away,
                         uint64_t *not_numeric);

#endif
