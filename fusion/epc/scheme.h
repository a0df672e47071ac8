/* What the Tag Data Standard says of each scheme: its fields, their widths, and their order in a
 * URI. For use inside fusion/epc. */
#ifndef EBB_FUSION_EPC_SCHEME_H
#define EBB_FUSION_EPC_SCHEME_H

#include "fusion/epc/epc.h"

enum {
    EBB_EPC_PARTITIONS = 7,
    EBB_EPC_LONGEST_PREFIX = 12, /* Digits in partition 0; each further partition has one less. */
    EBB_EPC_UNPADDED = -1,
};

struct ebb_epc_layout {
    const char *name;
    const char *field_names[EBB_EPC_FIELD_COUNT]; /* NULL where there is no such field. */
    unsigned serial_bits; /* The tag's last bits: zeros in SSCC, none in GIAI. */
    int key_digits;       /* Of prefix and reference together; 0 if the reference is unpadded. */
};

extern const struct ebb_epc_layout ebb_epc_layouts[EBB_EPC_GID + 1];

/* These are inline because every read passes through them. `scheme` must not be EBB_EPC_RAW. */

static inline unsigned ebb_epc_field_bits(enum ebb_epc_scheme scheme, unsigned partition,
                                          enum ebb_epc_field field)
{
    enum { GID_MANAGER_BITS = 28, GID_CLASS_BITS = 24, FILTER_BITS = 3, BITS_AFTER_PARTITION = 82 };
    static const uint8_t prefix_bits[EBB_EPC_PARTITIONS] = {40, 37, 34, 30, 27, 24, 20};
    bool gid = scheme == EBB_EPC_GID;
    switch (field) {
    case EBB_EPC_FILTER:
        return gid ? 0 : FILTER_BITS;
    case EBB_EPC_COMPANY:
        return gid ? GID_MANAGER_BITS : prefix_bits[partition];
    case EBB_EPC_REFERENCE:
        return gid ? GID_CLASS_BITS
                   : BITS_AFTER_PARTITION - prefix_bits[partition] -
                         ebb_epc_layouts[scheme].serial_bits;
    default:
        return ebb_epc_layouts[scheme].serial_bits;
    }
}

/* How many digits a URI gives the field, or EBB_EPC_UNPADDED. */
static inline int ebb_epc_field_digits(enum ebb_epc_scheme scheme, unsigned partition,
                                       enum ebb_epc_field field)
{
    int prefix_digits = EBB_EPC_LONGEST_PREFIX - (int)partition;
    if (field == EBB_EPC_COMPANY && scheme != EBB_EPC_GID)
        return prefix_digits;
    if (field == EBB_EPC_REFERENCE && ebb_epc_layouts[scheme].key_digits > 0)
        return ebb_epc_layouts[scheme].key_digits - prefix_digits;
    return EBB_EPC_UNPADDED;
}

static inline uint64_t ebb_epc_field_max(enum ebb_epc_scheme scheme, unsigned partition,
                                         enum ebb_epc_field field)
{
    static const uint64_t nines[] = {0,          9,           99,          999,      9999,
                                     99999,      999999,      9999999,     99999999, 999999999,
                                     9999999999, 99999999999, 999999999999};
    if (ebb_epc_layouts[scheme].field_names[field] == NULL)
        return 0;
    int digits = ebb_epc_field_digits(scheme, partition, field);
    if (digits != EBB_EPC_UNPADDED)
        return nines[digits];
    return (UINT64_C(1) << ebb_epc_field_bits(scheme, partition, field)) - 1;
}

/* Splits "SCHEME-96:A.B.C" (`sized`) or "SCHEME:A.B.C", which has no filter. A field that is not
 * there gets NULL bytes; the others borrow from `text`. */
enum ebb_status ebb_epc_split(struct ebb_text text, bool sized, enum ebb_epc_scheme *scheme,
                              struct ebb_text parts[EBB_EPC_FIELD_COUNT], struct ebb_error *error);

/* Reads one or more digits and nothing else. */
bool ebb_epc_number(struct ebb_text text, uint64_t *value);

#endif
