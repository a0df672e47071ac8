#include "node/repository/outline.h"

#include "core/memory.h"
#include "fusion/language/lexer.h"

static struct ebb_token after(struct ebb_text text, struct ebb_token token)
{
    return ebb_token_at(text, token.at + token.text.length);
}

static bool opens_statement(struct ebb_token token)
{
    static const char *const words[] = {"rule",   "ingress", "track",
                                        "dedupe", "flow",    "negotiation"};
    for (size_t i = 0; i < EBB_COUNT(words); i++) {
        if (ebb_text_is(token.text, words[i]))
            return true;
    }
    return false;
}

/* A dedupe's name is made up by the parser. */
static void name_dedupe(struct ebb_outline *outline)
{
    struct ebb_rule_source source = {
        "dedupe", {outline->text.bytes + outline->start, outline->stop - outline->start}};
    struct ebb_engine *engine = ebb_engine_new(NULL, NULL);
    struct ebb_statement_summary summary;
    struct ebb_error error;
    if (ebb_engine_load(engine, &source, 1, &EBB_ENGINE_DEFAULTS, &error) == EBB_OK &&
        ebb_engine_statement(engine, 0, &summary))
        ebb_buffer_add_text(&outline->name, summary.name);
    ebb_engine_free(&engine);
}

bool ebb_outline_next(struct ebb_outline *outline)
{
    struct ebb_text text = outline->text;
    size_t bom = text.length - ebb_text_without_bom(text).length;
    struct ebb_token token = ebb_token_at(text, outline->stop > bom ? outline->stop : bom);
    if (!opens_statement(token))
        return false;
    outline->start = token.at;
    outline->kind = token.text;
    bool is_negotiation = ebb_text_is(token.text, "negotiation"); /* Its "end" is optional. */
    bool is_dedupe = ebb_text_is(token.text, "dedupe");
    ebb_buffer_truncate(&outline->name, 0);
    if (!is_negotiation && !is_dedupe) {
        token = after(text, ebb_text_is(token.text, "ingress") ? after(text, token) : token);
        token.text.length = ebb_statement_name_length(ebb_text_after(text, token.at));
        ebb_buffer_add_text(&outline->name, token.text);
    }
    /* "end" may also name a part, but no statement follows it then. */
    for (struct ebb_token next = after(text, token);
         next.text.length > 0 &&
         !((is_negotiation || ebb_text_is(token.text, "end")) && opens_statement(next));
         next = after(text, token))
        token = next;
    outline->stop = token.at + token.text.length;
    if (is_dedupe)
        name_dedupe(outline);
    return true;
}

void ebb_outline_free(struct ebb_outline *outline)
{
    ebb_buffer_free(&outline->name);
}
