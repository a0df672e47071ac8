#include "core/size.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char prefixes[] = "KMGT";

enum ebb_status ebb_size_parse(const char *text, int64_t *bytes, struct ebb_error *error)
{
    char *unit;
    double count = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit != '\0' ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix != NULL) {
        count *= (double)(INT64_C(1024) << 10 * (prefix - prefixes));
        unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
    }
    if (!ebb_is_digit(text[0]) || (*unit != '\0' && strcasecmp(unit, "B") != 0) || count > 0x1p56)
        return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not a size; write 512KiB, 100MiB or 8GiB",
                        text);
    *bytes = (int64_t)count;
    return EBB_OK;
}

const char *ebb_size_format(int64_t bytes, char out[EBB_SIZE_TEXT])
{
    double count = (double)bytes;
    size_t steps = 0;
    for (; count >= 1024 && steps < strlen(prefixes); steps++)
        count /= 1024;
    if (steps == 0)
        snprintf(out, EBB_SIZE_TEXT, "%.0f bytes", count);
    else
        snprintf(out, EBB_SIZE_TEXT, "%.4g %ciB", (double)(int64_t)(count * 10 + 0.5) / 10,
                 prefixes[steps - 1]);
    return out;
}
