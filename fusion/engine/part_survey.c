#include "fusion/part_survey.h"

#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/runtime.h"
#include "fusion/language/functions.h"
#include "ontology/ontology.h"

enum { SHOWN_KEYS = 8 };

struct absence {
    int64_t events;
    struct ebb_buffer instead; /* The keys of the first such event, as a JSON array. */
};

struct surveyed {
    size_t pattern;
    struct ebb_survey_scope scope;
    const struct ebb_class *wanted_class; /* May be NULL. */
    struct ebb_map parts;                 /* By key, a struct absence. */
    int64_t events;
};

struct ebb_part_survey {
    struct surveyed patterns[EBB_MAX_PATTERNS];
    size_t count;
    struct ebb_ontology *ontology;
    struct ebb_arena arena;
};

static bool expects_absence(const struct ebb_expr *expr)
{
    return expr->kind == EBB_EXPR_CALL && (strcmp(expr->call.function->name, "has") == 0 ||
                                           strcmp(expr->call.function->name, "coalesce") == 0);
}

/* `arrives` says whether the event that `expr` is tried on is this pattern's. */
static void collect(struct ebb_map *parts, const struct ebb_expr *expr, uint32_t slot, bool arrives)
{
    if (expr == NULL || expects_absence(expr))
        return;
    if (expr->kind == EBB_EXPR_FIELD || expr->kind == EBB_EXPR_COLUMN) {
        bool is_own = expr->kind == EBB_EXPR_FIELD ? arrives : expr->name.slot == slot;
        if (is_own && expr->name.field.kind == EBB_FIELD_PART && expr->name.field.ontology == NULL)
            ebb_map_put(parts, expr->name.field.key);
    }
    for (expr = expr->operands; expr != NULL; expr = expr->next)
        collect(parts, expr, slot, arrives);
}

static void collect_all(struct ebb_map *parts, const struct ebb_syntax *syntax, size_t pattern)
{
    uint32_t slot = syntax->patterns[pattern].slot;
    const struct ebb_clause *clause;
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        for (clause = syntax->patterns[i].clauses; clause != NULL; clause = clause->next)
            collect(parts, clause->expr, slot, i == pattern);
    }
    for (clause = syntax->having; clause != NULL; clause = clause->next)
        collect(parts, clause->expr, slot, syntax->pattern_count == 1);
    for (size_t i = 0; i < syntax->column_count; i++)
        collect(parts, syntax->columns[i].key, slot, true);
    for (size_t i = 0; i < syntax->measure_count; i++)
        collect(parts, syntax->measures[i].expr, slot, true);
}

static void add_pattern(struct ebb_part_survey *survey, const struct ebb_syntax *syntax,
                        size_t index)
{
    const struct ebb_pattern *pattern = &syntax->patterns[index];
    struct surveyed *added = &survey->patterns[survey->count];
    collect_all(&added->parts, syntax, index);
    if (added->parts.count == 0)
        return;
    survey->count++;
    added->pattern = index;
    added->scope = (struct ebb_survey_scope){ebb_arena_text(&survey->arena, pattern->filter),
                                             ebb_arena_text(&survey->arena, pattern->class_name)};
    if (pattern->class_name.length > 0)
        added->wanted_class = ebb_ontology_class(survey->ontology, pattern->class_name);
    for (size_t i = 0; i < added->parts.count; i++)
        added->parts.entries[i].pointer = ebb_alloc(sizeof(struct absence));
}

struct ebb_part_survey *ebb_part_survey_new(const struct ebb_engine *engine, struct ebb_text rule)
{
    struct ebb_part_survey *survey = ebb_alloc(sizeof *survey);
    const struct ebb_statement *statement = ebb_find_statement(&engine->rules, rule);
    survey->ontology = ebb_ontology_hold(ebb_engine_ontology(engine));
    for (size_t i = 0; statement != NULL && i < statement->syntax.pattern_count; i++)
        add_pattern(survey, &statement->syntax, i);
    return survey;
}

void ebb_part_survey_free(struct ebb_part_survey **survey)
{
    if (*survey == NULL)
        return;
    for (size_t i = 0; i < (*survey)->count; i++) {
        struct ebb_map *parts = &(*survey)->patterns[i].parts;
        for (size_t j = 0; j < parts->count; j++) {
            ebb_buffer_free(&((struct absence *)parts->entries[j].pointer)->instead);
            free(parts->entries[j].pointer);
        }
        ebb_map_free(parts);
    }
    ebb_ontology_release(&(*survey)->ontology);
    ebb_arena_free(&(*survey)->arena);
    free(*survey);
    *survey = NULL;
}

bool ebb_part_survey_scope(const struct ebb_part_survey *survey, size_t index,
                           struct ebb_survey_scope *scope)
{
    if (index < survey->count)
        *scope = survey->patterns[index].scope;
    return index < survey->count;
}

static void list_keys(struct ebb_buffer *out, const struct ebb_event *event)
{
    ebb_json_open(out, NULL, '[');
    for (size_t i = 0; i < event->part_count && i < SHOWN_KEYS; i++) {
        if (!ebb_part_is_null(&event->parts[i]))
            ebb_json_text(out, NULL, event->parts[i].key);
    }
    ebb_json_close(out, ']');
}

void ebb_part_survey_count(struct ebb_part_survey *survey, size_t index,
                           const struct ebb_event *event)
{
    struct surveyed *pattern = &survey->patterns[index];
    pattern->events++;
    for (size_t i = 0; i < pattern->parts.count; i++) {
        struct ebb_field field = {EBB_FIELD_PART, pattern->parts.entries[i].key};
        struct absence *absence = pattern->parts.entries[i].pointer;
        if (!ebb_value_has_text(ebb_field_read(&field, event)) && absence->events++ == 0)
            list_keys(&absence->instead, event);
    }
}

static bool is_in_scope(const struct ebb_part_survey *survey, const struct surveyed *pattern,
                        const struct ebb_event *event)
{
    if (pattern->wanted_class == NULL)
        return ebb_filter_matches(pattern->scope.filter, event->topic);
    const struct ebb_class *own = ebb_ontology_class(survey->ontology, event->class_name);
    return own != NULL && ebb_class_is(own, pattern->wanted_class);
}

void ebb_part_survey_offer(struct ebb_part_survey *survey, const struct ebb_event *event)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (is_in_scope(survey, &survey->patterns[i], event))
            ebb_part_survey_count(survey, i, event);
    }
}

static void add_absences(struct ebb_buffer *out, const struct surveyed *pattern)
{
    for (size_t i = 0; i < pattern->parts.count; i++) {
        const struct absence *absence = pattern->parts.entries[i].pointer;
        if (absence->events == 0)
            continue;
        ebb_json_open(out, NULL, '{');
        ebb_json_integer(out, "pattern", (int64_t)pattern->pattern);
        ebb_json_text(out, "part", pattern->parts.entries[i].key);
        ebb_json_integer(out, "absent", absence->events);
        ebb_json_integer(out, "surveyed", pattern->events);
        ebb_json_raw(out, "instead", ebb_buffer_text(&absence->instead));
        ebb_json_close(out, '}');
    }
}

void ebb_part_survey_annotate(const struct ebb_part_survey *survey, struct ebb_buffer *explanation)
{
    ebb_buffer_truncate(explanation, explanation->length - strlen("}"));
    ebb_json_open(explanation, "absent_parts", '[');
    for (size_t i = 0; i < survey->count; i++)
        add_absences(explanation, &survey->patterns[i]);
    ebb_json_close(explanation, ']');
    ebb_json_close(explanation, '}');
}
