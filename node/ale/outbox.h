/* Takes what ended cycles leave to the writer.
 *
 *   (1) Parcels are stored in order, each with its reports and its progress in one transaction.
 *   (2) What the writer refuses is kept and tried again, up to a limit.
 *
 * An outbox belongs to the event loop's thread. */
#ifndef EBB_NODE_ALE_OUTBOX_H
#define EBB_NODE_ALE_OUTBOX_H

#include <event2/event.h>
#include <stdatomic.h>

#include "node/ale/tables.h"
#include "node/store/writer.h"

struct ebb_ale_outbox;
struct ebb_ale_parcel;

/* Each text is copied. */
struct ebb_ale_parcel *ebb_ale_parcel_new(void);
void ebb_ale_parcel_add_event(struct ebb_ale_parcel *parcel, struct ebb_text topic,
                              const struct ebb_part *parts, size_t part_count);
void ebb_ale_parcel_set_progress(struct ebb_ale_parcel *parcel, int64_t spec,
                                 const struct ebb_ale_progress *progress);

/* `call` runs once: after the first attempt to store the parcel, or when it is given up. */
void ebb_ale_parcel_notify(struct ebb_ale_parcel *parcel, void (*call)(void *context),
                           void *context);

/* Once `*stopping`, nothing more goes to the writer. Free the outbox after the writer's last job
 * has come back. */
struct ebb_ale_outbox *ebb_ale_outbox_new(struct event_base *base, struct ebb_writer *writer,
                                          const atomic_bool *stopping);
void ebb_ale_outbox_free(struct ebb_ale_outbox **outbox);

/* The parcel passes to the outbox. Returns false if there was no room for it. */
bool ebb_ale_outbox_put(struct ebb_ale_outbox *outbox, struct ebb_ale_parcel *parcel);

#endif
