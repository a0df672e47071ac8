/* Reads values out of an XML tree. An element that is absent (NULL) or nil is a null. */
#ifndef EBB_WSDL_VALUES_H
#define EBB_WSDL_VALUES_H

#include "wsdl/xml.h"

static inline bool ebb_xml_is_null(const struct ebb_xml *element)
{
    return element == NULL || element->nil;
}

/* Each gives NULL if there is none. */
const char *ebb_xml_attribute(const struct ebb_xml *element, const char *name);
struct ebb_xml *ebb_xml_child(const struct ebb_xml *element, const char *name);

/* A null gives NULL bytes. Markup inside the value is refused. */
enum ebb_status ebb_xml_string(const struct ebb_xml *element, struct ebb_text *text,
                               struct ebb_error *error);

/* A null leaves `*value` as it was. */
enum ebb_status ebb_xml_integer(const struct ebb_xml *element, int64_t *value,
                                struct ebb_error *error);

/* Reads an xsd:long. */
bool ebb_xml_text_to_integer(struct ebb_text text, int64_t *value);

/* The first child, or NULL. Text in place of children is refused. */
enum ebb_status ebb_xml_items(const struct ebb_xml *element, const struct ebb_xml **first,
                              struct ebb_error *error);

/* Sets fields[i] to the child called names[i], in any case, or to NULL. A child with another name
 * is refused, and so is a repeat. */
enum ebb_status ebb_xml_fields(const struct ebb_xml *element, const char *const *names,
                               size_t count, const struct ebb_xml **fields,
                               struct ebb_error *error);

#endif
