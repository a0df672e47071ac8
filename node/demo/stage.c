#include "node/demo/stage.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/clock.h"
#include "core/memory.h"
#include "node/cli.h"

enum { PATIENCE_MS = 30000, GLANCE_MS = 20 };

struct ebb_stage {
    struct ebb_buffer folder;
    struct event_base *base;
    struct event *alarm_clock;
    struct event *interruption; /* Of a signalfd that is never read, so it stays ready. */
    sigset_t endings;
};

static enum ebb_status system_failure(const char *what, struct ebb_error *error)
{
    return ebb_fail(error, EBB_IO, "cannot %s: %s", what, strerror(errno));
}

static void end_pause(evutil_socket_t unused, short what, void *base)
{
    (void)unused, (void)what;
    event_base_loopbreak(base);
}

static enum ebb_status hold_signals(struct ebb_stage *stage, struct ebb_error *error)
{
    sigemptyset(&stage->endings);
    sigaddset(&stage->endings, SIGINT);
    sigaddset(&stage->endings, SIGTERM);
    sigaddset(&stage->endings, SIGHUP);
    int signals = signalfd(-1, &stage->endings, SFD_CLOEXEC);
    if (signals < 0)
        return system_failure("watch for signals", error);
    stage->interruption =
        ebb_must(event_new(stage->base, signals, EV_READ, end_pause, stage->base));
    sigprocmask(SIG_BLOCK, &stage->endings, NULL);
    return EBB_OK;
}

enum ebb_status ebb_stage_open(struct ebb_stage **stage, struct ebb_error *error)
{
    struct ebb_stage *made = *stage = ebb_alloc(sizeof *made);
    const char *scratch = getenv("TMPDIR");
    made->base = ebb_must(event_base_new());
    made->alarm_clock = ebb_must(evtimer_new(made->base, end_pause, made->base));
    EBB_TRY(hold_signals(made, error));
    scratch = scratch != NULL ? scratch : P_tmpdir;
    ebb_buffer_printf(&made->folder, "%s/ebbtide-demo-XXXXXX", scratch);
    if (mkdtemp(made->folder.bytes) != NULL)
        return EBB_OK;
    ebb_buffer_truncate(&made->folder, 0);
    return ebb_fail(error, EBB_IO, "cannot make a folder in %s: %s", scratch, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *entry, int type, struct FTW *walk)
{
    (void)entry, (void)type, (void)walk;
    return remove(path);
}

void ebb_stage_close(struct ebb_stage **stage)
{
    struct ebb_stage *ending = *stage;
    if (ending->folder.length > 0 &&
        nftw(ending->folder.bytes, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        fprintf(stderr, "ebbtide: cannot remove %s: %s\n", ending->folder.bytes, strerror(errno));
    if (ending->interruption != NULL) {
        int signals = event_get_fd(ending->interruption);
        event_free(ending->interruption);
        close(signals);
    }
    event_free(ending->alarm_clock);
    event_base_free(ending->base);
    ebb_buffer_free(&ending->folder);
    free(ending);
    *stage = NULL;
}

struct event_base *ebb_stage_base(const struct ebb_stage *stage)
{
    return stage->base;
}

bool ebb_stage_is_interrupted(const struct ebb_stage *stage)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigandset(&pending, &pending, &stage->endings) == 0 &&
           !sigisemptyset(&pending);
}

enum ebb_status ebb_stage_pause(struct ebb_stage *stage, int64_t duration, struct ebb_error *error)
{
    struct timeval timeout = ebb_timeval(duration);
    fflush(stdout);
    if (event_add(stage->alarm_clock, &timeout) != 0 || event_add(stage->interruption, NULL) != 0 ||
        event_base_dispatch(stage->base) < 0)
        return ebb_fail(error, EBB_IO, "the demo's event loop failed");
    return ebb_stage_is_interrupted(stage) ? ebb_fail(error, EBB_IO, "the demo was interrupted")
                                           : EBB_OK;
}

enum ebb_status ebb_stage_await(struct ebb_stage *stage, int64_t waiting_since, const char *what,
                                struct ebb_error *error)
{
    if (ebb_monotonic_time() - waiting_since > PATIENCE_MS)
        return ebb_fail(error, EBB_IO, "the demo waited %d s for %s", PATIENCE_MS / 1000, what);
    return ebb_stage_pause(stage, GLANCE_MS, error);
}

static FILE *open_file(const struct ebb_stage *stage, const char *name, const char *mode)
{
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "%s/%s", stage->folder.bytes, name);
    FILE *file = fopen(path.bytes, mode);
    ebb_buffer_free(&path);
    return file;
}

enum ebb_status ebb_stage_write_file(const struct ebb_stage *stage, const char *name,
                                     const char *text, struct ebb_error *error)
{
    FILE *file = open_file(stage, name, "we");
    bool written = file != NULL && fputs(text, file) != EOF;
    if (file == NULL || fclose(file) != 0 || !written)
        return ebb_fail(error, EBB_IO, "cannot write %s in %s: %s", name, stage->folder.bytes,
                        strerror(errno));
    return EBB_OK;
}

void ebb_stage_show_file(const struct ebb_stage *stage, const char *name)
{
    FILE *file = open_file(stage, name, "re");
    if (file == NULL)
        return;
    for (int byte; (byte = getc(file)) != EOF;)
        putc(byte, stderr);
    fclose(file);
}

enum ebb_status ebb_stage_spawn(const struct ebb_stage *stage, const char *const *words,
                                const char *url, const char *log, pid_t *child,
                                struct ebb_error *error)
{
    pid_t demo = getpid();
    fflush(stdout);
    *child = fork();
    if (*child != 0)
        return *child > 0 ? EBB_OK : system_failure("start a process", error);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == demo &&
        chdir(stage->folder.bytes) == 0 && setenv("EBBTIDE_URL", url, 1) == 0 &&
        (log == NULL || (setpgid(0, 0) == 0 && freopen(log, "a", stderr) != NULL)) &&
        sigprocmask(SIG_UNBLOCK, &stage->endings, NULL) == 0)
        execv("/proc/self/exe", (char *const *)words);
    _exit(EBB_EXIT_FAILURE);
}
