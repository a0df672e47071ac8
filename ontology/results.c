/* The results of each class: their units and limits, checked, and inherited by key. */
#include "ontology/terms.h"

#include <math.h>
#include <stdlib.h>

#include "core/limits.h"

/* Other vocabularies call a quantity's two halves by these names too. */
static const struct ebb_term *object_named(const struct ebb_term *subject, const char *name,
                                           const char *other_name)
{
    for (const struct ebb_fact *fact = subject->facts; fact != NULL; fact = fact->next) {
        if (ebb_text_is(fact->predicate->name, name) ||
            ebb_text_is(fact->predicate->name, other_name))
            return fact->object;
    }
    return NULL;
}

/* An IRI and a code are one unit if the IRI ends in the code. */
static bool same_unit(struct ebb_text a, struct ebb_text b)
{
    return ebb_text_equal(a, b) ||
           (memchr(a.bytes, ':', a.length) != NULL && ebb_text_equal(ebb_last_part(a), b)) ||
           (memchr(b.bytes, ':', b.length) != NULL && ebb_text_equal(a, ebb_last_part(b)));
}

static enum ebb_status agree_on_unit(struct ebb_build *build, const struct ebb_fact *limit,
                                     struct ebb_text unit, struct ebb_result_spec *result)
{
    if (result->unit.length == 0)
        result->unit = unit;
    if (unit.length == 0 || same_unit(unit, result->unit))
        return EBB_OK;
    return ebb_build_fail(build, limit->place,
                          "the result \"%.*s\" has the unit \"%.*s\", but its %s has \"%.*s\"; "
                          "give the result and its limits one unit",
                          EBB_QUOTE(result->key), EBB_QUOTE(result->unit),
                          limit->predicate->name.bytes, EBB_QUOTE(unit));
}

/* A limit is 60, "60 Cel", "60"^^unit:Cel, or a node with a value and a unit. */
static enum ebb_status read_limit(struct ebb_build *build, const struct ebb_fact *limit,
                                  struct ebb_result_spec *result, double *number)
{
    const struct ebb_term *value = limit->object, *unit = object_named(value, "unit", "unitCode");
    EBB_TRY(ebb_spend(build, 8 * value->fact_count, limit->place));
    if (unit != NULL)
        EBB_TRY(agree_on_unit(build, limit, unit->text, result));
    if (value->kind != EBB_TERM_LITERAL)
        value = object_named(value, "value", "numericValue");
    char *rest = NULL;
    if (value != NULL && value->kind == EBB_TERM_LITERAL)
        *number = strtod(value->text.bytes, &rest);
    if (rest == NULL || rest == value->text.bytes || isnan(*number) || *rest == ',')
        return ebb_build_fail(build, limit->place,
                              "the %s of \"%.*s\" is no number; write one such as 8.5, or "
                              "[ ebb:value 8.5 ; ebb:unit \"Cel\" ]",
                              limit->predicate->name.bytes, EBB_QUOTE(result->key));
    struct ebb_text written = ebb_text_trim(ebb_text_of(rest));
    if (written.length == 0 && value->datatype != NULL &&
        !ebb_text_starts_with(value->datatype->text, EBB_XSD))
        written = value->datatype->text;
    return agree_on_unit(build, limit, written, result);
}

/* Leaves `*fact` NULL if the result has no such fact. */
static enum ebb_status only_fact(struct ebb_build *build, const struct ebb_term *result,
                                 enum ebb_word word, const struct ebb_fact **fact)
{
    const struct ebb_term *predicate = build->ontology->words[word];
    *fact = ebb_fact_from(result->facts, predicate);
    const struct ebb_fact *second = *fact ? ebb_fact_from((*fact)->next, predicate) : NULL;
    if (second != NULL)
        return ebb_build_fail(
            build, second->place,
            "a result has one ebb:%s, and this one has both \"%.*s\" and \"%.*s\"",
            predicate->name.bytes, EBB_QUOTE((*fact)->object->text),
            EBB_QUOTE(second->object->text));
    return EBB_OK;
}

static enum ebb_status check_range(struct ebb_build *build, const struct ebb_result_spec *result,
                                   struct ebb_turtle_place place)
{
    if (result->minimum > result->maximum)
        return ebb_build_fail(build, place, "the minimum of \"%.*s\", %g, is above its maximum, %g",
                              EBB_QUOTE(result->key), result->minimum, result->maximum);
    return EBB_OK;
}

static enum ebb_status read_result(struct ebb_build *build, const struct ebb_term *term,
                                   struct ebb_result_spec *result)
{
    const struct ebb_fact *key, *unit, *minimum, *maximum;
    const struct ebb_term *property = ebb_object_of(build->ontology, term, EBB_WORD_FOR_PROPERTY);
    EBB_TRY(ebb_spend(build, 5 * term->fact_count, term->place));
    EBB_TRY(only_fact(build, term, EBB_WORD_KEY, &key));
    EBB_TRY(only_fact(build, term, EBB_WORD_UNIT, &unit));
    EBB_TRY(only_fact(build, term, EBB_WORD_MINIMUM, &minimum));
    EBB_TRY(only_fact(build, term, EBB_WORD_MAXIMUM, &maximum));
    *result = (struct ebb_result_spec){
        key != NULL ? key->object->text : EBB_TEXT(""),
        property != NULL && property->kind == EBB_TERM_IRI ? property->text : EBB_TEXT(""),
        unit != NULL ? unit->object->text : EBB_TEXT(""), -INFINITY, INFINITY};
    if (minimum != NULL)
        EBB_TRY(read_limit(build, minimum, result, &result->minimum));
    if (maximum != NULL)
        EBB_TRY(read_limit(build, maximum, result, &result->maximum));
    if (key == NULL && (minimum != NULL || maximum != NULL))
        return ebb_build_fail(build, term->place,
                              "a result with limits needs ebb:key, the part that they apply to");
    return check_range(build, result, term->place);
}

/* Limits in another unit say nothing of this result. */
static void inherit(struct ebb_result_spec *result, const struct ebb_result_spec *above)
{
    if (result->property.length == 0)
        result->property = above->property;
    if (result->unit.length == 0)
        result->unit = above->unit;
    if (above->unit.length > 0 && !same_unit(result->unit, above->unit))
        return;
    if (isinf(result->minimum))
        result->minimum = above->minimum;
    if (isinf(result->maximum))
        result->maximum = above->maximum;
}

/* `results` has room for EBB_MAX_PARTS. */
static enum ebb_status add_result(struct ebb_build *build, const struct ebb_fact *produces,
                                  struct ebb_result_spec *results, size_t *count)
{
    struct ebb_result_spec result;
    if (produces->object->kind == EBB_TERM_LITERAL)
        return ebb_build_fail(build, produces->place,
                              "a result is a node, such as [ ebb:key \"T\" ; ebb:unit \"Cel\" ]");
    EBB_TRY(read_result(build, produces->object, &result));
    EBB_TRY(ebb_spend(build, *count, produces->place));
    result.stated_by = produces->subject->text;
    for (size_t i = 0; i < *count && result.key.length > 0; i++) {
        if (ebb_text_equal(results[i].key, result.key)) {
            inherit(&results[i], &result);
            return check_range(build, &results[i], produces->place);
        }
    }
    if (*count == EBB_MAX_PARTS)
        return ebb_build_fail(build, produces->place, "a class is limited to %d results",
                              EBB_MAX_PARTS);
    results[(*count)++] = result;
    return EBB_OK;
}

enum ebb_status ebb_build_results(struct ebb_build *build)
{
    struct ebb_ontology *ontology = build->ontology;
    struct ebb_result_spec results[EBB_MAX_PARTS];
    size_t total = 0;
    for (size_t i = 0; i < build->fact_count; i++) { /* Also those that no class produces. */
        const struct ebb_fact *fact = build->facts[i];
        if (fact->predicate == ontology->words[EBB_WORD_MINIMUM] ||
            fact->predicate == ontology->words[EBB_WORD_MAXIMUM])
            EBB_TRY(read_result(build, fact->subject, results));
    }
    for (size_t i = 0; i < ontology->classes.count; i++) {
        struct ebb_class *own = ontology->classes.all[i]->term->as_class;
        own->result_count = 0;
        for (size_t j = 0; j < own->ancestors.count; j++) {
            EBB_EACH_FACT (fact, ontology, own->ancestors.all[j]->term, EBB_WORD_PRODUCES)
                EBB_TRY(add_result(build, fact, results, &own->result_count));
        }
        if ((total += own->result_count) > EBB_MAX_FACTS)
            return ebb_build_fail(build, own->term->place,
                                  "the classes are past the limit of 1,000,000 results, with "
                                  "those that they inherit");
        own->results =
            ebb_arena_copy(&ontology->arena, results, own->result_count * sizeof *results);
    }
    return EBB_OK;
}
