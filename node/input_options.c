/* The input options of `pub --file` and `replay`. */
#include "node/input.h"

#include "fusion/input/text_file.h"

const struct ebb_option ebb_input_options[] = {
    {"topic", "TOPIC", "The topic of events that name none"},
    {"source", "SOURCE", "The source of events that name none"},
    {"time", "COLUMN[,COLUMN]", "The column or key that holds the time, or none"},
    {"time-format", "FORMAT",
     "day-first, month-first, year-first, epoch, excel, or as for strptime"},
    {"zone", "ZONE", "Of times that name none, such as +07:00 or Europe/Rome (default UTC)"},
    {"rename", "OLD=NEW", "Rename a column or key; may be repeated"},
    {"missing", "VALUE", "Leave out values that are this; may be repeated"},
    {"encoding", "ENCODING", "Such as windows-1252 or UTF-16 (default UTF-8)"},
    {"decimal", "point|comma", "The decimal mark, where a table does not show it"},
    {"skip-bad-rows", NULL, "Report a table's bad rows and go on"},
    {NULL},
};

static size_t count_values(const struct ebb_args *args, const char *name)
{
    size_t count = 0;
    for (size_t next = 0; ebb_args_next(args, name, &next) != NULL;)
        count++;
    return count;
}

static enum ebb_status read_lists(const struct ebb_args *args, struct ebb_input *input,
                                  struct ebb_error *error)
{
    struct ebb_import_options *options = &input->options;
    struct ebb_text *missing =
        ebb_arena_alloc(&input->arena, (count_values(args, "missing") + 1) * sizeof *missing);
    struct ebb_rename *renames =
        ebb_arena_alloc(&input->arena, (count_values(args, "rename") + 1) * sizeof *renames);
    options->missing = missing;
    options->renames = renames;
    const char *value;
    for (size_t next = 0; (value = ebb_args_next(args, "missing", &next)) != NULL;)
        missing[options->missing_count++] = ebb_text_of(value);
    for (size_t next = 0; (value = ebb_args_next(args, "rename", &next)) != NULL;) {
        const char *equals = strrchr(value, '='); /* A file's names are odder than people's. */
        if (equals == NULL || equals == value || equals[1] == '\0')
            return ebb_fail(error, EBB_INVALID, "--rename: \"%.80s\" is not OLD=NEW", value);
        if (ebb_text_check(ebb_text_of(value), error) != EBB_OK)
            return ebb_wrap(error, "--rename");
        renames[options->rename_count++] =
            (struct ebb_rename){{value, (size_t)(equals - value)}, ebb_text_of(equals + 1)};
    }
    return EBB_OK;
}

enum ebb_status ebb_input_from_args(const struct ebb_args *args, struct ebb_input *input,
                                    struct ebb_error *error)
{
    *input = (struct ebb_input){
        .topic = ebb_text_of(ebb_args_value(args, "topic")),
        .source = ebb_text_of(ebb_args_value(args, "source")),
        .encoding = ebb_args_value(args, "encoding"),
        .options.time = ebb_text_of(ebb_args_value(args, "time")),
        .options.zone_name = ebb_text_of(ebb_args_value(args, "zone")),
        .options.skips_bad_rows = ebb_args_value(args, "skip-bad-rows") != NULL,
        .remarks = true,
    };
    struct ebb_import_options *options = &input->options;
    const char *format = ebb_args_value(args, "time-format"),
               *decimal = ebb_args_value(args, "decimal");
    if (ebb_text_check(input->source, error) != EBB_OK)
        return ebb_wrap(error, "--source");
    if (format != NULL && ebb_time_format_parse(format, &options->time_format, error) != EBB_OK)
        return ebb_wrap(error, "--time-format");
    if (options->zone_name.bytes != NULL &&
        ebb_zone_load(options->zone_name, &input->arena, &options->zone, error) != EBB_OK)
        return ebb_wrap(error, "--zone");
    if (input->encoding != NULL && ebb_encoding_check(input->encoding, error) != EBB_OK)
        return ebb_wrap(error, "--encoding");
    if (decimal != NULL && strcmp(decimal, "point") != 0 && strcmp(decimal, "comma") != 0)
        return ebb_fail(error, EBB_INVALID, "--decimal: \"%.80s\" is neither point nor comma",
                        decimal);
    if (decimal != NULL)
        options->decimal_mark = decimal[0] == 'p' ? '.' : ',';
    return read_lists(args, input, error);
}

void ebb_input_free(struct ebb_input *input)
{
    ebb_arena_free(&input->arena);
}
