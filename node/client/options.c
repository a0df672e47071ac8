/* The options of every command that talks to a node. */
#include <stdlib.h>

#include "node/client/client.h"

const struct ebb_option ebb_client_options[] = {
    {"url", "URL", "The node ($EBBTIDE_URL, or http://127.0.0.1:8082)"},
    {"token", "TOKEN", "For a node with a policy ($EBBTIDE_TOKEN)"},
    {"ca-file", "FILE", "The authority that signed its certificate ($EBBTIDE_CA_FILE)"},
    {"json", NULL, "Print JSON Lines"},
    {NULL},
};

/* NULL if it is absent or empty. */
static const char *given(const struct ebb_args *args, const char *option, const char *variable)
{
    const char *value = ebb_args_value(args, option);
    if (value == NULL)
        value = getenv(variable);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

struct ebb_client *ebb_client_from_args(const struct ebb_args *args)
{
    const char *url = given(args, "url", "EBBTIDE_URL");
    struct ebb_client *client = ebb_client_new(url != NULL ? url : "http://127.0.0.1:8082",
                                               given(args, "token", "EBBTIDE_TOKEN"));
    ebb_client_trust(client, given(args, "ca-file", "EBBTIDE_CA_FILE"));
    return client;
}
