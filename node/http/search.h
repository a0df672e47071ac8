/* The stored events that a request's parameters select. Every route that reads history by a query
 * goes through here, so that they all mean the same by it. */
#ifndef EBB_NODE_HTTP_SEARCH_H
#define EBB_NODE_HTTP_SEARCH_H

#include "eventmgr/history.h"
#include "node/http/exchange.h"

#define EBB_SEARCH_PARAMETERS "topic source class since until where text after before last local"

/* A zeroed search can be closed. An open one must not move. */
struct ebb_search {
    struct ebb_query query;
    struct ebb_span span; /* What is left to read. */

    /* Private. */
    struct ebb_recall *recall;
    struct ebb_text after, before; /* Ids, until they are located. */
    struct ebb_span back;          /* What is left to search for the start of the last events. */
    int64_t last;
    struct ebb_text text;
    struct ebb_buffer text_as_json;
    struct ebb_condition *where;
    struct ebb_decoder *decoder;
    bool where_holds;
};

/* On the loop. It covers what is stored now. Close it whatever the result. */
enum ebb_status ebb_search_open(struct ebb_search *search, struct ebb_exchange *exchange,
                                struct ebb_db *db, struct ebb_error *error);
void ebb_search_close(struct ebb_search *search);

/* One turn on a reader: passes on the next events in log order, until `visit` returns false or
 * other queries should have their turn. If it fails for want of the archive (see recall.h), the
 * next turn goes on where it stopped. */
enum ebb_status ebb_search_read(struct ebb_search *search, struct ebb_db *db, ebb_record_fn *visit,
                                void *context, struct ebb_error *error);

static inline bool ebb_search_is_over(const struct ebb_search *search)
{
    return ebb_span_is_empty(search->span);
}

#endif
