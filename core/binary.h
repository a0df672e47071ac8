/* Binary data as text, in base64 with padding. */
#ifndef EBB_CORE_BINARY_H
#define EBB_CORE_BINARY_H

#include "core/buffer.h"

void ebb_add_base64(struct ebb_buffer *out, struct ebb_text bytes);

#endif
