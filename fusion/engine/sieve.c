/* Runs the steps of a sieve. */
#include "fusion/engine/sieve_step.h"

EBB_INLINE bool has_label(const struct ebb_sieve_text *text, struct ebb_text label,
                          struct ebb_ends ends)
{
    return text->step.length == label.length && ebb_ends_equal(text->ends, ends) &&
           ebb_middle_is(label, text->middle);
}

/* These return the step that follows. */
EBB_INLINE uint32_t pass(struct ebb_sieve_step *step)
{
    step->passed++;
    return step->yes;
}

EBB_INLINE uint32_t choose(char *steps, const struct ebb_sieve_choice *choice,
                           struct ebb_text label)
{
    struct ebb_ends ends = ebb_ends_of(label);
    uint32_t at = ebb_choice_guess(choice, ebb_hash_with_ends(label, ends));
    if (EBB_SELDOM(ebb_choice_is_wide(choice)))
        ebb_fetch(steps + at, choice->span);
    while (at != EBB_SIEVE_END) {
        struct ebb_sieve_text *text = (void *)(steps + at);
        if (has_label(text, label, ends))
            return pass(&text->step);
        at = text->step.no;
    }
    return choice->step.no;
}

EBB_APART uint32_t try_any_number(struct ebb_sieve_range *range, struct ebb_text text)
{
    double number;
    if (!ebb_number_read(text, &number))
        range->not_numeric++;
    else if (number >= range->least && number <= range->most)
        return pass(&range->step);
    return range->step.no;
}

EBB_INLINE uint32_t try_range(struct ebb_sieve_range *range, struct ebb_text text)
{
    ebb_short_number number;
    if (!ebb_short_number_read(text, &number))
        return try_any_number(range, text);
    return number - range->short_least < range->short_span ? pass(&range->step) : range->step.no;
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

EBB_APART uint32_t search_and_ask(char *steps, struct ebb_sieve_step *step,
                                  const struct ebb_event *event)
{
    const struct ebb_sieve_field *wanted = (void *)(steps + step->field);
    struct ebb_value value = ebb_field_read(&wanted->field, event);
    return ebb_value_has_text(value) ? ask(steps, step, value.text) : step->no;
}

/* Rules mostly ask for parts in the order in which they come. Those that were found for one field
 * cannot be another's, so a step passes over them, and the first part that it tries is its own. */
struct claims {
    uint64_t unclaimed; /* A bit for each part. */
    uint64_t marks;     /* A field with one of these must search all parts. */
};

EBB_INLINE struct claims no_claims(const struct ebb_event *event)
{
    if (EBB_SELDOM(event->part_count >= 64))
        return (struct claims){0, UINT64_MAX};
    return (struct claims){(UINT64_C(1) << event->part_count) - 1, EBB_SIEVE_NEVER_CLAIMS};
}

EBB_INLINE uint32_t claim_and_ask(char *steps, struct ebb_sieve_step *step,
                                  const struct ebb_event *event, struct claims *claims)
{
    const struct ebb_sieve_field *wanted = (void *)(steps + step->field);
    if (EBB_SELDOM((claims->marks & wanted->mark) != 0))
        return search_and_ask(steps, step, event);
    for (uint64_t rest = claims->unclaimed; rest != 0; rest &= rest - 1) {
        const struct ebb_part *part = &event->parts[(unsigned)__builtin_ctzll(rest)];
        if (!ebb_has_key(part, wanted))
            continue;
        claims->marks |= wanted->mark;
        claims->unclaimed ^= rest & (0 - rest);
        if (EBB_SELDOM(part->kind == EBB_JSON)) /* It may be null, which is missing. */
            return search_and_ask(steps, step, event);
        return ask(steps, step, part->value);
    }
    return step->no;
}

struct ebb_hit *ebb_sieve_run(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                              const struct ebb_event *event, struct ebb_hit *hits)
{
    char *steps = sieve->steps.bytes;
    size_t at = inlet->first_step;
    if (inlet->by_topic)
        at = choose(steps, (void *)(steps + at), event->topic);
    else
        inlet->events++;
    struct claims claims = no_claims(event);
    while (at != EBB_SIEVE_END) {
        struct ebb_sieve_step *step = (void *)(steps + at);
        if (step->kind == EBB_SIEVE_HIT) {
            *hits++ = ((struct ebb_sieve_hit *)step)->hit;
            at = ((struct ebb_sieve_hit *)step)->next;
        } else {
            at = claim_and_ask(steps, step, event, &claims);
        }
    }
    return hits;
}
