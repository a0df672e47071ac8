/* An operator fetches a host's invitations from its parents, and then starts it. */
#include <stdlib.h>

#include "tests/sim/world.h"

enum { RETRY_MS = 200 };

struct request {
    struct host_job head;
    struct ebb_invitation *invitation;
};

static enum ebb_status invite(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct request *request = (struct request *)job;
    struct ebb_buffer text = {0};
    if (request->invitation->address[0] != '\0')
        return EBB_OK;
    must(ebb_network_invite(request->head.host->network, db, EPOCH + 30 * DAY, &text, error),
         error);
    must(ebb_invitation_parse(ebb_buffer_text(&text), request->invitation, error), error);
    ebb_buffer_free(&text);
    return EBB_OK;
}

static void free_request(struct ebb_job *job)
{
    free(job);
}

bool inviting_is_done(struct host *host)
{
    struct world *world = host->world;
    bool is_done = true;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        int parent = host->site->parents[rank];
        if (parent == NOBODY || host->invitations[rank].address[0] != '\0')
            continue;
        is_done = false;
        if (!world->hosts[parent].is_up)
            continue;
        struct request *request = ebb_alloc(sizeof *request);
        *request = (struct request){{{.run = invite, .done = free_request}, &world->hosts[parent]},
                                    &host->invitations[rank]};
        host_submit(request, EBB_WRITE_TABLES);
    }
    if (!is_done)
        schedule(host, world->now + chance_between(&world->chance, MS(1), MS(RETRY_MS)), false,
                 host_boot, NULL);
    return is_done;
}
