#include "node/demo/site.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "core/memory.h"
#include "node/client/document.h"
#include "node/demo/port.h"

enum { MOST_WORDS = 12, FILE_NAME_SIZE = 64, CALL_PATIENCE_MS = 30000 };

struct ebb_site {
    struct ebb_stage *stage;
    const char *name;
    struct ebb_port port;
    char url[sizeof "http://127.0.0.1:65535"];
    char settings_file[FILE_NAME_SIZE], log_file[FILE_NAME_SIZE];
    struct ebb_client *client;
    pid_t process;
};

static enum ebb_status call(struct ebb_site *site, const char *method, const char *path,
                            struct ebb_text body, struct ebb_error *error)
{
    struct ebb_call request = {method, path, body, .timeout = CALL_PATIENCE_MS};
    if (ebb_client_call(site->client, &request, error) != EBB_OK)
        return ebb_wrap(error, "the %s's node", site->name);
    return EBB_OK;
}

static enum ebb_status fetch(struct ebb_site *site, const char *method, const char *path,
                             struct ebb_text body, yajl_val *reply, struct ebb_error *error)
{
    EBB_TRY(call(site, method, path, body, error));
    return ebb_document_parse(ebb_client_reply(site->client), reply, error);
}

/* A node lists itself first. */
static yajl_val self_among(yajl_val peers)
{
    return YAJL_IS_ARRAY(peers) && peers->u.array.len > 0 ? peers->u.array.values[0] : NULL;
}

static enum ebb_status start(struct ebb_site *site, struct ebb_error *error)
{
    const char *const words[] = {"ebbtide", "run", "--config", site->settings_file, NULL};
    int64_t since = ebb_monotonic_time();
    EBB_TRY(ebb_stage_spawn(site->stage, words, site->url, site->log_file, &site->process, error));
    while (call(site, "GET", "/healthz", (struct ebb_text){0}, error) != EBB_OK) {
        if (waitpid(site->process, NULL, WNOHANG) != 0) {
            site->process = 0;
            ebb_stage_show_file(site->stage, site->log_file);
            return ebb_fail(error, EBB_IO, "the %s's node did not start", site->name);
        }
        EBB_TRY(ebb_stage_await(site->stage, since, "a node to start", error));
    }
    return EBB_OK;
}

/* True if it ended with the status 0. */
static bool reap(pid_t process)
{
    int status = -1;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static enum ebb_status await_clock(struct ebb_site *site, struct ebb_error *error)
{
    for (int64_t since = ebb_monotonic_time();;) {
        yajl_val peers;
        EBB_TRY(fetch(site, "GET", "/api/v1/peers", (struct ebb_text){0}, &peers, error));
        const char *clock = ebb_member_text(self_among(peers), "clock");
        bool is_set = clock != NULL && strcmp(clock, "set") == 0;
        yajl_tree_free(peers);
        if (is_set)
            return EBB_OK;
        EBB_TRY(ebb_stage_await(site->stage, since, "a node to join", error));
    }
}

static enum ebb_status add_invitation(struct ebb_site *parent, struct ebb_buffer *settings,
                                      struct ebb_error *error)
{
    yajl_val reply;
    EBB_TRY(fetch(parent, "POST", "/api/v1/invitations", EBB_TEXT(""), &reply, error));
    const char *invitation = ebb_member_text(reply, "invitation");
    ebb_buffer_printf(settings, "join = \"%s\"\n", invitation != NULL ? invitation : "");
    yajl_tree_free(reply);
    return EBB_OK;
}

static enum ebb_status write_files(struct ebb_site *site, const struct ebb_site_plan *plan,
                                   struct ebb_error *error)
{
    char rules_file[FILE_NAME_SIZE];
    snprintf(rules_file, sizeof rules_file, "%s.ebb", plan->name);
    EBB_TRY(ebb_stage_write_file(site->stage, rules_file, plan->rules, error));

    struct ebb_buffer settings = {0};
    ebb_buffer_printf(&settings, "name = %s\ndata = %s\nrole = %s\nrules = %s\nlisten = \"%s\"\n",
                      plan->name, plan->name, plan->role, rules_file, site->port.address);
    ebb_buffer_add_string(&settings, "grace = 1s\n"); /* The usual one outlasts the story. */
    if (plan->overlay != NULL)
        ebb_buffer_printf(&settings, "overlay = \"tcp://%s\"\nadvertise = \"tcp://%s\"\n",
                          plan->overlay, plan->advertised);
    enum ebb_status status =
        plan->parent != NULL ? add_invitation(plan->parent, &settings, error) : EBB_OK;
    if (status == EBB_OK)
        status = ebb_stage_write_file(site->stage, site->settings_file, settings.bytes, error);
    ebb_buffer_free(&settings);
    return status;
}

enum ebb_status ebb_site_open(struct ebb_stage *stage, const struct ebb_site_plan *plan,
                              struct ebb_site **site, struct ebb_error *error)
{
    struct ebb_site *made = *site = ebb_alloc(sizeof *made);
    made->stage = stage;
    made->name = plan->name;
    snprintf(made->settings_file, sizeof made->settings_file, "%s.conf", plan->name);
    snprintf(made->log_file, sizeof made->log_file, "%s.log", plan->name);
    EBB_TRY(ebb_port_reserve(plan->preferred_port, &made->port, error));
    snprintf(made->url, sizeof made->url, "http://%s", made->port.address);
    made->client = ebb_client_new(made->url, NULL);
    EBB_TRY(write_files(made, plan, error));
    EBB_TRY(start(made, error));
    return plan->parent != NULL ? await_clock(made, error) : EBB_OK;
}

void ebb_site_close(struct ebb_site **site)
{
    struct ebb_site *ending = *site;
    if (ending == NULL)
        return;
    /* The log is about to be removed, and is all there is to tell why a node failed. */
    if (ending->process > 0 && kill(ending->process, SIGTERM) == 0 && !reap(ending->process))
        ebb_stage_show_file(ending->stage, ending->log_file);
    ebb_port_release(&ending->port);
    ebb_client_free(&ending->client);
    free(ending);
    *site = NULL;
}

enum ebb_status ebb_site_crash(struct ebb_site *site, struct ebb_error *error)
{
    if (kill(site->process, SIGKILL) == 0)
        reap(site->process);
    return start(site, error);
}

const char *ebb_site_url(const struct ebb_site *site)
{
    return site->url;
}

struct ebb_client *ebb_site_client(const struct ebb_site *site)
{
    return site->client;
}

enum ebb_status ebb_site_publish(struct ebb_site *site, struct ebb_text events,
                                 struct ebb_error *error)
{
    return call(site, "POST", "/api/v1/events", events, error);
}

enum ebb_status ebb_site_select(struct ebb_site *site, const char *what, const char *topics,
                                int64_t *number, struct ebb_error *error)
{
    char query[256];
    yajl_val row;
    snprintf(query, sizeof query,
             "{\"query\":\"SELECT %s AS n FROM events WHERE topic LIKE '%s'\"}", what, topics);
    EBB_TRY(fetch(site, "POST", "/api/v1/sql", ebb_text_of(query), &row, error));
    *number = ebb_member_integer(row, "n");
    yajl_tree_free(row);
    return EBB_OK;
}

enum ebb_status ebb_site_backlog(struct ebb_site *site, int64_t *backlog, struct ebb_error *error)
{
    yajl_val peers;
    EBB_TRY(fetch(site, "GET", "/api/v1/peers", (struct ebb_text){0}, &peers, error));
    *backlog = ebb_member_integer(self_among(peers), "backlog");
    yajl_tree_free(peers);
    return EBB_OK;
}

enum ebb_status ebb_site_command(struct ebb_site *site, const char *const *words,
                                 struct ebb_error *error)
{
    const char *all[MOST_WORDS + 2] = {"ebbtide"};
    pid_t child;
    printf("\n%s$ ebbtide", site->name);
    for (size_t i = 0; i < MOST_WORDS && words[i] != NULL; i++) {
        all[i + 1] = words[i];
        printf(strpbrk(words[i], " #") != NULL ? " '%s'" : " %s", words[i]);
    }
    putchar('\n');
    EBB_TRY(ebb_stage_spawn(site->stage, all, site->url, NULL, &child, error));
    return reap(child) ? EBB_OK : ebb_fail(error, EBB_IO, "\"ebbtide %s\" failed", words[0]);
}
