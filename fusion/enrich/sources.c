#include "fusion/enrich/sources.h"

#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"
#include "fusion/language/lexer.h"

bool ebb_source_is_ontology(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension != NULL && strcasecmp(extension, ".ttl") == 0;
}

static bool is_made_of(const struct ebb_ontology *ontology, const struct ebb_turtle *files,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct ebb_turtle *file = ebb_ontology_file(ontology, i);
        if (file == NULL || strcmp(file->name, files[i].name) != 0 ||
            !ebb_text_equal(file->text, files[i].text))
            return false;
    }
    return ebb_ontology_file(ontology, count) == NULL;
}

static enum ebb_status make(const struct ebb_turtle *files, size_t count,
                            struct ebb_ontology **ontology, struct ebb_error *error)
{
    struct ebb_turtle_place fault;
    for (size_t i = 0; i < count; i++)
        EBB_TRY(ebb_source_check(&(struct ebb_rule_source){files[i].name, files[i].text}, error));
    if (ebb_ontology_new(files, count, ontology, &fault, error) == EBB_OK)
        return EBB_OK;
    struct ebb_rule_source source = {files[fault.file].name, files[fault.file].text};
    return ebb_source_locate(&source, fault.at, error);
}

enum ebb_status ebb_ontology_of_sources(const struct ebb_rule_source *sources, size_t count,
                                        const struct ebb_ontology *earlier,
                                        struct ebb_ontology **ontology, struct ebb_error *error)
{
    struct ebb_turtle *files = ebb_alloc((count + 1) * sizeof *files);
    size_t file_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (ebb_source_is_ontology(sources[i].name))
            files[file_count++] = (struct ebb_turtle){sources[i].name, sources[i].text};
    }
    enum ebb_status status = EBB_OK;
    if (earlier != NULL && is_made_of(earlier, files, file_count))
        *ontology = ebb_ontology_hold(earlier);
    else
        status = make(files, file_count, ontology, error);
    free(files);
    return status;
}
