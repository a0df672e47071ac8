/* Electronic Product Codes: the bits on a tag, the fields in them, and their URIs.
 *
 * Both structs are plain values that own nothing. Six 96-bit schemes decode. Any other tag, and
 * one that breaks its scheme's rules, is still a value, and is called raw. */
#ifndef EBB_FUSION_EPC_EPC_H
#define EBB_FUSION_EPC_EPC_H

#include "core/buffer.h"

enum { EBB_EPC_MAX_BITS = 496 }; /* The most that a Gen2 tag can announce. */

/* Has no padding and its unused bytes are zero, so it can be hashed and compared as memory. */
struct ebb_epc {
    uint16_t bits;
    uint8_t bytes[EBB_EPC_MAX_BITS / 8]; /* The number, big-endian, in the first (bits + 7) / 8. */
};

enum ebb_epc_scheme {
    EBB_EPC_RAW,
    EBB_EPC_SGTIN,
    EBB_EPC_SSCC,
    EBB_EPC_SGLN,
    EBB_EPC_GRAI,
    EBB_EPC_GIAI,
    EBB_EPC_GID,
};

enum ebb_epc_field {
    EBB_EPC_FILTER,    /* GID has none. */
    EBB_EPC_COMPANY,   /* Company prefix; GID's manager. */
    EBB_EPC_REFERENCE, /* Item, serial, location or asset reference; asset type; GID's class. */
    EBB_EPC_SERIAL,    /* Serial; SGLN's extension. SSCC and GIAI have none. */
    EBB_EPC_FIELD_COUNT,
};

/* The filter of a pure identity, which does not state one. */
#define EBB_EPC_NO_FILTER UINT64_MAX

struct ebb_epc_fields {
    enum ebb_epc_scheme scheme;
    unsigned partition;                  /* 12 less the company prefix's digits; 0 in GID. */
    uint64_t value[EBB_EPC_FIELD_COUNT]; /* 0 where the scheme has no such field. */
};

enum ebb_epc_form {
    EBB_EPC_HEX,         /* 3074257BF7194E4000001A85 */
    EBB_EPC_TAG_URI,     /* urn:epc:tag:sgtin-96:3.0614141.812345.6789; if raw, as RAW_HEX */
    EBB_EPC_PURE_URI,    /* urn:epc:id:sgtin:0614141.812345.6789; if raw, as RAW_HEX */
    EBB_EPC_RAW_HEX,     /* urn:epc:raw:96.x3074257BF7194E4000001A85 */
    EBB_EPC_RAW_DECIMAL, /* urn:epc:raw:96.14995692880814596164774009477 */
};

/* Reads a tag URI, a raw URI, or hex: whole 16-bit words in either case, perhaps after "0x" or in
 * groups parted by a space, '-' or ':'. White space around it is ignored. EBB_INVALID otherwise. */
enum ebb_status ebb_epc_read(struct ebb_text text, struct ebb_epc *epc, struct ebb_error *error);

/* Reads and decodes. Also takes a pure-identity URI, which names no single string of bits. */
enum ebb_status ebb_epc_read_fields(struct ebb_text text, struct ebb_epc_fields *fields,
                                    struct ebb_error *error);

/* False, with the scheme EBB_EPC_RAW, for a raw tag. */
bool ebb_epc_decode(const struct ebb_epc *epc, struct ebb_epc_fields *fields);

/* EBB_INVALID, with the reason, for a raw tag. */
enum ebb_status ebb_epc_check(const struct ebb_epc *epc, struct ebb_error *error);

/* EBB_INVALID, naming the field, unless every value fits. */
enum ebb_status ebb_epc_encode(const struct ebb_epc_fields *fields, struct ebb_epc *epc,
                               struct ebb_error *error);

/* Each of these appends to `out`. */
void ebb_epc_write(struct ebb_buffer *out, const struct ebb_epc *epc, enum ebb_epc_form form);

/* One field as URIs spell it. `fields` must not be raw. */
void ebb_epc_write_field(struct ebb_buffer *out, const struct ebb_epc_fields *fields,
                         enum ebb_epc_field field);

/* Reads `text` and appends it in another form. A pure identity has no form but its own. */
enum ebb_status ebb_epc_convert(struct ebb_buffer *out, struct ebb_text text,
                                enum ebb_epc_form form, struct ebb_error *error);

const char *ebb_epc_scheme_name(enum ebb_epc_scheme scheme); /* "sgtin" and so on, or "raw". */
bool ebb_epc_has_field(const struct ebb_epc_fields *fields, enum ebb_epc_field field);

/* Bytes that identify the tag, as a key for core/map.h. They are borrowed from `epc`. */
static inline struct ebb_text ebb_epc_key(const struct ebb_epc *epc)
{
    return (struct ebb_text){(const char *)epc, sizeof epc->bits + (epc->bits + 7U) / 8};
}

#endif
