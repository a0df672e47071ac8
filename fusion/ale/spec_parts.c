#include "fusion/ale/spec_parts.h"

#include "wsdl/values.h"

const struct ebb_xml *ebb_ale_find(const struct ebb_xml *element, const char *path)
{
    struct ebb_text rest = ebb_text_of(path), name;
    for (bool more = true; more && element != NULL;) {
        more = ebb_text_take_until(&rest, '/', &name);
        element = element->children;
        while (element != NULL && !ebb_text_is(name, element->name))
            element = element->next;
    }
    return element;
}

size_t ebb_ale_count(const struct ebb_xml *first)
{
    size_t count = 0;
    for (const struct ebb_xml *at = first; at && strcmp(at->name, first->name) == 0; at = at->next)
        count++;
    return count;
}

struct ebb_text ebb_ale_text_at(const struct ebb_xml *element, const char *path)
{
    const struct ebb_xml *found = ebb_ale_find(element, path);
    return found != NULL ? found->text : EBB_TEXT("");
}

struct ebb_text ebb_ale_attribute(const struct ebb_xml *element, const char *name)
{
    return ebb_text_of(element != NULL ? ebb_xml_attribute(element, name) : NULL);
}

enum ebb_status ebb_ale_read_flag(const struct ebb_xml *element, const char *name, bool *value,
                                  struct ebb_error *error)
{
    const struct ebb_xml *child = ebb_ale_find(element, name);
    struct ebb_text given = child != NULL ? child->text : ebb_ale_attribute(element, name);
    *value = false;
    if (child == NULL && given.bytes == NULL)
        return EBB_OK;
    given = ebb_text_trim(given);
    *value = ebb_text_is(given, "true") || ebb_text_is(given, "1");
    if (*value || ebb_text_is(given, "false") || ebb_text_is(given, "0"))
        return EBB_OK;
    return ebb_fail(error, EBB_INVALID, "%s must be true or false, not \"%.*s\"", name,
                    EBB_QUOTE(given));
}
