/* A request's named values, from its query string or from a small JSON object in its body.
 * A zeroed set is empty and ready. Values are clean text in the caller's arena. */
#ifndef EBB_NODE_HTTP_PARAMETERS_H
#define EBB_NODE_HTTP_PARAMETERS_H

#include <yajl/yajl_tree.h>

#include "core/arena.h"

enum { EBB_MAX_PARAMETERS = 16 };

struct ebb_parameters {
    const char *known; /* The names that are allowed, with spaces between. */
    struct {
        struct ebb_text name;
        struct ebb_text value;
    } given[EBB_MAX_PARAMETERS];
    size_t count;
};

/* A name that is unknown or repeated is refused: ignoring it would give a wrong answer. */
enum ebb_status ebb_parameters_read_query(struct ebb_parameters *parameters, const char *query,
                                          struct ebb_arena *arena, struct ebb_error *error);
enum ebb_status ebb_parameters_read_json(struct ebb_parameters *parameters, struct ebb_text body,
                                         struct ebb_arena *arena, struct ebb_error *error);
enum ebb_status ebb_parameters_add(struct ebb_parameters *parameters, struct ebb_text name,
                                   struct ebb_text value, struct ebb_arena *arena,
                                   struct ebb_error *error);

/* For a body with more than named values. Free the tree with yajl_tree_free. That recurses, so
 * whoever takes a body of any size must first bound its depth. */
enum ebb_status ebb_parse_small_json(struct ebb_text body, yajl_val *tree, struct ebb_error *error);
enum ebb_status ebb_parse_json_body(struct ebb_text body, yajl_val *tree, struct ebb_error *error);

/* Empty if it is absent; then `bytes` is NULL. Otherwise followed by a NUL. */
struct ebb_text ebb_parameter(const struct ebb_parameters *parameters, const char *name);

/* These leave `*value` as it is if the parameter is absent or empty. */
enum ebb_status ebb_parameter_count(const struct ebb_parameters *parameters, const char *name,
                                    int64_t *value, struct ebb_error *error);
enum ebb_status ebb_parameter_time(const struct ebb_parameters *parameters, const char *name,
                                   int64_t *value, struct ebb_error *error);
enum ebb_status ebb_parameter_duration(const struct ebb_parameters *parameters, const char *name,
                                       int64_t *value, struct ebb_error *error);

#endif
