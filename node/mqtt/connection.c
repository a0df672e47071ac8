#include "node/mqtt/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "eventmgr/outbound.h"

enum { KEEPALIVE_SECONDS = 30, QOS = 1, NO_ANSWER = -1, LEAST_REFUSAL = 0x80, STEP_MS = 100 };
enum { HANG_UP_PATIENCE_MS = 1000 };

struct ebb_mqtt_connection {
    struct ebb_mqtt_client client;
    struct mosquitto *library;
    int answer; /* To the connect. */
    bool session_present;
    bool made_progress;
    char last_log[200];
};

enum ebb_status ebb_mqtt_prepare(struct ebb_error *error)
{
    return mosquitto_lib_init() == MOSQ_ERR_SUCCESS
               ? EBB_OK
               : ebb_fail(error, EBB_IO, "cannot start libmosquitto");
}

static void on_connect(struct mosquitto *library, void *context, int answer, int flags)
{
    (void)library;
    struct ebb_mqtt_connection *connection = context;
    connection->answer = answer;
    connection->session_present = (flags & 1) != 0;
}

static void on_message(struct mosquitto *library, void *context,
                       const struct mosquitto_message *message)
{
    (void)library;
    struct ebb_mqtt_connection *connection = context;
    struct ebb_text payload = {message->payload != NULL ? message->payload : "",
                               (size_t)message->payloadlen};
    connection->made_progress = true;
    if (connection->client.on_message != NULL)
        connection->client.on_message(connection->client.context, ebb_text_of(message->topic),
                                      payload, message->retain);
}

static void answer(struct ebb_mqtt_connection *connection, int request, int code)
{
    connection->made_progress = true;
    connection->client.on_answer(connection->client.context, request,
                                 code >= LEAST_REFUSAL ? mosquitto_reason_string(code) : NULL);
}

static void on_subscribe(struct mosquitto *library, void *connection, int request, int count,
                         const int *granted)
{
    (void)library;
    if (count > 0 && granted[0] < QOS)
        ebb_report(
            EBB_WARNING,
            "%s grants only QoS 0, and so keeps nothing for this node while it is away or full",
            ((struct ebb_mqtt_connection *)connection)->client.broker->name);
    answer(connection, request, count > 0 ? granted[0] : LEAST_REFUSAL);
}

static void on_unsubscribe(struct mosquitto *library, void *connection, int request)
{
    (void)library;
    answer(connection, request, 0);
}

static void on_publish(struct mosquitto *library, void *connection, int request, int code,
                       const mosquitto_property *properties)
{
    (void)library, (void)properties;
    answer(connection, request, code);
}

/* Only the library's log says what is wrong with a certificate. */
static void on_log(struct mosquitto *library, void *context, int level, const char *text)
{
    (void)library;
    struct ebb_mqtt_connection *connection = context;
    if (level == MOSQ_LOG_ERR && connection->last_log[0] == '\0')
        snprintf(connection->last_log, sizeof connection->last_log, "%s", text);
}

static enum ebb_status check(const struct ebb_mqtt_connection *connection, int code,
                             struct ebb_error *error)
{
    if (code == MOSQ_ERR_SUCCESS)
        return EBB_OK;
    const char *cause = code == MOSQ_ERR_ERRNO ? strerror(errno) : mosquitto_strerror(code);
    return ebb_fail(error, EBB_IO, "%s",
                    connection->last_log[0] != '\0' ? connection->last_log : cause);
}

static enum ebb_status check_host(const struct ebb_broker *broker, struct ebb_error *error)
{
    const char *host = broker->url.host;
    char port[16];
    snprintf(port, sizeof port, "%d", broker->url.port);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    int code = getaddrinfo(host, port, &wanted, &found);
    if (code != 0)
        return ebb_fail(error, EBB_IO, "%s: %s", host, gai_strerror(code));
    bool allowed = true;
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next)
        allowed = allowed && ebb_outbound_check(broker->outbound, each->ai_addr, error) == EBB_OK;
    freeaddrinfo(found);
    return allowed ? EBB_OK : ebb_wrap(error, "%s", host);
}

static int configure(struct mosquitto *library, const struct ebb_broker *broker, int version)
{
    int code = mosquitto_threaded_set(library, true); /* Which is what keeps it from writing. */
    code = code ? code : mosquitto_int_option(library, MOSQ_OPT_PROTOCOL_VERSION, version);
    code = code ? code : mosquitto_int_option(library, MOSQ_OPT_RECEIVE_MAXIMUM, EBB_MQTT_WINDOW);
    code = code ? code : mosquitto_int_option(library, MOSQ_OPT_TCP_NODELAY, 1);
    code = code ? code : mosquitto_username_pw_set(library, broker->url.user, broker->url.password);
    if (code != MOSQ_ERR_SUCCESS || !broker->url.tls)
        return code;
    if (broker->ca_file == NULL)
        code = mosquitto_int_option(library, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (code != MOSQ_ERR_SUCCESS || (broker->ca_file == NULL && broker->cert_file == NULL))
        return code;
    return mosquitto_tls_set(library, broker->ca_file,
                             broker->ca_file == NULL ? X509_get_default_cert_dir() : NULL,
                             broker->cert_file, broker->key_file, NULL);
}

static enum ebb_status open_connection(struct ebb_mqtt_connection *connection, int version,
                                       struct ebb_error *error)
{
    const struct ebb_mqtt_client *client = &connection->client;
    const struct ebb_broker_url *url = &client->broker->url;
    mosquitto_property *properties = NULL;
    struct mosquitto *library = connection->library =
        mosquitto_new(client->session, client->session == NULL, connection);
    if (library == NULL)
        return ebb_fail(error, EBB_IO, "cannot make an MQTT client: %s", strerror(errno));
    mosquitto_connect_with_flags_callback_set(library, on_connect);
    mosquitto_message_callback_set(library, on_message);
    mosquitto_subscribe_callback_set(library, on_subscribe);
    mosquitto_unsubscribe_callback_set(library, on_unsubscribe);
    mosquitto_publish_v5_callback_set(library, on_publish);
    if (url->tls)
        mosquitto_log_callback_set(library, on_log);
    int code = configure(library, client->broker, version);
    if (code == MOSQ_ERR_SUCCESS && client->session != NULL && version == MQTT_PROTOCOL_V5)
        code = mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                            UINT32_MAX);
    if (code == MOSQ_ERR_SUCCESS)
        code = mosquitto_connect_bind_v5(library, url->host, url->port, KEEPALIVE_SECONDS, NULL,
                                         properties);
    enum ebb_status status = check(connection, code, error);
    mosquitto_property_free_all(&properties);
    return status;
}

/* EBB_CONFLICT if another version of the protocol might fare better. */
static enum ebb_status await_answer(struct ebb_mqtt_connection *connection, int version,
                                    struct ebb_error *error)
{
    int64_t deadline = ebb_monotonic_time() + connection->client.timeout;
    enum ebb_status status = EBB_OK;
    bool idle;
    while (status == EBB_OK && connection->answer == NO_ANSWER) {
        if (ebb_monotonic_time() > deadline)
            return ebb_fail(error, EBB_IO, "it did not answer the request to connect");
        status = ebb_mqtt_write(connection, error);
        if (status == EBB_OK)
            status = ebb_mqtt_read_packet(connection, STEP_MS, &idle, error);
    }
    if (connection->answer == 0)
        return status;
    if (connection->answer == NO_ANSWER)
        return status == EBB_IO && connection->last_log[0] == '\0' ? EBB_CONFLICT : status;
    ebb_error_set(error, EBB_IO, "it refused the connection: %s",
                  version == MQTT_PROTOCOL_V5 ? mosquitto_reason_string(connection->answer)
                                              : mosquitto_connack_string(connection->answer));
    return connection->answer == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION ? EBB_CONFLICT : EBB_IO;
}

enum ebb_status ebb_mqtt_connect(const struct ebb_mqtt_client *client,
                                 struct ebb_mqtt_connection **connection, bool *session_present,
                                 struct ebb_error *error)
{
    static const int versions[] = {MQTT_PROTOCOL_V5, MQTT_PROTOCOL_V311};
    enum ebb_status status = EBB_CONFLICT;
    *connection = NULL;
    EBB_TRY(check_host(client->broker, error));
    for (size_t i = 0; i < EBB_COUNT(versions) && status == EBB_CONFLICT; i++) {
        ebb_mqtt_close(connection, false);
        *connection = ebb_alloc(sizeof **connection);
        **connection = (struct ebb_mqtt_connection){*client, .answer = NO_ANSWER};
        EBB_TRY(open_connection(*connection, versions[i], error));
        status = await_answer(*connection, versions[i], error);
        *session_present = (*connection)->session_present;
    }
    return status == EBB_OK ? EBB_OK : error->status;
}

/* Closing a socket with unread data resets it, and the broker then discards the acknowledgements
 * that it has yet to read. So it is left to hang up first. What comes meanwhile is sent again. */
static void await_hang_up(int socket)
{
    char unwanted[16 * 1024];
    int64_t deadline = ebb_monotonic_time() + HANG_UP_PATIENCE_MS;
    if (shutdown(socket, SHUT_WR) != 0)
        return;
    for (int64_t left; (left = deadline - ebb_monotonic_time()) > 0;) {
        if (poll(&(struct pollfd){socket, POLLIN}, 1, (int)left) <= 0 ||
            recv(socket, unwanted, sizeof unwanted, MSG_DONTWAIT) <= 0)
            return;
    }
}

void ebb_mqtt_close(struct ebb_mqtt_connection **connection, bool polite)
{
    if (*connection == NULL)
        return;
    struct mosquitto *library = (*connection)->library;
    /* A copy, since the library closes its own as soon as it has written the goodbye. */
    int socket = (*connection)->client.session != NULL && (*connection)->answer == 0
                     ? fcntl(mosquitto_socket(library), F_DUPFD_CLOEXEC, 0)
                     : -1;
    if (polite && mosquitto_disconnect(library) == MOSQ_ERR_SUCCESS)
        mosquitto_loop_write(library, 1); /* Failing that, the broker sends some again. */
    if (socket >= 0) {
        await_hang_up(socket);
        close(socket);
    }
    mosquitto_destroy(library);
    free(*connection);
    *connection = NULL;
}

/* The library reads a packet at a time and cannot say whether there was one. So while packets keep
 * coming it is simply asked again, and the socket only when they stop. */
enum ebb_status ebb_mqtt_read_packet(struct ebb_mqtt_connection *connection, int64_t wait,
                                     bool *idle, struct ebb_error *error)
{
    struct mosquitto *library = connection->library;
    SSL *tls = mosquitto_ssl_get(library);
    *idle = false;
    if (!connection->made_progress && (tls == NULL || SSL_pending(tls) == 0)) {
        bool writes = wait > 0 && mosquitto_want_write(library);
        struct pollfd watched[] = {
            {mosquitto_socket(library), (short)(POLLIN | (writes ? POLLOUT : 0))},
            {connection->client.stop, POLLIN}};
        if (poll(watched, EBB_COUNT(watched), (int)wait) < 0 && errno != EINTR)
            return ebb_fail(error, EBB_IO, "%s", strerror(errno));
        if (watched[1].revents != 0 && wait > 0)
            return ebb_fail(error, EBB_BUSY, "the node is stopping");
        *idle = (watched[0].revents & ~POLLOUT) == 0;
    }
    connection->made_progress = false;
    return *idle ? EBB_OK : check(connection, mosquitto_loop_read(library, 1), error);
}

/* The library writes each acknowledgement alone. If this fails they only travel so. */
static void cork(const struct ebb_mqtt_connection *connection, int is_on)
{
    setsockopt(mosquitto_socket(connection->library), IPPROTO_TCP, TCP_CORK, &is_on, sizeof is_on);
}

enum ebb_status ebb_mqtt_keep_alive(struct ebb_mqtt_connection *connection, struct ebb_error *error)
{
    return check(connection, mosquitto_loop_misc(connection->library), error);
}

enum ebb_status ebb_mqtt_write(struct ebb_mqtt_connection *connection, struct ebb_error *error)
{
    if (!mosquitto_want_write(connection->library))
        return EBB_OK;
    cork(connection, true);
    EBB_TRY(check(connection, mosquitto_loop_write(connection->library, 1), error));
    cork(connection, false);
    return EBB_OK;
}

enum ebb_status ebb_mqtt_subscribe(struct ebb_mqtt_connection *connection, const char *filter,
                                   bool wanted, int *request, struct ebb_error *error)
{
    return check(connection,
                 wanted ? mosquitto_subscribe(connection->library, request, filter, QOS)
                        : mosquitto_unsubscribe(connection->library, request, filter),
                 error);
}

enum ebb_status ebb_mqtt_publish(struct ebb_mqtt_connection *connection, const char *topic,
                                 struct ebb_text payload, int *request, struct ebb_error *error)
{
    int code = mosquitto_publish(connection->library, request, topic, (int)payload.length,
                                 payload.bytes, QOS, false);
    if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_MALFORMED_UTF8 ||
        code == MOSQ_ERR_INVAL)
        return ebb_fail(error, EBB_INVALID, "MQTT cannot carry the event: %s",
                        mosquitto_strerror(code));
    return check(connection, code, error);
}

enum ebb_status ebb_mqtt_check(const struct ebb_broker *broker, struct ebb_error *error)
{
    if (broker->ca_file == NULL && broker->cert_file == NULL)
        return EBB_OK;
    SSL_CTX *tls = ebb_must(SSL_CTX_new(TLS_client_method()));
    char no_password[] = "";
    SSL_CTX_set_default_passwd_cb_userdata(tls, no_password); /* Or OpenSSL asks the terminal. */
    enum ebb_status status = EBB_OK;
    if (broker->ca_file != NULL && SSL_CTX_load_verify_locations(tls, broker->ca_file, NULL) != 1)
        status =
            ebb_fail(error, EBB_INVALID, "ca-file: %s holds no PEM certificate", broker->ca_file);
    else if (broker->cert_file != NULL &&
             SSL_CTX_use_certificate_chain_file(tls, broker->cert_file) != 1)
        status = ebb_fail(error, EBB_INVALID, "cert-file: %s holds no PEM certificate",
                          broker->cert_file);
    else if (broker->cert_file != NULL &&
             (SSL_CTX_use_PrivateKey_file(tls, broker->key_file, SSL_FILETYPE_PEM) != 1 ||
              SSL_CTX_check_private_key(tls) != 1))
        status = ebb_fail(error, EBB_INVALID, "key-file: %s is not the unencrypted PEM key of %s",
                          broker->key_file, broker->cert_file);
    SSL_CTX_free(tls);
    return status;
}
