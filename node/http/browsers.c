/* A browser sends requests to any address for any page, from wherever its user sits: on loopback,
 * or in a range that is admitted. These checks tell such requests from those of the node's own
 * pages and of programs. */

#include "core/memory.h"
#include "core/url.h"
#include "node/http/guard.h"

static bool is_at(const char *url, const char *host)
{
    const char *site = strstr(url, "://");
    if (site == NULL || host == NULL)
        return false;
    site += strlen("://");
    return ebb_text_equal_any_case((struct ebb_text){site, strcspn(site, "/")}, ebb_text_of(host));
}

/* An image or a link has no Origin. Those may lead to what is open to all. */
static enum ebb_status check_page(const struct ebb_exchange *exchange, const char *host,
                                  bool is_open, struct ebb_error *error)
{
    const char *page = ebb_exchange_header(exchange, "Origin");
    const char *site = is_open ? NULL : ebb_exchange_header(exchange, "Sec-Fetch-Site");
    if (page == NULL && !is_open)
        page = ebb_exchange_header(exchange, "Referer");
    if (page != NULL && !is_at(page, host))
        return ebb_fail(error, EBB_DENIED, "a web page from %.*s may not call this node",
                        EBB_QUOTE(((struct ebb_text){page, strcspn(page, "?")})));
    if (site != NULL && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0)
        return ebb_fail(error, EBB_DENIED, "a web page of another site may not call this node");
    return EBB_OK;
}

static bool is_own_name(const struct ebb_settings *settings, struct ebb_text name)
{
    const struct ebb_strings *names = &settings->policy.public_names;
    struct ebb_ip ip;
    for (size_t i = 0; i < names->count; i++) {
        if (ebb_text_equal_any_case(name, ebb_text_of(names->all[i])))
            return true;
    }
    return ebb_ip_parse(name, &ip) || ebb_text_equal_any_case(name, EBB_TEXT("localhost")) ||
           ebb_text_equal_any_case(name, ebb_text_of(settings->host_name));
}

/* Hydra's clients name whatever host they were set up with, maybe one that forwards to this one.
 * A browser gives an Origin with each POST, and an old one that did not names the node's port. */
static bool is_plainly_a_program(const struct ebb_exchange *exchange, bool is_soap,
                                 struct ebb_text name, struct ebb_text port)
{
    const char *agent = ebb_exchange_header(exchange, "User-Agent");
    if (ebb_exchange_header(exchange, "Origin") != NULL)
        return false;
    if (is_soap &&
        (exchange->caller.kind == EBB_CALLER_NETWORK ||
         (port.length > 0 && !ebb_text_is(port, strrchr(exchange->node->address.bytes, ':') + 1))))
        return true;
    /* No public name is a single word. */
    return memchr(name.bytes, '.', name.length) == NULL &&
           !ebb_text_starts_with(ebb_text_of(agent), "Mozilla/5");
}

/* A site can point its own name at the node's address, and its pages are then of the same origin
 * as the node's. They cannot hide that name. */
static enum ebb_status check_host(const struct ebb_exchange *exchange, const char *host,
                                  bool is_soap, struct ebb_error *error)
{
    struct ebb_text port, name = ebb_split_port(ebb_text_of(host), &port);
    if (is_own_name(exchange->node->settings, name) ||
        is_plainly_a_program(exchange, is_soap, name, port))
        return EBB_OK;
    return ebb_fail(error, EBB_DENIED,
                    "the Host \"%.*s\" is not a name of this node; if it should be, add it with "
                    "--public-name",
                    EBB_QUOTE(name));
}

/* A page can POST these types without the browser asking the node first. */
static enum ebb_status check_soap_type(struct ebb_exchange *exchange, struct ebb_error *error)
{
    static const char *const form_types[] = {"text/plain", "multipart/form-data",
                                             "application/x-www-form-urlencoded"};
    struct ebb_text type = ebb_exchange_media_type(exchange);
    for (size_t i = 0; i < EBB_COUNT(form_types); i++) {
        if (ebb_text_equal_any_case(type, ebb_text_of(form_types[i]))) {
            exchange->code = 415;
            return ebb_fail(error, EBB_DENIED, "Content-Type must be text/xml, not %s",
                            form_types[i]);
        }
    }
    return EBB_OK;
}

enum ebb_status ebb_guard_against_pages(struct ebb_exchange *exchange, enum ebb_right right,
                                        struct ebb_error *error)
{
    const char *host = ebb_exchange_header(exchange, "Host");
    enum ebb_caller_kind kind = exchange->caller.kind;
    bool is_open = right == EBB_RIGHT_NONE;
    bool is_soap = ebb_is_soap_post(exchange);
    bool is_trusted_by_address = kind == EBB_CALLER_LOCAL || kind == EBB_CALLER_MEMBER ||
                                 (kind == EBB_CALLER_NETWORK && !is_open);
    EBB_TRY(check_page(exchange, host, is_open, error));
    if (is_trusted_by_address && host != NULL)
        EBB_TRY(check_host(exchange, host, is_soap, error));
    /* The tunnel carries whatever a device takes. */
    if (is_soap && right != EBB_RIGHT_TUNNEL && kind != EBB_CALLER_ANONYMOUS)
        return check_soap_type(exchange, error);
    return EBB_OK;
}
