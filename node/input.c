#include "node/input.h"

#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/size.h"
#include "fusion/input/delimited.h"
#include "fusion/input/documents.h"
#include "fusion/input/layout.h"
#include "fusion/input/text_file.h"

enum {
    MOST_HELD_BYTES = 8 * 1024 * 1024, /* Of a pipe, while its dates or numbers are in doubt. */
    PAUSE_MS = 1000,                   /* After which a pipe's start is taken as it is. */
    BAR_EVERY_MS = 200,
    BAR_WIDTH = 30,
};

struct reading {
    const struct ebb_input *input;
    const char *name;
    ebb_event_fn *take;
    void *context;
    struct ebb_import import;

    struct ebb_text_file *file;
    struct ebb_buffer held; /* What has been read to learn the format, and not yet fed. */
    bool ended;
    enum ebb_file_format format;
    struct ebb_delimited *table; /* One of these two. */
    struct ebb_documents *documents;

    int64_t next_bar; /* EBB_FOREVER if there is none. */
    bool bar_shows;
};

static void clear_bar(struct reading *reading)
{
    if (reading->bar_shows)
        fputs("\r\033[K", stderr);
    reading->bar_shows = false;
}

static void draw_bar(struct reading *reading)
{
    static const char full[BAR_WIDTH + 1] = "##############################";
    if (reading->next_bar == EBB_FOREVER || ebb_monotonic_time() < reading->next_bar)
        return;
    reading->next_bar = ebb_monotonic_time() + BAR_EVERY_MS;
    reading->bar_shows = true;
    struct ebb_file_facts facts = ebb_text_file_facts(reading->file);
    char size[EBB_SIZE_TEXT];
    fprintf(stderr, "\r%s ", reading->input->activity);
    if (facts.size > 0) {
        int percent = facts.position < facts.size ? (int)(facts.position * 100 / facts.size) : 100;
        fprintf(stderr, "[%-*.*s] %3d%% ", BAR_WIDTH, percent * BAR_WIDTH / 100, full, percent);
    }
    fprintf(stderr, "%s\033[K", ebb_size_format(facts.position, size));
}

static void remark(void *context, const char *text)
{
    struct reading *reading = context;
    if (!reading->input->remarks)
        return;
    clear_bar(reading);
    fprintf(stderr, "%s: %s\n", reading->name, text);
}

static enum ebb_status complete(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct reading *reading = context;
    const struct ebb_input *input = reading->input;
    if (event->topic.length == 0)
        event->topic = input->topic;
    if (event->topic.length == 0)
        return ebb_fail(error, EBB_INVALID, "the event has no \"topic\"; give one with --topic");
    /* A SenML record's name only stands in for a source. */
    if (event->source.length == 0 ||
        (reading->format == EBB_FORMAT_SENML && input->source.length > 0))
        event->source = input->source;
    EBB_TRY(ebb_event_complete(event, error));
    return reading->take(reading->context, event, error);
}

static enum ebb_status read_piece(struct reading *reading, struct ebb_text *piece,
                                  struct ebb_error *error)
{
    if (reading->input->on_pause != NULL && !ebb_text_file_is_ready(reading->file, 0))
        EBB_TRY(reading->input->on_pause(reading->context, error));
    EBB_TRY(ebb_text_file_read(reading->file, piece, error));
    reading->ended = piece->length == 0;
    draw_bar(reading);
    return EBB_OK;
}

static bool has_paused(const struct reading *reading)
{
    return !ebb_text_file_is_ready(reading->file, PAUSE_MS);
}

/* Reads enough to know the format and, for a table, its layout. */
static enum ebb_status read_start(struct reading *reading, struct ebb_error *error)
{
    for (;;) {
        struct ebb_text piece;
        EBB_TRY(read_piece(reading, &piece, error));
        ebb_buffer_add_text(&reading->held, piece);
        struct ebb_text start = ebb_buffer_text(&reading->held);
        bool more = !reading->ended && start.length < EBB_LAYOUT_BYTES;
        if (start.length >= 4 && memchr(start.bytes, '\0', 4) != NULL)
            return ebb_fail(error, EBB_INVALID,
                            "line 1: control character U+0000; text must be UTF-8");
        if (ebb_text_starts_with(start, "PK\3\4") || ebb_text_starts_with(start, "\x1F\x8B"))
            return ebb_fail(error, EBB_INVALID,
                            "the file is compressed or a workbook; unpack it, or save it as CSV");
        reading->format = ebb_file_format_of(start, more);
        if (reading->format == EBB_FORMAT_DELIMITED
                ? !more || (has_paused(reading) && ebb_delimited_can_start(start))
                : reading->format != EBB_FORMAT_UNKNOWN)
            return EBB_OK;
    }
}

/* Reads ahead until the table's doubts are settled. What a pipe gave meanwhile is held. A doubt
 * that remains is reported by the first row that it touches. */
static enum ebb_status survey(struct reading *reading, struct ebb_error *error)
{
    bool is_regular = ebb_text_file_facts(reading->file).is_regular, moved = false;
    while (!reading->ended && reading->held.length < MOST_HELD_BYTES &&
           ebb_delimited_in_doubt(reading->table)) {
        if (!moved && has_paused(reading))
            remark(reading, "waiting for rows that settle the dates or numbers; --time-format and "
                            "--decimal settle them at once");
        struct ebb_text piece;
        EBB_TRY(read_piece(reading, &piece, error));
        ebb_delimited_survey(reading->table, piece);
        if (!is_regular)
            ebb_buffer_add_text(&reading->held, piece);
        moved = true;
    }
    if (!moved || !is_regular)
        return EBB_OK;
    ebb_buffer_free(&reading->held);
    reading->ended = false;
    return ebb_text_file_rewind(reading->file, error);
}

static enum ebb_status feed(struct reading *reading, struct ebb_text piece, struct ebb_error *error)
{
    return reading->table != NULL ? ebb_delimited_feed(reading->table, piece, error)
                                  : ebb_documents_feed(reading->documents, piece, error);
}

static enum ebb_status pump(struct reading *reading, struct ebb_error *error)
{
    EBB_TRY(read_start(reading, error));
    if (reading->format == EBB_FORMAT_DELIMITED) {
        EBB_TRY(ebb_delimited_open(&reading->import, ebb_buffer_text(&reading->held),
                                   reading->ended, &reading->table, error));
        EBB_TRY(survey(reading, error));
    } else {
        /* A file's "now" is when it was written, which is the same at each reading. */
        struct ebb_file_facts facts = ebb_text_file_facts(reading->file);
        reading->documents = ebb_documents_new(&reading->import, reading->format,
                                               facts.is_regular ? facts.modified : ebb_wall_time());
    }
    EBB_TRY(feed(reading, ebb_buffer_text(&reading->held), error));
    ebb_buffer_free(&reading->held);
    while (!reading->ended) {
        struct ebb_text piece;
        EBB_TRY(read_piece(reading, &piece, error));
        EBB_TRY(feed(reading, piece, error));
    }
    return reading->table != NULL ? ebb_delimited_finish(reading->table, error)
                                  : ebb_documents_finish(reading->documents, error);
}

enum ebb_status ebb_input_read(const struct ebb_input *input, const char *path, ebb_event_fn *take,
                               void *context, struct ebb_error *error)
{
    struct reading reading = {input, strcmp(path, "-") == 0 ? "standard input" : path, take,
                              context};
    reading.import = (struct ebb_import){&input->options, complete, remark, &reading};
    reading.next_bar = input->activity != NULL && isatty(STDERR_FILENO) ? 0 : EBB_FOREVER;
    enum ebb_status status = ebb_text_file_open(path, input->encoding, &reading.file, error);
    if (status == EBB_OK)
        status = pump(&reading, error);
    clear_bar(&reading);
    ebb_delimited_free(&reading.table);
    ebb_documents_free(&reading.documents);
    ebb_buffer_free(&reading.held);
    ebb_text_file_close(&reading.file);
    if (status == EBB_OK)
        return EBB_OK;
    if (input->encoding == NULL && (strstr(error->message, "invalid UTF-8") != NULL ||
                                    strstr(error->message, "U+0000") != NULL)) {
        struct ebb_error cause = *error;
        ebb_error_set(error, status,
                      "%s; name another with --encoding, such as windows-1252 or UTF-16",
                      cause.message);
    }
    return ebb_wrap(error, "%s", reading.name);
}
