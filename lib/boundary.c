#include "lib/boundary.h"

#include <stdio.h>

#include "core/memory.h"
#include "core/suggest.h"

const char *ebb_version(void)
{
    return PACKAGE_VERSION;
}

ebb_result ebb_result_with(ebb_result result, const char *message, ebb_failure *failure)
{
    const char *advice = strstr(message, "; start one with"); /* It is for the command line. */
    size_t length = advice != NULL ? (size_t)(advice - message) : strlen(message);
    if (failure != NULL)
        snprintf(failure->message, sizeof failure->message, "%.*s", (int)length, message);
    return result;
}

ebb_result ebb_result_of(enum ebb_status status, const struct ebb_error *error,
                         ebb_failure *failure)
{
    switch (status) {
    case EBB_OK:
        return EBB_SUCCESS;
    case EBB_NOT_FOUND:
        return ebb_result_with(EBB_ERROR_NOT_FOUND, error->message, failure);
    case EBB_DENIED:
        return ebb_result_with(EBB_ERROR_DENIED, error->message, failure);
    case EBB_BUSY:
    case EBB_FULL:
    case EBB_IO:
        return ebb_result_with(EBB_ERROR_UNAVAILABLE, error->message, failure);
    default:
        return ebb_result_with(EBB_ERROR_INVALID, error->message, failure);
    }
}

enum ebb_status ebb_setting_check_names(const ebb_setting *settings, const char *const *known,
                                        struct ebb_error *error)
{
    for (; settings != NULL && settings->name != NULL; settings++) {
        struct ebb_suggestion suggestion = {.typed = ebb_text_of(settings->name)};
        const char *const *name = known;
        for (; *name != NULL && strcmp(*name, settings->name) != 0; name++)
            ebb_suggestion_offer(&suggestion, ebb_text_of(*name));
        if (*name == NULL)
            return ebb_fail(error, EBB_INVALID, "unknown setting \"%.80s\"%s", settings->name,
                            ebb_suggestion_phrase(&suggestion));
    }
    return EBB_OK;
}

const char *ebb_setting_value(const ebb_setting *settings, const char *name)
{
    const char *value = NULL;
    for (; settings != NULL && settings->name != NULL; settings++) {
        if (settings->value != NULL && strcmp(settings->name, name) == 0)
            value = settings->value;
    }
    return value;
}

/* The C library hands out its one built-in C locale, so there is nothing to free. */
locale_t ebb_enter_c_locale(void)
{
    return uselocale(ebb_must(newlocale(LC_ALL_MASK, "C", (locale_t)0)));
}

static enum ebb_status check_text(const struct ebb_event *event, struct ebb_error *error)
{
    const struct {
        const char *name;
        struct ebb_text text;
    } fields[] = {{"id", event->id},
                  {"topic", event->topic},
                  {"source", event->source},
                  {"class", event->class_name}};
    for (size_t i = 0; i < EBB_COUNT(fields); i++) {
        if (ebb_text_check(fields[i].text, error) != EBB_OK)
            return ebb_wrap(error, "the %s", fields[i].name);
    }
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        if (ebb_text_check(part->key, error) != EBB_OK ||
            ebb_text_check(part->value, error) != EBB_OK)
            return ebb_wrap(error, "the part \"%.*s\"", EBB_QUOTE(part->key));
    }
    return EBB_OK;
}

static bool is_time_or_none(int64_t time)
{
    return time == EBB_NO_TIME || (time >= EBB_MIN_TIME && time <= EBB_MAX_TIME);
}

enum ebb_status ebb_event_admit(const struct ebb_event *event, struct ebb_event *checked,
                                struct ebb_error *error)
{
    *checked = *event;
    EBB_TRY(check_text(event, error));
    if (!is_time_or_none(event->time) || !is_time_or_none(event->end))
        return ebb_fail(error, EBB_INVALID,
                        "the event's time is outside the years 0000 to 9999; give milliseconds");
    return ebb_event_complete(checked, error);
}
