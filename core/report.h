/* The operator's log: one line an entry, on stderr, from any thread. Repeats are held back and
 * summed up, as throttle.h says; entries are of one kind if they have one `format`. */
#ifndef EBB_CORE_REPORT_H
#define EBB_CORE_REPORT_H

enum ebb_level {
    EBB_INFO,
    EBB_WARNING,
    EBB_ANSWER, /* These two follow what an operator has asked for, and are never held back. */
    EBB_WARNING_ANSWER,
};

void ebb_report(enum ebb_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void ebb_report_tick(void);  /* Every few seconds. */
void ebb_report_flush(void); /* Before the process ends. */

#endif
