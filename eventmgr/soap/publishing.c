/* Reads the events of the four publish operations. */
#include <strings.h>

#include "core/limits.h"
#include "eventmgr/soap/operations.h"
#include "eventmgr/soap/parts.h"
#include "wsdl/values.h"

/* A bare number outside the years 2000 to 2099 is more likely an uptime, .NET's ticks or a date
 * with no separators than an epoch time. */
#define FIRST_PLAUSIBLE_EPOCH INT64_C(946684800000)
#define LAST_PLAUSIBLE_EPOCH INT64_C(4102444799999)

/* An event being read. It borrows from the tree, and has room for the most parts allowed. */
struct draft {
    struct ebb_event event;
    struct ebb_part parts[EBB_MAX_PARTS];
};

static void begin(struct draft *draft)
{
    draft->event = EBB_EMPTY_EVENT;
    draft->event.parts = draft->parts;
}

static enum ebb_status add_part(struct draft *draft, const struct ebb_xml *element,
                                struct ebb_error *error)
{
    if (element->nil) /* An unused slot of a Java or C# array. */
        return EBB_OK;
    if (draft->event.part_count == EBB_MAX_PARTS)
        return ebb_fail(error, EBB_TOO_LARGE, "the event is past the limit of %d parts",
                        EBB_MAX_PARTS);
    return ebb_part_read(element, &draft->parts[draft->event.part_count++], error);
}

static enum ebb_status add_parts(struct draft *draft, const struct ebb_xml *list,
                                 struct ebb_error *error)
{
    const struct ebb_xml *item;
    EBB_TRY(ebb_xml_items(list, &item, error));
    for (; item != NULL; item = item->next)
        EBB_TRY(add_part(draft, item, error));
    return EBB_OK;
}

/* EBB_NO_TIME unless the part is there and can be read for certain. */
static int64_t time_in_part(const struct ebb_event *event, struct ebb_text key)
{
    const struct ebb_part *part = ebb_event_part(event, key);
    struct ebb_error unreadable;
    int64_t time;
    if (part == NULL ||
        ebb_time_parse(part->value, EBB_ZONE_REQUIRED, &time, &unreadable) != EBB_OK)
        return EBB_NO_TIME;
    bool dated = memchr(part->value.bytes, ':', part->value.length) != NULL;
    bool plausible = time >= FIRST_PLAUSIBLE_EPOCH && time <= LAST_PLAUSIBLE_EPOCH;
    return dated || plausible ? time : EBB_NO_TIME;
}

/* A part never makes an event fail, as it never did in Hydra: one that contradicts the other time
 * stays a part only. */
static enum ebb_status finish(struct draft *draft, struct ebb_batch *batch, struct ebb_error *error)
{
    struct ebb_event *event = &draft->event;
    if (event->time == EBB_NO_TIME) {
        int64_t time = time_in_part(event, EBB_TEXT("Timestamp"));
        event->time = event->end == EBB_NO_TIME || time <= event->end ? time : EBB_NO_TIME;
    }
    if (event->end == EBB_NO_TIME) {
        int64_t end = time_in_part(event, EBB_TEXT("EndTime"));
        event->end = end >= event->time ? end : EBB_NO_TIME;
    }
    return ebb_batch_add(batch, event, error);
}

enum ebb_status ebb_em_read_plain(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                  struct ebb_error *error)
{
    struct draft draft;
    const struct ebb_xml *parts;
    begin(&draft);
    EBB_TRY(ebb_soap_arguments(call, error, "Sx", &draft.event.topic, &parts));
    EBB_TRY(add_parts(&draft, parts, error));
    return finish(&draft, batch, error);
}

static enum ebb_status read_event_document(const struct ebb_xml *root, struct ebb_batch *batch,
                                           struct ebb_error *error)
{
    if (strcasecmp(root->name, "Event") != 0)
        return ebb_fail(error, EBB_INVALID, "expected <Event>, not <%s>", root->name);
    struct draft draft;
    const struct ebb_xml *child;
    begin(&draft);
    EBB_TRY(ebb_xml_items(root, &child, error));
    for (; child != NULL; child = child->next) {
        if (strcasecmp(child->name, "Part") == 0)
            EBB_TRY(add_part(&draft, child, error));
        else if (strcasecmp(child->name, "Topic") == 0 && draft.event.topic.bytes == NULL)
            EBB_TRY(ebb_xml_string(child, &draft.event.topic, error));
        else
            return ebb_fail(error, EBB_INVALID,
                            "an <Event> holds one <Topic> and any <Part>s, not this <%s>",
                            child->name);
    }
    return finish(&draft, batch, error);
}

enum ebb_status ebb_em_read_xml(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                struct ebb_error *error)
{
    struct ebb_text document;
    EBB_TRY(ebb_soap_arguments(call, error, "S", &document));
    struct ebb_arena arena = {0};
    struct ebb_xml *root;
    enum ebb_status status = ebb_xml_parse_embedded(document, &arena, &root, error);
    if (status == EBB_OK)
        status = read_event_document(root, batch, error);
    ebb_arena_free(&arena);
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "the event's XML");
}

/* `parts_name` is what this operation calls the list of parts. */
static enum ebb_status read_typed(struct draft *draft, const struct ebb_xml *element,
                                  const char *parts_name, struct ebb_error *error)
{
    enum { TOPIC, CLASS, DEVICE, SOURCE, ID, TIME, END, PARTS, FIELDS };
    const char *const names[FIELDS] = {"topic", "eventClass", "device",  "source",
                                       "id",    "timestamp",  "endTime", parts_name};
    const struct ebb_xml *fields[FIELDS];
    struct ebb_event *event = &draft->event;
    begin(draft);
    EBB_TRY(ebb_xml_fields(element, names, FIELDS, fields, error));
    EBB_TRY(ebb_xml_string(fields[TOPIC], &event->topic, error));
    EBB_TRY(ebb_xml_string(fields[CLASS], &event->class_name, error));
    EBB_TRY(ebb_xml_string(fields[DEVICE], &event->device, error));
    EBB_TRY(ebb_xml_string(fields[SOURCE], &event->source, error));
    EBB_TRY(ebb_xml_string(fields[ID], &event->id, error));
    EBB_TRY(ebb_time_read(fields[TIME], &event->time, error));
    EBB_TRY(ebb_time_read(fields[END], &event->end, error));
    return add_parts(draft, fields[PARTS], error);
}

enum ebb_status ebb_em_read_enriched(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                     struct ebb_error *error)
{
    struct draft draft;
    EBB_TRY(read_typed(&draft, ebb_soap_operation(call), "results", error));
    if (draft.event.class_name.length == 0)
        return ebb_fail(error, EBB_INVALID, "an enriched event needs its <eventClass>");
    return finish(&draft, batch, error);
}

enum ebb_status ebb_em_read_batch(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                  struct ebb_error *error)
{
    struct draft draft;
    const struct ebb_xml *element;
    EBB_TRY(ebb_xml_items(ebb_soap_operation(call), &element, error));
    for (size_t number = 1; element != NULL; element = element->next, number++) {
        if (read_typed(&draft, element, "parts", error) != EBB_OK ||
            finish(&draft, batch, error) != EBB_OK)
            return ebb_wrap(error, "event %zu", number);
    }
    return EBB_OK;
}
