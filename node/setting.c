#include "node/setting.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/timestamp.h"

enum ebb_status ebb_read_string(const struct ebb_given *given, struct ebb_error *error)
{
    (void)error;
    *(const char **)given->field = given->text;
    return EBB_OK;
}

enum ebb_status ebb_read_text(const struct ebb_given *given, struct ebb_error *error)
{
    if (given->text[0] == '\0')
        return ebb_fail(error, EBB_INVALID, "the value is empty");
    return ebb_read_string(given, error);
}

enum ebb_status ebb_read_path(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    EBB_TRY(ebb_read_text(given, error));
    ebb_buffer_add_text(&path, given->text[0] != '/' ? given->folder : EBB_TEXT(""));
    ebb_buffer_add_string(&path, given->text);
    *(const char **)given->field = ebb_arena_text(given->arena, ebb_buffer_text(&path)).bytes;
    ebb_buffer_free(&path);
    return EBB_OK;
}

enum ebb_status ebb_read_file(const struct ebb_given *given, struct ebb_error *error)
{
    const char *const *path = given->field;
    EBB_TRY(ebb_read_path(given, error));
    if (access(*path, R_OK) != 0)
        return ebb_fail(error, EBB_INVALID, "%s: %s", *path, strerror(errno));
    return EBB_OK;
}

enum ebb_status ebb_read_secret(const struct ebb_given *given, struct ebb_error *error)
{
    const char **field = given->field;
    char line[4096] = "";
    EBB_TRY(ebb_read_file(given, error));
    FILE *file = fopen(*field, "re");
    bool is_read = file != NULL && fgets(line, sizeof line, file) != NULL;
    if (file != NULL)
        fclose(file);
    if (!is_read)
        return ebb_fail(error, EBB_INVALID, "%s has no line to read", *field);
    struct ebb_text text = ebb_text_without_bom((struct ebb_text){line, strcspn(line, "\r\n")});
    *field = ebb_arena_text(given->arena, text).bytes;
    return EBB_OK;
}

enum ebb_status ebb_read_switch(const struct ebb_given *given, struct ebb_error *error)
{
    /* In pairs. An option that is a switch comes as the empty string. */
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", ""};
    for (size_t i = 0; i < EBB_COUNT(words); i++) {
        if (strcasecmp(given->text, words[i]) == 0 && (words[i][0] != '\0' || *given->line == 0)) {
            *(bool *)given->field = i % 2 == 0;
            return EBB_OK;
        }
    }
    return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not true or false", given->text);
}

enum ebb_status ebb_read_size(const struct ebb_given *given, struct ebb_error *error)
{
    return ebb_size_parse(given->text, given->field, error);
}

enum ebb_status ebb_read_duration(const struct ebb_given *given, struct ebb_error *error)
{
    return ebb_duration_parse(ebb_text_of(given->text), given->field, error);
}

enum ebb_status ebb_read_span(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_read_duration(given, error));
    if (*(int64_t *)given->field == EBB_FOREVER)
        return ebb_fail(error, EBB_INVALID, "this cannot be forever");
    return EBB_OK;
}

enum ebb_status ebb_read_wait(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_read_span(given, error));
    if (*(int64_t *)given->field == 0)
        return ebb_fail(error, EBB_INVALID, "this must be above 0");
    return EBB_OK;
}

void *ebb_list_grown(struct ebb_arena *arena, const void *list, size_t count, size_t size)
{
    void *longer = ebb_arena_alloc(arena, (count + 1) * size);
    return count > 0 ? memcpy(longer, list, count * size) : longer;
}

static enum ebb_status add_string(const struct ebb_given *given, ebb_setting_reader *read,
                                  struct ebb_error *error)
{
    struct ebb_strings *list = given->field;
    struct ebb_given one = *given;
    list->all = ebb_list_grown(given->arena, list->all, list->count, sizeof *list->all);
    one.field = &list->all[list->count++];
    return read(&one, error);
}

enum ebb_status ebb_add_text(const struct ebb_given *given, struct ebb_error *error)
{
    return add_string(given, ebb_read_text, error);
}

enum ebb_status ebb_add_path(const struct ebb_given *given, struct ebb_error *error)
{
    return add_string(given, ebb_read_path, error);
}

enum ebb_status ebb_read_key(const struct ebb_given *section, const char *key,
                             ebb_setting_reader *read, void *field, struct ebb_error *error)
{
    for (const struct ebb_config_entry *entry = section->section->entries; entry != NULL;
         entry = entry->next) {
        struct ebb_given given = {field,          entry->text,     NULL,
                                  section->arena, section->folder, section->line};
        if (strcmp(entry->key->name, key) == 0 && read(&given, error) != EBB_OK) {
            *section->line = entry->line;
            return ebb_wrap(error, "%s", key);
        }
    }
    return EBB_OK;
}
