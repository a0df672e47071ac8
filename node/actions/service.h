/* The services that rules and flows may call, from --service and the sections of the file. */
#ifndef EBB_NODE_ACTIONS_SERVICE_H
#define EBB_NODE_ACTIONS_SERVICE_H

#include "node/setting.h"

enum { EBB_MAX_SERVICES = 256, EBB_MAX_CONCURRENCY = 64 };
enum { EBB_USUAL_CALL_TIMEOUT = 10000, EBB_USUAL_CALL_QUEUE = 100000 };

struct ebb_service {
    const char *name;
    const char *url; /* It has one of these two. The URL may hold secrets, and is never shown. */
    const char *hid_description;
    struct ebb_strings headers; /* Names and values in turn. */

    bool is_soap;
    bool qualified; /* Arguments are in the namespace too. */
    const char *soap_namespace;
    const char *soap_action; /* With {operation} for that. NULL for the usual one. */

    /* What must not be quoted from a reply: credentials, and in a failure also what may be such. */
    struct ebb_strings secrets, suspects;

    int64_t timeout;
    int64_t concurrency;
    _Atomic int64_t max_queue; /* The writer reads it, and a reload changes it. */
};

struct ebb_services {
    struct ebb_service *all;
    size_t count;
    struct ebb_text names; /* A line for each. */
};

extern const struct ebb_config_key ebb_service_keys[];
ebb_setting_reader ebb_add_service; /* struct ebb_services */

struct ebb_service ebb_service_copy(const struct ebb_service *service, struct ebb_arena *arena);

/* NULL if there is none. */
static inline const struct ebb_service *ebb_service_named(const struct ebb_services *services,
                                                          struct ebb_text name)
{
    for (size_t i = 0; i < services->count; i++) {
        if (ebb_text_is(name, services->all[i].name))
            return &services->all[i];
    }
    return NULL;
}

#endif
