/* From text to an EPC. */
#include "fusion/epc/scheme.h"

#define TAG_PREFIX "urn:epc:tag:"
#define PURE_PREFIX "urn:epc:id:"
#define RAW_PREFIX "urn:epc:raw:"

enum { IS_HEX = 0x10, SHORTEST_PREFIX = EBB_EPC_LONGEST_PREFIX - EBB_EPC_PARTITIONS + 1 };

/* A hex digit's value plus IS_HEX; 0 for any other byte. */
static const uint8_t hex_digits[256] = {
    ['0'] = 0x10, 0x11, 0x12, 0x13, 0x14, 0x15,         0x16, 0x17, 0x18, 0x19, ['A'] = 0x1A,
    0x1B,         0x1C, 0x1D, 0x1E, 0x1F, ['a'] = 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F,
};

static unsigned hex_digit(char c)
{
    return hex_digits[(unsigned char)c];
}

/* Nearly every read is 24 bare digits, so these are taken without a branch for each. */
static bool read_usual_hex(struct ebb_text text, struct ebb_epc *epc)
{
    if (text.length != 24)
        return false;
    unsigned all = IS_HEX;
    *epc = (struct ebb_epc){.bits = 96};
#pragma GCC unroll 12
    for (size_t i = 0; i < 12; i++) {
        unsigned high = hex_digit(text.bytes[2 * i]), low = hex_digit(text.bytes[2 * i + 1]);
        all &= high & low;
        epc->bytes[i] = (uint8_t)(high << 4 | (low & 0xF));
    }
    return all != 0;
}

static enum ebb_status read_hex(struct ebb_text text, struct ebb_epc *epc, struct ebb_error *error)
{
    if (ebb_text_starts_with(text, "0x") || ebb_text_starts_with(text, "0X"))
        text = ebb_text_after(text, 2);
    *epc = (struct ebb_epc){0};
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        bool between_bytes =
            count > 0 && count % 2 == 0 && i + 1 < text.length && hex_digit(text.bytes[i + 1]) != 0;
        if ((c == ' ' || c == '-' || c == ':') && between_bytes)
            continue;
        if (hex_digit(c) == 0)
            return ebb_fail(error, EBB_INVALID, "it is neither hex nor a urn:epc: URI");
        if (count == EBB_EPC_MAX_BITS / 4)
            return ebb_fail(error, EBB_INVALID, "a tag has at most %d bits", EBB_EPC_MAX_BITS);
        epc->bytes[count / 2] |= (uint8_t)((hex_digit(c) & 0xF) << (count % 2 == 0 ? 4 : 0));
        count++;
    }
    if (count == 0 || count % 4 != 0)
        return ebb_fail(error, EBB_INVALID,
                        "it has %zu hex digits; a tag has a multiple of 4, usually 24", count);
    epc->bits = (uint16_t)(count * 4);
    return EBB_OK;
}

/* Multiplies by `base` and adds `digit`. False if the result needs more bits than the tag has. */
static bool append_digit(struct ebb_epc *epc, unsigned base, unsigned digit)
{
    unsigned carry = digit;
    for (size_t i = (epc->bits + 7U) / 8; i-- > 0; carry >>= 8) {
        carry += epc->bytes[i] * base;
        epc->bytes[i] = (uint8_t)carry;
    }
    return carry == 0 && (epc->bits % 8 == 0 || epc->bytes[0] >> epc->bits % 8 == 0);
}

/* Reads "BITS.xHEX" or "BITS.DECIMAL". */
static enum ebb_status read_raw(struct ebb_text text, struct ebb_epc *epc, struct ebb_error *error)
{
    const char *dot = memchr(text.bytes, '.', text.length);
    size_t length = dot != NULL ? (size_t)(dot - text.bytes) : 0;
    uint64_t bits;
    if (!ebb_epc_number((struct ebb_text){text.bytes, length}, &bits) || bits == 0 ||
        bits > EBB_EPC_MAX_BITS)
        return ebb_fail(error, EBB_INVALID, "a raw URI starts with 1 to %d bits and a dot",
                        EBB_EPC_MAX_BITS);
    *epc = (struct ebb_epc){.bits = (uint16_t)bits};

    struct ebb_text digits = ebb_text_after(text, length + 1);
    unsigned base = ebb_text_starts_with(digits, "x") ? 16 : 10;
    digits = ebb_text_after(digits, base == 16 ? 1 : 0);
    if (digits.length == 0 || digits.length > EBB_EPC_MAX_BITS)
        return ebb_fail(error, EBB_INVALID, "a raw URI's value has 1 to %d digits",
                        EBB_EPC_MAX_BITS);
    for (size_t i = 0; i < digits.length; i++) {
        unsigned digit = hex_digit(digits.bytes[i]) ^ IS_HEX;
        if (digit >= base)
            return ebb_fail(error, EBB_INVALID, "a raw URI's value is decimal, or hex after an x");
        if (!append_digit(epc, base, digit))
            return ebb_fail(error, EBB_INVALID, "its value has more than %u bits", epc->bits);
    }
    return EBB_OK;
}

static enum ebb_status read_field(struct ebb_text text, struct ebb_epc_fields *fields,
                                  enum ebb_epc_field field, struct ebb_error *error)
{
    const char *name = ebb_epc_layouts[fields->scheme].field_names[field];
    int digits = ebb_epc_field_digits(fields->scheme, fields->partition, field);
    if (digits != EBB_EPC_UNPADDED && text.length != (size_t)digits)
        return ebb_fail(error, EBB_INVALID, "after this company prefix the %s has %d digits", name,
                        digits);
    if (digits != 0 && !ebb_epc_number(text, &fields->value[field]))
        return ebb_fail(error, EBB_INVALID, "the %s \"%.*s\" is not a number that 96 bits can hold",
                        name, EBB_QUOTE(text));
    /* To GS1, serials 007 and 7 are two things, and only a longer tag can hold the first. */
    if (digits == EBB_EPC_UNPADDED && text.length > 1 && text.bytes[0] == '0')
        return ebb_fail(error, EBB_INVALID, "the %s of a 96-bit tag has no leading zeros", name);
    return EBB_OK;
}

/* Reads what follows the prefix of a tag URI (`sized`) or of a pure identity, as filter 0. */
static enum ebb_status read_uri(struct ebb_text text, bool sized, struct ebb_epc *epc,
                                struct ebb_error *error)
{
    struct ebb_epc_fields fields = {0};
    struct ebb_text parts[EBB_EPC_FIELD_COUNT];
    EBB_TRY(ebb_epc_split(text, sized, &fields.scheme, parts, error));
    if (fields.scheme != EBB_EPC_GID) {
        size_t digits = parts[EBB_EPC_COMPANY].length;
        if (digits < SHORTEST_PREFIX || digits > EBB_EPC_LONGEST_PREFIX)
            return ebb_fail(error, EBB_INVALID, "a company prefix has %d to %d digits",
                            SHORTEST_PREFIX, EBB_EPC_LONGEST_PREFIX);
        fields.partition = EBB_EPC_LONGEST_PREFIX - (unsigned)digits;
    }
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++)
        if (parts[field].bytes != NULL)
            EBB_TRY(read_field(parts[field], &fields, field, error));
    return ebb_epc_encode(&fields, epc, error);
}

/* With `pure` NULL, a pure identity is refused. */
static enum ebb_status read_any(struct ebb_text text, struct ebb_epc *epc, bool *pure,
                                struct ebb_error *error)
{
    if (read_usual_hex(text, epc))
        return EBB_OK;
    text = ebb_text_trim(text);
    enum ebb_status status;
    if (!ebb_text_starts_with(text, "urn:")) {
        status = read_hex(text, epc, error);
    } else if (ebb_text_starts_with(text, TAG_PREFIX)) {
        status = read_uri(ebb_text_after(text, strlen(TAG_PREFIX)), true, epc, error);
    } else if (ebb_text_starts_with(text, RAW_PREFIX)) {
        status = read_raw(ebb_text_after(text, strlen(RAW_PREFIX)), epc, error);
    } else if (!ebb_text_starts_with(text, PURE_PREFIX)) {
        status = ebb_fail(error, EBB_INVALID,
                          "its URI starts with " TAG_PREFIX ", " PURE_PREFIX " or " RAW_PREFIX);
    } else if (pure == NULL) {
        status = ebb_fail(error, EBB_INVALID,
                          "a pure identity lacks the tag's filter value; give hex or a tag URI");
    } else {
        *pure = true;
        status = read_uri(ebb_text_after(text, strlen(PURE_PREFIX)), false, epc, error);
    }
    if (status != EBB_OK)
        (void)ebb_wrap(error, "cannot read \"%.*s\" as an EPC", EBB_QUOTE(text));
    return status;
}

enum ebb_status ebb_epc_read(struct ebb_text text, struct ebb_epc *epc, struct ebb_error *error)
{
    return read_any(text, epc, NULL, error);
}

enum ebb_status ebb_epc_read_fields(struct ebb_text text, struct ebb_epc_fields *fields,
                                    struct ebb_error *error)
{
    struct ebb_epc epc;
    bool pure = false;
    EBB_TRY(read_any(text, &epc, &pure, error));
    if (ebb_epc_decode(&epc, fields) && pure && fields->scheme != EBB_EPC_GID)
        fields->value[EBB_EPC_FILTER] = EBB_EPC_NO_FILTER;
    return EBB_OK;
}

enum ebb_status ebb_epc_convert(struct ebb_buffer *out, struct ebb_text text,
                                enum ebb_epc_form form, struct ebb_error *error)
{
    struct ebb_epc epc;
    bool pure;
    EBB_TRY(read_any(text, &epc, form == EBB_EPC_PURE_URI ? &pure : NULL, error));
    ebb_epc_write(out, &epc, form);
    return EBB_OK;
}
