#include "wsdl/xml.h"

#include <stdlib.h>
#include <stdsoap2.h>

#include "core/buffer.h"
#include "core/memory.h"

#define SCHEMA_INSTANCE_SUFFIX "/XMLSchema-instance"

enum { KEPT_ATTRIBUTE_NAMES = 16, KEPT_BUFFER_BYTES = 64 * 1024 };

/* What soap_get gives for < </ > " and '. gSOAP's header leaves these out; the tests pin them. */
enum { SOAP_LT = -2, SOAP_TT = -3, SOAP_GT = -4, SOAP_QT = -5, SOAP_AP = -6 };

/* libgsoap wants this symbol. It is empty so that gSOAP gives no attribute a meaning of its own:
 * it would trust a declared array size, and lose multiRef values. */
struct Namespace namespaces[] = {{NULL, NULL, NULL, NULL}};

struct ebb_soap_parser {
    struct soap *soap;
    struct ebb_buffer screened;
    struct ebb_text unread;
    struct ebb_buffer text; /* Of the open elements, outermost first. */
    struct ebb_arena *arena;
    struct ebb_error *error;
};

/* An open element and its ancestors. */
struct scope {
    const struct ebb_xml *element;
    const struct scope *outer;
};

static size_t receive(struct soap *soap, char *bytes, size_t room)
{
    struct ebb_soap_parser *parser = soap->user;
    size_t length = parser->unread.length < room ? parser->unread.length : room;
    memcpy(bytes, parser->unread.bytes, length);
    parser->unread = ebb_text_after(parser->unread, length);
    return length;
}

struct ebb_soap_parser *ebb_soap_parser_new(void)
{
    struct ebb_soap_parser *parser = ebb_alloc(sizeof *parser);
    parser->soap = ebb_must(soap_new1(SOAP_C_UTFSTRING | SOAP_XML_TREE | SOAP_ENC_PLAIN));
    parser->soap->user = parser;
    parser->soap->frecv = receive;
    return parser;
}

void ebb_soap_parser_free(struct ebb_soap_parser **parser)
{
    if (*parser == NULL)
        return;
    soap_free((*parser)->soap);
    ebb_buffer_free(&(*parser)->screened);
    ebb_buffer_free(&(*parser)->text);
    free(*parser);
    *parser = NULL;
}

static enum ebb_status refused(const struct ebb_soap_parser *parser)
{
    soap_set_fault(parser->soap);
    return ebb_fail(parser->error, EBB_INVALID, "unreadable XML at <%s>: %s", parser->soap->tag,
                    *soap_faultstring(parser->soap));
}

static const char *keep(const struct ebb_soap_parser *parser, const char *string)
{
    return ebb_arena_text(parser->arena, ebb_text_of(string)).bytes;
}

static const char *local_name(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon != NULL ? colon + 1 : name;
}

static bool declares(const char *attribute, struct ebb_text prefix)
{
    if (strncmp(attribute, "xmlns", 5) != 0)
        return false;
    if (prefix.length == 0)
        return attribute[5] == '\0';
    return attribute[5] == ':' && ebb_text_is(prefix, attribute + 6);
}

/* NULL if the name's prefix is not declared. gSOAP's own lookup copies the URI every time. */
static const char *namespace_of(const struct scope *scope, const char *name)
{
    const char *colon = strchr(name, ':');
    struct ebb_text prefix = {name, colon != NULL ? (size_t)(colon - name) : 0};
    for (; scope != NULL; scope = scope->outer) {
        for (const struct ebb_xml_attribute *a = scope->element->attributes; a; a = a->next) {
            if (declares(a->name, prefix))
                return a->value;
        }
    }
    return colon == NULL ? "" : NULL;
}

static bool is_nil(const struct scope *scope)
{
    for (const struct ebb_xml_attribute *a = scope->element->attributes; a; a = a->next) {
        const char *name = local_name(a->name);
        if (name == a->name || strcmp(name, "nil") != 0)
            continue;
        const char *uri = namespace_of(scope, a->name);
        struct ebb_text value = ebb_text_trim(ebb_text_of(a->value));
        if (uri != NULL && strstr(uri, SCHEMA_INSTANCE_SUFFIX) != NULL)
            return ebb_text_is(value, "true") || ebb_text_is(value, "1");
    }
    return false;
}

/* gSOAP keeps every attribute name that it has met, and walks them all for each element. It frees
 * them only in canonical mode. */
static void forget_attribute_names(struct soap *soap)
{
    soap->mode |= SOAP_XML_CANONICAL;
    soap_clr_attr(soap);
    soap->mode &= ~SOAP_XML_CANONICAL;
}

static void read_attributes(const struct ebb_soap_parser *parser, struct ebb_xml *element)
{
    size_t names = 0;
    for (const struct soap_attribute *a = parser->soap->attributes; a; a = a->next, names++) {
        if (a->visible == 0)
            continue;
        struct ebb_xml_attribute copy = {keep(parser, a->name), keep(parser, a->value),
                                         element->attributes};
        element->attributes = ebb_arena_copy(parser->arena, &copy, sizeof copy);
    }
    if (names > KEPT_ATTRIBUTE_NAMES)
        forget_attribute_names(parser->soap);
}

/* `c` is one of soap_get's negative results: a delimiter, or a reference with the top bit set.
 * The screen leaves references to ASCII only. */
static char special_character(soap_wchar c)
{
    return (char)(c == SOAP_GT ? '>' : c == SOAP_QT ? '"' : c == SOAP_AP ? '\'' : c & 0x7F);
}

/* Reads up to the next tag, and says whether that opens a child. gSOAP's string reader would take
 * child markup for text, and leave line ends as they came. */
static bool read_text(struct ebb_soap_parser *parser)
{
    for (soap_wchar c, previous = 0;; previous = c) {
        c = soap_get(parser->soap);
        if (c == SOAP_LT || c == SOAP_TT || c == EOF) {
            soap_unget(parser->soap, c);
            return c == SOAP_LT;
        }
        if (c < 0)
            ebb_buffer_add_char(&parser->text, special_character(c));
        else if (c != '\n' || previous != '\r')
            ebb_buffer_add_char(&parser->text, (char)(c == '\r' ? '\n' : c));
    }
}

static enum ebb_status read_element(struct ebb_soap_parser *parser, const struct scope *outer,
                                    struct ebb_xml **made);

static enum ebb_status read_content(struct ebb_soap_parser *parser, const struct scope *scope,
                                    struct ebb_xml *element)
{
    size_t start = parser->text.length;
    for (struct ebb_xml **last = &element->children; read_text(parser); last = &(*last)->next)
        EBB_TRY(read_element(parser, scope, last));
    struct ebb_text text = ebb_text_after(ebb_buffer_text(&parser->text), start);
    element->text = ebb_arena_text(parser->arena, element->children ? ebb_text_trim(text) : text);
    ebb_buffer_truncate(&parser->text, start);
    return soap_element_end_in(parser->soap, NULL) == SOAP_OK ? EBB_OK : refused(parser);
}

/* The screen has bounded the depth of this recursion. */
static enum ebb_status read_element(struct ebb_soap_parser *parser, const struct scope *outer,
                                    struct ebb_xml **made)
{
    struct soap *soap = parser->soap;
    struct ebb_xml *element = *made = ebb_arena_alloc(parser->arena, sizeof *element);
    struct scope scope = {element, outer};
    if (soap_element_begin_in(soap, NULL, 1, NULL) != SOAP_OK)
        return refused(parser);
    read_attributes(parser, element);
    element->name = keep(parser, local_name(soap->tag));
    element->namespace_uri = namespace_of(&scope, soap->tag);
    element->nil = is_nil(&scope);
    element->text = EBB_TEXT("");
    if (element->namespace_uri == NULL)
        return ebb_fail(parser->error, EBB_INVALID, "the prefix of <%s> is not declared",
                        soap->tag);
    return soap->body ? read_content(parser, &scope, element) : EBB_OK;
}

static enum ebb_status read_screened(struct ebb_soap_parser *parser, struct ebb_xml **root)
{
    struct soap *soap = parser->soap;
    parser->unread = ebb_buffer_text(&parser->screened);
    soap->bufidx = soap->buflen = 0;
    enum ebb_status status =
        soap_begin_recv(soap) == SOAP_OK ? read_element(parser, NULL, root) : refused(parser);
    soap_end(soap);
    return status;
}

/* One large request must not leave the parser large. */
static void empty(struct ebb_buffer *buffer)
{
    if (buffer->capacity > KEPT_BUFFER_BYTES)
        ebb_buffer_free(buffer);
    ebb_buffer_truncate(buffer, 0);
}

enum ebb_status ebb_xml_parse(struct ebb_soap_parser *parser, struct ebb_text document,
                              enum ebb_xml_doctype doctype, struct ebb_arena *arena,
                              struct ebb_xml **root, struct ebb_error *error)
{
    parser->arena = arena;
    parser->error = error;
    enum ebb_status status = ebb_xml_screen(document, doctype, &parser->screened, error);
    if (status == EBB_OK)
        status = read_screened(parser, root);
    empty(&parser->screened);
    empty(&parser->text);
    return status;
}

enum ebb_status ebb_xml_parse_embedded(struct ebb_text document, struct ebb_arena *arena,
                                       struct ebb_xml **root, struct ebb_error *error)
{
    struct ebb_soap_parser *parser = ebb_soap_parser_new();
    enum ebb_status status =
        ebb_xml_parse(parser, document, EBB_DOCTYPE_IGNORED, arena, root, error);
    ebb_soap_parser_free(&parser);
    return status;
}
