/* The flows of a rule set, and whether what its statements call and run exists. */
#ifndef EBB_FUSION_FLOW_FLOWS_H
#define EBB_FUSION_FLOW_FLOWS_H

#include "core/map.h"
#include "fusion/engine.h"
#include "fusion/flow/catalog.h"
#include "fusion/language/syntax.h"

/* A zeroed set is empty and ready. */
struct ebb_flows {
    struct ebb_map by_name; /* In the order of their files. */
};

/* Takes over `syntax`, even if it fails. It stands at the offset `at` in `source`, which is
 * borrowed until the steps have been checked. */
enum ebb_status ebb_flows_add(struct ebb_flows *flows, struct ebb_syntax *syntax,
                              const struct ebb_rule_source *source, size_t at,
                              struct ebb_error *error);
void ebb_flows_free(struct ebb_flows *flows);

/* NULL if there is none. */
const struct ebb_syntax *ebb_flows_find(const struct ebb_flows *flows, struct ebb_text name);

/* `services` is as in ebb_engine_settings. A rule's failure is at the offset `*at` in its text. */
enum ebb_status ebb_flows_check_rule(const struct ebb_flows *flows, const struct ebb_syntax *rule,
                                     struct ebb_text services, size_t *at, struct ebb_error *error);
enum ebb_status ebb_flows_check_steps(const struct ebb_flows *flows, struct ebb_text services,
                                      struct ebb_error *error);

#endif
