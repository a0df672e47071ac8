/* What the demo plays on: a scratch folder, and a real node as a child process. */
#ifndef EBB_NODE_DEMO_STAGE_H
#define EBB_NODE_DEMO_STAGE_H

#include "node/client/client.h"

/* A loopback port that is kept from others, and refuses connections until someone listens. */
struct ebb_port {
    int socket;
    char address[sizeof "127.0.0.1:65535"];
};

/* Takes `preferred` if it is free, and otherwise any port. */
enum ebb_status ebb_port_reserve(uint16_t preferred, struct ebb_port *port,
                                 struct ebb_error *error);

struct ebb_stage;

/* Close the stage whatever the result. */
enum ebb_status ebb_stage_open(const char *rules, uint16_t preferred_port, struct ebb_stage **stage,
                               struct ebb_error *error);

/* Stops the node and removes the folder. */
void ebb_stage_close(struct ebb_stage **stage);

const char *ebb_stage_url(const struct ebb_stage *stage);
struct ebb_client *ebb_stage_client(const struct ebb_stage *stage);

/* Ends the node with SIGKILL and starts it again. */
enum ebb_status ebb_stage_crash(struct ebb_stage *stage, struct ebb_error *error);

/* Shows a command as a user would type it, and runs it against the node. `words` ends with NULL. */
enum ebb_status ebb_stage_command(struct ebb_stage *stage, const char *const *words,
                                  struct ebb_error *error);

#endif
