/* The JSON of ebb_engine_explain, for people. What is absent from it is left out. */
#include "node/offline/commands.h"

#include <stdlib.h>

#include "core/memory.h"
#include "node/client/document.h"

static const struct {
    const char *key, *meaning;
} losses[] = {
    {"late", "late events that could not fully take part"},
    {"not_numeric", "values that were not a number"},
    {"future", "events from the future, which only filters see"},
    {"without_key", "events without a key"},
    {"outside_within", "combinations outside within"},
    {"cancelled", "cancelled before the deadline"},
    {"without_latest", "matches for which latest found no event"},
    {"in_cooldown", "matches dropped by the cooldown"},
    {"abandoned", "given up over a pause"},
    {"refused_actions", "actions refused"},
    {"not_fed", "derived events that were not fed to a rule"},
};

static yajl_val member(yajl_val object, const char *key, yajl_type type)
{
    return yajl_tree_get(object, (const char *[]){key, NULL}, type);
}

static const char *text(yajl_val object, const char *key)
{
    const char *found = ebb_member_text(object, key);
    return found != NULL ? found : "";
}

static yajl_val item(yajl_val object, const char *key, size_t index)
{
    yajl_val list = member(object, key, yajl_t_array);
    return list != NULL && index < list->u.array.len ? list->u.array.values[index] : NULL;
}

static void print_if_given(struct ebb_buffer *out, const char *format, const char *value)
{
    if (value[0] != '\0')
        ebb_buffer_printf(out, format, value);
}

static void print_conditions(struct ebb_buffer *out, yajl_val owner, const char *key)
{
    yajl_val condition;
    for (size_t i = 0; (condition = item(owner, key, i)) != NULL; i++)
        ebb_buffer_printf(out, "  %10s turned away by %s\n", text(condition, "turned_away"),
                          text(condition, "text"));
}

static void print_absences(struct ebb_buffer *out, yajl_val rule, size_t pattern)
{
    yajl_val absence, key;
    for (size_t i = 0; (absence = item(rule, "absent_parts", i)) != NULL; i++) {
        if (strtoul(text(absence, "pattern"), NULL, 10) != pattern)
            continue;
        ebb_buffer_printf(out, "  %10s of the last %s had no part %s; one had ",
                          text(absence, "absent"), text(absence, "surveyed"),
                          text(absence, "part"));
        size_t keys = 0;
        for (; (key = item(absence, "instead", keys)) != NULL; keys++) {
            ebb_buffer_add_string(out, keys > 0 ? ", " : "");
            ebb_value_show(out, key);
        }
        ebb_buffer_add_string(out, keys > 0 ? "\n" : "no parts\n");
    }
}

static void print_patterns(struct ebb_buffer *out, yajl_val rule)
{
    yajl_val pattern;
    for (size_t i = 0; (pattern = item(rule, "patterns", i)) != NULL; i++) {
        ebb_buffer_add_char(out, '\n');
        print_if_given(out, "%s: ", text(pattern, "name"));
        print_if_given(out, "%s ", text(pattern, "role"));
        bool by_class = text(pattern, "class")[0] != '\0';
        ebb_buffer_printf(out, "%s\"%s\"\n  %10s reached it\n  %10s met its own conditions\n",
                          by_class ? "is " : "", text(pattern, by_class ? "class" : "topic"),
                          text(pattern, "reached"), text(pattern, "fitted"));
        print_conditions(out, pattern, "conditions");
        print_absences(out, rule, i);
    }
    if (item(rule, "having", 0) != NULL)
        ebb_buffer_add_string(out, "\nhaving\n");
    print_conditions(out, rule, "having");
}

static void print_waiting(struct ebb_buffer *out, yajl_val rule)
{
    yajl_val waiter;
    ebb_buffer_printf(out, "\nwaiting: %s\n", text(rule, "waiting_count"));
    for (size_t i = 0; (waiter = item(rule, "waiting", i)) != NULL; i++) {
        ebb_buffer_printf(out, "  until %s, for %s", text(waiter, "until"), text(waiter, "for"));
        print_if_given(out, ": event %s", text(waiter, "event"));
        yajl_val values = member(waiter, "values", yajl_t_object);
        for (size_t j = 0; values != NULL && j < values->u.object.len; j++) {
            ebb_buffer_printf(out, " %s=", values->u.object.keys[j]);
            ebb_value_show(out, values->u.object.values[j]);
        }
        ebb_buffer_add_char(out, '\n');
    }
}

void ebb_explain_print(struct ebb_buffer *out, yajl_val rule)
{
    ebb_buffer_printf(out, "%s %s (channel %s): %s\n", text(rule, "kind"), text(rule, "name"),
                      text(rule, "channel"), text(rule, "state"));
    ebb_buffer_printf(out, "events: %s, matches: %s, emitted: %s, memory held: %s bytes\n",
                      text(rule, "events"), text(rule, "matches"), text(rule, "emitted"),
                      text(rule, "state_bytes"));
    print_if_given(out, "runs on the cluster's %s\n", text(rule, "runs_on"));
    print_if_given(out, "horizon: %s\n", text(rule, "horizon"));
    print_if_given(out, "held until %s, for events from time that the node could not hear\n",
                   text(rule, "held_until"));
    print_if_given(out, "waits for the events of %s\n", text(rule, "waits_for"));
    print_if_given(out, "goes on without the events of %s\n", text(rule, "goes_on_without"));
    print_if_given(out, "problem: %s\n", text(rule, "problem"));
    for (size_t i = 0; i < EBB_COUNT(losses); i++) {
        const char *count = text(rule, losses[i].key);
        if (i < 2 || count[0] > '0')
            ebb_buffer_printf(out, "  %10s %s\n", count, losses[i].meaning);
    }
    print_patterns(out, rule);
    print_waiting(out, rule);
}
