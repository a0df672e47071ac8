/* Takes denials to the audit topic, at a bounded rate so that a flood cannot fill the disk. Those
 * past it are counted, and a later entry says how many they were. It belongs to the event loop's
 * thread. */
#ifndef EBB_NODE_POLICY_DENIALS_H
#define EBB_NODE_POLICY_DENIALS_H

#include <event2/event.h>
#include <stdatomic.h>

#include "node/policy/audit.h"
#include "node/store/writer.h"

struct ebb_denials;

struct ebb_denial_totals { /* Since the start. */
    int64_t denied;
    int64_t dropped;
};

/* All is borrowed. Free it after the writer's last job has come back. */
struct ebb_denials *ebb_denials_new(struct event_base *base, struct ebb_writer *writer,
                                    const atomic_bool *stopping);
void ebb_denials_free(struct ebb_denials **denials);

/* The entry is copied, and needs no action. */
void ebb_denials_note(struct ebb_denials *denials, const struct ebb_audit_entry *entry);

/* The same, as the `on_denied` of an ebb_outbound. */
void ebb_denials_note_outbound(void *denials, const char *url, const char *why);

struct ebb_denial_totals ebb_denials_totals(const struct ebb_denials *denials);

#endif
