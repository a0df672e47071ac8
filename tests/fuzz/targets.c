#include "tests/fuzz/targets.h"

#include "core/memory.h"

fuzz_fn *target_named(const char *name)
{
    static const struct {
        const char *name;
        fuzz_fn *run;
    } targets[] = {
        {"ale", fuzz_ale},
        {"checkpoint", fuzz_checkpoint},
        {"cloudevents", fuzz_cloudevents},
        {"epc", fuzz_epc},
        {"epc_file", fuzz_epc_file},
        {"events", fuzz_events},
        {"overlay", fuzz_overlay},
        {"payload", fuzz_payload},
        {"query", fuzz_query},
        {"rules", fuzz_rules},
        {"soap", fuzz_soap},
        {"table", fuzz_table},
        {"times", fuzz_times},
        {"tunnel", fuzz_tunnel},
        {"turtle", fuzz_turtle},
    };
    for (size_t i = 0; i < EBB_COUNT(targets); i++) {
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].run;
    }
    return NULL;
}
