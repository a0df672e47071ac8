/* The zone of a table's times that name none: the user's, else the one in the time column's
 * heading, else the one on a title line such as "Time zone: UTC+2", else UTC. */
#ifndef EBB_FUSION_INPUT_HEADING_ZONE_H
#define EBB_FUSION_INPUT_HEADING_ZONE_H

#include "fusion/input/import.h"

struct ebb_heading_zone {
    const struct ebb_zone *zone; /* NULL if none is named. */
    const char *doubt;           /* If not NULL, words of the file that name a zone unclearly. */
    char account[192];           /* The zone and where it comes from, for people. */
};

/* `title` is the text above the rows. What `found` points to lives in `arena`, or in `options`. */
void ebb_heading_zone_find(const struct ebb_import_options *options, struct ebb_text heading,
                           struct ebb_text title, struct ebb_arena *arena,
                           struct ebb_heading_zone *found);

#endif
