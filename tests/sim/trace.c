/* What a run says: its story if asked for, and why it failed. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/report.h"
#include "tests/sim/world.h"

static const struct world *followed; /* ebb_report takes no context. */

void trace_follow(const struct world *world)
{
    followed = world;
}

static void print(const char *format, va_list arguments)
{
    printf("%8.3f %-9s ", (double)followed->now / 1e6,
           followed->running != NULL ? followed->running->site->name : "");
    vprintf(format, arguments);
    putchar('\n');
}

void trace(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (followed->is_verbose)
        print(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    const struct plan *plan = followed->plan;
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    printf("FAILED. Replay with: tests/sim/sim --seed %" PRId64 " --nodes %d --duration %" PRId64
           "ms%s%s --verbose\n",
           plan->seed, plan->site_count, plan->duration, followed->has_faults ? "" : " --faultless",
           followed->has_pushes ? " --pushes" : "");
    fflush(stdout);
    _Exit(EXIT_FAILURE); /* A list of all that is still allocated would bury the cause. */
}

void must(enum ebb_status status, const struct ebb_error *error)
{
    if (status != EBB_OK)
        fail("%s", error->message);
}

void ebb_report(enum ebb_level level, const char *format, ...)
{
    static const char *const never_due[] = {"other results", "unusable", "cannot read",
                                            "not below it",  "refusing", "passed over"};
    char line[1400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (size_t i = 0; level == EBB_WARNING && i < EBB_COUNT(never_due); i++) {
        if (strstr(line, never_due[i]) != NULL)
            fail("warns: %s", line);
    }
    trace("says: %s", line);
}
