/* The filters of ebb:topic as a tree of levels, so that finding an event's class or device costs
 * the same however many there are. */
#include "ontology/terms.h"

#include "core/limits.h"
#include "core/topic.h"

struct binding {
    const struct ebb_term *term;
    size_t narrowness; /* A named level counts for more than a +, and a # for nothing. */
    size_t order;
    const struct binding *next;
};

/* Its named children are in the tree's map, under its own address and their level. */
struct ebb_topic_branch {
    struct ebb_topic_branch *any, *rest;
    const struct binding *bindings;
    bool has_named;
};

struct branch_key {
    const struct ebb_topic_branch *parent;
    char level[EBB_MAX_TOPIC_BYTES];
};

static struct ebb_text key_of(struct branch_key *key, const struct ebb_topic_branch *parent,
                              struct ebb_text level)
{
    size_t length = level.length < sizeof key->level ? level.length : sizeof key->level;
    key->parent = parent;
    if (length > 0)
        memcpy(key->level, level.bytes, length);
    return (struct ebb_text){(const char *)key, offsetof(struct branch_key, level) + length};
}

static struct ebb_topic_branch *grow(struct ebb_topic_branch **branch, struct ebb_arena *arena)
{
    if (*branch == NULL)
        *branch = ebb_arena_alloc(arena, sizeof **branch);
    return *branch;
}

static struct ebb_topic_branch *grow_named(struct ebb_topic_tree *tree,
                                           struct ebb_topic_branch *parent, struct ebb_text level,
                                           struct ebb_arena *arena)
{
    struct branch_key key;
    struct ebb_map_entry *entry = ebb_map_put(&tree->branches, key_of(&key, parent, level));
    parent->has_named = true;
    if (entry->pointer == NULL)
        entry->pointer = ebb_arena_alloc(arena, sizeof *parent);
    return entry->pointer;
}

static void bind(struct ebb_topic_tree *tree, struct ebb_text filter, const struct ebb_term *term,
                 struct ebb_arena *arena)
{
    struct ebb_topic_branch *branch = grow(&tree->root, arena);
    struct binding binding = {term, .order = tree->count++};
    for (bool more = true; more;) {
        struct ebb_text level;
        more = ebb_topic_take_level(&filter, &level);
        if (ebb_text_is(level, "#")) {
            branch = grow(&branch->rest, arena);
        } else if (ebb_text_is(level, "+")) {
            branch = grow(&branch->any, arena);
            binding.narrowness++;
        } else {
            branch = grow_named(tree, branch, level, arena);
            binding.narrowness += EBB_MAX_TOPIC_BYTES;
        }
    }
    binding.next = branch->bindings;
    branch->bindings = ebb_arena_copy(arena, &binding, sizeof binding);
}

struct search {
    const struct ebb_topic_tree *tree;
    const struct ebb_class *under; /* If set, only the classes strictly below it count. */
    const struct binding *best;
    size_t matches;
    struct branch_key key;
};

static void weigh(struct search *search, const struct ebb_topic_branch *branch)
{
    const struct ebb_class *under = search->under;
    for (const struct binding *next = branch ? branch->bindings : NULL; next; next = next->next) {
        const struct binding *best = search->best;
        const struct ebb_class *own = next->term->as_class;
        if (under != NULL &&
            (own->ancestors.count <= under->ancestors.count || !ebb_class_is(own, under)))
            continue;
        search->matches++;
        if (best == NULL || next->narrowness > best->narrowness ||
            (next->narrowness == best->narrowness && next->order < best->order))
            search->best = next;
    }
}

/* `rest` is the levels that remain, if there are `more`. */
static void descend(struct search *search, const struct ebb_topic_branch *branch,
                    struct ebb_text rest, bool more)
{
    weigh(search, branch->rest);
    if (!more) {
        weigh(search, branch);
        return;
    }
    struct ebb_text level;
    more = ebb_topic_take_level(&rest, &level);
    const struct ebb_map_entry *named =
        branch->has_named
            ? ebb_map_find(&search->tree->branches, key_of(&search->key, branch, level))
            : NULL;
    if (named != NULL)
        descend(search, named->pointer, rest, more);
    if (branch->any != NULL)
        descend(search, branch->any, rest, more);
}

/* The narrowest filter wins, and then again the narrowest among the subclasses of the winner. */
const struct ebb_term *ebb_topic_tree_find(const struct ebb_topic_tree *tree, struct ebb_text topic)
{
    const struct ebb_term *found = NULL;
    struct search search; /* Its key is too large to clear for every event. */
    search.tree = tree;
    if (tree->root == NULL || ebb_topic_is_reserved(topic))
        return NULL;
    do {
        search.under = found != NULL ? found->as_class : NULL;
        search.best = NULL;
        search.matches = 0;
        descend(&search, tree->root, topic, true);
        found = search.best != NULL ? search.best->term : found;
    } while (search.matches > 1 && found != NULL && found->as_class != NULL);
    return found;
}

const struct ebb_class *ebb_ontology_classify(const struct ebb_ontology *ontology,
                                              struct ebb_text topic)
{
    const struct ebb_term *term = ebb_topic_tree_find(&ontology->class_topics, topic);
    return term != NULL ? term->as_class : NULL;
}

static enum ebb_status add_topic(struct ebb_build *build, const struct ebb_fact *fact)
{
    struct ebb_ontology *ontology = build->ontology;
    struct ebb_text filter = fact->object->text;
    if (fact->object->kind != EBB_TERM_LITERAL || ebb_topic_is_reserved(filter))
        return ebb_build_fail(build, fact->place,
                              "ebb:topic takes a topic filter in quotes, such as \"door/+\", and "
                              "none of the node's own");
    build->place = fact->place;
    EBB_TRY(ebb_filter_check(filter, build->error));
    bind(fact->subject->as_class != NULL ? &ontology->class_topics : &ontology->device_topics,
         filter, fact->subject, &ontology->arena);
    return EBB_OK;
}

/* Sums, so that the order of statements does not change a digest. */
static void list_topics(struct ebb_ontology *ontology, struct ebb_class *own)
{
    struct ebb_buffer topics = {0};
    uint64_t name = ebb_text_hash(own->iri), digest = name;
    EBB_EACH_FACT (fact, ontology, own->term, EBB_WORD_TOPIC) {
        ebb_buffer_printf(&topics, "%s%s", topics.length > 0 ? "\n" : "", fact->object->text.bytes);
        digest += (name | 1) * ebb_text_hash(fact->object->text);
    }
    own->topics = ebb_arena_take(&ontology->arena, &topics);
    for (size_t i = 0; i < own->ancestors.count; i++)
        own->ancestors.all[i]->term->as_class->digest += digest;
}

enum ebb_status ebb_build_topics(struct ebb_build *build)
{
    struct ebb_ontology *ontology = build->ontology;
    for (size_t i = 0; i < build->fact_count; i++) {
        if (build->facts[i]->predicate == ontology->words[EBB_WORD_TOPIC])
            EBB_TRY(add_topic(build, build->facts[i]));
    }
    for (size_t i = 0; i < ontology->classes.count; i++)
        list_topics(ontology, ontology->classes.all[i]->term->as_class);
    return EBB_OK;
}
