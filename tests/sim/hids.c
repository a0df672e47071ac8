/* Nodes make and remove HIDs. No node may get one back that it has seen go, and in the end each
 * lists exactly those that are left. */
#include <stdlib.h>

#include "tests/sim/world.h"

enum { HIDS = 24, NODE_HIDS = 2, RETRY_MS = 500, LONGEST_LIFE_MS = 15000 };

enum sighting { UNSEEN, SEEN, SEEN_TO_GO };

struct hid {
    char text[EBB_HID_SIZE]; /* Empty until it is made. */
    int owner;
    bool is_to_go, is_removed;
    uint8_t sightings[MOST_NODES];
};

struct hids {
    struct hid all[HIDS];
};

struct change {
    struct host_job head;
    struct hid *hid;
};

static void submit_change(struct host *host, void *argument);

static enum ebb_status write_change(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct change *change = (struct change *)job;
    struct host *host = change->head.host;
    struct hid *hid = change->hid;
    struct ebb_directory directory = host_directory(host, db);
    if (hid->text[0] != '\0') {
        must(ebb_directory_remove(&directory, ebb_text_of(hid->text), error), error);
        hid->is_removed = true;
    } else {
        must(ebb_directory_create(&directory, EBB_TEXT("device"), EBB_TEXT("http://device/"),
                                  hid->text, error),
             error);
    }
    trace("%s the HID %s", hid->is_removed ? "removes" : "makes", hid->text);
    return EBB_OK;
}

static void changed(struct ebb_job *job)
{
    const struct change *change = (struct change *)job;
    struct world *world = change->head.host->world;
    if (job->status != EBB_OK || (change->hid->is_to_go && !change->hid->is_removed))
        schedule(change->head.host,
                 world->now + chance_between(&world->chance, 0, MS(LONGEST_LIFE_MS)), false,
                 submit_change, change->hid);
    free(job);
}

static void submit_change(struct host *host, void *argument)
{
    struct hid *hid = argument;
    if (hid->is_removed)
        return;
    if (!host->is_up) {
        schedule(host, host->world->now + MS(RETRY_MS), false, submit_change, hid);
        return;
    }
    struct change *change = ebb_alloc(sizeof *change);
    *change = (struct change){{{.run = write_change, .done = changed}, host}, hid};
    host_submit(change, EBB_WRITE_TABLES);
}

void hids_start(struct world *world)
{
    world->hids = ebb_alloc(sizeof *world->hids);
    for (struct hid *hid = world->hids->all; hid < world->hids->all + HIDS; hid++) {
        hid->owner = chance_below(&world->chance, world->plan->site_count);
        hid->is_to_go = chance_percent(&world->chance, 70);
        schedule(&world->hosts[hid->owner],
                 chance_between(&world->chance, 0, MS(world->plan->healed)), false, submit_change,
                 hid);
    }
}

void hids_free(struct world *world)
{
    free(world->hids);
}

void hids_note_wipe(struct host *host)
{
    struct hids *hids = host->world->hids;
    for (struct hid *hid = hids->all; hid < hids->all + HIDS; hid++) {
        hid->sightings[host->index] = UNSEEN;
        hid->is_removed |= hid->owner == host->index && hid->text[0] != '\0';
    }
}

struct listing {
    const struct hids *hids;
    bool has[HIDS];
    int count, unreachable;
    uint64_t digest;
};

static bool list(void *context, const struct ebb_hid_entry *entry)
{
    struct listing *listing = context;
    for (size_t i = 0; i < HIDS && ebb_text_is(entry->description, "device"); i++)
        listing->has[i] |= ebb_text_is(entry->hid, listing->hids->all[i].text);
    listing->count++;
    listing->unreachable += !entry->node.reachable;
    listing->digest += ebb_text_hash(entry->hid) * (ebb_text_hash(entry->description) | 1);
    return true;
}

static struct listing look_up(struct host *host, enum ebb_hid_search search)
{
    struct listing listing = {host->world->hids};
    struct ebb_directory directory = host_directory(host, host->db);
    struct ebb_error error;
    must(ebb_directory_find(&directory, search, EBB_TEXT("device"), list, &listing, &error),
         &error);
    return listing;
}

void hids_check(void *context)
{
    struct host *host = context;
    struct listing listing = look_up(host, EBB_FIND_DESCRIPTION);
    for (size_t i = 0; i < HIDS; i++) {
        struct hid *hid = &host->world->hids->all[i];
        uint8_t *sighting = &hid->sightings[host->index];
        if (listing.has[i] && *sighting == SEEN_TO_GO)
            fail("has the removed HID %s again", hid->text);
        if (!listing.has[i] && *sighting == SEEN && !hid->is_removed)
            fail("has lost the HID %s, which nobody removed", hid->text);
        if (listing.has[i] || *sighting == SEEN)
            *sighting = listing.has[i] ? SEEN : SEEN_TO_GO;
    }
}

enum ebb_status hids_settled(struct world *world, struct ebb_error *error)
{
    uint64_t roots_digest = 0;
    for (int site = ROOT; site < world->plan->site_count; site++) {
        const char *name = world->plan->sites[site].name;
        struct listing listing = look_up(&world->hosts[site], EBB_FIND_ALL);
        int count = NODE_HIDS * world->plan->site_count;
        for (size_t i = 0; i < HIDS; i++) {
            const struct hid *hid = &world->hids->all[i];
            if (listing.has[i] == hid->is_removed)
                return ebb_fail(error, EBB_CONFLICT, "%s %s the HID %s", name,
                                hid->is_removed ? "still has" : "lacks", hid->text);
            count += listing.has[i];
        }
        roots_digest = site == ROOT ? listing.digest : roots_digest;
        if (listing.count != count || listing.unreachable > 0 || listing.digest != roots_digest)
            return ebb_fail(error, EBB_CONFLICT,
                            "%s's directory differs: it lists %d HIDs of %d, %d as unreachable",
                            name, listing.count, count, listing.unreachable);
    }
    return EBB_OK;
}
