#include "node/sinks/kafka/producers.h"

#include "core/clock.h"

enum { FINISH_PATIENCE_MS = 2000 };

static void join_closers(struct ebb_kafka_producers *producers, int64_t patience)
{
    int64_t deadline = ebb_wall_time() + patience;
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    size_t kept = 0;
    for (size_t i = 0; i < producers->closing; i++) {
        if (pthread_timedjoin_np(producers->closers[i], NULL, &until) != 0)
            producers->closers[kept++] = producers->closers[i];
    }
    producers->closing = kept;
}

enum ebb_status ebb_kafka_producers_open(struct ebb_kafka_producers *producers,
                                         const struct ebb_kafka_producer_setup *setup,
                                         struct ebb_kafka_producer **producer,
                                         struct ebb_error *error)
{
    join_closers(producers, 0);
    if (producers->open + producers->closing == EBB_MAX_PRODUCERS)
        return ebb_fail(error, EBB_TOO_LARGE, "the limit is %d subscriptions to Kafka",
                        EBB_MAX_PRODUCERS);
    EBB_TRY(ebb_kafka_producer_new(setup, producer, error));
    producers->open++;
    return EBB_OK;
}

static void *free_producer(void *producer)
{
    ebb_kafka_producer_free(producer);
    return NULL;
}

void ebb_kafka_producers_close(struct ebb_kafka_producers *producers,
                               struct ebb_kafka_producer **producer)
{
    if (*producer == NULL)
        return;
    ebb_kafka_producer_abandon(*producer);
    producers->open--;
    if (pthread_create(&producers->closers[producers->closing], NULL, free_producer, *producer) ==
        0)
        producers->closing++;
    else
        ebb_kafka_producer_free(*producer);
    *producer = NULL;
}

bool ebb_kafka_producers_finish(struct ebb_kafka_producers *producers)
{
    join_closers(producers, FINISH_PATIENCE_MS);
    return producers->closing == 0;
}
