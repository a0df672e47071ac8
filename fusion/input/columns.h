/* Decides what each column of a table is, from its name, its first rows and the user's options. */
#ifndef EBB_FUSION_INPUT_COLUMNS_H
#define EBB_FUSION_INPUT_COLUMNS_H

#include "fusion/input/import.h"
#include "fusion/input/layout.h"
#include "fusion/input/rows.h"

#define EBB_NO_COLUMN SIZE_MAX

enum ebb_column_role { EBB_IS_PART, EBB_IS_TIME, EBB_IS_END, EBB_IS_TOPIC, EBB_IS_SOURCE };

struct ebb_table_column {
    struct ebb_text heading; /* As the file has it. */
    struct ebb_text key;     /* Renamed, and unlike any other. */
    enum ebb_column_role role;

    /* How many of the first rows had each kind of value here. */
    size_t filled, numbers, with_units, moments, dates, clocks, epochs, serials, packed_dates,
        date_like;
    int64_t last_epoch;
    bool epochs_wander; /* They do not rise steadily through recent years. */
};

struct ebb_columns {
    struct ebb_table_column *list;
    size_t count;
    size_t rows;
    size_t time[EBB_MAX_TIME_COLUMNS]; /* Their cells, with spaces between them, make the time. */
    size_t time_count;
    size_t end;
};

/* Everything lives in `arena`. */
enum ebb_status ebb_columns_name(struct ebb_columns *columns, const struct ebb_layout *layout,
                                 const struct ebb_import_options *options, struct ebb_arena *arena,
                                 struct ebb_error *error);

void ebb_columns_profile(struct ebb_columns *columns, const struct ebb_import_options *options,
                         const struct ebb_cells *row);

/* Gives the roles, once the first rows have been profiled. A doubt is a failure. */
enum ebb_status ebb_columns_assign(struct ebb_columns *columns,
                                   const struct ebb_import_options *options,
                                   struct ebb_error *error);

bool ebb_column_has_numbers(const struct ebb_table_column *column);

/* What bare numbers mean in a column of times. */
enum ebb_epochs ebb_column_epochs(const struct ebb_table_column *column);

#endif
