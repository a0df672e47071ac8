#include "eventmgr/series.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "core/json.h"
#include "core/memory.h"

enum { NAMED_LINES = 8 };

struct point {
    int64_t time;
    double value;
};

struct bucket {
    bool used;
    struct point low, high;
};

struct line {
    struct ebb_text topic, source;
    int64_t count;
    long double sum;
    struct bucket whole;
    struct bucket *buckets; /* A ring: see bucket_at. */
};

struct ebb_series {
    int64_t capacity; /* In buckets. */
    unsigned shift;   /* A bucket is 2^shift milliseconds long. */
    int64_t earliest, latest;
    struct line lines[NAMED_LINES + 1];
    size_t line_count;
    struct ebb_arena names;
};

struct ebb_series *ebb_series_new(size_t most_points)
{
    struct ebb_series *series = ebb_alloc(sizeof *series);
    series->capacity = (int64_t)most_points / 2;
    series->earliest = EBB_MAX_TIME;
    series->latest = EBB_MIN_TIME;
    return series;
}

void ebb_series_free(struct ebb_series **series)
{
    if (*series == NULL)
        return;
    for (size_t i = 0; i < (*series)->line_count; i++)
        free((*series)->lines[i].buckets);
    ebb_arena_free(&(*series)->names);
    free(*series);
    *series = NULL;
}

static int64_t number_of(const struct ebb_series *series, int64_t time)
{
    return (time - EBB_MIN_TIME) >> series->shift;
}

/* The buckets in use are never more than the capacity, so no two share a place. */
static struct bucket *bucket_at(const struct ebb_series *series, const struct line *line,
                                int64_t number)
{
    return &line->buckets[number % series->capacity];
}

static void take(struct bucket *bucket, struct point point)
{
    if (!bucket->used || point.value < bucket->low.value)
        bucket->low = point;
    if (!bucket->used || point.value > bucket->high.value)
        bucket->high = point;
    bucket->used = true;
}

static void place(const struct ebb_series *series, struct line *line, struct point point)
{
    take(bucket_at(series, line, number_of(series, point.time)), point);
}

static struct bucket *new_buckets(const struct ebb_series *series)
{
    return ebb_alloc((size_t)series->capacity * sizeof(struct bucket));
}

static void rebuild(const struct ebb_series *series, struct line *line)
{
    struct bucket *old = line->buckets;
    line->buckets = new_buckets(series);
    for (int64_t i = 0; i < series->capacity; i++) {
        if (old[i].used) {
            place(series, line, old[i].low);
            place(series, line, old[i].high);
        }
    }
    free(old);
}

static void cover(struct ebb_series *series, int64_t time)
{
    unsigned shift = series->shift;
    series->earliest = MIN(series->earliest, time);
    series->latest = MAX(series->latest, time);
    while (number_of(series, series->latest) - number_of(series, series->earliest) >=
           series->capacity)
        series->shift++;
    for (size_t i = 0; series->shift != shift && i < series->line_count; i++)
        rebuild(series, &series->lines[i]);
}

static struct line *line_of(struct ebb_series *series, const struct ebb_event *event)
{
    struct line *line = series->lines;
    for (; line < series->lines + series->line_count; line++) {
        if (line == &series->lines[NAMED_LINES] || (ebb_text_equal(line->topic, event->topic) &&
                                                    ebb_text_equal(line->source, event->source)))
            return line;
    }
    line->buckets = new_buckets(series);
    if (series->line_count++ < NAMED_LINES) {
        line->topic = ebb_arena_text(&series->names, event->topic);
        line->source = ebb_arena_text(&series->names, event->source);
    }
    return line;
}

void ebb_series_add(struct ebb_series *series, const struct ebb_event *event, double value)
{
    struct point point = {MAX(EBB_MIN_TIME, MIN(event->time, EBB_MAX_TIME)), value};
    cover(series, point.time);
    struct line *line = line_of(series, event);
    line->count++;
    line->sum += value;
    take(&line->whole, point);
    place(series, line, point);
}

static void write_number(struct ebb_buffer *out, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    ebb_json_raw(out, key, ebb_text_of(text));
}

static void write_point(struct ebb_buffer *out, struct point point)
{
    ebb_json_open(out, NULL, '[');
    ebb_json_integer(out, NULL, point.time);
    write_number(out, NULL, point.value);
    ebb_json_close(out, ']');
}

static void write_bucket(struct ebb_buffer *out, const struct bucket *bucket)
{
    bool rises = bucket->low.time <= bucket->high.time;
    write_point(out, rises ? bucket->low : bucket->high);
    if (bucket->low.value < bucket->high.value)
        write_point(out, rises ? bucket->high : bucket->low);
}

static void write_line(const struct ebb_series *series, const struct line *line,
                       struct ebb_buffer *out)
{
    ebb_json_open(out, NULL, '{');
    ebb_json_optional(out, "topic", line->topic);
    ebb_json_optional(out, "source", line->source);
    ebb_json_integer(out, "count", line->count);
    write_number(out, "min", line->whole.low.value);
    write_number(out, "max", line->whole.high.value);
    write_number(out, "mean", (double)(line->sum / line->count));
    ebb_json_open(out, "points", '[');
    for (int64_t number = number_of(series, series->earliest);
         number <= number_of(series, series->latest); number++) {
        if (bucket_at(series, line, number)->used)
            write_bucket(out, bucket_at(series, line, number));
    }
    ebb_json_close(out, ']');
    ebb_json_close(out, '}');
}

void ebb_series_write(const struct ebb_series *series, struct ebb_buffer *out)
{
    int64_t count = 0;
    for (size_t i = 0; i < series->line_count; i++)
        count += series->lines[i].count;
    ebb_json_integer(out, "count", count);
    ebb_json_integer(out, "bucket_ms", INT64_C(1) << series->shift);
    if (count > 0) {
        ebb_json_integer(out, "earliest", series->earliest);
        ebb_json_integer(out, "latest", series->latest);
    }
    ebb_json_open(out, "series", '[');
    for (size_t i = 0; i < series->line_count; i++)
        write_line(series, &series->lines[i], out);
    ebb_json_close(out, ']');
}
