/* Hydra's two ways to search for HIDs: wildcards, and queries on attributes. */
#ifndef EBB_NETMGR_QUERY_H
#define EBB_NETMGR_QUERY_H

#include "core/event.h"

enum { EBB_MAX_QUERY_BYTES = 4096 };

/* Without '*' this is equality. With it, each piece between stars must occur in `text`, anywhere
 * and in any order: clients rely on Foo* matching xFoo. */
bool ebb_wildcard_matches(struct ebb_text pattern, struct ebb_text text);

/*   query = both {"||" both}     both = group {"&&" group}
 *   group = "(" query ")" | "(" key "==" pattern ")" | "(" key "!=" value ")"
 * Spaces count inside a term and nowhere else. A term on a missing key is false. */
struct ebb_attribute_query;

/* The query lives in `arena`, and borrows `text`. */
enum ebb_status ebb_attribute_query_parse(struct ebb_text text, struct ebb_arena *arena,
                                          const struct ebb_attribute_query **query,
                                          struct ebb_error *error);
bool ebb_attribute_query_matches(const struct ebb_attribute_query *query,
                                 const struct ebb_part *attributes, size_t count);

#endif
