/* The event model. An event is a view: it owns none of the memory that it points to. */
#ifndef EBB_CORE_EVENT_H
#define EBB_CORE_EVENT_H

#include "core/arena.h"
#include "core/buffer.h"
#include "core/timestamp.h"

/* A value keeps the text that it came with; its kind only says how JSON writes that text. */
enum ebb_kind {
    EBB_STRING,
    EBB_NUMBER, /* The text is a JSON number. */
    EBB_JSON,   /* The text is true, false, null, an array or {}. */
};

/* A publisher's id that starts so is known for as long as its event is kept. */
#define EBB_LASTING_ID "file:"

struct ebb_part {
    struct ebb_text key;
    struct ebb_text value;
    enum ebb_kind kind;
};

/* These values are stored. */
enum ebb_flag {
    EBB_LATE = 1,
    EBB_FUTURE = 2,
    EBB_INCOMPLETE = 4,
    EBB_OUT_OF_RANGE = 8,
    EBB_UNSYNCED = 32, /* It was stamped by a clock that was plainly wrong. */

    /* These are neither shown nor sent to another node. */
    EBB_LOCAL = 16,       /* Not to be forwarded. */
    EBB_PROVISIONAL = 64, /* It was stamped before the clock was set, and is corrected with it. */
    EBB_FORWARDED = 128,  /* It came from another node. */
    EBB_ACTED = 256,      /* A call or a flow made it, so the engine cannot derive it again. */

    /* It is sent but not shown: a cluster made it, or has been fed it by a node below. */
    EBB_CLUSTERED = 512,
};

enum {
    EBB_SHOWN_FLAGS = EBB_LATE | EBB_FUTURE | EBB_INCOMPLETE | EBB_OUT_OF_RANGE | EBB_UNSYNCED,
    EBB_MADE_OUTSIDE = EBB_FORWARDED | EBB_ACTED | EBB_CLUSTERED, /* Of this node's engine. */
};

/* Takes the lowest shown flag off `*flags` and gives its name, or NULL if there is none. */
const char *ebb_flags_take(unsigned *flags);

/* The shown flag with this name, or 0. */
unsigned ebb_flag_named(struct ebb_text name);

/* Appends the names of the shown flags that are set, with `separator` between them. */
void ebb_flags_join(struct ebb_buffer *out, unsigned flags, const char *separator);

struct ebb_event {
    struct ebb_text id; /* The publisher's own until the event is stored, then its identity. */
    struct ebb_text topic;
    struct ebb_text source;
    struct ebb_text device;
    struct ebb_text class_name;
    struct ebb_text rule;
    int64_t time; /* Each of the three is EBB_NO_TIME until it is known. */
    int64_t end;
    int64_t stored;
    unsigned flags;
    const struct ebb_part *parts; /* In the order given. A key may repeat, as Hydra allows. */
    size_t part_count;
    const struct ebb_text *causes;
    size_t cause_count;
    uint64_t causes_omitted; /* How many more there were than `causes` lists. */
};

#define EBB_EMPTY_EVENT                                                                            \
    ((struct ebb_event){.time = EBB_NO_TIME, .end = EBB_NO_TIME, .stored = EBB_NO_TIME})

static inline bool ebb_part_is_null(const struct ebb_part *part)
{
    return part->kind == EBB_JSON && ebb_text_is(part->value, "null");
}

/* The first part with this key, or NULL. */
const struct ebb_part *ebb_event_part(const struct ebb_event *event, struct ebb_text key);

/* What counts towards EBB_MAX_EVENT_BYTES. */
size_t ebb_event_size(const struct ebb_event *event);

/* Fills in what follows from the event itself: `source` from the part DeviceID, and each of
 * `time` and `end` from the other. Then checks the topic, the limits and the order of the times.
 * The decoder has already checked that the text is clean. */
enum ebb_status ebb_event_complete(struct ebb_event *event, struct ebb_error *error);

/* Points the event to copies in `arena` of all that it points to. */
void ebb_event_keep(struct ebb_arena *arena, struct ebb_event *event);

/* A copy that lives in `arena`. */
struct ebb_event ebb_event_copy(struct ebb_arena *arena, const struct ebb_event *event);

/* Orders identities like strcmp, but runs of digits by their value: "n.9" is before "n.10". */
int ebb_id_compare(struct ebb_text a, struct ebb_text b);

#endif
