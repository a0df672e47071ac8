/* Loggers' files, and the times, durations and numbers in them. */
#include "core/json.h"
#include "core/size.h"
#include "fusion/input/delimited.h"
#include "fusion/input/documents.h"
#include "fusion/input/numbers.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

static void require_one_line(void *unused, const char *remark)
{
    (void)unused;
    require_clean(ebb_text_of(remark));
    REQUIRE(strpbrk(remark, "\r\n") == NULL);
}

static enum ebb_status read_table(const struct ebb_import *import, struct ebb_text file,
                                  size_t piece_bytes, struct ebb_error *error)
{
    struct ebb_delimited *table = NULL;
    enum ebb_status status = ebb_delimited_open(import, file, true, &table, error);
    while (file.length > 0 && status == EBB_OK)
        status = ebb_delimited_feed(table, take_bytes(&file, piece_bytes), error);
    if (status == EBB_OK)
        status = ebb_delimited_finish(table, error);
    ebb_delimited_free(&table);
    return status;
}

static enum ebb_status read_file(const struct ebb_import *import, struct ebb_text file,
                                 size_t piece_bytes, struct ebb_error *error)
{
    enum ebb_file_format format = ebb_file_format_of(file, false);
    REQUIRE(format != EBB_FORMAT_UNKNOWN);
    if (format == EBB_FORMAT_DELIMITED)
        return read_table(import, file, piece_bytes, error);
    struct ebb_documents *documents = ebb_documents_new(import, format, NOW);
    enum ebb_status status = EBB_OK;
    while (file.length > 0 && status == EBB_OK)
        status = ebb_documents_feed(documents, take_bytes(&file, piece_bytes), error);
    if (status == EBB_OK)
        status = ebb_documents_finish(documents, error);
    ebb_documents_free(&documents);
    return status;
}

/* As for a file that is longer than what shows its layout. */
static void survey(const struct ebb_import *import, struct ebb_text file)
{
    struct ebb_delimited *table = NULL;
    struct ebb_error error;
    struct ebb_text rest = file, start = take_bytes(&rest, file.length * 2 / 3);
    ebb_delimited_can_start(start);
    if (accepted(ebb_delimited_open(import, start, false, &table, &error), &error)) {
        for (int piece = 0; piece < 2 && ebb_delimited_in_doubt(table); piece++)
            ebb_delimited_survey(table, take_bytes(&rest, SIZE_MAX));
        accepted(ebb_delimited_feed(table, file, &error), &error);
    }
    ebb_delimited_free(&table);
}

/* A line has a letter for the option, and its value. */
static enum ebb_status read_options(struct ebb_text lines, struct ebb_arena *arena,
                                    struct ebb_import_options *options, struct ebb_error *error)
{
    EBB_TRY(ebb_text_check(lines, error));
    while (lines.length > 0) {
        struct ebb_text value = take_line(&lines);
        char option = take_letter(&value);
        value = ebb_arena_text(arena, value);
        if (option == 't')
            options->time = value;
        if (option == 'f')
            EBB_TRY(ebb_time_format_parse(value.bytes, &options->time_format, error));
        if (option == 'z')
            EBB_TRY(ebb_zone_load(options->zone_name = value, arena, &options->zone, error));
        if (option == 'm' || option == 'r') {
            struct ebb_rename rename = {value, option == 'r' ? EBB_TEXT("source") : value};
            options->renames = ebb_arena_copy(arena, &rename, sizeof rename);
            options->missing = &options->renames->from;
            options->rename_count = option == 'r';
            options->missing_count = option == 'm';
        }
        if (option == '.' || option == ',')
            options->decimal_mark = option;
        options->skips_bad_rows |= option == 's';
    }
    return EBB_OK;
}

/* The file, and then options. */
bool fuzz_table(struct ebb_text input)
{
    struct ebb_text file = take_section(&input);
    struct ebb_arena arena = {0};
    struct ebb_import_options options = {0};
    struct ebb_buffer whole = {0}, cut = {0};
    struct ebb_error error;
    bool good = accepted(read_options(input, &arena, &options, &error), &error);
    if (good) {
        struct ebb_import import = {&options, write_down_event, require_one_line, &whole};
        good = accepted(read_file(&import, file, SIZE_MAX, &error), &error);
        import.context = &cut;
        REQUIRE(accepted(read_file(&import, file, 1 + file.length % 7, &error), &error) == good);
        if (good)
            require_same("pieces change the events", ebb_buffer_text(&whole),
                         ebb_buffer_text(&cut));
        survey(&import, file);
    }
    ebb_buffer_free(&whole);
    ebb_buffer_free(&cut);
    ebb_arena_free(&arena);
    return good;
}

static void require_time_survives(int64_t time)
{
    char text[EBB_TIME_SIZE];
    struct ebb_error error;
    int64_t again;
    REQUIRE_OK(ebb_time_parse(ebb_time_format(time, text), EBB_ZONE_REQUIRED, &again, &error),
               &error);
    REQUIRE(again == time);
}

static bool read_quantity(struct ebb_text text)
{
    struct ebb_buffer out = {0};
    struct ebb_error error;
    int64_t value, again;
    bool good = accepted(ebb_duration_parse(text, &value, &error), &error);
    if (good) {
        ebb_duration_format(&out, value);
        REQUIRE_OK(ebb_duration_parse(ebb_buffer_text(&out), &again, &error), &error);
        REQUIRE(value >= 0 && again == value);
    }
    ebb_buffer_free(&out);
    if (accepted(ebb_size_parse(text.bytes, &value, &error), &error)) {
        REQUIRE(value >= 0);
        good = true;
    }
    if (ebb_number_form_of(text) == EBB_NOT_A_NUMBER)
        return good;
    for (const char *mark = ".,"; *mark != '\0'; mark++) {
        char spelt[EBB_NUMBER_SIZE];
        struct ebb_text number = ebb_number_respell(text, *mark, spelt);
        REQUIRE(ebb_text_equal(number, text) || ebb_json_is_number(number));
    }
    return true;
}

static bool read_time(struct ebb_times *times, struct ebb_text text)
{
    struct ebb_error error;
    int64_t time;
    if (accepted(ebb_time_parse(text, EBB_ZONELESS_IS_UTC, &time, &error), &error))
        require_time_survives(time);
    if (!accepted(ebb_times_read(times, text, &time, &error), &error))
        return false;
    require_time_survives(time);
    return true;
}

/* A heading and the cells below it, and then options. */
bool fuzz_times(struct ebb_text input)
{
    struct ebb_text cells = take_section(&input), heading = take_line(&cells);
    struct ebb_arena arena = {0};
    struct ebb_import_options options = {0};
    struct ebb_error error;
    bool good = accepted(read_options(input, &arena, &options, &error), &error);
    struct ebb_times *times =
        ebb_times_new(&options.time_format, EBB_ALL_EPOCHS, options.zone, NULL);
    ebb_spelling_find_zone(ebb_arena_text(&arena, heading), &(int64_t){0});
    for (struct ebb_text rest = cells; rest.length > 0 && ebb_times_in_doubt(times);)
        ebb_times_survey(times, ebb_arena_text(&arena, take_line(&rest)));
    ebb_times_settle(times, ebb_arena_text(&arena, heading));
    while (cells.length > 0) {
        struct ebb_text cell = ebb_arena_text(&arena, take_line(&cells));
        bool is_time = read_time(times, cell), is_quantity = read_quantity(cell);
        good = good && (is_time || is_quantity);
    }
    ebb_times_free(&times);
    ebb_arena_free(&arena);
    return good;
}
