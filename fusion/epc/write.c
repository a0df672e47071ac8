/* From an EPC to text. */
#include "fusion/epc/scheme.h"

void ebb_epc_write_field(struct ebb_buffer *out, const struct ebb_epc_fields *fields,
                         enum ebb_epc_field field)
{
    char digits[20];
    int width = ebb_epc_field_digits(fields->scheme, fields->partition, field);
    size_t least = width == EBB_EPC_UNPADDED ? 1 : (size_t)width, count = 0;
    for (uint64_t rest = fields->value[field]; rest > 0 || count < least; rest /= 10)
        digits[sizeof digits - ++count] = (char)('0' + rest % 10);
    ebb_buffer_add(out, digits + sizeof digits - count, count);
}

static void write_uri(struct ebb_buffer *out, const struct ebb_epc_fields *fields, bool sized)
{
    const struct ebb_epc_layout *layout = &ebb_epc_layouts[fields->scheme];
    ebb_buffer_add_string(out, sized ? "urn:epc:tag:" : "urn:epc:id:");
    ebb_buffer_add_string(out, layout->name);
    ebb_buffer_add_string(out, sized ? "-96" : "");
    char before = ':';
    for (unsigned field = sized ? 0 : 1; field < EBB_EPC_FIELD_COUNT; field++) {
        if (layout->field_names[field] == NULL)
            continue;
        ebb_buffer_add_char(out, before);
        ebb_epc_write_field(out, fields, field);
        before = '.';
    }
}

static void write_hex(struct ebb_buffer *out, const struct ebb_epc *epc)
{
    size_t count = (epc->bits + 3U) / 4, skipped = count % 2;
    for (size_t i = skipped; i < count + skipped; i++)
        ebb_buffer_add_char(out, "0123456789ABCDEF"[epc->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xF]);
}

static void write_decimal(struct ebb_buffer *out, struct ebb_epc rest)
{
    char digits[EBB_EPC_MAX_BITS / 3]; /* A digit holds more than three bits. */
    size_t count = 0;
    for (bool more = true; more;) {
        unsigned remainder = 0;
        more = false;
        for (size_t i = 0; i < (rest.bits + 7U) / 8; i++) {
            remainder = remainder << 8 | rest.bytes[i];
            rest.bytes[i] = (uint8_t)(remainder / 10);
            remainder %= 10;
            more |= rest.bytes[i] != 0;
        }
        digits[sizeof digits - ++count] = (char)('0' + remainder);
    }
    ebb_buffer_add(out, digits + sizeof digits - count, count);
}

void ebb_epc_write(struct ebb_buffer *out, const struct ebb_epc *epc, enum ebb_epc_form form)
{
    struct ebb_epc_fields fields;
    if (form == EBB_EPC_HEX) {
        write_hex(out, epc);
    } else if (form == EBB_EPC_RAW_DECIMAL) {
        ebb_buffer_printf(out, "urn:epc:raw:%u.", epc->bits);
        write_decimal(out, *epc);
    } else if (form != EBB_EPC_RAW_HEX && ebb_epc_decode(epc, &fields)) {
        write_uri(out, &fields, form == EBB_EPC_TAG_URI);
    } else {
        ebb_buffer_printf(out, "urn:epc:raw:%u.x", epc->bits);
        write_hex(out, epc);
    }
}
