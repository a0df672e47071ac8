/* What the user has said about a file of events, and where its events and remarks go. */
#ifndef EBB_FUSION_INPUT_IMPORT_H
#define EBB_FUSION_INPUT_IMPORT_H

#include "core/event_decode.h"
#include "fusion/input/times.h"

struct ebb_rename {
    struct ebb_text from, to;
};

/* A zeroed one asks for nothing. It borrows all that it points to. */
struct ebb_import_options {
    struct ebb_text time; /* Names with commas between them, or "none". */
    struct ebb_time_format time_format;
    const struct ebb_zone *zone;
    struct ebb_text zone_name;
    const struct ebb_rename *renames;
    size_t rename_count;
    const struct ebb_text *missing;
    size_t missing_count;
    char decimal_mark; /* '.', ',' or 0. */
    bool skips_bad_rows;
};

struct ebb_import {
    const struct ebb_import_options *options;
    ebb_event_fn *take;
    void (*note)(void *context, const char *remark); /* One line of clean text, for people. */
    void *context;
};

enum { EBB_MAX_TIME_COLUMNS = 6 }; /* From the year to the second. */

void ebb_import_note(const struct ebb_import *import, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether `value` is one of the marks for a missing value, or the same number as one. */
bool ebb_import_is_missing(const struct ebb_import_options *options, struct ebb_text value);

/* Moves the first name of a list with commas to `*name`. Returns false if there is none. */
bool ebb_import_take_name(struct ebb_text *list, struct ebb_text *name);

#endif
