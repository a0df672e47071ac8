/* Runs the steps of a sieve. */
#include "fusion/engine/sieve_step.h"

EBB_INLINE bool has_label(const struct ebb_sieve_text *text, struct ebb_text label,
                          struct ebb_ends ends)
{
    return !EBB_SELDOM(text->step.length != label.length || !ebb_ends_equal(text->ends, ends)) &&
           ebb_middle_is(label, text->middle);
}

/* These return the step that follows. */
EBB_INLINE size_t pass(struct ebb_sieve_step *step)
{
    step->passed++;
    return step->yes;
}

EBB_APART size_t choose_by_hash(char *steps, const struct ebb_sieve_choice *choice,
                                struct ebb_text label, uint32_t hash)
{
    struct ebb_ends ends = ebb_ends_of(label);
    uint32_t at = ebb_choice_guess(choice, hash);
    if (ebb_choice_is_wide(choice))
        ebb_fetch(steps + at, choice->span);
    while (at != EBB_SIEVE_END) {
        struct ebb_sieve_text *text = (void *)(steps + at);
        if (has_label(text, label, ends))
            return pass(&text->step);
        at = text->step.no;
    }
    return choice->step.no;
}

/* Mostly the label is short, and in the first slot that it could have. */
EBB_INLINE size_t choose(char *steps, const struct ebb_sieve_choice *choice, struct ebb_text label)
{
    if (EBB_SELDOM(label.length > 16))
        return choose_by_hash(steps, choice, label, ebb_name_hash(label));
    struct ebb_ends ends = ebb_ends_of(label);
    uint32_t hash = ebb_hash_with_ends(label, ends);
    struct ebb_sieve_text *text = (void *)(steps + choice->slots[hash & choice->mask].text);
    if (EBB_SELDOM(ebb_choice_is_wide(choice) || !has_label(text, label, ends)))
        return choose_by_hash(steps, choice, label, hash);
    return pass(&text->step);
}

EBB_APART size_t try_any_number(struct ebb_sieve_range *range, struct ebb_text text)
{
    double number;
    if (!ebb_number_read(text, &number))
        range->not_numeric++;
    else if (number >= range->least && number <= range->most)
        return pass(&range->step);
    return range->step.no;
}

EBB_INLINE size_t try_range(struct ebb_sieve_range *range, struct ebb_text text)
{
    ebb_short_number number;
    if (EBB_SELDOM(!ebb_short_number_read(text, &number)))
        return try_any_number(range, text);
    return number - range->short_least < range->short_span ? pass(&range->step) : range->step.no;
}

EBB_APART size_t choose_number(char *steps, struct ebb_sieve_choice *choice, struct ebb_text text)
{
    double number;
    if (ebb_number_read(text, &number))
        return choose(steps, choice, ebb_number_label(&number));
    choice->not_numeric++;
    return choice->step.no;
}

EBB_INLINE size_t ask(char *steps, struct ebb_sieve_step *step, enum ebb_sieve_step_kind kind,
                      struct ebb_text text)
{
    if (kind == EBB_SIEVE_TEXT)
        return has_label((void *)step, text, ebb_ends_of(text)) ? pass(step) : step->no;
    if (kind == EBB_SIEVE_RANGE)
        return try_range((void *)step, text);
    if (kind == EBB_SIEVE_TEXT_CHOICE)
        return choose(steps, (void *)step, text);
    return choose_number(steps, (void *)step, text);
}

EBB_APART size_t search_and_ask(char *steps, struct ebb_sieve_step *step,
                                const struct ebb_event *event)
{
    const struct ebb_sieve_field *wanted = (void *)(steps + step->field);
    struct ebb_value value = ebb_field_read(&wanted->field, event);
    return ebb_value_has_text(value) ? ask(steps, step, step->kind, value.text) : step->no;
}

/* Rules mostly ask for parts in the order in which they come, so a step looks on from where the
 * last one stopped. Of a repeated key the first counts, so it may have to start over. */
struct place {
    const struct ebb_part *next;
    size_t left;
    uint64_t marks; /* Of the keys before `next`. */
};

EBB_INLINE struct place first_place(const struct ebb_event *event)
{
    return (struct place){event->parts, event->part_count, EBB_SIEVE_FIRST_MARK};
}

EBB_INLINE size_t find_and_ask(char *steps, struct ebb_sieve_step *step,
                               enum ebb_sieve_step_kind kind, const struct ebb_event *event,
                               struct place *place)
{
    const struct ebb_sieve_field *wanted = (void *)(steps + step->field);
    if (EBB_SELDOM((place->marks & wanted->mark) != 0)) {
        if (wanted->mark == EBB_SIEVE_EVERY_MARK)
            return search_and_ask(steps, step, event);
        *place = first_place(event);
    }
    for (;;) {
        if (EBB_SELDOM(place->left == 0))
            return step->no;
        place->left--;
        const struct ebb_part *part = place->next++;
        if (EBB_SELDOM(!ebb_has_key(part, wanted))) {
            place->marks |= ebb_key_mark(part->key);
            continue;
        }
        place->marks |= wanted->mark;
        if (EBB_SELDOM(part->kind == EBB_JSON)) /* It may be null, which is missing. */
            return search_and_ask(steps, step, event);
        return ask(steps, step, kind, part->value);
    }
}

struct ebb_hit *ebb_sieve_run(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                              const struct ebb_event *event, struct ebb_hit *hits)
{
    char *steps = sieve->steps.bytes;
    size_t at = inlet->first_step;
    if (EBB_SELDOM(!inlet->by_topic))
        inlet->events++;
    else
        at = choose(steps, (void *)(steps + at), event->topic);
    struct place place = first_place(event);
    /* Each kind has its own copy of the search, whose branches are then easier to foresee. */
    for (;;) {
        struct ebb_sieve_step *step = (void *)(steps + at);
        for (; step->kind == EBB_SIEVE_TEXT; step = (void *)(steps + at))
            at = find_and_ask(steps, step, EBB_SIEVE_TEXT, event, &place);
        if (step->kind == EBB_SIEVE_TEXT_CHOICE) {
            at = find_and_ask(steps, step, EBB_SIEVE_TEXT_CHOICE, event, &place);
            continue;
        }
        for (; step->kind == EBB_SIEVE_RANGE; step = (void *)(steps + at))
            at = find_and_ask(steps, step, EBB_SIEVE_RANGE, event, &place);
        if (at == EBB_SIEVE_END)
            return hits;
        if (step->kind == EBB_SIEVE_HIT) {
            *hits++ = ((struct ebb_sieve_hit *)step)->hit;
            at = ((struct ebb_sieve_hit *)step)->next;
            if (at == EBB_SIEVE_END)
                return hits;
        } else if (step->kind == EBB_SIEVE_NUMBER_CHOICE) {
            at = search_and_ask(steps, step, event);
        }
    }
}
