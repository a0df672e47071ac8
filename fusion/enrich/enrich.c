#include "fusion/enrich/enrich.h"

#include <math.h>

#include "core/limits.h"
#include "core/topic.h"
#include "fusion/language/name.h"
#include "fusion/language/value.h"

static bool is_out_of_range(const struct ebb_result *result, const struct ebb_event *event)
{
    double number;
    if (isinf(result->minimum) && isinf(result->maximum))
        return false;
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        if (ebb_name_equal(part->key, result->key) && ebb_number_read(part->value, &number) &&
            (number < result->minimum || number > result->maximum))
            return true;
    }
    return false;
}

void ebb_enrich(const struct ebb_ontology *ontology, struct ebb_event *event)
{
    if (ebb_topic_is_reserved(event->topic))
        return;
    struct ebb_text class_name = event->class_name, device = event->device;
    const struct ebb_class *own = class_name.length > 0
                                      ? ebb_ontology_class(ontology, class_name)
                                      : ebb_ontology_classify(ontology, event->topic);
    event->device = ebb_ontology_device(ontology, event);
    if (own != NULL)
        event->class_name = own->iri;
    for (size_t i = 0; own != NULL && i < own->result_count; i++)
        event->flags |= is_out_of_range(&own->results[i], event) ? EBB_OUT_OF_RANGE : 0;
    if (ebb_event_size(event) > EBB_MAX_EVENT_BYTES) { /* A parent would refuse it for ever. */
        event->class_name = class_name;
        event->device = device;
    }
}
