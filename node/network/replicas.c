/* Keeps the store and the pages in step: this node's HIDs go out as pages, and other nodes' pages
 * are saved and go into the directory. */
#include "node/network/network_state.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "core/report.h"

enum {
    RETRY_MS = 1000,
    BYTES_PER_JOB = 8 * 1024 * 1024,
    REST_MS_PER_NODE = 3, /* Any change to the list of nodes has all of it compared. */
};

_Static_assert(EBB_PAGES == EBB_PAGE_DIRECTORY + EBB_DIRECTORY_PAGES, "each has a number");

enum ebb_status ebb_replicas_restore(struct ebb_network *network, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(network->setup.db, "SELECT sealed, seen FROM overlay_pages", "");
    while (ebb_rows_next(&rows))
        ebb_overlay_restore(network->overlay, ebb_rows_blob(&rows, 0), ebb_rows_integer(&rows, 1));
    return ebb_rows_close(&rows, error);
}

static enum ebb_status publish_page(struct ebb_network *network, unsigned page,
                                    struct ebb_error *error)
{
    struct ebb_buffer body = {0};
    size_t omitted = 0;
    enum ebb_status status =
        ebb_directory_export_page(network->setup.db, page, &body, &omitted, error);
    if (status == EBB_OK)
        ebb_overlay_publish(network->overlay, EBB_PAGE_DIRECTORY + page, ebb_buffer_text(&body));
    if (omitted > 0)
        ebb_report(EBB_WARNING, "other nodes are not told of %zu HIDs, whose page is full",
                   omitted);
    ebb_buffer_free(&body);
    return status;
}

static enum ebb_status publish_changes(struct ebb_network *network, struct ebb_error *error)
{
    int64_t stamps[EBB_DIRECTORY_PAGES];
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    EBB_TRY(ebb_directory_page_stamps(network->setup.db, stamps, error));
    for (unsigned page = 0; page < EBB_DIRECTORY_PAGES; page++) {
        if (stamps[page] != network->replicas.stamps[page] ||
            ebb_atlas_is_outdone(atlas, EBB_PAGE_DIRECTORY + page))
            EBB_TRY(publish_page(network, page, error));
        network->replicas.stamps[page] = stamps[page];
    }
    return EBB_OK;
}

struct copy {
    struct ebb_text author;
    unsigned number;
    int64_t seen;
    struct ebb_text sealed, body;
    struct copy *next;
};

struct saving {
    struct ebb_network_job head;
    struct ebb_arena arena;
    struct ebb_directory_node *nodes; /* NULL if they are as they were. */
    size_t node_count;
    bool members_changed;
    struct copy *pages;
};

static enum ebb_status forget_strangers(const struct saving *saving, struct ebb_db *db,
                                        struct ebb_error *error)
{
    struct ebb_map members = {0};
    for (size_t i = 0; i < saving->node_count; i++)
        ebb_map_put(&members, saving->nodes[i].key);
    struct ebb_rows rows = ebb_db_query(db, "SELECT DISTINCT author FROM overlay_pages", "");
    while (ebb_rows_next(&rows))
        ebb_map_put(&members, ebb_rows_blob(&rows, 0));
    enum ebb_status status = ebb_rows_close(&rows, error);
    for (size_t i = saving->node_count; i < members.count && status == EBB_OK; i++)
        status = ebb_db_run(db, error, "DELETE FROM overlay_pages WHERE author = ?", "b",
                            members.entries[i].key);
    ebb_map_free(&members);
    return status;
}

static enum ebb_status save(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct saving *saving = (struct saving *)job;
    const struct ebb_network_setup *setup = &saving->head.network->setup;
    struct ebb_directory directory = setup->directory(setup->context, db);
    if (saving->nodes != NULL)
        EBB_TRY(ebb_directory_set_nodes(&directory, saving->nodes, saving->node_count, error));
    if (saving->nodes != NULL && saving->members_changed)
        EBB_TRY(forget_strangers(saving, db, error));
    for (const struct copy *page = saving->pages; page != NULL; page = page->next) {
        EBB_TRY(ebb_db_run(db, error, "REPLACE INTO overlay_pages VALUES (?, ?, ?, ?)", "biib",
                           page->author, (int64_t)page->number, page->seen, page->sealed));
        if (page->number < EBB_PAGE_DIRECTORY)
            continue;
        enum ebb_status status = ebb_directory_import_page(
            &directory, page->author, page->number - EBB_PAGE_DIRECTORY, page->body, error);
        if (status == EBB_INVALID)
            ebb_report(EBB_WARNING, "passed over a page of another node's HIDs: %s",
                       error->message);
        else
            EBB_TRY(status);
    }
    return EBB_OK;
}

static void saved(struct ebb_job *job)
{
    struct saving *saving = (struct saving *)job;
    struct ebb_network *network = saving->head.network;
    network->replicas.saving = false;
    if (job->status != EBB_OK) {
        network->replicas.failed = true;
        network->replicas.next_save = ebb_network_now(network) + RETRY_MS;
    } else if (!network->stopping) {
        network->setup.on_directory_changed(network->setup.context);
    }
    ebb_arena_free(&saving->arena);
    free(saving);
}

/* Returns whether it has copied all that are unsaved. */
static bool copy_pages(struct saving *saving, struct ebb_peer *member, bool all)
{
    if (!member->has_unsaved && !all)
        return true;
    struct ebb_text author = ebb_arena_text(&saving->arena, ebb_key_text(&member->key));
    bool whole = true;
    for (unsigned number = 0; number < EBB_PAGES; number++) {
        struct ebb_page *page = member->pages[number];
        if (page == NULL || number == EBB_PAGE_LINKS || !(page->unsaved || all))
            continue;
        page->unsaved = saving->arena.held > BYTES_PER_JOB;
        whole = whole && !page->unsaved;
        if (page->unsaved)
            continue;
        struct ebb_text sealed = ebb_arena_text(&saving->arena, ebb_buffer_text(&page->sealed));
        struct ebb_text body = {sealed.bytes + (page->body.bytes - page->sealed.bytes),
                                page->body.length};
        struct copy copy = {author, number, member->seen, sealed, body, saving->pages};
        saving->pages = ebb_arena_copy(&saving->arena, &copy, sizeof copy);
    }
    member->has_unsaved = !whole;
    return whole;
}

static void copy_nodes(struct saving *saving, const struct ebb_atlas *atlas)
{
    struct ebb_arena *arena = &saving->arena;
    saving->nodes = ebb_arena_alloc(arena, ebb_atlas_count(atlas) * sizeof *saving->nodes);
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        const struct ebb_peer *member = ebb_atlas_member(atlas, i);
        saving->nodes[saving->node_count++] = (struct ebb_directory_node){
            ebb_arena_text(arena, ebb_key_text(&member->key)),
            ebb_arena_text(arena, ebb_text_of(member->name)).bytes,
            ebb_arena_text(arena, ebb_text_of(member->card.http_address)).bytes,
            member->next_hop != NULL};
    }
}

/* Most news is of links that change nobody's reach, and then there is nothing to write. */
static bool note_reach(const struct ebb_atlas *atlas, bool *any_unsaved)
{
    bool changed = false;
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        struct ebb_peer *member = ebb_atlas_member(atlas, i);
        changed |= member->was_reachable != (member->next_hop != NULL);
        member->was_reachable = member->next_hop != NULL;
        *any_unsaved |= member->has_unsaved;
    }
    return changed;
}

static void save_changes(struct ebb_network *network)
{
    struct ebb_replicas *replicas = &network->replicas;
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    if (!replicas->failed && replicas->routing == ebb_atlas_route(atlas) &&
        replicas->fingerprint == ebb_atlas_fingerprint(atlas))
        return;
    bool any_unsaved = false, whole = true;
    bool reach_changed = note_reach(atlas, &any_unsaved);
    bool members_changed = replicas->failed || replicas->membership != ebb_atlas_settle(atlas);
    replicas->membership = ebb_atlas_settle(atlas);
    replicas->routing = ebb_atlas_route(atlas);
    replicas->fingerprint = ebb_atlas_fingerprint(atlas);
    if (!reach_changed && !members_changed && !any_unsaved)
        return;
    struct saving *saving = ebb_network_job_new(network, sizeof *saving, save, saved);
    saving->members_changed = members_changed;
    if (reach_changed || members_changed)
        copy_nodes(saving, atlas);
    replicas->next_save = ebb_network_now(network) + REST_MS_PER_NODE * (int64_t)saving->node_count;
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++)
        whole &= copy_pages(saving, ebb_atlas_member(atlas, i), replicas->failed);
    if (!whole)
        replicas->routing = 0;
    replicas->failed = false;
    replicas->saving = true;
    saving->head.job.bytes = saving->arena.held;
    ebb_network_submit(saving, EBB_WRITE_PROGRESS); /* What a power cut loses is fetched again. */
}

void ebb_replicas_tick(struct ebb_network *network)
{
    struct ebb_replicas *replicas = &network->replicas;
    struct ebb_error error;
    bool was_unreadable = replicas->unreadable;
    replicas->unreadable = publish_changes(network, &error) != EBB_OK;
    if (replicas->unreadable && !was_unreadable)
        ebb_report(EBB_WARNING, "cannot read the node's HIDs for the others: %s", error.message);
    if (!replicas->saving && ebb_network_now(network) >= replicas->next_save)
        save_changes(network);
}
