#include "core/regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/limits.h"
#include "core/memory.h"

enum {
    BASE_STEPS = 100000,
    STEPS_PER_BYTE = 8, /* So that a long text is not mistaken for an explosion. */
    HEAP_LIMIT_KIB = 8192,
    TRIAL_RUN = 32,
    AUTOMATON_WORKSPACE = 2048,
};

struct ebb_regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static int backtrack(struct ebb_regex *regex, struct ebb_text subject)
{
    pcre2_set_match_limit(regex->limits, (uint32_t)(BASE_STEPS + STEPS_PER_BYTE * subject.length));
    return pcre2_match(regex->code, (PCRE2_SPTR)subject.bytes, subject.length, 0, 0, regex->match,
                       regex->limits);
}

/* Tries near misses: the pattern's literal start, a run of one character, then a wrong one. */
static bool explodes(struct ebb_regex *regex, struct ebb_text pattern)
{
    char trial[EBB_MAX_TOPIC_BYTES + TRIAL_RUN + 1];
    size_t start = 0;
    while (start < pattern.length && strchr("\\^$.|?*+()[{", pattern.bytes[start]) == NULL)
        start++;
    memcpy(trial, pattern.bytes, start);
    trial[start + TRIAL_RUN] = '\n';
    for (int c = ' '; c <= '~'; c++) {
        if (strchr("aA0 ", c) == NULL && memchr(pattern.bytes, c, pattern.length) == NULL)
            continue;
        memset(trial + start, c, TRIAL_RUN);
        if (backtrack(regex, (struct ebb_text){trial, start + TRIAL_RUN + 1}) ==
            PCRE2_ERROR_MATCHLIMIT)
            return true;
    }
    return false;
}

enum ebb_status ebb_regex_compile(struct ebb_text pattern, struct ebb_regex **regex,
                                  struct ebb_error *error)
{
    if (pattern.length > EBB_MAX_TOPIC_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the regular expression has %zu bytes; the limit is %d", pattern.length,
                        EBB_MAX_TOPIC_BYTES);
    if (pattern.length == 0)
        pattern = EBB_TEXT("");
    int cause;
    PCRE2_SIZE offset;
    /* Start-up shortcuts are off because they would hide an explosion from the trial. */
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                                     PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED |
                                         PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_START_OPTIMIZE,
                                     &cause, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[160] = "";
        pcre2_get_error_message(cause, reason, sizeof reason);
        return ebb_fail(error, EBB_INVALID, "regular expression \"%.*s\": %s at offset %zu",
                        EBB_QUOTE(pattern), (const char *)reason, offset);
    }
    struct ebb_regex *made = ebb_alloc(sizeof *made);
    made->code = code;
    made->match = ebb_must(pcre2_match_data_create(1, NULL));
    made->limits = ebb_must(pcre2_match_context_create(NULL));
    pcre2_set_heap_limit(made->limits, HEAP_LIMIT_KIB);
    if (explodes(made, pattern)) {
        ebb_regex_free(&made);
        return ebb_fail(error, EBB_INVALID,
                        "regular expression \"%.*s\" is explosive: it passes the backtracking "
                        "limit on a short text; remove nested or overlapping repeats",
                        EBB_QUOTE(pattern));
    }
    *regex = made;
    return EBB_OK;
}

enum ebb_regex_result ebb_regex_match(struct ebb_regex *regex, struct ebb_text subject)
{
    if (subject.length == 0)
        subject = EBB_TEXT("");
    int result = backtrack(regex, subject);
    if (result < PCRE2_ERROR_NOMATCH && subject.length <= EBB_MAX_TOPIC_BYTES) {
        /* An explosion that the trial missed: PCRE2's automaton does not backtrack. */
        int workspace[AUTOMATON_WORKSPACE];
        result = pcre2_dfa_match(regex->code, (PCRE2_SPTR)subject.bytes, subject.length, 0, 0,
                                 regex->match, regex->limits, workspace, EBB_COUNT(workspace));
    }
    if (result >= 0)
        return EBB_REGEX_YES;
    return result == PCRE2_ERROR_NOMATCH ? EBB_REGEX_NO : EBB_REGEX_UNDECIDED;
}

void ebb_regex_free(struct ebb_regex **regex)
{
    if (*regex == NULL)
        return;
    pcre2_match_context_free((*regex)->limits);
    pcre2_match_data_free((*regex)->match);
    pcre2_code_free((*regex)->code);
    free(*regex);
    *regex = NULL;
}
