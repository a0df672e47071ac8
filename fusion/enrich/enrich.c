#include "fusion/enrich/enrich.h"

#include <math.h>
#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/short_number.h"
#include "fusion/language/name.h"
#include "fusion/language/value.h"

enum { MEMORIES = 4096, ACQUAINTANCES = 16384 };

/* What the ontology said of a topic. Finding that again would cost a fifth of storing the event. */
struct memory {
    const struct ebb_class *found;
    struct ebb_text device;
    uint8_t length;
    char topic[103];
};

/* What it said of a source. The device is empty for one that it does not know. */
struct acquaintance {
    struct ebb_text device;
    uint8_t length;
    char source[47];
};

/* A result that has a limit. */
struct range {
    struct ebb_text key;
    struct ebb_ends key_ends;
    ebb_short_number short_least, short_span;
    double least, most;
    const struct range *next;
};

struct ebb_enricher {
    const struct ebb_ontology *ontology;
    const struct range **ranges; /* A list for each class. */
    struct ebb_arena arena;
    struct memory memories[MEMORIES]; /* By the hash of the topic. A newer one takes the place. */
    struct acquaintance acquaintances[ACQUAINTANCES]; /* Likewise, by that of the source. */
};

static const struct range *list_ranges(const struct ebb_class *own, struct ebb_arena *arena)
{
    const struct range *list = NULL;
    for (size_t i = 0; i < own->result_count; i++) {
        const struct ebb_result_spec *result = &own->results[i];
        ebb_short_number least = ebb_short_number_from(result->minimum);
        ebb_short_number past = ebb_short_number_from(nextafter(result->maximum, INFINITY));
        struct range range = {result->key,     ebb_ends_of(result->key), least, past - least,
                              result->minimum, result->maximum,          list};
        if (isfinite(result->minimum) || isfinite(result->maximum))
            list = ebb_arena_copy(arena, &range, sizeof range);
    }
    return list;
}

struct ebb_enricher *ebb_enricher_new(const struct ebb_ontology *ontology)
{
    struct ebb_enricher *enricher = ebb_alloc(sizeof *enricher);
    struct ebb_classes classes = ebb_ontology_classes(ontology);
    enricher->ontology = ontology;
    enricher->ranges = ebb_arena_alloc(&enricher->arena, classes.count * sizeof(void *));
    for (size_t i = 0; i < classes.count; i++)
        enricher->ranges[i] = list_ranges(classes.all[i], &enricher->arena);
    return enricher;
}

void ebb_enricher_free(struct ebb_enricher **enricher)
{
    if (*enricher != NULL)
        ebb_arena_free(&(*enricher)->arena);
    free(*enricher);
    *enricher = NULL;
}

static const struct memory *recall(struct ebb_enricher *enricher, struct ebb_text topic)
{
    struct memory *memory = &enricher->memories[ebb_name_hash(topic) % MEMORIES];
    if (ebb_name_equal(topic, (struct ebb_text){memory->topic, memory->length}))
        return memory;
    memory->found = ebb_ontology_classify(enricher->ontology, topic);
    memory->device = ebb_ontology_device_at(enricher->ontology, topic);
    memory->length = topic.length <= sizeof memory->topic ? (uint8_t)topic.length : 0;
    memcpy(memory->topic, topic.bytes, memory->length);
    return memory;
}

static struct acquaintance *place_of(struct ebb_enricher *enricher, struct ebb_text source)
{
    return &enricher->acquaintances[ebb_name_hash(source) % ACQUAINTANCES];
}

void ebb_enricher_prefetch(struct ebb_enricher *enricher, const struct ebb_event *event)
{
    const struct acquaintance *known = place_of(enricher, event->source);
    __builtin_prefetch(known);
    __builtin_prefetch(&known->source[sizeof known->source - 1]);
}

static struct ebb_text device_of(struct ebb_enricher *enricher, struct ebb_text source)
{
    struct acquaintance *known = place_of(enricher, source);
    if (source.length == 0 || source.length > sizeof known->source)
        return ebb_ontology_device(enricher->ontology, source);
    if (!ebb_name_equal(source, (struct ebb_text){known->source, known->length})) {
        known->device = ebb_ontology_device(enricher->ontology, source);
        known->length = (uint8_t)source.length;
        memcpy(known->source, source.bytes, source.length);
    }
    return known->device;
}

static bool is_outside(const struct range *range, struct ebb_text text)
{
    ebb_short_number short_number;
    double number;
    if (ebb_short_number_read(text, &short_number))
        return short_number - range->short_least >= range->short_span;
    return ebb_number_read(text, &number) && (number < range->least || number > range->most);
}

/* A class has one result for each key. */
static const struct range *range_for(const struct range *range, struct ebb_text key)
{
    while (range != NULL &&
           (range->key.length != key.length || !ebb_ends_equal(range->key_ends, ebb_ends_of(key)) ||
            (key.length > 16 && !ebb_text_equal(key, range->key))))
        range = range->next;
    return range;
}

static bool is_out_of_range(const struct range *ranges, const struct ebb_event *event)
{
    for (size_t i = 0; ranges != NULL && i < event->part_count; i++) {
        const struct range *range = range_for(ranges, event->parts[i].key);
        if (range != NULL && is_outside(range, event->parts[i].value))
            return true;
    }
    return false;
}

void ebb_enrich(struct ebb_enricher *enricher, struct ebb_event *event)
{
    if (ebb_topic_is_reserved(event->topic))
        return;
    const struct memory *memory = recall(enricher, event->topic);
    struct ebb_text named_class = event->class_name, named_device = event->device;
    const struct ebb_class *own = named_class.length > 0
                                      ? ebb_ontology_class(enricher->ontology, named_class)
                                      : memory->found;
    struct ebb_text device =
        device_of(enricher, named_device.length > 0 ? named_device : event->source);
    if (device.length > 0 || named_device.length == 0)
        event->device = device.length > 0 ? device : memory->device;
    if (own != NULL) {
        event->class_name = own->iri;
        event->flags |= is_out_of_range(enricher->ranges[own->index], event) ? EBB_OUT_OF_RANGE : 0;
    }
    if (ebb_event_size(event) > EBB_MAX_EVENT_BYTES) { /* A parent would refuse it for ever. */
        event->class_name = named_class;
        event->device = named_device;
    }
}
