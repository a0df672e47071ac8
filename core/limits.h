/* The limits of the event model, which every ingress shares. */
#ifndef EBB_CORE_LIMITS_H
#define EBB_CORE_LIMITS_H

enum {
    EBB_MAX_REQUEST_BYTES = 16 * 1024 * 1024, /* The default of a setting. */
    EBB_MAX_EVENT_BYTES = 1024 * 1024,        /* The sum of its fields, keys and values. */
    EBB_MAX_PARTS = 1024,
    EBB_MAX_TOPIC_BYTES = 1024,
    EBB_MAX_ID_BYTES = 1024,
    EBB_NODE_NAME_SIZE = 64 + 1,
    EBB_MAX_NESTING = 64,
    EBB_MAX_AHEAD_MS = 5 * 60 * 1000, /* The default of a setting. */
};

#endif
