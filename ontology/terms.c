#include "ontology/terms.h"

#include "core/json.h"
#include "core/memory.h"

struct ebb_text ebb_last_part(struct ebb_text iri)
{
    size_t start = iri.length;
    while (start > 0 && strchr("#/:", iri.bytes[start - 1]) == NULL)
        start--;
    return ebb_text_after(iri, start);
}

/* The key of a blank node or a literal starts with a byte that no text has. */
struct ebb_term *ebb_term_of(struct ebb_build *build, enum ebb_term_kind kind, struct ebb_text text,
                             const struct ebb_term *datatype)
{
    struct ebb_ontology *ontology = build->ontology;
    size_t start = kind == EBB_TERM_IRI ? 0 : 1;
    ebb_buffer_truncate(&build->key, 0);
    ebb_buffer_add(&build->key, &(char){(char)kind}, start);
    ebb_buffer_add_text(&build->key, text);
    if (kind == EBB_TERM_BLANK)
        ebb_buffer_printf(&build->key, "%c%zu", '\0', build->place.file);
    if (datatype != NULL)
        ebb_buffer_printf(&build->key, "%c%s", '\0', datatype->text.bytes);
    struct ebb_map_entry *entry = ebb_map_put(&ontology->terms, ebb_buffer_text(&build->key));
    if (entry->pointer == NULL) {
        struct ebb_term term = {kind, .text = {entry->key.bytes + start, text.length},
                                .datatype = datatype, .place = build->place};
        term.name = kind == EBB_TERM_IRI ? ebb_last_part(term.text) : term.text;
        entry->pointer = ebb_arena_copy(&ontology->arena, &term, sizeof term);
    }
    return entry->pointer;
}

struct ebb_term *ebb_find_iri(const struct ebb_ontology *ontology, struct ebb_text iri)
{
    const struct ebb_map_entry *entry = ebb_map_find(&ontology->terms, iri);
    return entry != NULL ? entry->pointer : NULL;
}

enum ebb_status ebb_add_fact(struct ebb_build *build, struct ebb_fact fact)
{
    const struct ebb_term *key[] = {fact.subject, fact.predicate, fact.object};
    if (ebb_map_put(&build->known, (struct ebb_text){(const char *)key, sizeof key})->number++ > 0)
        return EBB_OK;
    if (build->fact_count == EBB_MAX_FACTS)
        return ebb_build_fail(build, fact.place,
                              "the ontology is past the limit of 1,000,000 statements, with those "
                              "that follow from them; load only what events need");
    fact.next = NULL;
    struct ebb_fact *added = ebb_arena_copy(&build->ontology->arena, &fact, sizeof fact);
    struct ebb_term *subject = fact.subject;
    *(subject->last_fact != NULL ? &subject->last_fact->next : &subject->facts) = added;
    subject->last_fact = added;
    subject->fact_count++;
    build->facts =
        ebb_grow(build->facts, &build->fact_capacity, build->fact_count + 1, sizeof(void *));
    build->facts[build->fact_count++] = added;
    return EBB_OK;
}

enum ebb_status ebb_spend(struct ebb_build *build, size_t steps, struct ebb_turtle_place place)
{
    if ((build->steps += steps) <= EBB_MAX_BUILD_STEPS)
        return EBB_OK;
    return ebb_build_fail(build, place,
                          "working the ontology out is past the limit of 200 million steps; "
                          "shorten its chains of classes and properties, or load only what "
                          "events need");
}

const struct ebb_fact *ebb_fact_from(const struct ebb_fact *fact, const struct ebb_term *predicate)
{
    while (fact != NULL && fact->predicate != predicate)
        fact = fact->next;
    return fact;
}

struct ebb_term *ebb_object_of(const struct ebb_ontology *ontology, const struct ebb_term *subject,
                               enum ebb_word word)
{
    const struct ebb_fact *fact = ebb_fact_from(subject->facts, ontology->words[word]);
    return fact != NULL ? fact->object : NULL;
}

bool ebb_term_is_builtin(const struct ebb_term *term)
{
    return ebb_text_starts_with(term->text, EBB_RDF) ||
           ebb_text_starts_with(term->text, EBB_RDFS) || ebb_text_starts_with(term->text, EBB_OWL);
}

struct ebb_part ebb_term_as_part(const struct ebb_term *term)
{
    struct ebb_part part = {.value = term->text, .kind = EBB_STRING};
    if (term->datatype == NULL || ebb_text_is(term->datatype->text, EBB_XSD "string"))
        return part;
    if (ebb_json_is_number(term->text))
        part.kind = EBB_NUMBER;
    else if (ebb_text_is(term->text, "true") || ebb_text_is(term->text, "false"))
        part.kind = EBB_JSON;
    return part;
}

void ebb_set_add(struct ebb_term_set *set, const struct ebb_term *term)
{
    ebb_map_put(&set->map, (struct ebb_text){(const char *)&term, sizeof(void *)})->pointer =
        (void *)term;
}

bool ebb_set_has(const struct ebb_term_set *set, const struct ebb_term *term)
{
    return ebb_map_find(&set->map, (struct ebb_text){(const char *)&term, sizeof(void *)}) != NULL;
}

void ebb_set_add_objects(struct ebb_term_set *set, const struct ebb_ontology *ontology,
                         const struct ebb_term *subject, enum ebb_word word)
{
    EBB_EACH_FACT (fact, ontology, subject, word) {
        if (fact->object->kind == EBB_TERM_IRI)
            ebb_set_add(set, fact->object);
    }
}
