/* What a statement says in the ontology's terms: its classes, and its devices' descriptions. */
#include "fusion/language/grammar.h"

#include "ontology/ontology.h"

static void depend_on(struct ebb_parser *parser, uint64_t digest)
{
    parser->syntax->meaning = (parser->syntax->meaning * 31 + digest) | 1;
}

/* A name, a name with a prefix, or an IRI in quotes. */
static struct ebb_text take_written(struct ebb_parser *parser)
{
    if (parser->token.kind == EBB_TOKEN_STRING)
        return ebb_take_string(parser, "");
    struct ebb_buffer name = {0};
    do {
        if (name.length > 0)
            ebb_buffer_add_char(&name, ':');
        ebb_buffer_add_text(&name, ebb_take_name(parser, "the name of a class"));
    } while (ebb_accept(parser, ":"));
    return ebb_arena_take(&parser->syntax->arena, &name);
}

struct ebb_text ebb_take_class(struct ebb_parser *parser, bool with_members)
{
    size_t at = parser->token.at;
    struct ebb_text written = take_written(parser);
    const struct ebb_class *found;
    if (parser->failed || parser->ontology == NULL)
        return written;
    if (ebb_ontology_require(parser->ontology, written, &found, parser->error) != EBB_OK) {
        ebb_refuse_recorded(parser, at);
        return written;
    }
    depend_on(parser, ebb_text_hash(found->iri) + (with_members ? found->digest : 0));
    return ebb_arena_text(&parser->syntax->arena, found->iri);
}

void ebb_note_reference(struct ebb_parser *parser, struct ebb_field *field, bool is_quoted,
                        size_t at)
{
    struct ebb_text path;
    if (parser->failed || parser->ontology == NULL || !ebb_is_reference(field->key, &path))
        return;
    field->ontology = parser->lasting_ontology;
    if (path.length == 0 || is_quoted)
        return;
    depend_on(parser, 0); /* The check is made again for each new ontology. */
    if (ebb_ontology_check_path(parser->ontology, path, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, at);
}
