#include "netmgr/attributes.h"

#include "wsdl/reply.h"
#include "wsdl/values.h"

static enum ebb_status put_entry(struct ebb_attributes *attributes, const struct ebb_xml *entry,
                                 struct ebb_error *error)
{
    struct ebb_part part = {.key = ebb_text_of(ebb_xml_attribute(entry, "key"))};
    if (strcmp(entry->name, "entry") != 0 || part.key.bytes == NULL)
        return ebb_fail(error, EBB_INVALID, "expected <entry key=\"...\">, not <%s>", entry->name);
    EBB_TRY(ebb_xml_string(entry, &part.value, error));
    size_t at = 0;
    while (at < attributes->count && !ebb_text_equal(attributes->items[at].key, part.key))
        at++;
    if (at == EBB_MAX_ATTRIBUTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the limit of a HID is %d attributes",
                        EBB_MAX_ATTRIBUTES);
    attributes->items[at] = part;
    attributes->count += at == attributes->count;
    return EBB_OK;
}

enum ebb_status ebb_attributes_read_xml(struct ebb_text xml, struct ebb_arena *arena,
                                        struct ebb_attributes *attributes, struct ebb_error *error)
{
    if (xml.length > EBB_MAX_ATTRIBUTES_XML_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the attributes have %zu bytes; the limit is %d",
                        xml.length, EBB_MAX_ATTRIBUTES_XML_BYTES);
    struct ebb_xml *root;
    EBB_TRY(ebb_xml_parse_embedded(xml, arena, &root, error));
    if (strcmp(root->name, "properties") != 0)
        return ebb_fail(error, EBB_INVALID, "expected <properties>, not <%s>", root->name);
    attributes->count = 0;
    for (const struct ebb_xml *child = root->children; child != NULL; child = child->next) {
        if (strcmp(child->name, "comment") != 0)
            EBB_TRY(put_entry(attributes, child, error));
    }
    return EBB_OK;
}

void ebb_attributes_write_xml(struct ebb_buffer *out, const struct ebb_part *items, size_t count)
{
    /* Java's Properties.loadFromXML insists on this DOCTYPE. */
    ebb_buffer_add_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                               "<!DOCTYPE properties SYSTEM "
                               "\"http://java.sun.com/dtd/properties.dtd\">\n<properties>\n");
    for (size_t i = 0; i < count; i++) {
        ebb_buffer_add_string(out, "<entry key=\"");
        ebb_xml_escape_attribute(out, items[i].key);
        ebb_buffer_add_string(out, "\">");
        ebb_xml_escape(out, items[i].value);
        ebb_buffer_add_string(out, "</entry>\n");
    }
    ebb_buffer_add_string(out, "</properties>\n");
}

void ebb_attributes_pack(struct ebb_buffer *out, const struct ebb_part *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ebb_buffer_add_text(out, items[i].key);
        ebb_buffer_add_char(out, '\0');
        ebb_buffer_add_text(out, items[i].value);
        ebb_buffer_add_char(out, '\0');
    }
}

static struct ebb_text take_packed(struct ebb_text *packed)
{
    struct ebb_text text;
    ebb_text_take_until(packed, '\0', &text);
    return text;
}

void ebb_attributes_unpack(struct ebb_text packed, struct ebb_attributes *attributes)
{
    attributes->count = 0;
    while (packed.length > 0 && attributes->count < EBB_MAX_ATTRIBUTES) {
        struct ebb_text key = take_packed(&packed);
        attributes->items[attributes->count++] = (struct ebb_part){key, take_packed(&packed)};
    }
}

bool ebb_attributes_are_sound(struct ebb_text packed)
{
    /* A byte of a document in another encoding takes up to three in UTF-8. */
    if (packed.length > (size_t)3 * EBB_MAX_ATTRIBUTES_XML_BYTES)
        return false;
    struct ebb_attributes attributes;
    ebb_attributes_unpack(packed, &attributes);
    size_t length = 0;
    for (size_t i = 0; i < attributes.count; i++) {
        const struct ebb_part *item = &attributes.items[i];
        if (ebb_text_clean_length(item->key) < item->key.length ||
            ebb_text_clean_length(item->value) < item->value.length ||
            ebb_attribute_value(attributes.items, i, item->key).bytes != NULL)
            return false;
        length += item->key.length + item->value.length + 2;
    }
    return length == packed.length;
}

struct ebb_text ebb_attribute_value(const struct ebb_part *items, size_t count, struct ebb_text key)
{
    const struct ebb_event holder = {.parts = items, .part_count = count};
    const struct ebb_part *part = ebb_event_part(&holder, key);
    return part != NULL ? part->value : (struct ebb_text){0};
}
