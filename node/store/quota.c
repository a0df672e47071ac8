#include "node/store/quota.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "core/size.h"
#include "core/url.h"
#include "eventmgr/holds.h"
#include "eventmgr/subscriptions.h"

enum {
    WARNING_PERCENT = 80,
    REARM_PERCENT = 75,
    FUTILE_REST_FACTOR = 10, /* A search that frees nothing gets a tenth of the time at most. */
};

struct ebb_quota {
    struct ebb_db *db;
    struct ebb_pipeline *pipeline;
    const struct ebb_settings *settings;
    struct ebb_retention *retention;
    int64_t limit;
    struct ebb_space space;
    int64_t next_search;
    bool warned;
    struct ebb_buffer holder; /* In words. */
};

/* A reload may have changed them. */
static struct ebb_retention_limits read_limits(struct ebb_quota *quota)
{
    const struct ebb_settings *settings = quota->settings;
    quota->limit = settings->quota;
    return (struct ebb_retention_limits){settings->retention_bytes, settings->retention_age,
                                         settings->id_window, quota->limit};
}

struct ebb_quota *ebb_quota_new(struct ebb_db *db, struct ebb_pipeline *pipeline,
                                const struct ebb_settings *settings)
{
    struct ebb_quota *quota = ebb_alloc(sizeof *quota);
    quota->db = db;
    quota->pipeline = pipeline;
    quota->settings = settings;
    quota->retention = ebb_retention_new(db, read_limits(quota));
    return quota;
}

void ebb_quota_free(struct ebb_quota **quota)
{
    if (*quota == NULL)
        return;
    ebb_retention_free(&(*quota)->retention);
    ebb_buffer_free(&(*quota)->holder);
    free(*quota);
    *quota = NULL;
}

static int64_t percent_used(const struct ebb_quota *quota)
{
    return quota->space.used_bytes * 100 / quota->limit;
}

static enum ebb_status name_subscription(void *context, const struct ebb_subscription *subscription,
                                         struct ebb_error *error)
{
    (void)error;
    ebb_buffer_printf(context, "subscription %" PRId64 " (%.*s to ", subscription->id,
                      (int)subscription->topic.length, subscription->topic.bytes);
    ebb_url_redact_query(context, subscription->target);
    ebb_buffer_add_char(context, ')');
    return EBB_OK;
}

/* Unfinished calls take space of their own, which retention cannot free. */
static enum ebb_status name_longest_queue(struct ebb_quota *quota, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        quota->db,
        "SELECT waiting, service FROM call_queues WHERE waiting > ? ORDER BY waiting DESC", "i",
        quota->space.held_events);
    if (ebb_rows_next(&rows))
        ebb_buffer_printf(&quota->holder, ", and %" PRId64 " calls that wait for the service %s",
                          ebb_rows_integer(&rows, 0), ebb_rows_text(&rows, 1).bytes);
    return ebb_rows_close(&rows, error);
}

static enum ebb_status name_holder(struct ebb_quota *quota, struct ebb_error *error)
{
    ebb_buffer_truncate(&quota->holder, 0);
    if (quota->space.holder > 0)
        return ebb_subscriptions_get(quota->db, quota->space.holder, name_subscription,
                                     &quota->holder, error);
    ebb_buffer_add_string(&quota->holder, quota->space.holder == EBB_HELD_FOR_PARENT
                                              ? "the backlog for the parent node"
                                          : quota->space.holder == EBB_HELD_FOR_CLUSTER
                                              ? "the backlog for the cluster's workers"
                                              : "what retention-size keeps, with the rules' state");
    return EBB_OK;
}

static void warn(struct ebb_quota *quota)
{
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = {{"percent", percent_used(quota)},
                   {"used_bytes", quota->space.used_bytes},
                   {"quota_bytes", quota->limit},
                   {"subscription", quota->space.holder > 0 ? quota->space.holder : 0},
                   {"held_events", quota->space.held_events}};
    char digits[EBB_COUNT(numbers)][24];
    struct ebb_part parts[EBB_COUNT(numbers) + 1] = {
        {EBB_TEXT("holder"), ebb_buffer_text(&quota->holder), EBB_STRING}};
    for (size_t i = 0; i < EBB_COUNT(numbers); i++) {
        snprintf(digits[i], sizeof digits[i], "%" PRId64, numbers[i].value);
        parts[i + 1] =
            (struct ebb_part){ebb_text_of(numbers[i].key), ebb_text_of(digits[i]), EBB_NUMBER};
    }
    ebb_pipeline_announce(quota->pipeline, "$node/quota", parts, EBB_COUNT(parts));
    ebb_report(EBB_WARNING, "the database is at %" PRId64 "%% of its quota, held by %s",
               percent_used(quota), quota->holder.bytes);
    quota->warned = true;
}

static enum ebb_status run_retention(struct ebb_quota *quota, int64_t now, bool thorough,
                                     struct ebb_error *error)
{
    now -= ebb_pipeline_unproven_time(quota->pipeline);
    for (int attempt = 0; attempt == 0 || (attempt == 1 && quota->space.wants_checkpoint);
         attempt++) {
        if (attempt > 0)
            ebb_pipeline_checkpoint(quota->pipeline);
        EBB_TRY(ebb_pipeline_status(quota->pipeline, error));
        EBB_TRY(ebb_retention_run(quota->retention, now, ebb_pipeline_needed_after(quota->pipeline),
                                  thorough, &quota->space, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_quota_make_room(struct ebb_quota *quota, int64_t now, bool routine,
                                    struct ebb_error *error)
{
    int64_t start = ebb_monotonic_time();
    ebb_retention_limit(quota->retention, read_limits(quota));
    if (!routine) {
        EBB_TRY(run_retention(quota, now, false, error));
        if (percent_used(quota) < WARNING_PERCENT || start < quota->next_search)
            return EBB_OK;
    }
    /* Publishers wait for the space rather than be refused while some can still be freed. */
    do
        EBB_TRY(run_retention(quota, now, true, error));
    while (quota->space.has_more_to_do && percent_used(quota) >= 100);

    if (percent_used(quota) < REARM_PERCENT)
        quota->warned = false;
    if (percent_used(quota) < WARNING_PERCENT || quota->space.has_more_to_do)
        return EBB_OK;
    quota->next_search = start + (ebb_monotonic_time() - start) * FUTILE_REST_FACTOR;
    EBB_TRY(name_holder(quota, error));
    EBB_TRY(name_longest_queue(quota, error));
    if (!quota->warned)
        warn(quota);
    return EBB_OK;
}

size_t ebb_quota_room(const struct ebb_quota *quota)
{
    int64_t room = quota->limit - quota->space.used_bytes;
    return room > 0 ? (size_t)room : 0;
}

enum ebb_status ebb_quota_check(const struct ebb_quota *quota, struct ebb_error *error)
{
    char limit[EBB_SIZE_TEXT];
    if (quota->space.used_bytes >= quota->limit)
        return ebb_fail(error, EBB_FULL,
                        "the database is at its quota of %s, held by %s; publishing resumes once "
                        "there is room",
                        ebb_size_format(quota->limit, limit),
                        ebb_buffer_text(&quota->holder).bytes);
    return EBB_OK;
}

const struct ebb_space *ebb_quota_space(const struct ebb_quota *quota)
{
    return &quota->space;
}
