#include "fusion/epc/scheme.h"

enum { GID_MANAGER_BITS = 28, GID_CLASS_BITS = 24, FILTER_BITS = 3, BITS_AFTER_PARTITION = 82 };

static const struct ebb_epc_layout layouts[] = {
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

const struct ebb_epc_layout *ebb_epc_layout(enum ebb_epc_scheme scheme)
{
    return &layouts[scheme];
}

const char *ebb_epc_scheme_name(enum ebb_epc_scheme scheme)
{
    return layouts[scheme].name;
}

bool ebb_epc_has_field(const struct ebb_epc_fields *fields, enum ebb_epc_field field)
{
    return layouts[fields->scheme].field_names[field] != NULL &&
           fields->value[field] != EBB_EPC_NO_FILTER;
}

unsigned ebb_epc_field_bits(enum ebb_epc_scheme scheme, unsigned partition,
                            enum ebb_epc_field field)
{
    static const uint8_t prefix_bits[EBB_EPC_PARTITIONS] = {40, 37, 34, 30, 27, 24, 20};
    bool gid = scheme == EBB_EPC_GID;
    switch (field) {
    case EBB_EPC_FILTER:
        return gid ? 0 : FILTER_BITS;
    case EBB_EPC_COMPANY:
        return gid ? GID_MANAGER_BITS : prefix_bits[partition];
    case EBB_EPC_REFERENCE:
        return gid ? GID_CLASS_BITS
                   : BITS_AFTER_PARTITION - prefix_bits[partition] - layouts[scheme].serial_bits;
    default:
        return layouts[scheme].serial_bits;
    }
}

int ebb_epc_field_digits(enum ebb_epc_scheme scheme, unsigned partition, enum ebb_epc_field field)
{
    int prefix_digits = EBB_EPC_LONGEST_PREFIX - (int)partition;
    if (field == EBB_EPC_COMPANY && scheme != EBB_EPC_GID)
        return prefix_digits;
    if (field == EBB_EPC_REFERENCE && layouts[scheme].key_digits > 0)
        return layouts[scheme].key_digits - prefix_digits;
    return EBB_EPC_UNPADDED;
}

uint64_t ebb_epc_field_max(enum ebb_epc_scheme scheme, unsigned partition, enum ebb_epc_field field)
{
    static const uint64_t nines[] = {0,          9,           99,          999,      9999,
                                     99999,      999999,      9999999,     99999999, 999999999,
                                     9999999999, 99999999999, 999999999999};
    if (layouts[scheme].field_names[field] == NULL)
        return 0;
    int digits = ebb_epc_field_digits(scheme, partition, field);
    if (digits != EBB_EPC_UNPADDED)
        return nines[digits];
    return (UINT64_C(1) << ebb_epc_field_bits(scheme, partition, field)) - 1;
}

static enum ebb_epc_scheme scheme_named(struct ebb_text name, bool sized)
{
    for (enum ebb_epc_scheme scheme = EBB_EPC_SGTIN; scheme <= EBB_EPC_GID; scheme++) {
        const char *known = layouts[scheme].name;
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
        if (layouts[scheme].field_names[field] != NULL)
            ebb_buffer_printf(&names, "%s%s", count++ > 0 ? ", " : "",
                              layouts[scheme].field_names[field]);
    ebb_error_set(error, EBB_INVALID, "%s%s has %u fields, parted by dots: %s",
                  layouts[scheme].name, sized ? "-96" : "", count, ebb_buffer_text(&names).bytes);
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
        if (layouts[*scheme].field_names[field] == NULL || (field == EBB_EPC_FILTER && !sized))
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
