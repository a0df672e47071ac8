/* The root pushes one revision after another of a rule that never fires to every gateway. None may
 * go back to an earlier one, and in the end each runs the last, and has told the root so. */
#include <inttypes.h>
#include <stdlib.h>

#include "node/repository/requests.h"
#include "tests/sim/world.h"

enum { PUSHES = 8, RETRY_MS = 500 };

#define RULE_PREFIX "revision_"

static void submit_push(struct host *root, void *unused);

static enum ebb_status write_push(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db;
    struct host *root = ((struct host_job *)job)->host;
    struct ebb_buffer text = {0};
    ebb_buffer_printf(&text,
                      "rule " RULE_PREFIX "%" PRId64 " when \"never\" () then emit \"x\" () end",
                      ++root->world->last_revision);
    struct ebb_edit edit = {"pushed.ebb", ebb_buffer_text(&text), EBB_ANY_BASE};
    struct ebb_change change = {"rules.push", "local", .to = "gateway"};
    must(ebb_change_make(&change, root->writer, ebb_rules_push,
                         &(struct ebb_rules_request){&edit, 1}, error),
         error);
    trace("pushes revision %" PRId64, root->world->last_revision);
    ebb_change_free(&change);
    ebb_buffer_free(&text);
    return EBB_OK;
}

static void pushed(struct ebb_job *job)
{
    struct host *root = ((struct host_job *)job)->host;
    if (job->status != EBB_OK)
        schedule(root, root->world->now + MS(RETRY_MS), false, submit_push, NULL);
    free(job);
}

static void submit_push(struct host *root, void *unused)
{
    if (!root->is_up) {
        schedule(root, root->world->now + MS(RETRY_MS), false, submit_push, unused);
        return;
    }
    struct host_job *job = ebb_alloc(sizeof *job);
    *job = (struct host_job){{.run = write_push, .done = pushed}, root};
    host_submit(job, EBB_WRITE_RULES);
}

void pushes_start(struct world *world)
{
    for (int i = 0; i < PUSHES && world->has_pushes; i++)
        schedule(&world->hosts[ROOT], chance_between(&world->chance, 0, MS(world->plan->healed)),
                 false, submit_push, NULL);
}

void pushes_check(struct host *host)
{
    struct ebb_statement_summary rule;
    int64_t revision = 0;
    if (ebb_engine_statement(ebb_pipeline_engine(ebb_writer_pipeline(host->writer)), RULES, &rule))
        ebb_text_to_integer(ebb_text_after(rule.name, strlen(RULE_PREFIX)), &revision);
    if (revision < host->revision || (revision > 0 && host->site->tier != GATEWAY))
        fail("runs revision %" PRId64 " after %" PRId64, revision, host->revision);
    host->revision = revision;
}

static int count_in(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

enum ebb_status pushes_settled(struct world *world, struct ebb_error *error)
{
    int gateways = 0;
    if (!world->has_pushes)
        return EBB_OK;
    for (const struct host *host = world->hosts; host < world->hosts + world->plan->site_count;
         host++) {
        gateways += host->site->tier == GATEWAY;
        if (host->site->tier == GATEWAY && host->revision != PUSHES)
            return ebb_fail(error, EBB_BUSY, "%s runs revision %" PRId64 " of %d", host->site->name,
                            host->revision, PUSHES);
    }
    struct ebb_buffer list = {0};
    must(ebb_network_write_rollout(world->hosts[ROOT].network, "", &list, error), error);
    int running = count_in(ebb_buffer_text(&list).bytes, "\"state\":\"running\"");
    ebb_buffer_free(&list);
    return running == gateways
               ? EBB_OK
               : ebb_fail(error, EBB_BUSY, "the root lists %d of %d gateways as running", running,
                          gateways);
}
