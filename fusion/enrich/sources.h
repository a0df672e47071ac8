/* The ontology that the .ttl files among an engine's sources make. */
#ifndef EBB_FUSION_ENRICH_SOURCES_H
#define EBB_FUSION_ENRICH_SOURCES_H

#include "fusion/engine.h"
#include "ontology/ontology.h"

/* The caller holds `*ontology`. It is `earlier`, which may be NULL, if that was made of the same
 * files. A failure names its file, line and column. */
enum ebb_status ebb_ontology_of_sources(const struct ebb_rule_source *sources, size_t count,
                                        const struct ebb_ontology *earlier,
                                        struct ebb_ontology **ontology, struct ebb_error *error);

#endif
