#include "node/http/tls.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "core/memory.h"

struct ebb_tls {
    SSL_CTX *context;
};

static enum ebb_status unusable(const char *setting, const char *path, const char *wanted,
                                struct ebb_error *error)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return ebb_fail(error, EBB_INVALID, "%s: %s must be %s (%s)", setting, path, wanted,
                    reason != NULL ? reason : "it cannot be read");
}

static enum ebb_status load(SSL_CTX *context, const struct ebb_policy_settings *settings,
                            struct ebb_error *error)
{
    static char no_passphrase[] = ""; /* Or OpenSSL would ask the terminal for one. */
    SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); /* Tickets cost no memory. */
    if (SSL_CTX_use_certificate_chain_file(context, settings->tls_cert) != 1)
        return unusable("tls-cert", settings->tls_cert, "a certificate in PEM form", error);
    if (SSL_CTX_use_PrivateKey_file(context, settings->tls_key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return unusable("tls-key", settings->tls_key,
                        "the certificate's key, in PEM form and with no passphrase", error);
    return EBB_OK;
}

enum ebb_status ebb_tls_open(const struct ebb_policy_settings *settings, struct ebb_tls **tls,
                             struct ebb_error *error)
{
    *tls = NULL;
    if ((settings->tls_cert == NULL) != (settings->tls_key == NULL))
        return ebb_fail(error, EBB_INVALID, "tls-cert and tls-key go together");
    if (settings->tls_cert == NULL)
        return EBB_OK;
    *tls = ebb_alloc(sizeof **tls);
    (*tls)->context = ebb_must(SSL_CTX_new(TLS_server_method()));
    enum ebb_status status = load((*tls)->context, settings, error);
    if (status != EBB_OK)
        ebb_tls_free(tls);
    return status;
}

void ebb_tls_free(struct ebb_tls **tls)
{
    if (*tls != NULL)
        SSL_CTX_free((*tls)->context);
    free(*tls);
    *tls = NULL;
}

struct bufferevent *ebb_tls_accept(const struct ebb_tls *tls, struct event_base *base)
{
    struct bufferevent *connection =
        ebb_must(bufferevent_openssl_socket_new(base, -1, ebb_must(SSL_new(tls->context)),
                                                BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_openssl_set_allow_dirty_shutdown(connection, 1);
    return connection;
}
