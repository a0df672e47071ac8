/* The event manager's tables: the log, its summaries, publishers' ids and subscriptions. */
#ifndef EBB_EVENTMGR_SCHEMA_H
#define EBB_EVENTMGR_SCHEMA_H

#include "core/db.h"

extern const struct ebb_schema ebb_events_schema;

#endif
