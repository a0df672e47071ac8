#include "netmgr/overlay/gauge.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/memory.h"

/* Well above the whole messages that ZeroMQ queues for one connection. */
enum { MOST_HELD_BYTES = 8 * 1024 * 1024, UNKNOWN = -1 };

struct ebb_gauged {
    bool is_open;
    bool was_heard;    /* Since the last check. */
    int64_t accounted; /* What had been read at the first check with no message since. */
};

void ebb_gauge_open(struct ebb_gauge *gauge, int descriptor)
{
    size_t index = (size_t)descriptor;
    gauge->connections =
        ebb_grow(gauge->connections, &gauge->capacity, index + 1, sizeof *gauge->connections);
    while (gauge->count <= index)
        gauge->connections[gauge->count++].is_open = false;
    gauge->connections[index] = (struct ebb_gauged){.is_open = true};
}

void ebb_gauge_close(struct ebb_gauge *gauge, int descriptor)
{
    if ((size_t)descriptor < gauge->count)
        gauge->connections[descriptor].is_open = false;
}

void ebb_gauge_note_message(struct ebb_gauge *gauge, int descriptor)
{
    if ((size_t)descriptor < gauge->count)
        gauge->connections[descriptor].was_heard = true;
}

static int64_t bytes_read(int descriptor)
{
    struct tcp_info info = {0};
    int unread;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) != 0 ||
        ioctl(descriptor, FIONREAD, &unread) != 0)
        return UNKNOWN;
    return (int64_t)info.tcpi_bytes_received - unread;
}

/* ZeroMQ's thread may have closed the descriptor, and another thread reused the number. So it is
 * held by a copy, and examined again. The port lies at one place for both families. */
static bool cut(int descriptor, int port, int64_t most_bytes)
{
    struct sockaddr_in6 own = {0};
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    bool is_cut = getsockname(copy, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
                  ntohs(own.sin6_port) == port && bytes_read(copy) > most_bytes &&
                  shutdown(copy, SHUT_RDWR) == 0;
    close(copy);
    return is_cut;
}

int64_t ebb_gauge_check(struct ebb_gauge *gauge, int port)
{
    int64_t cuts = 0;
    for (int descriptor = 0; (size_t)descriptor < gauge->count; descriptor++) {
        struct ebb_gauged *connection = &gauge->connections[descriptor];
        if (!connection->is_open)
            continue;
        int64_t bytes = connection->was_heard ? UNKNOWN : bytes_read(descriptor);
        connection->was_heard = false;
        if (bytes == UNKNOWN || connection->accounted == UNKNOWN)
            connection->accounted = bytes;
        int64_t most_bytes = connection->accounted + MOST_HELD_BYTES;
        if (bytes > most_bytes && cut(descriptor, port, most_bytes)) {
            connection->is_open = false;
            cuts++;
        }
    }
    return cuts;
}

void ebb_gauge_free(struct ebb_gauge *gauge)
{
    free(gauge->connections);
    *gauge = (struct ebb_gauge){0};
}
