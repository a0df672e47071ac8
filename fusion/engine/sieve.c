/* Runs the steps of a sieve. */
#include "fusion/engine/sieve_step.h"

#include "fusion/language/number.h"

EBB_INLINE bool has_label(const struct ebb_sieve_text *text, struct ebb_text label,
                          struct ebb_ends ends)
{
    return text->step.length == label.length && ebb_ends_equal(text->ends, ends) &&
           ebb_middle_is(label, text->middle);
}

/* This and the next four return the step that follows. */
EBB_INLINE uint32_t pass(struct ebb_sieve_step *step)
{
    step->passed++;
    return step->yes;
}

EBB_INLINE uint32_t choose(char *steps, const struct ebb_sieve_choice *choice,
                           struct ebb_text label)
{
    struct ebb_ends ends = ebb_ends_of(label);
    uint32_t at = choice->slots[ebb_hash_with_ends(label, ends) & choice->mask];
    while (at != EBB_SIEVE_END) {
        struct ebb_sieve_text *text = (void *)(steps + at);
        if (has_label(text, label, ends))
            return pass(&text->step);
        at = text->step.no;
    }
    return choice->step.no;
}

EBB_INLINE uint32_t try_range(struct ebb_sieve_range *range, struct ebb_text text)
{
    double number, other; /* Two, so that the usual one stays in a register. */
    if (!ebb_short_number_read(text, &number)) {
        if (!ebb_number_read(text, &other)) {
            range->not_numeric++;
            return range->step.no;
        }
        number = other;
    }
    return number >= range->least && number <= range->most ? pass(&range->step) : range->step.no;
}

EBB_APART uint32_t choose_number(char *steps, struct ebb_sieve_choice *choice, struct ebb_text text)
{
    double number;
    if (ebb_number_read(text, &number))
        return choose(steps, choice, ebb_number_label(&number));
    choice->not_numeric++;
    return choice->step.no;
}

EBB_INLINE uint32_t ask(char *steps, struct ebb_sieve_step *step, struct ebb_text text)
{
    if (step->kind == EBB_SIEVE_TEXT)
        return has_label((void *)step, text, ebb_ends_of(text)) ? pass(step) : step->no;
    if (step->kind == EBB_SIEVE_RANGE)
        return try_range((void *)step, text);
    if (step->kind == EBB_SIEVE_TEXT_CHOICE)
        return choose(steps, (void *)step, text);
    return choose_number(steps, (void *)step, text);
}

/* These two find the first part with the wanted key, or `end`. */
EBB_INLINE const struct ebb_part *find_by_long_key(const struct ebb_sieve_field *wanted,
                                                   const struct ebb_part *part,
                                                   const struct ebb_part *end)
{
    size_t length = wanted->field.key.length;
    uint64_t head = wanted->ends.head;
    for (; part != end; part++) {
        /* One branch for a wrong length or a wrong start: a processor cannot foresee which. */
        const char *either[] = {wanted->no_key, part->key.bytes};
        const char *bytes = either[part->key.length == length];
        if (ebb_load_8(bytes) == head && ebb_load_8(bytes + length - 8) == wanted->ends.tail &&
            ebb_middle_is((struct ebb_text){bytes, length}, wanted->field.key.bytes + 8))
            break;
    }
    return part;
}

EBB_INLINE const struct ebb_part *find_by_short_key(const struct ebb_sieve_field *wanted,
                                                    const struct ebb_part *part,
                                                    const struct ebb_part *end)
{
    while (part != end && (part->key.length != wanted->field.key.length ||
                           !ebb_ends_equal(ebb_ends_of(part->key), wanted->ends)))
        part++;
    return part;
}

/* As ebb_field_read, for a field that is prepared. False if it is missing. */
EBB_INLINE bool read_field(const struct ebb_sieve_field *wanted, const struct ebb_event *event,
                           const struct ebb_part *end, struct ebb_text *text)
{
    const struct ebb_part *part;
    if (wanted->field.key.length >= 8) {
        part = find_by_long_key(wanted, event->parts, end);
    } else if (wanted->field.kind == EBB_FIELD_PART) {
        part = find_by_short_key(wanted, event->parts, end);
    } else {
        *text = ebb_envelope_text(event, wanted->field.kind);
        return text->length > 0;
    }
    if (part == end)
        return false;
    *text = part->value;
    return !ebb_part_is_null(part);
}

struct ebb_hit *ebb_sieve_run(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                              const struct ebb_event *event, struct ebb_hit *hits)
{
    char *steps = sieve->steps.bytes;
    const struct ebb_part *end =
        event->part_count > 0 ? event->parts + event->part_count : event->parts;
    inlet->events++;
    for (size_t at = inlet->first_step; at != EBB_SIEVE_END;) {
        struct ebb_sieve_step *step = (void *)(steps + at);
        struct ebb_text text;
        if (step->kind == EBB_SIEVE_HIT) {
            *hits++ = ((struct ebb_sieve_hit *)step)->hit;
            at = ((struct ebb_sieve_hit *)step)->next;
        } else if (read_field((void *)(steps + step->field), event, end, &text)) {
            at = ask(steps, step, text);
        } else {
            at = step->no;
        }
    }
    return hits;
}
