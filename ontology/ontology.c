#include "ontology/terms.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"

#define AS_IRI(name, iri) iri,

static enum ebb_status read_core(struct ebb_build *build)
{
    static const char *const iris[] = {EBB_WORDS(AS_IRI)};
    struct ebb_ontology *ontology = build->ontology;
    for (size_t i = 0; i < EBB_WORD_COUNT; i++)
        ontology->words[i] = ebb_term_of(build, EBB_TERM_IRI, ebb_text_of(iris[i]), NULL);
    EBB_TRY(ebb_read_turtle(build, ebb_text_of(ebb_core_turtle)));
    for (size_t i = 0; i < ontology->terms.count; i++)
        ((struct ebb_term *)ontology->terms.entries[i].pointer)->in_core = true;
    return EBB_OK;
}

/* A slip in a term that the node acts on would otherwise be passed over in silence. All of the
 * core's are known; of RDFS and OWL only near misses can be told. */
static enum ebb_status check_term(struct ebb_build *build, const struct ebb_term *term)
{
    const struct ebb_map *terms = &build->ontology->terms;
    bool is_ours = ebb_text_starts_with(term->text, EBB_CORE_NAMESPACE) && term->name.length > 0;
    if (term->kind != EBB_TERM_IRI || term->in_core || (!is_ours && !ebb_term_is_builtin(term)))
        return EBB_OK;
    struct ebb_suggestion suggestion = {.typed = term->name};
    size_t space = term->text.length - term->name.length;
    for (size_t i = 0; ((const struct ebb_term *)terms->entries[i].pointer)->in_core; i++) {
        const struct ebb_term *known = terms->entries[i].pointer;
        if (strncmp(known->text.bytes, term->text.bytes, space) == 0)
            ebb_suggestion_offer(&suggestion, known->name);
    }
    /* rdf:List and rdf:rest are both right, and so are rdf:Alt and rdf:nil. */
    if (!is_ours && (suggestion.best.length < strlen("subClassOf") || suggestion.distance > 2))
        return EBB_OK;
    return ebb_build_fail(build, term->place, "%.*s has no term \"%.*s\"%s%s", (int)space,
                          term->text.bytes, EBB_QUOTE(term->name),
                          ebb_suggestion_phrase(&suggestion),
                          is_ours ? "; terms of your own go in a namespace of your own" : "");
}

static enum ebb_status build_all(struct ebb_build *build)
{
    struct ebb_ontology *ontology = build->ontology;
    build->place.file = ontology->file_count;
    EBB_TRY(read_core(build));
    for (size_t i = 0; i < ontology->file_count; i++) {
        build->place = (struct ebb_turtle_place){i, 0};
        EBB_TRY(ebb_read_turtle(build, ontology->files[i].text));
    }
    for (size_t i = 0; i < ontology->terms.count; i++)
        EBB_TRY(check_term(build, ontology->terms.entries[i].pointer));
    EBB_TRY(ebb_infer(build));
    EBB_TRY(ebb_build_classes(build));
    EBB_TRY(ebb_build_results(build));
    EBB_TRY(ebb_build_topics(build));
    EBB_TRY(ebb_build_devices(build));
    ebb_build_names(ontology);
    return EBB_OK;
}

enum ebb_status ebb_ontology_new(const struct ebb_turtle *files, size_t count,
                                 struct ebb_ontology **ontology, struct ebb_turtle_place *fault,
                                 struct ebb_error *error)
{
    struct ebb_ontology *made = ebb_alloc(sizeof *made);
    atomic_init(&made->holders, 1);
    made->files = ebb_arena_alloc(&made->arena, count * sizeof *files);
    made->file_count = count;
    for (size_t i = 0; i < count; i++)
        made->files[i] =
            (struct ebb_turtle){ebb_arena_text(&made->arena, ebb_text_of(files[i].name)).bytes,
                                ebb_arena_text(&made->arena, files[i].text)};
    struct ebb_build build = {made, .error = error};
    enum ebb_status status = build_all(&build);
    /* The core is sound by itself, so a fault that shows in it is the files'. */
    *fault = build.place.file < count ? build.place : (struct ebb_turtle_place){0, 0};
    free(build.facts);
    ebb_map_free(&build.known);
    ebb_buffer_free(&build.key);
    if (status != EBB_OK)
        ebb_ontology_release(&made);
    *ontology = made;
    return status;
}

struct ebb_ontology *ebb_ontology_hold(const struct ebb_ontology *ontology)
{
    struct ebb_ontology *held = (struct ebb_ontology *)ontology;
    if (held != NULL)
        atomic_fetch_add(&held->holders, 1);
    return held;
}

void ebb_ontology_release(struct ebb_ontology **ontology)
{
    struct ebb_ontology *held = *ontology;
    *ontology = NULL;
    if (held == NULL || atomic_fetch_sub(&held->holders, 1) > 1)
        return;
    ebb_map_free(&held->terms);
    ebb_map_free(&held->names);
    ebb_map_free(&held->sources);
    ebb_map_free(&held->class_topics.branches);
    ebb_map_free(&held->device_topics.branches);
    ebb_arena_free(&held->arena);
    free(held);
}

const struct ebb_turtle *ebb_ontology_file(const struct ebb_ontology *ontology, size_t index)
{
    return index < ontology->file_count ? &ontology->files[index] : NULL;
}
