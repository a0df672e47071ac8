#include "node/network/attachment.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/timer.h"
#include "eventmgr/outbound.h"
#include "netmgr/overlay/sockets.h"

struct ebb_attachment {
    struct ebb_sockets *sockets;
    struct ebb_network *network;
    struct event *tick;
    struct ebb_buffer address;
};

static bool admits(void *attachment, const struct ebb_key *link_key)
{
    return ebb_network_admits(((struct ebb_attachment *)attachment)->network, link_key);
}

static void receive(void *attachment, uint64_t channel, const struct ebb_key *caller,
                    struct ebb_text message)
{
    ebb_overlay_receive(ebb_network_overlay(((struct ebb_attachment *)attachment)->network),
                        channel, caller, message);
}

/* Other nodes say where they are, so their addresses are checked like a subscriber's. */
static bool may_dial(const char *address)
{
    struct ebb_buffer url = {0};
    struct ebb_error error;
    ebb_buffer_printf(&url, "http%s", address + strlen("tcp"));
    bool allowed = ebb_outbound_check_url(NULL, ebb_buffer_text(&url), &error) == EBB_OK;
    ebb_buffer_free(&url);
    return allowed;
}

static void tick(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_attachment *attachment = context;
    ebb_timer_start(attachment->tick, EBB_OVERLAY_TICK_MS);
    ebb_network_tick(attachment->network);
}

static enum ebb_status listen_for_peers(struct ebb_attachment *attachment,
                                        const struct ebb_settings *settings,
                                        struct ebb_error *error)
{
    struct ebb_address bound;
    char host[EBB_ADDRESS_SIZE] = "";
    EBB_TRY(ebb_address_parse(ebb_text_of(settings->overlay), &bound, error));
    EBB_TRY(ebb_sockets_listen(attachment->sockets, settings->overlay, &bound.port, error));
    if (settings->advertise != NULL) {
        ebb_buffer_add_string(&attachment->address, settings->advertise);
        return EBB_OK;
    }
    if (bound.any_host && gethostname(host, sizeof host - 1) == 0)
        bound.host = ebb_text_of(host);
    ebb_buffer_printf(&attachment->address, "tcp://%.*s:%d", (int)bound.host.length,
                      bound.host.bytes, (int)bound.port);
    if (ebb_address_check_dialable(ebb_buffer_text(&attachment->address), error) != EBB_OK)
        return ebb_wrap(error, "say with --advertise what other nodes should dial");
    return EBB_OK;
}

enum ebb_status ebb_attachment_start(struct event_base *base, const struct ebb_network_setup *setup,
                                     struct ebb_attachment **attachment, struct ebb_error *error)
{
    struct ebb_attachment *made = *attachment = ebb_alloc(sizeof *made);
    struct ebb_network_setup whole = *setup;
    made->tick = ebb_must(evtimer_new(base, tick, made));
    EBB_TRY(ebb_sockets_new(base, setup->keys,
                            (struct ebb_wire_listener){admits, receive, may_dial, made},
                            &made->sockets, error));
    if (setup->settings->overlay != NULL)
        EBB_TRY(listen_for_peers(made, setup->settings, error));
    whole.wires = ebb_sockets_wires(made->sockets);
    whole.address = ebb_attachment_address(made);
    ebb_timer_start(made->tick, EBB_OVERLAY_TICK_MS);
    return ebb_network_start(&whole, &made->network, error);
}

void ebb_attachment_free(struct ebb_attachment **attachment)
{
    struct ebb_attachment *ending = *attachment;
    if (ending == NULL)
        return;
    event_free(ending->tick);
    ebb_network_free(&ending->network);
    ebb_sockets_free(&ending->sockets);
    ebb_buffer_free(&ending->address);
    free(ending);
    *attachment = NULL;
}

struct ebb_network *ebb_attachment_network(const struct ebb_attachment *attachment)
{
    return attachment != NULL ? attachment->network : NULL;
}

const char *ebb_attachment_address(const struct ebb_attachment *attachment)
{
    return attachment != NULL ? ebb_buffer_text(&attachment->address).bytes : "";
}

int64_t ebb_attachment_turned_away(const struct ebb_attachment *attachment)
{
    return ebb_sockets_turned_away(attachment->sockets);
}
