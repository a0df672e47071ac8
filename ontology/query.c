#include "ontology/query.h"

#include <math.h>
#include <stdio.h>

#include "core/json.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "core/topic.h"
#include "ontology/terms.h"

struct ebb_asking {
    const struct ebb_ontology *ontology;
    struct ebb_text subject;
    const struct ebb_term *term; /* The class or the property that it names, or NULL. */
    struct ebb_buffer *out;
    struct ebb_error *error;
};

static void add_object(const struct ebb_asking *asking, const char *key,
                       const struct ebb_term *term, enum ebb_word word)
{
    const struct ebb_term *object = ebb_object_of(asking->ontology, term, word);
    if (object != NULL)
        ebb_json_text(asking->out, key, object->text);
}

static void open_row(const struct ebb_asking *asking, const struct ebb_term *term)
{
    ebb_json_open(asking->out, NULL, '{');
    ebb_json_text(asking->out, "iri", term->text);
    ebb_json_text(asking->out, "name", term->name);
    add_object(asking, "label", term, EBB_WORD_LABEL);
    add_object(asking, "comment", term, EBB_WORD_COMMENT);
}

static void close_row(const struct ebb_asking *asking)
{
    ebb_buffer_add_string(asking->out, "}\n");
}

/* Frees `set`. */
static void add_set(const struct ebb_asking *asking, const char *key, struct ebb_term_set *set)
{
    ebb_json_open(asking->out, key, '[');
    for (size_t i = 0; i < set->map.count; i++)
        ebb_json_text(asking->out, NULL, ebb_set_at(set, i)->text);
    ebb_json_close(asking->out, ']');
    ebb_map_free(&set->map);
}

static void add_objects(const struct ebb_asking *asking, const char *key,
                        const struct ebb_term *term, enum ebb_word word)
{
    struct ebb_term_set objects = {0};
    ebb_set_add_objects(&objects, asking->ontology, term, word);
    add_set(asking, key, &objects);
}

/* A parent is above the class, with nothing between them. */
static void add_relatives(const struct ebb_asking *asking, const struct ebb_class *own)
{
    struct ebb_term_set parents = {0}, equivalents = {0};
    for (size_t i = 1; i < own->ancestors.count; i++) {
        const struct ebb_class *above = own->ancestors.all[i];
        bool is_direct = true;
        for (size_t j = 0; j < parents.map.count && is_direct; j++) {
            const struct ebb_class *parent = ebb_set_at(&parents, j)->as_class;
            is_direct = !ebb_class_is(parent, above) || ebb_class_is(above, parent);
        }
        if (above->ancestors.count == own->ancestors.count)
            ebb_set_add(&equivalents, above->term);
        else if (is_direct)
            ebb_set_add(&parents, above->term);
    }
    add_set(asking, "parents", &parents);
    add_set(asking, "equivalents", &equivalents);
}

static void add_class(const struct ebb_asking *asking, const struct ebb_class *own)
{
    open_row(asking, own->term);
    ebb_json_bool(asking->out, "event", own->is_event);
    ebb_json_bool(asking->out, "core", own->term->in_core);
    add_relatives(asking, own);
    ebb_json_open(asking->out, "topics", '[');
    for (struct ebb_text rest = own->topics, filter; ebb_filters_take(&rest, &filter);)
        ebb_json_text(asking->out, NULL, filter);
    ebb_json_close(asking->out, ']');
    close_row(asking);
}

static enum ebb_status add_others(const struct ebb_asking *asking, struct ebb_classes classes)
{
    for (size_t i = 0; i < classes.count; i++) {
        if (classes.all[i]->term != asking->term)
            add_class(asking, classes.all[i]);
    }
    return EBB_OK;
}

static enum ebb_status list_classes(struct ebb_asking *asking)
{
    return add_others(asking, asking->ontology->classes);
}

static enum ebb_status show_class(struct ebb_asking *asking)
{
    add_class(asking, asking->term->as_class);
    return EBB_OK;
}

static enum ebb_status list_ancestors(struct ebb_asking *asking)
{
    return add_others(asking, asking->term->as_class->ancestors);
}

static enum ebb_status list_descendants(struct ebb_asking *asking)
{
    return add_others(asking, asking->term->as_class->members);
}

static enum ebb_status classify(struct ebb_asking *asking)
{
    EBB_TRY(ebb_topic_check(asking->subject, asking->error));
    const struct ebb_class *found = ebb_ontology_classify(asking->ontology, asking->subject);
    if (found != NULL)
        add_class(asking, found);
    return EBB_OK;
}

static const struct ebb_term *next_with_role(const struct ebb_asking *asking, size_t *next,
                                             enum ebb_term_role role)
{
    while (*next < asking->ontology->terms.count) {
        const struct ebb_term *term = asking->ontology->terms.entries[(*next)++].pointer;
        if ((term->roles & role) != 0)
            return term;
    }
    return NULL;
}

static enum ebb_status list_properties(struct ebb_asking *asking)
{
    struct ebb_term_set properties = {0};
    const struct ebb_term *property;
    if (asking->term != NULL)
        ebb_add_observed(&properties, asking->ontology, asking->term->as_class);
    for (size_t next = 0;
         !asking->term && (property = next_with_role(asking, &next, EBB_IS_PROPERTY));)
        ebb_set_add(&properties, property);
    for (size_t i = 0; i < properties.map.count; i++) {
        open_row(asking, ebb_set_at(&properties, i));
        close_row(asking);
    }
    ebb_map_free(&properties.map);
    return EBB_OK;
}

static void add_limit(struct ebb_buffer *out, const char *key, double limit)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", limit);
    if (isfinite(limit))
        ebb_json_raw(out, key, ebb_text_of(digits));
}

static enum ebb_status list_results(struct ebb_asking *asking)
{
    const struct ebb_class *own = asking->term->as_class;
    for (size_t i = 0; i < own->result_count; i++) {
        const struct ebb_result_spec *result = &own->results[i];
        ebb_json_open(asking->out, NULL, '{');
        ebb_json_text(asking->out, "key", result->key);
        ebb_json_optional(asking->out, "property", result->property);
        ebb_json_optional(asking->out, "unit", result->unit);
        add_limit(asking->out, "minimum", result->minimum);
        add_limit(asking->out, "maximum", result->maximum);
        ebb_json_text(asking->out, "class", result->stated_by);
        close_row(asking);
    }
    return EBB_OK;
}

/* Adds `term`, its types and all above those: what is said of them is said of it. */
static void add_kinds(struct ebb_term_set *kinds, const struct ebb_ontology *ontology,
                      const struct ebb_term *term)
{
    ebb_set_add(kinds, term);
    ebb_set_add_objects(kinds, ontology, term, EBB_WORD_TYPE);
    for (size_t i = 0; i < kinds->map.count; i++) {
        const struct ebb_class *kind = ebb_set_at(kinds, i)->as_class;
        for (size_t j = 0; kind != NULL && j < kind->ancestors.count; j++)
            ebb_set_add(kinds, kind->ancestors.all[j]->term);
    }
}

/* Each property once, with the value that a rule would read. */
static void add_description(const struct ebb_asking *asking, const struct ebb_term_set *kinds)
{
    struct ebb_map names = {0};
    ebb_json_open(asking->out, "description", '{');
    for (size_t i = 0; i < kinds->map.count; i++) {
        const struct ebb_term *kind = ebb_set_at(kinds, i);
        for (const struct ebb_fact *fact = kind->facts; fact && !kind->in_core; fact = fact->next) {
            if (ebb_term_is_builtin(fact->predicate) || fact->object->kind == EBB_TERM_BLANK ||
                ebb_map_put(&names, fact->predicate->name)->number++ > 0)
                continue;
            struct ebb_part value = ebb_term_as_part(fact->object);
            ebb_json_key(asking->out, fact->predicate->name);
            (value.kind == EBB_STRING ? ebb_json_text : ebb_json_raw)(asking->out, NULL,
                                                                      value.value);
        }
    }
    ebb_json_close(asking->out, '}');
    ebb_map_free(&names);
}

static void add_observed_by(struct ebb_term_set *observed, const struct ebb_ontology *ontology,
                            const struct ebb_term *kind)
{
    ebb_set_add_objects(observed, ontology, kind, EBB_WORD_SENSES);
    ebb_set_add_objects(observed, ontology, kind, EBB_WORD_OBSERVES);
    EBB_EACH_FACT (fact, ontology, kind, EBB_WORD_GENERATES) {
        if (fact->object->as_class != NULL)
            ebb_add_observed(observed, ontology, fact->object->as_class);
    }
}

/* Taxonomies of properties are written in each of these four ways. */
static bool has_any_under(const struct ebb_asking *asking, const struct ebb_term_set *properties)
{
    static const enum ebb_word upwards[] = {EBB_WORD_SUBCLASS, EBB_WORD_SUBPROPERTY, EBB_WORD_TYPE,
                                            EBB_WORD_BROADER};
    struct ebb_term_set reached = {0};
    for (size_t i = 0; i < properties->map.count; i++)
        ebb_set_add(&reached, ebb_set_at(properties, i));
    for (size_t i = 0; i < reached.map.count; i++) {
        for (size_t j = 0; j < EBB_COUNT(upwards); j++)
            ebb_set_add_objects(&reached, asking->ontology, ebb_set_at(&reached, i), upwards[j]);
    }
    bool found = ebb_set_has(&reached, asking->term);
    ebb_map_free(&reached.map);
    return found;
}

static enum ebb_status list_devices(struct ebb_asking *asking)
{
    const struct ebb_term *device;
    for (size_t next = 0; (device = next_with_role(asking, &next, EBB_IS_DEVICE)) != NULL;) {
        struct ebb_term_set kinds = {0}, observed = {0};
        add_kinds(&kinds, asking->ontology, device);
        for (size_t i = 0; i < kinds.map.count; i++)
            add_observed_by(&observed, asking->ontology, ebb_set_at(&kinds, i));
        if (asking->term == NULL || has_any_under(asking, &observed)) {
            open_row(asking, device);
            add_objects(asking, "types", device, EBB_WORD_TYPE);
            add_set(asking, "observes", &observed);
            add_description(asking, &kinds);
            close_row(asking);
        }
        ebb_map_free(&kinds.map);
        ebb_map_free(&observed.map);
    }
    return EBB_OK;
}

/* A service for a class serves its subclasses, and one for a subclass gives events of the class. */
static bool has_any_related(const struct ebb_asking *asking, const struct ebb_term_set *classes)
{
    const struct ebb_class *asked = asking->term->as_class;
    for (size_t i = 0; i < classes->map.count; i++) {
        const struct ebb_class *executed = ebb_set_at(classes, i)->as_class;
        if (executed != NULL && (ebb_class_is(asked, executed) || ebb_class_is(executed, asked)))
            return true;
    }
    return false;
}

static enum ebb_status list_services(struct ebb_asking *asking)
{
    const struct ebb_term *service;
    for (size_t next = 0; (service = next_with_role(asking, &next, EBB_IS_SERVICE)) != NULL;) {
        struct ebb_term_set kinds = {0}, executed = {0};
        add_kinds(&kinds, asking->ontology, service);
        for (size_t i = 0; i < kinds.map.count; i++)
            ebb_set_add_objects(&executed, asking->ontology, ebb_set_at(&kinds, i),
                                EBB_WORD_EXECUTES);
        if (asking->term == NULL || has_any_related(asking, &executed)) {
            open_row(asking, service);
            add_set(asking, "executes", &executed);
            add_description(asking, &kinds);
            close_row(asking);
        }
        ebb_map_free(&kinds.map);
        ebb_map_free(&executed.map);
    }
    return EBB_OK;
}

static enum ebb_status list_files(struct ebb_asking *asking)
{
    for (size_t i = 0; i < asking->ontology->file_count; i++) {
        ebb_json_open(asking->out, NULL, '{');
        ebb_json_string(asking->out, "name", basename(asking->ontology->files[i].name));
        ebb_json_text(asking->out, "text", asking->ontology->files[i].text);
        close_row(asking);
    }
    return EBB_OK;
}

static const struct ebb_question questions[] = {
    {"classes", NULL, false, list_classes},
    {"show", "class", true, show_class},
    {"ancestors", "class", true, list_ancestors},
    {"descendants", "class", true, list_descendants},
    {"properties", "class", false, list_properties},
    {"results", "class", true, list_results},
    {"devices", "property", false, list_devices},
    {"services", "class", false, list_services},
    {"classify", "topic", true, classify},
    {"files", NULL, false, list_files},
};

enum ebb_status ebb_question_named(struct ebb_text name, const struct ebb_question **question,
                                   struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (*question = questions; *question < questions + EBB_COUNT(questions); ++*question) {
        if (ebb_text_is(name, (*question)->name))
            return EBB_OK;
        ebb_suggestion_offer(&suggestion, ebb_text_of((*question)->name));
    }
    return ebb_fail(error, EBB_NOT_FOUND, "the ontology cannot be asked for \"%.*s\"%s",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
}

enum ebb_status ebb_ontology_ask(const struct ebb_ontology *ontology,
                                 const struct ebb_question *question, struct ebb_text subject,
                                 struct ebb_buffer *out, struct ebb_error *error)
{
    struct ebb_asking asking = {ontology, subject, NULL, out, error};
    if (subject.length == 0 && question->needs_subject)
        return ebb_fail(error, EBB_INVALID, "\"%s\" needs a %s", question->name, question->subject);
    if (subject.length == 0 || question->subject == NULL || question->answer == classify)
        return question->answer(&asking);
    if (ebb_require_term(ontology, subject,
                         question->answer == list_devices ? EBB_IS_PROPERTY : EBB_IS_CLASS,
                         &asking.term, error) != EBB_OK)
        return error->status = EBB_NOT_FOUND;
    return question->answer(&asking);
}
