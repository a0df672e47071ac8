/* Tells whether events have the parts on which a rule's match depends. The engine counts an event
 * that lacks a part against the condition that reads it, like any other that fails; a survey of a
 * few events tells the two apart afterwards, at no cost to the engine. */
#ifndef EBB_FUSION_PART_SURVEY_H
#define EBB_FUSION_PART_SURVEY_H

#include "fusion/engine.h"

struct ebb_part_survey;

/* What a pattern takes. The text lasts as long as the survey. */
struct ebb_survey_scope {
    struct ebb_text filter;
    struct ebb_text class_name; /* An IRI, or empty. */
};

/* It keeps nothing of the engine but its ontology, so another thread may go on with it. The survey
 * of an unknown rule has no patterns. */
struct ebb_part_survey *ebb_part_survey_new(const struct ebb_engine *engine, struct ebb_text rule);
void ebb_part_survey_free(struct ebb_part_survey **survey);

/* Goes over the patterns that read a part. False past the last. */
bool ebb_part_survey_scope(const struct ebb_part_survey *survey, size_t index,
                           struct ebb_survey_scope *scope);

/* For an event within the scope `index`. */
void ebb_part_survey_count(struct ebb_part_survey *survey, size_t index,
                           const struct ebb_event *event);

/* For any event. */
void ebb_part_survey_offer(struct ebb_part_survey *survey, const struct ebb_event *event);

/* Adds the member "absent_parts" to `explanation`, which ends with ebb_engine_explain's object. */
void ebb_part_survey_annotate(const struct ebb_part_survey *survey, struct ebb_buffer *explanation);

#endif
