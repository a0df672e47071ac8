#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "core/report.h"
#include "node/check.h"
#include "node/commands/commands.h"
#include "node/node.h"

static void report_for_libevent(int severity, const char *message)
{
    ebb_report(severity >= EVENT_LOG_WARN ? EBB_WARNING : EBB_INFO, "libevent: %s", message);
}

static void prepare_process(void)
{
    event_set_log_callback(report_for_libevent);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    /* Or each batch's memory is given back and faulted in again. An idle node trims it. */
    mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, EBB_SPARE_HEAP_BYTES);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files); /* Failing that, the node takes fewer connections. */
    }
}

static enum ebb_status check(const struct ebb_settings *settings, struct ebb_error *error)
{
    size_t count;
    EBB_TRY(ebb_check_rules(settings, &count, error));
    printf("ok: %s and %zu %s\n", settings->file != NULL ? settings->file : "the settings", count,
           count == 1 ? "rule" : "rules");
    return EBB_OK;
}

static int run(const struct ebb_args *args)
{
    struct ebb_settings settings;
    struct ebb_error error;
    int exit_status;
    if (ebb_settings_read(&settings, args, &error) != EBB_OK) {
        exit_status = ebb_cli_misuse(args, "%s", error.message);
    } else if (ebb_check_settings(&settings, &error) != EBB_OK) {
        exit_status = ebb_cli_failure(&error);
    } else if (ebb_args_value(args, "check") != NULL) {
        exit_status = ebb_cli_exit(check(&settings, &error), &error);
    } else if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) { /* Before any thread. */
        ebb_error_set(&error, EBB_IO, "cannot start libcurl");
        exit_status = ebb_cli_failure(&error);
    } else {
        prepare_process();
        exit_status = ebb_cli_exit(ebb_node_run(&settings, &error), &error);
    }
    ebb_settings_free(&settings);
    return exit_status;
}

static const struct ebb_option options[] = {
    {"check", NULL, "Only check the settings, rules, ontologies and certificates"},
    {NULL},
};

const struct ebb_command ebb_command_run = {
    .name = "run",
    .summary = "Run a node",
    .options = {options, ebb_setting_options},
    .run = run,
};
