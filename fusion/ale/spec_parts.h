/* What the files that read a spec share. They read the normalised tree, which has no nil and no
 * unknown element, and whose text is trimmed. An absent element is NULL, and may be passed. */
#ifndef EBB_FUSION_ALE_SPEC_PARTS_H
#define EBB_FUSION_ALE_SPEC_PARTS_H

#include "fusion/ale/spec.h"

/* Follows child names that are parted by '/'. */
const struct ebb_xml *ebb_ale_find(const struct ebb_xml *element, const char *path);

/* How many there are of `first` and the siblings of its name, which follow it directly. */
size_t ebb_ale_count(const struct ebb_xml *first);

/* Empty for what is absent. */
struct ebb_text ebb_ale_text_at(const struct ebb_xml *element, const char *path);
struct ebb_text ebb_ale_attribute(const struct ebb_xml *element, const char *name);

/* Reads the attribute `name`, or else the child of that name. What is absent is false. */
enum ebb_status ebb_ale_read_flag(const struct ebb_xml *element, const char *name, bool *value,
                                  struct ebb_error *error);

/* The report borrows from the tree, and takes the rest of its memory from `arena`. */
enum ebb_status ebb_ale_read_report(const struct ebb_xml *element, struct ebb_arena *arena,
                                    struct ebb_ale_report_spec *report, struct ebb_error *error);

#endif
