#include "fusion/ale/reports.h"

#include <inttypes.h>

#include "core/timestamp.h"
#include "fusion/ale/selection.h"
#include "fusion/ale/spec_form.h"
#include "wsdl/reply.h"

struct writer {
    const struct ebb_ale_writing *setup;
    const struct ebb_ale_cycle *cycle;
    struct ebb_buffer out; /* The content of the piece in hand. */
    size_t reports;        /* In that piece. */
    size_t earlier_bytes;
    int64_t left_out;
};

static void write_cause(struct ebb_buffer *out, const char *condition, const char *trigger,
                        struct ebb_ale_cause cause)
{
    ebb_ale_write_attribute(out, condition, ebb_text_of(ebb_ale_condition_name(cause.condition)));
    if (cause.trigger != NULL)
        ebb_ale_write_attribute(out, trigger, cause.trigger->uri);
}

static void write_attributes(struct ebb_buffer *out, const struct writer *writer,
                             const struct ebb_ale_document *document)
{
    const struct ebb_ale_cycle *cycle = writer->cycle;
    char formatted[EBB_TIME_SIZE];
    struct ebb_text date = ebb_time_format(cycle->date, formatted);
    ebb_ale_write_attribute(out, "schemaVersion", EBB_TEXT("1.1"));
    ebb_ale_write_attribute(out, "creationDate", date);
    ebb_ale_write_attribute(out, "specName", writer->setup->spec_name);
    ebb_ale_write_attribute(out, "date", date);
    ebb_ale_write_attribute(out, "ALEID", writer->setup->ale_id);
    ebb_buffer_printf(out, " totalMilliseconds=\"%" PRId64 "\"", cycle->milliseconds);
    write_cause(out, "initiationCondition", "initiationTrigger", cycle->initiation);
    write_cause(out, "terminationCondition", "terminationTrigger", cycle->termination);
    if (document->is_continued || document->is_incomplete)
        ebb_ale_write_attribute(out, "xmlns:ebbtide", EBB_TEXT("urn:ebbtide:ale"));
    if (document->is_continued)
        ebb_ale_write_attribute(out, "ebbtide:continued", EBB_TEXT("true"));
    if (document->is_incomplete)
        ebb_ale_write_attribute(out, "ebbtide:incomplete", EBB_TEXT("true"));
}

static void open_piece(struct writer *writer)
{
    writer->earlier_bytes += writer->out.length;
    writer->reports = 0;
    ebb_buffer_truncate(&writer->out, 0);
    ebb_xml_open(&writer->out, "reports");
}

static void close_piece(struct writer *writer, bool is_continued)
{
    const struct ebb_ale_spec *spec = writer->setup->spec;
    ebb_xml_close(&writer->out, "reports");
    if (spec->include_in_reports)
        ebb_buffer_printf(&writer->out, "<ECSpec%s>%s</ECSpec>", spec->attributes.bytes,
                          spec->content.bytes);
    struct ebb_ale_document document = {.content = ebb_buffer_text(&writer->out),
                                        .reports = writer->reports,
                                        .is_continued = is_continued,
                                        .is_incomplete = writer->cycle->interrupted ||
                                                         writer->cycle->dropped > 0 ||
                                                         writer->left_out > 0};
    struct ebb_buffer attributes = {0};
    write_attributes(&attributes, writer, &document);
    document.attributes = ebb_buffer_text(&attributes);
    writer->setup->take(writer->setup->context, &document);
    ebb_buffer_free(&attributes);
}

static void write_epc(struct ebb_buffer *out, const char *name, const struct ebb_epc *epc,
                      enum ebb_epc_form form)
{
    ebb_xml_open(out, name);
    ebb_epc_write(out, epc, form);
    ebb_xml_close(out, name);
}

static void write_field(struct ebb_buffer *out, const struct ebb_ale_field *field,
                        const struct ebb_epc *epc)
{
    ebb_xml_open(out, "field");
    ebb_xml_write(out, "name", field->name);
    if (field->has_value)
        write_epc(out, "value", epc, field->form);
    if (field->includes_fieldspec) {
        ebb_xml_open(out, "fieldspec");
        ebb_xml_write(out, "fieldname", field->fieldname);
        if (field->has_value)
            ebb_buffer_printf(out, "<datatype>epc</datatype><format>%s</format>", field->format);
        ebb_xml_close(out, "fieldspec");
    }
    ebb_xml_close(out, "field");
}

static void write_extension(struct ebb_buffer *out, const struct ebb_ale_report_spec *report,
                            const struct ebb_ale_tag *tag)
{
    /* A tag that is known only from before a restart has no times. */
    bool has_times = report->includes_timestamps && tag->first_seen != EBB_NO_TIME;
    if (report->field_count == 0 && !has_times)
        return;
    ebb_xml_open(out, "extension");
    if (report->field_count > 0) {
        ebb_xml_open(out, "fieldList");
        for (size_t i = 0; i < report->field_count; i++)
            write_field(out, &report->fields[i], &tag->epc);
        ebb_xml_close(out, "fieldList");
    }
    if (has_times) {
        ebb_buffer_add_string(out,
                              "<stats><stat xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""
                              " xsi:type=\"ale:ECTagTimestampStat\">"
                              "<profile>TagTimestamps</profile>");
        ebb_xml_write_time(out, "firstSightingTime", tag->first_seen);
        ebb_xml_write_time(out, "lastSightingTime", tag->last_seen);
        ebb_buffer_add_string(out, "</stat></stats>");
    }
    ebb_xml_close(out, "extension");
}

static void write_member(struct ebb_buffer *out, const struct ebb_ale_report_spec *report,
                         const struct ebb_ale_tag *tag)
{
    ebb_xml_open(out, "member");
    if (report->includes_epc)
        write_epc(out, "epc", &tag->epc, EBB_EPC_PURE_URI);
    if (report->includes_tag)
        write_epc(out, "tag", &tag->epc, EBB_EPC_TAG_URI);
    if (report->includes_raw_hex)
        write_epc(out, "rawHex", &tag->epc, EBB_EPC_RAW_HEX);
    if (report->includes_raw_decimal)
        write_epc(out, "rawDecimal", &tag->epc, EBB_EPC_RAW_DECIMAL);
    write_extension(out, report, tag);
    ebb_xml_close(out, "member");
}

static bool is_spent(const struct writer *writer)
{
    return writer->earlier_bytes + writer->out.length >= writer->setup->most_bytes;
}

static bool is_piece_full(const struct writer *writer)
{
    return writer->out.length >= writer->setup->piece_bytes;
}

static bool lists_members(const struct ebb_ale_report_spec *report)
{
    return report->includes_epc || report->includes_tag || report->includes_raw_hex ||
           report->includes_raw_decimal || report->field_count > 0 || report->includes_timestamps;
}

/* Writes the group with `*member` and those after it that fit. Returns how many that was. */
static int64_t write_group(struct writer *writer, const struct ebb_ale_report_spec *report,
                           const struct ebb_ale_group *group, const struct ebb_ale_member **member)
{
    struct ebb_buffer *out = &writer->out;
    int64_t count = 0;
    ebb_buffer_add_string(out, "<group");
    if (group->name.length > 0)
        ebb_ale_write_attribute(out, "groupName", group->name);
    ebb_buffer_add_char(out, '>');
    if (lists_members(report)) {
        ebb_xml_open(out, "groupList");
        for (; *member != NULL && (count == 0 || !(is_piece_full(writer) || is_spent(writer)));
             *member = (*member)->next, count++)
            write_member(out, report, (*member)->tag);
        ebb_xml_close(out, "groupList");
    } else {
        count = group->count;
    }
    if (report->includes_count)
        ebb_buffer_printf(out, "<groupCount><count>%" PRId64 "</count></groupCount>", count);
    ebb_xml_close(out, "group");
    return count;
}

static void open_report(struct writer *writer, const struct ebb_ale_report_spec *report)
{
    if (is_piece_full(writer)) {
        close_piece(writer, true);
        open_piece(writer);
    }
    writer->reports++;
    ebb_buffer_add_string(&writer->out, "<report");
    ebb_ale_write_attribute(&writer->out, "reportName", report->name);
    ebb_buffer_add_char(&writer->out, '>');
}

static void write_report(struct writer *writer, const struct ebb_ale_report_spec *report,
                         const struct ebb_ale_group *groups)
{
    open_report(writer, report);
    bool is_fresh = true;
    for (const struct ebb_ale_group *group = groups; group != NULL; group = group->next) {
        const struct ebb_ale_member *member = group->members;
        int64_t left = group->count;
        while (left > 0 && !is_spent(writer)) {
            if (!is_fresh && is_piece_full(writer)) {
                ebb_xml_close(&writer->out, "report");
                open_report(writer, report);
            }
            left -= write_group(writer, report, group, &member);
            is_fresh = false;
        }
        writer->left_out += left;
    }
    ebb_xml_close(&writer->out, "report");
}

int64_t ebb_ale_reports_write(const struct ebb_ale_writing *writing,
                              const struct ebb_ale_cycle *cycle)
{
    struct writer writer = {writing, cycle};
    open_piece(&writer);
    for (size_t i = 0; i < writing->spec->report_count; i++) {
        const struct ebb_ale_report_spec *report = &writing->spec->reports[i];
        const struct ebb_ale_group *groups;
        struct ebb_arena arena = {0};
        if (ebb_ale_select(report, cycle, &arena, &groups))
            write_report(&writer, report, groups);
        ebb_arena_free(&arena);
    }
    close_piece(&writer, false);
    ebb_buffer_free(&writer.out);
    return writer.left_out;
}

void ebb_ale_document_write(struct ebb_buffer *out, const struct ebb_ale_document *document)
{
    ebb_buffer_add_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
                               "<ale:ECReports xmlns:ale=\"" EBB_ALE_NAMESPACE "\"");
    ebb_buffer_add_text(out, document->attributes);
    ebb_buffer_add_char(out, '>');
    ebb_buffer_add_text(out, document->content);
    ebb_buffer_add_string(out, "</ale:ECReports>");
}
