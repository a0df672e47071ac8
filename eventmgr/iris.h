/* The table `iris`, which numbers the classes and devices that an ontology gives events. As text
 * they would lengthen a usual row by a quarter.
 *
 *   (1) A row of the log has each of the two either as text or as a number in its column `iris`,
 *       the class in the low bits. 0 stands for none.
 *   (2) A number never changes, and is never used again.
 *   (3) Only an ontology's IRIs are numbered, so publishers cannot fill the table.
 *
 * The caller owns the transaction. */
#ifndef EBB_EVENTMGR_IRIS_H
#define EBB_EVENTMGR_IRIS_H

#include "core/db.h"
#include "core/event.h"
#include "core/map.h"

enum { EBB_CLASS_BITS = 20 }; /* It is stored. A class whose number is too high stays text. */

static inline int64_t ebb_iris_class(int64_t numbers)
{
    return numbers & ((1 << EBB_CLASS_BITS) - 1);
}

static inline int64_t ebb_iris_device(int64_t numbers)
{
    return numbers >> EBB_CLASS_BITS;
}

/* Gives an ontology's own IRI for a name, or empty text. That text keeps its address for as long as
 * the vocabulary is in use. */
typedef struct ebb_text ebb_iri_fn(const void *ontology, struct ebb_text name);

/* With a NULL ontology, nothing is numbered. */
struct ebb_vocabulary {
    const void *ontology;
    ebb_iri_fn *find_class, *find_device;
};

/* For the writer. */
struct ebb_iris;

struct ebb_iris *ebb_iris_new(struct ebb_db *db, struct ebb_vocabulary vocabulary);
void ebb_iris_free(struct ebb_iris **iris);

/* Asks the processor to start loading what storing the event will need. */
void ebb_iris_prefetch(const struct ebb_iris *iris, const struct ebb_event *event);

/* Gives the column `iris` for the event, adding to the table if need be. */
enum ebb_status ebb_iris_number(struct ebb_iris *iris, const struct ebb_event *event,
                                int64_t *numbers, struct ebb_error *error);

void ebb_iris_rolled_back(struct ebb_iris *iris);

/* The IRIs that one query has met. A zeroed one is empty and ready. */
struct ebb_iri_texts {
    struct ebb_map by_number;
    struct ebb_arena arena;
};

/* The IRI with this number, or for 0 the text in `column`. It is empty if a salvage has lost it. A
 * failure to read it becomes that of `rows`. */
struct ebb_text ebb_iri_texts_read(struct ebb_iri_texts *texts, struct ebb_rows *rows, int column,
                                   int64_t number);
void ebb_iri_texts_free(struct ebb_iri_texts *texts);

#endif
