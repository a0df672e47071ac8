#include "core/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/timestamp.h"

void ebb_report(enum ebb_level level, const char *format, ...)
{
    char line[1400], time[EBB_TIME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ebb_text_scrub_line(line);
    fprintf(stderr, "%s %s: %s\n", ebb_time_format(ebb_wall_time(), time).bytes,
            level == EBB_INFO ? "info" : "warning", line);
}
