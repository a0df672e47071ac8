/* Reads the statements of a rule file, one at a time.
 *
 * The first failure is recorded and then the input seems to end, so that the parts of the parser
 * need no error paths: each returns something harmless, which is never used. */
#ifndef EBB_FUSION_LANGUAGE_PARSER_H
#define EBB_FUSION_LANGUAGE_PARSER_H

#include "fusion/language/lexer.h"
#include "fusion/language/syntax.h"

/* What a bare name means. */
enum ebb_context {
    EBB_IN_EVENT,   /* A field of the one event at hand. */
    EBB_IN_PATTERN, /* Likewise, and earlier patterns can be named. */
    EBB_IN_MATCH,   /* A key. */
    EBB_IN_AGGREGATE,
    EBB_IN_FLOW,
};

struct ebb_parser {
    const struct ebb_rule_source *source;
    struct ebb_text text; /* The source's, up to the end of what is being read. */
    struct ebb_token token, ahead;
    size_t stop; /* Where the previous token ended. */
    struct ebb_error *error;
    bool failed;

    /* Either may be set after the start. Without them, a class stays as it is written. */
    const struct ebb_ontology *ontology;
    struct ebb_ontology *const *lasting_ontology; /* Outlives the syntax; see ebb_field. */
    size_t expected_bytes;                        /* Of the next statement's arena. */

    struct ebb_syntax *syntax; /* The rest is about the statement being read. */
    size_t start;
    enum ebb_context context;
    size_t depth;
    size_t column_room, measure_room, pattern_room;
    struct ebb_token owners[EBB_MAX_PATTERNS]; /* Words before a dot that named no pattern. */
    size_t owner_count;
};

/* `source` and `error` are borrowed while the parser is in use. It holds nothing to free. */
enum ebb_status ebb_parser_start(struct ebb_parser *parser, const struct ebb_rule_source *source,
                                 struct ebb_error *error);

/* The name of the next statement if it is a rule or a track, else empty. */
struct ebb_text ebb_parser_peek_name(const struct ebb_parser *parser);

/* Passes over the next statement if it is exactly `text`. */
bool ebb_parser_skip(struct ebb_parser *parser, struct ebb_text text);

/* Reads a statement into `syntax`, which the caller frees even after a failure. A negotiation
 * goes into `negotiation` instead, and leaves `syntax` without a name. */
enum ebb_status ebb_parse_statement(struct ebb_parser *parser, struct ebb_syntax *syntax,
                                    struct ebb_negotiation *negotiation);

/* Reads all the text as one expression over an event. It lives in `syntax`, as above. */
enum ebb_status ebb_parse_condition(struct ebb_parser *parser, struct ebb_syntax *syntax,
                                    const struct ebb_expr **expr);

#endif
