/* ALE's patterns, which filter and group EPCs:
 *
 *     urn:epc:pat:sgtin-96:3.0614141.X.[5000-9999]     urn:epc:idpat:sgtin:0614141.*.*
 *
 * Fields compare as numbers. A company prefix of six digits or more must also have the tag's
 * length, since 0614141 and 614141 are two companies. A raw tag matches no pattern. */
#ifndef EBB_FUSION_EPC_PATTERN_H
#define EBB_FUSION_EPC_PATTERN_H

#include "fusion/epc/epc.h"

enum { EBB_EPC_MAX_PATTERN_BYTES = 255 };

enum ebb_epc_pattern_use {
    EBB_EPC_FOR_FILTER, /* Refuses X. */
    EBB_EPC_FOR_GROUP,
};

/* A plain value that owns nothing. */
struct ebb_epc_pattern {
    enum ebb_epc_scheme scheme;
    uint8_t partitions;   /* Bit n: a tag of partition n can match. */
    uint8_t grouped;      /* Bit n: field n is X. */
    bool shows_partition; /* A group's name does, by the width of a padded field. */
    uint64_t low[EBB_EPC_FIELD_COUNT], high[EBB_EPC_FIELD_COUNT];
    char text[EBB_EPC_MAX_PATTERN_BYTES + 1]; /* As given, less the white space around it. */
};

struct ebb_epc_pattern_list {
    struct ebb_epc_pattern *items;
    size_t count;
};

/* EBB_INVALID with a message that quotes the pattern and names the field at fault. */
enum ebb_status ebb_epc_pattern_parse(struct ebb_text text, enum ebb_epc_pattern_use use,
                                      struct ebb_epc_pattern *pattern, struct ebb_error *error);

/* `tag` comes from ebb_epc_decode(), whatever that returned, or from ebb_epc_read_fields(). A pure
 * identity matches only where the pattern's filter is `*`, or the pattern has none. */
bool ebb_epc_pattern_matches(const struct ebb_epc_pattern *pattern,
                             const struct ebb_epc_fields *tag);

/* The first of `count` patterns that matches, or NULL. */
const struct ebb_epc_pattern *ebb_epc_patterns_find(const struct ebb_epc_pattern *patterns,
                                                    size_t count, const struct ebb_epc_fields *tag);

bool ebb_epc_patterns_disjoint(const struct ebb_epc_pattern *a, const struct ebb_epc_pattern *b);

/* EBB_INVALID, quoting two that overlap, unless the patterns are pairwise disjoint. */
enum ebb_status ebb_epc_patterns_check_groups(const struct ebb_epc_pattern *patterns, size_t count,
                                              struct ebb_error *error);

/* Appends the name of the group of `tag`, which matches: the pattern with each X filled in. */
void ebb_epc_pattern_write_group(struct ebb_buffer *out, const struct ebb_epc_pattern *pattern,
                                 const struct ebb_epc_fields *tag);

/* Clears what the group's name does not show, so that two tags which match `pattern` become equal
 * just when they are in one group. */
void ebb_epc_pattern_reduce(const struct ebb_epc_pattern *pattern, struct ebb_epc_fields *tag);

#endif
