/* The commonest command: one call to the node, whose reply is shown. */
#ifndef EBB_NODE_CLIENT_REQUEST_H
#define EBB_NODE_CLIENT_REQUEST_H

#include "node/client/client.h"
#include "node/client/document.h"

struct ebb_column {
    const char *title;   /* NULL ends a list. */
    const char *keys[4]; /* The first of these members that is present. */
};

struct ebb_request {
    const char *method;
    const char *path;
    const char *operand; /* If set, a further segment of the path, and then `action`. */
    const char *action;
    const char *parameters[8][2]; /* Names and values; a NULL value is left out. */

    /* How people see each object of the reply. With none of the three, they see nothing. */
    const struct ebb_column *columns;
    const char *member; /* Just its value. */
    void (*show)(yajl_val object);
    const char *none; /* Said on stderr if the reply has no object. May be NULL. */

    struct ebb_text body;              /* JSON. */
    bool (*is_shown)(yajl_val object); /* NULL shows all. */
    bool follows;                      /* Other output, so a blank line comes before its table. */
    bool is_extra;                     /* A node that lacks the route just has nothing to add. */
};

/* With --json, prints the reply's objects as JSON Lines instead. Returns the exit status. */
int ebb_request_run(const struct ebb_args *args, const struct ebb_request *request);

/* Shows `reply`, which is followed by a NUL, as if the node had given it. */
int ebb_request_show(const struct ebb_args *args, const struct ebb_request *request,
                     struct ebb_text reply);

/* For a `show`: a blank line and a table of the objects in the array `key`, if it has any. */
void ebb_show_list(yajl_val object, const char *key, const struct ebb_column *columns);

/* Adds the KEY=VALUE operands, from the `first` on, to an open JSON object. */
enum ebb_status ebb_add_operand_pairs(struct ebb_buffer *object, const struct ebb_args *args,
                                      size_t first, struct ebb_error *error);

/* The address of a command that has the client's options and no others. */
#define EBB_REMOTE_COMMAND(name, operands, least, most, run, summary)                              \
    (&(const struct ebb_command){name, operands, summary, least, most, {ebb_client_options}, run})

#endif
