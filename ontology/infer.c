/* Adds the facts that follow from sub-properties, equivalents, inverses, unions and intersections.
 * Chains of subclasses are left to classes.c. */
#include "ontology/terms.h"

enum { STEPS_OF_A_CONCLUSION = 40 };

static enum ebb_status conclude(struct ebb_build *build, const struct ebb_fact *from,
                                struct ebb_term *subject, struct ebb_term *predicate,
                                struct ebb_term *object)
{
    if (subject->kind == EBB_TERM_LITERAL || predicate->kind != EBB_TERM_IRI)
        return EBB_OK;
    EBB_TRY(ebb_spend(build, STEPS_OF_A_CONCLUSION, from->place));
    return ebb_add_fact(build, (struct ebb_fact){subject, predicate, object, .place = from->place,
                                                 .is_inferred = true});
}

static enum ebb_status conclude_both_ways(struct ebb_build *build, const struct ebb_fact *from,
                                          enum ebb_word word)
{
    struct ebb_term *predicate = build->ontology->words[word];
    EBB_TRY(conclude(build, from, from->subject, predicate, from->object));
    return conclude(build, from, from->object, predicate, from->subject);
}

/* Each class of a union is under it, and an intersection is under each of its classes. */
static enum ebb_status conclude_from_list(struct ebb_build *build, const struct ebb_fact *from,
                                          bool is_union)
{
    const struct ebb_ontology *ontology = build->ontology;
    size_t mark = ++build->marks; /* A list that is written out may be a ring. */
    for (struct ebb_term *list = from->object; list != NULL && list->mark != mark;
         list = ebb_object_of(ontology, list, EBB_WORD_REST)) {
        struct ebb_term *item = ebb_object_of(ontology, list, EBB_WORD_FIRST);
        list->mark = mark;
        EBB_TRY(ebb_spend(build, 2 * list->fact_count, from->place));
        if (item != NULL)
            EBB_TRY(conclude(build, from, is_union ? item : from->subject,
                             ontology->words[EBB_WORD_SUBCLASS], is_union ? from->subject : item));
    }
    return EBB_OK;
}

static enum ebb_status conclude_from(struct ebb_build *build, const struct ebb_fact *fact)
{
    struct ebb_term *const *words = build->ontology->words, *predicate = fact->predicate;
    EBB_TRY(ebb_spend(build, 1 + predicate->fact_count, fact->place));
    for (const struct ebb_fact *about = predicate->facts; about != NULL; about = about->next) {
        if (about->predicate == words[EBB_WORD_SUBPROPERTY])
            EBB_TRY(conclude(build, fact, fact->subject, about->object, fact->object));
        if (about->predicate == words[EBB_WORD_INVERSE])
            EBB_TRY(conclude(build, fact, fact->object, about->object, fact->subject));
    }
    if (predicate == words[EBB_WORD_SAME_CLASS])
        return conclude_both_ways(build, fact, EBB_WORD_SUBCLASS);
    if (predicate == words[EBB_WORD_SAME_PROPERTY])
        return conclude_both_ways(build, fact, EBB_WORD_SUBPROPERTY);
    if (predicate == words[EBB_WORD_INVERSE])
        return conclude_both_ways(build, fact, EBB_WORD_INVERSE);
    if (predicate == words[EBB_WORD_UNION] || predicate == words[EBB_WORD_INTERSECTION])
        return conclude_from_list(build, fact, predicate == words[EBB_WORD_UNION]);
    return EBB_OK;
}

/* A new fact about a property bears on facts that the round has already passed. */
enum ebb_status ebb_infer(struct ebb_build *build)
{
    for (size_t before = 0; before < build->fact_count;) {
        before = build->fact_count;
        for (size_t i = 0; i < build->fact_count; i++)
            EBB_TRY(conclude_from(build, build->facts[i]));
    }
    return EBB_OK;
}
