/* Fetches into the cache what is about to be needed. It changes no result.
 *
 * Among thousands of rules, the state of each has left the cache by its next event, which would
 * wait for memory at every link of a chain: its slot in the sieve, its steps, its statement and
 * its lane. In a batch, a scout walks that chain ahead of the event, a link every few events. */
#ifndef EBB_FUSION_ENGINE_FORESIGHT_H
#define EBB_FUSION_ENGINE_FORESIGHT_H

#include "fusion/engine/sieve.h"
#include "fusion/engine/statement.h"

enum { EBB_MANY_STATEMENTS = 256 }; /* Fewer stay in the cache by themselves. */

/* For a hit: how much of the statement to fetch, from its `form` on. It is 0 while statements are
 * few, and EBB_ONLY_THE_GATE for a pattern whose events mostly stop there. */
enum { EBB_ONLY_THE_GATE = 1 };
uint32_t ebb_busy_bytes(const struct ebb_statement *statement, size_t pattern);

EBB_INLINE void ebb_fetch_statement(const struct ebb_hit *hit)
{
    const struct ebb_statement *statement = hit->statement;
    if (hit->busy_bytes == EBB_ONLY_THE_GATE) {
        __builtin_prefetch(&statement->engine);
        __builtin_prefetch(&statement->lanes[hit->order % EBB_MAX_PATTERNS]);
    } else {
        ebb_fetch(&statement->form, hit->busy_bytes);
    }
}

/* For rows that a search is about to bind. Asked for together, they arrive together. */
EBB_INLINE void ebb_foresee_rows(const struct ebb_timeline *rows, size_t from, size_t to)
{
    enum { MOST_ROWS = 12 };
    for (size_t i = from; i < to && i < from + MOST_ROWS; i++)
        ebb_fetch(ebb_rows_at(rows, i), EBB_CACHE_LINE);
}

/* For cells that are about to fire as chores. */
void ebb_foresee_chores(const struct ebb_engine *engine, struct ebb_cell *const *cells,
                        size_t count);

#endif
