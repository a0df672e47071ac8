#include "netmgr/page.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/timestamp.h"
#include "core/wire.h"
#include "netmgr/attributes.h"
#include "netmgr/directory.h"

enum { PAGE_VERSION = 1, END_OF_PAGE = 0, END_OF_PAGE_BYTES = 1 };

static bool is_field(struct ebb_text text, size_t limit)
{
    return text.length <= limit && ebb_text_clean_length(text) == text.length;
}

static bool is_canonical(struct ebb_text text)
{
    struct ebb_hid hid;
    char canonical[EBB_HID_SIZE];
    return ebb_hid_parse(text, &hid) && ebb_text_equal(text, ebb_hid_format(&hid, canonical));
}

static bool is_sound(const struct ebb_page_entry *entry)
{
    return entry->serial > 0 && entry->created >= EBB_MIN_TIME && entry->created <= EBB_MAX_TIME &&
           is_canonical(entry->hid) && is_field(entry->description, EBB_MAX_DESCRIPTION_BYTES) &&
           is_field(entry->endpoint, EBB_MAX_ENDPOINT_BYTES) &&
           ebb_attributes_are_sound(entry->attributes);
}

void ebb_page_begin(struct ebb_buffer *out)
{
    ebb_put_count(out, PAGE_VERSION);
}

bool ebb_page_add(struct ebb_buffer *out, size_t start, const struct ebb_page_entry *entry)
{
    if (!is_sound(entry))
        return false;
    size_t before = out->length;
    ebb_put_count(out, (uint64_t)entry->serial);
    ebb_put_time(out, entry->created);
    ebb_put_text(out, entry->hid);
    ebb_put_text(out, entry->description);
    ebb_put_text(out, entry->endpoint);
    ebb_put_text(out, entry->attributes);
    if (out->length - start + END_OF_PAGE_BYTES <= EBB_MAX_PAGE_BYTES)
        return true;
    ebb_buffer_truncate(out, before);
    return false;
}

void ebb_page_end(struct ebb_buffer *out)
{
    ebb_put_count(out, END_OF_PAGE);
}

static bool read_entry(struct ebb_reader *in, struct ebb_page_entry *entry)
{
    entry->serial = (int64_t)ebb_get_count(in, INT64_MAX);
    if (entry->serial == END_OF_PAGE)
        return false;
    entry->created = ebb_get_time(in);
    entry->hid = ebb_get_bytes(in);
    entry->description = ebb_get_bytes(in);
    entry->endpoint = ebb_get_bytes(in);
    entry->attributes = ebb_get_bytes(in);
    return ebb_require(in, is_sound(entry));
}

static bool belongs_next(const struct ebb_hid_page *page, unsigned number,
                         const struct ebb_page_entry *entry)
{
    return page->count < EBB_MAX_HIDS && entry->serial % EBB_DIRECTORY_PAGES == number &&
           (page->count == 0 || entry->serial > page->entries[page->count - 1].serial) &&
           ebb_map_find(&page->hids, entry->hid) == NULL;
}

enum ebb_status ebb_page_read(struct ebb_text bytes, unsigned number, struct ebb_hid_page *page,
                              struct ebb_error *error)
{
    if (bytes.length == 0)
        return EBB_OK;
    if (bytes.length > EBB_MAX_PAGE_BYTES)
        return ebb_fail(error, EBB_INVALID, "directory page %u has %zu bytes; the limit is %d",
                        number, bytes.length, EBB_MAX_PAGE_BYTES);
    struct ebb_reader in = {.rest = bytes};
    if (ebb_get_count(&in, UINT64_MAX) != PAGE_VERSION)
        return ebb_fail(error, EBB_INVALID,
                        "directory page %u is not of version %d, which this program reads", number,
                        PAGE_VERSION);
    struct ebb_page_entry entry;
    while (read_entry(&in, &entry) && ebb_require(&in, belongs_next(page, number, &entry))) {
        page->entries = ebb_grow(page->entries, &page->capacity, page->count + 1, sizeof entry);
        page->entries[page->count++] = entry;
        ebb_map_put(&page->hids, entry.hid);
    }
    if (!ebb_require(&in, in.rest.length == 0))
        return ebb_fail(error, EBB_INVALID, "directory page %u is damaged after %zu HIDs", number,
                        page->count);
    return EBB_OK;
}

void ebb_page_free(struct ebb_hid_page *page)
{
    free(page->entries);
    ebb_map_free(&page->hids);
    *page = (struct ebb_hid_page){0};
}

static int by_serial(const void *a, const void *b)
{
    const struct ebb_page_entry *first = a, *second = b;
    return (first->serial > second->serial) - (first->serial < second->serial);
}

/* SQLite gives the serial of a removed row to a later one, so that alone proves nothing. */
const struct ebb_page_entry *ebb_page_successor(const struct ebb_hid_page *page,
                                                const struct ebb_page_entry *old)
{
    const struct ebb_page_entry *entry =
        page->count > 0 ? bsearch(old, page->entries, page->count, sizeof *old, by_serial) : NULL;
    struct ebb_hid before, after;
    bool same = entry != NULL && entry->created == old->created &&
                ebb_hid_parse(old->hid, &before) && ebb_hid_parse(entry->hid, &after) &&
                before.fields[0] == after.fields[0];
    return same ? entry : NULL;
}
