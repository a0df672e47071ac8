/* The attributes of a crypto HID. Clients send them as a Java properties document. They are stored
 * packed: each key and each value is followed by a NUL, which clean text never holds. */
#ifndef EBB_NETMGR_ATTRIBUTES_H
#define EBB_NETMGR_ATTRIBUTES_H

#include "core/event.h"

enum { EBB_MAX_ATTRIBUTES = 64, EBB_MAX_ATTRIBUTES_XML_BYTES = 16 * 1024 };

/* A view, whose keys all differ. */
struct ebb_attributes {
    struct ebb_part items[EBB_MAX_ATTRIBUTES];
    size_t count;
};

/* The text lives in `arena`. Of a repeated key the last value counts, as in Java. */
enum ebb_status ebb_attributes_read_xml(struct ebb_text xml, struct ebb_arena *arena,
                                        struct ebb_attributes *attributes, struct ebb_error *error);
void ebb_attributes_write_xml(struct ebb_buffer *out, const struct ebb_part *items, size_t count);

void ebb_attributes_pack(struct ebb_buffer *out, const struct ebb_part *items, size_t count);
void ebb_attributes_unpack(struct ebb_text packed, struct ebb_attributes *attributes);

/* Whether packed bytes from elsewhere are whole, clean and within the limits. */
bool ebb_attributes_are_sound(struct ebb_text packed);

/* NULL bytes if there is no such key. */
struct ebb_text ebb_attribute_value(const struct ebb_part *items, size_t count,
                                    struct ebb_text key);

#endif
