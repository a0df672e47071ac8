#include "eventmgr/soap/parts.h"

#include "wsdl/reply.h"
#include "wsdl/values.h"

enum ebb_status ebb_part_read(const struct ebb_xml *element, struct ebb_part *part,
                              struct ebb_error *error)
{
    enum { KEY, VALUE, FIELDS };
    static const char *const names[FIELDS] = {"key", "value"};
    const struct ebb_xml *fields[FIELDS];
    EBB_TRY(ebb_xml_fields(element, names, FIELDS, fields, error));
    EBB_TRY(ebb_xml_string(fields[KEY], &part->key, error));
    EBB_TRY(ebb_xml_string(fields[VALUE], &part->value, error));
    part->kind = EBB_STRING;
    if (part->value.bytes == NULL)
        *part = (struct ebb_part){part->key, EBB_TEXT("null"), EBB_JSON};
    return EBB_OK;
}

static struct ebb_text never_null(struct ebb_text text)
{
    return text.bytes != NULL ? text : EBB_TEXT("");
}

void ebb_part_write(struct ebb_buffer *out, const struct ebb_part_names *names,
                    const struct ebb_part *part)
{
    ebb_xml_open(out, names->item);
    ebb_xml_write(out, names->key, never_null(part->key));
    ebb_xml_write(out, names->value,
                  ebb_part_is_null(part) ? (struct ebb_text){0} : never_null(part->value));
    ebb_xml_close(out, names->item);
}

enum ebb_status ebb_time_read(const struct ebb_xml *element, int64_t *time, struct ebb_error *error)
{
    struct ebb_text text;
    EBB_TRY(ebb_xml_string(element, &text, error));
    if (ebb_xml_is_null(element) || ebb_time_parse(text, EBB_ZONE_REQUIRED, time, error) == EBB_OK)
        return EBB_OK;
    return ebb_wrap(error, "<%s>", element->name);
}
