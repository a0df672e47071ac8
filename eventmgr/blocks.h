/* Summaries of runs of the log, which stand in for indexes at a small part of their cost.
 *
 *   (1) Each row at or below the sealed position lies in exactly one block. Later rows lie in none.
 *   (2) A summary may say "maybe" for a block that holds no match, but never the reverse.
 *
 * `topics` has a line "COUNT FIRST_POSITION TOPIC", the byte 0x1F and "CLASS" for each pair of a
 * topic and a class, or no class. A line without that byte does not say which classes it counts.
 * `sources` is a Bloom filter. */
#ifndef EBB_EVENTMGR_BLOCKS_H
#define EBB_EVENTMGR_BLOCKS_H

#include "core/event_encode.h"
#include "eventmgr/selector.h"

enum { EBB_BLOCK_ROWS = 4096 };

struct ebb_block_topic {
    struct ebb_text topic;
    struct ebb_text class_name; /* May be EBB_UNKNOWN_CLASS. */
    int64_t count;
    int64_t first;
};

enum ebb_status ebb_blocks_sealed(struct ebb_db *db, int64_t *sealed, struct ebb_error *error);

/* Makes a block of the rows first..last, where `first` is just past the sealed position. */
enum ebb_status ebb_blocks_seal(struct ebb_db *db, int64_t first, int64_t last,
                                struct ebb_error *error);

/* Seals each block as it fills, from the rows as they are appended and not by reading them back. */
struct ebb_sealer;

struct ebb_sealer *ebb_sealer_new(struct ebb_db *db);
void ebb_sealer_free(struct ebb_sealer **sealer);

/* For each new row of the log, in its transaction. */
enum ebb_status ebb_sealer_add(struct ebb_sealer *sealer, const struct ebb_record *record,
                               struct ebb_error *error);

/* The rows that it was given have changed, or were rolled back. */
void ebb_sealer_forget(struct ebb_sealer *sealer);

/* Summarises a block again after rows have left it, and removes it once it is empty. */
enum ebb_status ebb_blocks_refresh(struct ebb_db *db, int64_t first, int64_t last,
                                   struct ebb_error *error);

/* The same for every block with rows above `position`, after their times have changed. */
enum ebb_status ebb_blocks_refresh_after(struct ebb_db *db, int64_t position,
                                         struct ebb_error *error);

/* Takes the next line off `*topics`. Returns false at the end. */
bool ebb_block_next_topic(struct ebb_text *topics, struct ebb_block_topic *topic);

/* One text for a topic and a class together. It is in `room`. */
struct ebb_text ebb_topic_with_class(struct ebb_buffer *room, struct ebb_text topic,
                                     struct ebb_text class_name);

bool ebb_block_may_have_source(struct ebb_text sources, struct ebb_text source);

#endif
