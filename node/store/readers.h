/* Threads that run queries on read-only connections, so that no query holds up the event loop or
 * an acknowledgement. */
#ifndef EBB_NODE_STORE_READERS_H
#define EBB_NODE_STORE_READERS_H

#include "node/store/job.h"

enum { EBB_READER_THREADS = 2 };

struct ebb_readers;

/* Jobs that have run go to `finished`. */
enum ebb_status ebb_readers_start(const char *path, struct ebb_queue *finished,
                                  struct ebb_readers **readers, struct ebb_error *error);

/* Runs what is queued, then ends the threads. */
void ebb_readers_stop(struct ebb_readers **readers);

/* The job always comes back: with EBB_BUSY, unrun, if the queue is full. */
void ebb_readers_submit(struct ebb_readers *readers, struct ebb_job *job);

#endif
