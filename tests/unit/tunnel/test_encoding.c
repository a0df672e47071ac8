/* What a node makes of calls and replies that no well-behaved node would send. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "node/tunnel/encoding.h"

#define ENCODING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

struct rig {
    struct ebb_hid_request request;
    struct ebb_hid_reply reply;
    struct ebb_buffer bytes;
    char *exact; /* A copy of the bytes with no room after it, for the sanitizer. */
    struct ebb_error error;
};

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    rig->request = (struct ebb_hid_request){.method = EBB_HID_GET,
                                            .hid = EBB_TEXT("0.0.0.1"),
                                            .path = EBB_TEXT("/a?b"),
                                            .headers = EBB_TEXT("A\0b\0Empty\0\0"),
                                            .body = EBB_TEXT("\0\xFF\r\n"),
                                            .timeout = INT64_MAX,
                                            .most_reply_bytes = SIZE_MAX};
    rig->reply = (struct ebb_hid_reply){418, EBB_TEXT("ETag\0x\0"), EBB_TEXT("\0\xFF")};
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_buffer_free(&rig->bytes);
    free(rig->exact);
    free(rig);
    return 0;
}

static struct ebb_text first_bytes(struct rig *rig, size_t length)
{
    free(rig->exact);
    rig->exact = ebb_alloc(length + (length == 0));
    memcpy(rig->exact, rig->bytes.bytes, length);
    return (struct ebb_text){rig->exact, length};
}

static enum ebb_status carry_request(struct rig *rig, struct ebb_hid_request *read)
{
    ebb_buffer_truncate(&rig->bytes, 0);
    assert_ok(ebb_hid_request_write(&rig->bytes, &rig->request, &rig->error), rig->error);
    return ebb_hid_request_read(first_bytes(rig, rig->bytes.length), read, &rig->error);
}

static enum ebb_status carry_reply(struct rig *rig, size_t most, struct ebb_hid_reply *read)
{
    ebb_buffer_truncate(&rig->bytes, 0);
    ebb_hid_reply_write(&rig->bytes, &rig->reply);
    return ebb_hid_reply_read(first_bytes(rig, rig->bytes.length), most, read, &rig->error);
}

static void a_request_arrives_whole_with_its_wishes_lowered(void **state)
{
    struct rig *rig = *state;
    struct ebb_hid_request read;
    assert_ok(carry_request(rig, &read), rig->error);
    assert_true(ebb_text_equal(read.body, rig->request.body) && ebb_text_is(read.path, "/a?b"));
    assert_string_equal(ebb_headers_find(read.headers, "empty"), "");
    assert_int_equal(read.timeout, EBB_MAX_REMOTE_TIMEOUT_MS);
    assert_int_equal(read.most_reply_bytes, EBB_MAX_REMOTE_BODY_BYTES);
}

static void a_request_cannot_add_lines_or_name_a_host(void **state)
{
    struct rig *rig = *state;
    struct ebb_hid_request read;
    const struct ebb_text paths[] = {EBB_TEXT(""),
                                     EBB_TEXT("@host/"),
                                     EBB_TEXT("http://host/"),
                                     EBB_TEXT("/a HTTP/1.0\r\n"),
                                     EBB_TEXT("/a\0b"),
                                     EBB_TEXT("/#")};
    for (size_t i = 0; i < EBB_COUNT(paths); i++) {
        rig->request.path = paths[i];
        assert_int_equal(carry_request(rig, &read), EBB_INVALID);
    }
    const struct ebb_text headers[] = {EBB_TEXT("A\0b\r\nHost: c\0"),
                                       EBB_TEXT("A\0b\nc\0"),
                                       EBB_TEXT("Host: c\0b\0"),
                                       EBB_TEXT("Host;\0\0"),
                                       EBB_TEXT("\0b\0"),
                                       EBB_TEXT("A\0b"),
                                       EBB_TEXT("A"),
                                       EBB_TEXT("via\0" EBB_TUNNEL_VIA ", " EBB_TUNNEL_VIA
                                                "\0Via\0" EBB_TUNNEL_VIA ", " EBB_TUNNEL_VIA "\0")};
    rig->request.method = EBB_HID_POST;
    for (size_t i = 0; i < EBB_COUNT(headers); i++) {
        rig->request.headers = headers[i];
        assert_int_equal(carry_request(rig, &read), EBB_INVALID);
    }
}

static void a_reply_must_be_one_that_http_can_carry(void **state)
{
    struct rig *rig = *state;
    struct ebb_hid_reply read;
    assert_ok(carry_reply(rig, 2, &read), rig->error);
    assert_true(read.status == 418 && ebb_text_equal(read.body, rig->reply.body));
    assert_int_equal(carry_reply(rig, 1, &read), EBB_IO);
    rig->reply.status = 100;
    assert_int_equal(carry_reply(rig, 2, &read), EBB_IO);
    rig->reply = (struct ebb_hid_reply){200, EBB_TEXT("Location\0a\r\n\r\nb\0")};
    assert_int_equal(carry_reply(rig, 2, &read), EBB_IO);
}

static void a_failure_keeps_its_cause(void **state)
{
    struct rig *rig = *state;
    struct ebb_hid_reply read;
    const enum ebb_status sent[] = {EBB_NOT_FOUND, EBB_BUSY, EBB_FULL};
    for (size_t i = 0; i < EBB_COUNT(sent); i++) {
        ebb_buffer_truncate(&rig->bytes, 0);
        ebb_hid_failure_write(&rig->bytes, &(struct ebb_error){sent[i], "100%s"});
        assert_int_equal(
            ebb_hid_reply_read(first_bytes(rig, rig->bytes.length), 0, &read, &rig->error),
            sent[i] == EBB_FULL ? EBB_IO : sent[i]);
        assert_string_equal(rig->error.message, "100%s");
    }
}

static void cut_or_newer_messages_are_refused(void **state)
{
    struct rig *rig = *state;
    struct ebb_hid_request request;
    struct ebb_hid_reply reply;
    assert_ok(carry_request(rig, &request), rig->error);
    for (size_t kept = 0; kept < rig->bytes.length; kept++)
        assert_int_not_equal(ebb_hid_request_read(first_bytes(rig, kept), &request, &rig->error),
                             EBB_OK);
    assert_ok(carry_reply(rig, 2, &reply), rig->error);
    for (size_t kept = 0; kept < rig->bytes.length; kept++)
        assert_int_equal(ebb_hid_reply_read(first_bytes(rig, kept), 2, &reply, &rig->error),
                         EBB_IO);
    assert_int_equal(ebb_hid_request_read(EBB_TEXT("\x02"), &request, &rig->error), EBB_IO);
    assert_contains(rig->error.message, "upgrade the older node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENCODING_TEST(a_request_arrives_whole_with_its_wishes_lowered),
        ENCODING_TEST(a_request_cannot_add_lines_or_name_a_host),
        ENCODING_TEST(a_reply_must_be_one_that_http_can_carry),
        ENCODING_TEST(a_failure_keeps_its_cause),
        ENCODING_TEST(cut_or_newer_messages_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
