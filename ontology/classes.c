/* Tells which terms are classes, devices, services and observed properties, and works out the
 * ancestors and members of each class. */
#include "ontology/terms.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"

/* The search for slips is only an aid, so in a large ontology it ends without a failure. */
enum { MOST_SPELLING_STEPS = 50000000 };

/* The terms that a climb has reached. */
struct climb {
    struct ebb_term **terms;
    size_t count, capacity;
    size_t spelling_steps; /* Of the whole build. */
};

static void reach(struct ebb_build *build, struct climb *climb, struct ebb_term *term)
{
    if (term->mark == build->marks)
        return;
    term->mark = build->marks;
    climb->terms = ebb_grow(climb->terms, &climb->capacity, climb->count + 1, sizeof(void *));
    climb->terms[climb->count++] = term;
}

/* Reaches and marks `start` and every class above it. */
static void climb_from(struct ebb_build *build, struct climb *climb, struct ebb_term *start)
{
    build->marks++;
    climb->count = 0;
    reach(build, climb, start);
    for (size_t i = 0; i < climb->count; i++) {
        build->steps += 4 + climb->terms[i]->fact_count;
        EBB_EACH_FACT (fact, build->ontology, climb->terms[i], EBB_WORD_SUBCLASS)
            reach(build, climb, fact->object);
    }
}

static bool was_reached(const struct ebb_build *build, enum ebb_word word)
{
    return build->ontology->words[word]->mark == build->marks;
}

static void give_role(struct ebb_term *term, unsigned role)
{
    if (term->kind == EBB_TERM_IRI && !ebb_term_is_builtin(term))
        term->roles |= role;
}

static void note_type(struct ebb_build *build, struct climb *climb, const struct ebb_fact *fact)
{
    give_role(fact->object, EBB_IS_CLASS);
    climb_from(build, climb, fact->object);
    if (was_reached(build, EBB_WORD_OWL_CLASS) || was_reached(build, EBB_WORD_RDFS_CLASS))
        give_role(fact->subject, EBB_IS_CLASS);
    if (was_reached(build, EBB_WORD_SYSTEM))
        give_role(fact->subject, EBB_IS_DEVICE);
    if (was_reached(build, EBB_WORD_SERVICE))
        give_role(fact->subject, EBB_IS_SERVICE);
    if (was_reached(build, EBB_WORD_PROPERTY))
        give_role(fact->subject, EBB_IS_PROPERTY);
}

static void note_roles(struct ebb_build *build, struct climb *climb, const struct ebb_fact *fact)
{
    static const struct {
        enum ebb_word word;
        unsigned subject, object;
    } roles[] = {
        {EBB_WORD_SUBCLASS, EBB_IS_CLASS, EBB_IS_CLASS},
        {EBB_WORD_OBSERVES, 0, EBB_IS_PROPERTY},
        {EBB_WORD_FOR_PROPERTY, 0, EBB_IS_PROPERTY},
        {EBB_WORD_SENSES, EBB_IS_DEVICE, EBB_IS_PROPERTY},
        {EBB_WORD_SOURCE, EBB_IS_DEVICE, 0},
        {EBB_WORD_GENERATES, EBB_IS_DEVICE, 0},
        {EBB_WORD_EXECUTES, EBB_IS_SERVICE, 0},
    };
    struct ebb_term *const *words = build->ontology->words;
    if (fact->predicate == words[EBB_WORD_TYPE])
        note_type(build, climb, fact);
    for (size_t i = 0; i < EBB_COUNT(roles); i++) {
        if (fact->predicate == words[roles[i].word]) {
            give_role(fact->subject, roles[i].subject);
            give_role(fact->object, roles[i].object);
        }
    }
}

/* Whether nothing is said of it but its name. */
static bool is_undescribed(const struct ebb_term *term)
{
    return term->kind == EBB_TERM_IRI && term->facts == NULL && !term->in_core;
}

/* A class that is mentioned and never described may be defined elsewhere, unless a described class
 * beside it has nearly its name. One that it would be the parent of does not count. */
static enum ebb_status check_spelling(struct ebb_build *build, struct climb *climb,
                                      const struct ebb_term *term)
{
    const struct ebb_ontology *ontology = build->ontology;
    struct ebb_suggestion suggestion = {.typed = term->name};
    struct ebb_text space = {term->text.bytes, term->text.length - term->name.length};
    for (size_t i = 0; i < ontology->terms.count && climb->spelling_steps++ < MOST_SPELLING_STEPS;
         i++) {
        const struct ebb_term *other = ontology->terms.entries[i].pointer;
        if ((other->roles & EBB_IS_CLASS) == 0 || other->facts == NULL ||
            other->mark == build->marks ||
            other->text.length - other->name.length != space.length ||
            memcmp(other->text.bytes, space.bytes, space.length) != 0)
            continue;
        climb->spelling_steps += other->fact_count + other->name.length * term->name.length;
        if (ebb_object_of(ontology, other, EBB_WORD_SUBCLASS) != term)
            ebb_suggestion_offer(&suggestion, other->name);
    }
    if (suggestion.best.length == 0 || suggestion.distance > 2)
        return EBB_OK;
    return ebb_build_fail(build, term->place,
                          "the class \"%.*s\" is described nowhere%s; if it is meant, declare it "
                          "with \"a owl:Class\"",
                          EBB_QUOTE(term->name), ebb_suggestion_phrase(&suggestion));
}

/* Makes `term` a class under ebb:Event, as `fact` uses it like one. */
static enum ebb_status make_event_class(struct ebb_build *build, struct climb *climb,
                                        struct ebb_term *term, const struct ebb_fact *fact)
{
    struct ebb_term *const *words = build->ontology->words;
    struct ebb_fact under = {term, words[EBB_WORD_SUBCLASS], .place = fact->place,
                             .is_inferred = true};
    if (term->kind != EBB_TERM_IRI)
        return ebb_build_fail(build, fact->place,
                              "ebb:%s needs a class with an IRI, such as ex:DoorEvent",
                              fact->predicate->name.bytes);
    give_role(term, EBB_IS_CLASS);
    EBB_EACH_FACT (type, build->ontology, term, EBB_WORD_TYPE) { /* Written as an instance. */
        under.object = type->object;
        if (!ebb_term_is_builtin(type->object))
            EBB_TRY(ebb_add_fact(build, under));
    }
    climb_from(build, climb, term);
    if (was_reached(build, EBB_WORD_EVENT))
        return EBB_OK;
    for (size_t i = 0; i < climb->count; i++) {
        if (is_undescribed(climb->terms[i]))
            EBB_TRY(check_spelling(build, climb, climb->terms[i]));
    }
    under.object = words[EBB_WORD_EVENT];
    return ebb_add_fact(build, under);
}

static enum ebb_status note_event_class(struct ebb_build *build, struct climb *climb,
                                        const struct ebb_fact *fact)
{
    struct ebb_term *const *words = build->ontology->words, *predicate = fact->predicate;
    if (predicate == words[EBB_WORD_GENERATES] || predicate == words[EBB_WORD_EXECUTES])
        return make_event_class(build, climb, fact->object, fact);
    if ((predicate == words[EBB_WORD_TOPIC] || predicate == words[EBB_WORD_PRODUCES]) &&
        (fact->subject->roles & EBB_IS_DEVICE) == 0)
        return make_event_class(build, climb, fact->subject, fact);
    return EBB_OK;
}

static void list_classes(struct ebb_ontology *ontology)
{
    struct ebb_classes *classes = &ontology->classes;
    size_t count = 0;
    for (size_t i = 0; i < ontology->terms.count; i++)
        count += ((struct ebb_term *)ontology->terms.entries[i].pointer)->roles & EBB_IS_CLASS;
    classes->all = ebb_arena_alloc(&ontology->arena, count * sizeof(void *));
    for (size_t i = 0; i < ontology->terms.count; i++) {
        struct ebb_term *term = ontology->terms.entries[i].pointer;
        if ((term->roles & EBB_IS_CLASS) == 0)
            continue;
        term->roles &= ~(unsigned)(EBB_IS_DEVICE | EBB_IS_SERVICE); /* It speaks for its kind. */
        term->as_class = ebb_arena_copy(
            &ontology->arena, &(struct ebb_class){term->text, classes->count, .term = term},
            sizeof *term->as_class);
        classes->all[classes->count++] = term->as_class;
    }
}

static enum ebb_status find_ancestors(struct ebb_build *build, struct climb *climb)
{
    struct ebb_ontology *ontology = build->ontology;
    size_t pairs = 0;
    for (size_t i = 0; i < ontology->classes.count; i++) {
        struct ebb_class *own = ontology->classes.all[i]->term->as_class;
        climb_from(build, climb, own->term);
        EBB_TRY(ebb_spend(build, 1, own->term->place));
        if ((pairs += climb->count) > EBB_MAX_FACTS)
            return ebb_build_fail(build, own->term->place,
                                  "the taxonomy is past the limit of 1,000,000 pairs of a class "
                                  "and an ancestor; make it less deep");
        own->is_event = was_reached(build, EBB_WORD_EVENT);
        own->term->roles |=
            was_reached(build, EBB_WORD_PROPERTY) && !own->term->in_core ? EBB_IS_PROPERTY : 0;
        own->ancestors.all = ebb_arena_alloc(&ontology->arena, climb->count * sizeof(void *));
        for (size_t j = 0; j < climb->count; j++) {
            struct ebb_class *ancestor = climb->terms[j]->as_class;
            if (ancestor != NULL) {
                own->ancestors.all[own->ancestors.count++] = ancestor;
                ancestor->members.count++;
            }
        }
    }
    return EBB_OK;
}

/* A class has more ancestors than any class above it. */
static int compare_depths(const void *first, const void *second)
{
    const struct ebb_class *a = *(const struct ebb_class *const *)first;
    const struct ebb_class *b = *(const struct ebb_class *const *)second;
    if (a->ancestors.count != b->ancestors.count)
        return a->ancestors.count > b->ancestors.count ? -1 : 1;
    return strcmp(a->iri.bytes, b->iri.bytes);
}

static void find_members(struct ebb_ontology *ontology)
{
    const struct ebb_classes classes = ontology->classes;
    for (size_t i = 0; i < classes.count; i++) {
        struct ebb_class *own = classes.all[i]->term->as_class;
        qsort(own->ancestors.all + 1, own->ancestors.count - 1, sizeof(void *), compare_depths);
        own->members = (struct ebb_classes){
            ebb_arena_alloc(&ontology->arena, own->members.count * sizeof(void *))};
    }
    for (size_t i = 0; i < classes.count; i++) {
        for (size_t j = 0; j < classes.all[i]->ancestors.count; j++) {
            struct ebb_classes *members =
                &classes.all[i]->ancestors.all[j]->term->as_class->members;
            members->all[members->count++] = classes.all[i];
        }
    }
}

static enum ebb_status build_with(struct ebb_build *build, struct climb *climb)
{
    for (size_t i = 0; i < build->fact_count; i++) {
        note_roles(build, climb, build->facts[i]);
        EBB_TRY(ebb_spend(build, 1, build->facts[i]->place));
    }
    for (size_t i = 0; i < build->fact_count; i++) {
        EBB_TRY(note_event_class(build, climb, build->facts[i]));
        EBB_TRY(ebb_spend(build, 1, build->facts[i]->place));
    }
    list_classes(build->ontology);
    EBB_TRY(find_ancestors(build, climb));
    find_members(build->ontology);
    return EBB_OK;
}

enum ebb_status ebb_build_classes(struct ebb_build *build)
{
    struct climb climb = {0};
    enum ebb_status status = build_with(build, &climb);
    free(climb.terms);
    return status;
}

struct ebb_classes ebb_ontology_classes(const struct ebb_ontology *ontology)
{
    return ontology->classes;
}

bool ebb_class_is(const struct ebb_class *narrow, const struct ebb_class *wide)
{
    for (size_t i = 0; i < narrow->ancestors.count; i++) {
        if (narrow->ancestors.all[i] == wide)
            return true;
    }
    return false;
}

void ebb_add_observed(struct ebb_term_set *set, const struct ebb_ontology *ontology,
                      const struct ebb_class *events)
{
    for (size_t i = 0; i < events->ancestors.count; i++) {
        const struct ebb_term *ancestor = events->ancestors.all[i]->term;
        ebb_set_add_objects(set, ontology, ancestor, EBB_WORD_OBSERVES);
        EBB_EACH_FACT (result, ontology, ancestor, EBB_WORD_PRODUCES)
            ebb_set_add_objects(set, ontology, result->object, EBB_WORD_FOR_PROPERTY);
    }
}
