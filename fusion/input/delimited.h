/* Reads events from delimited text, in flat memory:
 *
 *   open, with the file's start  ->  survey what follows, while in doubt  ->  feed it all  ->
 * finish
 *
 *   (1) Every line from the first row on becomes an event, is named in a note, or is a failure.
 *   (2) What the file does not settle is a failure that names the option which does. */
#ifndef EBB_FUSION_INPUT_DELIMITED_H
#define EBB_FUSION_INPUT_DELIMITED_H

#include "fusion/input/import.h"

struct ebb_delimited;

/* Whether `start`, though short, has a header that names a time and a row below it. For a pipe
 * that has paused. */
bool ebb_delimited_can_start(struct ebb_text start);

/* `start` is as for ebb_layout_find. `import` is borrowed. */
enum ebb_status ebb_delimited_open(const struct ebb_import *import, struct ebb_text start,
                                   bool whole, struct ebb_delimited **delimited,
                                   struct ebb_error *error);
void ebb_delimited_free(struct ebb_delimited **delimited);

/* While the dates or numbers are in doubt, the pieces after the start may settle them. An empty
 * piece is the end of the file. Damage that cannot be split into rows ends the survey. */
bool ebb_delimited_in_doubt(const struct ebb_delimited *delimited);
void ebb_delimited_survey(struct ebb_delimited *delimited, struct ebb_text piece);

/* Takes the file again from its first byte, in pieces that may be cut anywhere. A failure, also
 * one of the import's `take`, names the line. */
enum ebb_status ebb_delimited_feed(struct ebb_delimited *delimited, struct ebb_text piece,
                                   struct ebb_error *error);
enum ebb_status ebb_delimited_finish(struct ebb_delimited *delimited, struct ebb_error *error);

#endif
