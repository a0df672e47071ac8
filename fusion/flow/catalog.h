/* The flows that an engine has loaded, as its host sees them. */
#ifndef EBB_FUSION_FLOW_CATALOG_H
#define EBB_FUSION_FLOW_CATALOG_H

#include "core/event.h"

struct ebb_flows;

/* Valid until the next load. */
struct ebb_flow_definition {
    struct ebb_text name;
    struct ebb_text text;
    const struct ebb_text *parameters;
    size_t parameter_count;
};

/* Flows count from 0 in the order of their files. False past the last. */
bool ebb_flows_describe(const struct ebb_flows *flows, size_t index,
                        struct ebb_flow_definition *definition);

/* Empty if there is no such flow. */
struct ebb_text ebb_flows_text_of(const struct ebb_flows *flows, struct ebb_text name);

/* Whether there is such a flow (else EBB_NOT_FOUND), and `arguments` give each of its parameters
 * once. One with an empty key goes by its position. */
enum ebb_status ebb_flows_check_run(const struct ebb_flows *flows, struct ebb_text name,
                                    const struct ebb_part *arguments, size_t count,
                                    struct ebb_error *error);

#endif
