#include "lib/rule_settings.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/size.h"
#include "core/topic.h"
#include "node/offline/rule_files.h"

struct load {
    struct ebb_rule_files files;
    struct ebb_engine_settings engine;
    struct ebb_topic_lateness *lateness;
    size_t lateness_capacity;
    size_t texts;
};

static enum ebb_status read_span(const char *text, int64_t *span, struct ebb_error *error)
{
    EBB_TRY(ebb_duration_parse(ebb_text_of(text), span, error));
    return *span == EBB_FOREVER ? ebb_fail(error, EBB_INVALID, "this cannot be forever") : EBB_OK;
}

static enum ebb_status read_lateness(struct load *load, const char *text, struct ebb_error *error)
{
    const char *equals = strrchr(text, '=');
    if (equals == NULL)
        return read_span(text, &load->engine.lateness, error);
    struct ebb_topic_lateness added = {{text, (size_t)(equals - text)}};
    EBB_TRY(ebb_filter_check(added.filter, error));
    EBB_TRY(read_span(equals + 1, &added.lateness, error));
    size_t *count = &load->engine.topic_lateness_count;
    load->lateness = ebb_grow(load->lateness, &load->lateness_capacity, *count + 1, sizeof added);
    load->lateness[(*count)++] = added;
    load->engine.topic_lateness = load->lateness;
    return EBB_OK;
}

/* Messages call the texts text-1.ebb, text-2.ttl and so on. */
static void add_text(struct load *load, const char *text, const char *extension)
{
    struct ebb_buffer name = {0};
    ebb_buffer_printf(&name, "text-%zu.%s", ++load->texts, extension);
    ebb_rule_files_add_text(&load->files, ebb_buffer_text(&name), ebb_text_of(text));
    ebb_buffer_free(&name);
}

static enum ebb_status read_one(struct load *load, const ebb_setting *setting,
                                struct ebb_error *error)
{
    struct ebb_text name = ebb_text_of(setting->name);
    const char *value = setting->value;
    if (ebb_text_is(name, "rules"))
        return ebb_rule_files_add(&load->files, value, error);
    if (ebb_text_is(name, "ontology"))
        return ebb_rule_files_add_ontology(&load->files, value, error);
    if (ebb_text_is(name, "lateness"))
        return read_lateness(load, value, error);
    if (ebb_text_is(name, "grace"))
        return read_span(value, &load->engine.grace, error);
    if (ebb_text_is(name, "track-memory"))
        return read_span(value, &load->engine.track_memory, error);
    if (ebb_text_is(name, "max-rule-state"))
        return ebb_size_parse(value, &load->engine.max_state_bytes, error);
    add_text(load, value, ebb_text_is(name, "rules-text") ? "ebb" : "ttl");
    return EBB_OK;
}

enum ebb_status ebb_rule_settings_apply(const ebb_setting *settings, struct ebb_engine *engine,
                                        struct ebb_error *error)
{
    static const char *const known[] = {"rules",         "rules-text",     "ontology",
                                        "ontology-text", "lateness",       "grace",
                                        "track-memory",  "max-rule-state", NULL};
    struct load load = {.engine = EBB_ENGINE_DEFAULTS};
    enum ebb_status status = ebb_setting_check_names(settings, known, error);
    for (; status == EBB_OK && settings != NULL && settings->name != NULL; settings++) {
        if (settings->value != NULL && read_one(&load, settings, error) != EBB_OK)
            status = ebb_wrap(error, "%s", settings->name);
    }
    if (status == EBB_OK)
        status = ebb_engine_load(engine, load.files.sources, load.files.count, &load.engine, error);
    ebb_rule_files_free(&load.files);
    free(load.lateness);
    return status;
}
