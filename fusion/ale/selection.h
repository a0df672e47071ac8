/* Which tags of a cycle one report holds, and in which groups. */
#ifndef EBB_FUSION_ALE_SELECTION_H
#define EBB_FUSION_ALE_SELECTION_H

#include "fusion/ale/cycles.h"

struct ebb_ale_member {
    struct ebb_ale_member *next;
    const struct ebb_ale_tag *tag;
};

struct ebb_ale_group {
    struct ebb_ale_group *next;
    struct ebb_text name; /* Empty for the default group. */
    struct ebb_ale_member *members;
    struct ebb_ale_member **members_end;
    int64_t count; /* Never 0. */
};

/* Returns false if the report is to be left out. Otherwise `*groups` are its groups, which live in
 * `arena` and borrow the tags: the default one first, then the others as their tags came. */
bool ebb_ale_select(const struct ebb_ale_report_spec *report, const struct ebb_ale_cycle *cycle,
                    struct ebb_arena *arena, const struct ebb_ale_group **groups);

#endif
