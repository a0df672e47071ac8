/* One expression of the rule language over a single event, as in `history --where`. */
#ifndef EBB_FUSION_CONDITION_H
#define EBB_FUSION_CONDITION_H

#include "ontology/ontology.h"

struct ebb_condition;

/* The condition holds `ontology`, which may be NULL. */
enum ebb_status ebb_condition_compile(struct ebb_text text, const struct ebb_ontology *ontology,
                                      struct ebb_condition **condition, struct ebb_error *error);
bool ebb_condition_holds(struct ebb_condition *condition, const struct ebb_event *event);
void ebb_condition_free(struct ebb_condition **condition);

#endif
