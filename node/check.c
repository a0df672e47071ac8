#include "node/check.h"

#include "node/http/server.h"
#include "node/mqtt/connection.h"
#include "node/node.h"

enum ebb_status ebb_check_settings(const struct ebb_settings *settings, struct ebb_error *error)
{
    EBB_TRY(ebb_server_check(settings, error));
    EBB_TRY(ebb_cluster_check(&settings->cluster, error));
    for (size_t i = 0; i < settings->brokers.count; i++) {
        if (ebb_mqtt_check(settings->brokers.all[i], error) != EBB_OK)
            return ebb_wrap(error, "%s", settings->brokers.all[i]->name);
    }
    return EBB_OK;
}

enum ebb_status ebb_check_rules(const struct ebb_settings *settings, size_t *count,
                                struct ebb_error *error)
{
    struct ebb_rule_files files = {0};
    struct ebb_statement_summary summary;
    struct ebb_engine *engine = ebb_engine_new(NULL, NULL);
    enum ebb_status status = ebb_node_read_rules(settings, &files, error);
    if (status == EBB_OK)
        status = ebb_engine_load(engine, files.sources, files.count, &settings->engine, error);
    for (*count = 0; ebb_engine_statement(engine, *count, &summary);)
        ++*count;
    ebb_engine_free(&engine);
    ebb_rule_files_free(&files);
    return status;
}
