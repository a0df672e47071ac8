/* Buffered loopback connections: one read and one write for all that is waiting. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "core/memory.h"
#include "tests/bench/load/load.h"

enum { READ_BYTES = 256 * 1024, LINKS_PER_POLL = 256 };

static void check(bool succeeded, const char *call)
{
    if (!succeeded)
        load_fail(call, ebb_text_of(strerror(errno)));
}

static void watch(struct load *load, struct link *link, int operation)
{
    struct epoll_event wanted = {EPOLLIN | (link->is_blocked ? EPOLLOUT : 0), {.ptr = link}};
    check(epoll_ctl(load->poller, operation, link->socket, &wanted) == 0, "epoll_ctl");
}

struct link *load_adopt(struct load *load, int socket)
{
    int on = 1;
    check(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "setsockopt");
    struct link *link = ebb_alloc(sizeof *link);
    *link = (struct link){.socket = socket, .older = load->links};
    load->links = link;
    watch(load, link, EPOLL_CTL_ADD);
    return link;
}

struct link *load_connect(struct load *load)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)load->port), {htonl(INADDR_LOOPBACK)}};
    int made = socket(AF_INET, SOCK_STREAM, 0);
    check(made >= 0 && connect(made, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return load_adopt(load, made);
}

void load_flush(struct load *load, struct link *link)
{
    if (link->out.length == 0)
        return;
    ssize_t written = send(link->socket, link->out.bytes + link->written,
                           link->out.length - link->written, MSG_DONTWAIT | MSG_NOSIGNAL);
    check(written >= 0 || errno == EAGAIN, "send");
    link->written += written > 0 ? (size_t)written : 0;
    bool is_blocked = link->written < link->out.length;
    if (!is_blocked)
        ebb_buffer_truncate(&link->out, link->written = 0);
    if (is_blocked != link->is_blocked) {
        link->is_blocked = is_blocked;
        watch(load, link, EPOLL_CTL_MOD);
    }
}

static void take_messages(struct load *load, struct link *link, struct ebb_text rest)
{
    bool is_continued = link->in.length > 0;
    if (is_continued) {
        ebb_buffer_add_text(&link->in, rest);
        rest = ebb_buffer_text(&link->in);
    }
    for (size_t taken; rest.length > 0 && (taken = link->take(load, link, rest)) > 0;)
        rest = ebb_text_after(rest, taken);
    if (!is_continued) {
        ebb_buffer_add_text(&link->in, rest);
    } else if (rest.length < link->in.length) {
        memmove(link->in.bytes, rest.bytes, rest.length);
        ebb_buffer_truncate(&link->in, rest.length);
    }
    if (link->after_reading != NULL)
        link->after_reading(load, link);
}

static void serve(struct load *load, struct link *link)
{
    char bytes[READ_BYTES + 1];
    if (link->take == NULL) {
        load_http_serve(load, accept(link->socket, NULL, NULL));
        return;
    }
    ssize_t length = recv(link->socket, bytes, READ_BYTES, MSG_DONTWAIT);
    check(length >= 0 || errno == EAGAIN, "recv");
    if (length == 0) {
        close(link->socket);
        link->socket = -1;
        return;
    }
    if (length > 0) {
        bytes[length] = '\0';
        take_messages(load, link, (struct ebb_text){bytes, (size_t)length});
    }
    load_flush(load, link);
}

void load_poll(struct load *load, int wait_ms)
{
    struct epoll_event ready[LINKS_PER_POLL];
    int count = epoll_wait(load->poller, ready, LINKS_PER_POLL, wait_ms);
    check(count >= 0 || errno == EINTR, "epoll_wait");
    for (int i = 0; i < count; i++)
        serve(load, ready[i].data.ptr);
}

void load_close_links(struct load *load)
{
    while (load->links != NULL) {
        struct link *link = load->links;
        load->links = link->older;
        if (link->socket >= 0)
            close(link->socket);
        ebb_buffer_free(&link->in);
        ebb_buffer_free(&link->out);
        free(link);
    }
}
