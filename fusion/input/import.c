#include "fusion/input/import.h"

#include <stdarg.h>
#include <stdio.h>

#include "fusion/language/value.h"

void ebb_import_note(const struct ebb_import *import, const char *format, ...)
{
    char remark[1400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);
    ebb_text_scrub_line(remark);
    import->note(import->context, remark);
}

bool ebb_import_is_missing(const struct ebb_import_options *options, struct ebb_text value)
{
    for (size_t i = 0; i < options->missing_count; i++) {
        if (ebb_parts_equal(options->missing[i], value))
            return true;
    }
    return false;
}

bool ebb_import_take_name(struct ebb_text *list, struct ebb_text *name)
{
    if (list->length == 0)
        return false;
    ebb_text_take_until(list, ',', name);
    *name = ebb_text_trim(*name);
    return true;
}
