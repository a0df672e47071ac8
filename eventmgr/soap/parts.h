/* An event's parts and times as XML. A null value is nil in XML and null in JSON. */
#ifndef EBB_EVENTMGR_SOAP_PARTS_H
#define EBB_EVENTMGR_SOAP_PARTS_H

#include "core/event.h"
#include "wsdl/xml.h"

/* Reads a key and a value. `part` borrows from the tree. */
enum ebb_status ebb_part_read(const struct ebb_xml *element, struct ebb_part *part,
                              struct ebb_error *error);

struct ebb_part_names {
    const char *item;
    const char *key;
    const char *value;
};

void ebb_part_write(struct ebb_buffer *out, const struct ebb_part_names *names,
                    const struct ebb_part *part);

/* Reads a time that names its zone. A null leaves `*time` as it was. */
enum ebb_status ebb_time_read(const struct ebb_xml *element, int64_t *time,
                              struct ebb_error *error);

#endif
