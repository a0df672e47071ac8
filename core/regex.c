#include "core/regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/limits.h"
#include "core/memory.h"

enum {
    BASE_STEPS = 100000,
    STEPS_PER_BYTE = 8, /* So that a long text is not mistaken for an explosion. */
    WORK_PER_STEP = 32, /* Work is counted in bytes that are scanned. */
    WORK_PER_ITEM = 8,
    SHORT_ITEM_BYTES = 32, /* A longer class costs more for each byte. */
    AUTOMATON_RUNS = 8,    /* One for the whole, and one for each assertion that it meets. */
    HEAP_LIMIT_KIB = 8192,
    TRIAL_RUN = 32,
    AUTOMATON_WORKSPACE = 2048,
};

struct ebb_regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    uint32_t lookbehind;
    bool has_script_run;
    char pattern[];
};

/* PCRE2's match limit counts steps, and not the bytes that each scans: within it, `.*\d+x` takes
 * minutes over a million digits. So a callout before each item of the pattern counts those. */
struct meter {
    const struct ebb_regex *regex;
    int64_t work_left;
    size_t position, weight; /* Where the last item began, and what a byte cost it. */
};

/* How far an item may scan and then fail, which no later callout would show. */
static size_t hidden_reach(const char *item, size_t length, size_t subject_length)
{
    bool is_reference_or_grapheme =
        length >= 2 &&
        (item[0] == '\\' ? strchr("123456789gkX", item[1]) != NULL : strncmp(item, "(?P=", 4) == 0);
    size_t reach = is_reference_or_grapheme ? subject_length : 0;
    for (size_t i = 1; i < length; i++) {
        size_t least_repeats = item[i] == '{' ? strtoul(item + i + 1, NULL, 10) : 0;
        reach = least_repeats > reach ? least_repeats : reach;
    }
    return reach < subject_length ? reach : subject_length;
}

static int charge(pcre2_callout_block *at, void *context)
{
    struct meter *meter = context;
    const struct ebb_regex *regex = meter->regex;
    size_t moved = (size_t)labs((long)at->current_position - (long)meter->position);
    size_t weight = 1 + at->next_item_length / SHORT_ITEM_BYTES;
    size_t hidden = regex->has_script_run ? at->subject_length
                                          : hidden_reach(regex->pattern + at->pattern_position,
                                                         at->next_item_length, at->subject_length);
    meter->work_left -=
        (int64_t)(WORK_PER_ITEM + regex->lookbehind + moved * meter->weight + hidden * weight);
    meter->position = at->current_position;
    meter->weight = weight;
    return meter->work_left >= 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

static uint32_t most_steps(struct ebb_text subject)
{
    return (uint32_t)(BASE_STEPS + STEPS_PER_BYTE * subject.length);
}

static void start_meter(struct ebb_regex *regex, struct ebb_text subject, struct meter *meter)
{
    *meter = (struct meter){regex, (int64_t)most_steps(subject) * WORK_PER_STEP};
    pcre2_set_callout(regex->limits, charge, meter);
}

static int backtrack(struct ebb_regex *regex, struct ebb_text subject)
{
    pcre2_set_match_limit(regex->limits, most_steps(subject));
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
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                      PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NEVER_BACKSLASH_C |
                          PCRE2_NO_START_OPTIMIZE | PCRE2_AUTO_CALLOUT,
                      &cause, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[160] = "";
        pcre2_get_error_message(cause, reason, sizeof reason);
        return ebb_fail(error, EBB_INVALID, "regular expression \"%.*s\": %s at offset %zu",
                        EBB_QUOTE(pattern), (const char *)reason, offset);
    }
    struct ebb_regex *made = ebb_alloc(sizeof *made + pattern.length + 1);
    memcpy(made->pattern, pattern.bytes, pattern.length);
    made->code = code;
    pcre2_pattern_info(code, PCRE2_INFO_MAXLOOKBEHIND, &made->lookbehind);
    made->has_script_run = memmem(pattern.bytes, pattern.length, "(*", 2) != NULL &&
                           (memmem(pattern.bytes, pattern.length, "sr:", 3) != NULL ||
                            memmem(pattern.bytes, pattern.length, "_run:", 5) != NULL);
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
    struct meter meter;
    start_meter(regex, subject, &meter);
    int result = backtrack(regex, subject);
    if (result < PCRE2_ERROR_NOMATCH && subject.length <= EBB_MAX_TOPIC_BYTES) {
        /* An explosion that the trial missed: PCRE2's automaton does not backtrack. Its
         * match limit counts only runs, each of which is bounded by the text and the workspace. */
        int workspace[AUTOMATON_WORKSPACE];
        start_meter(regex, subject, &meter);
        pcre2_set_match_limit(regex->limits, AUTOMATON_RUNS);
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
