/* A site's devices publish their readings in order, and repeat each until it is acknowledged. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/world.h"

struct publication {
    struct host_job head;
    struct ebb_batch batch;
    size_t first, end; /* Among the plan's readings. */
};

void devices_start(struct world *world)
{
    for (size_t i = 0; i < world->plan->reading_count; i++) {
        const struct reading *reading = &world->plan->readings[i];
        schedule(&world->hosts[reading->site], MS(reading->time), false, devices_publish, NULL);
    }
}

static void add_reading(struct ebb_batch *batch, const struct plan *plan, size_t index)
{
    const struct reading *reading = &plan->readings[index];
    char number[24], subject[24];
    char *padding = memset(ebb_alloc(reading->padding + 1), '.', reading->padding);
    struct ebb_error error;
    snprintf(number, sizeof number, "%zu", index);
    snprintf(subject, sizeof subject, "%d", reading->subject);
    const struct ebb_part parts[] = {{EBB_TEXT("number"), ebb_text_of(number), EBB_NUMBER},
                                     {EBB_TEXT("subject"), ebb_text_of(subject), EBB_NUMBER},
                                     {EBB_TEXT("padding"), ebb_text_of(padding), EBB_STRING}};
    struct ebb_event event = EBB_EMPTY_EVENT;
    event.id = ebb_text_of(number);
    event.topic = ebb_text_of(reading->topic);
    event.time = plan->sites[reading->site].stamps ? EBB_NO_TIME : EPOCH + reading->time;
    event.parts = parts;
    event.part_count = EBB_COUNT(parts);
    must(ebb_batch_add(batch, &event, &error), &error);
    free(padding);
}

static enum ebb_status store(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db, (void)error;
    struct publication *publication = (struct publication *)job;
    struct ebb_receipt receipt;
    ebb_pipeline_publish(ebb_writer_pipeline(publication->head.host->writer), &publication->batch,
                         job->submitted, &receipt);
    return EBB_OK;
}

static void take_acknowledgement(const struct publication *publication)
{
    struct host *host = publication->head.host;
    must(publication->head.job.status, &publication->head.job.error);
    for (size_t i = publication->first; i < publication->end; i++) {
        if (host->world->plan->readings[i].site == host->index &&
            !ledger_has_reading(host->world, i))
            fail("acknowledged reading %zu, which it has not stored", i);
    }
    host->next_reading = publication->end;
    host->is_publishing = false;
    devices_publish(host, NULL);
}

static void stored(struct ebb_job *job)
{
    struct publication *publication = (struct publication *)job;
    if (publication->head.host->is_up)
        take_acknowledgement(publication);
    ebb_batch_free(&publication->batch);
    free(publication);
}

void devices_publish(struct host *host, void *unused)
{
    (void)unused;
    const struct plan *plan = host->world->plan;
    struct publication publication = {{{.run = store, .done = stored}, host},
                                      .first = host->next_reading};
    if (!host->is_up || host->is_publishing)
        return;
    size_t i = publication.first;
    for (; i < plan->reading_count && plan->readings[i].time <= world_ms(host->world); i++) {
        if (plan->readings[i].site == host->index)
            add_reading(&publication.batch, plan, i);
    }
    publication.end = i;
    host->is_publishing = publication.batch.count > 0;
    if (host->is_publishing)
        host_submit(memcpy(ebb_alloc(sizeof publication), &publication, sizeof publication),
                    EBB_WRITE_EVENTS);
}
