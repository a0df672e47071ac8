#include "fusion/epc/pattern.h"

#include <inttypes.h>

#include "fusion/epc/scheme.h"

#define TAG_PREFIX "urn:epc:pat:"
#define PURE_PREFIX "urn:epc:idpat:"

enum { EVERY_PARTITION = (1 << EBB_EPC_PARTITIONS) - 1 };

static const char *name_of(const struct ebb_epc_pattern *pattern, enum ebb_epc_field field)
{
    return ebb_epc_layouts[pattern->scheme].field_names[field];
}

static enum ebb_status parse_range(struct ebb_text text, struct ebb_epc_pattern *pattern,
                                   enum ebb_epc_field field, struct ebb_error *error)
{
    const char *dash = memchr(text.bytes, '-', text.length), *last = text.bytes + text.length - 1;
    if (dash == NULL || *last != ']' ||
        !ebb_epc_number((struct ebb_text){text.bytes + 1, (size_t)(dash - text.bytes) - 1},
                        &pattern->low[field]) ||
        !ebb_epc_number((struct ebb_text){dash + 1, (size_t)(last - dash) - 1},
                        &pattern->high[field]))
        return ebb_fail(error, EBB_INVALID, "the %s \"%.*s\" is not a range such as [10-99]",
                        name_of(pattern, field), EBB_QUOTE(text));
    if (pattern->low[field] > pattern->high[field])
        return ebb_fail(error, EBB_INVALID, "the range %.*s of the %s runs backwards",
                        EBB_QUOTE(text), name_of(pattern, field));
    if (pattern->high[field] == EBB_EPC_NO_FILTER)
        pattern->high[field]--;
    return EBB_OK;
}

/* The partitions in which URIs give `field` that many digits. */
static uint8_t partitions_with_digits(enum ebb_epc_scheme scheme, enum ebb_epc_field field,
                                      size_t digits)
{
    uint8_t found = 0;
    for (unsigned partition = 0; partition < EBB_EPC_PARTITIONS; partition++)
        if (ebb_epc_field_digits(scheme, partition, field) == (int)digits)
            found |= (uint8_t)(1U << partition);
    return found;
}

static enum ebb_status parse_value(struct ebb_text text, struct ebb_epc_pattern *pattern,
                                   enum ebb_epc_field field, struct ebb_error *error)
{
    uint8_t by_length = partitions_with_digits(pattern->scheme, field, text.length);
    if (text.length == 0 && (pattern->partitions & by_length) == 0)
        return ebb_fail(error, EBB_INVALID, "the %s is empty; * matches any",
                        name_of(pattern, field));
    if (text.length > 0 && !ebb_epc_number(text, &pattern->low[field]))
        return ebb_fail(error, EBB_INVALID, "the %s \"%.*s\" is not a number, *, [lo-hi] or X",
                        name_of(pattern, field), EBB_QUOTE(text));
    pattern->high[field] = pattern->low[field];
    if (by_length != 0 && (field == EBB_EPC_COMPANY || text.length == 0))
        pattern->partitions &= by_length;
    return EBB_OK;
}

/* A field that no tag can satisfy is a slip, which would otherwise show only as an empty report. */
static enum ebb_status check_reachable(const struct ebb_epc_pattern *pattern,
                                       enum ebb_epc_field field, struct ebb_error *error)
{
    uint64_t largest = 0;
    for (unsigned partition = 0; partition < EBB_EPC_PARTITIONS; partition++) {
        uint64_t max = ebb_epc_field_max(pattern->scheme, partition, field);
        if ((pattern->partitions >> partition & 1) != 0 && max > largest)
            largest = max;
    }
    if (pattern->low[field] > largest)
        return ebb_fail(error, EBB_INVALID, "the %s %" PRIu64 " is out of range: at most %" PRIu64,
                        name_of(pattern, field), pattern->low[field], largest);
    return EBB_OK;
}

static enum ebb_status parse(struct ebb_text text, enum ebb_epc_pattern_use use,
                             struct ebb_epc_pattern *pattern, struct ebb_error *error)
{
    bool sized = ebb_text_starts_with(text, TAG_PREFIX);
    if (!sized && !ebb_text_starts_with(text, PURE_PREFIX))
        return ebb_fail(error, EBB_INVALID, "it must start with " TAG_PREFIX " or " PURE_PREFIX);
    if (text.length > EBB_EPC_MAX_PATTERN_BYTES)
        return ebb_fail(error, EBB_INVALID, "it is longer than the limit of %d bytes",
                        EBB_EPC_MAX_PATTERN_BYTES);
    *pattern = (struct ebb_epc_pattern){.partitions = EVERY_PARTITION};
    memcpy(pattern->text, text.bytes, text.length);

    struct ebb_text parts[EBB_EPC_FIELD_COUNT];
    EBB_TRY(ebb_epc_split(ebb_text_after(text, strlen(sized ? TAG_PREFIX : PURE_PREFIX)), sized,
                          &pattern->scheme, parts, error));
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++) {
        struct ebb_text part = parts[field];
        if (part.bytes == NULL || ebb_text_is(part, "*")) {
            pattern->high[field] = UINT64_MAX;
        } else if (ebb_text_is(part, "X")) {
            if (use != EBB_EPC_FOR_GROUP)
                return ebb_fail(error, EBB_INVALID,
                                "X is only for groups; in a filter, * matches any %s",
                                name_of(pattern, field));
            pattern->high[field] = EBB_EPC_NO_FILTER - 1;
            pattern->grouped |= (uint8_t)(1U << field);
            pattern->shows_partition |=
                ebb_epc_field_digits(pattern->scheme, 0, field) != EBB_EPC_UNPADDED;
        } else if (!ebb_text_starts_with(part, "[")) {
            EBB_TRY(parse_value(part, pattern, field, error));
        } else if (sized) {
            EBB_TRY(parse_range(part, pattern, field, error));
        } else {
            return ebb_fail(error, EBB_INVALID, "a range needs the form " TAG_PREFIX "%s-96:...",
                            ebb_epc_layouts[pattern->scheme].name);
        }
        EBB_TRY(check_reachable(pattern, field, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_epc_pattern_parse(struct ebb_text text, enum ebb_epc_pattern_use use,
                                      struct ebb_epc_pattern *pattern, struct ebb_error *error)
{
    text = ebb_text_trim(text);
    enum ebb_status status = parse(text, use, pattern, error);
    if (status != EBB_OK)
        (void)ebb_wrap(error, "bad EPC pattern \"%.*s\"", EBB_QUOTE(text));
    return status;
}

static inline bool admits(const struct ebb_epc_pattern *pattern, const struct ebb_epc_fields *tag,
                          enum ebb_epc_field field)
{
    return tag->value[field] - pattern->low[field] <= pattern->high[field] - pattern->low[field];
}

static inline bool matches(const struct ebb_epc_pattern *pattern, const struct ebb_epc_fields *tag)
{
    return tag->scheme == pattern->scheme && (pattern->partitions >> tag->partition & 1) != 0 &&
           admits(pattern, tag, EBB_EPC_COMPANY) && admits(pattern, tag, EBB_EPC_REFERENCE) &&
           admits(pattern, tag, EBB_EPC_SERIAL) && admits(pattern, tag, EBB_EPC_FILTER);
}

bool ebb_epc_pattern_matches(const struct ebb_epc_pattern *pattern,
                             const struct ebb_epc_fields *tag)
{
    return matches(pattern, tag);
}

const struct ebb_epc_pattern *ebb_epc_patterns_find(const struct ebb_epc_pattern *patterns,
                                                    size_t count, const struct ebb_epc_fields *tag)
{
    for (size_t i = 0; i < count; i++)
        if (matches(&patterns[i], tag))
            return &patterns[i];
    return NULL;
}

bool ebb_epc_patterns_disjoint(const struct ebb_epc_pattern *a, const struct ebb_epc_pattern *b)
{
    if (a->scheme != b->scheme || (a->partitions & b->partitions) == 0)
        return true;
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++)
        if (a->high[field] < b->low[field] || b->high[field] < a->low[field])
            return true;
    return false;
}

enum ebb_status ebb_epc_patterns_check_groups(const struct ebb_epc_pattern *patterns, size_t count,
                                              struct ebb_error *error)
{
    for (size_t second = 1; second < count; second++)
        for (size_t first = 0; first < second; first++)
            if (!ebb_epc_patterns_disjoint(&patterns[first], &patterns[second]))
                return ebb_fail(error, EBB_INVALID,
                                "the group patterns \"%s\" and \"%s\" overlap; they must be "
                                "disjoint, so that a tag is in one group",
                                patterns[first].text, patterns[second].text);
    return EBB_OK;
}

void ebb_epc_pattern_write_group(struct ebb_buffer *out, const struct ebb_epc_pattern *pattern,
                                 const struct ebb_epc_fields *tag)
{
    const char *rest = pattern->text; /* Which holds no X but those of its fields. */
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++) {
        if ((pattern->grouped >> field & 1) == 0)
            continue;
        size_t before = strcspn(rest, "X");
        ebb_buffer_add(out, rest, before);
        ebb_epc_write_field(out, tag, field);
        rest += before + 1;
    }
    ebb_buffer_add_string(out, rest);
}

void ebb_epc_pattern_reduce(const struct ebb_epc_pattern *pattern, struct ebb_epc_fields *tag)
{
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++)
        tag->value[field] &= (pattern->grouped >> field & 1) != 0 ? UINT64_MAX : 0;
    if (!pattern->shows_partition)
        tag->partition = 0;
}
