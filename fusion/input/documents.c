#include "fusion/input/documents.h"

#include <stdlib.h>

#include "core/event_fields.h"
#include "core/memory.h"
#include "fusion/input/rows.h"
#include "fusion/input/senml.h"
#include "fusion/input/words.h"

enum { LINES_BEFORE_JSON = 4 };

struct ebb_documents {
    const struct ebb_import *import;
    struct ebb_decoder *decoder;
    struct ebb_senml *senml;
    int64_t now;

    bool wraps; /* See wrap. */
    bool in_string, escaped;
    size_t braces;
    struct ebb_buffer wrapped;

    struct ebb_fields fields;
    struct ebb_times *times, *ends;
    struct ebb_buffer joined;
    bool *renamed; /* For each rename, whether it has met its key. */
};

/* A title above JSON is a mistake in JSON, and must not make it a table with odd names. */
static bool has_json_below(struct ebb_text text)
{
    struct ebb_text line;
    for (int i = 0; i < LINES_BEFORE_JSON && ebb_line_take(&text, &line); i++) {
        line = ebb_text_trim(line);
        if (ebb_text_starts_with(line, "["))
            line = ebb_text_trim(ebb_text_after(line, 1));
        else if (line.length == 0)
            continue;
        if (line.length == 0 ||
            (ebb_text_starts_with(line, "{\"") && !ebb_text_starts_with(line, "{\"\"")))
            return true;
    }
    return false;
}

enum ebb_file_format ebb_file_format_of(struct ebb_text start, bool more)
{
    struct ebb_text text = ebb_text_trim(ebb_text_without_bom(start));
    if (text.length > 0 && text.bytes[0] == '{')
        return EBB_FORMAT_JSON;
    if (text.length < (start.length < 3 ? 3U : 2U))
        return more ? EBB_FORMAT_UNKNOWN : EBB_FORMAT_JSON;
    if (text.bytes[0] != '[' || ebb_is_letter(text.bytes[1])) /* [Settings] is a title. */
        return has_json_below(text) ? EBB_FORMAT_JSON : EBB_FORMAT_DELIMITED;
    if (more && memchr(text.bytes, '}', text.length) == NULL)
        return EBB_FORMAT_UNKNOWN;
    return ebb_senml_recognise(text) ? EBB_FORMAT_SENML : EBB_FORMAT_JSON;
}

/* Core's decoder reads "time" by its own rules. With each object wrapped as {"parts":OBJECT}, all
 * its members arrive as parts, and the options apply before they are sorted into the envelope. */
static struct ebb_text wrap(struct ebb_documents *self, struct ebb_text piece)
{
    ebb_buffer_truncate(&self->wrapped, 0);
    for (size_t i = 0; i < piece.length; i++) {
        char c = piece.bytes[i];
        if (self->in_string) {
            self->in_string = self->escaped || c != '"';
            self->escaped = !self->escaped && c == '\\';
        } else if (c == '{' && self->braces++ == 0) {
            ebb_buffer_add_string(&self->wrapped, "{\"parts\":");
        } else if (c == '}' && self->braces > 0 && --self->braces == 0) {
            ebb_buffer_add_char(&self->wrapped, '}');
        } else {
            self->in_string = c == '"';
        }
        ebb_buffer_add_char(&self->wrapped, c);
    }
    return ebb_buffer_text(&self->wrapped);
}

static bool is_listed(struct ebb_text names, struct ebb_text key)
{
    for (struct ebb_text name; ebb_import_take_name(&names, &name);) {
        if (ebb_text_equal(name, key))
            return true;
    }
    return false;
}

static struct ebb_text new_key(struct ebb_documents *self, struct ebb_text key)
{
    const struct ebb_import_options *options = self->import->options;
    for (size_t i = 0; i < options->rename_count; i++) {
        if (ebb_text_equal(options->renames[i].from, key)) {
            self->renamed[i] = true;
            return options->renames[i].to;
        }
    }
    return key;
}

/* Returns whether the member lay in the `parts` of the output shape. */
static bool unnest(const struct ebb_documents *self, struct ebb_text *key)
{
    bool nested = self->wraps && ebb_text_starts_with(*key, "parts.");
    *key = ebb_text_after(*key, nested ? strlen("parts.") : 0);
    return nested;
}

static enum ebb_status read_named_time(struct ebb_documents *self, const struct ebb_event *raw,
                                       int64_t *time, struct ebb_error *error)
{
    struct ebb_text names = self->import->options->time;
    ebb_buffer_truncate(&self->joined, 0);
    for (struct ebb_text name; ebb_import_take_name(&names, &name);) {
        const struct ebb_part *found = NULL;
        for (size_t i = 0; i < raw->part_count && found == NULL; i++) {
            struct ebb_text key = raw->parts[i].key;
            unnest(self, &key);
            if (ebb_text_equal(key, name) || ebb_text_equal(new_key(self, key), name))
                found = &raw->parts[i];
        }
        if (found == NULL)
            return ebb_fail(error, EBB_INVALID, "--time: the event has no \"%.*s\"",
                            EBB_QUOTE(name));
        ebb_buffer_add_char(&self->joined, ' ');
        ebb_buffer_add_text(&self->joined, found->value);
    }
    return ebb_times_read(self->times, ebb_text_trim(ebb_buffer_text(&self->joined)), time, error);
}

static enum ebb_status sort_member(struct ebb_documents *self, struct ebb_part member,
                                   struct ebb_event *event, struct ebb_error *error)
{
    const struct ebb_import_options *options = self->import->options;
    bool top = !unnest(self, &member.key);
    bool no_parts = top && ebb_text_is(member.key, "parts") && ebb_text_is(member.value, "{}");
    self->fields.has_parts_object |= !top || no_parts;
    struct ebb_text old_key = member.key;
    member.key = new_key(self, old_key);
    top |= member.key.bytes != old_key.bytes;
    if (no_parts || is_listed(options->time, old_key) || is_listed(options->time, member.key) ||
        ebb_import_is_missing(options, member.value))
        return EBB_OK;
    bool is_time = top && ebb_text_is(member.key, "time"),
         is_end = top && ebb_text_is(member.key, "end");
    if ((is_time && options->time.length > 0) || (is_end && ebb_text_is(options->time, "none")))
        return ebb_fields_add(&self->fields, &member, false, error);
    if ((!is_time && !is_end) || ebb_part_is_null(&member))
        return ebb_fields_add(&self->fields, &member, top, error);
    int64_t *time = is_time ? &event->time : &event->end;
    if (*time != EBB_NO_TIME)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is given twice", EBB_QUOTE(member.key));
    return ebb_times_read(is_time ? self->times : self->ends, ebb_text_trim(member.value), time,
                          error);
}

static enum ebb_status apply_options(void *context, struct ebb_event *raw, struct ebb_error *error)
{
    struct ebb_documents *self = context;
    struct ebb_text time = self->import->options->time;
    struct ebb_event event = *raw;
    if (time.length > 0)
        event.time = EBB_NO_TIME;
    if (time.length > 0 && !ebb_text_is(time, "none"))
        EBB_TRY(read_named_time(self, raw, &event.time, error));
    ebb_fields_begin(&self->fields);
    for (size_t i = 0; i < raw->part_count; i++)
        EBB_TRY(sort_member(self, raw->parts[i], &event, error));
    EBB_TRY(ebb_fields_finish(&self->fields, &event, error));
    return self->import->take(self->import->context, &event, error);
}

struct ebb_documents *ebb_documents_new(const struct ebb_import *import,
                                        enum ebb_file_format format, int64_t now)
{
    const struct ebb_import_options *options = import->options;
    struct ebb_documents *self = ebb_alloc(sizeof *self);
    *self = (struct ebb_documents){import, .now = now, .fields.zoneless = EBB_ZONELESS_IS_UTC};
    ebb_event_fn *take = import->take;
    void *context = import->context;
    if (options->time.length > 0 || options->zone != NULL || options->time_format.order != 0 ||
        options->time_format.kind != EBB_TIME_SPELLED ||
        options->rename_count + options->missing_count > 0) {
        self->times = ebb_times_new(&options->time_format, EBB_ALL_EPOCHS, options->zone, NULL);
        self->ends = ebb_times_new(&options->time_format, EBB_ALL_EPOCHS, options->zone, NULL);
        self->renamed = ebb_alloc(options->rename_count + 1);
        self->wraps = format != EBB_FORMAT_SENML;
        take = apply_options;
        context = self;
    }
    if (format == EBB_FORMAT_SENML) {
        context = self->senml = ebb_senml_new(now, take, context);
        take = ebb_senml_resolve;
    }
    self->decoder = ebb_decoder_new(EBB_ZONELESS_IS_UTC, take, context);
    return self;
}

void ebb_documents_free(struct ebb_documents **documents)
{
    struct ebb_documents *self = *documents;
    if (self == NULL)
        return;
    ebb_decoder_free(&self->decoder);
    ebb_senml_free(&self->senml);
    ebb_times_free(&self->times);
    ebb_times_free(&self->ends);
    ebb_buffer_free(&self->wrapped);
    ebb_buffer_free(&self->joined);
    ebb_fields_free(&self->fields);
    free(self->renamed);
    free(self);
    *documents = NULL;
}

enum ebb_status ebb_documents_feed(struct ebb_documents *documents, struct ebb_text piece,
                                   struct ebb_error *error)
{
    return ebb_decoder_feed(documents->decoder, documents->wraps ? wrap(documents, piece) : piece,
                            error);
}

enum ebb_status ebb_documents_finish(struct ebb_documents *documents, struct ebb_error *error)
{
    const struct ebb_import *import = documents->import;
    char now[EBB_TIME_SIZE];
    EBB_TRY(ebb_decoder_finish(documents->decoder, error));
    if (documents->senml != NULL && ebb_senml_used_now(documents->senml))
        ebb_import_note(import, "read as SenML; times that are relative or absent count from %s",
                        ebb_time_format(documents->now, now).bytes);
    else if (documents->senml != NULL)
        ebb_import_note(import, "read as SenML");
    for (size_t i = 0; i < import->options->rename_count; i++) {
        if (!documents->renamed[i])
            ebb_import_note(import, "warning: --rename: no event has \"%.*s\"",
                            EBB_QUOTE(import->options->renames[i].from));
    }
    return EBB_OK;
}
