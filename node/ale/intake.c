#include "node/ale/intake.h"

#include "core/event_decode.h"
#include "eventmgr/forwarding.h"
#include "eventmgr/history.h"
#include "fusion/ale/reads.h"

enum { MOST_ROUTE_BYTES = 2 * 1024 * 1024 };

struct link {
    const struct link *next;
    struct ebb_ale_run *run;
};

/* The runs to which an event on one topic is a read, and those to which it is a trigger. */
struct route {
    const struct link *readers;
    const struct link *triggered;
    struct ebb_text brokers; /* That may have brought such a read, as a way. */
};

struct scan {
    const struct ebb_ale_intake *intake;
    struct ebb_map routes;
    struct ebb_arena arena;
    struct ebb_decoder *decoder;
    const struct route *route; /* These two are of the event in hand. */
    struct ebb_ale_read read;
    struct ebb_error *error;
    enum ebb_status status;
};

static void add_link(struct ebb_arena *arena, const struct link **list, struct ebb_ale_run *run)
{
    *list = ebb_arena_copy(arena, &(struct link){*list, run}, sizeof **list);
}

static void forget_routes(struct scan *scan)
{
    ebb_map_free(&scan->routes);
    ebb_arena_free(&scan->arena);
}

/* Valid until the next call. */
static const struct route *route_for(struct scan *scan, struct ebb_text topic)
{
    if (scan->arena.held + scan->routes.keys.held > MOST_ROUTE_BYTES)
        forget_routes(scan);
    struct ebb_map_entry *entry = ebb_map_put(&scan->routes, topic);
    if (entry->pointer != NULL)
        return entry->pointer;
    struct route *route = entry->pointer = ebb_arena_alloc(&scan->arena, sizeof *route);
    for (size_t i = 0; i < scan->intake->run_count; i++) {
        struct ebb_ale_run *run = scan->intake->runs[i];
        if (ebb_ale_run_reads_from(run, topic))
            add_link(&scan->arena, &route->readers, run);
        if (ebb_ale_run_has_trigger_on(run, topic))
            add_link(&scan->arena, &route->triggered, run);
    }
    if (route->readers != NULL)
        route->brokers = ebb_ale_way_of_topic(&scan->intake->site->feeders, topic, &scan->arena);
    return route;
}

static void take_read(void *context, const struct ebb_epc *epc)
{
    struct scan *scan = context;
    scan->read.epc = epc;
    for (const struct link *link = scan->route->readers; link != NULL; link = link->next)
        ebb_ale_run_read(link->run, &scan->read);
}

static enum ebb_status take_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct scan *scan = context;
    if (ebb_ale_find_reads(event, take_read, scan) == 0 && scan->route->triggered == NULL)
        scan->intake->site->totals.unreadable_events++;
    return EBB_OK;
}

/* An event that is both a trigger and a read goes into the cycle that it starts. */
static bool take_record(void *context, const struct ebb_record *record)
{
    struct scan *scan = context;
    struct ebb_ale_site *site = scan->intake->site;
    scan->route = route_for(scan, record->head.topic);
    site->position = record->position - 1;
    for (const struct link *link = scan->route->triggered; link != NULL; link = link->next)
        ebb_ale_run_signal(link->run, record->head.topic, scan->intake->now);
    site->position = record->position;
    if (scan->route->readers == NULL)
        return true;
    struct ebb_text node = ebb_node_of_id(record->head.id);
    scan->read.time = record->head.time;
    scan->read.way = ebb_text_equal(node, site->ale_id) ? scan->route->brokers : node;
    if (scan->decoder == NULL)
        scan->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_event, scan);
    scan->status = ebb_decoder_feed_record(scan->decoder, record, scan->error);
    return scan->status == EBB_OK;
}

static bool concerns_a_run(struct scan *scan, const struct ebb_notice *notice)
{
    for (size_t i = 0; i < notice->topics.count; i++) {
        const struct route *route = route_for(scan, notice->topics.entries[i].key);
        if (route->readers != NULL || route->triggered != NULL)
            return true;
    }
    return false;
}

static enum ebb_status read_span(struct scan *scan, struct ebb_selector *topics, int64_t head)
{
    struct ebb_span span = {scan->intake->site->position, head};
    struct ebb_query query = EBB_QUERY_ALL;
    query.topics = topics;
    while (!ebb_span_is_empty(span) && scan->status == EBB_OK)
        EBB_TRY(ebb_history_scan(scan->intake->db, &query, &span, take_record, scan, scan->error));
    return scan->status;
}

static void end_scan(struct scan *scan, int64_t head)
{
    scan->intake->site->position = head;
    ebb_decoder_free(&scan->decoder);
    forget_routes(scan);
}

enum ebb_status ebb_ale_take_in(const struct ebb_ale_intake *intake,
                                const struct ebb_notice *notice, struct ebb_error *error)
{
    struct scan scan = {.intake = intake, .error = error};
    int64_t head = notice->after + (int64_t)notice->count;
    enum ebb_status status = concerns_a_run(&scan, notice) ? read_span(&scan, NULL, head) : EBB_OK;
    end_scan(&scan, head);
    return status;
}

/* The span may be long, so a selector lets the scan pass over the blocks with no reader's topic. */
enum ebb_status ebb_ale_recall(const struct ebb_ale_intake *intake, int64_t head,
                               struct ebb_error *error)
{
    struct scan scan = {.intake = intake, .error = error};
    struct ebb_buffer filters = {0};
    struct ebb_selector *topics = NULL;
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < intake->run_count; i++) {
        if (ebb_ale_run_is_requested(intake->runs[i]))
            ebb_buffer_add_text(&filters, ebb_ale_run_filters(intake->runs[i]));
    }
    if (filters.length > 0)
        status = ebb_selector_new(EBB_SYNTAX_FILTERS, ebb_buffer_text(&filters), &topics, error);
    if (topics != NULL)
        status = read_span(&scan, topics, head);
    ebb_selector_free(&topics);
    ebb_buffer_free(&filters);
    end_scan(&scan, head);
    return status;
}
