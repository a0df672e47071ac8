/* Regular expressions from users, matched against a whole text in bounded time.
 * A compiled expression belongs to one thread at a time. */
#ifndef EBB_CORE_REGEX_H
#define EBB_CORE_REGEX_H

#include "core/text.h"

struct ebb_regex;

enum ebb_regex_result {
    EBB_REGEX_NO,
    EBB_REGEX_YES,
    EBB_REGEX_UNDECIDED, /* The work limit was reached; the caller picks the safe side. */
};

/* Refuses an expression that is broken, or that backtracks explosively on trial texts. */
enum ebb_status ebb_regex_compile(struct ebb_text pattern, struct ebb_regex **regex,
                                  struct ebb_error *error);
enum ebb_regex_result ebb_regex_match(struct ebb_regex *regex, struct ebb_text subject);
void ebb_regex_free(struct ebb_regex **regex);

#endif
