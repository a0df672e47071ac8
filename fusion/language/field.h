/* Reading an event by name, and the rows in which a rule keeps what it read. All of it runs for
 * every event, so it is inline. */
#ifndef EBB_FUSION_LANGUAGE_FIELD_H
#define EBB_FUSION_LANGUAGE_FIELD_H

#include "fusion/language/name.h"
#include "fusion/language/value.h"

enum ebb_field_kind {
    EBB_FIELD_PART,
    EBB_FIELD_TOPIC,
    EBB_FIELD_SOURCE,
    EBB_FIELD_ID,
    EBB_FIELD_TIME,
    EBB_FIELD_END,
};

struct ebb_ontology;

struct ebb_field {
    enum ebb_field_kind kind;
    struct ebb_text key;

    /* For a reference, where the ontology in force is kept; else NULL. A reference is read from
     * what enrichment gave the event, unless the event has a part with that key. */
    struct ebb_ontology *const *ontology;
};

/* fusion/enrich/references.c. `*path` is what follows "device.", if anything. */
bool ebb_is_reference(struct ebb_text key, struct ebb_text *path);
struct ebb_value ebb_reference_read(const struct ebb_field *field, const struct ebb_event *event);

static inline struct ebb_value ebb_time_value(int64_t time)
{
    return time == EBB_NO_TIME ? EBB_MISSING
                               : (struct ebb_value){.type = EBB_VALUE_TIME, .number = (double)time};
}

static inline struct ebb_value ebb_optional_value(struct ebb_text text)
{
    return text.length > 0 ? ebb_string_value(text) : EBB_MISSING;
}

static inline struct ebb_value ebb_field_read(const struct ebb_field *field,
                                              const struct ebb_event *event)
{
    if (field->kind == EBB_FIELD_PART) {
        for (size_t i = 0; i < event->part_count; i++) {
            const struct ebb_part *part = &event->parts[i];
            if (!ebb_name_equal(part->key, field->key))
                continue;
            if (ebb_part_is_null(part))
                break;
            return (struct ebb_value){.type = (enum ebb_value_type)part->kind, .text = part->value};
        }
        return field->ontology != NULL ? ebb_reference_read(field, event) : EBB_MISSING;
    }
    if (field->kind >= EBB_FIELD_TIME)
        return ebb_time_value(field->kind == EBB_FIELD_TIME ? event->time : event->end);
    return ebb_optional_value(field->kind == EBB_FIELD_TOPIC    ? event->topic
                              : field->kind == EBB_FIELD_SOURCE ? event->source
                                                                : event->id);
}

/* A row has these columns, then the statement's keys, then the other fields that it reads. If an
 * action copies the event, the key and the value of each part come last. */
enum { EBB_COLUMN_ID, EBB_COLUMN_SOURCE, EBB_COLUMN_KEYS };

struct ebb_row {
    int64_t time;
    int64_t end;
    uint64_t serial; /* Tells a statement's events apart, in order of arrival. */
    uint32_t references;
    uint32_t size;
    uint16_t fits; /* A bit for each pattern whose own conditions the event meets. */
    uint16_t flags;
    uint32_t count;
    struct ebb_row_value {
        uint32_t offset; /* Of its text, from the start of the row. */
        uint32_t length : 30;
        uint32_t type : 2;
    } values[];
};

static inline struct ebb_value ebb_row_value(const struct ebb_row *row, size_t column)
{
    struct ebb_row_value value = row->values[column];
    return (struct ebb_value){.type = (enum ebb_value_type)value.type,
                              .text = {(const char *)row + value.offset, value.length}};
}

#endif
