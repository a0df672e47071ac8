/* Picks topics, in either syntax that clients use, and perhaps a class of events among them. A
 * selector belongs to one thread at a time. */
#ifndef EBB_EVENTMGR_SELECTOR_H
#define EBB_EVENTMGR_SELECTOR_H

#include "core/db.h"
#include "core/map.h"

enum ebb_syntax {
    EBB_SYNTAX_FILTER,  /* MQTT's + and #. */
    EBB_SYNTAX_FILTERS, /* Any of a list of those, one on each line. */
    EBB_SYNTAX_REGEX,   /* Hydra's whole-match regular expressions. */
    EBB_SYNTAX_WHOLE,   /* Every topic, the node's own too, whatever the pattern. */
};

struct ebb_selector;

enum ebb_status ebb_selector_new(enum ebb_syntax syntax, struct ebb_text pattern,
                                 struct ebb_selector **selector, struct ebb_error *error);
void ebb_selector_free(struct ebb_selector **selector);

/* Call it once at most. From then on the selector picks only topics that are also in `scope` (see
 * policy/rights.h). */
void ebb_selector_narrow(struct ebb_selector *selector, struct ebb_text scope);

/* Only a pattern that starts with a literal '$' matches the node's own topics. */
bool ebb_selector_matches(struct ebb_selector *selector, struct ebb_text topic);

/* Once, for a new selector. An empty `iri` changes nothing. */
void ebb_selector_want_class(struct ebb_selector *selector, struct ebb_text iri);
bool ebb_selector_has_class(const struct ebb_selector *selector);

/* Reads which classes are now under its own, which ebb_selector_takes goes by. */
enum ebb_status ebb_selector_refresh(struct ebb_selector *selector, struct ebb_db *db,
                                     struct ebb_error *error);

/* No event has this class, and every selector takes it. */
#define EBB_UNKNOWN_CLASS EBB_TEXT("\x01")

/* As ebb_selector_matches, for an event whose class is `class_name`. */
bool ebb_selector_takes(struct ebb_selector *selector, struct ebb_text topic,
                        struct ebb_text class_name);

/* For an index to go by: what each topic that it picks starts with, and as keys the classes that it
 * takes, or NULL for any. */
struct ebb_text ebb_selector_prefix(const struct ebb_selector *selector);
const struct ebb_map *ebb_selector_classes(const struct ebb_selector *selector);

/* Empty unless it can pick only that one. */
struct ebb_text ebb_selector_only_topic(const struct ebb_selector *selector);

#endif
