/* The list of children, and which statements each can reach. */
#include "fusion/engine/runtime.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/topic_shape.h"
#include "fusion/spread.h"

bool ebb_listens_under(const struct ebb_syntax *syntax, struct ebb_text filters)
{
    struct ebb_buffer sent = {0}, wanted = {0};
    struct ebb_text filter;
    bool listens = false;
    while (!listens && ebb_filters_take(&filters, &filter)) {
        ebb_buffer_truncate(&sent, 0);
        ebb_shape_of_filter(&sent, filter);
        for (size_t i = 0; i < syntax->pattern_count && !listens; i++) {
            ebb_buffer_truncate(&wanted, 0);
            ebb_shape_of_filter(&wanted, syntax->patterns[i].filter);
            listens = ebb_topic_is_reserved(filter) ==
                          ebb_topic_is_reserved(syntax->patterns[i].filter) &&
                      ebb_shapes_overlap(ebb_buffer_text(&sent), ebb_buffer_text(&wanted));
        }
    }
    ebb_buffer_free(&sent);
    ebb_buffer_free(&wanted);
    return listens;
}

static bool is_reached(const struct ebb_statement *statement, struct ebb_text forward,
                       enum ebb_share_kind share)
{
    if (ebb_text_is(forward, EBB_CLUSTER_TOPICS))
        return share == EBB_SHARE_PARTITION || statement->follows_spread;
    return statement->syntax.kind != EBB_STATEMENT_INGRESS &&
           ebb_listens_under(&statement->syntax, forward);
}

/* A statement waits at least as long as the feeders whose results the horizon settles. */
static void link_cover(const struct ebb_rule_set *rules, struct ebb_cover *cover)
{
    int64_t *covered = ebb_alloc((rules->count + 1) * sizeof *covered);
    cover->waits = ebb_resize(cover->waits, rules->count + 1, sizeof *cover->waits);
    for (size_t i = 0; i < rules->count; i++)
        covered[i] = is_reached(rules->statements[i], ebb_text_of(cover->forward),
                                rules->settings.share.kind);
    ebb_graph_spread(rules->graph, covered, NULL);
    for (size_t i = 0; i < rules->count; i++) {
        const struct ebb_statement *statement = rules->statements[i];
        bool settles = covered[i] != 0 && ebb_statement_awaits_horizon(statement);
        cover->waits[i] = settles ? ebb_min(statement->syntax.wait, EBB_UNBOUNDED) : 0;
    }
    ebb_graph_spread(rules->graph, cover->waits, NULL);
    for (size_t i = 0; i < rules->count; i++) {
        int64_t own = ebb_min(rules->statements[i]->syntax.wait, EBB_UNBOUNDED);
        cover->waits[i] =
            covered[i] != 0 ? ebb_max(ebb_max(cover->waits[i], own), EBB_CHILD_SILENCE) : -1;
    }
    free(covered);
}

static void link_offsets(struct ebb_children *children, const struct ebb_rule_set *rules)
{
    int64_t *delays = ebb_alloc((rules->count + 1) * sizeof *delays);
    free(children->offsets);
    children->offsets = ebb_alloc((rules->count + 1) * sizeof *children->offsets);
    children->reach = 0;
    for (size_t i = 0; i < rules->count; i++)
        delays[i] = rules->statements[i]->delay;
    ebb_graph_spread(rules->graph, children->offsets, delays);
    for (size_t i = 0; i < rules->count; i++)
        children->reach = ebb_max(children->reach, children->offsets[i] + delays[i]);
    free(delays);
}

void ebb_children_link(struct ebb_engine *engine)
{
    struct ebb_children *children = &engine->children;
    link_offsets(children, &engine->rules);
    for (size_t i = 0; i < children->cover_count; i++)
        link_cover(&engine->rules, &children->covers[i]);
    if (children->count > 0) {
        ebb_set_ceilings(engine, engine->clock, false);
        children->changed = true;
    }
}

static bool is_in_use(const struct ebb_children *children, size_t cover)
{
    for (size_t i = 0; i < children->count; i++) {
        if (children->all[i].cover == cover)
            return true;
    }
    return false;
}

static size_t find_cover(struct ebb_engine *engine, struct ebb_text forward)
{
    struct ebb_children *children = &engine->children;
    size_t at = 0;
    while (at < children->cover_count && !ebb_text_is(forward, children->covers[at].forward))
        at++;
    if (at < children->cover_count)
        return at;
    for (at = 0; at < children->cover_count && is_in_use(children, at);)
        at++;
    if (at == children->cover_count) {
        children->covers =
            ebb_grow(children->covers, &children->cover_capacity, at + 1, sizeof *children->covers);
        children->covers[children->cover_count++] = (struct ebb_cover){0};
    }
    struct ebb_cover *cover = &children->covers[at];
    free(cover->forward);
    cover->forward = ebb_must(strndup(forward.length > 0 ? forward.bytes : "", forward.length));
    link_cover(&engine->rules, cover);
    return at;
}

static struct ebb_child_state *find_child(const struct ebb_children *children, const char *name)
{
    for (size_t i = 0; i < children->count; i++) {
        if (strcmp(children->all[i].name, name) == 0)
            return &children->all[i];
    }
    return NULL;
}

static struct ebb_child_state *add_child(struct ebb_children *children, const char *name)
{
    children->all =
        ebb_grow(children->all, &children->capacity, children->count + 1, sizeof *children->all);
    struct ebb_child_state *child = &children->all[children->count++];
    *child = (struct ebb_child_state){.cover = SIZE_MAX};
    snprintf(child->name, sizeof child->name, "%s", name);
    return child;
}

/* A deaf time from before the admission concerns nobody here. One that still does is not lost
 * when the next comes: the two are joined. A child that has crashed knows only when it last wrote,
 * but it could hear for as long as it made promises. */
static void merge_deaf_times(const struct ebb_engine *engine, const struct ebb_child_state *child,
                             struct ebb_horizons *heard)
{
    for (size_t i = 0; i < heard->count; i++) {
        if (heard->promises[i].deaf_to <= child->admitted)
            heard->promises[i].deaf_from = heard->promises[i].deaf_to = 0;
    }
    struct ebb_promise *own = &heard->promises[0];
    const struct ebb_promise *before = &child->horizons.promises[0];
    if (own->deaf_to != 0 && child->horizons.count > 0)
        own->deaf_from = own->deaf_to == before->deaf_to
                             ? before->deaf_from
                             : ebb_max(own->deaf_from, ebb_min(before->horizon, own->deaf_to));
    if (ebb_horizons_supersede(heard, &child->horizons))
        return;
    int64_t since = ebb_unsettled_since(engine) - engine->children.reach;
    for (size_t i = 0; i < child->horizons.count; i++) {
        struct ebb_horizons one = {1, {child->horizons.promises[i]}};
        const struct ebb_promise *old = &one.promises[0];
        if (old->deaf_to <= since || ebb_horizons_supersede(heard, &one))
            continue;
        own->deaf_from =
            own->deaf_to != 0 ? ebb_min(own->deaf_from, old->deaf_from) : old->deaf_from;
        own->deaf_to = ebb_max(own->deaf_to, old->deaf_to);
    }
}

void ebb_engine_hear(struct ebb_engine *engine, const struct ebb_child_report *report)
{
    struct ebb_children *children = &engine->children;
    struct ebb_child_state *child = find_child(children, report->name);
    if (report->horizons.count == 0) {
        if (child == NULL)
            return;
        /* The clock stands still while nothing happens, and can trail the events of its commit. */
        ebb_doubt_covered(engine, &children->covers[child->cover], child->name,
                          ebb_max(engine->clock, report->at));
        size_t later = (size_t)(children->all + --children->count - child);
        memmove(child, child + 1, later * sizeof *child);
        children->changed = true;
        return;
    }
    if (child == NULL) {
        child = add_child(children, report->name);
        child->admitted = report->at;
    }
    struct ebb_horizons heard = report->horizons;
    merge_deaf_times(engine, child, &heard);
    child->horizons = heard;
    child->heard = report->at;
    child->cover = find_cover(engine, report->forward);
    children->changed = true;
}

/* A time beyond the wrong clock's is from an earlier one, and is at best the present. */
static int64_t corrected(int64_t time, int64_t since, int64_t step, int64_t clock)
{
    return ebb_min(time >= since ? time + step : time, clock);
}

void ebb_engine_correct_reports(struct ebb_engine *engine, int64_t since, int64_t step,
                                int64_t clock)
{
    for (size_t i = 0; i < engine->children.count; i++) {
        struct ebb_child_state *child = &engine->children.all[i];
        child->heard = corrected(child->heard, since, step, clock);
        /* Too early a time only keeps more of its deaf times. */
        child->admitted = ebb_min(child->admitted, corrected(child->admitted, since, step, clock));
        for (size_t j = 0; j < child->horizons.count; j++) {
            struct ebb_promise *promise = &child->horizons.promises[j];
            if (promise->horizon > clock) /* That of its admission, by the wrong clock. */
                promise->horizon = corrected(promise->horizon, EBB_NEVER, ebb_min(step, 0), clock);
            if (promise->deaf_to > clock)
                promise->deaf_to = ebb_max(clock, promise->deaf_from);
        }
        engine->children.changed = true;
    }
}

bool ebb_engine_last_heard(const struct ebb_engine *engine, const char *name,
                           struct ebb_child_report *report)
{
    const struct ebb_child_state *child = find_child(&engine->children, name);
    if (child != NULL)
        *report = (struct ebb_child_report){
            name, ebb_text_of(engine->children.covers[child->cover].forward), child->horizons,
            child->heard};
    return child != NULL;
}

bool ebb_engine_has_children(const struct ebb_engine *engine)
{
    return engine->children.count > 0;
}

void ebb_children_free(struct ebb_children *children)
{
    for (size_t i = 0; i < children->cover_count; i++) {
        free(children->covers[i].forward);
        free(children->covers[i].waits);
    }
    free(children->covers);
    free(children->all);
    free(children->offsets);
    *children = (struct ebb_children){0};
}

void ebb_children_save(struct ebb_buffer *out, const struct ebb_engine *engine)
{
    const struct ebb_children *children = &engine->children;
    ebb_put_count(out, children->changed);
    ebb_put_count(out, children->has_waiting);
    ebb_put_time(out, children->give_up);
    ebb_put_count(out, children->count);
    for (size_t i = 0; i < children->count; i++) {
        const struct ebb_child_state *child = &children->all[i];
        ebb_put_text(out, ebb_text_of(child->name));
        ebb_put_text(out, ebb_text_of(children->covers[child->cover].forward));
        ebb_put_horizons(out, &child->horizons);
        ebb_put_time(out, child->admitted);
        ebb_put_time(out, child->heard);
    }
    for (size_t i = 0; i < engine->rules.count; i++) {
        const struct ebb_restraint *restraint = &engine->rules.statements[i]->restraint;
        ebb_put_time(out, engine->rules.statements[i]->ceiling);
        ebb_put_time(out, restraint->stall);
        ebb_put_time(out, restraint->deaf_from);
        ebb_put_time(out, restraint->deaf_to);
        ebb_put_count(out, restraint->in_grace);
        ebb_put_time(out, restraint->doubt_until);
        ebb_put_text(out, ebb_text_of(restraint->doubted));
    }
}

void ebb_children_restore(struct ebb_reader *in, struct ebb_engine *engine)
{
    struct ebb_children *children = &engine->children;
    children->changed = ebb_get_flag(in);
    children->has_waiting = ebb_get_flag(in);
    children->give_up = ebb_get_time(in);
    for (size_t left = ebb_get_length(in); left > 0 && !in->failed; left--) {
        char name[EBB_NODE_NAME_SIZE];
        struct ebb_error error;
        ebb_get_node_name(in, name);
        struct ebb_text forward = ebb_get_text(in);
        if (!ebb_require(in, ebb_filters_check(forward, &error) == EBB_OK))
            return;
        struct ebb_child_state *child = add_child(children, name);
        child->cover = find_cover(engine, forward);
        ebb_get_horizons(in, &child->horizons);
        child->admitted = ebb_get_instant(in);
        child->heard = ebb_get_instant(in);
    }
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_restraint *restraint = &engine->rules.statements[i]->restraint;
        engine->rules.statements[i]->ceiling = ebb_get_time(in);
        restraint->stall = ebb_get_time(in);
        restraint->deaf_from = ebb_get_time(in);
        restraint->deaf_to = ebb_get_time(in);
        restraint->in_grace = ebb_get_flag(in);
        children->in_grace |= restraint->in_grace;
        restraint->doubt_until = ebb_get_time(in);
        struct ebb_text doubted = ebb_get_text(in);
        if (doubted.length > 0)
            restraint->doubted = ebb_must(strndup(doubted.bytes, doubted.length));
    }
}
