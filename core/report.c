#include "core/report.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/throttle.h"
#include "core/timestamp.h"

/* A process has one stderr, so this state is the process's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ebb_throttle *throttle;

static void write_entry(void *unused, const struct ebb_log_entry *entry)
{
    (void)unused;
    char time[EBB_TIME_SIZE], others[64] = "";
    bool warns = entry->level == EBB_WARNING || entry->level == EBB_WARNING_ANSWER;
    if (entry->others > 0)
        snprintf(others, sizeof others, " (and %" PRId64 " more like it)", entry->others);
    fprintf(stderr, "%s %s: %s%s\n", ebb_time_format(entry->time, time).bytes,
            warns ? "warning" : "info", entry->text, others);
}

void ebb_report(enum ebb_level level, const char *format, ...)
{
    char line[1400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ebb_text_scrub_line(line);
    struct ebb_log_entry entry = {format, line, (int)level, ebb_wall_time()};
    pthread_mutex_lock(&lock);
    if (throttle == NULL)
        throttle = ebb_throttle_new(write_entry, NULL);
    if (level >= EBB_ANSWER)
        write_entry(NULL, &entry);
    else
        ebb_throttle_offer(throttle, &entry, ebb_monotonic_time());
    pthread_mutex_unlock(&lock);
}

void ebb_report_tick(void)
{
    pthread_mutex_lock(&lock);
    if (throttle != NULL)
        ebb_throttle_tick(throttle, ebb_monotonic_time());
    pthread_mutex_unlock(&lock);
}

void ebb_report_flush(void)
{
    pthread_mutex_lock(&lock);
    ebb_throttle_free(&throttle);
    pthread_mutex_unlock(&lock);
}
