/* Connections as the overlay sees ZeroMQ's. Each keeps its messages in order. A dialled channel
 * connects again by itself, and its acceptor then sees a new channel. */
#include <stdlib.h>
#include <sys/queue.h>

#include "tests/sim/world.h"

enum { HANDSHAKE_TRIPS = 4, LEAST_REDIAL_MS = 100, MOST_REDIAL_MS = 500 };

enum { STORM_BYTES = 32 * 1024 * 1024 }; /* In a second, for each node. */

struct parcel {
    STAILQ_ENTRY(parcel) entry;
    size_t length;
    char bytes[];
};

/* One end of one connection. */
struct end {
    struct host *host;
    struct end *other;
    struct channel *channel;
    bool is_open;
    int64_t last_arrival;
    STAILQ_HEAD(, parcel) coming;
};

struct channel {
    uint64_t number;
    struct host *host;
    struct end *end;     /* The latest, or NULL. */
    struct host *callee; /* NULL if the channel was accepted. */
    struct ebb_key callee_key, caller_key;
    bool is_hung_up;
};

struct wires {
    struct channel **channels; /* Each at its number less one. */
    size_t count, capacity;
    struct ebb_arena arena;
    int64_t second, bytes_in_it;
};

void wires_start(struct world *world)
{
    world->wires = ebb_alloc(sizeof *world->wires);
}

static struct channel *add_channel(struct host *host, const struct ebb_key *caller_key)
{
    struct wires *wires = host->world->wires;
    struct channel *channel = ebb_arena_alloc(&wires->arena, sizeof *channel);
    wires->channels = ebb_grow(wires->channels, &wires->capacity, wires->count + 1, sizeof(void *));
    wires->channels[wires->count++] = channel;
    *channel = (struct channel){wires->count, host, .caller_key = *caller_key};
    return channel;
}

static struct end *add_end(struct channel *channel)
{
    struct end *end = ebb_arena_alloc(&channel->host->world->wires->arena, sizeof *end);
    *end = (struct end){channel->host, .channel = channel, .is_open = true};
    STAILQ_INIT(&end->coming);
    return channel->end = end;
}

static void try_to_connect(struct host *host, void *argument)
{
    struct channel *channel = argument;
    struct host *callee = channel->callee;
    struct world *world = host->world;
    if (channel->is_hung_up)
        return;
    struct passage there = faults_on_the_way(host, callee), back = faults_on_the_way(callee, host);
    if (there.fate != PASSES || back.fate != PASSES || !callee->is_up ||
        !ebb_key_equal(&channel->callee_key, &callee->identity.keys.link_key) ||
        !ebb_network_admits(callee->network, &channel->caller_key)) {
        schedule(host,
                 world->now +
                     chance_between(&world->chance, MS(LEAST_REDIAL_MS), MS(MOST_REDIAL_MS)),
                 true, try_to_connect, channel);
        return;
    }
    struct end *near = add_end(channel), *far = add_end(add_channel(callee, &channel->caller_key));
    near->other = far;
    far->other = near;
}

static void start_connecting(struct channel *channel)
{
    struct host *host = channel->host;
    int64_t latency = host->site->latency + channel->callee->site->latency;
    schedule(host, host->world->now + HANDSHAKE_TRIPS * latency, true, try_to_connect, channel);
}

static void take_reset(struct host *host, void *argument)
{
    (void)host;
    struct end *end = argument;
    if (end->is_open && end->channel->callee != NULL)
        start_connecting(end->channel);
    end->is_open = false;
}

static int64_t arrival_in_order(struct end *to, int64_t arrival)
{
    return to->last_arrival = arrival > to->last_arrival ? arrival : to->last_arrival;
}

static void send_reset(const struct end *from)
{
    struct passage passage = faults_on_the_way(from->host, from->other->host);
    if (passage.fate == PASSES && !from->host->is_dark)
        schedule(from->other->host, arrival_in_order(from->other, passage.arrival), true,
                 take_reset, from->other);
}

static void deliver(struct host *host, void *argument)
{
    struct end *end = argument;
    const struct channel *channel = end->channel;
    struct parcel *parcel = STAILQ_FIRST(&end->coming);
    STAILQ_REMOVE_HEAD(&end->coming, entry);
    if (end->is_open) {
        ebb_overlay_receive(ebb_network_overlay(host->network), channel->number,
                            channel->callee == NULL ? &channel->caller_key : NULL,
                            (struct ebb_text){parcel->bytes, parcel->length});
        host_wake_writer(host);
    } else {
        send_reset(end);
    }
    free(parcel);
}

static uint64_t dial(void *context, const char *address, const struct ebb_key *link_key,
                     const struct ebb_key_pair *as)
{
    struct host *host = context;
    const struct world *world = host->world;
    for (int i = 0; i < world->plan->site_count; i++) {
        if (!world->hosts[i].site->listens || strcmp(world->hosts[i].address, address) != 0)
            continue;
        struct channel *channel = add_channel(host, &as->link_key);
        channel->callee = &world->hosts[i];
        channel->callee_key = *link_key;
        start_connecting(channel);
        return channel->number;
    }
    fail("dials \"%s\", where no node has ever listened", address);
}

static struct channel *find_channel(const struct host *host, uint64_t number)
{
    const struct wires *wires = host->world->wires;
    if (number == 0 || number > wires->count || wires->channels[number - 1]->host != host)
        fail("uses a channel that is not its own");
    return wires->channels[number - 1];
}

static void close_channel(struct channel *channel)
{
    channel->is_hung_up = true;
    if (channel->end == NULL || !channel->end->is_open)
        return;
    channel->end->is_open = false;
    send_reset(channel->end);
}

static void hang_up(void *host, uint64_t number)
{
    close_channel(find_channel(host, number));
}

/* Frames that go round for ever would otherwise only make the run endless. */
static void watch_for_storm(const struct world *world, size_t bytes)
{
    struct wires *wires = world->wires;
    int64_t second = world_ms(world) / 1000;
    wires->bytes_in_it = (second == wires->second ? wires->bytes_in_it : 0) + (int64_t)bytes;
    wires->second = second;
    if (wires->bytes_in_it > (int64_t)STORM_BYTES * world->plan->site_count)
        fail("is part of a storm: each node sends over 32 MiB a second");
}

static bool send_message(void *context, uint64_t number, struct ebb_text message)
{
    struct host *host = context;
    struct end *end = find_channel(host, number)->end;
    if (message.length > EBB_MAX_MESSAGE_BYTES)
        fail("sends %zu bytes at once, for which a real peer would hang up", message.length);
    if (end == NULL || !end->is_open)
        return false;
    watch_for_storm(host->world, message.length);
    struct end *to = end->other;
    struct passage passage = faults_on_the_way(host, to->host);
    if (passage.fate == BREAKS) {
        take_reset(host, end);
        schedule(to->host, arrival_in_order(to, passage.arrival), true, take_reset, to);
    } else if (passage.fate == PASSES) {
        struct parcel *parcel = ebb_alloc(sizeof *parcel + message.length);
        parcel->length = message.length;
        memcpy(parcel->bytes, message.bytes, message.length);
        STAILQ_INSERT_TAIL(&to->coming, parcel, entry);
        schedule(to->host, arrival_in_order(to, passage.arrival), false, deliver, to);
    }
    return true;
}

struct ebb_wires wires_of(struct host *host)
{
    return (struct ebb_wires){dial, hang_up, send_message, host};
}

void wires_unplug(struct host *host)
{
    const struct wires *wires = host->world->wires;
    for (size_t i = 0; i < wires->count; i++) {
        if (wires->channels[i]->host == host)
            close_channel(wires->channels[i]);
    }
}

static void drop_parcels(struct end *end)
{
    for (struct parcel *parcel = STAILQ_FIRST(&end->coming), *next; parcel != NULL; parcel = next) {
        next = STAILQ_NEXT(parcel, entry);
        free(parcel);
    }
    STAILQ_INIT(&end->coming);
}

/* Every connection has an accepted channel to itself. */
void wires_free(struct world *world)
{
    struct wires *wires = world->wires;
    for (size_t i = 0; i < wires->count; i++) {
        if (wires->channels[i]->callee != NULL)
            continue;
        drop_parcels(wires->channels[i]->end);
        drop_parcels(wires->channels[i]->end->other);
    }
    free(wires->channels);
    ebb_arena_free(&wires->arena);
    free(wires);
}
