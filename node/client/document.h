/* The node's JSON replies, read as trees. */
#ifndef EBB_NODE_CLIENT_DOCUMENT_H
#define EBB_NODE_CLIENT_DOCUMENT_H

#include <yajl/yajl_tree.h>

#include "core/batch.h"
#include "core/buffer.h"

/* `json` is followed by a NUL. Free the tree with yajl_tree_free. */
enum ebb_status ebb_document_parse(struct ebb_text json, yajl_val *tree, struct ebb_error *error);

/* Adds the reply to a publish to `total`. */
enum ebb_status ebb_document_add_receipt(struct ebb_text json, struct ebb_receipt *total,
                                         struct ebb_error *error);

/* A string, or a number or a boolean as it was written. NULL for anything else. */
const char *ebb_value_text(yajl_val value);

/* Each takes any value, also NULL, and gives NULL or 0 where there is no such member. */
const char *ebb_member_text(yajl_val object, const char *key);
int64_t ebb_member_integer(yajl_val object, const char *key);

void ebb_document_write(struct ebb_buffer *out, yajl_val value);

/* Appends a value for people: a string as it is, anything else as JSON. */
void ebb_value_show(struct ebb_buffer *out, yajl_val value);

#endif
