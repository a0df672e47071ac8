/* The core ontology and the user's Turtle files, with all that follows from them worked out.
 *
 * An ontology never changes, so any thread that holds one may read it. What its calls return is
 * valid while it is held. */
#ifndef EBB_ONTOLOGY_ONTOLOGY_H
#define EBB_ONTOLOGY_ONTOLOGY_H

#include "core/event.h"

#define EBB_CORE_NAMESPACE "urn:ebbtide:core#"

extern const char ebb_core_turtle[];

struct ebb_ontology;

struct ebb_turtle {
    const char *name;
    struct ebb_text text; /* Clean. */
};

/* An offset in one of the files. */
struct ebb_turtle_place {
    size_t file, at;
};

/* Copies the files, of which there may be none. The caller holds the result. A failure's message
 * lacks its place, which is `*fault`. */
enum ebb_status ebb_ontology_new(const struct ebb_turtle *files, size_t count,
                                 struct ebb_ontology **ontology, struct ebb_turtle_place *fault,
                                 struct ebb_error *error);
struct ebb_ontology *ebb_ontology_hold(const struct ebb_ontology *ontology); /* NULL stays NULL. */
void ebb_ontology_release(struct ebb_ontology **ontology);

/* NULL past the last. The core is not among them. */
const struct ebb_turtle *ebb_ontology_file(const struct ebb_ontology *ontology, size_t index);

static inline bool ebb_ontology_is_bare(const struct ebb_ontology *ontology)
{
    return ebb_ontology_file(ontology, 0) == NULL;
}

/* What follows the last #, / or : of an IRI. */
struct ebb_text ebb_last_part(struct ebb_text iri);

/* Text that the ontology does not give is empty. */
struct ebb_result_spec {
    struct ebb_text key;
    struct ebb_text property;
    struct ebb_text unit;
    double minimum, maximum;   /* Infinite where there is no limit. */
    struct ebb_text stated_by; /* The nearest class that has this key. */
};

struct ebb_classes {
    const struct ebb_class **all;
    size_t count;
};

struct ebb_class {
    struct ebb_text iri;
    size_t index;                    /* Among the ontology's classes. */
    struct ebb_text topics;          /* Its own filters, as a list. */
    struct ebb_classes ancestors;    /* Itself, its equivalents, and then the nearest first. */
    struct ebb_classes members;      /* Every class that has it among those. */
    struct ebb_result_spec *results; /* Its own and those that it inherits. */
    size_t result_count;
    uint64_t digest; /* Of its members and their topics: which events are of this class. */
    bool is_event;
    struct ebb_term *term; /* Private. */
};

struct ebb_classes ebb_ontology_classes(const struct ebb_ontology *ontology);

/* Whether an event of class `narrow` is one of `wide`. */
bool ebb_class_is(const struct ebb_class *narrow, const struct ebb_class *wide);

/* A name is an IRI, prefix:name, or the last part of an IRI if only one class ends so. The first
 * gives NULL for any other; the second says why, with a suggestion. */
const struct ebb_class *ebb_ontology_class(const struct ebb_ontology *ontology,
                                           struct ebb_text name);
enum ebb_status ebb_ontology_require(const struct ebb_ontology *ontology, struct ebb_text name,
                                     const struct ebb_class **found, struct ebb_error *error);

/* For selecting stored events, whose classes may be another node's: `*iri` is `name` itself if that
 * is unknown and is not plainly a mistake. */
enum ebb_status ebb_ontology_select(const struct ebb_ontology *ontology, struct ebb_text name,
                                    struct ebb_text *iri, struct ebb_error *error);

/* Refuses an event that names an unknown class. With no files, only the core's are checked. */
enum ebb_status ebb_ontology_admit(const struct ebb_ontology *ontology,
                                   const struct ebb_event *events, size_t count,
                                   struct ebb_error *error);

/* The most specific class with a filter that matches, or NULL. */
const struct ebb_class *ebb_ontology_classify(const struct ebb_ontology *ontology,
                                              struct ebb_text topic);

/* The IRI of the device with this source, name or IRI, and of that whose filter matches a topic.
 * Each is empty if there is none. */
struct ebb_text ebb_ontology_device(const struct ebb_ontology *ontology, struct ebb_text name);
struct ebb_text ebb_ontology_device_at(const struct ebb_ontology *ontology, struct ebb_text topic);

/* Reads a device's description. `path` is the names of properties with dots between, such as
 * location.floor. False if the ontology does not say. */
bool ebb_ontology_describe(const struct ebb_ontology *ontology, struct ebb_text device,
                           struct ebb_text path, struct ebb_part *value);

/* Refuses a path that no device has, if one has nearly that. */
enum ebb_status ebb_ontology_check_path(const struct ebb_ontology *ontology, struct ebb_text path,
                                        struct ebb_error *error);

#endif
