#include "node/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/report.h"
#include "core/text.h"

enum { PATIENCE_SECONDS = 1, FEEDS_PER_PERIOD = 3 };

static void tell(const char *message)
{
    struct ebb_text path = ebb_text_of(getenv("NOTIFY_SOCKET"));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (path.length == 0 || path.length > sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path.bytes, path.length);
    if (path.bytes[0] == '@')
        address.sun_path[0] = '\0';
    struct timeval patience = {PATIENCE_SECONDS};
    int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (channel < 0 ||
        setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        sendto(channel, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path.length)) < 0)
        ebb_report(EBB_WARNING, "cannot notify the service manager at %s: %s", path.bytes,
                   strerror(errno));
    if (channel >= 0)
        close(channel);
}

void ebb_supervisor_ready(const char *status)
{
    static const char start[] = "READY=1\nSTATUS=";
    char message[512];
    snprintf(message, sizeof message, "%s%s", start, status);
    ebb_text_scrub_line(message + strlen(start));
    tell(message);
}

void ebb_supervisor_reloading(void)
{
    char message[64];
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(message, sizeof message, "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
             (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
    tell(message);
}

void ebb_supervisor_stopping(void)
{
    tell("STOPPING=1");
}

static void feed(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    tell("WATCHDOG=1");
}

struct event *ebb_watchdog_start(struct event_base *base)
{
    int64_t period, process;
    if (!ebb_text_to_integer(ebb_text_of(getenv("WATCHDOG_USEC")), &period) || period < 1000 ||
        (ebb_text_to_integer(ebb_text_of(getenv("WATCHDOG_PID")), &process) && process != getpid()))
        return NULL;
    period /= FEEDS_PER_PERIOD;
    struct timeval interval = {period / 1000000, period % 1000000};
    struct event *timer = ebb_must(event_new(base, -1, EV_PERSIST, feed, NULL));
    return ebb_must(event_add(timer, &interval) == 0 ? timer : NULL);
}
