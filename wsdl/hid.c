#include "wsdl/hid.h"

#include <inttypes.h>
#include <stdio.h>

#include "wsdl/values.h"

bool ebb_hid_parse(struct ebb_text text, struct ebb_hid *hid)
{
    for (int level = EBB_HID_LEVELS; text.length > 0; level--) {
        struct ebb_text field;
        bool goes_on = ebb_text_take_until(&text, '.', &field);
        int64_t ignored;
        if (!ebb_xml_text_to_integer(field, level >= 0 ? &hid->fields[level] : &ignored))
            return false;
        if (!goes_on)
            return level <= 0;
    }
    return false;
}

struct ebb_text ebb_hid_format(const struct ebb_hid *hid, char out[EBB_HID_SIZE])
{
    snprintf(out, EBB_HID_SIZE, "%" PRId64 ".%" PRId64 ".%" PRId64 ".%" PRId64, hid->fields[3],
             hid->fields[2], hid->fields[1], hid->fields[0]);
    return ebb_text_of(out);
}

struct ebb_text ebb_hid_canonical(struct ebb_text text, char out[EBB_HID_SIZE])
{
    struct ebb_hid hid;
    return ebb_hid_parse(text, &hid) ? ebb_hid_format(&hid, out) : text;
}
