/* The file format is TZif, RFC 8536. */
#include "fusion/language/zone.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/timestamp.h"

enum { HOUR = 3600000, DAY = 24 * HOUR, HEADER_BYTES = 44, TYPE_BYTES = 6, LARGEST_FILE = 32768 };
enum count { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, NAME_BYTES };

struct change {
    int64_t time;
    int64_t offset;
};

/* Such as "the last Sunday of March at 02:00". */
struct yearly_change {
    long month, week, weekday;
    int64_t time_of_day;
};

struct ebb_zone {
    int64_t first_offset;
    struct change *changes;
    size_t change_count;
    bool has_summer; /* After the last listed change. */
    int64_t winter_offset, summer_offset;
    struct yearly_change to_summer, to_winter;
};

static int64_t big_endian(const unsigned char *bytes, size_t size)
{
    uint64_t value = bytes[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}

static size_t count_of(const unsigned char *header, enum count which)
{
    return (size_t)big_endian(header + 20 + 4 * (size_t)which, 4) & 0xFFFFFF;
}

/* The size of a header and its data, or 0 if they are not there whole. */
static size_t block_size(const unsigned char *header, size_t available, size_t time_bytes)
{
    if (available < HEADER_BYTES || memcmp(header, "TZif", 4) != 0 || count_of(header, TYPES) == 0)
        return 0;
    size_t size = HEADER_BYTES + count_of(header, CHANGES) * (time_bytes + 1) +
                  count_of(header, TYPES) * TYPE_BYTES + count_of(header, NAME_BYTES) +
                  count_of(header, LEAPS) * (time_bytes + 4) + count_of(header, STANDARD_FLAGS) +
                  count_of(header, UT_FLAGS);
    return size <= available ? size : 0;
}

static long take_number(const char **at)
{
    long number = 0;
    for (int digits = 0; digits < 3 && ebb_is_digit(**at); digits++)
        number = number * 10 + (*(*at)++ - '0');
    return number;
}

static bool take(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found ? 1 : 0;
    return found;
}

/* [+-]hours[:minutes[:seconds]] */
static int64_t take_clock(const char **at)
{
    bool negative = !take(at, '+') && take(at, '-');
    int64_t total = take_number(at) * (int64_t)HOUR;
    for (int64_t unit = HOUR / 60; unit >= 1000 && take(at, ':'); unit /= 60)
        total += take_number(at) * unit;
    return negative ? -total : total;
}

static void skip_abbreviation(const char **at)
{
    if (take(at, '<')) {
        *at += strcspn(*at, ">");
        take(at, '>');
    }
    while (isalpha((unsigned char)**at))
        ++*at;
}

static bool take_yearly_change(const char **at, struct yearly_change *change)
{
    if (!take(at, ',') || !take(at, 'M'))
        return false;
    change->month = take_number(at);
    change->week = take(at, '.') ? take_number(at) : 1;
    change->weekday = take(at, '.') ? take_number(at) : 0;
    change->time_of_day = take(at, '/') ? take_clock(at) : 2 * HOUR;
    return true;
}

/* Such as CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westwards. */
static void read_footer(struct ebb_zone *zone, const char *at)
{
    take(&at, '\n');
    skip_abbreviation(&at);
    zone->winter_offset = -take_clock(&at);
    skip_abbreviation(&at);
    zone->summer_offset = *at == ',' ? zone->winter_offset + HOUR : -take_clock(&at);
    zone->has_summer =
        take_yearly_change(&at, &zone->to_summer) && take_yearly_change(&at, &zone->to_winter);
}

/* `file` is followed by a NUL. */
static bool read_database(struct ebb_zone *zone, const unsigned char *file, size_t length,
                          struct ebb_arena *arena)
{
    size_t old_block = block_size(file, length, 4);
    const unsigned char *header = file + old_block;
    size_t block = old_block > 0 ? block_size(header, length - old_block, 8) : 0;
    if (block == 0)
        return false;
    zone->change_count = count_of(header, CHANGES);
    zone->changes = ebb_arena_alloc(arena, zone->change_count * sizeof *zone->changes);
    const unsigned char *times = header + HEADER_BYTES, *kinds = times + zone->change_count * 8;
    const unsigned char *types = kinds + zone->change_count;
    zone->first_offset = big_endian(types, 4) * 1000;
    for (size_t i = 0; i < zone->change_count; i++) {
        if (kinds[i] >= count_of(header, TYPES))
            return false;
        if (__builtin_mul_overflow(big_endian(times + 8 * i, 8), 1000, &zone->changes[i].time))
            zone->changes[i].time = EBB_MIN_TIME;
        zone->changes[i].offset = big_endian(types + (size_t)kinds[i] * TYPE_BYTES, 4) * 1000;
    }
    read_footer(zone, (const char *)header + block);
    return true;
}

static bool read_named(struct ebb_zone *zone, const char *name, struct ebb_arena *arena)
{
    const char *folder = getenv("TZDIR");
    char path[1024];
    if (strchr(name, '.') != NULL || strcmp(name, "localtime") == 0)
        return false;
    snprintf(path, sizeof path, "%s/%s", folder != NULL ? folder : "/usr/share/zoneinfo", name);
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return false;
    unsigned char bytes[LARGEST_FILE + 1];
    size_t length = fread(bytes, 1, LARGEST_FILE, file);
    bytes[length] = '\0';
    fclose(file);
    return read_database(zone, bytes, length, arena);
}

enum ebb_status ebb_zone_load(struct ebb_text name, struct ebb_arena *arena,
                              const struct ebb_zone **zone, struct ebb_error *error)
{
    struct ebb_zone *made = ebb_arena_alloc(arena, sizeof *made);
    const char *at = ebb_arena_text(arena, name).bytes;
    bool known = strcmp(at, "UTC") == 0;
    if ((at[0] == '+' || at[0] == '-') && ebb_is_digit(at[1])) {
        made->first_offset = take_clock(&at);
        known = *at == '\0' && llabs(made->first_offset) < DAY;
    } else if (!known) {
        known = read_named(made, at, arena);
    }
    if (!known)
        return ebb_fail(error, EBB_INVALID,
                        "unknown time zone \"%.*s\"; write UTC, an offset such as +01:00, or a "
                        "name from the tzdata package such as Europe/Rome",
                        EBB_QUOTE(name));
    *zone = made;
    return EBB_OK;
}

/* On the wall clock. */
static int64_t moment_of(const struct yearly_change *change, int year)
{
    struct tm first = {.tm_year = year, .tm_mon = (int)change->month - 1, .tm_mday = 1};
    struct tm next = {.tm_year = year, .tm_mon = (int)change->month, .tm_mday = 1};
    int64_t day = (int64_t)timegm(&first) * 1000;
    day += ((change->weekday - first.tm_wday + 7) % 7 + (change->week - 1) * 7) * (int64_t)DAY;
    if (day >= (int64_t)timegm(&next) * 1000) /* Week 5 means the last. */
        day -= 7 * (int64_t)DAY;
    return day + change->time_of_day;
}

static int64_t yearly_offset(const struct ebb_zone *zone, int64_t time)
{
    time_t seconds = (time_t)((time + zone->winter_offset) / 1000);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    int64_t begins = moment_of(&zone->to_summer, date.tm_year) - zone->winter_offset;
    int64_t ends = moment_of(&zone->to_winter, date.tm_year) - zone->summer_offset;
    bool summer = begins < ends ? time >= begins && time < ends : time >= begins || time < ends;
    return summer ? zone->summer_offset : zone->winter_offset;
}

int64_t ebb_zone_offset(const struct ebb_zone *zone, int64_t time)
{
    if (zone == NULL)
        return 0;
    size_t passed = 0;
    for (size_t high = zone->change_count; passed < high;) {
        size_t middle = (passed + high) / 2;
        if (zone->changes[middle].time <= time)
            passed = middle + 1;
        else
            high = middle;
    }
    if (passed == zone->change_count && zone->has_summer)
        return yearly_offset(zone, time);
    return passed > 0 ? zone->changes[passed - 1].offset : zone->first_offset;
}

struct ebb_showings ebb_zone_showings(const struct ebb_zone *zone, int64_t wall)
{
    int64_t early = wall - ebb_zone_offset(zone, wall - DAY);
    int64_t late = wall - ebb_zone_offset(zone, wall + DAY);
    if (early == late)
        return (struct ebb_showings){early, late};
    bool early_fits = early + ebb_zone_offset(zone, early) == wall;
    bool late_fits = late + ebb_zone_offset(zone, late) == wall;
    int64_t first = early_fits || !late_fits ? early : late;
    return (struct ebb_showings){first, late_fits ? late : first, !early_fits && !late_fits};
}

void ebb_zone_period(const struct ebb_zone *zone, int64_t length, int64_t time, int64_t *start,
                     int64_t *end)
{
    int64_t offset = ebb_zone_offset(zone, time);
    int64_t wall = ebb_round_down(time + offset, length);
    if (zone == NULL || length <= HOUR) { /* An hour that the clock repeats has its own periods. */
        *start = wall - offset;
        *end = *start + length;
        return;
    }
    while (ebb_zone_showings(zone, wall).first > time)
        wall -= length;
    while (ebb_zone_showings(zone, wall + length).first <= time)
        wall += length;
    *start = ebb_zone_showings(zone, wall).first;
    *end = ebb_zone_showings(zone, wall + length).first;
}
