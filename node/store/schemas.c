#include "node/store/schemas.h"

#include "core/memory.h"
#include "eventmgr/effects.h"
#include "eventmgr/policy/tokens.h"
#include "eventmgr/schema.h"
#include "netmgr/directory.h"
#include "netmgr/overlay/ties.h"
#include "node/actions/calls.h"
#include "node/ale/tables.h"
#include "node/cluster/tables.h"
#include "node/mqtt/sessions.h"
#include "node/repository/documents.h"
#include "node/store/rule_state.h"

enum ebb_status ebb_schemas_migrate(struct ebb_db *db, struct ebb_error *error)
{
    static const struct ebb_schema *const schemas[] = {
        &ebb_events_schema,     &ebb_effects_schema, &ebb_actions_schema, &ebb_directory_schema,
        &ebb_rules_schema,      &ebb_overlay_schema, &ebb_mqtt_schema,    &ebb_ale_schema,
        &ebb_repository_schema, &ebb_policy_schema,  &ebb_cluster_schema,
    };
    for (size_t i = 0; i < EBB_COUNT(schemas); i++)
        EBB_TRY(ebb_db_migrate(db, schemas[i], error));
    return EBB_OK;
}
