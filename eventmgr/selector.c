#include "eventmgr/selector.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/regex.h"
#include "core/topic.h"
#include "eventmgr/policy/rights.h"
#include "eventmgr/subclasses.h"

struct ebb_selector {
    struct ebb_regex *regex; /* NULL for a filter. */
    char *scope;             /* NULL if it is whole. */
    char *class_name;        /* NULL for any, or none. */
    struct ebb_map members;
    enum ebb_syntax syntax;
    bool is_literal;
    bool names_reserved;
    size_t length;
    char pattern[];
};

enum ebb_status ebb_selector_new(enum ebb_syntax syntax, struct ebb_text pattern,
                                 struct ebb_selector **selector, struct ebb_error *error)
{
    struct ebb_regex *regex = NULL;
    if (pattern.length == 0)
        return ebb_fail(error, EBB_INVALID, "the topic pattern is missing or empty");
    EBB_TRY(syntax == EBB_SYNTAX_REGEX     ? ebb_regex_compile(pattern, &regex, error)
            : syntax == EBB_SYNTAX_FILTERS ? ebb_filters_check(pattern, error)
                                           : ebb_filter_check(pattern, error));
    struct ebb_selector *made = ebb_alloc(sizeof *made + pattern.length);
    made->regex = regex;
    made->syntax = syntax;
    made->is_literal = syntax == EBB_SYNTAX_FILTER && !ebb_filter_has_wildcard(pattern);
    made->names_reserved = ebb_text_starts_with(pattern, "\\$") ||
                           ebb_text_starts_with(pattern, "^\\$") ||
                           ebb_text_starts_with(pattern, "[$]");
    made->length = pattern.length;
    memcpy(made->pattern, pattern.bytes, pattern.length);
    *selector = made;
    return EBB_OK;
}

void ebb_selector_free(struct ebb_selector **selector)
{
    if (*selector == NULL)
        return;
    ebb_regex_free(&(*selector)->regex);
    free((*selector)->scope);
    free((*selector)->class_name);
    ebb_map_free(&(*selector)->members);
    free(*selector);
    *selector = NULL;
}

void ebb_selector_narrow(struct ebb_selector *selector, struct ebb_text scope)
{
    if (!ebb_text_is(scope, EBB_WHOLE_SCOPE))
        selector->scope = ebb_must(strndup(scope.length > 0 ? scope.bytes : "", scope.length));
}

bool ebb_selector_matches(struct ebb_selector *selector, struct ebb_text topic)
{
    struct ebb_text pattern = {selector->pattern, selector->length};
    if (selector->scope != NULL && !ebb_filters_match(ebb_text_of(selector->scope), topic))
        return false;
    if (selector->is_literal)
        return ebb_text_equal(pattern, topic);
    if (selector->syntax == EBB_SYNTAX_FILTER)
        return ebb_filter_matches(pattern, topic);
    if (selector->regex == NULL)
        return selector->syntax == EBB_SYNTAX_WHOLE || ebb_filters_match(pattern, topic);
    if (ebb_topic_is_reserved(topic) && !selector->names_reserved)
        return false;
    /* Where the match cannot be decided, an unwanted notification is better than a lost one. */
    return ebb_regex_match(selector->regex, topic) != EBB_REGEX_NO;
}

void ebb_selector_want_class(struct ebb_selector *selector, struct ebb_text iri)
{
    if (iri.length > 0)
        selector->class_name = ebb_must(strndup(iri.bytes, iri.length));
}

bool ebb_selector_has_class(const struct ebb_selector *selector)
{
    return selector->class_name != NULL;
}

enum ebb_status ebb_selector_refresh(struct ebb_selector *selector, struct ebb_db *db,
                                     struct ebb_error *error)
{
    if (selector->class_name == NULL)
        return EBB_OK;
    ebb_map_free(&selector->members);
    return ebb_subclasses_read(db, ebb_text_of(selector->class_name), &selector->members, error);
}

bool ebb_selector_takes(struct ebb_selector *selector, struct ebb_text topic,
                        struct ebb_text class_name)
{
    return (selector->class_name == NULL || ebb_map_find(&selector->members, class_name) != NULL ||
            ebb_text_equal(class_name, EBB_UNKNOWN_CLASS)) &&
           ebb_selector_matches(selector, topic);
}

struct ebb_text ebb_selector_prefix(const struct ebb_selector *selector)
{
    struct ebb_text prefix = {selector->pattern, 0};
    size_t most = selector->syntax == EBB_SYNTAX_FILTER ? selector->length : 0;
    while (prefix.length < most && strchr("+#", prefix.bytes[prefix.length]) == NULL)
        prefix.length++;
    if (prefix.length > 0 && prefix.length < most) /* "a/#" picks "a" too. */
        prefix.length--;
    return prefix;
}

const struct ebb_map *ebb_selector_classes(const struct ebb_selector *selector)
{
    return selector->class_name != NULL ? &selector->members : NULL;
}

struct ebb_text ebb_selector_only_topic(const struct ebb_selector *selector)
{
    return (struct ebb_text){selector->pattern, selector->is_literal ? selector->length : 0};
}
