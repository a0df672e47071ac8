/* Events as W3C SOSA observations, in Turtle. */
#ifndef EBB_ONTOLOGY_SOSA_H
#define EBB_ONTOLOGY_SOSA_H

#include "ontology/ontology.h"

#define EBB_TURTLE_TYPE "text/turtle; charset=utf-8"

void ebb_sosa_write_prefixes(struct ebb_buffer *out);

/* Appends one observation and then an empty line, of which it has no other. */
void ebb_sosa_write(struct ebb_buffer *out, const struct ebb_ontology *ontology,
                    const struct ebb_event *event);

#endif
