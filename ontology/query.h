/* The questions that an ontology answers. Commands, HTTP and SOAP all ask these. */
#ifndef EBB_ONTOLOGY_QUERY_H
#define EBB_ONTOLOGY_QUERY_H

#include "ontology/ontology.h"

struct ebb_asking;

struct ebb_question {
    const char *name;
    const char *subject; /* What it is asked about: "class", "property", "topic" or NULL. */
    bool needs_subject;
    enum ebb_status (*answer)(struct ebb_asking *asking); /* Private. */
};

enum ebb_status ebb_question_named(struct ebb_text name, const struct ebb_question **question,
                                   struct ebb_error *error);

/* Appends the answer as JSON Lines. `subject` may be empty. EBB_NOT_FOUND if it is unknown. */
enum ebb_status ebb_ontology_ask(const struct ebb_ontology *ontology,
                                 const struct ebb_question *question, struct ebb_text subject,
                                 struct ebb_buffer *out, struct ebb_error *error);

#endif
