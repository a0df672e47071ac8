#include "fusion/ale/reads.h"

#include <ctype.h>

#include "core/memory.h"

/* An event may spell one tag several ways, or use a vague key for something else: best first. */
static const char *const keys[] = {
    "rawhex", "epchex", "idhex", "taguri", "epc",   "epcs", "epclist", "tagvalue",
    "tag",    "tags",   "tagid", "rfid",   "epcid", "uri",  "value",
};

enum { SHORTEST_GUESSED_BITS = 64 };

struct search {
    const char *key;
    bool takes_identities;
    ebb_ale_read_fn *take;
    void *context;
    size_t found;
};

/* Compares the last level of a dotted name, whatever its case and its separators. */
static bool is_key(struct ebb_text name, const char *key)
{
    size_t left = strlen(key), at = name.length;
    for (; at > 0 && name.bytes[at - 1] != '.'; at--) {
        unsigned char c = (unsigned char)name.bytes[at - 1];
        if (c != '_' && c != '-' && c != ' ' && (left == 0 || tolower(c) != key[--left]))
            return false;
    }
    return left == 0;
}

static bool read_tag(const struct search *search, struct ebb_text text, struct ebb_epc *epc)
{
    struct ebb_error ignored;
    struct ebb_epc_fields fields;
    if (!ebb_text_starts_with(ebb_text_trim(text), "urn:epc:id:"))
        return ebb_epc_read(text, epc, &ignored) == EBB_OK;
    if (!search->takes_identities || ebb_epc_read_fields(text, &fields, &ignored) != EBB_OK)
        return false;
    fields.value[EBB_EPC_FILTER] = 0;
    return ebb_epc_encode(&fields, epc, &ignored) == EBB_OK;
}

static void offer(struct search *search, struct ebb_text text)
{
    struct ebb_epc epc;
    /* Any sensor has a `value`, and 2150 is hex too. */
    if (read_tag(search, text, &epc) &&
        (epc.bits >= SHORTEST_GUESSED_BITS || strcmp(search->key, "value") != 0)) {
        search->found++;
        search->take(search->context, &epc);
    }
}

/* Looks at each string of an array, which is sound JSON, under the name of its member. A tag has
 * no character that JSON must escape. */
static void search_array(struct search *search, const struct ebb_part *part)
{
    struct ebb_text json = part->value;
    bool wanted = is_key(part->key, search->key);
    for (size_t at = 0; at < json.length; at++) {
        if (json.bytes[at] != '"')
            continue;
        size_t start = ++at;
        while (at < json.length && json.bytes[at] != '"')
            at += json.bytes[at] == '\\' ? 2 : 1;
        if (at >= json.length)
            return;
        struct ebb_text string = {json.bytes + start, at - start};
        size_t next = at + 1;
        while (next < json.length && isspace((unsigned char)json.bytes[next]))
            next++;
        if (next < json.length && json.bytes[next] == ':')
            wanted = is_key(string, search->key);
        else if (wanted)
            offer(search, string);
    }
}

size_t ebb_ale_find_reads(const struct ebb_event *event, ebb_ale_read_fn *take, void *context)
{
    struct search search = {.take = take, .context = context};
    for (size_t k = 0; k < 2 * EBB_COUNT(keys) && search.found == 0; k++) {
        search.key = keys[k % EBB_COUNT(keys)];
        search.takes_identities = k >= EBB_COUNT(keys); /* They lack the filter value. */
        for (size_t i = 0; i < event->part_count; i++) {
            const struct ebb_part *part = &event->parts[i];
            if (part->kind == EBB_JSON)
                search_array(&search, part);
            else if (is_key(part->key, search.key))
                offer(&search, part->value);
        }
    }
    return search.found;
}
