#include "node/reload.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "node/check.h"
#include "node/http/server.h"
#include "node/policy/audit.h"
#include "node/supervisor.h"

struct ebb_reloader {
    struct ebb_node *node;
    struct ebb_settings *running;
    struct reload *last; /* That was applied, or NULL. */
    struct ebb_reload_totals totals;
};

struct reload {
    struct ebb_job job;
    struct ebb_reloader *reloader;
    struct ebb_reload_request request;
    struct ebb_settings fresh;
    struct ebb_tls *tls;
};

/* Rules are checked against the names that the node started with. */
static bool has_same_services(const struct ebb_settings *running, const struct ebb_settings *fresh)
{
    return ebb_text_equal(running->services.names, fresh->services.names);
}

/* These come with the rules, or with take_over. */
static bool can_change(const char *name)
{
    static const char *const names[] = {
        "service",       "rules",     "ontology",  "quota",    "retention-size",
        "retention-age", "id-window", "max-ahead", "failover", "delivery-timeout",
        "max-backoff"};
    for (size_t i = 0; i < EBB_COUNT(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static void take_over(struct ebb_reloader *reloader, const struct ebb_settings *fresh)
{
    struct ebb_settings *running = reloader->running;
    running->quota = fresh->quota;
    running->retention_bytes = fresh->retention_bytes;
    running->retention_age = fresh->retention_age;
    running->id_window = fresh->id_window;
    running->max_ahead = fresh->max_ahead;
    running->failover = fresh->failover;
    running->delivery_timeout = fresh->delivery_timeout;
    running->max_backoff = fresh->max_backoff;
    ebb_delivery_retime(reloader->node->delivery, fresh->delivery_timeout, fresh->max_backoff);
    if (!has_same_services(running, fresh))
        return;
    for (size_t i = 0; i < fresh->services.count; i++)
        running->services.all[i].max_queue = fresh->services.all[i].max_queue;
    ebb_dispatcher_set_services(reloader->node->dispatcher, &fresh->services);
}

static void free_reload(struct reload *reload)
{
    if (reload == NULL)
        return;
    ebb_settings_free(&reload->fresh);
    ebb_tls_free(&reload->tls);
    free(reload);
}

struct ebb_reloader *ebb_reloader_new(struct ebb_node *node, struct ebb_settings *settings)
{
    struct ebb_reloader *reloader = ebb_alloc(sizeof *reloader);
    *reloader = (struct ebb_reloader){node, settings};
    return reloader;
}

void ebb_reloader_free(struct ebb_reloader **reloader)
{
    if (*reloader != NULL)
        free_reload((*reloader)->last);
    free(*reloader);
    *reloader = NULL;
}

static struct ebb_strings list_changes(const struct ebb_reloader *reloader,
                                       const struct ebb_settings *before,
                                       struct ebb_settings *fresh, bool live)
{
    struct ebb_strings names = {0};
    const char *name;
    for (size_t next = 0; (name = ebb_settings_next_change(before, fresh, &next)) != NULL;) {
        bool is_live = can_change(name) && (strcmp(name, "service") != 0 ||
                                            has_same_services(reloader->running, fresh));
        if (is_live != live)
            continue;
        names.all = ebb_list_grown(&fresh->arena, names.all, names.count, sizeof name);
        names.all[names.count++] = name;
    }
    return names;
}

static void add_names(struct ebb_buffer *out, const char *heading, struct ebb_strings names)
{
    for (size_t i = 0; i < names.count; i++)
        ebb_buffer_printf(out, "%s%s", i == 0 ? heading : ", ", names.all[i]);
}

static void tell(struct ebb_reloader *reloader, const struct ebb_reload_outcome *outcome)
{
    struct ebb_buffer line = {0};
    reloader->totals.reloads++;
    reloader->totals.failures += outcome->error.status != EBB_OK;
    if (outcome->error.status != EBB_OK)
        ebb_buffer_printf(&line, "the settings and the rules stay as they were: %s",
                          outcome->error.message);
    else
        ebb_buffer_add_string(&line, "reloaded the rules");
    add_names(&line, " and applied ", outcome->applied);
    add_names(&line, "; a restart is needed to apply ", outcome->need_restart);
    bool is_whole = outcome->error.status == EBB_OK && outcome->need_restart.count == 0;
    ebb_report(is_whole ? EBB_ANSWER : EBB_WARNING_ANSWER, "%s", line.bytes);
    if (!atomic_load(&reloader->node->stopping))
        ebb_supervisor_ready(line.bytes);
    ebb_buffer_free(&line);
}

static void finish(struct ebb_job *job)
{
    struct reload *reload = (struct reload *)job, *spent = reload;
    struct ebb_reloader *reloader = reload->reloader;
    struct ebb_reload_outcome outcome = {0};
    if (job->status == EBB_OK) {
        spent = reloader->last;
        outcome.applied = list_changes(reloader, spent != NULL ? &spent->fresh : reloader->running,
                                       &reload->fresh, true);
        outcome.need_restart = list_changes(reloader, reloader->running, &reload->fresh, false);
        take_over(reloader, &reload->fresh);
        ebb_server_renew_tls(reloader->node->server, &reload->tls);
        reloader->last = reload;
        reloader->totals.need_restart = (int64_t)outcome.need_restart.count;
    } else {
        outcome.error = job->error;
    }
    tell(reloader, &outcome);
    if (reload->request.done != NULL)
        reload->request.done(reload->request.context, &outcome);
    reloader->node->open_requests--;
    free_reload(spent);
}

static enum ebb_status load_rules(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db;
    const struct reload *reload = (struct reload *)job;
    struct ebb_node *node = reload->reloader->node;
    EBB_TRY(ebb_node_reload_rules(node, &reload->fresh, error));
    ebb_audit(
        ebb_writer_pipeline(node->writer),
        &(struct ebb_audit_entry){"rules.reload", reload->request.who, reload->request.address});
    return EBB_OK;
}

static enum ebb_status prepare(struct reload *reload, struct ebb_error *error)
{
    EBB_TRY(ebb_settings_read(&reload->fresh, reload->reloader->running->args, error));
    EBB_TRY(ebb_check_settings(&reload->fresh, error));
    return ebb_tls_open(&reload->fresh.policy, &reload->tls, error);
}

enum ebb_status ebb_reload(struct ebb_reloader *reloader, const struct ebb_reload_request *request,
                           struct ebb_error *error)
{
    if (atomic_load(&reloader->node->stopping))
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    ebb_supervisor_reloading();
    struct reload *reload = ebb_alloc(sizeof *reload);
    *reload = (struct reload){{load_rules, finish, .bytes = sizeof *reload}, reloader, *request};
    if (prepare(reload, error) != EBB_OK) {
        tell(reloader, &(struct ebb_reload_outcome){*error});
        free_reload(reload);
        return error->status;
    }
    reloader->node->open_requests++;
    ebb_writer_submit(reloader->node->writer, &reload->job, EBB_WRITE_RULES);
    return EBB_OK;
}

struct ebb_reload_totals ebb_reload_totals(const struct ebb_reloader *reloader)
{
    return reloader->totals;
}
