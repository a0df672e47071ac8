#include "fusion/input/senml.h"

#include <math.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "core/memory.h"

/* The base fields come first. */
enum label { BN, BT, BU, BV, BS, BVER, N, U, T, V, VS, VB, VD, S, UT, OTHER };
enum { BASES = N, NEWEST_VERSION = 10, FIRST_ABSOLUTE_SECOND = 1 << 28, RECOGNISED_BYTES = 16384 };

static const struct {
    const char *name;
    enum ebb_kind kind;
} labels[OTHER] = {
    {"bn", EBB_STRING}, {"bt", EBB_NUMBER},   {"bu", EBB_STRING}, {"bv", EBB_NUMBER},
    {"bs", EBB_NUMBER}, {"bver", EBB_NUMBER}, {"n", EBB_STRING},  {"u", EBB_STRING},
    {"t", EBB_NUMBER},  {"v", EBB_NUMBER},    {"vs", EBB_STRING}, {"vb", EBB_JSON},
    {"vd", EBB_STRING}, {"s", EBB_NUMBER},    {"ut", EBB_NUMBER},
};

struct ebb_senml {
    ebb_event_fn *take;
    void *context;
    int64_t now;
    bool used_now;
    struct ebb_buffer base[BASES]; /* Each holds until a later record replaces it. */
    struct ebb_buffer name, value, sum;
    struct ebb_part *parts;
    size_t count, capacity;
};

static enum label label_of(struct ebb_text key)
{
    enum label label = BN;
    while (label < OTHER && !ebb_text_is(key, labels[label].name))
        label++;
    return label;
}

struct first_record {
    unsigned depth;
    unsigned seen; /* A bit for each label. */
    enum label last;
    bool is_event;
};

static int note_key(void *context, const unsigned char *bytes, size_t length)
{
    static const char *const envelope[] = {"topic", "time", "end", "source", "id", "parts"};
    struct first_record *record = context;
    struct ebb_text key = {(const char *)bytes, length};
    if (record->depth != 1)
        return 1;
    record->last = label_of(key);
    if (record->last != N && record->last != BN)
        record->seen |= 1U << record->last;
    for (size_t i = 0; i < EBB_COUNT(envelope); i++)
        record->is_event |= ebb_text_is(key, envelope[i]);
    return 1;
}

/* A name counts only if it is text: {"n":1,"v":2} is somebody's own object. */
static int note_string(void *context, const unsigned char *bytes __attribute__((unused)),
                       size_t length __attribute__((unused)))
{
    struct first_record *record = context;
    record->seen |= 1U << record->last;
    return 1;
}

static int enter(void *record)
{
    return ++((struct first_record *)record)->depth > 0;
}

static int leave(void *record)
{
    return --((struct first_record *)record)->depth > 0;
}

bool ebb_senml_recognise(struct ebb_text json)
{
    static const yajl_callbacks callbacks = {.yajl_string = note_string,
                                             .yajl_map_key = note_key,
                                             .yajl_start_map = enter,
                                             .yajl_end_map = leave};
    json = ebb_text_trim(ebb_text_without_bom(json));
    if (!ebb_text_starts_with(json, "["))
        return false;
    struct first_record record = {.last = OTHER};
    yajl_handle parser = ebb_must(yajl_alloc(&callbacks, NULL, &record));
    /* A mistake is left for the decoder to report. */
    yajl_parse(parser, (const unsigned char *)json.bytes,
               json.length < RECOGNISED_BYTES ? json.length : RECOGNISED_BYTES);
    yajl_free(parser);
    const unsigned values = 1U << V | 1U << VS | 1U << VB | 1U << VD | 1U << S;
    bool only_labels = (record.seen & 1U << OTHER) == 0;
    bool based = (record.seen & ((1U << BASES) - 1)) != 0;
    bool measures = (record.seen & 1U << N) != 0 && (record.seen & values) != 0;
    return !record.is_event &&
           ((record.seen & 1U << BN) != 0 || (only_labels && (based || measures)));
}

struct ebb_senml *ebb_senml_new(int64_t now, ebb_event_fn *take, void *context)
{
    struct ebb_senml *senml = ebb_alloc(sizeof *senml);
    *senml = (struct ebb_senml){.take = take, .context = context, .now = now};
    return senml;
}

void ebb_senml_free(struct ebb_senml **senml)
{
    if (*senml == NULL)
        return;
    for (size_t i = 0; i < BASES; i++)
        ebb_buffer_free(&(*senml)->base[i]);
    ebb_buffer_free(&(*senml)->name);
    ebb_buffer_free(&(*senml)->value);
    ebb_buffer_free(&(*senml)->sum);
    free((*senml)->parts);
    free(*senml);
    *senml = NULL;
}

bool ebb_senml_used_now(const struct ebb_senml *senml)
{
    return senml->used_now;
}

/* The decoder and the buffers both end their text with a NUL. */
static long double number_of(struct ebb_text text)
{
    return text.length > 0 ? strtold(text.bytes, NULL) : 0;
}

static void add_part(struct ebb_senml *senml, struct ebb_part part)
{
    senml->parts = ebb_grow(senml->parts, &senml->capacity, senml->count + 1, sizeof part);
    senml->parts[senml->count++] = part;
}

static void add_field(struct ebb_senml *senml, enum label label, struct ebb_text value)
{
    if (value.bytes != NULL)
        add_part(senml,
                 (struct ebb_part){ebb_text_of(labels[label].name), value, labels[label].kind});
}

/* Puts each field in `fields`, where one that is absent has no bytes, and takes up new bases. */
static enum ebb_status sort_fields(struct ebb_senml *senml, const struct ebb_event *record,
                                   struct ebb_text fields[OTHER], struct ebb_error *error)
{
    static const char *const kinds[] = {"text", "a number", "true or false"};
    for (size_t i = 0; i < record->part_count; i++) {
        const struct ebb_part *part = &record->parts[i];
        enum label label = label_of(part->key);
        if (label == OTHER && part->key.length > 0 && part->key.bytes[part->key.length - 1] == '_')
            return ebb_fail(error, EBB_INVALID,
                            "the SenML field \"%.*s\" must be understood, and is unknown",
                            EBB_QUOTE(part->key));
        if (label == OTHER || ebb_part_is_null(part))
            continue;
        if (part->kind != labels[label].kind || (label == VB && !ebb_text_is(part->value, "true") &&
                                                 !ebb_text_is(part->value, "false")))
            return ebb_fail(error, EBB_INVALID, "the SenML field \"%s\" must be %s, not \"%.*s\"",
                            labels[label].name, kinds[labels[label].kind], EBB_QUOTE(part->value));
        if (fields[label].bytes != NULL)
            return ebb_fail(error, EBB_INVALID, "\"%s\" is given twice", labels[label].name);
        fields[label] = part->value;
        if (label < N) {
            ebb_buffer_truncate(&senml->base[label], 0);
            ebb_buffer_add_text(&senml->base[label], part->value);
        }
    }
    if (number_of(fields[BVER]) > NEWEST_VERSION)
        return ebb_fail(error, EBB_INVALID, "SenML version %.*s is newer than %d, which is known",
                        EBB_QUOTE(fields[BVER]), NEWEST_VERSION);
    return EBB_OK;
}

static enum ebb_status resolve_time(struct ebb_senml *senml, struct ebb_text offset, int64_t *time,
                                    struct ebb_error *error)
{
    long double seconds = number_of(ebb_buffer_text(&senml->base[BT])) + number_of(offset);
    bool relative = seconds < FIRST_ABSOLUTE_SECOND;
    /* 0.123 s may be held as 0.12299... */
    long double ms = floorl(seconds * 1000 + 5e-4L) + (relative ? (long double)senml->now : 0);
    if (!(ms >= EBB_MIN_TIME && ms <= EBB_MAX_TIME))
        return ebb_fail(
            error, EBB_INVALID,
            "the SenML time %.15Lg is outside the years 0000 to 9999; it counts seconds", seconds);
    senml->used_now |= relative;
    *time = (int64_t)ms;
    return EBB_OK;
}

/* The total is rounded to 17 digits of the larger term, which hides the binary fractions. */
static enum ebb_status add_base(const struct ebb_buffer *base, struct ebb_text *number,
                                struct ebb_buffer *out, struct ebb_error *error)
{
    long double a = number_of(ebb_buffer_text(base)), b = number_of(*number), total = a + b;
    if (a == 0)
        return EBB_OK;
    if (!isfinite(total))
        return ebb_fail(error, EBB_INVALID, "a SenML value and its base are too large to add");
    long double lost = total != 0 ? log10l(fmaxl(fabsl(a), fabsl(b)) / fabsl(total)) : 0;
    ebb_buffer_truncate(out, 0);
    ebb_buffer_printf(out, "%.*Lg", 17 - (int)fminl(fmaxl(lost, 0), 16), total);
    *number = ebb_buffer_text(out);
    return EBB_OK;
}

enum ebb_status ebb_senml_resolve(void *senml, struct ebb_event *record, struct ebb_error *error)
{
    struct ebb_senml *self = senml;
    struct ebb_text fields[OTHER] = {{0}};
    EBB_TRY(sort_fields(self, record, fields, error));
    size_t values = 0, own = 0;
    for (enum label label = N; label < OTHER; label++) {
        own += fields[label].bytes != NULL;
        values += fields[label].bytes != NULL && label >= V && label <= VD;
    }
    if (own == 0)
        return EBB_OK; /* It only sets bases. */
    if (values > 1)
        return ebb_fail(error, EBB_INVALID, "a SenML record has only one of v, vs, vb and vd");
    if (fields[V].bytes != NULL || (values == 0 && fields[S].bytes == NULL))
        EBB_TRY(add_base(&self->base[BV], &fields[V], &self->value, error));
    EBB_TRY(add_base(&self->base[BS], &fields[S], &self->sum, error));
    if (values == 0 && fields[V].bytes == NULL && fields[S].bytes == NULL)
        return ebb_fail(error, EBB_INVALID, "the SenML record has no value (v, vs, vb, vd or s)");

    ebb_buffer_truncate(&self->name, 0);
    ebb_buffer_add_text(&self->name, ebb_buffer_text(&self->base[BN]));
    ebb_buffer_add_text(&self->name, fields[N]);
    if (self->name.length == 0)
        return ebb_fail(error, EBB_INVALID, "the SenML record has no name (bn or n)");
    fields[N] = ebb_buffer_text(&self->name);
    if (fields[U].bytes == NULL && self->base[BU].length > 0)
        fields[U] = ebb_buffer_text(&self->base[BU]);

    struct ebb_event event = EBB_EMPTY_EVENT;
    EBB_TRY(resolve_time(self, fields[T], &event.time, error));
    self->count = 0;
    for (enum label label = N; label < OTHER; label++) {
        if (label != T)
            add_field(self, label, fields[label]);
    }
    for (size_t i = 0; i < record->part_count; i++) {
        if (label_of(record->parts[i].key) == OTHER)
            add_part(self, record->parts[i]);
    }
    event.source = fields[N];
    event.parts = self->parts;
    event.part_count = self->count;
    return self->take(self->context, &event, error);
}

enum ebb_status ebb_senml_decode(struct ebb_text pack, int64_t now, ebb_event_fn *take,
                                 void *context, struct ebb_error *error)
{
    struct ebb_senml *senml = ebb_senml_new(now, take, context);
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONELESS_IS_UTC, ebb_senml_resolve, senml);
    enum ebb_status status = ebb_decoder_read_once(decoder, pack, error);
    ebb_senml_free(&senml);
    return status;
}
