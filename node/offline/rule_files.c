#include "node/offline/rule_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/memory.h"

void ebb_rule_files_add_text(struct ebb_rule_files *files, struct ebb_text name,
                             struct ebb_text text)
{
    files->sources =
        ebb_grow(files->sources, &files->capacity, files->count + 1, sizeof *files->sources);
    files->sources[files->count++] = (struct ebb_rule_source){
        ebb_arena_text(&files->arena, name).bytes, ebb_arena_text(&files->arena, text)};
}

/* A folder of rules may hold the ontology that is also named by itself. */
static bool has_ontology(const struct ebb_rule_files *files, const char *path, struct ebb_text text)
{
    for (size_t i = 0; i < files->count && ebb_source_is_ontology(path); i++) {
        if (strcmp(basename(files->sources[i].name), basename(path)) == 0 &&
            ebb_text_equal(files->sources[i].text, text))
            return true;
    }
    return false;
}

/* It reads just past the limit, so that the engine refuses a larger file by name. */
static enum ebb_status add_file(struct ebb_rule_files *files, const char *path,
                                struct ebb_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "%s: %s", path, strerror(errno));
    struct ebb_buffer text = {0};
    char piece[16384];
    size_t length;
    while (text.length <= EBB_MAX_RULE_FILE_BYTES && (length = fread(piece, 1, sizeof piece, file)))
        ebb_buffer_add(&text, piece, length);
    enum ebb_status status =
        ferror(file) ? ebb_fail(error, EBB_IO, "%s: %s", path, strerror(errno)) : EBB_OK;
    fclose(file);
    if (status == EBB_OK && !has_ontology(files, path, ebb_buffer_text(&text)))
        ebb_rule_files_add_text(files, ebb_text_of(path), ebb_buffer_text(&text));
    ebb_buffer_free(&text);
    return status;
}

/* Names that start with a dot are editors' and file managers' own. */
static int is_ontology(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ebb_source_is_ontology(entry->d_name);
}

static int is_source(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return is_ontology(entry) ||
           (entry->d_name[0] != '.' && extension != NULL && strcmp(extension, ".ebb") == 0);
}

static bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static enum ebb_status add_folder(struct ebb_rule_files *files, const char *path,
                                  int (*is_wanted)(const struct dirent *), struct ebb_error *error)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_wanted, alphasort);
    if (count < 0)
        return ebb_fail(error, EBB_IO, "%s: %s", path, strerror(errno));
    enum ebb_status status =
        count == 0 && is_wanted == is_ontology
            ? ebb_fail(error, EBB_NOT_FOUND, "%s: the folder has no .ttl file", path)
            : EBB_OK;
    for (int i = 0; i < count; i++) {
        struct ebb_buffer name = {0};
        ebb_buffer_printf(&name, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                          entries[i]->d_name);
        if (status == EBB_OK)
            status = add_file(files, name.bytes, error);
        ebb_buffer_free(&name);
        free(entries[i]);
    }
    free(entries);
    return status;
}

enum ebb_status ebb_rule_files_add(struct ebb_rule_files *files, const char *path,
                                   struct ebb_error *error)
{
    return is_folder(path) ? add_folder(files, path, is_source, error)
                           : add_file(files, path, error);
}

enum ebb_status ebb_rule_files_add_ontology(struct ebb_rule_files *files, const char *path,
                                            struct ebb_error *error)
{
    if (is_folder(path))
        return add_folder(files, path, is_ontology, error);
    if (!ebb_source_is_ontology(path))
        return ebb_fail(error, EBB_INVALID, "%s: an ontology is Turtle, in a file named NAME.ttl",
                        path);
    return add_file(files, path, error);
}

void ebb_rule_files_free(struct ebb_rule_files *files)
{
    free(files->sources);
    ebb_arena_free(&files->arena);
    *files = (struct ebb_rule_files){0};
}
