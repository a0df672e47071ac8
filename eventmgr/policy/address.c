#include "eventmgr/policy/address.h"

#include <arpa/inet.h>

#include "core/memory.h"

enum { V4_AT = 12, V4_BITS = 32, V6_BITS = 128 };

static struct ebb_ip mapped(struct in_addr v4)
{
    struct ebb_ip ip = {.v6.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(ip.v6.s6_addr + V4_AT, &v4, sizeof v4);
    return ip;
}

bool ebb_ip_of_socket(const struct sockaddr *address, struct ebb_ip *ip, int *port)
{
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)address;
        *ip = mapped(v4->sin_addr);
        *port = ntohs(v4->sin_port);
    } else if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const void *)address;
        ip->v6 = v6->sin6_addr;
        *port = ntohs(v6->sin6_port);
    }
    return address->sa_family == AF_INET || address->sa_family == AF_INET6;
}

bool ebb_ip_parse(struct ebb_text text, struct ebb_ip *ip)
{
    char copy[INET6_ADDRSTRLEN] = "";
    struct in_addr v4;
    bool bracketed = ebb_text_starts_with(text, "[") && text.bytes[text.length - 1] == ']';
    if (bracketed)
        text = (struct ebb_text){text.bytes + 1, text.length - 2};
    if (text.length == 0 || text.length >= sizeof copy)
        return false;
    memcpy(copy, text.bytes, text.length);
    if (bracketed || inet_pton(AF_INET, copy, &v4) != 1)
        return inet_pton(AF_INET6, copy, &ip->v6) == 1;
    *ip = mapped(v4);
    return true;
}

const char *ebb_ip_format(const struct ebb_ip *ip, char out[INET6_ADDRSTRLEN])
{
    return ebb_ip_is_v4(ip) ? inet_ntop(AF_INET, ip->v6.s6_addr + V4_AT, out, INET6_ADDRSTRLEN)
                            : inet_ntop(AF_INET6, &ip->v6, out, INET6_ADDRSTRLEN);
}

bool ebb_ip_is_v4(const struct ebb_ip *ip)
{
    return IN6_IS_ADDR_V4MAPPED(&ip->v6);
}

bool ebb_ip_is_loopback(const struct ebb_ip *ip)
{
    return ebb_ip_is_v4(ip) ? ip->v6.s6_addr[V4_AT] == 127 : IN6_IS_ADDR_LOOPBACK(&ip->v6);
}

bool ebb_ip_is_unspecified(const struct ebb_ip *ip)
{
    return ebb_ip_is_v4(ip) ? ip->v6.s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(&ip->v6);
}

static bool share_bits(const uint8_t *a, const uint8_t *b, int bits)
{
    size_t whole = (size_t)bits / 8;
    return memcmp(a, b, whole) == 0 &&
           (bits % 8 == 0 || (a[whole] ^ b[whole]) >> (8 - bits % 8) == 0);
}

bool ebb_ip_is_link_local(const struct ebb_ip *ip)
{
    static const struct {
        uint8_t prefix[V4_AT];
        int bits;
        size_t v4_at;
        uint8_t inversion;
    } carriers[] = {
        {{[10] = 0xff, 0xff}, 96, V4_AT},          /* IPv4 itself, or mapped */
        {{[8] = 0xff, 0xff}, 96, V4_AT},           /* Translated (RFC 2765) */
        {{0}, 96, V4_AT},                          /* Compatible */
        {{0, 0x64, 0xff, 0x9b}, 32, V4_AT},        /* NAT64 */
        {{0, 0x64, 0xff, 0x9b, 0, 1}, 48, 6},      /* NAT64 for local use, as a /48 */
        {{0x20, 0x02}, 16, 2},                     /* 6to4 */
        {{0x20, 0x01, 0, 0}, 32, V4_AT, UINT8_MAX} /* Teredo */
    };
    const uint8_t *bytes = ip->v6.s6_addr;
    for (size_t i = 0; i < EBB_COUNT(carriers); i++) {
        const uint8_t *v4 = bytes + carriers[i].v4_at;
        if (share_bits(bytes, carriers[i].prefix, carriers[i].bits) &&
            (v4[0] ^ carriers[i].inversion) == 169 && (v4[1] ^ carriers[i].inversion) == 254)
            return true;
    }
    return IN6_IS_ADDR_LINKLOCAL(&ip->v6);
}

enum ebb_status ebb_ip_range_parse(struct ebb_text text, struct ebb_ip_range *range,
                                   struct ebb_error *error)
{
    const char *slash = text.length > 0 ? memchr(text.bytes, '/', text.length) : NULL;
    struct ebb_text address = {text.bytes, slash ? (size_t)(slash - text.bytes) : text.length};
    if (!ebb_ip_parse(address, &range->first))
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" is not an address or a range, such as 10.1.0.0/16 or fd00::/8",
                        EBB_QUOTE(text));
    int64_t most = memchr(address.bytes, ':', address.length) ? V6_BITS : V4_BITS, bits = most;
    if (slash != NULL && (!ebb_text_to_integer(ebb_text_after(text, address.length + 1), &bits) ||
                          bits < 0 || bits > most))
        return ebb_fail(error, EBB_INVALID, "\"%.*s\": a number from 0 to %d follows the slash",
                        EBB_QUOTE(text), (int)most);
    range->bits = (int)(bits + V6_BITS - most);
    for (int bit = range->bits; bit < V6_BITS; bit++) {
        if ((range->first.v6.s6_addr[bit / 8] & 0x80 >> bit % 8) != 0)
            return ebb_fail(error, EBB_INVALID,
                            "\"%.*s\" has bits set past its prefix; give the range's first "
                            "address, or the one address with no slash",
                            EBB_QUOTE(text));
    }
    return EBB_OK;
}

bool ebb_ip_range_holds(const struct ebb_ip_range *range, const struct ebb_ip *ip)
{
    return ebb_ip_is_v4(&range->first) == ebb_ip_is_v4(ip) &&
           share_bits(range->first.v6.s6_addr, ip->v6.s6_addr, range->bits);
}
