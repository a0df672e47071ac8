#include "fusion/epc/format.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "fusion/epc/columns.h"
#include "fusion/epc/members.h"
#include "fusion/input/layout.h"
#include "fusion/input/words.h"

struct sample {
    struct ebb_text text; /* Without a byte order mark. */
    bool whole;
    struct ebb_text key;
    struct ebb_arena *arena;
};

/* What the lines are, each taken alone. */
struct census {
    size_t lines; /* Neither blank nor comments. */
    size_t tags, objects;
    struct ebb_text heading; /* The last line above the first tag. */
    size_t heading_end, heading_line;
};

struct ebb_text ebb_epc_format_value(const struct ebb_epc_format *format, struct ebb_text record)
{
    if (format->dialect.kind != EBB_EPC_TABLE)
        return record;
    return ebb_epc_cell_at(format->dialect.separator, record, format->column);
}

/* Hex with spaces in it that does not decode is more likely a row of several values. */
static bool is_tag(struct ebb_text bare)
{
    struct ebb_epc_fields tag;
    struct ebb_error ignored;
    return bare.length > 0 && ebb_epc_read_value(bare, &tag, &ignored) == EBB_OK &&
           (tag.scheme != EBB_EPC_RAW || memchr(bare.bytes, ' ', bare.length) == NULL);
}

static struct census take_census(const struct sample *sample)
{
    struct census census = {0};
    struct ebb_text rest = sample->text;
    struct ebb_epc_dialect lines = {EBB_EPC_LIST};
    struct ebb_epc_record record;
    for (size_t line = 1; ebb_epc_record_take(lines, &rest, sample->whole, &record); line++) {
        struct ebb_text bare = ebb_epc_bare(record.text), trimmed = ebb_text_trim(record.text);
        if (bare.length == 0 || ebb_comment_mark(bare) > 0)
            continue;
        census.lines++;
        census.tags += is_tag(bare);
        census.objects += trimmed.bytes[0] == '{' && trimmed.bytes[trimmed.length - 1] == '}';
        if (census.tags == 0) {
            census.heading = bare;
            census.heading_end = sample->text.length - rest.length;
            census.heading_line = line;
        }
    }
    return census;
}

/* Any other line above a list is reported as unreadable, since it may be a damaged read. */
static bool has_heading(const struct sample *sample, const struct census *census)
{
    if (sample->key.length > 0 && ebb_text_equal_any_case(census->heading, sample->key))
        return true;
    struct ebb_text rest = census->heading, word;
    size_t words = 0;
    for (; ebb_words_take(&rest, &word); words++)
        if (!ebb_word_is_among(word, "epc epcs rfid tag tags id ids uri hex code codes value data "
                                     "read reads number pure identity sgtin sscc "))
            return false;
    return words > 0;
}

static enum ebb_status find_in_list(const struct sample *sample, const struct census *census,
                                    struct ebb_epc_format *format, struct ebb_error *error)
{
    *format = (struct ebb_epc_format){{EBB_EPC_LIST}};
    if (!has_heading(sample, census))
        return EBB_OK;
    format->name = ebb_arena_text(sample->arena, census->heading);
    format->offset = census->heading_end;
    format->lines_above = census->heading_line;
    if (sample->key.length == 0)
        return EBB_OK;
    struct ebb_epc_column only = {.name = format->name};
    return ebb_epc_column_choose(&only, 1, sample->key, true, &format->column, error);
}

/* Skips the title and the header only, and never a read. Whatever else the layout passed over is
 * then reported. */
static void skip_header(const struct sample *sample, size_t header_line,
                        struct ebb_epc_format *format)
{
    struct ebb_text rest = sample->text;
    struct ebb_epc_record record;
    while (format->lines_above < header_line &&
           ebb_epc_record_take(format->dialect, &rest, sample->whole, &record) &&
           (ebb_comment_mark(ebb_epc_bare(record.text)) > 0 ||
            !is_tag(ebb_epc_bare(ebb_epc_format_value(format, record.text))))) {
        format->offset += record.text.length;
        format->lines_above += record.breaks;
    }
}

/* `*beats_list` says that it explains the sample better than a list would. */
static enum ebb_status find_in_table(const struct sample *sample, const struct census *census,
                                     struct ebb_epc_format *format, bool *beats_list,
                                     struct ebb_error *error)
{
    struct ebb_layout layout;
    if (ebb_layout_find(sample->text, sample->whole, sample->arena, &layout, error) != EBB_OK ||
        layout.column_count == 0)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "found no EPCs: expected a list of them, delimited text or JSON");
    *format = (struct ebb_epc_format){{EBB_EPC_TABLE, layout.separator}};
    struct ebb_epc_column *columns =
        ebb_arena_alloc(sample->arena, layout.column_count * sizeof *columns);
    size_t named = 0;
    for (size_t i = 0; i < layout.column_count; i++) {
        columns[i].name = layout.names[i];
        named += layout.names[i].length > 0;
    }

    struct ebb_text rest = ebb_text_after(sample->text, layout.rows_offset), cell;
    struct ebb_epc_record record;
    for (size_t row = 0; ebb_epc_record_take(format->dialect, &rest, sample->whole, &record); row++)
        for (size_t i = 0;
             i < layout.column_count && ebb_epc_cell_take(layout.separator, &record.text, &cell);
             i++)
            ebb_epc_column_sample(&columns[i], row, cell);
    EBB_TRY(ebb_epc_column_choose(columns, layout.column_count, sample->key, true, &format->column,
                                  error));
    format->name = columns[format->column].name;
    skip_header(sample, layout.header_line, format);
    size_t tags = columns[format->column].decoded + columns[format->column].raw;
    *beats_list =
        tags > census->tags || (tags == census->tags && named > 1 && layout.separator != ' ');
    return EBB_OK;
}

/* Returns a column for each name in `*names`, which it fills. The caller frees both. */
static struct ebb_epc_column *sample_members(const struct sample *sample,
                                             struct ebb_epc_dialect dialect, struct ebb_map *names)
{
    struct ebb_epc_members *members = ebb_epc_members_new();
    struct ebb_epc_column *columns = NULL;
    struct ebb_text rest = sample->text;
    struct ebb_epc_record record;
    for (size_t row = 0, capacity = 0; ebb_epc_record_take(dialect, &rest, sample->whole, &record);
         row++) {
        const struct ebb_part *list;
        struct ebb_error ignored; /* It is met again, and reported, when the file is counted. */
        size_t count;
        if (ebb_epc_members_read(members, record.text, &list, &count, &ignored) != EBB_OK)
            continue;
        for (size_t i = 0; i < count; i++) {
            size_t known = names->count;
            struct ebb_map_entry *entry = ebb_map_put(names, list[i].key);
            size_t index = (size_t)(entry - names->entries);
            columns = ebb_grow(columns, &capacity, names->count, sizeof *columns);
            if (index == known)
                columns[index] = (struct ebb_epc_column){.name = entry->key};
            ebb_epc_column_sample(&columns[index], row, list[i].value);
        }
    }
    ebb_epc_members_free(&members);
    return columns;
}

static enum ebb_status find_in_json(const struct sample *sample, enum ebb_epc_file_kind kind,
                                    struct ebb_epc_format *format, struct ebb_error *error)
{
    struct ebb_text key = sample->key;
    key = ebb_text_after(key, ebb_text_starts_with(key, "parts.") ? strlen("parts.") : 0);
    *format = (struct ebb_epc_format){{kind}, key.length > 0 ? key : EBB_TEXT("epc")};
    struct ebb_map names = {0};
    struct ebb_epc_column *columns = sample_members(sample, format->dialect, &names);
    size_t chosen = names.count;
    enum ebb_status status =
        ebb_epc_column_choose(columns, names.count, key, false, &chosen, error);
    if (status == EBB_OK)
        format->name = columns[chosen].name;
    else if (sample->whole ? names.count == 0 : key.length > 0)
        status = EBB_OK; /* There is nothing to read, or the member may appear further on. */
    format->name = ebb_arena_text(sample->arena, format->name);
    free(columns);
    ebb_map_free(&names);
    return status;
}

static enum ebb_status find(const struct sample *sample, struct ebb_epc_format *format,
                            struct ebb_error *error)
{
    struct census census = take_census(sample);
    struct ebb_text text = ebb_text_trim(sample->text);
    if (ebb_text_starts_with(text, "[")) {
        struct ebb_text inside = ebb_text_trim(ebb_text_after(text, 1));
        if (ebb_text_starts_with(inside, "{") || ebb_text_is(inside, "]"))
            return find_in_json(sample, EBB_EPC_JSON, format, error);
    }
    if (census.objects > 0 && census.objects * 2 >= census.lines)
        return find_in_json(sample, EBB_EPC_JSON_LINES, format, error);
    if (ebb_text_starts_with(text, "{"))
        return find_in_json(sample, EBB_EPC_JSON, format, error);
    if (census.tags == census.lines && (census.tags > 0 || text.length == 0))
        return find_in_list(sample, &census, format, error);

    bool beats_list = false;
    enum ebb_status status = find_in_table(sample, &census, format, &beats_list, error);
    bool may_be_list = census.tags > 0 || (sample->whole && census.lines == 0) ||
                       (census.lines == 1 && has_heading(sample, &census));
    if (may_be_list && !beats_list && status != EBB_CONFLICT)
        return find_in_list(sample, &census, format, error);
    return status;
}

enum ebb_status ebb_epc_format_find(struct ebb_text start, bool whole, struct ebb_text key,
                                    struct ebb_arena *arena, struct ebb_epc_format *format,
                                    struct ebb_error *error)
{
    if (ebb_text_starts_with(start, "\x1F\x8B"))
        return ebb_fail(error, EBB_INVALID,
                        "it is compressed; use zcat FILE | ebbtide epc count -");
    if (ebb_text_starts_with(start, "PK\x03\x04"))
        return ebb_fail(error, EBB_INVALID, "it is a workbook or a ZIP archive; save it as CSV");
    if (ebb_text_starts_with(start, "\xFF\xFE") || ebb_text_starts_with(start, "\xFE\xFF"))
        return ebb_fail(error, EBB_INVALID, "it is not UTF-8; give --encoding UTF-16");
    struct sample sample = {ebb_text_without_bom(start), whole, ebb_text_trim(key), arena};
    EBB_TRY(find(&sample, format, error));
    format->offset += start.length - sample.text.length;
    return EBB_OK;
}
