/* One report of a spec: its set, filters, groups and output. */
#include "core/memory.h"
#include "fusion/ale/spec_parts.h"

static enum ebb_status read_set(const struct ebb_xml *element, enum ebb_ale_set *set,
                                struct ebb_error *error)
{
    static const char *const names[] = {[EBB_ALE_CURRENT] = "CURRENT",
                                        [EBB_ALE_ADDITIONS] = "ADDITIONS",
                                        [EBB_ALE_DELETIONS] = "DELETIONS"};
    struct ebb_text given = ebb_ale_attribute(element, "set");
    for (size_t i = 0; i < EBB_COUNT(names); i++) {
        *set = (enum ebb_ale_set)i;
        if (ebb_text_is(given, names[i]))
            return EBB_OK;
    }
    return ebb_fail(error, EBB_INVALID,
                    "the report set must be CURRENT, ADDITIONS or DELETIONS, not \"%.*s\"",
                    EBB_QUOTE(given));
}

static enum ebb_status read_patterns(const struct ebb_xml *element, enum ebb_epc_pattern_use use,
                                     struct ebb_arena *arena, struct ebb_epc_pattern_list *patterns,
                                     struct ebb_error *error)
{
    patterns->count = ebb_ale_count(element);
    patterns->items = ebb_arena_alloc(arena, patterns->count * sizeof *patterns->items);
    for (size_t i = 0; i < patterns->count; i++, element = element->next)
        EBB_TRY(ebb_epc_pattern_parse(element->text, use, &patterns->items[i], error));
    return EBB_OK;
}

static enum ebb_status add_filter(const struct ebb_xml *first_pattern, bool includes,
                                  struct ebb_arena *arena, struct ebb_ale_report_spec *report,
                                  struct ebb_error *error)
{
    if (first_pattern == NULL)
        return EBB_OK;
    struct ebb_ale_filter *filter = ebb_arena_alloc(arena, sizeof *filter);
    *filter = (struct ebb_ale_filter){report->filters, includes};
    report->filters = filter;
    return read_patterns(first_pattern, EBB_EPC_FOR_FILTER, arena, &filter->patterns, error);
}

static enum ebb_status read_format(const struct ebb_xml *fieldspec, struct ebb_ale_field *field,
                                   struct ebb_error *error)
{
    static const struct {
        const char *name;
        enum ebb_epc_form form;
    } formats[] = {{"epc-tag", EBB_EPC_TAG_URI},
                   {"epc-pure", EBB_EPC_PURE_URI},
                   {"epc-hex", EBB_EPC_RAW_HEX},
                   {"epc-decimal", EBB_EPC_RAW_DECIMAL}};
    struct ebb_text datatype = ebb_ale_text_at(fieldspec, "datatype");
    struct ebb_text format = ebb_ale_text_at(fieldspec, "format");
    if (datatype.length > 0 && !ebb_text_is(datatype, "epc"))
        return ebb_fail(error, EBB_INVALID, "the field epc has the datatype epc, not \"%.*s\"",
                        EBB_QUOTE(datatype));
    for (size_t i = 0; i < EBB_COUNT(formats); i++) {
        field->form = formats[i].form;
        field->format = formats[i].name;
        if (format.length == 0 || ebb_text_is(format, formats[i].name))
            return EBB_OK;
    }
    return ebb_fail(error, EBB_INVALID,
                    "the format must be epc-tag, epc-pure, epc-hex or epc-decimal, not \"%.*s\"",
                    EBB_QUOTE(format));
}

static enum ebb_status require_epc(const struct ebb_xml *fieldspec, struct ebb_error *error)
{
    struct ebb_text name = ebb_ale_text_at(fieldspec, "fieldname");
    if (!ebb_text_is(name, "epc"))
        return ebb_fail(error, EBB_INVALID,
                        "filters and groups take only the fieldname epc, not \"%.*s\"",
                        EBB_QUOTE(name));
    return read_format(fieldspec, &(struct ebb_ale_field){0}, error);
}

static enum ebb_status read_filters(const struct ebb_xml *spec, struct ebb_arena *arena,
                                    struct ebb_ale_report_spec *report, struct ebb_error *error)
{
    EBB_TRY(add_filter(ebb_ale_find(spec, "includePatterns/includePattern"), true, arena, report,
                       error));
    EBB_TRY(add_filter(ebb_ale_find(spec, "excludePatterns/excludePattern"), false, arena, report,
                       error));
    for (const struct ebb_xml *member = ebb_ale_find(spec, "extension/filterList/filter");
         member != NULL; member = member->next) {
        struct ebb_text way = ebb_ale_text_at(member, "includeExclude");
        const struct ebb_xml *pattern = ebb_ale_find(member, "patList/pat");
        if (!ebb_text_is(way, "INCLUDE") && !ebb_text_is(way, "EXCLUDE"))
            return ebb_fail(error, EBB_INVALID,
                            "<includeExclude> must be INCLUDE or EXCLUDE, not \"%.*s\"",
                            EBB_QUOTE(way));
        EBB_TRY(require_epc(ebb_ale_find(member, "fieldspec"), error));
        if (pattern == NULL)
            return ebb_fail(error, EBB_INVALID, "a filter's <patList> holds no pattern");
        EBB_TRY(add_filter(pattern, ebb_text_is(way, "INCLUDE"), arena, report, error));
    }
    return EBB_OK;
}

static enum ebb_status read_groups(const struct ebb_xml *spec, struct ebb_arena *arena,
                                   struct ebb_epc_pattern_list *groups, struct ebb_error *error)
{
    const struct ebb_xml *fieldspec = ebb_ale_find(spec, "extension/fieldspec");
    if (fieldspec != NULL)
        EBB_TRY(require_epc(fieldspec, error));
    EBB_TRY(read_patterns(ebb_ale_find(spec, "pattern"), EBB_EPC_FOR_GROUP, arena, groups, error));
    return ebb_epc_patterns_check_groups(groups->items, groups->count, error);
}

static bool is_other_tag_memory(struct ebb_text fieldname)
{
    static const char *const built_in[] = {"killPwd",  "accessPwd", "epcBank", "tidBank",
                                           "userBank", "afi",       "nsi"};
    for (size_t i = 0; i < EBB_COUNT(built_in); i++) {
        if (ebb_text_is(fieldname, built_in[i]))
            return true;
    }
    return ebb_text_starts_with(fieldname, "@"); /* An address in a bank. */
}

static enum ebb_status read_field(const struct ebb_xml *element, struct ebb_ale_field *field,
                                  struct ebb_error *error)
{
    const struct ebb_xml *fieldspec = ebb_ale_find(element, "fieldspec");
    field->fieldname = ebb_ale_text_at(fieldspec, "fieldname");
    field->name = ebb_ale_text_at(element, "name");
    if (field->name.length == 0)
        field->name = field->fieldname;
    field->has_value = ebb_text_is(field->fieldname, "epc");
    if (!field->has_value && !is_other_tag_memory(field->fieldname))
        return ebb_fail(error, EBB_INVALID, "the fieldname \"%.*s\" is unknown",
                        EBB_QUOTE(field->fieldname));
    if (field->name.length > EBB_XML_MAX_NAME_BYTES ||
        field->fieldname.length > EBB_XML_MAX_NAME_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "a field's name is past the limit of %d bytes",
                        EBB_XML_MAX_NAME_BYTES);
    if (field->has_value)
        EBB_TRY(read_format(fieldspec, field, error));
    return ebb_ale_read_flag(element, "includeFieldSpecInReport", &field->includes_fieldspec,
                             error);
}

static enum ebb_status read_output(const struct ebb_xml *output, struct ebb_arena *arena,
                                   struct ebb_ale_report_spec *report, struct ebb_error *error)
{
    EBB_TRY(ebb_ale_read_flag(output, "includeEPC", &report->includes_epc, error));
    EBB_TRY(ebb_ale_read_flag(output, "includeTag", &report->includes_tag, error));
    EBB_TRY(ebb_ale_read_flag(output, "includeRawHex", &report->includes_raw_hex, error));
    EBB_TRY(ebb_ale_read_flag(output, "includeRawDecimal", &report->includes_raw_decimal, error));
    EBB_TRY(ebb_ale_read_flag(output, "includeCount", &report->includes_count, error));
    const struct ebb_xml *field = ebb_ale_find(output, "extension/fieldList/field");
    size_t count = ebb_ale_count(field);
    if (count > EBB_ALE_MAX_FIELDS)
        return ebb_fail(error, EBB_TOO_LARGE, "<fieldList> has %zu fields; the limit is %d", count,
                        EBB_ALE_MAX_FIELDS);
    report->fields = ebb_arena_alloc(arena, count * sizeof *report->fields);
    for (; field != NULL; field = field->next)
        EBB_TRY(read_field(field, &report->fields[report->field_count++], error));
    if (!report->includes_epc && !report->includes_tag && !report->includes_raw_hex &&
        !report->includes_raw_decimal && !report->includes_count && count == 0)
        return ebb_fail(error, EBB_INVALID,
                        "<output> asks for nothing; set includeEPC, includeTag, includeRawHex, "
                        "includeRawDecimal or includeCount");
    return EBB_OK;
}

enum ebb_status ebb_ale_read_report(const struct ebb_xml *element, struct ebb_arena *arena,
                                    struct ebb_ale_report_spec *report, struct ebb_error *error)
{
    EBB_TRY(ebb_ale_read_flag(element, "reportIfEmpty", &report->if_empty, error));
    EBB_TRY(ebb_ale_read_flag(element, "reportOnlyOnChange", &report->only_on_change, error));
    EBB_TRY(read_set(ebb_ale_find(element, "reportSet"), &report->set, error));
    EBB_TRY(read_filters(ebb_ale_find(element, "filterSpec"), arena, report, error));
    EBB_TRY(read_groups(ebb_ale_find(element, "groupSpec"), arena, &report->groups, error));
    for (const struct ebb_xml *profile =
             ebb_ale_find(element, "extension/statProfileNames/statProfileName");
         profile != NULL; profile = profile->next) {
        report->includes_timestamps = ebb_text_is(profile->text, "TagTimestamps");
        if (!report->includes_timestamps)
            return ebb_fail(error, EBB_INVALID,
                            "the statistics profile must be TagTimestamps, not \"%.*s\"",
                            EBB_QUOTE(profile->text));
    }
    return read_output(ebb_ale_find(element, "output"), arena, report, error);
}

bool ebb_ale_report_admits(const struct ebb_ale_report_spec *report,
                           const struct ebb_epc_fields *tag)
{
    for (const struct ebb_ale_filter *filter = report->filters; filter; filter = filter->next) {
        const struct ebb_epc_pattern_list *patterns = &filter->patterns;
        if ((ebb_epc_patterns_find(patterns->items, patterns->count, tag) != NULL) !=
            filter->includes)
            return false;
    }
    return true;
}
