#include "eventmgr/policy/caller.h"

#include "core/topic.h"

const struct ebb_caller ebb_anonymous_caller = {EBB_CALLER_ANONYMOUS, "anonymous"};
const struct ebb_caller ebb_local_caller = {EBB_CALLER_LOCAL, "local",
                                            .rights.scopes[EBB_RIGHT_ADMIN] = {EBB_WHOLE_SCOPE, 1}};

struct ebb_caller ebb_caller_copy(const struct ebb_caller *caller, struct ebb_arena *arena)
{
    struct ebb_caller copy = *caller;
    copy.name = ebb_arena_text(arena, ebb_text_of(caller->name)).bytes;
    if (caller->address != NULL)
        copy.address = ebb_arena_text(arena, ebb_text_of(caller->address)).bytes;
    copy.rights = ebb_rights_copy(&caller->rights, arena);
    return copy;
}

static bool has_every_topic(const struct ebb_caller *caller, enum ebb_right right)
{
    return ebb_text_is(ebb_rights_scope(&caller->rights, right), EBB_WHOLE_SCOPE);
}

bool ebb_caller_has(const struct ebb_caller *caller, enum ebb_right right)
{
    switch (right) {
    case EBB_RIGHT_NONE:
        return true;
    case EBB_RIGHT_ANY:
        return caller->kind != EBB_CALLER_ANONYMOUS;
    case EBB_RIGHT_ALL_HISTORY:
        return has_every_topic(caller, EBB_RIGHT_HISTORY);
    default:
        return ebb_rights_scope(&caller->rights, right).length > 0;
    }
}

/* `topics` may be empty. */
static enum ebb_status deny(const struct ebb_caller *caller, enum ebb_right right,
                            struct ebb_text topics, struct ebb_error *error)
{
    if (caller->kind == EBB_CALLER_ANONYMOUS && strcmp(caller->name, EBB_MEMBERS) == 0)
        return ebb_fail(error, EBB_DENIED,
                        "this node's policy gives other nodes no rights; its setting \"admit = "
                        "members, RIGHTS\" would");
    if (caller->kind == EBB_CALLER_ANONYMOUS)
        return ebb_fail(error, EBB_DENIED,
                        "this node needs a token: give it with --token, as a Bearer token, or as "
                        "the password of HTTP Basic");
    const char *quote = topics.length > 0 ? "\"" : "";
    return ebb_fail(error, EBB_DENIED, "%s lacks the right \"%s\"%s%s%.*s%s%s", caller->name,
                    ebb_right_name(right), topics.length > 0 ? " for " : "", quote,
                    EBB_QUOTE(topics), quote,
                    caller->kind == EBB_CALLER_TOKEN ? "" : "; the setting admit gives rights");
}

enum ebb_status ebb_caller_require(const struct ebb_caller *caller, enum ebb_right right,
                                   struct ebb_error *error)
{
    if (ebb_caller_has(caller, right))
        return EBB_OK;
    if (right == EBB_RIGHT_ALL_HISTORY)
        return deny(caller, EBB_RIGHT_HISTORY, EBB_TEXT(EBB_WHOLE_SCOPE), error);
    return deny(caller, right, EBB_TEXT(""), error);
}

bool ebb_caller_may(const struct ebb_caller *caller, enum ebb_right right, struct ebb_text topic)
{
    return has_every_topic(caller, right) ||
           ebb_filters_match(ebb_rights_scope(&caller->rights, right), topic);
}

enum ebb_status ebb_caller_require_topic(const struct ebb_caller *caller, enum ebb_right right,
                                         struct ebb_text topic, struct ebb_error *error)
{
    return ebb_caller_may(caller, right, topic) ? EBB_OK : deny(caller, right, topic, error);
}

enum ebb_status ebb_caller_require_all(const struct ebb_caller *caller, enum ebb_right right,
                                       struct ebb_text filters, struct ebb_error *error)
{
    struct ebb_text scope = ebb_rights_scope(&caller->rights, right), filter;
    while (!has_every_topic(caller, right) && ebb_filters_take(&filters, &filter)) {
        if (!ebb_filters_cover(scope, filter))
            return deny(caller, right, filter, error);
    }
    return EBB_OK;
}

/* Whether some topic matches both filters. */
static bool overlap(struct ebb_text a, struct ebb_text b)
{
    if (ebb_topic_is_reserved(a) != ebb_topic_is_reserved(b))
        return false;
    for (;;) {
        struct ebb_text of_a, of_b;
        bool more_a = ebb_topic_take_level(&a, &of_a), more_b = ebb_topic_take_level(&b, &of_b);
        if (ebb_text_is(of_a, "#") || ebb_text_is(of_b, "#"))
            return true;
        if (!ebb_text_is(of_a, "+") && !ebb_text_is(of_b, "+") && !ebb_text_equal(of_a, of_b))
            return false;
        if (!more_a || !more_b)
            return more_a == more_b || ebb_text_is(more_a ? a : b, "#");
    }
}

/* Appends a filter that matches at least what `regex` does: the whole levels of its plain start.
 * Returns false where that start says nothing. */
static bool bound_regex(struct ebb_text regex, struct ebb_buffer *filter)
{
    size_t plain = 0;
    while (plain < regex.length && strchr("\\^$.[(*+?{#", regex.bytes[plain]) == NULL)
        plain++;
    bool is_literal = plain == regex.length;
    if (!is_literal && plain > 0 && strchr("*+?{\\(", regex.bytes[plain]) != NULL)
        plain--; /* A quantifier may follow, and make the last character optional. */
    while (!is_literal && plain > 0 && regex.bytes[plain - 1] != '/')
        plain--;
    ebb_buffer_add(filter, regex.bytes, plain);
    ebb_buffer_add_string(filter, is_literal ? "" : "#");
    return plain > 0 && memchr(regex.bytes, '|', regex.length) == NULL;
}

enum ebb_status ebb_caller_require_some(const struct ebb_caller *caller, enum ebb_right right,
                                        enum ebb_syntax syntax, struct ebb_text pattern,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_caller_require(caller, right, error));
    struct ebb_text scope = ebb_rights_scope(&caller->rights, right), held, wanted;
    struct ebb_buffer list = {0};
    bool may_match = has_every_topic(caller, right) ||
                     (syntax == EBB_SYNTAX_REGEX && !bound_regex(pattern, &list));
    struct ebb_text filters = syntax == EBB_SYNTAX_REGEX ? ebb_buffer_text(&list) : pattern;
    while (!may_match && ebb_filters_take(&scope, &held)) {
        for (struct ebb_text rest = filters; !may_match && ebb_filters_take(&rest, &wanted);)
            may_match = overlap(held, wanted);
    }
    ebb_buffer_free(&list);
    return may_match ? EBB_OK : deny(caller, right, pattern, error);
}

enum ebb_status ebb_caller_select(const struct ebb_caller *caller, enum ebb_right right,
                                  enum ebb_syntax syntax, struct ebb_text pattern,
                                  struct ebb_selector **selector, struct ebb_error *error)
{
    EBB_TRY(ebb_selector_new(syntax, pattern, selector, error));
    ebb_selector_narrow(*selector, ebb_rights_scope(&caller->rights, right));
    enum ebb_status status = ebb_caller_require_some(caller, right, syntax, pattern, error);
    if (status != EBB_OK)
        ebb_selector_free(selector);
    return status;
}
