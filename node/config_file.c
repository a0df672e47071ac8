#include "node/config_file.h"

#include <confuse.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"

#define NO_BREAK_SPACE "\xC2\xA0"

enum { MOST_BYTES = 1 << 20, MOST_ENTRIES = 10000 };

struct reading {
    const struct ebb_config_key *keys;
    struct ebb_arena *arena;
    struct ebb_config_entry *entries, *in_section; /* The latter until their section closes. */
    size_t entry_count;
    int value_line;     /* Of the last. */
    int *section_lines; /* Where each opens. */
    size_t sections_opened, sections_closed;
    int line; /* Of the failure. */
    struct ebb_error *error;
};

/* libconfuse gives its callbacks no context. */
static struct reading *current;

static int count_lines(const char *from, const char *to)
{
    int count = 0;
    for (; from < to; from++)
        count += *from == '\n';
    return count;
}

/* Just past the quoted text or comment that starts at `at`, or NULL if it never ends. */
static char *end_of_passage(char *at)
{
    if (*at == '#' || (at[0] == '/' && at[1] == '/'))
        return at + strcspn(at, "\n");
    if (*at == '/') {
        char *end = strstr(at + 2, "*/");
        return end != NULL ? end + 2 : NULL;
    }
    for (char quote = *at++; *at != '\0'; at++) {
        if (*at == quote)
            return at + 1;
        at += at[0] == '\\' && at[1] != '\0';
    }
    return NULL;
}

static void note_section(struct reading *reading)
{
    reading->section_lines =
        ebb_resize(reading->section_lines, reading->sections_opened + 1, sizeof(int));
    reading->section_lines[reading->sections_opened++] = reading->line;
}

/* libconfuse 3.3 counts lines wrongly after a comment and refuses one within a list, so this blanks
 * them out. It also refuses what libconfuse would silently drop: the rest of the file after a quote
 * that is left open, and the wildcards of a bare value. */
static enum ebb_status prepare(struct reading *reading, char *text)
{
    int depth = 0, opened = 0, last_line = 0;
    char last = '\0'; /* That is neither space nor comment. */
    bool in_word = false;
    for (char *at = text, *next; *at != '\0'; reading->line += count_lines(at, next), at = next) {
        if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) /* From a web page. */
            memset(at, ' ', strlen(NO_BREAK_SPACE));
        bool is_quote = *at == '"' || *at == '\'';
        bool is_comment = *at == '#' || (!in_word && *at == '/' && (at[1] == '/' || at[1] == '*'));
        next = is_quote || is_comment ? end_of_passage(at) : at + 1;
        if (next == NULL)
            return ebb_fail(reading->error, EBB_INVALID, "this %s is never closed",
                            is_quote ? "quote" : "comment");
        if (*at == '*' || (*at == '+' && at[1] != '=') ||
            (*at == '#' && (last == '=' || (in_word && last == '/'))))
            return ebb_fail(reading->error, EBB_INVALID, "put quotes around a value with '%c'",
                            *at);
        if (last == '=' && reading->line > last_line && !is_quote && !is_comment &&
            strchr(" \t\r\n{", *at) == NULL) {
            reading->line = last_line;
            return ebb_fail(reading->error, EBB_INVALID, "the value is missing");
        }
        for (char *blanked = at; is_comment && blanked < next; blanked++)
            *blanked = *blanked == '\n' ? '\n' : ' ';
        if (*at == '{' && depth++ == 0) {
            opened = reading->line;
            if (last != '=' && last != '$')
                note_section(reading);
        }
        depth -= *at == '}' && depth > 0;
        in_word = strchr(" \t\r\n\"'={}(),", *at) == NULL;
        if (strchr(" \t\r\n", *at) == NULL) {
            last = *at;
            last_line = reading->line;
        }
    }
    reading->line = last_line;
    if (last == '=')
        return ebb_fail(reading->error, EBB_INVALID, "the value is missing");
    reading->line = opened;
    return depth > 0 ? ebb_fail(reading->error, EBB_INVALID, "this brace is never closed") : EBB_OK;
}

static const struct ebb_config_key *find_key(const struct ebb_config_key *keys, const char *name)
{
    while (keys->name != NULL && strcmp(keys->name, name) != 0)
        keys++;
    return keys;
}

/* NULL for the file as a whole. */
static const struct ebb_config_key *keys_of_section(cfg_t *scope)
{
    return cfg_title(scope) != NULL ? find_key(current->keys, cfg_name(scope))->keys : NULL;
}

static void refuse_key(cfg_t *scope, const char *name)
{
    const struct ebb_config_key *own = keys_of_section(scope);
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(name)};
    for (const struct ebb_config_key *key = own != NULL ? own : current->keys; key->name; key++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(key->name));
    if (scope->line == current->value_line && suggestion.best.length == 0) /* Maybe a password's. */
        ebb_error_set(current->error, EBB_INVALID,
                      "a word after the value is no key; put quotes around a value with a space");
    else
        ebb_error_set(current->error, EBB_INVALID, "unknown key \"%.80s\"%s%s%s", name,
                      own != NULL ? " in the section " : "", own != NULL ? cfg_name(scope) : "",
                      ebb_suggestion_phrase(&suggestion));
}

__attribute__((format(printf, 2, 0))) static void on_error(cfg_t *scope, const char *format,
                                                           va_list arguments)
{
    char message[200];
    if (current->error->status != EBB_OK)
        return;
    current->line = scope->line;
    if (strcmp(format, "no such option '%s'") == 0) {
        refuse_key(scope, va_arg(arguments, const char *));
        return;
    }
    vsnprintf(message, sizeof message, format, arguments);
    ebb_error_set(current->error, EBB_INVALID, "%s; write %s", message,
                  strstr(format, "section") != NULL ? "SECTION TITLE { KEY = \"VALUE\" }"
                                                    : "KEY = \"VALUE\" or KEY = {\"A\", \"B\"}");
}

/* Returns 0, or -1 to make libconfuse stop. */
static int add_entry(struct ebb_config_entry **list, struct ebb_config_entry entry)
{
    current->line = entry.line;
    for (; *list != NULL; list = &(*list)->next) {
        if ((*list)->key == entry.key && !entry.key->repeats) {
            ebb_error_set(current->error, EBB_INVALID, "%s takes one value, and has one on line %d",
                          entry.key->name, (*list)->line);
            return -1;
        }
    }
    if (++current->entry_count > MOST_ENTRIES) {
        ebb_error_set(current->error, EBB_TOO_LARGE, "the limit is %d values", MOST_ENTRIES);
        return -1;
    }
    entry.text = ebb_arena_text(current->arena, ebb_text_of(entry.text)).bytes;
    *list = ebb_arena_copy(current->arena, &entry, sizeof entry);
    return 0;
}

static int on_value(cfg_t *scope, cfg_opt_t *option, const char *value, void *result)
{
    const struct ebb_config_key *own = keys_of_section(scope);
    *(const char **)result = value;
    current->value_line = scope->line;
    return add_entry(own != NULL ? &current->in_section : &current->entries,
                     (struct ebb_config_entry){find_key(own ? own : current->keys, option->name),
                                               value, scope->line});
}

static int on_section(cfg_t *file, cfg_opt_t *option)
{
    size_t index = current->sections_closed++;
    struct ebb_config_entry section = {
        find_key(current->keys, option->name),
        cfg_title(cfg_opt_getnsec(option, cfg_opt_size(option) - 1)),
        index < current->sections_opened ? current->section_lines[index] : file->line,
        current->in_section};
    current->in_section = NULL;
    return add_entry(&current->entries, section);
}

static cfg_opt_t *options_for(const struct ebb_config_key *keys, struct ebb_arena *arena)
{
    size_t count = (size_t)(find_key(keys, "") - keys);
    cfg_opt_t *options = ebb_arena_alloc(arena, (count + 1) * sizeof *options);
    for (size_t i = 0; i < count; i++) {
        options[i] = (cfg_opt_t)CFG_STR_LIST_CB(keys[i].name, NULL, CFGF_NONE, on_value);
        if (keys[i].keys != NULL) {
            options[i] = (cfg_opt_t)CFG_SEC(keys[i].name, options_for(keys[i].keys, arena),
                                            CFGF_MULTI | CFGF_TITLE | CFGF_NO_TITLE_DUPES);
            options[i].validcb = on_section;
        }
    }
    return options;
}

static enum ebb_status parse(struct reading *reading, char *text)
{
    EBB_TRY(prepare(reading, text));
    struct ebb_arena scratch = {0};
    cfg_t *file = ebb_must(cfg_init(options_for(reading->keys, &scratch), CFGF_NONE));
    cfg_set_error_function(file, on_error);
    current = reading;
    if (text[0] != '\0' && cfg_parse_buf(file, text) != CFG_SUCCESS &&
        reading->error->status == EBB_OK) {
        reading->line = file->line;
        ebb_error_set(reading->error, EBB_INVALID, "this is not KEY = \"VALUE\"");
    }
    current = NULL;
    cfg_free(file);
    ebb_arena_free(&scratch);
    return reading->error->status;
}

static enum ebb_status load(const char *path, char *bytes, size_t *length, struct ebb_error *error)
{
    FILE *stream = fopen(path, "re");
    if (stream == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "%s: %s", path, strerror(errno));
    *length = fread(bytes, 1, MOST_BYTES + 1, stream);
    int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause != 0)
        return ebb_fail(error, EBB_IO, "%s: %s", path, strerror(cause));
    if (*length > MOST_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "%s: it is past the limit of 1 MiB", path);
    bytes[*length] = '\0';
    for (size_t i = 0; i < *length; i++) { /* Or a comment would run to the end of such a file. */
        if (bytes[i] == '\r' && bytes[i + 1] != '\n')
            bytes[i] = '\n';
    }
    return EBB_OK;
}

enum ebb_status ebb_config_read(const char *path, const struct ebb_config_key *keys,
                                struct ebb_arena *arena, struct ebb_config_entry **entries,
                                struct ebb_error *error)
{
    struct reading reading = {.keys = keys, .arena = arena, .line = 1, .error = error};
    char *bytes = ebb_alloc(MOST_BYTES + 1);
    struct ebb_text text = {bytes, 0};
    error->status = EBB_OK;
    enum ebb_status status = load(path, bytes, &text.length, error);
    if (status == EBB_OK) {
        status = ebb_text_check(text, error);
        if (status == EBB_OK)
            status = parse(&reading, bytes + (ebb_text_without_bom(text).bytes - bytes));
        else
            reading.line += count_lines(bytes, bytes + ebb_text_clean_length(text));
        if (status != EBB_OK)
            ebb_wrap(error, "%s:%d", path, reading.line);
    }
    *entries = reading.entries;
    free(reading.section_lines);
    free(bytes);
    return status;
}
