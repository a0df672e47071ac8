/* Byte counts as people write them. */
#ifndef EBB_CORE_SIZE_H
#define EBB_CORE_SIZE_H

#include "core/text.h"

enum { EBB_SIZE_TEXT = 24 };

/* Reads 4096, 512K, 100MB, 1.5GiB and the like. Every unit is a power of 1,024. */
enum ebb_status ebb_size_parse(const char *text, int64_t *bytes, struct ebb_error *error);

/* Writes such as "1.5 GiB" into `out` and returns it. */
const char *ebb_size_format(int64_t bytes, char out[EBB_SIZE_TEXT]);

#endif
