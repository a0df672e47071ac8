#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/text.h"

void ebb_error_set(struct ebb_error *error, enum ebb_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    ebb_text_scrub(error->message);
    error->status = status;
}

enum ebb_status ebb_wrap(struct ebb_error *error, const char *format, ...)
{
    struct ebb_error cause = *error;
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return ebb_fail(error, cause.status, "%s: %s", context, cause.message);
}
