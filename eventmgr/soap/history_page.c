/* queryHistory: one page of the log. */
#include "core/event_decode.h"
#include "eventmgr/history.h"
#include "eventmgr/soap/dialect.h"
#include "eventmgr/soap/operations.h"
#include "eventmgr/soap/parts.h"
#include "wsdl/values.h"

enum { DEFAULT_EVENTS = 1000, MAX_EVENTS = 10000, FULL_PAGE_BYTES = 4 * 1024 * 1024 };

struct page {
    struct ebb_query query;
    struct ebb_span span;
    int64_t room; /* For further events. */
    struct ebb_buffer *out;
    struct ebb_decoder *decoder;
    int64_t next; /* The position that the following page starts after. */
    bool more;
    enum ebb_status status;
    struct ebb_error *error;
};

static enum ebb_status write_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    static const struct ebb_part_names names = {"item", "key", "value"};
    struct ebb_buffer *out = context;
    ebb_xml_open(out, "event");
    ebb_xml_write(out, "id", event->id);
    ebb_xml_write(out, "topic", event->topic);
    ebb_xml_write_time(out, "timestamp", event->time);
    ebb_xml_write_time(out, "endTime", event->end);
    ebb_xml_write_time(out, "stored", event->stored);
    ebb_xml_write_optional(out, "source", event->source);
    ebb_xml_write_optional(out, "device", event->device);
    ebb_xml_write_optional(out, "eventClass", event->class_name);
    ebb_xml_write_optional(out, "rule", event->rule);
    ebb_xml_open(out, "parts");
    for (size_t i = 0; i < event->part_count; i++)
        ebb_part_write(out, &names, &event->parts[i]);
    ebb_xml_close(out, "parts");
    for (size_t i = 0; i < event->cause_count; i++)
        ebb_xml_write(out, "cause", event->causes[i]);
    for (unsigned rest = event->flags & EBB_SHOWN_FLAGS; rest != 0;)
        ebb_xml_write(out, "flag", ebb_text_of(ebb_flags_take(&rest)));
    ebb_xml_close(out, "event");
    return EBB_OK;
}

static bool add_record(void *context, const struct ebb_record *record)
{
    struct page *page = context;
    if (page->room == 0 || page->out->length >= FULL_PAGE_BYTES) {
        page->more = true;
        page->next = record->position - 1;
        return false;
    }
    page->room--;
    page->status = ebb_decoder_feed_record(page->decoder, record, page->error);
    return page->status == EBB_OK;
}

/* `after` is the `next` of an earlier page, or the id of an event. */
static enum ebb_status read_start(const struct ebb_em_job *job, const struct ebb_xml *after,
                                  int64_t *position, struct ebb_error *error)
{
    struct ebb_text text;
    EBB_TRY(ebb_xml_string(after, &text, error));
    if (text.length == 0 || ebb_xml_text_to_integer(text, position))
        return EBB_OK;
    return ebb_recall_locate(job->recall, job->db, text, position, error);
}

/* On success the caller frees the query's selector. */
static enum ebb_status read_request(const struct ebb_em_job *job, struct page *page)
{
    enum { TOPIC, SOURCE, CLASS, SINCE, UNTIL, AFTER, LIMIT, FIELDS };
    static const char *const names[FIELDS] = {"topic", "source", "eventClass", "since",
                                              "until", "after",  "limit"};
    const struct ebb_xml *fields[FIELDS];
    struct ebb_error *error = job->error;
    struct ebb_text topic, class_name;
    EBB_TRY(ebb_xml_fields(ebb_soap_operation(job->call), names, FIELDS, fields, error));
    EBB_TRY(ebb_xml_string(fields[TOPIC], &topic, error));
    EBB_TRY(ebb_xml_string(fields[SOURCE], &page->query.source, error));
    EBB_TRY(ebb_xml_string(fields[CLASS], &class_name, error));
    EBB_TRY(job->select_class(job->context, &class_name, error));
    EBB_TRY(ebb_time_read(fields[SINCE], &page->query.since, error));
    EBB_TRY(ebb_time_read(fields[UNTIL], &page->query.until, error));
    EBB_TRY(ebb_xml_integer(fields[LIMIT], &page->room, error));
    if (page->room < 1 || page->room > MAX_EVENTS)
        return ebb_fail(error, EBB_INVALID, "<limit> must be from 1 to %d", MAX_EVENTS);
    EBB_TRY(read_start(job, fields[AFTER], &page->span.after, error));
    if (page->span.after < 0)
        return ebb_fail(error, EBB_INVALID, "<after> must not be negative");
    EBB_TRY(ebb_history_head(job->db, &page->span.through, error));
    if (page->span.after > page->span.through) /* It is of a log that has been wiped since. */
        page->span.after = 0;
    page->next = page->span.through;
    EBB_TRY(ebb_caller_select(job->caller, EBB_RIGHT_HISTORY, EBB_SYNTAX_REGEX,
                              topic.length > 0 ? topic : EBB_TEXT(".*"), &page->query.topics,
                              error));
    ebb_selector_want_class(page->query.topics, class_name);
    return EBB_OK;
}

static enum ebb_status write_page(const struct ebb_em_job *job, struct page *page)
{
    struct ebb_soap_wrapper wrapper = ebb_dialect_response(job->call);
    struct ebb_scan scan = {&page->query, false, add_record, page};
    ebb_soap_open(page->out, &wrapper);
    ebb_xml_open(page->out, "queryHistoryReturn");
    while (!page->more && !ebb_span_is_empty(page->span)) {
        EBB_TRY(ebb_recall_scan(job->recall, job->db, &scan, &page->span, job->error));
        EBB_TRY(page->status);
    }
    ebb_xml_write_integer(page->out, "next", page->next);
    ebb_xml_write_bool(page->out, "more", page->more);
    ebb_xml_close(page->out, "queryHistoryReturn");
    ebb_soap_close(page->out, &wrapper);
    return EBB_OK;
}

enum ebb_status ebb_em_query_history(const struct ebb_em_job *job)
{
    struct page page = {
        .query = EBB_QUERY_ALL, .room = DEFAULT_EVENTS, .out = job->reply, .error = job->error};
    EBB_TRY(read_request(job, &page));
    page.decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, write_event, page.out);
    enum ebb_status status = write_page(job, &page);
    ebb_decoder_free(&page.decoder);
    ebb_selector_free(&page.query.topics);
    return status;
}
