#include "fusion/epc/columns.h"

#include "core/suggest.h"
#include "fusion/epc/records.h"
#include "fusion/input/words.h"

enum { LONGEST_LIST = 500 }; /* Bytes of column names in a message. */

void ebb_epc_column_sample(struct ebb_epc_column *column, size_t row, struct ebb_text value)
{
    struct ebb_epc_fields tag;
    struct ebb_error ignored;
    value = ebb_epc_bare(value);
    column->filled += value.length > 0;
    if (value.length < strlen("urn:epc:") || ebb_epc_read_value(value, &tag, &ignored) != EBB_OK)
        return;
    if (tag.scheme == EBB_EPC_RAW) {
        column->raw++;
        return;
    }
    column->decoded++;
    column->lacks_filters |= tag.value[EBB_EPC_FILTER] == EBB_EPC_NO_FILTER;
    uint64_t identity[] = {row,
                           tag.scheme,
                           tag.partition,
                           tag.value[EBB_EPC_COMPANY],
                           tag.value[EBB_EPC_REFERENCE],
                           tag.value[EBB_EPC_SERIAL]};
    column->digest += ebb_text_hash((struct ebb_text){(const char *)identity, sizeof identity});
}

/* 2 if the column holds EPCs, 1 if it might, else 0. A few random hex ids decode by chance. */
static int likelihood(const struct ebb_epc_column *column)
{
    if (ebb_words_include(column->name, "epc epcs ") && column->decoded + column->raw > 0)
        return 2;
    if (column->decoded > 0)
        return column->decoded * 4 >= column->filled ? 2 : 1;
    return ebb_text_equal_any_case(column->name, EBB_TEXT("epc")) ? 1 : 0;
}

/* Fails with `opening`, and the columns that are at least so likely. */
static enum ebb_status refuse(const struct ebb_epc_column *columns, size_t count, int least,
                              const char *opening, struct ebb_error *error)
{
    struct ebb_buffer list = {0};
    for (size_t i = 0; i < count && list.length < LONGEST_LIST; i++) {
        if (likelihood(&columns[i]) < least)
            continue;
        ebb_buffer_add_string(&list, list.length > 0 ? ", " : "");
        if (columns[i].name.length > 0)
            ebb_buffer_printf(&list, "\"%.*s\"", EBB_QUOTE(columns[i].name));
        else
            ebb_buffer_printf(&list, "%zu", i + 1);
    }
    ebb_error_set(error, least > 0 ? EBB_CONFLICT : EBB_NOT_FOUND, "%s; give --key%s%s%s", opening,
                  list.length > 0 ? " one of: " : "", ebb_buffer_text(&list).bytes,
                  list.length < LONGEST_LIST ? "" : ", ...");
    ebb_buffer_free(&list);
    return error->status;
}

static enum ebb_status find_named(const struct ebb_epc_column *columns, size_t count,
                                  struct ebb_text key, bool numbered, size_t *chosen,
                                  struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = key};
    size_t exact = 0, loose = 0;
    for (size_t i = 0; i < count; i++) {
        ebb_suggestion_offer(&suggestion, columns[i].name);
        if (ebb_text_equal(columns[i].name, key)            ? exact++ == 0
            : ebb_text_equal_any_case(columns[i].name, key) ? loose++ == 0 && exact == 0
                                                            : false)
            *chosen = i;
    }
    if (numbered && (exact > 0 ? exact : loose) > 1)
        return ebb_fail(error, EBB_CONFLICT,
                        "several columns are called \"%.*s\"; give --key its number, from 1",
                        EBB_QUOTE(key));
    if (exact + loose > 0)
        return EBB_OK;
    int64_t number;
    if (numbered && ebb_text_to_integer(key, &number) && number >= 1 && (uint64_t)number <= count) {
        *chosen = (size_t)number - 1;
        return EBB_OK;
    }
    struct ebb_error opening;
    ebb_error_set(&opening, EBB_NOT_FOUND, "there is no column \"%.*s\"%s", EBB_QUOTE(key),
                  ebb_suggestion_phrase(&suggestion));
    return refuse(columns, count, 0, opening.message, error);
}

enum ebb_status ebb_epc_column_choose(const struct ebb_epc_column *columns, size_t count,
                                      struct ebb_text key, bool numbered, size_t *chosen,
                                      struct ebb_error *error)
{
    if (key.length > 0)
        return find_named(columns, count, key, numbered, chosen, error);
    int best = 0;
    for (size_t i = 0; i < count; i++) {
        if (likelihood(&columns[i]) > best) {
            best = likelihood(&columns[i]);
            *chosen = i;
        }
    }
    if (best == 0)
        return refuse(columns, count, 0, "no column starts with EPCs that decode", error);
    for (size_t i = *chosen + 1; i < count; i++) {
        const struct ebb_epc_column *held = &columns[*chosen];
        if (likelihood(&columns[i]) < best)
            continue;
        if (held->decoded == 0 || columns[i].digest != held->digest)
            return refuse(columns, count, best, "several columns hold EPCs", error);
        if (held->lacks_filters && !columns[i].lacks_filters)
            *chosen = i;
    }
    return EBB_OK;
}
