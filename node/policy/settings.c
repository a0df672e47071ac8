#include "node/policy/settings.h"

#include "core/url.h"

static enum ebb_status named_twice(struct ebb_text who, struct ebb_error *error)
{
    return ebb_fail(error, EBB_INVALID, "%.*s is admitted twice; give all its rights at once",
                    EBB_QUOTE(who));
}

/* The name owns subscriptions, so it must not depend on how the range is spelt. */
static const char *name_range(const struct ebb_ip_range *range, struct ebb_arena *arena)
{
    char address[INET6_ADDRSTRLEN];
    struct ebb_buffer name = {0};
    ebb_buffer_printf(&name, "network:%s/%d", ebb_ip_format(&range->first, address),
                      range->bits - (ebb_ip_is_v4(&range->first) ? 96 : 0));
    return ebb_arena_take(arena, &name).bytes;
}

static enum ebb_status add_range(struct ebb_admissions *list, struct ebb_text text,
                                 struct ebb_arena *arena, struct ebb_caller **caller,
                                 struct ebb_error *error)
{
    struct ebb_admitted admitted = {.caller.kind = EBB_CALLER_NETWORK};
    if (ebb_ip_range_parse(text, &admitted.range, error) != EBB_OK)
        return ebb_wrap(error, "write a range or " EBB_MEMBERS ", and then its rights, with commas "
                               "between: \"10.1.0.0/16, publish=line/#, register\"");
    admitted.caller.name = name_range(&admitted.range, arena);
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->ranges[i].caller.name, admitted.caller.name) == 0)
            return named_twice(text, error);
    }
    list->ranges = ebb_list_grown(arena, list->ranges, list->count, sizeof admitted);
    list->ranges[list->count] = admitted;
    *caller = &list->ranges[list->count++].caller;
    return EBB_OK;
}

enum ebb_status ebb_add_admission(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_admissions *list = given->field;
    struct ebb_caller *caller = &(struct ebb_caller){EBB_CALLER_MEMBER, EBB_MEMBERS};
    size_t length = strcspn(given->text, ",");
    struct ebb_text who = ebb_text_trim((struct ebb_text){given->text, length});
    struct ebb_text rights = ebb_text_trim(ebb_text_of(given->text + length));
    if (!ebb_text_is(who, EBB_MEMBERS))
        EBB_TRY(add_range(list, who, given->arena, &caller, error));
    else if (list->members != NULL)
        return named_twice(who, error);
    else
        caller = list->members = ebb_arena_copy(given->arena, caller, sizeof *caller);
    if (caller->kind == EBB_CALLER_NETWORK && rights.length <= strlen(","))
        return ebb_fail(error, EBB_INVALID, "state the range's rights, such as \"%.*s, publish=#\"",
                        EBB_QUOTE(who));
    return ebb_rights_give_list(&caller->rights, rights, given->arena, error);
}

enum ebb_status ebb_add_destination(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_destinations *list = given->field;
    struct ebb_destination *all = ebb_list_grown(given->arena, list->all, list->count, sizeof *all);
    list->all = all;
    return ebb_destination_parse(ebb_text_trim(ebb_text_of(given->text)), &all[list->count++],
                                 error);
}

enum ebb_status ebb_add_public_name(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_text name = ebb_text_of(given->text);
    if (!ebb_is_host(name))
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" is not a host's name or address; give it with no scheme or port",
                        EBB_QUOTE(name));
    return ebb_add_text(given, error);
}
