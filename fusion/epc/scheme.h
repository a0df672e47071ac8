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

/* `scheme` must not be EBB_EPC_RAW, here and below. */
const struct ebb_epc_layout *ebb_epc_layout(enum ebb_epc_scheme scheme);

unsigned ebb_epc_field_bits(enum ebb_epc_scheme scheme, unsigned partition,
                            enum ebb_epc_field field);

/* How many digits a URI gives the field, or EBB_EPC_UNPADDED. */
int ebb_epc_field_digits(enum ebb_epc_scheme scheme, unsigned partition, enum ebb_epc_field field);

uint64_t ebb_epc_field_max(enum ebb_epc_scheme scheme, unsigned partition,
                           enum ebb_epc_field field);

/* Splits "SCHEME-96:A.B.C" (`sized`) or "SCHEME:A.B.C", which has no filter. A field that is not
 * there gets NULL bytes; the others borrow from `text`. */
enum ebb_status ebb_epc_split(struct ebb_text text, bool sized, enum ebb_epc_scheme *scheme,
                              struct ebb_text parts[EBB_EPC_FIELD_COUNT], struct ebb_error *error);

/* Reads one or more digits and nothing else. */
bool ebb_epc_number(struct ebb_text text, uint64_t *value);

#endif
