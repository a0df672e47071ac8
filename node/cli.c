#include "node/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"
#include "core/timestamp.h"

enum { FIRST_OPTION_CODE = 256, OPERAND_CODE = 1, HELP_COLUMN = 26 };

struct given {
    const char *name;
    const char *value;
};

struct ebb_args {
    const struct ebb_command *command;
    struct ebb_buffer path; /* Such as "ebbtide hid create". */
    struct given *options;
    size_t option_count;
    const char **operands;
    size_t operand_count;
};

size_t ebb_args_count(const struct ebb_args *args)
{
    return args->operand_count;
}

const char *ebb_args_operand(const struct ebb_args *args, size_t index)
{
    return index < args->operand_count ? args->operands[index] : NULL;
}

const char *ebb_args_next(const struct ebb_args *args, const char *name, size_t *next)
{
    while (*next < args->option_count) {
        const struct given *option = &args->options[(*next)++];
        if (strcmp(option->name, name) == 0)
            return option->value;
    }
    return NULL;
}

const char *ebb_args_value(const struct ebb_args *args, const char *name)
{
    const char *last = NULL, *value;
    for (size_t next = 0; (value = ebb_args_next(args, name, &next)) != NULL;)
        last = value;
    return last;
}

enum ebb_status ebb_args_number(const struct ebb_args *args, const char *name, int64_t *value,
                                struct ebb_error *error)
{
    const char *text = ebb_args_value(args, name);
    if (text != NULL && (!ebb_text_to_integer(ebb_text_of(text), value) || *value < 0))
        return ebb_fail(error, EBB_INVALID, "--%s: \"%.80s\" is not a whole number", name, text);
    return EBB_OK;
}

enum ebb_status ebb_args_duration(const struct ebb_args *args, const char *name, int64_t *value,
                                  struct ebb_error *error)
{
    const char *text = ebb_args_value(args, name);
    if (text != NULL && ebb_duration_parse(ebb_text_of(text), value, error) != EBB_OK)
        return ebb_wrap(error, "--%s", name);
    return EBB_OK;
}

enum ebb_status ebb_args_time(const struct ebb_args *args, const char *name, int64_t *value,
                              struct ebb_error *error)
{
    const char *text = ebb_args_value(args, name);
    if (text != NULL &&
        ebb_time_parse(ebb_text_of(text), EBB_ZONELESS_IS_UTC, value, error) != EBB_OK)
        return ebb_wrap(error, "--%s", name);
    return EBB_OK;
}

int ebb_cli_failure(const struct ebb_error *error)
{
    fprintf(stderr, "ebbtide: %s\n", error->message);
    return EBB_EXIT_FAILURE;
}

int ebb_cli_exit(enum ebb_status status, const struct ebb_error *error)
{
    return status == EBB_OK ? EBB_EXIT_OK : ebb_cli_failure(error);
}

int ebb_cli_misuse(const struct ebb_args *args, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("ebbtide: ", stderr);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nSee \"%s --help\".\n", args->path.bytes);
    va_end(arguments);
    return EBB_EXIT_MISUSE;
}

void ebb_cli_print(struct ebb_buffer *text)
{
    fwrite(ebb_buffer_text(text).bytes, 1, text->length, stdout);
    ebb_buffer_truncate(text, 0);
}

size_t ebb_command_options(const struct ebb_command *command,
                           const struct ebb_option *list[EBB_MAX_OPTIONS])
{
    size_t count = 0;
    for (size_t group = 0; group < EBB_MAX_OPTION_GROUPS; group++) {
        const struct ebb_option *option = command->options[group];
        for (; option != NULL && option->name != NULL && count < EBB_MAX_OPTIONS; option++)
            list[count++] = option;
    }
    return count;
}

const struct ebb_command *ebb_command_find(const struct ebb_command *parent, const char *name)
{
    for (const struct ebb_command *const *sub = parent->subcommands; sub && *sub; sub++) {
        if (strcmp((*sub)->name, name) == 0)
            return *sub;
    }
    return NULL;
}

static void print_help(const struct ebb_args *args, FILE *out)
{
    const struct ebb_command *command = args->command;
    const struct ebb_option *options[EBB_MAX_OPTIONS];
    size_t count = ebb_command_options(command, options);
    fprintf(out, "Usage: %s%s%s%s\n\n%s.\n", args->path.bytes, command->operands != NULL ? " " : "",
            command->operands != NULL ? command->operands : "", count > 0 ? " [OPTION]..." : "",
            command->summary);
    if (command->subcommands != NULL)
        fputs("\nCommands:\n", out);
    for (const struct ebb_command *const *sub = command->subcommands; sub && *sub; sub++)
        fprintf(out, "  %-15s%s\n", (*sub)->name, (*sub)->summary);
    if (count > 0)
        fputs("\nOptions:\n", out);
    for (size_t i = 0; i < count; i++) {
        int used = fprintf(out, "  --%s %s", options[i]->name,
                           options[i]->value != NULL ? options[i]->value : "");
        fprintf(out, "%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", options[i]->help);
    }
}

static int unknown_option(const struct ebb_args *args, const char *word, const struct option *known)
{
    struct ebb_text name = ebb_text_after(ebb_text_of(word), strspn(word, "-"));
    name.length = strcspn(name.bytes, "=");
    struct ebb_suggestion suggestion = {.typed = name};
    for (; known->name != NULL; known++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(known->name));
    return ebb_cli_misuse(args, "unknown option %.80s%s", word, ebb_suggestion_phrase(&suggestion));
}

static int run_command(struct ebb_args *args, int argc, char **argv)
{
    const struct ebb_command *command = args->command;
    const struct ebb_option *options[EBB_MAX_OPTIONS];
    size_t count = ebb_command_options(command, options);
    struct option known[EBB_MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; i < count; i++)
        known[i + 1] =
            (struct option){options[i]->name, options[i]->value ? required_argument : no_argument,
                            NULL, FIRST_OPTION_CODE + (int)i};

    for (int code, at = optind; (code = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
         at = optind) {
        if (code == 'h') {
            print_help(args, stdout);
            return EBB_EXIT_OK;
        }
        if (code == ':')
            return ebb_cli_misuse(args, "%s needs a value", argv[at]);
        const char *value = optarg != NULL ? optarg : "";
        if (code == OPERAND_CODE)
            args->operands[args->operand_count++] = value;
        else if (code >= FIRST_OPTION_CODE && (size_t)(code - FIRST_OPTION_CODE) < count)
            args->options[args->option_count++] =
                (struct given){options[code - FIRST_OPTION_CODE]->name, value};
        else
            return unknown_option(args, argv[at], known);
    }
    while (optind < argc)
        args->operands[args->operand_count++] = argv[optind++];

    if (command->run == NULL) {
        print_help(args, stderr);
        return EBB_EXIT_MISUSE;
    }
    if (args->operand_count < command->least_operands)
        return ebb_cli_misuse(args, "%s needs %s", command->name, command->operands);
    if (args->operand_count > command->most_operands &&
        ebb_command_find(command, args->operands[0]) != NULL)
        return ebb_cli_misuse(args, "put \"%s\" before the options", args->operands[0]);
    if (args->operand_count > command->most_operands)
        return ebb_cli_misuse(args, "unexpected \"%.80s\"", args->operands[command->most_operands]);
    for (size_t i = 0; i < command->least_operands; i++) {
        if (args->operands[i][0] == '\0')
            return ebb_cli_misuse(args, "%s needs %s, and one is empty", command->name,
                                  command->operands);
    }
    return command->run(args);
}

static int unknown_command(const struct ebb_args *args, const char *word)
{
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(word)};
    for (const struct ebb_command *const *sub = args->command->subcommands; *sub != NULL; sub++)
        ebb_suggestion_offer(&suggestion, ebb_text_of((*sub)->name));
    return ebb_cli_misuse(args, "unknown command \"%.80s\"%s", word,
                          ebb_suggestion_phrase(&suggestion));
}

static int dispatch(struct ebb_args *args, int argc, char **argv)
{
    bool wants_help = argc > 1 && strcmp(argv[1], "help") == 0;
    argc -= wants_help;
    argv += wants_help;
    for (; args->command->subcommands != NULL && argc > 1 && argv[1][0] != '-'; argc--, argv++) {
        const struct ebb_command *sub = ebb_command_find(args->command, argv[1]);
        if (sub == NULL)
            return unknown_command(args, argv[1]);
        args->command = sub;
        ebb_buffer_printf(&args->path, " %s", argv[1]);
    }
    if (!wants_help)
        return run_command(args, argc, argv);
    print_help(args, stdout);
    return EBB_EXIT_OK;
}

int ebb_cli_main(const struct ebb_command *root, int argc, char **argv)
{
    struct ebb_args args = {.command = root};
    args.options = ebb_resize(NULL, (size_t)argc, sizeof *args.options);
    args.operands = ebb_resize(NULL, (size_t)argc, sizeof *args.operands);
    ebb_buffer_add_string(&args.path, root->name);
    int status = dispatch(&args, argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EBB_EXIT_OK) {
        fprintf(stderr, "ebbtide: cannot write the output: %s\n", strerror(errno));
        status = EBB_EXIT_FAILURE;
    }
    ebb_buffer_free(&args.path);
    free(args.options);
    free(args.operands);
    return status;
}
