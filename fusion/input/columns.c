#include "fusion/input/columns.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/map.h"
#include "core/suggest.h"
#include "fusion/input/numbers.h"
#include "fusion/input/words.h"

/* The years 1954 to 2119, as a spreadsheet counts days. */
enum { FIRST_SERIAL = 20000, LAST_SERIAL = 80000 };

enum likeness { SAME, SAME_LETTERS, SAME_START, LIKENESSES };

static bool is_like(struct ebb_text name, struct ebb_text typed, enum likeness likeness)
{
    if (likeness != SAME_START)
        return likeness == SAME ? ebb_text_equal(name, typed)
                                : ebb_text_equal_any_case(name, typed);
    return name.length > typed.length && strchr(" ,([", name.bytes[typed.length]) != NULL &&
           ebb_text_equal_any_case((struct ebb_text){name.bytes, typed.length}, typed);
}

/* The one column that the user means. "Temp" will do for "Temp, °F (S/N 1017)". */
static size_t find(const struct ebb_columns *columns, struct ebb_text typed)
{
    for (enum likeness likeness = SAME; likeness < LIKENESSES; likeness++) {
        size_t found = EBB_NO_COLUMN, matches = 0;
        for (size_t i = 0; i < columns->count; i++) {
            const struct ebb_table_column *column = &columns->list[i];
            if (likeness == SAME && ebb_text_equal(column->key, typed))
                return i;
            if (is_like(column->key, typed, likeness) ||
                is_like(column->heading, typed, likeness)) {
                found = i;
                matches++;
            }
        }
        if (matches > 0)
            return matches == 1 ? found : EBB_NO_COLUMN;
    }
    return EBB_NO_COLUMN;
}

static enum ebb_status no_such_column(const struct ebb_columns *columns, const char *option,
                                      struct ebb_text typed, struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = typed};
    struct ebb_buffer list = {0};
    for (size_t i = 0; i < columns->count; i++) {
        ebb_suggestion_offer(&suggestion, columns->list[i].key);
        ebb_buffer_printf(&list, "%s\"%.*s\"", i > 0 ? ", " : "", EBB_QUOTE(columns->list[i].key));
    }
    ebb_error_set(error, EBB_INVALID, "%s: no one column is named \"%.*s\"%s; the columns are %s",
                  option, EBB_QUOTE(typed), ebb_suggestion_phrase(&suggestion),
                  ebb_buffer_text(&list).bytes);
    ebb_buffer_free(&list);
    return EBB_INVALID;
}

/* Rules see only the first part with a key, so a repeated one gets a number. */
static void make_keys_differ(struct ebb_columns *columns, struct ebb_arena *arena)
{
    struct ebb_map seen = {0};
    struct ebb_buffer key = {0};
    for (size_t i = 0; i < columns->count; i++) {
        struct ebb_table_column *column = &columns->list[i];
        ebb_buffer_truncate(&key, 0);
        ebb_buffer_add_text(&key, column->key);
        if (key.length == 0)
            ebb_buffer_printf(&key, "column%zu", i + 1);
        for (int64_t uses; (uses = ++ebb_map_put(&seen, ebb_buffer_text(&key))->number) > 1;) {
            ebb_buffer_add_char(&key, '_');
            ebb_buffer_add_integer(&key, uses);
        }
        column->key = ebb_arena_text(arena, ebb_buffer_text(&key));
    }
    ebb_buffer_free(&key);
    ebb_map_free(&seen);
}

enum ebb_status ebb_columns_name(struct ebb_columns *columns, const struct ebb_layout *layout,
                                 const struct ebb_import_options *options, struct ebb_arena *arena,
                                 struct ebb_error *error)
{
    *columns =
        (struct ebb_columns){ebb_arena_alloc(arena, layout->column_count * sizeof *columns->list),
                             layout->column_count, .end = EBB_NO_COLUMN};
    for (size_t i = 0; i < columns->count; i++)
        columns->list[i].heading = columns->list[i].key = layout->names[i];
    make_keys_differ(columns, arena);
    size_t *renamed = ebb_arena_alloc(arena, (options->rename_count + 1) * sizeof *renamed);
    for (size_t i = 0; i < options->rename_count; i++) {
        if ((renamed[i] = find(columns, options->renames[i].from)) == EBB_NO_COLUMN)
            return no_such_column(columns, "--rename", options->renames[i].from, error);
    }
    for (size_t i = 0; i < options->rename_count; i++) /* Afterwards, so that two can swap. */
        columns->list[renamed[i]].key = options->renames[i].to;
    for (size_t i = 0; i < options->rename_count; i++) {
        for (size_t other = 0; other < columns->count; other++) {
            if (other != renamed[i] &&
                ebb_text_equal(columns->list[other].key, options->renames[i].to))
                return ebb_fail(error, EBB_INVALID, "--rename: two columns would be named \"%.*s\"",
                                EBB_QUOTE(options->renames[i].to));
        }
    }
    return EBB_OK;
}

/* Such as "3. März 2026 10:00": no spelling that is known, but surely a time. */
static bool is_date_like(struct ebb_text cell)
{
    size_t runs = 0;
    bool has_clock = false, has_year = false;
    for (size_t i = 0; i < cell.length && cell.length < 48; i++) {
        size_t digits = strspn(cell.bytes + i, "0123456789");
        runs += digits > 0;
        has_year |= digits == 4 && ebb_text_starts_with(ebb_text_after(cell, i), "20");
        i += digits;
        has_clock |=
            digits > 0 && cell.bytes[i] == ':' && strspn(cell.bytes + i + 1, "0123456789") == 2;
    }
    return has_clock && has_year && runs >= 4;
}

static bool has_unit(struct ebb_text cell)
{
    struct ebb_text number = {cell.bytes, strspn(cell.bytes, "+-0123456789.,")};
    return ebb_number_form_of(number) != EBB_NOT_A_NUMBER &&
           ebb_words_name_a_unit(ebb_text_trim(ebb_text_after(cell, number.length)));
}

static bool fits_format(const struct ebb_import_options *options, struct ebb_text cell)
{
    struct ebb_error ignored;
    int64_t time;
    struct ebb_times *times = ebb_times_new(&options->time_format, EBB_NO_EPOCHS, NULL, NULL);
    bool fits = ebb_times_read(times, cell, &time, &ignored) == EBB_OK;
    ebb_times_free(&times);
    return fits;
}

static void profile_number(struct ebb_table_column *column, struct ebb_text cell)
{
    const int64_t year_2010 = INT64_C(1262304000000), year_2040 = INT64_C(2208988800000);
    struct ebb_spelling spelling;
    int64_t time;
    long whole = strtol(cell.bytes, NULL, 10);
    column->numbers++;
    column->serials += whole >= FIRST_SERIAL && whole < LAST_SERIAL;
    if (ebb_spelling_read_digits(cell, &spelling)) {
        column->packed_dates++;
    } else if (ebb_is_recent_epoch(cell, &time)) {
        column->epochs++;
        column->epochs_wander |= time < column->last_epoch || time < year_2010 || time > year_2040;
        column->last_epoch = time;
    }
}

void ebb_columns_profile(struct ebb_columns *columns, const struct ebb_import_options *options,
                         const struct ebb_cells *row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row->width; i++)
        filled += row->cells[i].length > 0;
    if (filled < (columns->count > 1 ? 2U : 1U))
        return; /* It may well be a trailer. */
    columns->rows++;
    for (size_t i = 0; i < row->width && i < columns->count; i++) {
        struct ebb_table_column *column = &columns->list[i];
        struct ebb_text cell = row->cells[i];
        struct ebb_spelling spelling;
        if (cell.length == 0 || ebb_import_is_missing(options, cell))
            continue;
        column->filled++;
        if (options->time_format.kind == EBB_TIME_PATTERN && fits_format(options, cell)) {
            column->moments++;
        } else if (ebb_number_form_of(cell) != EBB_NOT_A_NUMBER) {
            profile_number(column, cell);
        } else {
            bool dated = ebb_spelling_read(cell, &spelling) && ebb_spelling_orders(&spelling) != 0;
            column->moments += dated && spelling.has_clock;
            column->dates += dated && !spelling.has_clock;
            column->with_units += has_unit(cell);
            column->date_like += !dated && is_date_like(cell);
            column->clocks += ebb_spelling_read_clock(cell, &spelling);
        }
    }
}

static bool mostly(const struct ebb_table_column *column, size_t count)
{
    return count > 0 && count * 2 >= column->filled;
}

bool ebb_column_has_numbers(const struct ebb_table_column *column)
{
    return mostly(column, column->numbers + column->with_units);
}

enum ebb_epochs ebb_column_epochs(const struct ebb_table_column *column)
{
    if (mostly(column, column->epochs))
        return EBB_RECENT_EPOCHS;
    return mostly(column, column->numbers - column->packed_dates) ? EBB_ALL_EPOCHS : EBB_NO_EPOCHS;
}

static bool is_named(const struct ebb_table_column *column, const char *name)
{
    return ebb_text_equal_any_case(column->key, ebb_text_of(name));
}

static bool has_time_name(const struct ebb_table_column *column)
{
    return ebb_words_name_a_time(column->key) || ebb_words_name_a_time(column->heading);
}

static bool has_clocks(const struct ebb_table_column *column)
{
    return mostly(column, column->clocks) && column->clocks >= column->dates;
}

/* Numbers are times only if the name says so too. */
static bool has_times(const struct ebb_table_column *column,
                      const struct ebb_import_options *options)
{
    size_t numbers = options->time_format.kind == EBB_TIME_SERIAL
                         ? column->serials
                         : column->epochs + column->packed_dates;
    bool named = has_time_name(column) || is_named(column, "end");
    size_t times = column->moments + column->dates + (named ? numbers : 0);
    return mostly(column, times) && !(has_clocks(column) && column->clocks > column->dates);
}

static bool has_unnamed_epochs(const struct ebb_table_column *column)
{
    return mostly(column, column->epochs) && !column->epochs_wander &&
           !ebb_words_include(column->key, "id serial sn number no tag code count counter phone ");
}

static enum ebb_status choose(struct ebb_columns *columns, size_t column)
{
    columns->time[columns->time_count++] = column;
    return EBB_OK;
}

static enum ebb_status choose_named(struct ebb_columns *columns, struct ebb_text names,
                                    struct ebb_error *error)
{
    size_t column = find(columns, names); /* A name may have commas of its own. */
    if (column != EBB_NO_COLUMN)
        return choose(columns, column);
    if (ebb_text_is(names, "none"))
        return EBB_OK;
    for (struct ebb_text name; ebb_import_take_name(&names, &name);) {
        if ((column = find(columns, name)) == EBB_NO_COLUMN)
            return no_such_column(columns, "--time", name, error);
        if (columns->time_count == EBB_MAX_TIME_COLUMNS)
            return ebb_fail(error, EBB_INVALID, "--time takes at most %d columns",
                            EBB_MAX_TIME_COLUMNS);
        choose(columns, column);
    }
    return EBB_OK;
}

/* A column of dates takes the time of day from one that is named as a time, or has no name. */
static enum ebb_status choose_with_clock(struct ebb_columns *columns, size_t date,
                                         struct ebb_error *error)
{
    const struct ebb_table_column *dates = &columns->list[date];
    size_t clock = EBB_NO_COLUMN, clocks = 0, fitting = 0;
    choose(columns, date);
    if (dates->moments > 0 || mostly(dates, dates->epochs))
        return EBB_OK;
    for (size_t i = 0; i < columns->count; i++) {
        const struct ebb_table_column *column = &columns->list[i];
        bool is_hour = column->filled > 0 && ebb_word_is_among(column->key, "time hour hr ");
        if (i == date || !(has_clocks(column) || is_hour))
            continue;
        bool fits = has_clocks(column) && (has_time_name(column) || column->heading.length == 0);
        clock = fits || clocks == 0 ? i : clock;
        fitting += fits;
        clocks++;
    }
    if (clocks == 0)
        return EBB_OK;
    if (fitting == 1)
        return choose(columns, clock);
    return ebb_fail(error, EBB_INVALID,
                    "\"%.*s\" may hold the time of day; give --time \"%.*s,%.*s\", or --time "
                    "\"%.*s\" for the dates alone",
                    EBB_QUOTE(columns->list[clock].key), EBB_QUOTE(dates->key),
                    EBB_QUOTE(columns->list[clock].key), EBB_QUOTE(dates->key));
}

static enum ebb_status refuse_serials(const struct ebb_table_column *column,
                                      struct ebb_error *error)
{
    return ebb_fail(
        error, EBB_INVALID,
        "the numbers in \"%.*s\" may be a spreadsheet's days; give --time-format excel, "
        "or --time-format epoch if they are seconds since 1970",
        EBB_QUOTE(column->key));
}

/* To stamp the rows with the present would hide that their own times were not understood. */
static enum ebb_status confirm_no_time(struct ebb_columns *columns,
                                       const struct ebb_import_options *options,
                                       struct ebb_error *error)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct ebb_table_column *column = &columns->list[i];
        if (column->filled == 0 ||
            !(has_time_name(column) || ebb_word_is_among(column->key, "year ") ||
              mostly(column, column->date_like + column->clocks + column->moments + column->dates)))
            continue;
        if (options->time_format.kind == EBB_TIME_EPOCH && ebb_column_has_numbers(column))
            return choose(columns, i);
        if (mostly(column, column->serials))
            return refuse_serials(column, error);
        return ebb_fail(
            error, EBB_INVALID,
            "\"%.*s\" seems to hold times, but %s; give --time COLUMN[,COLUMN] and "
            "--time-format, or --time none to have the rows stamped when they are stored",
            EBB_QUOTE(column->key),
            has_clocks(column) ? "they have no date" : "not in a form that is known");
    }
    return EBB_OK;
}

static enum ebb_status choose_by_values(struct ebb_columns *columns,
                                        const struct ebb_import_options *options,
                                        struct ebb_error *error)
{
    size_t found[2], count = 0;
    for (int by_epochs = 0; by_epochs < 2 && count == 0; by_epochs++) {
        for (size_t i = 0; i < columns->count; i++) {
            const struct ebb_table_column *column = &columns->list[i];
            if (i == columns->end ||
                !(by_epochs ? has_unnamed_epochs(column) : has_times(column, options)))
                continue;
            if (is_named(column, "time") && column->dates <= column->moments)
                return choose_with_clock(columns, i, error);
            if (count < 2 && (column->filled * 2 >= columns->rows || has_time_name(column)))
                found[count++] = i;
        }
    }
    if (count == 0)
        return columns->end != EBB_NO_COLUMN ? EBB_OK : confirm_no_time(columns, options, error);
    if (count == 1)
        return choose_with_clock(columns, found[0], error);
    const struct ebb_table_column *first = &columns->list[found[0]],
                                  *second = &columns->list[found[1]];
    if (first->moments == 0 && has_clocks(second) && has_time_name(second)) /* 10.11.12 is both. */
        return choose_with_clock(columns, found[0], error);
    return ebb_fail(
        error, EBB_INVALID,
        "both \"%.*s\" and \"%.*s\" hold times; name the events' time with --time COLUMN",
        EBB_QUOTE(first->key), EBB_QUOTE(second->key));
}

static size_t find_role(const struct ebb_columns *columns, const char *name)
{
    size_t found = EBB_NO_COLUMN;
    for (size_t i = 0; i < columns->count; i++) {
        const struct ebb_table_column *column = &columns->list[i];
        if (column->role == EBB_IS_PART && is_named(column, name) &&
            (found == EBB_NO_COLUMN || ebb_text_is(column->key, name)))
            found = i;
    }
    return found;
}

static void give_role(struct ebb_columns *columns, size_t column, enum ebb_column_role role)
{
    if (column != EBB_NO_COLUMN)
        columns->list[column].role = role;
}

enum ebb_status ebb_columns_assign(struct ebb_columns *columns,
                                   const struct ebb_import_options *options,
                                   struct ebb_error *error)
{
    size_t end = find_role(columns, "end");
    if (end != EBB_NO_COLUMN && has_times(&columns->list[end], options) &&
        !ebb_text_is(options->time, "none"))
        columns->end = end;
    EBB_TRY(options->time.length > 0 ? choose_named(columns, options->time, error)
                                     : choose_by_values(columns, options, error));
    if (columns->time_count == 0 && columns->end != EBB_NO_COLUMN)
        choose(columns, columns->end);
    for (size_t i = 0; i < columns->time_count; i++) {
        const struct ebb_table_column *column = &columns->list[columns->time[i]];
        if (options->time_format.kind == EBB_TIME_SPELLED && mostly(column, column->serials))
            return refuse_serials(column, error);
        if (columns->time[i] == columns->end)
            columns->end = EBB_NO_COLUMN;
        give_role(columns, columns->time[i], EBB_IS_TIME);
    }
    give_role(columns, columns->end, EBB_IS_END);
    give_role(columns, find_role(columns, "topic"), EBB_IS_TOPIC);
    give_role(columns, find_role(columns, "source"), EBB_IS_SOURCE);
    return EBB_OK;
}
