#include "fusion/ale/spec.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/ale/spec_form.h"
#include "fusion/ale/spec_parts.h"
#include "wsdl/values.h"

/* Thousands of years: a longer time acts the same, and sums of these cannot overflow. */
#define LONGEST_TIME (INT64_C(1) << 48)

static enum ebb_status read_time(const struct ebb_xml *boundary, const char *name, int64_t *time,
                                 struct ebb_error *error)
{
    const struct ebb_xml *element = ebb_ale_find(boundary, name);
    if (element == NULL)
        return EBB_OK;
    struct ebb_text unit = ebb_ale_attribute(element, "unit");
    if (!ebb_text_is(unit, "MS"))
        return ebb_fail(error, EBB_INVALID, "the time unit of <%s> must be MS, not \"%.*s\"", name,
                        EBB_QUOTE(unit));
    EBB_TRY(ebb_xml_integer(element, time, error));
    if (*time < 0)
        return ebb_fail(error, EBB_INVALID, "<%s> must not be negative", name);
    *time = *time < LONGEST_TIME ? *time : LONGEST_TIME;
    return EBB_OK;
}

/* ALE 1.0 has one trigger, which clients send empty for none; 1.1 adds a list. */
static enum ebb_status read_triggers(struct ebb_text single, const struct ebb_xml *listed,
                                     struct ebb_arena *arena, struct ebb_ale_triggers *triggers,
                                     struct ebb_error *error)
{
    triggers->items = ebb_arena_alloc(arena, (ebb_ale_count(listed) + 1) * sizeof *triggers->items);
    if (single.length > 0)
        EBB_TRY(ebb_ale_trigger_parse(single, &triggers->items[triggers->count++], error));
    for (; listed != NULL; listed = listed->next)
        EBB_TRY(ebb_ale_trigger_parse(listed->text, &triggers->items[triggers->count++], error));
    return EBB_OK;
}

static enum ebb_status read_boundary(const struct ebb_xml *element, struct ebb_ale_spec *spec,
                                     struct ebb_error *error)
{
    struct ebb_ale_boundary *boundary = &spec->boundary;
    const struct ebb_xml *extension = ebb_ale_find(element, "extension");
    if (element == NULL)
        return ebb_fail(error, EBB_INVALID, "<boundarySpec> is missing");
    EBB_TRY(read_time(element, "repeatPeriod", &boundary->repeat_period, error));
    EBB_TRY(read_time(element, "duration", &boundary->duration, error));
    EBB_TRY(read_time(element, "stableSetInterval", &boundary->stable_set_interval, error));
    EBB_TRY(read_triggers(ebb_ale_text_at(element, "startTrigger"),
                          ebb_ale_find(extension, "startTriggerList/startTrigger"), &spec->arena,
                          &boundary->start, error));
    EBB_TRY(read_triggers(ebb_ale_text_at(element, "stopTrigger"),
                          ebb_ale_find(extension, "stopTriggerList/stopTrigger"), &spec->arena,
                          &boundary->stop, error));
    EBB_TRY(
        ebb_ale_read_flag(extension, "whenDataAvailable", &boundary->when_data_available, error));
    if (boundary->duration == 0 && boundary->stable_set_interval == 0 &&
        boundary->stop.count == 0 && !boundary->when_data_available)
        return ebb_fail(error, EBB_INVALID,
                        "<boundarySpec> has no stop condition; give a duration, a "
                        "stableSetInterval, a stopTrigger or whenDataAvailable");
    return EBB_OK;
}

static enum ebb_status read_readers(const struct ebb_xml *reader, struct ebb_ale_spec *spec,
                                    struct ebb_error *error)
{
    if (reader == NULL)
        return ebb_fail(error, EBB_INVALID, "<logicalReaders> names no logical reader");
    spec->readers = ebb_arena_alloc(&spec->arena, ebb_ale_count(reader) * sizeof *spec->readers);
    for (; reader != NULL; reader = reader->next) {
        if (reader->text.length == 0)
            return ebb_fail(error, EBB_INVALID, "a <logicalReader> is empty");
        spec->readers[spec->reader_count++] = reader->text;
    }
    return EBB_OK;
}

static enum ebb_status read_reports(const struct ebb_xml *element, struct ebb_ale_spec *spec,
                                    struct ebb_error *error)
{
    size_t count = ebb_ale_count(element);
    if (count == 0)
        return ebb_fail(error, EBB_INVALID, "<reportSpecs> holds no report spec");
    if (count > EBB_ALE_MAX_REPORTS)
        return ebb_fail(error, EBB_TOO_LARGE, "there are %zu report specs; the limit is %d", count,
                        EBB_ALE_MAX_REPORTS);
    spec->reports = ebb_arena_alloc(&spec->arena, count * sizeof *spec->reports);
    for (; element != NULL; element = element->next) {
        struct ebb_ale_report_spec *report = &spec->reports[spec->report_count++];
        report->name = ebb_ale_attribute(element, "reportName");
        for (const struct ebb_ale_report_spec *other = spec->reports; other < report; other++) {
            if (ebb_text_equal(other->name, report->name))
                return ebb_fail(error, EBB_INVALID, "duplicate report name \"%.*s\"",
                                EBB_QUOTE(report->name));
        }
        if (ebb_ale_read_report(element, &spec->arena, report, error) != EBB_OK)
            return ebb_wrap(error, "report \"%.*s\"", EBB_QUOTE(report->name));
    }
    return EBB_OK;
}

static enum ebb_status check_primary_key(const struct ebb_xml *field, struct ebb_error *error)
{
    for (; field != NULL; field = field->next) {
        if (!ebb_text_is(field->text, "epc"))
            return ebb_fail(error, EBB_INVALID, "the primary key field must be epc, not \"%.*s\"",
                            EBB_QUOTE(field->text));
    }
    return EBB_OK;
}

/* The spec is read from its own document, so that it means the same after a restart. */
static enum ebb_status read_document(struct ebb_ale_spec *spec, struct ebb_error *error)
{
    struct ebb_xml *root;
    if (spec->document.length > EBB_ALE_MAX_SPEC_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the ECSpec has %zu bytes; the limit is %d",
                        spec->document.length, EBB_ALE_MAX_SPEC_BYTES);
    EBB_TRY(ebb_xml_parse_embedded(spec->document, &spec->arena, &root, error));
    EBB_TRY(ebb_ale_read_flag(root, "includeSpecInReports", &spec->include_in_reports, error));
    EBB_TRY(read_boundary(ebb_ale_find(root, "boundarySpec"), spec, error));
    EBB_TRY(read_readers(ebb_ale_find(root, "logicalReaders/logicalReader"), spec, error));
    EBB_TRY(read_reports(ebb_ale_find(root, "reportSpecs/reportSpec"), spec, error));
    return check_primary_key(ebb_ale_find(root, "extension/primaryKeyFields/primaryKeyField"),
                             error);
}

static enum ebb_status write_document(const struct ebb_xml *element, int64_t now,
                                      struct ebb_ale_spec *spec, struct ebb_error *error)
{
    struct ebb_buffer attributes = {0}, content = {0}, document = {0};
    enum ebb_status status = ebb_ale_spec_normalise(element, now, &attributes, &content, error);
    spec->attributes = ebb_arena_take(&spec->arena, &attributes);
    spec->content = ebb_arena_take(&spec->arena, &content);
    ebb_buffer_printf(&document,
                      "<ale:ECSpec xmlns:ale=\"" EBB_ALE_NAMESPACE "\"%s>%s</ale:ECSpec>",
                      spec->attributes.bytes, spec->content.bytes);
    spec->document = ebb_arena_take(&spec->arena, &document);
    return status;
}

enum ebb_status ebb_ale_spec_read(const struct ebb_xml *element, int64_t now,
                                  struct ebb_ale_spec **spec, struct ebb_error *error)
{
    *spec = NULL;
    if (ebb_xml_is_null(element))
        return ebb_fail(error, EBB_INVALID, "the ECSpec is missing");
    *spec = ebb_alloc(sizeof **spec);
    enum ebb_status status = write_document(element, now, *spec, error);
    if (status == EBB_OK)
        status = read_document(*spec, error);
    if (status != EBB_OK)
        ebb_ale_spec_free(spec);
    return status;
}

enum ebb_status ebb_ale_spec_parse(struct ebb_text document, int64_t now,
                                   struct ebb_ale_spec **spec, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_xml *root;
    *spec = NULL;
    enum ebb_status status = ebb_xml_parse_embedded(document, &arena, &root, error);
    if (status == EBB_OK)
        status = ebb_ale_spec_read(root, now, spec, error);
    ebb_arena_free(&arena);
    return status;
}

void ebb_ale_spec_free(struct ebb_ale_spec **spec)
{
    if (*spec != NULL)
        ebb_arena_free(&(*spec)->arena);
    free(*spec);
    *spec = NULL;
}

bool ebb_ale_spec_looks_back(const struct ebb_ale_spec *spec)
{
    for (size_t i = 0; i < spec->report_count; i++) {
        if (spec->reports[i].set != EBB_ALE_CURRENT || spec->reports[i].only_on_change)
            return true;
    }
    return false;
}
