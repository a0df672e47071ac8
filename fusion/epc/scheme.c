#include "fusion/epc/scheme.h"

const struct ebb_epc_layout ebb_epc_layouts[] = {
    [EBB_EPC_RAW] = {"raw"},
    [EBB_EPC_SGTIN] = {"sgtin", {"filter", "company prefix", "item reference", "serial"}, 38, 13},
    [EBB_EPC_SSCC] = {"sscc", {"filter", "company prefix", "serial reference"}, 24, 17},
    [EBB_EPC_SGLN] = {"sgln",
                      {"filter", "company prefix", "location reference", "extension"},
                      41,
                      12},
    [EBB_EPC_GRAI] = {"grai", {"filter", "company prefix", "asset type", "serial"}, 38, 12},
    [EBB_EPC_GIAI] = {"giai", {"filter", "company prefix", "asset reference"}, 0, 0},
    [EBB_EPC_GID] = {"gid", {NULL, "manager", "class", "serial"}, 36, 0},
};

const char *ebb_epc_scheme_name(enum ebb_epc_scheme scheme)
{
    return ebb_epc_layouts[scheme].name;
}

bool ebb_epc_has_field(const struct ebb_epc_fields *fields, enum ebb_epc_field field)
{
    return ebb_epc_layouts[fields->scheme].field_names[field] != NULL &&
           fields->value[field] != EBB_EPC_NO_FILTER;
}

static enum ebb_epc_scheme scheme_named(struct ebb_text name, bool sized)
{
    for (enum ebb_epc_scheme scheme = EBB_EPC_SGTIN; scheme <= EBB_EPC_GID; scheme++) {
        const char *known = ebb_epc_layouts[scheme].name;
        if (ebb_text_starts_with(name, known) &&
            ebb_text_is(ebb_text_after(name, strlen(known)), sized ? "-96" : ""))
            return scheme;
    }
    return EBB_EPC_RAW;
}

static enum ebb_status wrong_field_count(enum ebb_epc_scheme scheme, bool sized,
                                         struct ebb_error *error)
{
    struct ebb_buffer names = {0};
    unsigned count = 0;
    for (unsigned field = sized ? 0 : 1; field < EBB_EPC_FIELD_COUNT; field++)
        if (ebb_epc_layouts[scheme].field_names[field] != NULL)
            ebb_buffer_printf(&names, "%s%s", count++ > 0 ? ", " : "",
                              ebb_epc_layouts[scheme].field_names[field]);
    ebb_error_set(error, EBB_INVALID, "%s%s has %u fields, parted by dots: %s",
                  ebb_epc_layouts[scheme].name, sized ? "-96" : "", count,
                  ebb_buffer_text(&names).bytes);
    ebb_buffer_free(&names);
    return EBB_INVALID;
}

enum ebb_status ebb_epc_split(struct ebb_text text, bool sized, enum ebb_epc_scheme *scheme,
                              struct ebb_text parts[EBB_EPC_FIELD_COUNT], struct ebb_error *error)
{
    size_t at = 0;
    while (at < text.length && text.bytes[at] != ':')
        at++;
    struct ebb_text name = {text.bytes, at};
    *scheme = scheme_named(name, sized);
    if (*scheme == EBB_EPC_RAW)
        return ebb_fail(error, EBB_INVALID, "the scheme \"%.*s\" is not one of %s", EBB_QUOTE(name),
                        sized ? "sgtin-96, sscc-96, sgln-96, grai-96, giai-96 and gid-96"
                              : "sgtin, sscc, sgln, grai, giai and gid");

    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++) {
        parts[field] = (struct ebb_text){0};
        if (ebb_epc_layouts[*scheme].field_names[field] == NULL ||
            (field == EBB_EPC_FILTER && !sized))
            continue;
        if (at == text.length)
            return wrong_field_count(*scheme, sized, error);
        size_t start = ++at;
        while (at < text.length && text.bytes[at] != '.')
            at++;
        parts[field] = (struct ebb_text){text.bytes + start, at - start};
    }
    return at == text.length ? EBB_OK : wrong_field_count(*scheme, sized, error);
}

bool ebb_epc_number(struct ebb_text text, uint64_t *value)
{
    uint64_t total = 0;
    for (size_t i = 0; i < text.length; i++)
        if (!ebb_is_digit(text.bytes[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, text.bytes[i] - '0', &total))
            return false;
    *value = total;
    return text.length > 0;
}
