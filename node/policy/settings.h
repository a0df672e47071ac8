/* The settings of the policy. Tokens are not among them: they are in the database. */
#ifndef EBB_NODE_POLICY_SETTINGS_H
#define EBB_NODE_POLICY_SETTINGS_H

#include "eventmgr/outbound.h"
#include "eventmgr/policy/caller.h"
#include "node/setting.h"

struct ebb_admitted {
    struct ebb_ip_range range;
    struct ebb_caller caller;
};

struct ebb_admissions {
    struct ebb_admitted *ranges;
    size_t count;
    struct ebb_caller *members; /* NULL unless they are named. */
};

struct ebb_policy_settings {
    struct ebb_admissions admit;
    struct ebb_destinations outbound;
    struct ebb_strings public_names;
    const char *tls_cert, *tls_key; /* Both or neither. */
};

ebb_setting_reader ebb_add_admission;   /* "RANGE, RIGHT, RIGHT=FILTER, ..." */
ebb_setting_reader ebb_add_destination; /* "RANGE[:PORT]" */
ebb_setting_reader ebb_add_public_name;

#endif
