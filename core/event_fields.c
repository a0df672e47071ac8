#include "core/event_fields.h"

#include <stdlib.h>
#include <yajl/yajl_tree.h>

#include "core/limits.h"
#include "core/memory.h"

enum role {
    ID,
    TOPIC,
    TIME,
    END,
    SOURCE,
    STORED, /* From here on, the envelope of the output shape only. */
    DEVICE,
    CLASS,
    RULE,
    CAUSES,
    CAUSES_OMITTED,
    FLAGS,
    PART,
};

/* These stop a runaway object early; ebb_event_complete applies the exact limits. */
enum { MAX_MEMBERS = EBB_MAX_PARTS + PART, MAX_BYTES = EBB_MAX_EVENT_BYTES + 64 * 1024 };

static enum role role_of(struct ebb_text key)
{
    static const struct {
        char text[15];
        unsigned char length;
    } names[PART] = {
        {"id", 2},     {"topic", 5},           {"time", 4},
        {"end", 3},    {"source", 6},          {"stored", 6},
        {"device", 6}, {"class", 5},           {"rule", 4},
        {"causes", 6}, {"causes_omitted", 14}, {"flags", 5},
    };
    if (key.length == 0 || key.bytes[0] < 'c')
        return PART;
    for (enum role role = ID; role < PART; role++) {
        if (key.length == names[role].length && key.bytes[0] == names[role].text[0] &&
            memcmp(key.bytes, names[role].text, key.length) == 0)
            return role;
    }
    return PART;
}

enum ebb_status ebb_fields_too_large(struct ebb_error *error)
{
    return ebb_fail(error, EBB_TOO_LARGE, "the event is past the size limit of 1 MiB");
}

void ebb_fields_begin(struct ebb_fields *fields)
{
    ebb_arena_reset(&fields->arena);
    fields->count = fields->bytes = 0;
    fields->has_parts_object = false;
}

enum ebb_status ebb_fields_add(struct ebb_fields *fields, const struct ebb_part *member, bool top,
                               struct ebb_error *error)
{
    fields->bytes += member->key.length + member->value.length;
    if (fields->bytes > MAX_BYTES && !fields->unlimited)
        return ebb_fields_too_large(error);
    if (fields->count == MAX_MEMBERS && !fields->unlimited)
        return ebb_fail(error, EBB_TOO_LARGE, "the event is past the limit of %d parts",
                        EBB_MAX_PARTS);
    struct ebb_part copy = {ebb_arena_text(&fields->arena, member->key),
                            ebb_arena_text(&fields->arena, member->value), member->kind};
    ebb_fields_adopt(fields, &copy, top);
    return EBB_OK;
}

void ebb_fields_adopt(struct ebb_fields *fields, const struct ebb_part *member, bool top)
{
    if (fields->count == fields->capacity) {
        fields->members =
            ebb_grow(fields->members, &fields->capacity, fields->count + 1, sizeof *member);
        fields->roles = ebb_resize(fields->roles, fields->capacity, 1);
    }
    fields->roles[fields->count] = (unsigned char)(top ? role_of(member->key) : PART);
    fields->members[fields->count++] = *member;
}

static enum ebb_status read_text(const struct ebb_part *member, struct ebb_text *text,
                                 struct ebb_error *error)
{
    if (member->kind == EBB_JSON)
        return ebb_fail(error, EBB_INVALID, "must be text, not %.*s", EBB_QUOTE(member->value));
    *text = member->value;
    return EBB_OK;
}

static enum ebb_status read_list(struct ebb_fields *fields, const struct ebb_part *member,
                                 const struct ebb_text **list, size_t *count,
                                 struct ebb_error *error)
{
    yajl_val array =
        member->kind == EBB_JSON ? yajl_tree_parse(member->value.bytes, NULL, 0) : NULL;
    bool valid = YAJL_IS_ARRAY(array);
    *count = valid ? array->u.array.len : 0;
    struct ebb_text *items = ebb_arena_alloc(&fields->arena, *count * sizeof *items);
    for (size_t i = 0; i < *count && valid; i++) {
        const char *item = YAJL_GET_STRING(array->u.array.values[i]);
        valid = item != NULL;
        items[i] = ebb_arena_text(&fields->arena, ebb_text_of(item));
    }
    yajl_tree_free(array);
    *list = items;
    return valid ? EBB_OK : ebb_fail(error, EBB_INVALID, "must be an array of strings");
}

static enum ebb_status read_flags(struct ebb_fields *fields, const struct ebb_part *member,
                                  unsigned *flags, struct ebb_error *error)
{
    const struct ebb_text *names;
    size_t count;
    EBB_TRY(read_list(fields, member, &names, &count, error));
    for (size_t i = 0; i < count; i++)
        *flags |= ebb_flag_named(names[i]);
    return EBB_OK;
}

static enum ebb_status read_count(const struct ebb_part *member, uint64_t *count,
                                  struct ebb_error *error)
{
    int64_t value;
    if (!ebb_text_to_integer(member->value, &value) || value < 0)
        return ebb_fail(error, EBB_INVALID, "must be a count");
    *count = (uint64_t)value;
    return EBB_OK;
}

static enum ebb_status read_field(struct ebb_fields *fields, const struct ebb_part *member,
                                  enum role role, struct ebb_event *event, struct ebb_error *error)
{
    switch (role) {
    case ID:
        return read_text(member, &event->id, error);
    case TOPIC:
        return read_text(member, &event->topic, error);
    case SOURCE:
        return read_text(member, &event->source, error);
    case DEVICE:
        return read_text(member, &event->device, error);
    case CLASS:
        return read_text(member, &event->class_name, error);
    case RULE:
        return read_text(member, &event->rule, error);
    case TIME:
        return ebb_time_parse(member->value, fields->zoneless, &event->time, error);
    case END:
        return ebb_time_parse(member->value, fields->zoneless, &event->end, error);
    case STORED:
        return ebb_time_parse(member->value, fields->zoneless, &event->stored, error);
    case CAUSES:
        return read_list(fields, member, &event->causes, &event->cause_count, error);
    case CAUSES_OMITTED:
        return read_count(member, &event->causes_omitted, error);
    default:
        return read_flags(fields, member, &event->flags, error);
    }
}

enum ebb_status ebb_fields_finish(struct ebb_fields *fields, struct ebb_event *event,
                                  struct ebb_error *error)
{
    enum role first_part = fields->has_no_envelope ? ID : fields->has_parts_object ? PART : STORED;
    unsigned seen = 0;
    size_t parts = 0;
    for (size_t i = 0; i < fields->count; i++) {
        struct ebb_part member = fields->members[i];
        enum role role = fields->roles[i];
        if (role >= first_part) {
            fields->members[parts++] = member;
            continue;
        }
        if ((seen & (1U << role)) != 0)
            return ebb_fail(error, EBB_INVALID, "\"%s\" is given twice", member.key.bytes);
        seen |= 1U << role;
        if (!ebb_part_is_null(&member) && read_field(fields, &member, role, event, error) != EBB_OK)
            return ebb_wrap(error, "\"%s\"", member.key.bytes);
    }
    event->parts = fields->members;
    event->part_count = parts;
    return EBB_OK;
}

void ebb_fields_free(struct ebb_fields *fields)
{
    ebb_arena_free(&fields->arena);
    free(fields->members);
    free(fields->roles);
    *fields = (struct ebb_fields){0};
}
