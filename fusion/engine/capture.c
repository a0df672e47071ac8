#include "fusion/engine/capture.h"

#include "core/memory.h"
#include "fusion/engine/runtime.h"

/* The slots of the patterns in `fits`. */
EBB_INLINE uint32_t slots_of(const struct ebb_syntax *syntax, unsigned fits)
{
    uint32_t slots = 0;
    for (; fits != 0; fits &= fits - 1)
        slots |= 1U << syntax->patterns[__builtin_ctz(fits)].slot;
    return slots;
}

/* False if a key is missing. */
static bool read_columns(const struct ebb_syntax *syntax, uint32_t slots, struct ebb_scope *scope,
                         struct ebb_value *values)
{
    for (size_t i = EBB_COLUMN_KEYS; i < syntax->column_count; i++) {
        const struct ebb_column *column = &syntax->columns[i];
        if ((column->slots & slots) == 0 && column->key == NULL)
            values[i] = EBB_MISSING;
        else if (column->key == NULL)
            values[i] = ebb_field_read(&column->field, scope->event);
        else if (!ebb_value_has_text(values[i] = ebb_evaluate_text(column->key, scope)))
            return false;
    }
    return true;
}

EBB_APART struct ebb_row *capture_with_values(struct ebb_statement *statement, unsigned fits)
{
    struct ebb_engine *engine = statement->engine;
    const struct ebb_syntax *syntax = statement->model;
    const struct ebb_event *event = engine->scope.event;
    uint32_t slots = slots_of(syntax, fits);
    size_t copied = (slots & syntax->copied_slots) != 0 ? event->part_count : 0;
    size_t count = syntax->column_count + 2 * copied, bytes = 0, offset;
    if (count > engine->value_capacity)
        engine->values =
            ebb_grow(engine->values, &engine->value_capacity, count, sizeof *engine->values);

    struct ebb_value *values = engine->values;
    if (!read_columns(syntax, slots, &engine->scope, values)) {
        statement->counts[EBB_COUNT_KEYLESS]++;
        return NULL;
    }
    if (statement->spread && !ebb_takes_keys(statement, values + EBB_COLUMN_KEYS))
        return NULL;
    for (size_t i = 0; i < copied; i++) {
        const struct ebb_part *part = &event->parts[i];
        values[syntax->column_count + 2 * i] = ebb_string_value(part->key);
        values[syntax->column_count + 2 * i + 1] =
            (struct ebb_value){.type = (enum ebb_value_type)part->kind, .text = part->value};
    }
    for (size_t i = EBB_COLUMN_KEYS; i < count; i++)
        bytes += ebb_value_length(values[i]);
    struct ebb_row *row = ebb_capture_head(statement, event, fits, count, bytes, &offset);
    for (size_t i = EBB_COLUMN_KEYS; i < count; i++)
        ebb_row_put(row, i, &offset, values[i]);
    return row;
}

uint16_t ebb_patterns_with_values(const struct ebb_syntax *syntax)
{
    uint32_t slots = syntax->copied_slots;
    for (size_t i = EBB_COLUMN_KEYS; i < syntax->column_count; i++)
        slots |= syntax->columns[i].slots;
    uint16_t patterns = 0;
    for (size_t i = 0; i < syntax->pattern_count; i++)
        patterns |= (uint16_t)((slots >> syntax->patterns[i].slot & 1) << i);
    return patterns;
}

struct ebb_row *ebb_statement_capture(struct ebb_statement *statement, unsigned fits)
{
    return ebb_is_bare(statement, fits)
               ? ebb_capture_bare(statement, statement->engine->scope.event, fits,
                                  statement->model->column_count)
               : capture_with_values(statement, fits);
}
