/* The audit trail: who changed what, and who was refused. */
#ifndef EBB_NODE_POLICY_AUDIT_H
#define EBB_NODE_POLICY_AUDIT_H

#include "node/store/pipeline.h"

#define EBB_AUDIT_TOPIC "$node/audit"

/* Whatever is NULL, empty or zero is left out. None of it may hold a secret. */
struct ebb_audit_entry {
    const char *action; /* Such as "token.create". */
    const char *who;    /* A caller's name, "signal", or "node:NAME". */
    const char *address;
    struct ebb_text subject;
    struct ebb_text detail;
    int64_t dropped; /* Denials before this entry that have none of their own. */
};

/* Stores the entry in the writer's transaction, so that it commits with the change. A job calls it
 * last, once nothing more can fail: a job's savepoint cannot take an event back. */
void ebb_audit(struct ebb_pipeline *pipeline, const struct ebb_audit_entry *entry);

#endif
