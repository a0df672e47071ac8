/* A HID as both of Hydra's services write it: four signed 64-bit numbers, c3.c2.c1.device. */
#ifndef EBB_WSDL_HID_H
#define EBB_WSDL_HID_H

#include "core/text.h"

enum { EBB_HID_LEVELS = 3, EBB_HID_SIZE = 4 * sizeof "-9223372036854775808" };

struct ebb_hid {
    int64_t fields[EBB_HID_LEVELS + 1]; /* The device, then the context of each level. */
};

/* Allows space around it, plus signs, leading zeros and further numeric fields. */
bool ebb_hid_parse(struct ebb_text text, struct ebb_hid *hid);

/* Writes the canonical spelling into `out` and returns it. */
struct ebb_text ebb_hid_format(const struct ebb_hid *hid, char out[EBB_HID_SIZE]);

/* The canonical spelling, written into `out`, or `text` itself if that is no HID. */
struct ebb_text ebb_hid_canonical(struct ebb_text text, char out[EBB_HID_SIZE]);

#endif
