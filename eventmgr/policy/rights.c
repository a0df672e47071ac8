#include "eventmgr/policy/rights.h"

#include "core/json.h"
#include "core/suggest.h"
#include "core/topic.h"

const char *ebb_right_name(enum ebb_right right)
{
    static const char *const names[EBB_GIVEN_RIGHTS] = {
        [EBB_RIGHT_ADMIN] = "admin",         [EBB_RIGHT_PUBLISH] = "publish",
        [EBB_RIGHT_SUBSCRIBE] = "subscribe", [EBB_RIGHT_HISTORY] = "history",
        [EBB_RIGHT_REGISTER] = "register",   [EBB_RIGHT_TUNNEL] = "tunnel",
        [EBB_RIGHT_MONITOR] = "monitor",
    };
    return names[right];
}

static bool has_topics(enum ebb_right right)
{
    return right >= EBB_RIGHT_PUBLISH && right <= EBB_RIGHT_HISTORY;
}

static enum ebb_status find_right(struct ebb_text name, enum ebb_right *right,
                                  struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (*right = 0; *right < EBB_GIVEN_RIGHTS; ++*right) {
        if (ebb_text_is(name, ebb_right_name(*right)))
            return EBB_OK;
        ebb_suggestion_offer(&suggestion, ebb_text_of(ebb_right_name(*right)));
    }
    return ebb_fail(error, EBB_INVALID,
                    "\"%.*s\" is no right%s; they are publish, subscribe, history, register, "
                    "tunnel, monitor and admin",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
}

static enum ebb_status widen(struct ebb_text *scope, struct ebb_text filter,
                             struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_buffer list = {0};
    EBB_TRY(ebb_filter_check(filter, error));
    if (scope->length + filter.length >= EBB_MAX_SCOPE_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the filters of one right come to at most 8 KiB");
    if (ebb_text_is(filter, EBB_WHOLE_SCOPE) || ebb_text_is(*scope, EBB_WHOLE_SCOPE)) {
        *scope = EBB_TEXT(EBB_WHOLE_SCOPE);
        return EBB_OK;
    }
    ebb_buffer_add_text(&list, *scope);
    ebb_buffer_add_string(&list, list.length > 0 ? "\n" : "");
    ebb_buffer_add_text(&list, filter);
    *scope = ebb_arena_take(arena, &list);
    return EBB_OK;
}

enum ebb_status ebb_rights_give(struct ebb_rights *rights, struct ebb_text name,
                                struct ebb_text filter, struct ebb_arena *arena,
                                struct ebb_error *error)
{
    enum ebb_right right;
    EBB_TRY(find_right(name, &right, error));
    if (has_topics(right) != (filter.bytes != NULL))
        return ebb_fail(error, EBB_INVALID, "the right \"%s\" %s", ebb_right_name(right),
                        filter.bytes != NULL ? "takes no topic filter"
                                             : "needs a topic filter, such as line/# or #");
    if (widen(&rights->scopes[right], filter.bytes != NULL ? filter : EBB_TEXT(EBB_WHOLE_SCOPE),
              arena, error) != EBB_OK)
        return ebb_wrap(error, "%s", ebb_right_name(right));
    return EBB_OK;
}

enum ebb_status ebb_rights_give_list(struct ebb_rights *rights, struct ebb_text list,
                                     struct ebb_arena *arena, struct ebb_error *error)
{
    while (list.length > 0) {
        struct ebb_text item, name;
        ebb_text_take_until(&list, ',', &item);
        bool has_filter = ebb_text_take_until(&item, '=', &name);
        struct ebb_text filter = has_filter ? ebb_text_trim(item) : (struct ebb_text){0};
        if (ebb_text_trim(name).length > 0 || has_filter)
            EBB_TRY(ebb_rights_give(rights, ebb_text_trim(name), filter, arena, error));
    }
    return EBB_OK;
}

struct ebb_text ebb_rights_scope(const struct ebb_rights *rights, enum ebb_right right)
{
    return rights->scopes[rights->scopes[EBB_RIGHT_ADMIN].length > 0 ? EBB_RIGHT_ADMIN : right];
}

struct ebb_rights ebb_rights_copy(const struct ebb_rights *rights, struct ebb_arena *arena)
{
    struct ebb_rights copy = {0};
    for (enum ebb_right right = 0; right < EBB_GIVEN_RIGHTS; right++) {
        if (rights->scopes[right].length > 0)
            copy.scopes[right] = ebb_arena_text(arena, rights->scopes[right]);
    }
    return copy;
}

void ebb_rights_write_json(struct ebb_buffer *out, const struct ebb_rights *rights)
{
    for (enum ebb_right right = 0; right < EBB_GIVEN_RIGHTS; right++) {
        struct ebb_text scope = ebb_rights_scope(rights, right), filter;
        if (!has_topics(right)) {
            ebb_json_bool(out, ebb_right_name(right), scope.length > 0);
            continue;
        }
        ebb_json_open(out, ebb_right_name(right), '[');
        while (ebb_filters_take(&scope, &filter))
            ebb_json_text(out, NULL, filter);
        ebb_json_close(out, ']');
    }
}

void ebb_rights_describe(struct ebb_buffer *out, const struct ebb_rights *rights)
{
    size_t start = out->length;
    enum ebb_right end =
        rights->scopes[EBB_RIGHT_ADMIN].length > 0 ? EBB_RIGHT_ADMIN + 1 : EBB_GIVEN_RIGHTS;
    for (enum ebb_right right = 0; right < end; right++) {
        for (struct ebb_text rest = rights->scopes[right], filter;
             ebb_filters_take(&rest, &filter);) {
            ebb_buffer_printf(out, "%s%s", out->length > start ? ", " : "", ebb_right_name(right));
            if (has_topics(right))
                ebb_buffer_printf(out, "=%.*s", (int)filter.length, filter.bytes);
        }
    }
}
