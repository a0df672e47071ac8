#include "node/cli_export.h"

#include <stdio.h>

static int finish(void)
{
    return fflush(stdout) == 0 && !ferror(stdout) ? EBB_EXIT_OK : EBB_EXIT_FAILURE;
}

static void print_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    if (text[0] == '.') /* It would be a request. */
        fputs("\\&", stdout);
    for (; *text != '\0'; text++) {
        if (*text == '-' || *text == '\\' || *text == '\'' || *text == '"')
            fputs(*text == '-'    ? "\\-"
                  : *text == '\\' ? "\\e"
                  : *text == '"'  ? "\\(dq"
                                  : "\\(aq",
                  stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void print_section(const struct ebb_command *command, const char *path)
{
    const struct ebb_option *options[EBB_MAX_OPTIONS];
    size_t count = ebb_command_options(command, options);
    print_roff(".SS \"", path, "");
    if (command->operands != NULL)
        print_roff(" \\fI", command->operands, "\\fP");
    print_roff("\"\n", command->summary, ".\n");
    for (size_t i = 0; i < count; i++) {
        print_roff(".TP\n\\fB\\-\\-", options[i]->name, "\\fR");
        if (options[i]->value != NULL)
            print_roff(" \\fI", options[i]->value, "\\fR");
        print_roff("\n", options[i]->help, "\n");
    }
}

static void print_sections(const struct ebb_command *command, struct ebb_buffer *path)
{
    size_t parent = path->length;
    ebb_buffer_printf(path, "%s%s", parent > 0 ? " " : "", command->name);
    if (command->run != NULL)
        print_section(command, path->bytes);
    for (const struct ebb_command *const *sub = command->subcommands; sub && *sub; sub++)
        print_sections(*sub, path);
    ebb_buffer_truncate(path, parent);
}

int ebb_cli_print_manual(const struct ebb_command *root)
{
    struct ebb_buffer path = {0};
    print_sections(root, &path);
    ebb_buffer_free(&path);
    return finish();
}

static void offer(const char *typed, const char *dashes, struct ebb_text word, const char *help)
{
    struct ebb_buffer whole = {0};
    ebb_buffer_printf(&whole, "%s%.*s", dashes, (int)word.length, word.bytes);
    if (ebb_text_starts_with(ebb_buffer_text(&whole), typed))
        printf("%s\t%s\n", whole.bytes, help);
    ebb_buffer_free(&whole);
}

/* `shape` is what help calls the value: FILE, DIR, or choices such as start|now|TIME. */
static void offer_values(const char *shape, const char *typed)
{
    if (strstr(shape, "FILE") != NULL || strstr(shape, "PATH") != NULL) {
        puts(":files");
    } else if (strstr(shape, "DIR") != NULL || strstr(shape, "FOLDER") != NULL) {
        puts(":folders");
    } else if (strchr(shape, '|') != NULL) {
        for (size_t length; *shape != '\0'; shape += length + (shape[length] == '|')) {
            length = strcspn(shape, "|");
            if (strspn(shape, "abcdefghijklmnopqrstuvwxyz-") == length)
                offer(typed, "", (struct ebb_text){shape, length}, "");
        }
    }
}

/* The option that `word` names, if that takes a value. */
static const struct ebb_option *awaiting_value(const struct ebb_command *command, const char *word)
{
    const struct ebb_option *options[EBB_MAX_OPTIONS];
    size_t count = strncmp(word, "--", 2) == 0 ? ebb_command_options(command, options) : 0;
    for (size_t i = 0; i < count; i++) {
        if (options[i]->value != NULL && strcmp(options[i]->name, word + 2) == 0)
            return options[i];
    }
    return NULL;
}

static void offer_options(const struct ebb_command *command, const char *typed)
{
    const struct ebb_option *options[EBB_MAX_OPTIONS];
    size_t count = ebb_command_options(command, options);
    for (size_t i = 0; i < count; i++)
        offer(typed, "--", ebb_text_of(options[i]->name), options[i]->help);
    offer(typed, "--", EBB_TEXT("help"), "Show the usage");
}

int ebb_cli_print_completions(const struct ebb_command *root, char *const *words, size_t count)
{
    const char *typed = count > 0 ? words[--count] : "";
    const struct ebb_command *command = root, *sub;
    size_t at = count > 0 && strcmp(words[0], "help") == 0;
    for (; at < count && (sub = ebb_command_find(command, words[at])) != NULL; at++)
        command = sub;

    const struct ebb_option *option = at < count ? awaiting_value(command, words[count - 1]) : NULL;
    if (option != NULL) {
        offer_values(option->value, typed);
    } else if (typed[0] == '-' || (command->subcommands == NULL && command->most_operands == 0)) {
        offer_options(command, typed);
        if (command == root)
            offer(typed, "--", EBB_TEXT("version"), "Show the version");
    } else if (command->subcommands != NULL && at == count) {
        for (const struct ebb_command *const *each = command->subcommands; *each != NULL; each++)
            offer(typed, "", ebb_text_of((*each)->name), (*each)->summary);
    } else if (command->operands != NULL) {
        offer_values(command->operands, typed);
    }
    return finish();
}
