#include "node/cluster/bus.h"

#include <nats/nats.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

enum {
    PATIENCE_MS = 2000,
    ANSWER_PATIENCE_MS = 5000,
    PING_MS = 1000,
    REPLICAS = 3,
    HEADER_BYTES = 512, /* Those that JetStream adds to a piece count towards the server's limit. */
    MOST_PIECE_BYTES = 1024 * 1024,
    MOST_FEED_BYTES = 1 << 30,
    NAME_SIZE = 192,
};

static const char *const stream_names[] = {"feed", "state", "roster"};

struct ebb_bus {
    const struct ebb_cluster_settings *settings;
    natsConnection *connection;
    jsCtx *jetstream;
    natsSubscription *listener;
    natsMsg *fetched, *heard;
    natsMsg *streamed;        /* Apart, since results are reported while a bundle is being read. */
    struct ebb_joiner joiner; /* For what it hears. */
    int64_t dropped;
    struct ebb_buffer piece;
    char stream[NAME_SIZE], subject[NAME_SIZE];
};

static enum ebb_status check(natsStatus status, const char *doing, struct ebb_error *error)
{
    natsStatus last;
    if (status == NATS_OK)
        return EBB_OK;
    const char *detail = nats_GetLastError(&last);
    const char *cause = detail != NULL && last == status ? strstr(detail, "): ") : NULL;
    return ebb_fail(error, EBB_IO, "cannot %s: %s", doing,
                    cause != NULL ? cause + strlen("): ") : natsStatus_GetText(status));
}

static const char *stream_of(struct ebb_bus *bus, enum ebb_stream stream)
{
    snprintf(bus->stream, NAME_SIZE, "ebbtide-%s-%s", bus->settings->name, stream_names[stream]);
    return bus->stream;
}

static const char *stored_subject(struct ebb_bus *bus, enum ebb_stream stream, const char *subject)
{
    snprintf(bus->subject, NAME_SIZE, "ebbtide.%s.%s.%s", bus->settings->name, stream_names[stream],
             subject);
    return bus->subject;
}

static const char *live_subject(struct ebb_bus *bus, const char *subject)
{
    snprintf(bus->subject, NAME_SIZE, "ebbtide.%s.to.%s", bus->settings->name, subject);
    return bus->subject;
}

static struct ebb_text text_of(const natsMsg *message)
{
    return (struct ebb_text){natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)};
}

static natsMsg **emptied(natsMsg **place)
{
    natsMsg_Destroy(*place);
    *place = NULL;
    return place;
}

/* It is never closed: after TLS, nats_Close frees what OpenSSL frees again at the exit. */
enum ebb_status ebb_bus_prepare(struct ebb_error *error)
{
    return check(nats_Open(0), "start libnats", error); /* Without spinning on its locks. */
}

/* Whatever it would print also fails a call. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

/* Left to itself, libnats reads the system's certificates only once it has connected, and a slow
 * host then misses the server's deadline for the handshake. */
static natsStatus set_options(natsOptions *options, const struct ebb_cluster_settings *settings,
                              size_t attempt)
{
    const char *url = settings->servers.all[attempt % settings->servers.count];
    bool is_secure = settings->ca_file != NULL || ebb_text_starts_with(ebb_text_of(url), "tls:");
    const natsStatus results[] = {
        natsOptions_SetURL(options, url),
        natsOptions_SetName(options, "ebbtide"),
        natsOptions_SetIgnoreDiscoveredServers(options, true),
        natsOptions_SetAllowReconnect(options, false),
        natsOptions_SetTimeout(options, PATIENCE_MS),
        natsOptions_SetWriteDeadline(options, PATIENCE_MS),
        natsOptions_SetPingInterval(options, PING_MS),
        natsOptions_SetMaxPingsOut(options, 3),
        natsOptions_SetSendAsap(options, true),
        natsOptions_SetErrorHandler(options, ignore_error, NULL),
        natsOptions_SetSecure(options, is_secure),
        settings->ca_file != NULL
            ? natsOptions_LoadCATrustedCertificates(options, settings->ca_file)
            : NATS_OK,
    };
    for (size_t i = 0; i < EBB_COUNT(results); i++) {
        if (results[i] != NATS_OK)
            return results[i];
    }
    return NATS_OK;
}

/* One that exists is left as its operator has set it. */
static enum ebb_status make_stream(struct ebb_bus *bus, enum ebb_stream stream,
                                   struct ebb_error *error)
{
    jsStreamInfo *info = NULL;
    jsStreamConfig config;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, bus->jetstream, stream_of(bus, stream), NULL, NULL);
    jsStreamInfo_Destroy(info);
    if (status != NATS_NOT_FOUND)
        return check(status, "use JetStream", error);
    jsStreamConfig_Init(&config);
    config.Name = bus->stream;
    config.Subjects = (const char *[]){stored_subject(bus, stream, ">")};
    config.SubjectsLen = 1;
    config.AllowDirect = true;
    config.MaxBytes = stream == EBB_STREAM_FEED ? MOST_FEED_BYTES : -1;
    config.MaxMsgsPerSubject = stream == EBB_STREAM_ROSTER ? 1 : -1;
    config.Replicas = REPLICAS;
    status = js_AddStream(NULL, bus->jetstream, &config, NULL, &code);
    if (code == JSStreamReplicasNotSupportedErr) {
        config.Replicas = 1;
        status = js_AddStream(NULL, bus->jetstream, &config, NULL, NULL);
    }
    return check(status, "make a stream", error);
}

enum ebb_status ebb_bus_open(const struct ebb_cluster_settings *settings, size_t attempt,
                             struct ebb_bus **bus, struct ebb_error *error)
{
    struct ebb_bus *made = *bus = ebb_alloc(sizeof *made);
    natsOptions *options = NULL;
    jsOptions patience;
    made->settings = settings;
    natsStatus status = natsOptions_Create(&options);
    status = status == NATS_OK ? set_options(options, settings, attempt) : status;
    status = status == NATS_OK ? natsConnection_Connect(&made->connection, options) : status;
    natsOptions_Destroy(options);
    EBB_TRY(check(status, "connect to NATS", error));
    jsOptions_Init(&patience);
    patience.Wait = PATIENCE_MS;
    EBB_TRY(check(natsConnection_JetStream(&made->jetstream, made->connection, &patience),
                  "use JetStream", error));
    for (size_t stream = 0; stream < EBB_COUNT(stream_names); stream++)
        EBB_TRY(make_stream(made, (enum ebb_stream)stream, error));
    return EBB_OK;
}

void ebb_bus_close(struct ebb_bus **bus)
{
    if (*bus == NULL)
        return;
    natsMsg_Destroy((*bus)->fetched);
    natsMsg_Destroy((*bus)->streamed);
    natsMsg_Destroy((*bus)->heard);
    natsSubscription_Destroy((*bus)->listener);
    jsCtx_Destroy((*bus)->jetstream);
    natsConnection_Destroy((*bus)->connection);
    ebb_joiner_free(&(*bus)->joiner);
    ebb_buffer_free(&(*bus)->piece);
    free(*bus);
    *bus = NULL;
}

static struct ebb_cutter cut(const struct ebb_bus *bus, struct ebb_text message)
{
    int64_t most = natsConnection_GetMaxPayload(bus->connection);
    uint64_t number = 0;
    most = (most < MOST_PIECE_BYTES ? most : MOST_PIECE_BYTES) - HEADER_BYTES;
    if (most <= 0 || message.length > (size_t)most / 2)
        randombytes_buf(&number, sizeof number);
    return ebb_cutter_start(message, most > 0 ? (size_t)most : 0, number);
}

static bool join(struct ebb_bus *bus, struct ebb_joiner *joiner, const natsMsg *piece,
                 uint64_t *tag, struct ebb_text *whole)
{
    bool is_whole = ebb_joiner_add(joiner, text_of(piece), tag, whole);
    bus->dropped += (int64_t)joiner->dropped;
    joiner->dropped = 0;
    return is_whole;
}

int64_t ebb_bus_take_dropped(struct ebb_bus *bus)
{
    int64_t dropped = bus->dropped;
    bus->dropped = 0;
    return dropped;
}

enum ebb_status ebb_bus_append(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                               struct ebb_text message, uint64_t *last, struct ebb_error *error)
{
    uint64_t before = last != NULL ? *last : 0;
    for (struct ebb_cutter cutter = cut(bus, message); ebb_cutter_next(&cutter, &bus->piece);) {
        jsPubOptions options;
        jsPubAck *receipt = NULL;
        jsErrCode code = 0;
        jsPubOptions_Init(&options);
        options.ExpectLastSubjectSeq = before;
        options.ExpectNoMessage = last != NULL && before == 0;
        natsStatus status =
            js_Publish(&receipt, bus->jetstream, stored_subject(bus, stream, subject),
                       bus->piece.bytes, (int)bus->piece.length, &options, &code);
        if (code == JSStreamWrongLastSequenceErr)
            return ebb_fail(error, EBB_CONFLICT, "another has written %s meanwhile", subject);
        EBB_TRY(check(status, "write to a stream", error));
        if (last != NULL) {
            before = receipt->Sequence;
            *last = cutter.next == 1 ? before : *last;
        }
        jsPubAck_Destroy(receipt);
    }
    return EBB_OK;
}

enum ebb_status ebb_bus_last(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             uint64_t *last, struct ebb_buffer *message, struct ebb_error *error)
{
    struct ebb_joiner joiner = {0};
    struct ebb_text whole;
    jsErrCode code = 0;
    natsStatus status =
        js_GetLastMsg(emptied(&bus->fetched), bus->jetstream, stream_of(bus, stream),
                      stored_subject(bus, stream, subject), NULL, &code);
    *last = 0;
    if (status == NATS_NOT_FOUND && code != JSStreamNotFoundErr)
        return EBB_OK;
    EBB_TRY(check(status, "read a stream", error));
    *last = natsMsg_GetSequence(bus->fetched);
    if (message != NULL && join(bus, &joiner, bus->fetched, last, &whole))
        ebb_buffer_add_text(message, whole);
    ebb_joiner_free(&joiner);
    return EBB_OK;
}

/* Any replica answers a direct get, and it needs no consumer that could be lost in its turn. One
 * that hangs is still asked now and then, so the first tries are short. */
static natsStatus fetch(struct ebb_bus *bus, enum ebb_stream stream, jsDirectGetMsgOptions *wanted)
{
    natsStatus status = NATS_TIMEOUT;
    jsOptions patience;
    jsOptions_Init(&patience);
    for (patience.Wait = PATIENCE_MS / 8; patience.Wait <= PATIENCE_MS && status == NATS_TIMEOUT;
         patience.Wait *= 2)
        status = js_DirectGetMsg(emptied(&bus->streamed), bus->jetstream, stream_of(bus, stream),
                                 &patience, wanted);
    return status;
}

enum ebb_status ebb_bus_next(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             struct ebb_stream_reader *reader, struct ebb_error *error)
{
    do {
        jsDirectGetMsgOptions options = {.Sequence = reader->read + 1,
                                         .NextBySubject = stored_subject(bus, stream, subject)};
        natsStatus status = fetch(bus, stream, &options);
        if (status == NATS_NOT_FOUND)
            return ebb_fail(error, EBB_NOT_FOUND, "there is no more under %s", subject);
        EBB_TRY(check(status, "read a stream", error));
        reader->sequence = reader->read = natsMsg_GetSequence(bus->streamed);
    } while (!join(bus, &reader->joiner, bus->streamed, &reader->sequence, &reader->message));
    return EBB_OK;
}

enum ebb_status ebb_bus_trim(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             uint64_t sequence, struct ebb_error *error)
{
    jsOptions options;
    if (sequence == 1) /* The server would take that for all. */
        return EBB_OK;
    jsOptions_Init(&options);
    options.Stream.Purge.Subject = stored_subject(bus, stream, subject);
    options.Stream.Purge.Sequence = sequence;
    return check(js_PurgeStream(bus->jetstream, stream_of(bus, stream), &options, NULL),
                 "trim a stream", error);
}

enum ebb_status ebb_bus_extent(struct ebb_bus *bus, enum ebb_stream stream,
                               struct ebb_stream_extent *extent, struct ebb_error *error)
{
    jsStreamInfo *info = NULL;
    EBB_TRY(check(js_GetStreamInfo(&info, bus->jetstream, stream_of(bus, stream), NULL, NULL),
                  "read a stream", error));
    *extent = (struct ebb_stream_extent){info->Created, info->State.LastSeq};
    jsStreamInfo_Destroy(info);
    return EBB_OK;
}

/* With `answer`, the last piece is a request. */
static natsStatus send_pieces(struct ebb_bus *bus, const char *subject, struct ebb_text message,
                              natsMsg **answer)
{
    natsStatus status = NATS_OK;
    live_subject(bus, subject);
    for (struct ebb_cutter cutter = cut(bus, message);
         status == NATS_OK && ebb_cutter_next(&cutter, &bus->piece);) {
        int length = (int)bus->piece.length;
        status =
            answer != NULL && cutter.next == cutter.count
                ? natsConnection_Request(answer, bus->connection, bus->subject, bus->piece.bytes,
                                         length, ANSWER_PATIENCE_MS)
                : natsConnection_Publish(bus->connection, bus->subject, bus->piece.bytes, length);
    }
    return status;
}

enum ebb_status ebb_bus_tell(struct ebb_bus *bus, const char *subject, struct ebb_text message,
                             struct ebb_error *error)
{
    return check(send_pieces(bus, subject, message, NULL), "write to NATS", error);
}

enum ebb_status ebb_bus_ask(struct ebb_bus *bus, const char *subject, struct ebb_text question,
                            struct ebb_text *answer, struct ebb_error *error)
{
    natsStatus status = send_pieces(bus, subject, question, emptied(&bus->fetched));
    if (status == NATS_NO_RESPONDERS)
        return ebb_fail(error, EBB_NOT_FOUND, "it is not connected");
    if (status == NATS_TIMEOUT)
        return ebb_fail(error, EBB_BUSY, "it does not answer");
    EBB_TRY(check(status, "write to NATS", error));
    *answer = text_of(bus->fetched);
    return EBB_OK;
}

enum ebb_status ebb_bus_listen(struct ebb_bus *bus, const char *subject, struct ebb_error *error)
{
    if (bus->listener != NULL)
        return EBB_OK;
    return check(
        natsConnection_SubscribeSync(&bus->listener, bus->connection, live_subject(bus, subject)),
        "read from NATS", error);
}

enum ebb_status ebb_bus_hear(struct ebb_bus *bus, int64_t wait, const char **subject,
                             struct ebb_text *message, struct ebb_error *error)
{
    uint64_t tag = 0;
    do {
        natsStatus status = natsSubscription_NextMsg(emptied(&bus->heard), bus->listener, wait);
        if (status == NATS_TIMEOUT)
            return ebb_fail(error, EBB_NOT_FOUND, "nothing has come");
        EBB_TRY(check(status, "read from NATS", error));
    } while (!join(bus, &bus->joiner, bus->heard, &tag, message));
    *subject = strrchr(natsMsg_GetSubject(bus->heard), '.') + 1;
    return EBB_OK;
}

enum ebb_status ebb_bus_answer(struct ebb_bus *bus, struct ebb_text answer, struct ebb_error *error)
{
    const char *asker = natsMsg_GetReply(bus->heard);
    if (asker == NULL)
        return EBB_OK;
    return check(natsConnection_Publish(bus->connection, asker, answer.bytes, (int)answer.length),
                 "write to NATS", error);
}
