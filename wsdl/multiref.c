#include "wsdl/multiref.h"

#include "core/limits.h"
#include "core/map.h"
#include "wsdl/values.h"

struct resolver {
    struct ebb_map ids;
    const struct ebb_xml *path[EBB_MAX_NESTING]; /* The elements being resolved. */
    size_t elements;
    size_t bytes;
    struct ebb_error *error;
};

static bool has_reference(const struct ebb_xml *element)
{
    for (const struct ebb_xml *child = element->children; child != NULL; child = child->next) {
        if (has_reference(child))
            return true;
    }
    return ebb_xml_attribute(element, "href") != NULL;
}

static enum ebb_status index_ids(struct resolver *resolver, struct ebb_xml *element)
{
    const char *id = ebb_xml_attribute(element, "id");
    if (id != NULL) {
        struct ebb_map_entry *entry = ebb_map_put(&resolver->ids, ebb_text_of(id));
        if (entry->pointer != NULL)
            return ebb_fail(resolver->error, EBB_INVALID, "two elements have id=\"%s\"", id);
        entry->pointer = element;
    }
    for (struct ebb_xml *child = element->children; child != NULL; child = child->next)
        EBB_TRY(index_ids(resolver, child));
    return EBB_OK;
}

static enum ebb_status enter(struct resolver *resolver, const struct ebb_xml *element, size_t depth)
{
    if (depth == EBB_MAX_NESTING)
        return ebb_fail(resolver->error, EBB_TOO_LARGE,
                        "the references are past the nesting limit of %d", EBB_MAX_NESTING);
    resolver->path[depth] = element;
    if (++resolver->elements > EBB_XML_MAX_ITEMS || resolver->bytes > EBB_MAX_REQUEST_BYTES)
        return ebb_fail(resolver->error, EBB_TOO_LARGE,
                        "the references expand past the limit of %d elements and %d MiB",
                        EBB_XML_MAX_ITEMS, EBB_MAX_REQUEST_BYTES >> 20);
    return EBB_OK;
}

static enum ebb_status find_target(const struct resolver *resolver, const char *href, size_t depth,
                                   struct ebb_xml **target)
{
    const struct ebb_map_entry *entry =
        href[0] == '#' ? ebb_map_find(&resolver->ids, ebb_text_of(href + 1)) : NULL;
    if (entry == NULL)
        return ebb_fail(resolver->error, EBB_INVALID, "href=\"%s\" refers to nothing in the Body",
                        href);
    for (size_t i = 0; i <= depth; i++) {
        if (resolver->path[i] == entry->pointer)
            return ebb_fail(resolver->error, EBB_INVALID, "href=\"%s\" is cyclic", href);
    }
    *target = entry->pointer;
    return EBB_OK;
}

static enum ebb_status resolve(struct resolver *resolver, struct ebb_xml *element, size_t depth)
{
    const char *href = ebb_xml_attribute(element, "href");
    resolver->bytes += href != NULL ? strlen(href) : element->text.length;
    EBB_TRY(enter(resolver, element, depth));
    if (href == NULL) {
        for (struct ebb_xml *child = element->children; child != NULL; child = child->next)
            EBB_TRY(resolve(resolver, child, depth + 1));
        return EBB_OK;
    }
    struct ebb_xml *target;
    EBB_TRY(find_target(resolver, href, depth, &target));
    EBB_TRY(resolve(resolver, target, depth + 1));
    element->text = target->text;
    element->children = target->children;
    element->nil = target->nil;
    return EBB_OK;
}

enum ebb_status ebb_multiref_resolve(struct ebb_xml *body, struct ebb_xml *operation,
                                     struct ebb_error *error)
{
    if (!has_reference(operation))
        return EBB_OK;
    struct resolver resolver = {.error = error};
    enum ebb_status status = index_ids(&resolver, body);
    if (status == EBB_OK)
        status = resolve(&resolver, operation, 0);
    ebb_map_free(&resolver.ids);
    return status;
}
