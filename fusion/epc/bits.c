/* Between a tag's bits and its fields. */
#include <endian.h>
#include <inttypes.h>

#include "fusion/epc/scheme.h"

enum { TAG_BITS = 96, FIRST_HEADER = 0x30, PARTITION_BITS = 3 };

/* A 96-bit tag, in two words because 32-bit gateways have no 128-bit integer. */
struct body {
    uint64_t high, low;
};

/* Removes and returns the last `bits` bits, fewer than 64. */
static uint64_t pop(struct body *body, unsigned bits)
{
    if (bits == 0)
        return 0;
    uint64_t value = body->low & ((UINT64_C(1) << bits) - 1);
    body->low = body->low >> bits | body->high << (64 - bits);
    body->high >>= bits;
    return value;
}

static void push(struct body *body, unsigned bits, uint64_t value)
{
    if (bits == 0)
        return;
    body->high = body->high << bits | body->low >> (64 - bits);
    body->low = body->low << bits | value;
}

static enum ebb_epc_scheme scheme_of(const struct ebb_epc *epc)
{
    unsigned nth = epc->bytes[0] - (unsigned)FIRST_HEADER;
    return epc->bits == TAG_BITS && nth < EBB_EPC_GID ? EBB_EPC_SGTIN + nth : EBB_EPC_RAW;
}

/* False if there is no layout to cut the bits by. The values are not checked. */
static bool unpack(const struct ebb_epc *epc, struct ebb_epc_fields *fields)
{
    enum ebb_epc_scheme scheme = scheme_of(epc);
    unsigned partition = scheme == EBB_EPC_GID ? 0 : epc->bytes[1] >> 2 & 7U;
    *fields = (struct ebb_epc_fields){.scheme = scheme, .partition = partition};
    if (scheme == EBB_EPC_RAW || partition >= EBB_EPC_PARTITIONS)
        return false;

    uint32_t high;
    uint64_t low;
    memcpy(&high, epc->bytes, sizeof high);
    memcpy(&low, epc->bytes + sizeof high, sizeof low);
    struct body body = {be32toh(high), be64toh(low)};
    uint64_t *value = fields->value;
    value[EBB_EPC_SERIAL] = pop(&body, ebb_epc_field_bits(scheme, partition, EBB_EPC_SERIAL));
    value[EBB_EPC_REFERENCE] = pop(&body, ebb_epc_field_bits(scheme, partition, EBB_EPC_REFERENCE));
    value[EBB_EPC_COMPANY] = pop(&body, ebb_epc_field_bits(scheme, partition, EBB_EPC_COMPANY));
    value[EBB_EPC_FILTER] = scheme == EBB_EPC_GID ? 0 : epc->bytes[1] >> 5;
    return true;
}

static inline bool fits(const struct ebb_epc_fields *fields, enum ebb_epc_field field)
{
    return fields->value[field] <= ebb_epc_field_max(fields->scheme, fields->partition, field);
}

static enum ebb_status check_fields(const struct ebb_epc_fields *fields, struct ebb_error *error)
{
    if (fields->scheme == EBB_EPC_RAW)
        return ebb_fail(error, EBB_INVALID, "a raw tag has no fields");
    const struct ebb_epc_layout *layout = &ebb_epc_layouts[fields->scheme];
    if (fields->partition >= EBB_EPC_PARTITIONS)
        return ebb_fail(error, EBB_INVALID, "%s-96 has no partition %u", layout->name,
                        fields->partition);
    enum ebb_epc_field field = 0;
    while (field < EBB_EPC_FIELD_COUNT && fits(fields, field))
        field++;
    if (field == EBB_EPC_FIELD_COUNT)
        return EBB_OK;
    if (layout->field_names[field] == NULL)
        return ebb_fail(error, EBB_INVALID, "the unused bits of %s-96 are not zero", layout->name);
    return ebb_fail(error, EBB_INVALID, "the %s %" PRIu64 " is out of range: at most %" PRIu64,
                    layout->field_names[field], fields->value[field],
                    ebb_epc_field_max(fields->scheme, fields->partition, field));
}

bool ebb_epc_decode(const struct ebb_epc *epc, struct ebb_epc_fields *fields)
{
    if (unpack(epc, fields) && fits(fields, EBB_EPC_COMPANY) && fits(fields, EBB_EPC_REFERENCE) &&
        fits(fields, EBB_EPC_SERIAL))
        return true;
    *fields = (struct ebb_epc_fields){.scheme = EBB_EPC_RAW};
    return false;
}

enum ebb_status ebb_epc_check(const struct ebb_epc *epc, struct ebb_error *error)
{
    struct ebb_epc_fields fields;
    if (epc->bits != TAG_BITS)
        return ebb_fail(error, EBB_INVALID,
                        "it has %u bits; only 96-bit tags (24 hex digits) decode", epc->bits);
    if (!unpack(epc, &fields) && fields.scheme == EBB_EPC_RAW)
        return ebb_fail(error, EBB_INVALID,
                        "unknown header %02X; 30 to 35 are SGTIN, SSCC, SGLN, GRAI, GIAI and GID",
                        epc->bytes[0]);
    return check_fields(&fields, error);
}

enum ebb_status ebb_epc_encode(const struct ebb_epc_fields *fields, struct ebb_epc *epc,
                               struct ebb_error *error)
{
    EBB_TRY(check_fields(fields, error));
    struct body body = {0, FIRST_HEADER + fields->scheme - EBB_EPC_SGTIN};
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++) {
        push(&body, ebb_epc_field_bits(fields->scheme, fields->partition, field),
             fields->value[field]);
        if (field == EBB_EPC_FILTER && fields->scheme != EBB_EPC_GID)
            push(&body, PARTITION_BITS, fields->partition);
    }
    uint32_t high = htobe32((uint32_t)body.high);
    uint64_t low = htobe64(body.low);
    *epc = (struct ebb_epc){.bits = TAG_BITS};
    memcpy(epc->bytes, &high, sizeof high);
    memcpy(epc->bytes + sizeof high, &low, sizeof low);
    return EBB_OK;
}
