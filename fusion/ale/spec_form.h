/* The XML shape of an ECSpec. Clients leave out what the schema requires, change the order and add
 * Axis's types and nils; what the node gives back must be valid all the same. */
#ifndef EBB_FUSION_ALE_SPEC_FORM_H
#define EBB_FUSION_ALE_SPEC_FORM_H

#include "wsdl/xml.h"

/* Refuses what an ECSpec cannot hold. Otherwise appends the spec as the schema wants it: its
 * attributes, each after a space, and its content. `now` stands in for a missing creationDate. */
enum ebb_status ebb_ale_spec_normalise(const struct ebb_xml *spec, int64_t now,
                                       struct ebb_buffer *attributes, struct ebb_buffer *content,
                                       struct ebb_error *error);

/* Appends ` name="value"`. */
void ebb_ale_write_attribute(struct ebb_buffer *out, const char *name, struct ebb_text value);

#endif
