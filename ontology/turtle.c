/* Reads a Turtle file into facts. serd is given one byte at a time, so each fact has its place. */
#include "ontology/terms.h"

#include <serd/serd.h>
#include <stdio.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/suggest.h"

#define SPACES " \t\r\n"

struct reading {
    struct ebb_build *build;
    struct ebb_text text; /* Followed by a NUL. */
    size_t next;
    SerdEnv *names;
    size_t depth;
    size_t prefixes; /* serd looks through them for each name. */
    size_t ends[2];  /* Of the last statement, and of the one before it. */
    enum ebb_status status;
};

static struct ebb_text text_of(const SerdNode *node)
{
    return (struct ebb_text){(const char *)node->buf, node->n_bytes};
}

static size_t give_byte(void *byte, size_t size, size_t count, void *context)
{
    (void)size, (void)count;
    struct reading *reading = context;
    if (reading->status != EBB_OK || reading->next == reading->text.length)
        return 0;
    *(char *)byte = reading->text.bytes[reading->next++];
    return 1;
}

static int has_failed(void *context)
{
    return ((const struct reading *)context)->status != EBB_OK;
}

/* The start of the word that serd has just read; it is one byte ahead. A file may have no spaces,
 * so the search ends at the previous statement. */
static size_t last_word(const struct reading *reading)
{
    const char *text = reading->text.bytes;
    size_t at = reading->next > 0 ? reading->next - 1 : 0;
    size_t least = reading->ends[0];
    while (at > least && strchr(SPACES ";,.])", text[at]) != NULL)
        at--;
    while (at > least && strchr(SPACES, text[at - 1]) == NULL)
        at--;
    return at;
}

static enum ebb_status refuse_prefix(struct reading *reading, struct ebb_text name)
{
    struct ebb_suggestion suggestion = {.typed = {name.bytes, strcspn(name.bytes, ":")}};
    for (const struct ebb_prefix *known = reading->build->ontology->prefixes; known != NULL;
         known = known->next) {
        if (ebb_text_equal(known->name, suggestion.typed))
            return ebb_fail(reading->build->error, EBB_INVALID,
                            "this file does not declare the prefix of %.*s; begin it with "
                            "@prefix %s: <%s> .",
                            EBB_QUOTE(name), known->name.bytes, known->iri.bytes);
        ebb_suggestion_offer(&suggestion, known->name);
    }
    return ebb_fail(reading->build->error, EBB_INVALID,
                    "the prefix of %.*s is not declared%s; add an @prefix line for it",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
}

/* An escape can make what the file itself could not hold. */
static enum ebb_status check_iri(struct ebb_text iri, struct ebb_error *error)
{
    if (iri.length > EBB_MAX_IRI_BYTES)
        return ebb_fail(error, EBB_INVALID, "an IRI is limited to %d bytes", EBB_MAX_IRI_BYTES);
    if (ebb_text_clean_length(iri) < iri.length || strpbrk(iri.bytes, SPACES "<>\"{}|^`\\") != NULL)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" holds a character that an IRI cannot",
                        EBB_QUOTE(iri));
    return EBB_OK;
}

static enum ebb_status read_term(struct reading *reading, const SerdNode *node,
                                 const struct ebb_term *datatype, struct ebb_term **term)
{
    struct ebb_build *build = reading->build;
    if (node->type == SERD_LITERAL || node->type == SERD_BLANK) {
        EBB_TRY(ebb_text_check(text_of(node), build->error));
        *term = ebb_term_of(build, node->type == SERD_BLANK ? EBB_TERM_BLANK : EBB_TERM_LITERAL,
                            text_of(node), datatype);
        return EBB_OK;
    }
    SerdNode iri = serd_env_expand_node(reading->names, node);
    if (iri.buf == NULL)
        return refuse_prefix(reading, text_of(node));
    enum ebb_status status = check_iri(text_of(&iri), build->error);
    if (status == EBB_OK)
        *term = ebb_term_of(build, EBB_TERM_IRI, text_of(&iri), NULL);
    serd_node_free(&iri);
    return status;
}

/* serd recurses as deep as the file nests. */
static enum ebb_status follow_depth(struct reading *reading, SerdStatementFlags flags,
                                    const struct ebb_fact *fact)
{
    struct ebb_term *const *words = reading->build->ontology->words;
    reading->depth += (size_t)__builtin_popcount(
        flags & (SERD_ANON_S_BEGIN | SERD_ANON_O_BEGIN | SERD_LIST_S_BEGIN | SERD_LIST_O_BEGIN));
    if (fact->predicate == words[EBB_WORD_REST] && fact->object == words[EBB_WORD_NIL] &&
        (flags & SERD_LIST_CONT) != 0 && reading->depth > 0)
        reading->depth--;
    if (reading->depth > EBB_MAX_NESTING)
        return ebb_fail(reading->build->error, EBB_INVALID,
                        "nesting is past the limit of %d; give some of these nodes names",
                        EBB_MAX_NESTING);
    return EBB_OK;
}

/* serd 0.30 gives "8." as text, if the dot ends the statement. It has looked one byte past that. */
static bool is_untyped_integer(const struct reading *reading, const SerdNode *object)
{
    size_t length = object->n_bytes, next = reading->next;
    const char *text = reading->text.bytes;
    if (object->type != SERD_LITERAL || length == 0 || next < length + 2 ||
        strspn(text_of(object).bytes, "+-0123456789") != length)
        return false;
    size_t dot = text[next - 2] == '.' ? next - 2 : next - 1;
    return text[dot] == '.' && memcmp(text + dot - length, object->buf, length) == 0;
}

static enum ebb_status add_statement(struct reading *reading, SerdStatementFlags flags,
                                     const SerdNode *const nodes[4])
{
    reading->build->place.at = last_word(reading);
    reading->ends[1] = reading->ends[0];
    reading->ends[0] = reading->next - 1;
    struct ebb_fact fact = {.place = reading->build->place};
    struct ebb_term *datatype = NULL;
    if (nodes[3] != NULL && nodes[3]->buf != NULL)
        EBB_TRY(read_term(reading, nodes[3], NULL, &datatype));
    else if (is_untyped_integer(reading, nodes[2]))
        datatype = ebb_term_of(reading->build, EBB_TERM_IRI, EBB_TEXT(EBB_XSD "integer"), NULL);
    EBB_TRY(read_term(reading, nodes[0], NULL, &fact.subject));
    EBB_TRY(read_term(reading, nodes[1], NULL, &fact.predicate));
    EBB_TRY(read_term(reading, nodes[2], datatype, &fact.object));
    EBB_TRY(follow_depth(reading, flags, &fact));
    EBB_TRY(ebb_spend(reading->build, reading->prefixes, fact.place));
    return ebb_add_fact(reading->build, fact);
}

static SerdStatus on_statement(void *context, SerdStatementFlags flags, const SerdNode *graph,
                               const SerdNode *subject, const SerdNode *predicate,
                               const SerdNode *object, const SerdNode *datatype,
                               const SerdNode *language)
{
    (void)graph, (void)language;
    struct reading *reading = context;
    if (reading->status == EBB_OK)
        reading->status = add_statement(reading, flags,
                                        (const SerdNode *[]){subject, predicate, object, datatype});
    return reading->status == EBB_OK ? SERD_SUCCESS : SERD_ERR_BAD_ARG;
}

static SerdStatus on_node_end(void *context, const SerdNode *node)
{
    (void)node;
    struct reading *reading = context;
    reading->depth -= reading->depth > 0 ? 1 : 0;
    return SERD_SUCCESS;
}

static SerdStatus on_base(void *context, const SerdNode *iri)
{
    return serd_env_set_base_uri(((struct reading *)context)->names, iri);
}

static SerdStatus on_prefix(void *context, const SerdNode *name, const SerdNode *written)
{
    struct reading *reading = context;
    struct ebb_ontology *ontology = reading->build->ontology;
    struct ebb_turtle_place place = {reading->build->place.file, reading->next - 1};
    if (reading->status == EBB_OK)
        reading->status = ebb_spend(reading->build, ++reading->prefixes, place);
    SerdNode iri = serd_env_expand_node(reading->names, written);
    struct ebb_prefix prefix = {ebb_arena_text(&ontology->arena, text_of(name)),
                                ebb_arena_text(&ontology->arena, text_of(&iri)),
                                ontology->prefixes};
    ontology->prefixes = ebb_arena_copy(&ontology->arena, &prefix, sizeof prefix);
    serd_node_free(&iri);
    return serd_env_set_prefix(reading->names, name, written);
}

/* A ";" in place of a "." makes the next subject a predicate, so the error shows only further on.
 * Returns the line of a ";" that follows `at` and ends a paragraph, or 0. */
static size_t line_of_stray_semicolon(const char *text, size_t at)
{
    at += strspn(text + at, " \t");
    if (text[at] != ';')
        return 0;
    const char *next_line = text + at + 1 + strspn(text + at + 1, " \t\r");
    if (*next_line != '\n' || next_line[1] == ' ' || next_line[1] == '\t')
        return 0;
    size_t line = 1;
    for (size_t i = 0; i < at; i++)
        line += text[i] == '\n' ? 1 : 0;
    return line;
}

static void refuse_syntax(struct reading *reading, const char *cause)
{
    struct ebb_text text = reading->text;
    char hint[64] = "";
    for (size_t i = 0; i < EBB_COUNT(reading->ends); i++) {
        size_t line = line_of_stray_semicolon(text.bytes, reading->ends[i]);
        if (line > 0)
            snprintf(hint, sizeof hint, "; should line %zu end in \".\" instead of \";\"?", line);
    }
    struct ebb_text start = ebb_text_trim(ebb_text_without_bom(text));
    if (ebb_text_starts_with(start, "<?xml") || ebb_text_starts_with(start, "<rdf:RDF"))
        snprintf(hint, sizeof hint, "; this is XML, so export it as Turtle");
    reading->build->place.at = reading->next > 0 ? reading->next - 1 : 0;
    while (((unsigned char)text.bytes[reading->build->place.at] & 0xC0) == 0x80)
        reading->build->place.at--;
    reading->status = ebb_fail(reading->build->error, EBB_INVALID, "invalid Turtle: %.*s%s",
                               (int)strcspn(cause, "\n"), cause, hint);
}

static SerdStatus on_error(void *context, const SerdError *error)
{
    char cause[200];
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): serd has started it. */
    vsnprintf(cause, sizeof cause, error->fmt, *error->args);
    if (!has_failed(context))
        refuse_syntax(context, cause);
    return SERD_SUCCESS;
}

enum ebb_status ebb_read_turtle(struct ebb_build *build, struct ebb_text text)
{
    /* Not the file's own path: every node must make the same IRIs of it. */
    SerdNode base = serd_node_from_string(SERD_URI, (const uint8_t *)"file:///");
    struct reading reading = {build, text, text.length - ebb_text_without_bom(text).length,
                              ebb_must(serd_env_new(&base))};
    SerdReader *reader = ebb_must(serd_reader_new(SERD_TURTLE, &reading, NULL, on_base, on_prefix,
                                                  on_statement, on_node_end));
    serd_reader_set_strict(reader, true);
    serd_reader_set_error_sink(reader, on_error, &reading);
    SerdStatus status = serd_reader_read_source(reader, give_byte, has_failed, &reading, NULL, 1);
    if (reading.status == EBB_OK && (status > SERD_FAILURE || reading.next < text.length))
        refuse_syntax(&reading, "this was not expected here");
    serd_reader_free(reader);
    serd_env_free(reading.names);
    return reading.status;
}
