#include "node/demo/stage.h"

#include <errno.h>
#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/memory.h"

enum { START_PATIENCE_MS = 30000, MOST_WORDS = 12 };

struct ebb_stage {
    struct ebb_buffer folder;
    struct ebb_port port;
    struct ebb_buffer url;
    struct ebb_client *client;
    pid_t node;
};

static enum ebb_status system_failure(const char *what, struct ebb_error *error)
{
    return ebb_fail(error, EBB_IO, "cannot %s: %s", what, strerror(errno));
}

enum ebb_status ebb_port_reserve(uint16_t preferred, struct ebb_port *port, struct ebb_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(preferred),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int on = 1;
    port->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (port->socket < 0 || setsockopt(port->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0)
        return system_failure("make a socket", error);
    if (bind(port->socket, (struct sockaddr *)&address, length) != 0) {
        address.sin_port = 0;
        if (bind(port->socket, (struct sockaddr *)&address, length) != 0)
            return system_failure("find a port", error);
    }
    if (getsockname(port->socket, (struct sockaddr *)&address, &length) != 0)
        return system_failure("find a port", error);
    snprintf(port->address, sizeof port->address, "127.0.0.1:%u", ntohs(address.sin_port));
    return EBB_OK;
}

/* Runs this program again, in the folder. The child does not outlive the demo. */
static pid_t spawn(const struct ebb_stage *stage, const char *const *words, const char *log)
{
    fflush(stdout);
    pid_t child = fork();
    if (child != 0)
        return child;
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && chdir(stage->folder.bytes) == 0 &&
        setenv("EBBTIDE_URL", stage->url.bytes, 1) == 0 &&
        (log == NULL || freopen(log, "a", stderr) != NULL))
        execv("/proc/self/exe", (char *const *)words);
    _exit(EBB_EXIT_FAILURE);
}

static enum ebb_status start_node(struct ebb_stage *stage, struct ebb_error *error)
{
    const char *const words[] = {"ebbtide",    "run",      "--name=depot",      "--rules=rules.ebb",
                                 "--grace=1s", "--listen", stage->port.address, NULL};
    stage->node = spawn(stage, words, "node.log");
    if (stage->node < 0)
        return system_failure("start the node", error);
    int64_t deadline = ebb_monotonic_time() + START_PATIENCE_MS;
    while (ebb_client_call(stage->client, &(struct ebb_call){.path = "/healthz"}, error) !=
           EBB_OK) {
        if (waitpid(stage->node, NULL, WNOHANG) != 0)
            stage->node = 0;
        if (stage->node == 0 || ebb_monotonic_time() > deadline)
            return ebb_fail(error, EBB_IO, "the node did not start in %s", stage->folder.bytes);
        usleep(10000);
    }
    return EBB_OK;
}

static void end_node(struct ebb_stage *stage, int signal)
{
    if (stage->node > 0 && kill(stage->node, signal) == 0)
        while (waitpid(stage->node, NULL, 0) < 0 && errno == EINTR)
            continue;
    stage->node = 0;
}

static enum ebb_status write_rules(const struct ebb_stage *stage, const char *rules,
                                   struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "%s/rules.ebb", stage->folder.bytes);
    FILE *file = fopen(path.bytes, "we");
    ebb_buffer_free(&path);
    bool written = file != NULL && fputs(rules, file) != EOF;
    if (file == NULL || fclose(file) != 0 || !written)
        return system_failure("write the rules", error);
    return EBB_OK;
}

enum ebb_status ebb_stage_open(const char *rules, uint16_t preferred_port, struct ebb_stage **stage,
                               struct ebb_error *error)
{
    struct ebb_stage *made = *stage = ebb_alloc(sizeof *made);
    const char *scratch = getenv("TMPDIR");
    EBB_TRY(ebb_port_reserve(preferred_port, &made->port, error));
    ebb_buffer_printf(&made->url, "http://%s", made->port.address);
    made->client = ebb_client_new(made->url.bytes, NULL);
    ebb_buffer_printf(&made->folder, "%s/ebbtide-demo-XXXXXX",
                      scratch != NULL ? scratch : P_tmpdir);
    if (mkdtemp(made->folder.bytes) == NULL) {
        ebb_buffer_free(&made->folder);
        return system_failure("make a scratch folder", error);
    }
    EBB_TRY(write_rules(made, rules, error));
    return start_node(made, error);
}

static int remove_entry(const char *path, const struct stat *entry, int type, struct FTW *walk)
{
    (void)entry, (void)type, (void)walk;
    return remove(path);
}

void ebb_stage_close(struct ebb_stage **stage)
{
    struct ebb_stage *ending = *stage;
    end_node(ending, SIGTERM);
    if (ending->folder.length > 0 &&
        nftw(ending->folder.bytes, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        fprintf(stderr, "ebbtide: cannot remove %s: %s\n", ending->folder.bytes, strerror(errno));
    if (ending->port.socket >= 0)
        close(ending->port.socket);
    ebb_client_free(&ending->client);
    ebb_buffer_free(&ending->folder);
    ebb_buffer_free(&ending->url);
    free(ending);
    *stage = NULL;
}

const char *ebb_stage_url(const struct ebb_stage *stage)
{
    return stage->url.bytes;
}

struct ebb_client *ebb_stage_client(const struct ebb_stage *stage)
{
    return stage->client;
}

enum ebb_status ebb_stage_crash(struct ebb_stage *stage, struct ebb_error *error)
{
    end_node(stage, SIGKILL);
    return start_node(stage, error);
}

enum ebb_status ebb_stage_command(struct ebb_stage *stage, const char *const *words,
                                  struct ebb_error *error)
{
    const char *all[MOST_WORDS + 2] = {"ebbtide"};
    fputs("\n$ ebbtide", stdout);
    for (size_t i = 0; i < MOST_WORDS && words[i] != NULL; i++) {
        all[i + 1] = words[i];
        printf(strpbrk(words[i], " #") != NULL ? " '%s'" : " %s", words[i]);
    }
    putchar('\n');
    int status = -1;
    pid_t child = spawn(stage, all, NULL);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        return ebb_fail(error, EBB_IO, "\"ebbtide %s\" failed", words[0]);
    return EBB_OK;
}
