/* A thread that talks to a broker, and how it is ended. */
#ifndef EBB_NODE_MQTT_WORKER_H
#define EBB_NODE_MQTT_WORKER_H

#include <pthread.h>

#include "core/error.h"
#include "core/text.h"

/* The lock also guards what its owner shares with the thread. */
struct ebb_mqtt_worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int stop; /* Readable from the stop on. */
    bool stopping, running;
};

enum ebb_status ebb_mqtt_worker_start(struct ebb_mqtt_worker *worker, void *(*run)(void *),
                                      void *context, struct ebb_error *error);

/* Once this returns, the thread must touch nothing of the node's but to finish a job in hand. */
void ebb_mqtt_worker_stop(struct ebb_mqtt_worker *worker);

/* False if the thread is stuck in the system's wait for a name or a connection. Whatever it uses
 * must then be left for the end of the process. */
bool ebb_mqtt_worker_join(struct ebb_mqtt_worker *worker);

/* For the thread. Returns false, at once, if it is to stop. */
bool ebb_mqtt_worker_rest(const struct ebb_mqtt_worker *worker, int64_t duration);

#endif
