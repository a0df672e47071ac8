/* Which device an event comes from, and what the ontology says of that device. */
#include "ontology/terms.h"

#include "core/suggest.h"

static enum ebb_status add_source(struct ebb_build *build, const struct ebb_fact *fact)
{
    if ((fact->subject->roles & EBB_IS_DEVICE) == 0 || fact->object->kind == EBB_TERM_BLANK)
        return ebb_build_fail(build, fact->place,
                              "ebb:source gives one device its source, as in ex:logger-7 "
                              "ebb:source \"0x7A\"");
    struct ebb_map_entry *entry = ebb_map_put(&build->ontology->sources, fact->object->text);
    const struct ebb_term *other = entry->pointer;
    if (other != NULL && other != fact->subject)
        return ebb_build_fail(build, fact->place,
                              "\"%.*s\" is already the source of %s; one source is one device",
                              EBB_QUOTE(fact->object->text), other->text.bytes);
    entry->pointer = fact->subject;
    return EBB_OK;
}

/* A stated source wins over a name, and a name that two devices share stands for neither. */
enum ebb_status ebb_build_devices(struct ebb_build *build)
{
    struct ebb_ontology *ontology = build->ontology;
    for (size_t i = 0; i < build->fact_count; i++) {
        if (build->facts[i]->predicate == ontology->words[EBB_WORD_SOURCE])
            EBB_TRY(add_source(build, build->facts[i]));
    }
    size_t stated = ontology->sources.count;
    for (size_t i = 0; i < ontology->terms.count; i++) {
        struct ebb_term *term = ontology->terms.entries[i].pointer;
        if ((term->roles & EBB_IS_DEVICE) == 0)
            continue;
        ebb_map_put(&ontology->sources, term->text)->pointer = term;
        size_t before = ontology->sources.count;
        struct ebb_map_entry *entry = ebb_map_put(&ontology->sources, term->name);
        if (entry >= ontology->sources.entries + stated)
            entry->pointer = ontology->sources.count > before ? term : NULL;
    }
    return EBB_OK;
}

static const struct ebb_term *device_called(const struct ebb_ontology *ontology,
                                            struct ebb_text name)
{
    const struct ebb_map_entry *entry =
        name.length > 0 ? ebb_map_find(&ontology->sources, name) : NULL;
    return entry != NULL ? entry->pointer : NULL;
}

struct ebb_text ebb_ontology_device(const struct ebb_ontology *ontology, struct ebb_text name)
{
    const struct ebb_term *device = device_called(ontology, name);
    return device != NULL ? device->text : EBB_TEXT("");
}

struct ebb_text ebb_ontology_device_at(const struct ebb_ontology *ontology, struct ebb_text topic)
{
    const struct ebb_term *device = ebb_topic_tree_find(&ontology->device_topics, topic);
    return device != NULL ? device->text : EBB_TEXT("");
}

static const struct ebb_term *stated_of(const struct ebb_term *subject, struct ebb_text name)
{
    for (const struct ebb_fact *fact = subject->facts; fact != NULL; fact = fact->next) {
        if (ebb_text_equal(fact->predicate->name, name))
            return fact->object;
    }
    return NULL;
}

/* What is said of a kind of device holds for each one that does not say otherwise. */
static const struct ebb_term *said_of(const struct ebb_ontology *ontology,
                                      const struct ebb_term *subject, struct ebb_text name)
{
    const struct ebb_term *value = stated_of(subject, name);
    EBB_EACH_FACT (type, ontology, subject, EBB_WORD_TYPE) {
        const struct ebb_class *kind = type->object->as_class;
        for (size_t i = 0; value == NULL && kind != NULL && i < kind->ancestors.count; i++) {
            const struct ebb_term *above = kind->ancestors.all[i]->term;
            value = above->in_core ? NULL : stated_of(above, name);
        }
    }
    return value;
}

bool ebb_ontology_describe(const struct ebb_ontology *ontology, struct ebb_text device,
                           struct ebb_text path, struct ebb_part *value)
{
    const struct ebb_term *term = device_called(ontology, device);
    for (struct ebb_text step; term != NULL && path.length > 0;
         term = said_of(ontology, term, step))
        ebb_text_take_until(&path, '.', &step);
    if (term == NULL || term->kind == EBB_TERM_BLANK)
        return false;
    *value = ebb_term_as_part(term);
    return true;
}

enum ebb_status ebb_ontology_check_path(const struct ebb_ontology *ontology, struct ebb_text path,
                                        struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {0};
    ebb_text_take_until(&path, '.', &suggestion.typed);
    for (size_t i = 0; i < ontology->sources.count; i++) {
        const struct ebb_term *device = ontology->sources.entries[i].pointer;
        if (device != NULL && said_of(ontology, device, suggestion.typed) != NULL)
            return EBB_OK;
        for (const struct ebb_fact *fact = device ? device->facts : NULL; fact; fact = fact->next)
            ebb_suggestion_offer(&suggestion, fact->predicate->name);
    }
    if (suggestion.best.length == 0)
        return EBB_OK;
    return ebb_fail(error, EBB_INVALID,
                    "no device has \"%.*s\"%s; a part of that name goes in backticks",
                    EBB_QUOTE(suggestion.typed), ebb_suggestion_phrase(&suggestion));
}
