/* Chooses the column, or the JSON member, that holds the EPCs, from a sample of its values. */
#ifndef EBB_FUSION_EPC_COLUMNS_H
#define EBB_FUSION_EPC_COLUMNS_H

#include "fusion/epc/epc.h"

/* Start with {.name = ...}. */
struct ebb_epc_column {
    struct ebb_text name; /* Borrowed; may be empty. */
    size_t filled, decoded, raw;
    uint64_t digest; /* Of the identities in it, and of their rows. */
    bool lacks_filters;
};

void ebb_epc_column_sample(struct ebb_epc_column *column, size_t row, struct ebb_text value);

/* Finds `key`, which is a name or, if `numbered`, may be a position from 1. With an empty `key`,
 * finds the one column of EPCs, or the best of several that name the same things. EBB_NOT_FOUND or
 * EBB_CONFLICT if there is none or there are several; the message lists what there is. */
enum ebb_status ebb_epc_column_choose(const struct ebb_epc_column *columns, size_t count,
                                      struct ebb_text key, bool numbered, size_t *chosen,
                                      struct ebb_error *error);

#endif
