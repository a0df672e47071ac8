#include "eventmgr/outbound.h"

#include <curl/curl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"
#include "core/url.h"
#include "eventmgr/policy/secret.h"

struct ebb_outbound ebb_outbound_of(struct ebb_destinations allowed, ebb_denied_fn *on_denied,
                                    void *context)
{
    struct ebb_outbound outbound = {allowed, "", on_denied, context};
    ebb_draw_hex(outbound.mark, sizeof outbound.mark);
    return outbound;
}

enum ebb_status ebb_destination_parse(struct ebb_text text, struct ebb_destination *destination,
                                      struct ebb_error *error)
{
    const char *colon = text.length > 0 ? memrchr(text.bytes, ':', text.length) : NULL;
    struct ebb_text head = {text.bytes, colon != NULL ? (size_t)(colon - text.bytes) : 0};
    bool has_port = head.length > 0 && (memchr(head.bytes, ':', head.length) == NULL ||
                                        memchr(head.bytes, '/', head.length) || colon[-1] == ']');
    int64_t port = 0;
    if (ebb_ip_range_parse(has_port ? head : text, &destination->range, error) != EBB_OK)
        return ebb_wrap(error, "give RANGE or RANGE:PORT, with no name or URL");
    if (has_port && (!ebb_text_to_integer(ebb_text_after(text, head.length + 1), &port) ||
                     port < 1 || port > UINT16_MAX))
        return ebb_fail(error, EBB_INVALID, "\"%.*s\": a port is from 1 to 65535", EBB_QUOTE(text));
    destination->port = (int)port;
    return EBB_OK;
}

static bool allows(const struct ebb_destinations *list, const struct ebb_ip *ip, int port)
{
    bool link_local = ebb_ip_is_link_local(ip);
    for (size_t i = 0; i < list->count; i++) {
        const struct ebb_destination *entry = &list->all[i];
        if (ebb_ip_range_holds(&entry->range, ip) && (entry->port == 0 || entry->port == port) &&
            (!link_local || ebb_ip_is_link_local(&entry->range.first)))
            return true;
    }
    return list->count == 0 && !link_local;
}

enum ebb_status ebb_outbound_check(const struct ebb_outbound *outbound,
                                   const struct sockaddr *address, struct ebb_error *error)
{
    struct ebb_ip ip;
    int port;
    char text[INET6_ADDRSTRLEN];
    if (!ebb_ip_of_socket(address, &ip, &port))
        return ebb_fail(error, EBB_DENIED, "only IP addresses are called");
    if (ebb_ip_is_unspecified(&ip)) /* That is where the kernel takes it. */
        ebb_ip_parse(ebb_text_of(ebb_ip_is_v4(&ip) ? "127.0.0.1" : "::1"), &ip);
    if (allows(outbound != NULL ? &outbound->allowed : &(struct ebb_destinations){0}, &ip, port))
        return EBB_OK;
    if (ebb_ip_is_link_local(&ip))
        return ebb_fail(error, EBB_DENIED, "%s is link-local, and is not allowed",
                        ebb_ip_format(&ip, text));
    return ebb_fail(error, EBB_DENIED, "port %d of %s is not allowed by allow-outbound", port,
                    ebb_ip_format(&ip, text));
}

enum ebb_status ebb_outbound_check_host(const struct ebb_outbound *outbound, const char *host,
                                        int port, struct ebb_error *error)
{
    char service[16];
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    snprintf(service, sizeof service, "%d", port);
    if (getaddrinfo(host, service, &hints, &found) != 0)
        return EBB_OK;
    enum ebb_status status = ebb_outbound_check(outbound, found->ai_addr, error);
    freeaddrinfo(found);
    return status;
}

static char *without_brackets(char *host)
{
    host[strcspn(host, "]")] = '\0';
    return host + (host[0] == '[');
}

static enum ebb_status examine(const struct ebb_outbound *outbound, const char *url, bool form_only,
                               struct ebb_error *error)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return ebb_fail(error, EBB_INVALID, "it must start with http:// or https://");
    CURLU *parsed = ebb_must(curl_url());
    char *host = NULL, *port = NULL;
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    enum ebb_status status = EBB_OK;
    if (code != CURLUE_OK)
        status = ebb_fail(error, EBB_INVALID, "%s", curl_url_strerror(code));
    else if (!form_only)
        status = ebb_outbound_check_host(outbound, without_brackets(host),
                                         (int)strtol(port, NULL, 10), error);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return status;
}

static enum ebb_status check_url(const struct ebb_outbound *outbound, struct ebb_text url,
                                 bool form_only, struct ebb_error *error)
{
    struct ebb_buffer text = {0};
    ebb_buffer_add_text(&text, url);
    enum ebb_status status = examine(outbound, ebb_buffer_text(&text).bytes, form_only, error);
    if (status != EBB_OK) {
        ebb_buffer_truncate(&text, 0);
        if (status == EBB_DENIED) /* It is audited. */
            ebb_url_redact_to_site(&text, url);
        else
            ebb_url_redact(&text, url);
        ebb_wrap(error, "cannot use the URL \"%.*s\"", EBB_QUOTE(text));
    }
    ebb_buffer_free(&text);
    return status;
}

enum ebb_status ebb_url_check(struct ebb_text url, struct ebb_error *error)
{
    return check_url(NULL, url, true, error);
}

enum ebb_status ebb_outbound_check_url(const struct ebb_outbound *outbound, struct ebb_text url,
                                       struct ebb_error *error)
{
    return check_url(outbound, url, false, error);
}
