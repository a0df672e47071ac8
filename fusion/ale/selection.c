#include "fusion/ale/selection.h"

struct grouping {
    struct ebb_arena *arena;
    struct ebb_map by_name;
    struct ebb_buffer name;
    struct ebb_ale_group *first;
    struct ebb_ale_group **end;
};

static bool is_in_set(const struct ebb_ale_tag *tag, enum ebb_ale_set set)
{
    return set == EBB_ALE_DELETIONS
               ? tag->is_gone
               : tag->is_current && (set == EBB_ALE_CURRENT || !tag->was_known);
}

static struct ebb_ale_group *group_named(struct grouping *grouping, struct ebb_text name)
{
    struct ebb_map_entry *entry = ebb_map_put(&grouping->by_name, name);
    if (entry->pointer != NULL)
        return entry->pointer;
    struct ebb_ale_group *group = entry->pointer = ebb_arena_alloc(grouping->arena, sizeof *group);
    struct ebb_ale_group **place = name.length == 0 ? &grouping->first : grouping->end;
    group->name = ebb_arena_text(grouping->arena, name);
    group->members_end = &group->members;
    group->next = *place;
    *place = group;
    if (group->next == NULL)
        grouping->end = &group->next;
    return group;
}

static void add_member(struct grouping *grouping, const struct ebb_epc_pattern_list *patterns,
                       const struct ebb_ale_tag *tag, const struct ebb_epc_fields *fields)
{
    const struct ebb_epc_pattern *pattern =
        ebb_epc_patterns_find(patterns->items, patterns->count, fields);
    ebb_buffer_truncate(&grouping->name, 0);
    if (pattern != NULL)
        ebb_epc_pattern_write_group(&grouping->name, pattern, fields);
    struct ebb_ale_group *group = group_named(grouping, ebb_buffer_text(&grouping->name));
    struct ebb_ale_member *member = ebb_arena_alloc(grouping->arena, sizeof *member);
    member->tag = tag;
    *group->members_end = member;
    group->members_end = &member->next;
    group->count++;
}

bool ebb_ale_select(const struct ebb_ale_report_spec *report, const struct ebb_ale_cycle *cycle,
                    struct ebb_arena *arena, const struct ebb_ale_group **groups)
{
    struct grouping grouping = {.arena = arena, .end = &grouping.first};
    bool changed = false;
    for (size_t i = 0; i < cycle->tags->count; i++) {
        const struct ebb_ale_tag *tag = &cycle->tags->items[i];
        bool in_set = is_in_set(tag, report->set), is_change = tag->is_gone || !tag->was_known;
        if (!in_set && !is_change)
            continue;
        struct ebb_epc_fields fields;
        ebb_epc_decode(&tag->epc, &fields);
        if (!ebb_ale_report_admits(report, &fields))
            continue;
        changed |= is_change;
        if (in_set)
            add_member(&grouping, &report->groups, tag, &fields);
    }
    ebb_map_free(&grouping.by_name);
    ebb_buffer_free(&grouping.name);
    *groups = grouping.first;
    return (changed || !report->only_on_change) && (*groups != NULL || report->if_empty);
}
