#include "fusion/flow/flows.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"
#include "core/topic.h"
#include "fusion/flow/intent.h"
#include "fusion/language/lexer.h"

struct flow {
    struct ebb_syntax syntax;
    const struct ebb_rule_source *source;
    size_t at;
};

enum ebb_status ebb_flows_add(struct ebb_flows *flows, struct ebb_syntax *syntax,
                              const struct ebb_rule_source *source, size_t at,
                              struct ebb_error *error)
{
    struct ebb_map_entry *entry = ebb_map_put(&flows->by_name, syntax->name);
    struct flow *flow = entry->pointer;
    if (flow != NULL) {
        ebb_error_set(error, EBB_INVALID, "there is already a flow \"%.*s\" in %s; rename one",
                      EBB_QUOTE(syntax->name), flow->source->name);
        ebb_syntax_free(syntax);
        return ebb_source_locate(source, at, error);
    }
    entry->pointer = flow = ebb_alloc(sizeof *flow);
    *flow = (struct flow){*syntax, source, at};
    *syntax = (struct ebb_syntax){0};
    return EBB_OK;
}

void ebb_flows_free(struct ebb_flows *flows)
{
    for (size_t i = 0; i < flows->by_name.count; i++) {
        struct flow *flow = flows->by_name.entries[i].pointer;
        ebb_syntax_free(&flow->syntax);
        free(flow);
    }
    ebb_map_free(&flows->by_name);
}

const struct ebb_syntax *ebb_flows_find(const struct ebb_flows *flows, struct ebb_text name)
{
    const struct ebb_map_entry *entry = ebb_map_find(&flows->by_name, name);
    return entry != NULL ? &((const struct flow *)entry->pointer)->syntax : NULL;
}

bool ebb_flows_describe(const struct ebb_flows *flows, size_t index,
                        struct ebb_flow_definition *definition)
{
    if (index >= flows->by_name.count)
        return false;
    const struct ebb_syntax *flow = ebb_flows_find(flows, flows->by_name.entries[index].key);
    *definition = (struct ebb_flow_definition){flow->name, flow->text, flow->recipe->parameters,
                                               flow->recipe->parameter_count};
    return true;
}

struct ebb_text ebb_flows_text_of(const struct ebb_flows *flows, struct ebb_text name)
{
    const struct ebb_syntax *flow = ebb_flows_find(flows, name);
    return flow != NULL ? flow->text : EBB_TEXT("");
}

static enum ebb_status refuse_name(const struct ebb_flows *flows, struct ebb_text name,
                                   struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < flows->by_name.count; i++)
        ebb_suggestion_offer(&suggestion, flows->by_name.entries[i].key);
    return ebb_fail(error, EBB_NOT_FOUND, "there is no flow \"%.*s\"%s", EBB_QUOTE(name),
                    suggestion.best.length > 0 ? ebb_suggestion_phrase(&suggestion)
                                               : "; define it in a rule file");
}

static enum ebb_status check_argument(const struct ebb_recipe *recipe, struct ebb_text key,
                                      size_t position, uint64_t *given, struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = key};
    for (size_t i = 0; i < recipe->parameter_count; i++) {
        ebb_suggestion_offer(&suggestion, recipe->parameters[i]);
        if (key.length > 0 ? !ebb_text_equal(recipe->parameters[i], key) : i != position)
            continue;
        if ((*given >> i & 1) != 0)
            return ebb_fail(error, EBB_INVALID, "\"%.*s\" is given twice",
                            EBB_QUOTE(recipe->parameters[i]));
        *given |= UINT64_C(1) << i;
        return EBB_OK;
    }
    if (key.length == 0)
        return ebb_fail(error, EBB_INVALID, "there are too many arguments");
    return ebb_fail(error, EBB_INVALID, "there is no parameter \"%.*s\"%s", EBB_QUOTE(key),
                    ebb_suggestion_phrase(&suggestion));
}

static enum ebb_status check_arguments(const struct ebb_recipe *recipe,
                                       const struct ebb_part *arguments, size_t count,
                                       struct ebb_error *error)
{
    uint64_t given = 0;
    for (size_t i = 0; i < count; i++)
        EBB_TRY(check_argument(recipe, arguments[i].key, i, &given, error));
    for (size_t i = 0; i < recipe->parameter_count; i++) {
        if ((given >> i & 1) == 0)
            return ebb_fail(error, EBB_INVALID, "the argument \"%.*s\" is missing",
                            EBB_QUOTE(recipe->parameters[i]));
    }
    return EBB_OK;
}

enum ebb_status ebb_flows_check_run(const struct ebb_flows *flows, struct ebb_text name,
                                    const struct ebb_part *arguments, size_t count,
                                    struct ebb_error *error)
{
    const struct ebb_syntax *flow = ebb_flows_find(flows, name);
    if (flow == NULL)
        return refuse_name(flows, name, error);
    if (check_arguments(flow->recipe, arguments, count, error) == EBB_OK)
        return EBB_OK;
    struct ebb_buffer list = {0};
    for (size_t i = 0; i < flow->recipe->parameter_count; i++)
        ebb_buffer_printf(&list, "%s%.*s", i > 0 ? ", " : "",
                          EBB_QUOTE(flow->recipe->parameters[i]));
    ebb_wrap(error, "flow %.*s(%.400s)", EBB_QUOTE(name), ebb_buffer_text(&list).bytes);
    ebb_buffer_free(&list);
    return error->status;
}

static enum ebb_status check_run(const struct ebb_flows *flows, const struct ebb_action *action,
                                 struct ebb_error *error)
{
    struct ebb_part *arguments = NULL;
    size_t count = 0, capacity = 0;
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next) {
        arguments = ebb_grow(arguments, &capacity, count + 1, sizeof *arguments);
        arguments[count++] = (struct ebb_part){part->field.key};
    }
    enum ebb_status status =
        ebb_flows_check_run(flows, action->intent->name, arguments, count, error);
    free(arguments);
    return status == EBB_OK ? EBB_OK : (error->status = EBB_INVALID);
}

static enum ebb_status check_service(struct ebb_text name, struct ebb_text services,
                                     struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    if (services.bytes == NULL)
        return EBB_OK;
    for (struct ebb_text known; ebb_filters_take(&services, &known);) {
        if (ebb_text_equal(known, name))
            return EBB_OK;
        ebb_suggestion_offer(&suggestion, known);
    }
    return ebb_fail(error, EBB_INVALID,
                    "this node has no service \"%.*s\"%s; name it with --service %.*s=URL, or in a "
                    "service section of the configuration",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion), EBB_QUOTE(name));
}

static enum ebb_status check_action(const struct ebb_flows *flows, const struct ebb_action *action,
                                    struct ebb_text services, size_t *at, struct ebb_error *error)
{
    if (action == NULL || action->intent == NULL)
        return EBB_OK;
    *at = action->intent->name_at;
    return ebb_intent_is_run(action->intent) ? check_run(flows, action, error)
                                             : check_service(action->intent->name, services, error);
}

enum ebb_status ebb_flows_check_rule(const struct ebb_flows *flows, const struct ebb_syntax *rule,
                                     struct ebb_text services, size_t *at, struct ebb_error *error)
{
    for (const struct ebb_action *action = rule->actions; action != NULL; action = action->next)
        EBB_TRY(check_action(flows, action, services, at, error));
    return EBB_OK;
}

enum ebb_status ebb_flows_check_steps(const struct ebb_flows *flows, struct ebb_text services,
                                      struct ebb_error *error)
{
    for (size_t i = 0; i < flows->by_name.count; i++) {
        const struct flow *flow = flows->by_name.entries[i].pointer;
        for (size_t j = 0, at = 0; j < flow->syntax.recipe->step_count; j++) {
            const struct ebb_flow_step *step = &flow->syntax.recipe->steps[j];
            if (check_action(flows, step->action, services, &at, error) != EBB_OK ||
                check_action(flows, step->undo, services, &at, error) != EBB_OK)
                return ebb_source_locate(flow->source, flow->at + at, error);
        }
    }
    return EBB_OK;
}
