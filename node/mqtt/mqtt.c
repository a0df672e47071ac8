#include "node/mqtt/mqtt.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "node/mqtt/connection.h"
#include "node/mqtt/sink.h"

struct ebb_mqtt {
    struct ebb_job release; /* Of the brokers that are no longer configured. */
    struct ebb_mqtt_setup setup;
    struct ebb_error unprepared;
    struct ebb_mqtt_intake *intakes[EBB_MAX_BROKERS];
    const struct ebb_broker *sources[EBB_MAX_BROKERS];
    struct ebb_mqtt_sink *sinks[EBB_MAX_BROKERS]; /* Each lasts until the node stops. */
    size_t intake_count, sink_count;
    struct ebb_arena targets;
};

static enum ebb_status release(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct ebb_mqtt_setup *setup = &((struct ebb_mqtt *)job)->setup;
    return ebb_mqtt_sessions_release_others(db, ebb_writer_pipeline(setup->writer),
                                            &setup->settings->brokers, error);
}

static void released(struct ebb_job *job)
{
    if (job->status != EBB_OK)
        ebb_report(EBB_WARNING, "until the next start, rules may wait for a former broker: %s",
                   job->error.message);
}

enum ebb_status ebb_mqtt_start(const struct ebb_mqtt_setup *setup, struct ebb_mqtt **mqtt,
                               struct ebb_error *error)
{
    const struct ebb_brokers *brokers = &setup->settings->brokers;
    struct ebb_mqtt *made = *mqtt = ebb_alloc(sizeof *made);
    *made = (struct ebb_mqtt){{release, released}, *setup};
    if (ebb_mqtt_prepare(&made->unprepared) != EBB_OK && brokers->count > 0) {
        *error = made->unprepared;
        return error->status;
    }
    ebb_writer_submit(setup->writer, &made->release, EBB_WRITE_PROGRESS);
    for (size_t i = 0; i < brokers->count; i++) {
        struct ebb_mqtt_intake_setup reading = {brokers->all[i], setup->settings, setup->writer,
                                                setup->timekeeper};
        if (reading.broker->filters.length == 0)
            continue;
        made->sources[made->intake_count] = reading.broker;
        EBB_TRY(ebb_mqtt_intake_start(&reading, &made->intakes[made->intake_count++], error));
    }
    return EBB_OK;
}

void ebb_mqtt_stop(struct ebb_mqtt *mqtt)
{
    for (size_t i = 0; mqtt != NULL && i < mqtt->intake_count; i++)
        ebb_mqtt_intake_stop(mqtt->intakes[i]);
    for (size_t i = 0; mqtt != NULL && i < mqtt->sink_count; i++)
        ebb_mqtt_sink_stop(mqtt->sinks[i]);
}

bool ebb_mqtt_free(struct ebb_mqtt **mqtt)
{
    struct ebb_mqtt *ending = *mqtt;
    bool ended = true;
    for (size_t i = 0; ending != NULL && i < ending->intake_count; i++)
        ended = ended && ebb_mqtt_intake_free(&ending->intakes[i]);
    for (size_t i = 0; ending != NULL && i < ending->sink_count; i++)
        ended = ended && ebb_mqtt_sink_free(&ending->sinks[i]);
    if (ending != NULL && ended) {
        ebb_arena_free(&ending->targets);
        free(ending);
        *mqtt = NULL;
    }
    return ended;
}

/* One that is configured may have a client certificate, and has no `outbound`. */
static bool is_same_login(const struct ebb_broker *a, const struct ebb_broker *b)
{
    return ebb_is_same_broker(&a->url, &b->url) && a->outbound == b->outbound &&
           ebb_text_is(ebb_text_of(a->url.user), b->url.user) &&
           ebb_text_is(ebb_text_of(a->url.password), b->url.password);
}

/* A configured broker lends its certificates, and its credentials to a URL that has none. */
static struct ebb_broker with_configuration(const struct ebb_mqtt_setup *setup,
                                            const struct ebb_broker_url *url, bool may_borrow)
{
    const struct ebb_brokers *brokers = &setup->settings->brokers;
    for (size_t i = 0; may_borrow && i < brokers->count; i++) {
        struct ebb_broker broker = *brokers->all[i];
        if (!ebb_is_same_broker(&broker.url, url))
            continue;
        broker.url = url->user != NULL ? *url : broker.url;
        return broker;
    }
    return (struct ebb_broker){.url = *url, .outbound = setup->outbound};
}

static enum ebb_status find_sink(struct ebb_mqtt *mqtt, struct ebb_text target,
                                 const struct ebb_broker_url *url, bool may_borrow,
                                 struct ebb_mqtt_sink **sink, struct ebb_error *error)
{
    const struct ebb_settings *settings = mqtt->setup.settings;
    struct ebb_broker broker = with_configuration(&mqtt->setup, url, may_borrow);
    struct ebb_broker_url lasting;
    for (size_t i = 0; i < mqtt->sink_count; i++) {
        if (is_same_login(ebb_mqtt_sink_broker(*sink = mqtt->sinks[i]), &broker))
            return EBB_OK;
    }
    if (mqtt->sink_count == EBB_MAX_BROKERS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "since its start the node has delivered to %d brokers, which is the limit",
                        EBB_MAX_BROKERS);
    EBB_TRY(ebb_broker_url_parse(target, &mqtt->targets, &lasting, error));
    broker = with_configuration(&mqtt->setup, &lasting, may_borrow);
    if (ebb_mqtt_sink_start(&broker, &settings->delivery_timeout, mqtt->setup.finished, sink,
                            error) != EBB_OK) {
        ebb_mqtt_sink_free(sink);
        return error->status;
    }
    mqtt->sinks[mqtt->sink_count++] = *sink;
    return EBB_OK;
}

struct ebb_transport *ebb_mqtt_transport(struct ebb_mqtt *mqtt,
                                         const struct ebb_subscription *subscription,
                                         bool may_borrow)
{
    struct ebb_text target = subscription->target;
    struct ebb_arena arena = {0};
    struct ebb_broker_url url = {0};
    struct ebb_mqtt_sink *sink = NULL;
    struct ebb_error error = mqtt->unprepared;
    bool usable = error.status == EBB_OK &&
                  ebb_broker_url_parse(target, &arena, &url, &error) == EBB_OK &&
                  find_sink(mqtt, target, &url, may_borrow, &sink, &error) == EBB_OK;
    struct ebb_transport *transport =
        ebb_mqtt_transport_new(usable ? sink : NULL, url.path, error.message);
    ebb_arena_free(&arena);
    return transport;
}

const struct ebb_broker *ebb_mqtt_source(struct ebb_mqtt *mqtt, size_t index,
                                         struct ebb_mqtt_intake_status *status)
{
    if (index >= mqtt->intake_count)
        return NULL;
    *status = ebb_mqtt_intake_status(mqtt->intakes[index]);
    return mqtt->sources[index];
}
