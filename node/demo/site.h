/* One of the demo's nodes: a real `ebbtide run`, as a child process. */
#ifndef EBB_NODE_DEMO_SITE_H
#define EBB_NODE_DEMO_SITE_H

#include "node/client/client.h"
#include "node/demo/stage.h"

struct ebb_site;

struct ebb_site_plan {
    const char *name;
    const char *role;
    const char *rules;
    uint16_t preferred_port;
    struct ebb_site *parent; /* NULL for the root. */
    const char *overlay;     /* HOST:PORT at which it listens for children. NULL for none. */
    const char *advertised;  /* HOST:PORT that they dial. */
};

/* Returns once the node answers, and has its parent's time. Close it whatever the result. */
enum ebb_status ebb_site_open(struct ebb_stage *stage, const struct ebb_site_plan *plan,
                              struct ebb_site **site, struct ebb_error *error);
void ebb_site_close(struct ebb_site **site);

/* Ends the node with SIGKILL and starts it again. */
enum ebb_status ebb_site_crash(struct ebb_site *site, struct ebb_error *error);

const char *ebb_site_url(const struct ebb_site *site);
struct ebb_client *ebb_site_client(const struct ebb_site *site);

enum ebb_status ebb_site_publish(struct ebb_site *site, struct ebb_text events,
                                 struct ebb_error *error);

/* Gives `SELECT what FROM events WHERE topic LIKE 'topics'`, which must be one integer. */
enum ebb_status ebb_site_select(struct ebb_site *site, const char *what, const char *topics,
                                int64_t *number, struct ebb_error *error);

/* The events that its parent has not acknowledged. */
enum ebb_status ebb_site_backlog(struct ebb_site *site, int64_t *backlog, struct ebb_error *error);

/* Shows a command as a user would type it there, and runs it. `words` ends with NULL. */
enum ebb_status ebb_site_command(struct ebb_site *site, const char *const *words,
                                 struct ebb_error *error);

#endif
