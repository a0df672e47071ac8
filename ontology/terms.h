/* The inside of an ontology: terms, the facts about each, and the steps that build it. */
#ifndef EBB_ONTOLOGY_TERMS_H
#define EBB_ONTOLOGY_TERMS_H

#include <stdatomic.h>

#include "core/map.h"
#include "ontology/ontology.h"

#define EBB_RDF "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
#define EBB_RDFS "http://www.w3.org/2000/01/rdf-schema#"
#define EBB_OWL "http://www.w3.org/2002/07/owl#"
#define EBB_XSD "http://www.w3.org/2001/XMLSchema#"
#define EBB_SOSA "http://www.w3.org/ns/sosa/"

/* Of facts, stated and inferred, and again of pairs of a class and an ancestor. */
enum { EBB_MAX_FACTS = 1000000, EBB_MAX_BUILD_STEPS = 200000000, EBB_MAX_IRI_BYTES = 1024 };

/* The terms that the code gives a meaning to. */
#define EBB_WORDS(X)                                                                               \
    X(TYPE, EBB_RDF "type")                                                                        \
    X(FIRST, EBB_RDF "first")                                                                      \
    X(REST, EBB_RDF "rest")                                                                        \
    X(NIL, EBB_RDF "nil")                                                                          \
    X(VALUE, EBB_RDF "value")                                                                      \
    X(LABEL, EBB_RDFS "label")                                                                     \
    X(COMMENT, EBB_RDFS "comment")                                                                 \
    X(RDFS_CLASS, EBB_RDFS "Class")                                                                \
    X(SUBCLASS, EBB_RDFS "subClassOf")                                                             \
    X(SUBPROPERTY, EBB_RDFS "subPropertyOf")                                                       \
    X(OWL_CLASS, EBB_OWL "Class")                                                                  \
    X(SAME_CLASS, EBB_OWL "equivalentClass")                                                       \
    X(SAME_PROPERTY, EBB_OWL "equivalentProperty")                                                 \
    X(INVERSE, EBB_OWL "inverseOf")                                                                \
    X(UNION, EBB_OWL "unionOf")                                                                    \
    X(INTERSECTION, EBB_OWL "intersectionOf")                                                      \
    X(BROADER, "http://www.w3.org/2004/02/skos/core#broader")                                      \
    X(SYSTEM, "http://www.w3.org/ns/ssn/System")                                                   \
    X(SENSES, EBB_SOSA "observes")                                                                 \
    X(EVENT, EBB_CORE_NAMESPACE "Event")                                                           \
    X(TOPIC, EBB_CORE_NAMESPACE "topic")                                                           \
    X(PROPERTY, EBB_CORE_NAMESPACE "ObservedProperty")                                             \
    X(OBSERVES, EBB_CORE_NAMESPACE "observesProperty")                                             \
    X(PRODUCES, EBB_CORE_NAMESPACE "producesResult")                                               \
    X(KEY, EBB_CORE_NAMESPACE "key")                                                               \
    X(FOR_PROPERTY, EBB_CORE_NAMESPACE "forObservedProperty")                                      \
    X(UNIT, EBB_CORE_NAMESPACE "unit")                                                             \
    X(MINIMUM, EBB_CORE_NAMESPACE "minimum")                                                       \
    X(MAXIMUM, EBB_CORE_NAMESPACE "maximum")                                                       \
    X(SERVICE, EBB_CORE_NAMESPACE "Service")                                                       \
    X(EXECUTES, EBB_CORE_NAMESPACE "executesEvent")                                                \
    X(SOURCE, EBB_CORE_NAMESPACE "source")                                                         \
    X(GENERATES, EBB_CORE_NAMESPACE "generatesEvent")

#define EBB_AS_WORD(name, iri) EBB_WORD_##name,
enum ebb_word { EBB_WORDS(EBB_AS_WORD) EBB_WORD_COUNT };

enum ebb_term_kind { EBB_TERM_IRI, EBB_TERM_BLANK, EBB_TERM_LITERAL };

/* What a term is used as. Only an IRI has any. */
enum ebb_term_role { EBB_IS_CLASS = 1, EBB_IS_PROPERTY = 2, EBB_IS_DEVICE = 4, EBB_IS_SERVICE = 8 };

struct ebb_term {
    enum ebb_term_kind kind;
    unsigned roles;
    struct ebb_text text; /* Followed by a NUL. */
    struct ebb_text name; /* The last part of an IRI. */
    const struct ebb_term *datatype;
    struct ebb_fact *facts, *last_fact; /* Those stated, in order, and then those inferred. */
    size_t fact_count;
    struct ebb_class *as_class;
    struct ebb_term *namesake;
    struct ebb_turtle_place place; /* Of its first mention. */
    bool in_core;
    size_t mark; /* For the steps that build. */
};

struct ebb_fact {
    struct ebb_term *subject, *predicate, *object;
    struct ebb_fact *next; /* About the same subject. */
    struct ebb_turtle_place place;
    bool is_inferred;
};

struct ebb_prefix {
    struct ebb_text name, iri;
    struct ebb_prefix *next;
};

/* Finds the filters that match a topic. A zeroed one is empty and ready. */
struct ebb_topic_tree {
    struct ebb_map branches;
    struct ebb_topic_branch *root;
    size_t count;
};

struct ebb_ontology {
    atomic_size_t holders;
    struct ebb_turtle *files;
    size_t file_count;
    struct ebb_map terms; /* An IRI is its own key. */
    struct ebb_term *words[EBB_WORD_COUNT];
    struct ebb_prefix *prefixes;
    struct ebb_map names; /* To the first of the namesakes that have a role. */
    struct ebb_classes classes;
    struct ebb_map sources; /* To a device. */
    struct ebb_topic_tree class_topics, device_topics;
    struct ebb_arena arena;
};

/* An ontology in the making. */
struct ebb_build {
    struct ebb_ontology *ontology;
    struct ebb_fact **facts;
    size_t fact_count, fact_capacity;
    struct ebb_map known; /* The same, to tell a repeat. */
    size_t marks;
    size_t steps; /* See ebb_spend. */
    struct ebb_buffer key;
    struct ebb_turtle_place place; /* Of what is being read, or of the failure. */
    struct ebb_error *error;
};

#define ebb_build_fail(build, where, ...)                                                          \
    ((build)->place = (where), ebb_fail((build)->error, EBB_INVALID, __VA_ARGS__))

/* terms.c */
struct ebb_term *ebb_term_of(struct ebb_build *build, enum ebb_term_kind kind, struct ebb_text text,
                             const struct ebb_term *datatype);

/* A repeat is ignored. */
enum ebb_status ebb_add_fact(struct ebb_build *build, struct ebb_fact fact);

/* A small file can have a shape that takes hours to work out. So each loop that may be repeated
 * counts its steps, of about one look at a fact each, and the build fails after too many. */
enum ebb_status ebb_spend(struct ebb_build *build, size_t steps, struct ebb_turtle_place place);

/* The first fact with this predicate, from `fact` on. */
const struct ebb_fact *ebb_fact_from(const struct ebb_fact *fact, const struct ebb_term *predicate);

/* NOLINTBEGIN(bugprone-macro-parentheses): `fact` is declared. */
#define EBB_EACH_FACT(fact, ontology, subject, word)                                               \
    for (const struct ebb_fact *fact = ebb_fact_from((subject)->facts, (ontology)->words[word]);   \
         (fact) != NULL; (fact) = ebb_fact_from((fact)->next, (ontology)->words[word]))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each gives NULL if there is none. */
struct ebb_term *ebb_object_of(const struct ebb_ontology *ontology, const struct ebb_term *subject,
                               enum ebb_word word);
struct ebb_term *ebb_find_iri(const struct ebb_ontology *ontology, struct ebb_text iri);

struct ebb_part ebb_term_as_part(const struct ebb_term *term); /* Without a key. */

/* Terms in the order of their adding, each once. A zeroed set is empty and ready. */
struct ebb_term_set {
    struct ebb_map map;
};

void ebb_set_add(struct ebb_term_set *set, const struct ebb_term *term);
bool ebb_set_has(const struct ebb_term_set *set, const struct ebb_term *term);
void ebb_set_add_objects(struct ebb_term_set *set, const struct ebb_ontology *ontology,
                         const struct ebb_term *subject, enum ebb_word word);

static inline const struct ebb_term *ebb_set_at(const struct ebb_term_set *set, size_t index)
{
    return set->map.entries[index].pointer;
}

/* The steps, in order. */
enum ebb_status ebb_read_turtle(struct ebb_build *build, struct ebb_text text); /* turtle.c */
enum ebb_status ebb_infer(struct ebb_build *build);                             /* infer.c */
enum ebb_status ebb_build_classes(struct ebb_build *build);                     /* classes.c */
enum ebb_status ebb_build_results(struct ebb_build *build);                     /* results.c */
enum ebb_status ebb_build_topics(struct ebb_build *build);                      /* topics.c */
enum ebb_status ebb_build_devices(struct ebb_build *build);                     /* devices.c */
void ebb_build_names(struct ebb_ontology *ontology);                            /* names.c */

/* classes.c. Adds what the events of a class observe. */
void ebb_add_observed(struct ebb_term_set *set, const struct ebb_ontology *ontology,
                      const struct ebb_class *events);

/* topics.c. NULL if no filter matches. */
const struct ebb_term *ebb_topic_tree_find(const struct ebb_topic_tree *tree,
                                           struct ebb_text topic);

/* names.c. As ebb_ontology_require, for a term with `role`. */
enum ebb_status ebb_require_term(const struct ebb_ontology *ontology, struct ebb_text name,
                                 enum ebb_term_role role, const struct ebb_term **found,
                                 struct ebb_error *error);

/* Whether it belongs to RDF, RDFS or OWL themselves. */
bool ebb_term_is_builtin(const struct ebb_term *term);

#endif
