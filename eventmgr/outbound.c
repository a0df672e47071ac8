#include "eventmgr/outbound.h"

#include <curl/curl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"

static bool is_link_local_v4(const unsigned char *octets)
{
    return octets[0] == 169 && octets[1] == 254;
}

bool ebb_outbound_allows(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return !is_link_local_v4(
            (const unsigned char *)&((const struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family != AF_INET6)
        return false;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return !IN6_IS_ADDR_LINKLOCAL(v6) &&
           !(IN6_IS_ADDR_V4MAPPED(v6) && is_link_local_v4(v6->s6_addr + 12));
}

/* A name is judged later, by the address that it has when it is called. */
static bool is_denied_literal(char *host)
{
    if (host[0] == '[') {
        host++;
        host[strcspn(host, "]")] = '\0';
    }
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    bool denied = !ebb_outbound_allows(found->ai_addr);
    freeaddrinfo(found);
    return denied;
}

/* Why `url` cannot be called, or NULL. */
static const char *objection(const char *url)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return "it must start with http:// or https://";
    CURLU *parsed = ebb_must(curl_url());
    char *host = NULL;
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    const char *reason = code != CURLUE_OK         ? curl_url_strerror(code)
                         : is_denied_literal(host) ? "link-local addresses are never called"
                                                   : NULL;
    curl_free(host);
    curl_url_cleanup(parsed);
    return reason;
}

enum ebb_status ebb_outbound_check_url(struct ebb_text url, struct ebb_error *error)
{
    char *terminated = ebb_must(strndup(url.length > 0 ? url.bytes : "", url.length));
    const char *reason = objection(terminated);
    free(terminated);
    if (reason != NULL)
        return ebb_fail(error, EBB_INVALID, "cannot use the URL \"%.*s\": %s", EBB_QUOTE(url),
                        reason);
    return EBB_OK;
}
