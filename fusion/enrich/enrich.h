/* Gives events their class, their device and the flag for a result out of range. */
#ifndef EBB_FUSION_ENRICH_ENRICH_H
#define EBB_FUSION_ENRICH_ENRICH_H

#include "ontology/ontology.h"

/* An event keeps the class and the device that it names, as their IRIs if they are known. So
 * enriching it again changes nothing. It borrows the ontology's text. */
void ebb_enrich(const struct ebb_ontology *ontology, struct ebb_event *event);

#endif
