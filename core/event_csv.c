#include "core/event_csv.h"

#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"

enum { MOST_PART_COLUMNS = 4096 };

static const char *const columns[] = {"id",     "topic", "time", "end",   "stored", "source",
                                      "device", "class", "rule", "flags", "causes"};

/* An apostrophe keeps a spreadsheet from running a cell as a formula. */
void ebb_csv_add_cell(struct ebb_buffer *out, struct ebb_text text)
{
    /* Excel in East Asian locales takes the full-width forms too. */
    static const char *const signs[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    struct ebb_text start = ebb_text_trim(text);
    bool signed_number =
        start.length > 1 && ebb_text_holds_any((struct ebb_text){start.bytes, 1}, "+-") &&
        ebb_is_digit(start.bytes[1]) && ebb_json_is_number(ebb_text_after(start, 1));
    bool formula = ebb_text_starts_with(text, "\t") || ebb_text_starts_with(text, "\r");
    for (size_t i = 0; i < EBB_COUNT(signs) && !signed_number; i++)
        formula = formula || ebb_text_starts_with(start, signs[i]);
    bool quoted = ebb_text_holds_any(text, ",;\"\r\n\t");
    ebb_buffer_add_string(out, quoted ? "\"" : "");
    ebb_buffer_add_string(out, formula ? "'" : "");
    for (size_t i = 0; i < text.length; i++)
        ebb_buffer_add(out, text.bytes[i] == '"' ? "\"\"" : &text.bytes[i],
                       text.bytes[i] == '"' ? 2 : 1);
    ebb_buffer_add_string(out, quoted ? "\"" : "");
}

enum ebb_status ebb_event_csv_note(struct ebb_event_csv *csv, const struct ebb_event *event,
                                   struct ebb_error *error)
{
    for (size_t i = 0; i < event->part_count; i++)
        ebb_map_put(&csv->keys, event->parts[i].key);
    if (csv->keys.count > MOST_PART_COLUMNS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "CSV is limited to %d different parts; narrow the query or use jsonl",
                        MOST_PART_COLUMNS);
    return EBB_OK;
}

static void add_next_cell(struct ebb_buffer *out, struct ebb_text text)
{
    ebb_buffer_add_char(out, ',');
    ebb_csv_add_cell(out, text);
}

void ebb_event_csv_add_header(struct ebb_event_csv *csv, struct ebb_buffer *out)
{
    csv->cells = ebb_alloc(csv->keys.count * sizeof *csv->cells);
    for (size_t i = 0; i < EBB_COUNT(columns); i++)
        ebb_buffer_printf(out, "%s%s", i > 0 ? "," : "", columns[i]);
    for (size_t i = 0; i < csv->keys.count; i++) {
        struct ebb_buffer name = {0};
        for (size_t taken = 0; taken < EBB_COUNT(columns); taken++) {
            if (ebb_text_is(csv->keys.entries[i].key, columns[taken]))
                ebb_buffer_add_string(&name, "parts.");
        }
        ebb_buffer_add_text(&name, csv->keys.entries[i].key);
        add_next_cell(out, ebb_buffer_text(&name));
        ebb_buffer_free(&name);
    }
    ebb_buffer_add_char(out, '\n');
}

static void add_item(struct ebb_buffer *cell, char separator, struct ebb_text item)
{
    if (cell->length > 0)
        ebb_buffer_add_char(cell, separator);
    ebb_buffer_add_text(cell, item);
}

static void add_envelope(const struct ebb_event *event, struct ebb_buffer *out)
{
    char times[3][EBB_TIME_SIZE];
    struct ebb_buffer flags = {0}, causes = {0};
    ebb_flags_join(&flags, event->flags, " ");
    for (size_t i = 0; i < event->cause_count; i++)
        add_item(&causes, ' ', event->causes[i]);
    const struct ebb_text envelope[EBB_COUNT(columns)] = {
        event->id,
        event->topic,
        ebb_time_format(event->time, times[0]),
        ebb_time_format(event->end, times[1]),
        ebb_time_format(event->stored, times[2]),
        event->source,
        event->device,
        event->class_name,
        event->rule,
        ebb_buffer_text(&flags),
        ebb_buffer_text(&causes),
    };
    for (size_t i = 0; i < EBB_COUNT(envelope); i++)
        (i > 0 ? add_next_cell : ebb_csv_add_cell)(out, envelope[i]);
    ebb_buffer_free(&flags);
    ebb_buffer_free(&causes);
}

void ebb_event_csv_add_row(struct ebb_event_csv *csv, const struct ebb_event *event,
                           struct ebb_buffer *out)
{
    add_envelope(event, out);
    for (size_t i = 0; i < event->part_count; i++) { /* A repeated key's values share its cell. */
        const struct ebb_map_entry *key = ebb_map_find(&csv->keys, event->parts[i].key);
        if (key != NULL && !ebb_part_is_null(&event->parts[i]))
            add_item(&csv->cells[key - csv->keys.entries], '\n', event->parts[i].value);
    }
    for (size_t i = 0; i < csv->keys.count; i++) {
        add_next_cell(out, ebb_buffer_text(&csv->cells[i]));
        ebb_buffer_truncate(&csv->cells[i], 0);
    }
    ebb_buffer_add_char(out, '\n');
}

void ebb_event_csv_free(struct ebb_event_csv *csv)
{
    for (size_t i = 0; csv->cells != NULL && i < csv->keys.count; i++)
        ebb_buffer_free(&csv->cells[i]);
    free(csv->cells);
    ebb_map_free(&csv->keys);
}
