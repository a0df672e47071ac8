#include "node/cluster/view.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/json.h"
#include "core/map.h"
#include "core/memory.h"
#include "core/report.h"
#include "fusion/cluster/roster.h"

enum {
    SILENCE_MS = 4000, /* After it a worker is no longer shown. */
    HICCUP_MS = 1000,  /* A shorter failure is not worth an entry in the log. */
};

struct worker {
    uint64_t number;
    char name[EBB_NODE_NAME_SIZE];
    int64_t heard;
    struct ebb_buffer lines; /* Of its last word. */
};

struct partition {
    struct worker *worker; /* That last spoke of it. */
    int64_t heard;
    enum ebb_partition_phase phase;
    int64_t horizon;  /* 0 until it is heard of. */
    int64_t position; /* In this node's log. */
};

struct duty {
    bool has_run, is_logged;
    int64_t failing_since;
    struct ebb_error failure;
};

struct ebb_cluster_view {
    pthread_mutex_t lock;
    char feeder[EBB_NODE_NAME_SIZE];
    struct duty duties[EBB_DUTIES];
    int64_t counts[EBB_CLUSTER_COUNTERS];
    unsigned partition_count;
    struct partition partitions[EBB_MAX_PARTITIONS];
    struct worker workers[EBB_MAX_WORKERS];
};

struct ebb_cluster_view *ebb_cluster_view_new(const char *feeder)
{
    struct ebb_cluster_view *view = ebb_alloc(sizeof *view);
    view->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    strncpy(view->feeder, feeder, sizeof view->feeder - 1);
    return view;
}

void ebb_cluster_view_free(struct ebb_cluster_view **view)
{
    for (size_t i = 0; *view != NULL && i < EBB_MAX_WORKERS; i++)
        ebb_buffer_free(&(*view)->workers[i].lines);
    free(*view);
    *view = NULL;
}

void ebb_cluster_view_note(struct ebb_cluster_view *view, enum ebb_cluster_duty duty,
                           const struct ebb_error *failure)
{
    static const char *const doings[] = {"taking the cluster's results", "feeding the cluster",
                                         "working for the cluster"};
    struct duty *own = &view->duties[duty];
    pthread_mutex_lock(&view->lock);
    if (failure == NULL) {
        if (own->is_logged || !own->has_run)
            ebb_report(EBB_INFO, "%s%s", doings[duty], own->has_run ? " again" : "");
        own->has_run = true;
        own->is_logged = false;
        own->failure.status = EBB_OK;
    } else {
        if (own->failure.status == EBB_OK)
            own->failing_since = ebb_monotonic_time();
        if (!own->is_logged && ebb_monotonic_time() - own->failing_since >= HICCUP_MS) {
            ebb_report(EBB_WARNING, "%s is held up: %s", doings[duty], failure->message);
            own->is_logged = true;
        }
        own->failure = *failure;
    }
    pthread_mutex_unlock(&view->lock);
}

bool ebb_cluster_view_is_well(struct ebb_cluster_view *view, enum ebb_cluster_duty duty)
{
    pthread_mutex_lock(&view->lock);
    bool is_well = view->duties[duty].has_run && view->duties[duty].failure.status == EBB_OK;
    pthread_mutex_unlock(&view->lock);
    return is_well;
}

void ebb_cluster_view_count(struct ebb_cluster_view *view, enum ebb_cluster_counter counter,
                            int64_t more)
{
    pthread_mutex_lock(&view->lock);
    view->counts[counter] += more;
    pthread_mutex_unlock(&view->lock);
}

void ebb_cluster_view_set_partitions(struct ebb_cluster_view *view, unsigned count,
                                     int64_t position)
{
    pthread_mutex_lock(&view->lock);
    view->partition_count = count;
    for (size_t i = 0; i < count; i++) {
        if (view->partitions[i].position < position)
            view->partitions[i].position = position;
    }
    pthread_mutex_unlock(&view->lock);
}

/* A new one takes the place of that which has been silent longest. */
static struct worker *find_worker(struct ebb_cluster_view *view, uint64_t number)
{
    struct worker *oldest = view->workers;
    for (struct worker *worker = view->workers; worker < view->workers + EBB_MAX_WORKERS;
         worker++) {
        if (worker->number == number)
            return worker;
        oldest = worker->heard < oldest->heard ? worker : oldest;
    }
    oldest->number = number;
    return oldest;
}

void ebb_cluster_view_hear(struct ebb_cluster_view *view, struct ebb_text word)
{
    struct ebb_reader in = {word};
    struct ebb_word_head head;
    if (!ebb_get_word_head(&in, &head))
        return;
    pthread_mutex_lock(&view->lock);
    struct worker *worker = find_worker(view, head.worker);
    memcpy(worker->name, head.name, sizeof worker->name);
    worker->heard = head.is_leaving ? 0 : ebb_monotonic_time();
    ebb_buffer_truncate(&worker->lines, 0);
    ebb_buffer_add_text(&worker->lines, in.rest);
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++)
        view->partitions[i].heard =
            view->partitions[i].worker == worker ? 0 : view->partitions[i].heard;
    for (struct ebb_word_line line; ebb_get_word_line(&in, &line);) {
        struct partition *partition = &view->partitions[line.partition];
        *partition = (struct partition){
            worker, worker->heard, line.phase, line.horizon,
            strcmp(line.feeder, view->feeder) == 0 ? line.position : partition->position};
    }
    pthread_mutex_unlock(&view->lock);
}

static bool is_recent(int64_t heard)
{
    return heard != 0 && ebb_monotonic_time() - heard < SILENCE_MS;
}

static int64_t behind(int64_t reached, int64_t goal)
{
    return goal > reached ? goal - reached : 0;
}

struct ebb_cluster_totals ebb_cluster_view_totals(struct ebb_cluster_view *view, int64_t head,
                                                  int64_t now)
{
    struct ebb_cluster_totals totals = {0};
    pthread_mutex_lock(&view->lock);
    for (const struct duty *duty = view->duties; duty < view->duties + EBB_DUTIES; duty++) {
        totals.connected |= duty->has_run;
        totals.failure = totals.failure.status == EBB_OK ? duty->failure : totals.failure;
    }
    totals.connected &= totals.failure.status == EBB_OK;
    for (size_t i = 0; i < EBB_MAX_WORKERS; i++)
        totals.workers += is_recent(view->workers[i].heard);
    totals.partitions = view->partition_count;
    for (size_t i = 0; i < view->partition_count; i++) {
        const struct partition *partition = &view->partitions[i];
        totals.running_partitions +=
            is_recent(partition->heard) && partition->phase == EBB_PARTITION_RUNNING;
        if (view->feeder[0] != '\0' && behind(partition->position, head) > totals.backlog)
            totals.backlog = behind(partition->position, head);
        if (partition->horizon != 0 && behind(partition->horizon, now) > totals.lag)
            totals.lag = behind(partition->horizon, now);
    }
    memcpy(totals.counts, view->counts, sizeof totals.counts);
    pthread_mutex_unlock(&view->lock);
    return totals;
}

static void write_workers(const struct ebb_cluster_view *view, struct ebb_buffer *out)
{
    ebb_json_open(out, "workers", '[');
    for (const struct worker *each = view->workers; each < view->workers + EBB_MAX_WORKERS;
         each++) {
        if (!is_recent(each->heard))
            continue;
        ebb_json_open(out, NULL, '{');
        ebb_json_string(out, "name", each->name);
        ebb_json_open(out, "partitions", '[');
        for (size_t i = 0; i < view->partition_count; i++) {
            if (view->partitions[i].worker == each && is_recent(view->partitions[i].heard))
                ebb_json_integer(out, NULL, (int64_t)i);
        }
        ebb_json_close(out, ']');
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
}

static void write_partitions(const struct ebb_cluster_view *view, int64_t head, int64_t now,
                             struct ebb_buffer *out)
{
    static const char *const phases[] = {"loading", "warming", "replaying", "running"};
    ebb_json_open(out, "partitions", '[');
    for (size_t i = 0; i < view->partition_count; i++) {
        const struct partition *partition = &view->partitions[i];
        bool is_held = is_recent(partition->heard);
        ebb_json_open(out, NULL, '{');
        ebb_json_integer(out, "partition", (int64_t)i);
        ebb_json_string(out, "worker", is_held ? partition->worker->name : NULL);
        ebb_json_string(out, "state", is_held ? phases[partition->phase] : "vacant");
        if (view->feeder[0] != '\0')
            ebb_json_integer(out, "backlog", behind(partition->position, head));
        if (partition->horizon != 0)
            ebb_json_integer(out, "lag_ms", behind(partition->horizon, now));
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
}

/* A feeder's lag is the age of its last promise, in the partition where that is greatest. */
static void write_feeders(const struct ebb_cluster_view *view, int64_t now, struct ebb_buffer *out)
{
    struct ebb_map lags = {0};
    for (const struct worker *each = view->workers; each < view->workers + EBB_MAX_WORKERS;
         each++) {
        struct ebb_reader in = {ebb_buffer_text(&each->lines)};
        for (struct ebb_word_line line; is_recent(each->heard) && ebb_get_word_line(&in, &line);) {
            struct ebb_map_entry *lag = ebb_map_put(&lags, ebb_text_of(line.feeder));
            if (line.clock != 0 && behind(line.clock, now) > lag->number)
                lag->number = behind(line.clock, now);
        }
    }
    ebb_json_open(out, "feeders", '[');
    for (size_t i = 0; i < lags.count; i++) {
        ebb_json_open(out, NULL, '{');
        ebb_json_text(out, "name", lags.entries[i].key);
        ebb_json_integer(out, "lag_ms", lags.entries[i].number);
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
    ebb_map_free(&lags);
}

void ebb_cluster_view_write(struct ebb_cluster_view *view, int64_t head, int64_t now,
                            struct ebb_buffer *out)
{
    pthread_mutex_lock(&view->lock);
    write_workers(view, out);
    write_partitions(view, head, now, out);
    write_feeders(view, now, out);
    pthread_mutex_unlock(&view->lock);
}
