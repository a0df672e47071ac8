/* Each load of rules reads the core ontology, which would take most of a run's time. An ontology
 * never changes, so the linker's --wrap lets all loads share the one that has no files. */
#include "ontology/ontology.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
__typeof__(ebb_ontology_new) __real_ebb_ontology_new, __wrap_ebb_ontology_new;

enum ebb_status __wrap_ebb_ontology_new(const struct ebb_turtle *files, size_t count,
                                        struct ebb_ontology **ontology,
                                        struct ebb_turtle_place *fault, struct ebb_error *error)
{
    static struct ebb_ontology *core;
    if (count > 0)
        return __real_ebb_ontology_new(files, count, ontology, fault, error);
    if (core == NULL)
        EBB_TRY(__real_ebb_ontology_new(files, 0, &core, fault, error));
    *ontology = ebb_ontology_hold(core);
    return EBB_OK;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
