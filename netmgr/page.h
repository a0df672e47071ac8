/* A page of the directory as it travels between nodes (see docs/protocol-calls.md). */
#ifndef EBB_NETMGR_PAGE_H
#define EBB_NETMGR_PAGE_H

#include "core/buffer.h"
#include "core/map.h"

struct ebb_page_entry {
    int64_t serial; /* Its row at its own node, which a renewal keeps. */
    int64_t created;
    struct ebb_text hid;
    struct ebb_text description;
    struct ebb_text endpoint;
    struct ebb_text attributes; /* Packed (see attributes.h). */
};

/* Entries go in by rising serial. One that would take the page that began at `start` past
 * EBB_MAX_PAGE_BYTES, or that a reader would refuse, is left out, and false is returned. */
void ebb_page_begin(struct ebb_buffer *out);
bool ebb_page_add(struct ebb_buffer *out, size_t start, const struct ebb_page_entry *entry);
void ebb_page_end(struct ebb_buffer *out);

/* A zeroed page is empty. Its text is borrowed from the bytes that it was read from. */
struct ebb_hid_page {
    struct ebb_page_entry *entries; /* By rising serial. */
    size_t count;
    size_t capacity;
    struct ebb_map hids;
};

/* EBB_INVALID unless all of it is sound. Free the page in either case. */
enum ebb_status ebb_page_read(struct ebb_text bytes, unsigned number, struct ebb_hid_page *page,
                              struct ebb_error *error);
void ebb_page_free(struct ebb_hid_page *page);

/* The entry that `old` has become through renewHID, or NULL. */
const struct ebb_page_entry *ebb_page_successor(const struct ebb_hid_page *page,
                                                const struct ebb_page_entry *old);

#endif
