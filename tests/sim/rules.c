/* Every node runs the same rules over whatever reaches it. Each result names its subject. */
#include "tests/sim/world.h"

const struct rule rules[RULES] = {
    {"overdue", ABSENCE, true}, {"overdue_soon", ABSENCE}, {"quiet", SILENCE, true},
    {"quiet_soon", SILENCE},    {"beats", WINDOW, true},   {"beats_soon", WINDOW},
    {"arrived", JOIN, true},    {"arrived_soon", JOIN},    {"unanswered", CASCADE, true},
    {"pulseless", PULSE, true},
};

/* Returns the arguments of its emit. */
static const char *write_patterns(struct ebb_buffer *out, enum rule_form form)
{
    switch (form) {
    case ABSENCE:
    case JOIN:
        ebb_buffer_printf(out,
                          "when a: \"dev/trip/out\" () and %s \"dev/trip/in\""
                          " (subject == a.subject, after[0s, %dms] a) within %dms",
                          form == JOIN ? "b:" : "not", TRIP_MS, TRIP_MS);
        return "subject = a.subject";
    case CASCADE:
        ebb_buffer_printf(out,
                          "when a: \"" FEEDING_TOPIC "\" () and not \"dev/answer\""
                          " (subject == a.subject, after[0s, %dms] a) within %dms",
                          ANSWER_MS, TRIP_MS + ANSWER_MS);
        return "subject = a.subject";
    case WINDOW:
        ebb_buffer_printf(out, "per subject when w: \"dev/beat\" () every %dms", WINDOW_MS);
        return "subject = subject, number = count(w)";
    default:
        ebb_buffer_printf(out, "per subject when not \"dev/%s\" () for %dms",
                          form == PULSE ? "pulse" : "beat", SILENCE_MS);
        return "subject = subject";
    }
}

void rules_write(struct ebb_buffer *out, enum tier tier)
{
    for (const struct rule *rule = rules; rule < rules + RULES; rule++) {
        ebb_buffer_printf(out, "rule %s ", rule->name);
        const char *arguments = write_patterns(out, rule->form);
        if (!rule->waits_long)
            ebb_buffer_printf(out, " wait %dms", SHORT_WAIT_MS);
        ebb_buffer_printf(out, " then emit \"found/%s/%s\" (%s) end\n",
                          tier == GATEWAY ? "gateway" : "above", rule->name, arguments);
    }
}

int rules_find(struct ebb_text name)
{
    for (int i = 0; i < RULES; i++) {
        if (ebb_text_is(name, rules[i].name))
            return i;
    }
    return NOBODY;
}
