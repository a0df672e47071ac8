/* The operator's log: one line an entry, on stderr, from any thread. */
#ifndef EBB_CORE_REPORT_H
#define EBB_CORE_REPORT_H

enum ebb_level { EBB_INFO, EBB_WARNING };

void ebb_report(enum ebb_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
