/* From a name as people type it to a term, or to what they probably meant. */
#include "ontology/terms.h"

#include "core/suggest.h"

void ebb_build_names(struct ebb_ontology *ontology)
{
    for (size_t i = ontology->terms.count; i-- > 0;) {
        struct ebb_term *term = ontology->terms.entries[i].pointer;
        if (term->roles == 0 || term->name.length == 0)
            continue;
        struct ebb_map_entry *entry = ebb_map_put(&ontology->names, term->name);
        term->namesake = entry->pointer;
        entry->pointer = term;
    }
}

static struct ebb_text without_brackets(struct ebb_text name)
{
    if (name.length > 2 && name.bytes[0] == '<' && name.bytes[name.length - 1] == '>')
        return (struct ebb_text){name.bytes + 1, name.length - 2};
    return name;
}

/* Among namesakes, the user's own come first, and classes of events. */
static int precedence(const struct ebb_term *term)
{
    return (term->in_core ? 0 : 2) + (term->as_class != NULL && term->as_class->is_event ? 1 : 0);
}

/* There is a `rival` if the name stands for two terms. */
struct finding {
    enum ebb_term_role role;
    const struct ebb_term *best, *rival;
};

static void consider(struct finding *finding, const struct ebb_term *term)
{
    if (term == NULL || (term->roles & finding->role) == 0 || term == finding->best)
        return;
    int lead = finding->best != NULL ? precedence(term) - precedence(finding->best) : 1;
    if (lead > 0)
        *finding = (struct finding){finding->role, term};
    else if (lead == 0)
        finding->rival = term;
}

/* Files may give one prefix to different namespaces. */
static void consider_prefixed(struct finding *finding, const struct ebb_ontology *ontology,
                              struct ebb_text name, size_t colon)
{
    struct ebb_buffer iri = {0};
    for (const struct ebb_prefix *prefix = ontology->prefixes; prefix; prefix = prefix->next) {
        if (!ebb_text_equal(prefix->name, (struct ebb_text){name.bytes, colon}))
            continue;
        ebb_buffer_truncate(&iri, 0);
        ebb_buffer_add_text(&iri, prefix->iri);
        ebb_buffer_add_text(&iri, ebb_text_after(name, colon + 1));
        consider(finding, ebb_find_iri(ontology, ebb_buffer_text(&iri)));
    }
    ebb_buffer_free(&iri);
}

static struct finding find(const struct ebb_ontology *ontology, struct ebb_text name,
                           enum ebb_term_role role)
{
    struct finding finding = {role};
    name = without_brackets(name);
    const char *colon = name.length > 0 ? memchr(name.bytes, ':', name.length) : NULL;
    if (colon != NULL) {
        consider(&finding, ebb_find_iri(ontology, name));
        if (finding.best == NULL)
            consider_prefixed(&finding, ontology, name, (size_t)(colon - name.bytes));
        return finding;
    }
    const struct ebb_map_entry *entry = ebb_map_find(&ontology->names, name);
    for (const struct ebb_term *term = entry ? entry->pointer : NULL; term; term = term->namesake)
        consider(&finding, term);
    return finding;
}

/* The term whose last part is nearest to that of `name`, or NULL. */
static const struct ebb_term *nearest(const struct ebb_ontology *ontology, struct ebb_text name,
                                      enum ebb_term_role role)
{
    struct ebb_suggestion suggestion = {.typed = ebb_last_part(without_brackets(name))};
    for (size_t i = 0; i < ontology->names.count; i++) {
        if (find(ontology, ontology->names.entries[i].key, role).best != NULL)
            ebb_suggestion_offer(&suggestion, ontology->names.entries[i].key);
    }
    return find(ontology, suggestion.best, role).best;
}

enum ebb_status ebb_require_term(const struct ebb_ontology *ontology, struct ebb_text name,
                                 enum ebb_term_role role, const struct ebb_term **found,
                                 struct ebb_error *error)
{
    const char *what = role == EBB_IS_CLASS ? "class" : "property";
    struct finding finding = find(ontology, name, role);
    if (finding.rival != NULL)
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" could be %.200s or %.200s; give the prefix or the whole IRI",
                        EBB_QUOTE(name), finding.best->text.bytes, finding.rival->text.bytes);
    if ((*found = finding.best) != NULL)
        return EBB_OK;
    const struct ebb_term *meant = nearest(ontology, name, role);
    if (meant != NULL)
        return ebb_fail(
            error, EBB_INVALID, "unknown %s \"%.*s\" (did you mean \"%.200s\"?)", what,
            EBB_QUOTE(name),
            (ebb_last_part(name).length < name.length ? meant->text : meant->name).bytes);
    return ebb_fail(error, EBB_INVALID, "unknown %s \"%.*s\"; %s", what, EBB_QUOTE(name),
                    ebb_ontology_is_bare(ontology) ? "load the ontology that has it with --ontology"
                    : role == EBB_IS_CLASS         ? "\"ebbtide ontology classes\" lists them"
                                                   : "\"ebbtide ontology properties\" lists them");
}

const struct ebb_class *ebb_ontology_class(const struct ebb_ontology *ontology,
                                           struct ebb_text name)
{
    struct finding finding = find(ontology, name, EBB_IS_CLASS);
    return finding.best != NULL && finding.rival == NULL ? finding.best->as_class : NULL;
}

enum ebb_status ebb_ontology_require(const struct ebb_ontology *ontology, struct ebb_text name,
                                     const struct ebb_class **found, struct ebb_error *error)
{
    const struct ebb_term *term;
    EBB_TRY(ebb_require_term(ontology, name, EBB_IS_CLASS, &term, error));
    *found = term->as_class;
    return EBB_OK;
}

/* Whether the ontology is the one that should know `name`, by its prefix or its namespace. */
static bool is_within(const struct ebb_ontology *ontology, struct ebb_text name)
{
    struct ebb_text space = {name.bytes, name.length - ebb_last_part(name).length};
    if (ebb_ontology_is_bare(ontology))
        return ebb_text_is(space, EBB_CORE_NAMESPACE) || ebb_text_is(space, "ebb:");
    for (const struct ebb_prefix *prefix = ontology->prefixes; prefix; prefix = prefix->next) {
        if (space.length == 0 || ebb_text_equal(space, prefix->iri) ||
            ebb_text_equal((struct ebb_text){space.bytes, space.length - 1}, prefix->name))
            return true;
    }
    return nearest(ontology, name, EBB_IS_CLASS) != NULL;
}

enum ebb_status ebb_ontology_select(const struct ebb_ontology *ontology, struct ebb_text name,
                                    struct ebb_text *iri, struct ebb_error *error)
{
    const struct ebb_class *found = ebb_ontology_class(ontology, name);
    if (found == NULL && name.length > 0 && is_within(ontology, name))
        return ebb_ontology_require(ontology, name, &found, error);
    /* With no files, publishers' classes are only text, which may well be "Sensor". */
    *iri =
        found != NULL && (found->is_event || !ebb_ontology_is_bare(ontology)) ? found->iri : name;
    return EBB_OK;
}

enum ebb_status ebb_ontology_admit(const struct ebb_ontology *ontology,
                                   const struct ebb_event *events, size_t count,
                                   struct ebb_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct ebb_text name = events[i].class_name;
        const struct ebb_class *found;
        if (name.length > 0 && (!ebb_ontology_is_bare(ontology) || is_within(ontology, name)) &&
            ebb_ontology_require(ontology, name, &found, error) != EBB_OK)
            return ebb_wrap(error, "nothing was stored: event %zu", i + 1);
    }
    return EBB_OK;
}
