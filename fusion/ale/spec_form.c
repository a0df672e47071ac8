#include "fusion/ale/spec_form.h"

#include "core/json.h"
#include "core/suggest.h"
#include "core/timestamp.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

enum count { OPTIONAL, REPEATED };

/* A list of these, in the schema's order, ends with one that has no name. */
struct form {
    const char *name;
    enum count count;
    const struct form *children;   /* NULL for an element that holds text. */
    const char *const *attributes; /* Ends with NULL. May be NULL. */
};

#define CHILDREN(...) ((const struct form[]){__VA_ARGS__, {NULL}})
#define ATTRIBUTES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LIST(name, item)                                                                           \
    {                                                                                              \
        name, OPTIONAL, CHILDREN({item, REPEATED})                                                 \
    }

static const struct form nothing[] = {{NULL}};
static const char *const unit[] = {"unit", NULL};

// clang-format off
static const struct form fieldspec[] = {
    {"fieldname"}, {"datatype"}, {"format"}, {"extension", OPTIONAL, nothing}, {NULL}};

static const struct form boundary[] = {
    {"startTrigger"},
    {"repeatPeriod", OPTIONAL, NULL, unit},
    {"stopTrigger"},
    {"duration", OPTIONAL, NULL, unit},
    {"stableSetInterval", OPTIONAL, NULL, unit},
    {"extension", OPTIONAL, CHILDREN(
        LIST("startTriggerList", "startTrigger"),
        LIST("stopTriggerList", "stopTrigger"),
        {"whenDataAvailable"},
        {"extension", OPTIONAL, nothing})},
    {NULL}};

static const struct form filter[] = {
    LIST("includePatterns", "includePattern"),
    LIST("excludePatterns", "excludePattern"),
    {"extension", OPTIONAL, CHILDREN(
        {"filterList", OPTIONAL, CHILDREN(
            {"filter", REPEATED, CHILDREN(
                {"includeExclude"},
                {"fieldspec", OPTIONAL, fieldspec},
                LIST("patList", "pat"),
                {"extension", OPTIONAL, nothing})})},
        {"extension", OPTIONAL, nothing})},
    {NULL}};

static const struct form output[] = {
    {"extension", OPTIONAL, CHILDREN(
        {"fieldList", OPTIONAL, CHILDREN(
            {"field", REPEATED, CHILDREN(
                {"fieldspec", OPTIONAL, fieldspec},
                {"name"},
                {"includeFieldSpecInReport"},
                {"extension", OPTIONAL, nothing})})},
        {"extension", OPTIONAL, nothing})},
    {NULL}};

static const struct form report[] = {
    {"reportSet", OPTIONAL, nothing, ATTRIBUTES("set")},
    {"filterSpec", OPTIONAL, filter},
    {"groupSpec", OPTIONAL, CHILDREN(
        {"pattern", REPEATED},
        {"extension", OPTIONAL, CHILDREN(
            {"fieldspec", OPTIONAL, fieldspec},
            {"extension", OPTIONAL, nothing})})},
    {"output", OPTIONAL, output, ATTRIBUTES(
        "includeEPC", "includeTag", "includeRawHex", "includeRawDecimal", "includeCount")},
    {"extension", OPTIONAL, CHILDREN(
        LIST("statProfileNames", "statProfileName"),
        {"extension", OPTIONAL, nothing})},
    {NULL}};

static const struct form whole[] = {
    LIST("logicalReaders", "logicalReader"),
    {"boundarySpec", OPTIONAL, boundary},
    {"reportSpecs", OPTIONAL, CHILDREN(
        {"reportSpec", REPEATED, report,
         ATTRIBUTES("reportName", "reportIfEmpty", "reportOnlyOnChange")})},
    {"extension", OPTIONAL, CHILDREN(
        LIST("primaryKeyFields", "primaryKeyField"),
        {"extension", OPTIONAL, nothing})},
    {NULL}};
// clang-format on

void ebb_ale_write_attribute(struct ebb_buffer *out, const char *name, struct ebb_text value)
{
    ebb_buffer_printf(out, " %s=\"", name);
    ebb_xml_escape_attribute(out, value);
    ebb_buffer_add_char(out, '"');
}

/* The schema lets other vendors add elements in namespaces of their own. */
static bool is_foreign(const struct ebb_xml *element)
{
    struct ebb_text uri = ebb_text_of(element->namespace_uri);
    return uri.length > 0 && !ebb_text_starts_with(uri, "urn:epcglobal:");
}

static enum ebb_status check_child(const struct ebb_xml *parent, const struct ebb_xml *child,
                                   const struct form *forms, struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(child->name)};
    for (const struct form *form = forms; form->name != NULL; form++) {
        if (strcmp(form->name, child->name) == 0)
            return EBB_OK;
    }
    for (const struct form *form = forms; form->name != NULL; form++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(form->name));
    return ebb_fail(error, EBB_INVALID, "<%s> cannot hold <%s>%s", parent->name, child->name,
                    ebb_suggestion_phrase(&suggestion));
}

static void copy_attributes(struct ebb_buffer *out, const struct ebb_xml *element,
                            const char *const *names)
{
    for (; names != NULL && *names != NULL; names++) {
        struct ebb_text value = ebb_text_of(ebb_xml_attribute(element, *names));
        if (value.bytes != NULL)
            ebb_ale_write_attribute(out, *names, value);
    }
}

static enum ebb_status copy_children(struct ebb_buffer *out, const struct ebb_xml *parent,
                                     const struct form *forms, struct ebb_error *error);

/* `number` counts the elements of this name from 1. */
static enum ebb_status copy_element(struct ebb_buffer *out, const struct ebb_xml *element,
                                    const struct form *form, size_t number, struct ebb_error *error)
{
    if (number > 1 && form->count != REPEATED)
        return ebb_fail(error, EBB_INVALID, "<%s> is given twice", form->name);
    ebb_buffer_printf(out, "<%s", form->name);
    if (form->children == report && ebb_xml_attribute(element, "reportName") == NULL)
        ebb_buffer_printf(out, " reportName=\"report%zu\"", number);
    copy_attributes(out, element, form->attributes);
    ebb_buffer_add_char(out, '>');
    if (form->children != NULL) {
        EBB_TRY(copy_children(out, element, form->children, error));
    } else {
        struct ebb_text text;
        EBB_TRY(ebb_xml_string(element, &text, error));
        ebb_xml_escape(out, ebb_text_trim(text));
    }
    ebb_xml_close(out, form->name);
    return EBB_OK;
}

static enum ebb_status copy_children(struct ebb_buffer *out, const struct ebb_xml *parent,
                                     const struct form *forms, struct ebb_error *error)
{
    const struct ebb_xml *first;
    EBB_TRY(ebb_xml_items(parent, &first, error));
    for (const struct ebb_xml *child = first; child != NULL; child = child->next) {
        if (!is_foreign(child))
            EBB_TRY(check_child(parent, child, forms, error));
    }
    for (const struct form *form = forms; form->name != NULL; form++) {
        size_t number = 0;
        /* An extension that is left with nothing in it would not be valid. */
        if (form->children == nothing && form->attributes == NULL)
            continue;
        for (const struct ebb_xml *child = first; child != NULL; child = child->next) {
            if (!child->nil && !is_foreign(child) && strcmp(child->name, form->name) == 0)
                EBB_TRY(copy_element(out, child, form, ++number, error));
        }
    }
    return EBB_OK;
}

static bool is_decimal(struct ebb_text text)
{
    return ebb_json_is_number(text) && strpbrk(text.bytes, "eE") == NULL;
}

/* RFC 3339 allows more than the schema does: a space, small letters, a leap second, the year 0. */
static bool is_date_time(struct ebb_text text)
{
    struct ebb_error ignored;
    int64_t time;
    size_t seconds_end = strlen("2026-03-01T10:00:00");
    if (text.length < seconds_end || text.bytes[10] != 'T' || text.bytes[16] != ':' ||
        text.bytes[17] == '6' || ebb_text_starts_with(text, "0000"))
        return false;
    const char *zone = text.bytes + seconds_end + strspn(text.bytes + seconds_end, ".0123456789");
    return (*zone == '\0' || *zone == 'Z' || strlen(zone) == strlen("+01:00")) &&
           ebb_time_parse(text, EBB_ZONELESS_IS_UTC, &time, &ignored) == EBB_OK;
}

enum ebb_status ebb_ale_spec_normalise(const struct ebb_xml *spec, int64_t now,
                                       struct ebb_buffer *attributes, struct ebb_buffer *content,
                                       struct ebb_error *error)
{
    char formatted[EBB_TIME_SIZE];
    struct ebb_text version = ebb_text_of(ebb_xml_attribute(spec, "schemaVersion"));
    struct ebb_text created = ebb_text_of(ebb_xml_attribute(spec, "creationDate"));
    ebb_ale_write_attribute(attributes, "schemaVersion",
                            version.length > 0 && is_decimal(version) ? version : EBB_TEXT("1.1"));
    ebb_ale_write_attribute(attributes, "creationDate",
                            is_date_time(created) ? created : ebb_time_format(now, formatted));
    copy_attributes(attributes, spec, ATTRIBUTES("includeSpecInReports"));
    return copy_children(content, spec, whole, error);
}
