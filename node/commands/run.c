#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "node/commands/commands.h"
#include "node/node.h"

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    /* Or each batch's memory is given back and faulted in again. An idle node trims it. */
    mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 2 * 1024 * 1024);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files); /* Failing that, the node takes fewer connections. */
    }
}

static int run(const struct ebb_args *args)
{
    struct ebb_settings settings;
    struct ebb_error error;
    int exit_status;
    if (ebb_settings_read(&settings, args, &error) != EBB_OK) {
        exit_status = ebb_cli_misuse(args, "%s", error.message);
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

const struct ebb_command ebb_command_run = {
    .name = "run",
    .summary = "Run a node",
    .options = {ebb_setting_options},
    .run = run,
};
