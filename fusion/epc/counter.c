#include "fusion/epc/counter.h"

#include "fusion/epc/member_line.h"
#include "fusion/epc/members.h"
#include "fusion/input/words.h"

static void note_fault(struct ebb_epc_piece_report *report, const struct ebb_error *error)
{
    if (report->unreadable < EBB_EPC_FAULTS_KEPT) {
        report->faults[report->unreadable].line = report->lines + 1;
        report->faults[report->unreadable].error = *error;
    }
    report->unreadable++;
}

static enum ebb_status count_value(struct ebb_epc_counter *counter, struct ebb_text value,
                                   struct ebb_error *error)
{
    struct ebb_epc_fields tag;
    EBB_TRY(ebb_epc_read_value(value, &tag, error));
    ebb_epc_tally_add(&counter->tally, &tag);
    return EBB_OK;
}

static enum ebb_status count_row(struct ebb_epc_counter *counter,
                                 const struct ebb_epc_format *format, struct ebb_text row,
                                 struct ebb_error *error)
{
    /* A # with no space after it may start a row's number, so such a row counts if it can. */
    if (row.bytes[0] < '0' && (ebb_text_starts_with(row, "# ") || ebb_text_starts_with(row, "//")))
        return ebb_fail(error, EBB_INVALID, "it is a comment");
    struct ebb_text value = ebb_epc_format_value(format, row);
    if (count_value(counter, value, error) == EBB_OK)
        return EBB_OK;
    value = ebb_epc_bare(value);
    if (value.length == 0)
        return ebb_fail(error, EBB_INVALID, "there is no EPC in column %zu", format->column + 1);
    if (!ebb_text_equal_any_case(value, format->name))
        return error->status;
    counter->report.remarks++;
    return EBB_OK;
}

static enum ebb_status count_object(struct ebb_epc_counter *counter,
                                    const struct ebb_epc_format *format, struct ebb_text object,
                                    struct ebb_error *error)
{
    struct ebb_text value;
    if (ebb_epc_member_find(object, format->name, &value))
        return count_value(counter, value, error);

    const struct ebb_part *members;
    size_t count, found = 0;
    if (counter->members == NULL)
        counter->members = ebb_epc_members_new();
    EBB_TRY(ebb_epc_members_read(counter->members, object, &members, &count, error));
    for (size_t i = 0; i < count; i++) {
        if (!ebb_text_equal(members[i].key, format->name))
            continue;
        found++;
        if (count_value(counter, members[i].value, error) != EBB_OK)
            note_fault(&counter->report, error);
    }
    if (found == 0)
        return ebb_fail(error, EBB_INVALID, "there is no \"%.*s\"", EBB_QUOTE(format->name));
    return EBB_OK;
}

/* Whether it is only what goes around the objects of an array. */
static bool is_punctuation(struct ebb_text text)
{
    size_t at = 0;
    while (at < text.length && text.bytes[at] != '\0' && strchr("[], \t", text.bytes[at]) != NULL)
        at++;
    return at == text.length;
}

void ebb_epc_counter_feed(struct ebb_epc_counter *counter, const struct ebb_epc_format *format,
                          struct ebb_text piece)
{
    struct ebb_epc_piece_report *report = &counter->report;
    bool json = format->dialect.kind >= EBB_EPC_JSON_LINES;
    report->lines = report->remarks = report->unreadable = 0;
    for (struct ebb_epc_record record; ebb_epc_record_take(format->dialect, &piece, true, &record);
         report->lines += record.breaks) {
        struct ebb_error error;
        if (format->dialect.kind == EBB_EPC_JSON && is_punctuation(ebb_epc_bare(record.text)))
            continue;
        if ((json ? count_object : count_row)(counter, format, record.text, &error) == EBB_OK)
            continue;
        struct ebb_text bare = ebb_epc_bare(record.text);
        if (ebb_comment_mark(bare) > 0)
            report->remarks++;
        else if (bare.length > 0)
            note_fault(report, &error);
    }
}

void ebb_epc_counter_free(struct ebb_epc_counter *counter)
{
    ebb_epc_tally_free(&counter->tally);
    ebb_epc_members_free(&counter->members);
}
