#include "node/actions/service.h"

#include <curl/curl.h>
#include <strings.h>

#include "core/binary.h"
#include "core/memory.h"
#include "fusion/language/lexer.h"
#include "netmgr/directory.h"
#include "node/tunnel/headers.h"

enum {
    LONGEST_NAME = 64,
    SHORTEST_SECRET = 4, /* Hiding less would garble replies, and protect nothing. */
};

const struct ebb_config_key ebb_service_keys[] = {
    {"url"},           {"hid"},         {"protocol"},   {"namespace"},
    {"soap-action"},   {"qualified"},   {"username"},   {"password"},
    {"password-file"}, {"token"},       {"token-file"}, {"headers", true},
    {"timeout"},       {"concurrency"}, {"max-queue"},  {NULL}};

static void add_text(struct ebb_strings *list, struct ebb_text text, struct ebb_arena *arena)
{
    list->all = ebb_list_grown(arena, list->all, list->count, sizeof(char *));
    list->all[list->count++] = ebb_arena_text(arena, text).bytes;
}

static void add_secret(struct ebb_strings *list, struct ebb_text text, struct ebb_arena *arena)
{
    if (text.length >= SHORTEST_SECRET)
        add_text(list, text, arena);
}

/* Empty if the URL has none. */
static struct ebb_text url_part(CURLU *url, CURLUPart part, unsigned flags, struct ebb_arena *arena)
{
    char *text = NULL;
    struct ebb_text kept = curl_url_get(url, part, &text, flags) == CURLUE_OK
                               ? ebb_arena_text(arena, ebb_text_of(text))
                               : EBB_TEXT("");
    curl_free(text);
    return kept;
}

static void suspect_query(struct ebb_service *service, const char *query, struct ebb_arena *arena)
{
    while (*query != '\0') {
        size_t length = strcspn(query, "&"), key = strcspn(query, "=&");
        struct ebb_text pair = {query, length};
        add_secret(&service->suspects, ebb_text_after(pair, key < length ? key + 1 : 0), arena);
        query += length + (query[length] == '&' ? 1 : 0);
    }
}

static enum ebb_status add_header(struct ebb_service *service, struct ebb_text name,
                                  struct ebb_text value, struct ebb_arena *arena,
                                  struct ebb_error *error)
{
    if (!ebb_header_name_is_valid(name))
        return ebb_fail(error, EBB_INVALID, "write a header as \"Name: value\"");
    struct ebb_buffer packed = {0};
    ebb_headers_add(&packed, name, value);
    enum ebb_status status = ebb_headers_check(ebb_buffer_text(&packed), error);
    ebb_buffer_free(&packed);
    add_text(&service->headers, name, arena);
    add_text(&service->headers, value, arena);
    add_secret(&service->suspects, value, arena);
    return status;
}

static enum ebb_status authorize(struct ebb_service *service, const char *scheme,
                                 const char *credentials, struct ebb_arena *arena,
                                 struct ebb_error *error)
{
    struct ebb_buffer value = {0};
    ebb_buffer_printf(&value, "%s %s", scheme, credentials);
    add_secret(&service->secrets, ebb_text_of(credentials), arena);
    enum ebb_status status =
        add_header(service, EBB_TEXT("Authorization"), ebb_buffer_text(&value), arena, error);
    ebb_buffer_free(&value);
    return status;
}

static enum ebb_status log_in(struct ebb_service *service, const char *user, const char *password,
                              struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_buffer pair = {0}, encoded = {0};
    ebb_buffer_printf(&pair, "%s:%s", user, password);
    ebb_add_base64(&encoded, ebb_buffer_text(&pair));
    ebb_buffer_free(&pair);
    add_secret(&service->secrets, ebb_text_of(password[0] != '\0' ? password : user), arena);
    return authorize(service, "Basic", ebb_arena_take(arena, &encoded).bytes, arena, error);
}

static enum ebb_status take_url_apart(struct ebb_service *service, CURLU *url,
                                      struct ebb_arena *arena, struct ebb_error *error)
{
    const char *user = url_part(url, CURLUPART_USER, CURLU_URLDECODE, arena).bytes;
    const char *password = url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE, arena).bytes;
    /* libcurl decodes no part that has a control character. */
    if ((user[0] == '\0' && url_part(url, CURLUPART_USER, 0, arena).length > 0) ||
        (password[0] == '\0' && url_part(url, CURLUPART_PASSWORD, 0, arena).length > 0))
        return ebb_fail(error, EBB_INVALID,
                        "the URL's user or password has a control character, such as %%0A");
    add_secret(&service->suspects, url_part(url, CURLUPART_PATH, 0, arena), arena);
    suspect_query(service, url_part(url, CURLUPART_QUERY, 0, arena).bytes, arena);
    suspect_query(service, url_part(url, CURLUPART_QUERY, CURLU_URLDECODE, arena).bytes, arena);
    if (curl_url_set(url, CURLUPART_USER, NULL, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_PASSWORD, NULL, 0) != CURLUE_OK)
        return ebb_fail(error, EBB_INVALID, "the URL's user and password cannot be read");
    service->url = url_part(url, CURLUPART_URL, 0, arena).bytes;
    return user[0] != '\0' || password[0] != '\0' ? log_in(service, user, password, arena, error)
                                                  : EBB_OK;
}

/* No message quotes the URL. */
static enum ebb_status read_url(const struct ebb_given *given, struct ebb_error *error)
{
    if (strncasecmp(given->text, "http://", strlen("http://")) != 0 &&
        strncasecmp(given->text, "https://", strlen("https://")) != 0)
        return ebb_fail(error, EBB_INVALID, "a service's URL starts with http:// or https://");
    if (strchr(given->text, '#') != NULL)
        return ebb_fail(error, EBB_INVALID, "write a # in the URL as %%23");
    CURLU *url = ebb_must(curl_url());
    CURLUcode code = curl_url_set(url, CURLUPART_URL, given->text, 0);
    enum ebb_status status =
        code == CURLUE_OK
            ? take_url_apart(given->field, url, given->arena, error)
            : ebb_fail(error, EBB_INVALID, "the URL cannot be read: %s", curl_url_strerror(code));
    curl_url_cleanup(url);
    return status;
}

static enum ebb_status read_description(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_service *service = given->field;
    if (given->text[0] == '\0' || strlen(given->text) > EBB_MAX_DESCRIPTION_BYTES)
        return ebb_fail(error, EBB_INVALID, "a HID's description has 1 to %d bytes",
                        EBB_MAX_DESCRIPTION_BYTES);
    service->hid_description = given->text;
    service->is_soap = true; /* As Hydra's devices are. */
    return ebb_text_check(ebb_text_of(given->text), error);
}

static enum ebb_status read_protocol(const struct ebb_given *given, struct ebb_error *error)
{
    *(bool *)given->field = strcasecmp(given->text, "soap") == 0;
    if (!*(bool *)given->field && strcasecmp(given->text, "json") != 0)
        return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not json or soap", given->text);
    return EBB_OK;
}

/* It goes into XML, and between the quotes of a header. */
static enum ebb_status read_uri(const struct ebb_given *given, struct ebb_error *error)
{
    if (strpbrk(given->text, "\"\r\n\t\x7F") != NULL)
        return ebb_fail(error, EBB_INVALID, "write it on one line, and with no quotes inside");
    *(const char **)given->field = given->text;
    return ebb_text_check(ebb_text_of(given->text), error);
}

static enum ebb_status read_header(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_text line = ebb_text_of(given->text), name = {line.bytes, strcspn(line.bytes, ":")};
    if (name.length == line.length)
        return ebb_fail(error, EBB_INVALID, "write a header as \"Name: value\"");
    return add_header(given->field, name, ebb_text_trim(ebb_text_after(line, name.length + 1)),
                      given->arena, error);
}

static enum ebb_status read_count(const struct ebb_given *given, struct ebb_error *error)
{
    int64_t *count = given->field;
    if (!ebb_text_to_integer(ebb_text_of(given->text), count) || *count < 1)
        return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not a whole number above 0", given->text);
    return EBB_OK;
}

static enum ebb_status read_concurrency(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(read_count(given, error));
    if (*(int64_t *)given->field > EBB_MAX_CONCURRENCY)
        return ebb_fail(error, EBB_INVALID, "the limit is %d", EBB_MAX_CONCURRENCY);
    return EBB_OK;
}

static enum ebb_status read_access(const struct ebb_given *section, struct ebb_service *service,
                                   struct ebb_error *error)
{
    const char *user = NULL, *password = NULL, *token = NULL;
    EBB_TRY(ebb_read_key(section, "username", ebb_read_text, &user, error));
    EBB_TRY(ebb_read_key(section, "password", ebb_read_string, &password, error));
    EBB_TRY(ebb_read_key(section, "password-file", ebb_read_secret, &password, error));
    EBB_TRY(ebb_read_key(section, "token", ebb_read_text, &token, error));
    EBB_TRY(ebb_read_key(section, "token-file", ebb_read_secret, &token, error));
    if (password != NULL && user == NULL)
        return ebb_fail(error, EBB_INVALID, "a password needs a username");
    if (user != NULL)
        EBB_TRY(log_in(service, user, password != NULL ? password : "", section->arena, error));
    if (token != NULL)
        EBB_TRY(authorize(service, "Bearer", token, section->arena, error));
    EBB_TRY(ebb_read_key(section, "headers", read_header, service, error));
    size_t ways = 0;
    for (size_t i = 0; i < service->headers.count; i += 2)
        ways += strcasecmp(service->headers.all[i], "Authorization") == 0 ? 1 : 0;
    if (ways > 0 && service->hid_description != NULL)
        return ebb_fail(error, EBB_INVALID, "the tunnel passes no credentials on; use a url");
    if (ways > 1)
        return ebb_fail(error, EBB_INVALID, "give a username or a token, in one place");
    return EBB_OK;
}

static enum ebb_status read_section(const struct ebb_given *section, struct ebb_service *service,
                                    struct ebb_error *error)
{
    EBB_TRY(ebb_read_key(section, "url", read_url, service, error));
    EBB_TRY(ebb_read_key(section, "hid", read_description, service, error));
    if ((service->url == NULL) == (service->hid_description == NULL))
        return ebb_fail(error, EBB_INVALID, "it needs either a url, or a hid with a description");
    EBB_TRY(ebb_read_key(section, "namespace", read_uri, &service->soap_namespace, error));
    EBB_TRY(ebb_read_key(section, "soap-action", read_uri, &service->soap_action, error));
    bool has_soap_keys = service->soap_namespace != NULL || service->soap_action != NULL;
    service->is_soap |= has_soap_keys;
    EBB_TRY(ebb_read_key(section, "protocol", read_protocol, &service->is_soap, error));
    if (has_soap_keys && !service->is_soap)
        return ebb_fail(error, EBB_INVALID, "namespace and soap-action need protocol = soap");
    EBB_TRY(ebb_read_key(section, "qualified", ebb_read_switch, &service->qualified, error));
    EBB_TRY(ebb_read_key(section, "timeout", ebb_read_wait, &service->timeout, error));
    EBB_TRY(ebb_read_key(section, "concurrency", read_concurrency, &service->concurrency, error));
    EBB_TRY(ebb_read_key(section, "max-queue", read_count, &service->max_queue, error));
    return read_access(section, service, error);
}

static bool take_prefix(struct ebb_text *text, const char *prefix)
{
    bool has_it = ebb_text_starts_with(*text, prefix);
    *text = ebb_text_after(*text, has_it ? strlen(prefix) : 0);
    return has_it;
}

/* [json+|soap+](URL|hid:DESCRIPTION)[#NAMESPACE] */
static enum ebb_status read_short_form(const struct ebb_given *given, struct ebb_text target,
                                       struct ebb_service *service, struct ebb_error *error)
{
    bool json = take_prefix(&target, "json+"), soap = !json && take_prefix(&target, "soap+");
    bool by_hid = take_prefix(&target, "hid:");
    soap = soap || (by_hid && !json);
    struct ebb_given piece = *given;
    const char *hash = soap ? strchr(target.bytes, '#') : NULL;
    if (hash != NULL) {
        target.length = (size_t)(hash - target.bytes);
        piece.field = &service->soap_namespace;
        piece.text = hash + 1;
        EBB_TRY(read_uri(&piece, error));
    }
    piece.field = service;
    piece.text = ebb_arena_text(given->arena, target).bytes;
    EBB_TRY(by_hid ? read_description(&piece, error) : read_url(&piece, error));
    service->is_soap = soap;
    return EBB_OK;
}

static enum ebb_status check_name(const struct ebb_services *services, struct ebb_text name,
                                  struct ebb_error *error)
{
    if (name.length > LONGEST_NAME || ebb_token_at(name, 0).kind != EBB_TOKEN_WORD ||
        ebb_statement_name_length(name) != name.length)
        return ebb_fail(error, EBB_INVALID,
                        "a service's name starts with a letter, and is up to %d letters, digits, "
                        "'-' and '_', as in erp=http://HOST/PATH",
                        LONGEST_NAME);
    if (ebb_service_named(services, name) != NULL)
        return ebb_fail(error, EBB_INVALID, "two services are named %.*s", EBB_QUOTE(name));
    if (services->count == EBB_MAX_SERVICES)
        return ebb_fail(error, EBB_TOO_LARGE, "the limit is %d services", EBB_MAX_SERVICES);
    return EBB_OK;
}

static void keep(struct ebb_services *services, const struct ebb_service *service,
                 struct ebb_arena *arena)
{
    struct ebb_buffer names = {0};
    services->all = ebb_list_grown(arena, services->all, services->count, sizeof *service);
    services->all[services->count++] = *service;
    ebb_buffer_add_text(&names, services->names);
    ebb_buffer_printf(&names, "%s%s", names.length > 0 ? "\n" : "", service->name);
    services->names = ebb_arena_take(arena, &names);
}

enum ebb_status ebb_add_service(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_text text = ebb_text_of(given->text), name = text;
    if (given->section == NULL)
        name.length = strcspn(text.bytes, "=");
    if (given->section == NULL && name.length == text.length)
        return ebb_fail(error, EBB_INVALID, "give a name and a URL, such as erp=http://HOST/PATH");
    EBB_TRY(check_name(given->field, name, error));
    struct ebb_service service = {.name = ebb_arena_text(given->arena, name).bytes,
                                  .qualified = true,
                                  .timeout = EBB_USUAL_CALL_TIMEOUT,
                                  .concurrency = 1,
                                  .max_queue = EBB_USUAL_CALL_QUEUE};
    if (given->section != NULL)
        EBB_TRY(read_section(given, &service, error));
    else if (read_short_form(given, ebb_text_after(text, name.length + 1), &service, error) !=
             EBB_OK)
        return ebb_wrap(error, "%s", service.name);
    if (service.soap_namespace == NULL || service.soap_namespace[0] == '\0')
        service.soap_namespace =
            "http://tempuri.org/"; /* What .NET gives a service that names none. */
    keep(given->field, &service, given->arena);
    return EBB_OK;
}

static struct ebb_strings copy_list(struct ebb_strings list, struct ebb_arena *arena)
{
    list.all = ebb_arena_copy(arena, list.all, list.count * sizeof(char *));
    for (size_t i = 0; i < list.count; i++)
        list.all[i] = ebb_arena_text(arena, ebb_text_of(list.all[i])).bytes;
    return list;
}

struct ebb_service ebb_service_copy(const struct ebb_service *service, struct ebb_arena *arena)
{
    struct ebb_service copy = *service;
    const char **texts[] = {&copy.name, &copy.url, &copy.hid_description, &copy.soap_namespace,
                            &copy.soap_action};
    for (size_t i = 0; i < EBB_COUNT(texts); i++) {
        if (*texts[i] != NULL)
            *texts[i] = ebb_arena_text(arena, ebb_text_of(*texts[i])).bytes;
    }
    copy.headers = copy_list(copy.headers, arena);
    copy.secrets = copy_list(copy.secrets, arena);
    copy.suspects = copy_list(copy.suspects, arena);
    return copy;
}
