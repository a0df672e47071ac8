/* What a rule reads of an event's enrichment: class, device, device.PROPERTY and out_of_range. */
#include "fusion/language/field.h"
#include "ontology/ontology.h"

#define DESCRIPTION "device."

bool ebb_is_reference(struct ebb_text key, struct ebb_text *path)
{
    *path = ebb_text_starts_with(key, DESCRIPTION) ? ebb_text_after(key, strlen(DESCRIPTION))
                                                   : EBB_TEXT("");
    return path->length > 0 || ebb_text_is(key, "class") || ebb_text_is(key, "device") ||
           ebb_text_is(key, "out_of_range");
}

struct ebb_value ebb_reference_read(const struct ebb_field *field, const struct ebb_event *event)
{
    struct ebb_part described;
    if (ebb_text_is(field->key, "class"))
        return ebb_optional_value(event->class_name);
    if (ebb_text_is(field->key, "device"))
        return ebb_optional_value(event->device);
    if (ebb_text_is(field->key, "out_of_range"))
        return event->class_name.length > 0
                   ? ebb_truth_value((event->flags & EBB_OUT_OF_RANGE) != 0)
                   : EBB_MISSING;
    if (*field->ontology == NULL ||
        !ebb_ontology_describe(*field->ontology, event->device,
                               ebb_text_after(field->key, strlen(DESCRIPTION)), &described))
        return EBB_MISSING;
    return (struct ebb_value){.type = (enum ebb_value_type)described.kind, .text = described.value};
}
