#include "wsdl/values.h"

#include <strings.h>

#include "core/suggest.h"

const char *ebb_xml_attribute(const struct ebb_xml *element, const char *name)
{
    for (const struct ebb_xml_attribute *a = element->attributes; a != NULL; a = a->next) {
        if (strcmp(a->name, name) == 0)
            return a->value;
    }
    return NULL;
}

struct ebb_xml *ebb_xml_child(const struct ebb_xml *element, const char *name)
{
    struct ebb_xml *child = element->children;
    while (child != NULL && strcmp(child->name, name) != 0)
        child = child->next;
    return child;
}

enum ebb_status ebb_xml_string(const struct ebb_xml *element, struct ebb_text *text,
                               struct ebb_error *error)
{
    *text = (struct ebb_text){0};
    if (ebb_xml_is_null(element))
        return EBB_OK;
    if (element->children != NULL)
        return ebb_fail(error, EBB_INVALID,
                        "<%s> must be text but holds the markup <%s>; escape it or use CDATA",
                        element->name, element->children->name);
    *text = element->text;
    return EBB_OK;
}

bool ebb_xml_text_to_integer(struct ebb_text text, int64_t *value)
{
    text = ebb_text_trim(text);
    bool plus = text.length > 1 && text.bytes[0] == '+' && ebb_is_digit(text.bytes[1]);
    return ebb_text_to_integer(ebb_text_after(text, plus), value);
}

enum ebb_status ebb_xml_integer(const struct ebb_xml *element, int64_t *value,
                                struct ebb_error *error)
{
    struct ebb_text text;
    EBB_TRY(ebb_xml_string(element, &text, error));
    if (ebb_xml_is_null(element) || ebb_xml_text_to_integer(text, value))
        return EBB_OK;
    return ebb_fail(error, EBB_INVALID, "<%s> must be a 64-bit integer, not \"%.*s\"",
                    element->name, EBB_QUOTE(text));
}

enum ebb_status ebb_xml_items(const struct ebb_xml *element, const struct ebb_xml **first,
                              struct ebb_error *error)
{
    *first = NULL;
    if (ebb_xml_is_null(element))
        return EBB_OK;
    struct ebb_text stray = ebb_text_trim(element->text);
    if (stray.length > 0)
        return ebb_fail(error, EBB_INVALID, "<%s> must hold elements, not the text \"%.*s\"",
                        element->name, EBB_QUOTE(stray));
    *first = element->children;
    return EBB_OK;
}

static enum ebb_status unknown_field(const struct ebb_xml *element, const struct ebb_xml *child,
                                     const char *const *names, size_t count,
                                     struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(child->name)};
    for (size_t i = 0; i < count; i++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(names[i]));
    return ebb_fail(error, EBB_INVALID, "<%s> has no field <%s>%s", element->name, child->name,
                    ebb_suggestion_phrase(&suggestion));
}

enum ebb_status ebb_xml_fields(const struct ebb_xml *element, const char *const *names,
                               size_t count, const struct ebb_xml **fields, struct ebb_error *error)
{
    for (size_t i = 0; i < count; i++)
        fields[i] = NULL;
    const struct ebb_xml *child;
    EBB_TRY(ebb_xml_items(element, &child, error));
    for (; child != NULL; child = child->next) {
        size_t i = 0;
        while (i < count && strcasecmp(child->name, names[i]) != 0)
            i++;
        if (i == count)
            return unknown_field(element, child, names, count, error);
        if (fields[i] != NULL)
            return ebb_fail(error, EBB_INVALID, "<%s> is given twice in <%s>", child->name,
                            element->name);
        fields[i] = child;
    }
    return EBB_OK;
}
