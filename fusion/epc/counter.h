/* Takes the reads out of pieces of a file and tallies them. Each thread has its own counter. */
#ifndef EBB_FUSION_EPC_COUNTER_H
#define EBB_FUSION_EPC_COUNTER_H

#include "fusion/epc/format.h"
#include "fusion/epc/tally.h"

enum { EBB_EPC_FAULTS_KEPT = 20 };

/* What a piece held besides reads and blank lines. */
struct ebb_epc_piece_report {
    size_t lines;
    size_t remarks;    /* Comments, and repeats of the header. */
    size_t unreadable; /* The first few are in `faults`. */
    struct {
        size_t line; /* In the piece, from 1. */
        struct ebb_error error;
    } faults[EBB_EPC_FAULTS_KEPT];
};

/* Start with {.tally.query = ...}. */
struct ebb_epc_counter {
    struct ebb_epc_tally tally;
    struct ebb_epc_piece_report report; /* Of the last piece. */
    struct ebb_epc_members *members;
};

/* `piece` is whole records. */
void ebb_epc_counter_feed(struct ebb_epc_counter *counter, const struct ebb_epc_format *format,
                          struct ebb_text piece);

void ebb_epc_counter_free(struct ebb_epc_counter *counter);

#endif
