/* Gives events their class, their device and the flag for a result out of range. */
#ifndef EBB_FUSION_ENRICH_ENRICH_H
#define EBB_FUSION_ENRICH_ENRICH_H

#include "ontology/ontology.h"

/* It belongs to one thread at a time. */
struct ebb_enricher;

/* Borrows `ontology`. */
struct ebb_enricher *ebb_enricher_new(const struct ebb_ontology *ontology);
void ebb_enricher_free(struct ebb_enricher **enricher);

/* An event keeps the class and the device that it names, as their IRIs if they are known. So
 * enriching it again changes nothing. It borrows the ontology's text. */
void ebb_enrich(struct ebb_enricher *enricher, struct ebb_event *event);

/* A hint that the event is soon to be enriched. Sources are many, so what is known of one has
 * mostly left the processor's caches. */
void ebb_enricher_prefetch(struct ebb_enricher *enricher, const struct ebb_event *event);

#endif
