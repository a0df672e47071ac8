#include "core/regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/bounds.h"
#include "core/limits.h"
#include "core/memory.h"

enum {
    BASE_STEPS = 100000,
    STEPS_PER_BYTE = 8,   /* So that a long text is not mistaken for an explosion. */
    TOPIC_WORK = 4000000, /* Work is counted in bytes that are scanned. */
    LONG_TEXT_WORK = 32000000,
    WORK_PER_BYTE = 256,
    WORK_PER_ITEM = 8,
    SHORT_ITEM_BYTES = 32,        /* A longer class costs more for each byte. */
    COUNT_DISCOUNT = 4,           /* A try of `x{1000}` mostly fails early. */
    UNMETERED_AUTOMATON_RUNS = 8, /* One for the whole, and one for each assertion that it meets. */
    HEAP_LIMIT_KIB = 8192,
    TRIAL_RUN = 32,
    AUTOMATON_WORKSPACE = 2048,
};

/* PCRE2's match limit counts steps, and not the bytes that each scans: within it, `.*\d+x` takes
 * minutes over a million digits. Callouts count those, but slowly, so `plain` is tried first. */
struct ebb_regex {
    pcre2_code *plain;
    pcre2_code *metered; /* With a callout before each item. NULL if that is too large for PCRE2. */
    pcre2_match_data *match;
    pcre2_match_context *limits;
    size_t plain_size, most_weight;
    uint32_t lookbehind;
    bool has_script_run;
    char pattern[];
};

struct meter {
    const struct ebb_regex *regex;
    int64_t work_left;
    size_t position, weight; /* Where the last item began, and what a byte cost it. */
};

static size_t weight_of(size_t item_length)
{
    return 1 + item_length / SHORT_ITEM_BYTES;
}

/* The braces of `\x{2103}` hold no count. */
static size_t least_repeats(struct ebb_text item)
{
    int64_t least = 1;
    for (const char *at = item.bytes + 1; at < item.bytes + item.length; at++) {
        if (*at == '{' && !(at > item.bytes + 1 && at[-2] == '\\' && strchr("xo", at[-1]) != NULL))
            least = ebb_max(least, ebb_min(strtol(at + 1, NULL, 10), UINT16_MAX));
    }
    return (size_t)least;
}

/* How far a capture may agree with the text ahead, whatever the case. */
static size_t agreement(const pcre2_callout_block *at, size_t group)
{
    size_t start = at->offset_vector[2 * group], length = at->offset_vector[2 * group + 1] - start;
    size_t same = 0;
    for (; same < length && at->current_position + same < at->subject_length; same++) {
        int captured = at->subject[start + same], ahead = at->subject[at->current_position + same];
        if ((captured | ' ') != (ahead | ' '))
            return (captured | ahead) <= INT8_MAX ? same : length; /* Only ASCII is folded here. */
    }
    return same;
}

/* A reference other than `\1` to `\9` is taken to mean every group. */
static size_t reference_reach(const pcre2_callout_block *at, const char *item)
{
    bool is_one_digit = ebb_is_digit(item[1]) && !ebb_is_digit(item[2]);
    size_t reach = at->capture_top;
    for (size_t group = 1; group < at->capture_top; group++) {
        if (!is_one_digit || group == (size_t)(item[1] - '0'))
            reach += agreement(at, group);
    }
    return reach;
}

/* How far the next item may scan and then fail, which no later callout would show. */
static size_t hidden_reach(const struct ebb_regex *regex, const pcre2_callout_block *at)
{
    struct ebb_text item = {regex->pattern + at->pattern_position, at->next_item_length};
    if (regex->has_script_run && item.bytes[0] == ')')
        return at->current_position;
    if (item.length < 2)
        return 0;
    size_t repeats = least_repeats(item), left = at->subject_length - at->current_position;
    if (ebb_text_starts_with(item, "(?P=") ||
        (item.bytes[0] == '\\' && strchr("123456789gk", item.bytes[1]) != NULL))
        return reference_reach(at, item.bytes) * repeats;
    if (repeats > 1 && ebb_text_starts_with(item, "\\X"))
        return left;
    return (repeats < left ? repeats : left) / COUNT_DISCOUNT;
}

static int charge(pcre2_callout_block *at, void *context)
{
    struct meter *meter = context;
    size_t ahead =
        at->current_position > meter->position ? at->current_position - meter->position : 0;
    size_t weight = weight_of(at->next_item_length);
    meter->work_left -= (int64_t)(WORK_PER_ITEM + meter->regex->lookbehind + ahead * meter->weight +
                                  hidden_reach(meter->regex, at) * weight);
    meter->position = at->current_position;
    meter->weight = weight;
    return meter->work_left >= 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

static size_t most_steps(struct ebb_text subject)
{
    return BASE_STEPS + STEPS_PER_BYTE * subject.length;
}

static size_t most_work(struct ebb_text subject)
{
    return subject.length <= EBB_MAX_TOPIC_BYTES ? TOPIC_WORK
                                                 : LONG_TEXT_WORK + WORK_PER_BYTE * subject.length;
}

/* So few that no meter is needed, even if each passes over the whole text and the whole code. */
static size_t safe_steps(const struct ebb_regex *regex, struct ebb_text subject)
{
    size_t steps = most_work(subject) / (subject.length * regex->most_weight + regex->plain_size);
    return steps < most_steps(subject) ? steps : most_steps(subject);
}

static int backtrack(struct ebb_regex *regex, const pcre2_code *code, struct ebb_text subject,
                     size_t steps)
{
    pcre2_set_match_limit(regex->limits, (uint32_t)steps);
    return pcre2_match(code, (PCRE2_SPTR)subject.bytes, subject.length, 0, 0, regex->match,
                       regex->limits);
}

/* It does not backtrack. Each run is bounded by the text and the workspace. */
static int run_automaton(struct ebb_regex *regex, const pcre2_code *code, struct ebb_text subject,
                         size_t runs)
{
    int workspace[AUTOMATON_WORKSPACE];
    pcre2_set_match_limit(regex->limits, (uint32_t)runs);
    return pcre2_dfa_match(code, (PCRE2_SPTR)subject.bytes, subject.length, 0, 0, regex->match,
                           regex->limits, workspace, EBB_COUNT(workspace));
}

static int match_metered(struct ebb_regex *regex, struct ebb_text subject)
{
    struct meter meter = {regex, (int64_t)most_work(subject)};
    pcre2_set_callout(regex->limits, charge, &meter);
    int result = backtrack(regex, regex->metered, subject, most_steps(subject));
    if (result < PCRE2_ERROR_NOMATCH && subject.length <= EBB_MAX_TOPIC_BYTES) {
        meter = (struct meter){regex, TOPIC_WORK};
        result = run_automaton(regex, regex->metered, subject, most_steps(subject));
    }
    pcre2_set_callout(regex->limits, NULL, NULL);
    return result;
}

/* Only rules meet a text longer than a topic; there the steps must do. */
static int match_unmetered(struct ebb_regex *regex, struct ebb_text subject)
{
    return subject.length <= EBB_MAX_TOPIC_BYTES
               ? run_automaton(regex, regex->plain, subject, UNMETERED_AUTOMATON_RUNS)
               : backtrack(regex, regex->plain, subject, most_steps(subject));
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
        struct ebb_text text = {trial, start + TRIAL_RUN + 1};
        if (backtrack(regex, regex->plain, text, most_steps(text)) == PCRE2_ERROR_MATCHLIMIT)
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
    uint32_t options = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NEVER_BACKSLASH_C |
                       PCRE2_NO_START_OPTIMIZE;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length, options, &cause, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[160] = "";
        pcre2_get_error_message(cause, reason, sizeof reason);
        return ebb_fail(error, EBB_INVALID, "regular expression \"%.*s\": %s at offset %zu",
                        EBB_QUOTE(pattern), (const char *)reason, offset);
    }
    struct ebb_regex *made = ebb_alloc(sizeof *made + pattern.length + 1);
    memcpy(made->pattern, pattern.bytes, pattern.length);
    made->plain = code;
    made->metered = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                                  options | PCRE2_AUTO_CALLOUT, &cause, &offset, NULL);
    made->most_weight = weight_of(pattern.length);
    pcre2_pattern_info(code, PCRE2_INFO_SIZE, &made->plain_size);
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
    int result = backtrack(regex, regex->plain, subject, safe_steps(regex, subject));
    if (result < PCRE2_ERROR_NOMATCH)
        result = regex->metered != NULL ? match_metered(regex, subject)
                                        : match_unmetered(regex, subject);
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
    pcre2_code_free((*regex)->metered);
    pcre2_code_free((*regex)->plain);
    free(*regex);
    *regex = NULL;
}
