#include "ontology/sosa.h"

#include <ctype.h>

#include "core/json.h"
#include "ontology/terms.h"

void ebb_sosa_write_prefixes(struct ebb_buffer *out)
{
    ebb_buffer_add_string(out, "@prefix ebb: <" EBB_CORE_NAMESPACE "> .\n"
                               "@prefix sosa: <" EBB_SOSA "> .\n"
                               "@prefix time: <http://www.w3.org/2006/time#> .\n"
                               "@prefix xsd: <" EBB_XSD "> .\n");
}

static bool has_scheme(struct ebb_text text)
{
    size_t at = 0;
    while (at < text.length && (isalpha((unsigned char)text.bytes[at]) ||
                                (at > 0 && strchr("0123456789+-.", text.bytes[at]) != NULL)))
        at++;
    return at > 0 && at < text.length && text.bytes[at] == ':';
}

/* A publisher's class or device may be any text. Such a one becomes urn:ebbtide:KIND:TEXT. */
static void add_iri(struct ebb_buffer *out, const char *kind, struct ebb_text text)
{
    bool is_whole = has_scheme(text);
    ebb_buffer_add_char(out, '<');
    if (!is_whole)
        ebb_buffer_printf(out, "urn:ebbtide:%s:", kind);
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.bytes[i];
        if (c <= ' ' || strchr(is_whole ? "<>\"{}|^`\\\x7f" : "<>\"{}|^`\\\x7f%#?[]", c) != NULL)
            ebb_buffer_printf(out, "%%%02X", c);
        else
            ebb_buffer_add_char(out, (char)c);
    }
    ebb_buffer_add_char(out, '>');
}

static void add_string(struct ebb_buffer *out, struct ebb_text text)
{
    ebb_buffer_add_char(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (c == '"' || c == '\\' || c == '\n' || c == '\r')
            ebb_buffer_add_char(out, '\\');
        ebb_buffer_add_char(out, (char)(c == '\n' ? 'n' : c == '\r' ? 'r' : c));
    }
    ebb_buffer_add_char(out, '"');
}

/* JSON's numbers and truths are Turtle's too. Hydra sends all as text, so that is read as a number
 * where a unit says that it is one. */
static void add_value(struct ebb_buffer *out, const struct ebb_part *part,
                      const struct ebb_result_spec *result)
{
    bool is_measured = result != NULL && result->unit.length > 0 && ebb_json_is_number(part->value);
    if (is_measured || part->kind == EBB_NUMBER ||
        (part->kind == EBB_JSON && isalpha((unsigned char)part->value.bytes[0])))
        ebb_buffer_add_text(out, part->value);
    else
        add_string(out, part->value);
}

static void add_predicate(struct ebb_buffer *out, const char *predicate)
{
    ebb_buffer_add_string(out, " ;\n    ");
    ebb_buffer_add_string(out, predicate);
    ebb_buffer_add_char(out, ' ');
}

static void add_if_given(struct ebb_buffer *out, const char *predicate, struct ebb_text text)
{
    if (text.length > 0) {
        add_predicate(out, predicate);
        add_string(out, text);
    }
}

static void add_times(struct ebb_buffer *out, const struct ebb_event *event)
{
#define INSTANT "[ a time:Instant ; time:inXSDDateTimeStamp \"%s\"^^xsd:dateTimeStamp ]"
    char time[EBB_TIME_SIZE], end[EBB_TIME_SIZE];
    ebb_time_format(event->time, time);
    ebb_time_format(event->end, end);
    add_predicate(out, "sosa:phenomenonTime");
    if (event->time == event->end)
        ebb_buffer_printf(out, INSTANT, time);
    else
        ebb_buffer_printf(out,
                          "[ a time:Interval ;\n        time:hasBeginning " INSTANT
                          " ;\n        time:hasEnd " INSTANT " ]",
                          time, end);
    add_predicate(out, "sosa:resultTime");
    ebb_buffer_printf(out, "\"%s\"^^xsd:dateTime", end);
}

static const struct ebb_result_spec *result_for(const struct ebb_class *own, struct ebb_text key)
{
    for (size_t i = 0; own != NULL && i < own->result_count; i++) {
        if (ebb_text_equal(own->results[i].key, key))
            return &own->results[i];
    }
    return NULL;
}

static void add_result(struct ebb_buffer *out, const struct ebb_part *part,
                       const struct ebb_result_spec *result)
{
    add_predicate(out, "sosa:hasResult");
    ebb_buffer_add_string(out, "[ a sosa:Result ; ebb:key ");
    add_string(out, part->key);
    ebb_buffer_add_string(out, " ; ebb:value ");
    add_value(out, part, result);
    if (result != NULL && result->unit.length > 0) {
        ebb_buffer_add_string(out, " ; ebb:unit ");
        if (has_scheme(result->unit))
            add_iri(out, "unit", result->unit);
        else
            add_string(out, result->unit);
    }
    if (result != NULL && result->property.length > 0) {
        ebb_buffer_add_string(out, " ; ebb:forObservedProperty ");
        add_iri(out, "property", result->property);
    }
    ebb_buffer_add_string(out, " ]");
}

/* The simple result is the only part that the class describes, or else the only part of all. */
static void add_results(struct ebb_buffer *out, const struct ebb_class *own,
                        const struct ebb_event *event)
{
    const struct ebb_part *simple = NULL;
    size_t described = 0;
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        const struct ebb_result_spec *result = result_for(own, part->key);
        if (ebb_part_is_null(part))
            continue;
        add_result(out, part, result);
        if (result != NULL || event->part_count == 1)
            simple = described++ == 0 ? part : NULL;
    }
    if (simple != NULL) {
        add_predicate(out, "sosa:hasSimpleResult");
        add_value(out, simple, result_for(own, simple->key));
    }
}

static void add_properties(struct ebb_buffer *out, const struct ebb_ontology *ontology,
                           const struct ebb_class *own)
{
    struct ebb_term_set properties = {0};
    ebb_add_observed(&properties, ontology, own);
    for (size_t i = 0; i < properties.map.count; i++) {
        add_predicate(out, "sosa:observedProperty");
        add_iri(out, "property", ebb_set_at(&properties, i)->text);
    }
    ebb_map_free(&properties.map);
}

static void add_origin(struct ebb_buffer *out, const struct ebb_event *event)
{
    if (event->device.length > 0 || event->source.length > 0) {
        add_predicate(out, "sosa:madeBySensor");
        add_iri(out, "device", event->device.length > 0 ? event->device : event->source);
    }
    add_if_given(out, "ebb:publishedOn", event->topic);
    add_if_given(out, "ebb:publishedBy", event->source);
    add_if_given(out, "ebb:derivedBy", event->rule);
    for (size_t i = 0; i < event->cause_count; i++) {
        add_predicate(out, "ebb:causedBy");
        add_iri(out, "event", event->causes[i]);
    }
}

void ebb_sosa_write(struct ebb_buffer *out, const struct ebb_ontology *ontology,
                    const struct ebb_event *event)
{
    const struct ebb_class *own = ebb_ontology_class(ontology, event->class_name);
    add_iri(out, "event", event->id);
    ebb_buffer_add_string(out, " a sosa:Observation");
    if (event->class_name.length > 0) {
        ebb_buffer_add_string(out, ", ");
        add_iri(out, "class", event->class_name);
    }
    if (own != NULL)
        add_properties(out, ontology, own);
    add_origin(out, event);
    add_times(out, event);
    add_results(out, own, event);
    for (unsigned rest = event->flags & EBB_SHOWN_FLAGS; rest != 0;)
        add_if_given(out, "ebb:flag", ebb_text_of(ebb_flags_take(&rest)));
    ebb_buffer_add_string(out, " .\n\n");
}
