/* Reads the settings of ebb_rule_engine_load. */
#ifndef EBB_LIB_RULE_SETTINGS_H
#define EBB_LIB_RULE_SETTINGS_H

#include "lib/boundary.h"

#include "fusion/engine.h"

/* Loads what `settings` name into `engine`, whole or not at all. */
enum ebb_status ebb_rule_settings_apply(const ebb_setting *settings, struct ebb_engine *engine,
                                        struct ebb_error *error);

#endif
