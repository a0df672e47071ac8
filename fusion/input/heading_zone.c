#include "fusion/input/heading_zone.h"

#include <stdio.h>
#include <stdlib.h>

#include "fusion/input/rows.h"
#include "fusion/input/words.h"

enum { NAME_SIZE = 64 };

/* Such as Europe/Rome. */
static bool find_place(struct ebb_text text, char name[NAME_SIZE])
{
    for (struct ebb_text word; ebb_words_take(&text, &word);) {
        if (!ebb_text_starts_with(text, "/") ||
            !ebb_word_is_among(word,
                               "Africa America Antarctica Asia Atlantic Australia Europe Indian "
                               "Pacific US Etc "))
            continue;
        size_t length = 0;
        while (length < text.length &&
               (ebb_is_letter(text.bytes[length]) || ebb_is_digit(text.bytes[length]) ||
                strspn((char[]){text.bytes[length], 0}, "/_+-") > 0))
            length++;
        word.length += length;
        snprintf(name, NAME_SIZE, "%.*s", EBB_QUOTE(word));
        return true;
    }
    return false;
}

/* Returns whether `text` speaks of a zone at all. */
static bool read_zone(struct ebb_text text, const char *origin, struct ebb_arena *arena,
                      struct ebb_heading_zone *found)
{
    char name[NAME_SIZE] = "";
    struct ebb_error ignored;
    int64_t offset = 0;
    if (!find_place(text, name)) {
        enum ebb_stated_zone stated = ebb_spelling_find_zone(text, &offset);
        if (stated == EBB_ZONE_UNSTATED)
            return false;
        int minutes = (int)(llabs(offset) / 60000);
        if (stated == EBB_ZONE_OFFSET)
            snprintf(name, sizeof name, "%c%02d:%02d", offset < 0 ? '-' : '+', minutes / 60,
                     minutes % 60);
    }
    if (name[0] != '\0' &&
        ebb_zone_load(ebb_text_of(name), arena, &found->zone, &ignored) == EBB_OK)
        snprintf(found->account, sizeof found->account, "%s, as %s says", name, origin);
    else
        found->doubt = ebb_arena_text(arena, ebb_text_trim(text)).bytes;
    return true;
}

void ebb_heading_zone_find(const struct ebb_import_options *options, struct ebb_text heading,
                           struct ebb_text title, struct ebb_arena *arena,
                           struct ebb_heading_zone *found)
{
    *found = (struct ebb_heading_zone){options->zone, NULL, "UTC, for want of --zone"};
    if (options->zone != NULL) {
        snprintf(found->account, sizeof found->account, "%.*s, as --zone says",
                 EBB_QUOTE(options->zone_name));
        return;
    }
    if (read_zone(heading, "the header", arena, found))
        return;
    for (struct ebb_text line; ebb_line_take(&title, &line);) {
        if (ebb_words_include(line, "zone timezone tz zeitzone ") &&
            read_zone(line, "a line above the table", arena, found))
            return;
    }
}
