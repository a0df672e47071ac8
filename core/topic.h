/* Topics and MQTT-style topic filters. */
#ifndef EBB_CORE_TOPIC_H
#define EBB_CORE_TOPIC_H

#include "core/text.h"

/* Topics that start with '$' are the node's own. */
static inline bool ebb_topic_is_reserved(struct ebb_text topic)
{
    return topic.length > 0 && topic.bytes[0] == '$';
}

/* Accepts what a client or a rule may publish to: one line of clean text, not reserved. */
enum ebb_status ebb_topic_check(struct ebb_text topic, struct ebb_error *error);

/* Refuses a filter that was given where a topic belongs. */
enum ebb_status ebb_topic_check_literal(struct ebb_text topic, struct ebb_error *error);

enum ebb_status ebb_filter_check(struct ebb_text filter, struct ebb_error *error);
bool ebb_filter_has_wildcard(struct ebb_text filter);

/* `filter` has passed ebb_filter_check. A leading wildcard matches no reserved topic. */
bool ebb_filter_matches(struct ebb_text filter, struct ebb_text topic);

/* A list of filters is text with one on each line. Take moves the first to `*filter`, if any. */
bool ebb_filters_take(struct ebb_text *filters, struct ebb_text *filter);
enum ebb_status ebb_filters_check(struct ebb_text filters, struct ebb_error *error);
bool ebb_filters_match(struct ebb_text filters, struct ebb_text topic);
bool ebb_filters_include(struct ebb_text filters, struct ebb_text wanted); /* To the letter. */

/* Whether each of `narrow` matches only topics that some one of `wide` matches. */
bool ebb_filters_cover(struct ebb_text wide, struct ebb_text narrow);

/* Moves the first level of `*rest` to `*level`. Returns false if that level was the last. */
bool ebb_topic_take_level(struct ebb_text *rest, struct ebb_text *level);

#endif
