/* What nodes say to each other inside calls and invitations. */
#include "netmgr/overlay/invitation.h"
#include "node/network/rule_calls.h"
#include "node/tunnel/data.h"
#include "node/tunnel/encoding.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/notation.h"
#include "tests/fuzz/targets.h"

/* Nothing may end a line of HTTP early. */
static void require_safe_headers(struct ebb_text headers)
{
    for (struct ebb_header header; ebb_headers_next(&headers, &header);)
        REQUIRE(header.name[0] != '\0' && strpbrk(header.name, " :\r\n") == NULL &&
                strpbrk(header.value, "\r\n") == NULL);
    REQUIRE(headers.length == 0);
}

static void require_safe_request(const struct ebb_hid_request *request)
{
    struct ebb_buffer out = {0};
    struct ebb_error error;
    struct ebb_hid_request again;
    require_safe_headers(request->headers);
    REQUIRE(request->path.length == 0 ||
            (request->path.bytes[0] == '/' && !ebb_text_holds_any(request->path, " \r\n#")));
    REQUIRE_OK(ebb_hid_request_write(&out, request, &error), &error);
    REQUIRE_OK(ebb_hid_request_read(ebb_buffer_text(&out), &again, &error), &error);
    REQUIRE(again.method == request->method && again.timeout == request->timeout);
    require_same("the path changes", request->path, again.path);
    require_same("the headers change", request->headers, again.headers);
    require_same("the body changes", request->body, again.body);
    ebb_buffer_free(&out);
}

static bool read_request(struct ebb_text bytes)
{
    struct ebb_hid_request request;
    struct ebb_error error;
    if (!accepted(ebb_hid_request_read(bytes, &request, &error), &error))
        return false;
    REQUIRE(request.timeout >= 0 && request.timeout <= EBB_MAX_REMOTE_TIMEOUT_MS);
    require_safe_request(&request);
    return true;
}

static bool read_reply(struct ebb_text bytes)
{
    enum { MOST_BODY_BYTES = 64 };
    struct ebb_hid_reply reply;
    struct ebb_error error;
    if (!accepted(ebb_hid_reply_read(bytes, MOST_BODY_BYTES, &reply, &error), &error))
        return false;
    REQUIRE(reply.status >= EBB_LOWEST_STATUS && reply.status <= EBB_HIGHEST_STATUS);
    REQUIRE(reply.body.length <= MOST_BODY_BYTES);
    require_safe_headers(reply.headers);
    return true;
}

static bool read_rules_reply(struct ebb_text bytes)
{
    struct ebb_rules_reply reply = ebb_read_rules_reply(bytes);
    struct ebb_reader in = {reply.holdings.assignments};
    size_t count = 0;
    require_clean(reply.reason);
    for (struct ebb_assignment assignment; ebb_get_assignment(&in, &assignment); count++)
        require_clean(assignment.name);
    REQUIRE(!in.failed && count == reply.holdings.states.length);
    return reply.verdict == EBB_RULES_DONE;
}

static bool read_data(struct ebb_text data)
{
    struct ebb_buffer headers = {0};
    struct ebb_hid_request request = {.hid = EBB_TEXT("0.0.0.1"), .timeout = 1};
    struct ebb_error error;
    bool good = accepted(ebb_data_read(data, &headers, &request, &error), &error) &&
                accepted(ebb_hid_request_check(&request, &error), &error);
    if (good)
        require_safe_request(&request);
    ebb_buffer_free(&headers);
    return good;
}

static bool read_invitation(struct ebb_text text)
{
    struct ebb_invitation made = {0}, read;
    struct ebb_key_pair parent;
    struct ebb_buffer out = {0};
    struct ebb_error error;
    if (accepted(ebb_invitation_parse(text, &read, &error), &error))
        return true;
    if (!accepted(ebb_address_check_dialable(text, &error), &error))
        return false;
    REQUIRE(text.length < sizeof made.address);
    ebb_key_pair_from_seed(&parent, &made.seed);
    made.parent = parent.key;
    memcpy(made.address, text.bytes, text.length);
    ebb_invitation_format(&out, &made);
    REQUIRE_OK(ebb_invitation_parse(ebb_buffer_text(&out), &read, &error), &error);
    require_same("the address changes", text, ebb_text_of(read.address));
    ebb_buffer_free(&out);
    return true;
}

/* A letter for the kind, and the message: as it is for sendData and an invitation or its address,
 * and otherwise in notation. */
bool fuzz_tunnel(struct ebb_text input)
{
    char kind = take_letter(&input);
    if (kind == 'd' || kind == 'i')
        return kind == 'd' ? read_data(input) : read_invitation(ebb_text_trim(input));
    struct ebb_buffer out = {0};
    struct ebb_arena arena = {0};
    notation_write(&(struct notation){0}, input, &out);
    struct ebb_text bytes = {ebb_arena_copy(&arena, out.bytes, out.length), out.length};
    bool good = (kind == 'q' ? read_request : kind == 'r' ? read_reply : read_rules_reply)(bytes);
    ebb_arena_free(&arena);
    ebb_buffer_free(&out);
    return good;
}
