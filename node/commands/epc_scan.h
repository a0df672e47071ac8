/* Counts files of reads on several threads, and says on stderr what it made of each file. */
#ifndef EBB_NODE_COMMANDS_EPC_SCAN_H
#define EBB_NODE_COMMANDS_EPC_SCAN_H

#include "fusion/epc/tally.h"

struct ebb_epc_scan;

/* `query` and `key`, which may be empty, must outlive it. `threads` is at least 1. */
struct ebb_epc_scan *ebb_epc_scan_new(const struct ebb_epc_query *query, struct ebb_text key,
                                      size_t threads);

/* "-" is standard input, and `encoding` may be NULL. An unreadable record is reported and counted,
 * and is no failure. */
enum ebb_status ebb_epc_scan_file(struct ebb_epc_scan *scan, const char *path, const char *encoding,
                                  struct ebb_error *error);

/* Frees the scan. The tally of all its files is then the caller's. */
void ebb_epc_scan_finish(struct ebb_epc_scan **scan, struct ebb_epc_tally *tally,
                         uint64_t *unreadable);

#endif
