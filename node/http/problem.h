/* Failures as HTTP statuses and problem documents (RFC 9457). */
#ifndef EBB_NODE_HTTP_PROBLEM_H
#define EBB_NODE_HTTP_PROBLEM_H

#include "core/buffer.h"

#define EBB_PROBLEM_TYPE "application/problem+json"

int ebb_http_status(enum ebb_status status);
const char *ebb_http_reason(int code);
void ebb_problem_write(struct ebb_buffer *out, int code, const char *detail);

#endif
