/* Reads the configuration and the rule files again while the node runs. It belongs to the loop.
 *
 *   (1) Whatever can fail comes first, and the rules' commit last among it. Only then does a
 *       setting change, so a reload applies whole or not at all.
 *   (2) A setting that cannot change keeps its value. Each reload names it until the restart. */
#ifndef EBB_NODE_RELOAD_H
#define EBB_NODE_RELOAD_H

#include "node/settings.h"

struct ebb_node;
struct ebb_reloader;

struct ebb_reload_outcome {
    struct ebb_error error;     /* EBB_OK if it was applied. */
    struct ebb_strings applied; /* Names of settings that have changed. */
    struct ebb_strings need_restart;
};

/* Its text must last until `done`, which may be NULL, is called: once, from a later turn of the
 * loop. */
struct ebb_reload_request {
    const char *who, *address; /* For the audit trail. */
    void (*done)(void *context, const struct ebb_reload_outcome *outcome);
    void *context;
};

struct ebb_reload_totals {
    int64_t reloads, failures;
    int64_t need_restart;
};

/* `settings` are the node's own, which it changes. Free it after the node's threads have ended. */
struct ebb_reloader *ebb_reloader_new(struct ebb_node *node, struct ebb_settings *settings);
void ebb_reloader_free(struct ebb_reloader **reloader);

/* After a failure here, `done` is not called. */
enum ebb_status ebb_reload(struct ebb_reloader *reloader, const struct ebb_reload_request *request,
                           struct ebb_error *error);
struct ebb_reload_totals ebb_reload_totals(const struct ebb_reloader *reloader);

#endif
