#include "fusion/ale/trigger.h"

#include "core/timestamp.h"
#include "core/topic.h"

#define CLOCK_PREFIX "urn:epcglobal:ale:trigger:rtc:"
#define TOPIC_PREFIX "urn:ebbtide:trigger:topic:"

enum { MOST_URI_BYTES = 1024, DAY_MS = 24 * 60 * 60 * 1000 };

static bool take_char(struct ebb_text *rest, char c)
{
    bool found = rest->length > 0 && rest->bytes[0] == c;
    *rest = ebb_text_after(*rest, found ? 1 : 0);
    return found;
}

static bool take_number(struct ebb_text *rest, int64_t *value)
{
    struct ebb_text digits = {rest->bytes, 0};
    while (digits.length < rest->length && ebb_is_digit(rest->bytes[digits.length]))
        digits.length++;
    *rest = ebb_text_after(*rest, digits.length);
    return ebb_text_to_integer(digits, value);
}

static bool read_zone(struct ebb_text text, int64_t *zone)
{
    return ebb_text_is(text, "Z") || (text.length == strlen("+hh:mm") && text.bytes[3] == ':' &&
                                      ebb_offset_take(&text, zone) && text.length == 0);
}

static enum ebb_status read_clock(struct ebb_text rest, struct ebb_ale_trigger *trigger,
                                  struct ebb_error *error)
{
    if (!take_number(&rest, &trigger->period) || !take_char(&rest, '.') ||
        !take_number(&rest, &trigger->offset) || (rest.length > 0 && rest.bytes[0] != '.'))
        return ebb_fail(error, EBB_INVALID, "expected PERIOD.OFFSET[.ZONE], in milliseconds");
    if (trigger->period < 1 || trigger->period > DAY_MS)
        return ebb_fail(error, EBB_INVALID, "the period must be from 1 to %d", DAY_MS);
    if (trigger->offset >= trigger->period)
        return ebb_fail(error, EBB_INVALID, "the offset must be less than the period");
    if (take_char(&rest, '.') && !read_zone(rest, &trigger->zone))
        return ebb_fail(error, EBB_INVALID, "the time zone must be Z, +hh:mm or -hh:mm");
    return EBB_OK;
}

enum ebb_status ebb_ale_trigger_parse(struct ebb_text uri, struct ebb_ale_trigger *trigger,
                                      struct ebb_error *error)
{
    *trigger = (struct ebb_ale_trigger){.uri = uri};
    enum ebb_status status;
    if (uri.length > MOST_URI_BYTES) {
        status = ebb_fail(error, EBB_TOO_LARGE, "it is past the limit of %d bytes", MOST_URI_BYTES);
    } else if (ebb_text_starts_with(uri, CLOCK_PREFIX)) {
        status = read_clock(ebb_text_after(uri, strlen(CLOCK_PREFIX)), trigger, error);
    } else if (ebb_text_starts_with(uri, TOPIC_PREFIX)) {
        trigger->filter = ebb_text_after(uri, strlen(TOPIC_PREFIX));
        status = ebb_filter_check(trigger->filter, error);
    } else {
        status =
            ebb_fail(error, EBB_INVALID,
                     "it is unknown; use " CLOCK_PREFIX "PERIOD.OFFSET or " TOPIC_PREFIX "FILTER");
    }
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "trigger \"%.*s\"", EBB_QUOTE(uri));
}

int64_t ebb_ale_trigger_next(const struct ebb_ale_trigger *trigger, int64_t from)
{
    if (trigger->period == 0)
        return EBB_FOREVER;
    int64_t of_day = ((from + trigger->zone) % DAY_MS + DAY_MS) % DAY_MS;
    int64_t wait = (trigger->offset - of_day % trigger->period + trigger->period) % trigger->period;
    /* The count starts again at midnight, also for a period that does not divide a day. */
    return from + (of_day + wait < DAY_MS ? wait : DAY_MS - of_day + trigger->offset);
}

bool ebb_ale_trigger_hears(const struct ebb_ale_trigger *trigger, struct ebb_text topic)
{
    return trigger->filter.length > 0 && ebb_filter_matches(trigger->filter, topic);
}
