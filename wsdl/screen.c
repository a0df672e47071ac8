#include "wsdl/screen.h"

#include <stdlib.h>

#include "core/limits.h"

enum { LONGEST_REFERENCE = 16 };

struct open_element {
    struct ebb_text name;
    size_t attributes_before;
};

struct screen {
    const char *at;
    const char *end;
    struct ebb_buffer *root;
    const char *uncopied; /* Where the text starts that is not in `root` yet. */
    struct open_element open[EBB_MAX_NESTING];
    size_t depth;
    struct ebb_text attributes[EBB_XML_MAX_ATTRIBUTES]; /* The names on the open elements. */
    size_t attribute_count;
    size_t items;
    struct ebb_error *error;
};

static struct ebb_text rest(const struct screen *screen)
{
    return (struct ebb_text){screen->at, (size_t)(screen->end - screen->at)};
}

static bool sees(const struct screen *screen, char c)
{
    return screen->at < screen->end && *screen->at == c;
}

static inline bool take(struct screen *screen, const char *literal)
{
    size_t length = strlen(literal);
    if (rest(screen).length < length || memcmp(screen->at, literal, length) != 0)
        return false;
    screen->at += length;
    return true;
}

static bool take_space(struct screen *screen)
{
    const char *start = screen->at;
    while (sees(screen, ' ') || sees(screen, '\n') || sees(screen, '\t') || sees(screen, '\r'))
        screen->at++;
    return screen->at > start;
}

static enum ebb_status expected(const struct screen *screen, const char *what)
{
    if (screen->at == screen->end)
        return ebb_fail(screen->error, EBB_INVALID, "the XML is cut short; expected %s", what);
    return ebb_fail(screen->error, EBB_INVALID, "expected %s, not \"%.*s\"", what,
                    EBB_QUOTE(rest(screen)));
}

static enum ebb_status skip_past(struct screen *screen, const char *closer)
{
    const char *found = memmem(screen->at, rest(screen).length, closer, strlen(closer));
    screen->at = found != NULL ? found : screen->end;
    return take(screen, closer) ? EBB_OK : expected(screen, closer);
}

static enum ebb_status finish_comment(struct screen *screen)
{
    EBB_TRY(skip_past(screen, "--"));
    return take(screen, ">") ? EBB_OK : expected(screen, "> after the -- in a comment");
}

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_name(char c)
{
    return starts_name(c) || ebb_is_digit(c) || c == '-' || c == '.';
}

static enum ebb_status take_word(struct screen *screen)
{
    if (screen->at == screen->end || !starts_name(*screen->at))
        return expected(screen, "a name");
    while (screen->at < screen->end && continues_name(*screen->at))
        screen->at++;
    return EBB_OK;
}

static enum ebb_status take_name(struct screen *screen, struct ebb_text *name)
{
    *name = (struct ebb_text){screen->at, 0};
    EBB_TRY(take_word(screen));
    if (take(screen, ":"))
        EBB_TRY(take_word(screen));
    name->length = (size_t)(screen->at - name->bytes);
    if (name->length > EBB_XML_MAX_NAME_BYTES)
        return ebb_fail(screen->error, EBB_TOO_LARGE, "a name is past the limit of %d bytes",
                        EBB_XML_MAX_NAME_BYTES);
    return EBB_OK;
}

/* `number` stands between "&#" and ";". Gives 0 unless it names a character that XML allows. */
static uint32_t character_named(struct ebb_text number)
{
    bool hex = ebb_text_starts_with(number, "x");
    const char *digits = number.bytes + hex;
    if (digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")] != ';')
        return 0;
    unsigned long long code = strtoull(digits, NULL, hex ? 16 : 10);
    bool allowed = code == '\t' || code == '\n' || code == '\r' || (code >= ' ' && code < 0xD800) ||
                   (code >= 0xE000 && code < 0xFFFE) || (code >= 0x10000 && code <= 0x10FFFF);
    return allowed ? (uint32_t)code : 0;
}

static void copy_taken(struct screen *screen)
{
    ebb_buffer_add(screen->root, screen->uncopied, (size_t)(screen->at - screen->uncopied));
    screen->uncopied = screen->at;
}

/* gSOAP reads only seven bytes of a reference, so &#x1F600; would leave its semicolon behind. */
static void respell_character(struct ebb_buffer *out, uint32_t code)
{
    if (code < 0x80) {
        ebb_buffer_add_string(out, "&#");
        ebb_buffer_add_integer(out, code);
        ebb_buffer_add_char(out, ';');
        return;
    }
    unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    ebb_buffer_add_char(out, (char)(0xFF80U >> following | code >> 6 * following));
    while (following-- > 0)
        ebb_buffer_add_char(out, (char)(0x80 | (code >> 6 * following & 0x3F)));
}

static enum ebb_status take_reference(struct screen *screen)
{
    if (take(screen, "&lt;") || take(screen, "&gt;") || take(screen, "&amp;") ||
        take(screen, "&quot;") || take(screen, "&apos;"))
        return EBB_OK;
    size_t room = rest(screen).length;
    const char *end = memchr(screen->at, ';', room < LONGEST_REFERENCE ? room : LONGEST_REFERENCE);
    if (end == NULL)
        return expected(screen, "a reference such as &amp;");
    struct ebb_text reference = {screen->at, (size_t)(end - screen->at)};
    if (!ebb_text_starts_with(reference, "&#"))
        return ebb_fail(screen->error, EBB_INVALID, "unknown entity %.*s;", EBB_QUOTE(reference));
    uint32_t code = character_named(ebb_text_after(reference, 2));
    if (code == 0)
        return ebb_fail(screen->error, EBB_INVALID,
                        "%.*s; is not a character that XML allows; send binary data as base64",
                        EBB_QUOTE(reference));
    copy_taken(screen);
    respell_character(screen->root, code);
    screen->at = screen->uncopied = end + 1;
    return EBB_OK;
}

/* Stops at `closer`, at markup or at the end. */
static enum ebb_status take_characters(struct screen *screen, char closer)
{
    while (screen->at < screen->end && *screen->at != closer && *screen->at != '<') {
        if (*screen->at == '&')
            EBB_TRY(take_reference(screen));
        else if (closer == '<' && take(screen, "]]>"))
            return ebb_fail(screen->error, EBB_INVALID, "]]> may only end a CDATA section");
        else
            screen->at++;
    }
    return EBB_OK;
}

static enum ebb_status count_item(struct screen *screen)
{
    if (++screen->items > EBB_XML_MAX_ITEMS)
        return ebb_fail(screen->error, EBB_TOO_LARGE,
                        "the XML is past the limit of %d elements and attributes; split it",
                        EBB_XML_MAX_ITEMS);
    return EBB_OK;
}

static enum ebb_status take_attribute_value(struct screen *screen)
{
    take_space(screen);
    if (!take(screen, "="))
        return expected(screen, "= after an attribute's name");
    take_space(screen);
    if (!sees(screen, '"') && !sees(screen, '\''))
        return expected(screen, "a quoted value");
    const char *quote = screen->at++;
    EBB_TRY(take_characters(screen, *quote));
    if (!sees(screen, *quote))
        return expected(screen, "a closing quote");
    if (screen->at++ - quote - 1 > EBB_XML_MAX_ATTRIBUTE_BYTES)
        return ebb_fail(screen->error, EBB_TOO_LARGE, "an attribute is past the limit of %d bytes",
                        EBB_XML_MAX_ATTRIBUTE_BYTES);
    return EBB_OK;
}

static enum ebb_status take_attribute(struct screen *screen, const struct open_element *element)
{
    struct ebb_text name;
    EBB_TRY(take_name(screen, &name));
    EBB_TRY(count_item(screen));
    for (size_t i = element->attributes_before; i < screen->attribute_count; i++) {
        if (ebb_text_equal(screen->attributes[i], name))
            return ebb_fail(screen->error, EBB_INVALID, "the attribute %.*s is given twice",
                            EBB_QUOTE(name));
    }
    if (screen->attribute_count == EBB_XML_MAX_ATTRIBUTES)
        return ebb_fail(screen->error, EBB_TOO_LARGE,
                        "<%.*s> and its ancestors are past the limit of %d attributes",
                        EBB_QUOTE(element->name), EBB_XML_MAX_ATTRIBUTES);
    screen->attributes[screen->attribute_count++] = name;
    return take_attribute_value(screen);
}

static void close_element(struct screen *screen)
{
    screen->attribute_count = screen->open[--screen->depth].attributes_before;
}

static enum ebb_status finish_start_tag(struct screen *screen)
{
    if (screen->depth == EBB_MAX_NESTING)
        return ebb_fail(screen->error, EBB_TOO_LARGE, "the XML is past the nesting limit of %d",
                        EBB_MAX_NESTING);
    struct open_element *element = &screen->open[screen->depth++];
    element->attributes_before = screen->attribute_count;
    EBB_TRY(take_name(screen, &element->name));
    EBB_TRY(count_item(screen));
    while (take_space(screen) && !sees(screen, '>') && !sees(screen, '/'))
        EBB_TRY(take_attribute(screen, element));
    if (take(screen, "/>"))
        close_element(screen);
    else if (!take(screen, ">"))
        return expected(screen, "the end of a tag");
    return EBB_OK;
}

static enum ebb_status finish_end_tag(struct screen *screen)
{
    struct ebb_text name, open = screen->open[screen->depth - 1].name;
    EBB_TRY(take_name(screen, &name));
    take_space(screen);
    if (!take(screen, ">"))
        return expected(screen, "the end of a tag");
    if (!ebb_text_equal(name, open))
        return ebb_fail(screen->error, EBB_INVALID, "mismatched tags: <%.*s> is closed by </%.*s>",
                        EBB_QUOTE(open), EBB_QUOTE(name));
    close_element(screen);
    return EBB_OK;
}

static enum ebb_status take_content(struct screen *screen)
{
    EBB_TRY(take_characters(screen, '<'));
    if (!take(screen, "<"))
        return ebb_fail(screen->error, EBB_INVALID, "the XML is cut short inside <%.*s>",
                        EBB_QUOTE(screen->open[screen->depth - 1].name));
    if (take(screen, "/"))
        return finish_end_tag(screen);
    if (take(screen, "!--"))
        return finish_comment(screen);
    if (take(screen, "![CDATA["))
        return skip_past(screen, "]]>");
    if (sees(screen, '?'))
        return ebb_fail(screen->error, EBB_INVALID, "SOAP allows no processing instruction");
    return finish_start_tag(screen);
}

/* Takes what may stand around the root element. */
static enum ebb_status take_margin(struct screen *screen)
{
    for (;;) {
        take_space(screen);
        if (take(screen, "<!--"))
            EBB_TRY(finish_comment(screen));
        else if (take(screen, "<?"))
            EBB_TRY(skip_past(screen, "?>"));
        else
            return EBB_OK;
    }
}

static enum ebb_status finish_doctype(struct screen *screen, enum ebb_xml_doctype doctype)
{
    const char *start = screen->at;
    if (doctype == EBB_DOCTYPE_REFUSED)
        return ebb_fail(screen->error, EBB_INVALID, "SOAP allows no DTD (DOCTYPE)");
    EBB_TRY(skip_past(screen, ">"));
    if (memchr(start, '[', (size_t)(screen->at - start)) != NULL)
        return ebb_fail(screen->error, EBB_INVALID, "a DTD may not declare anything");
    return take_margin(screen);
}

static enum ebb_status take_document(struct screen *screen, enum ebb_xml_doctype doctype)
{
    EBB_TRY(take_margin(screen));
    if (take(screen, "<!DOCTYPE"))
        EBB_TRY(finish_doctype(screen, doctype));
    screen->uncopied = screen->at;
    if (!take(screen, "<"))
        return expected(screen, "an XML element");
    EBB_TRY(finish_start_tag(screen));
    while (screen->depth > 0)
        EBB_TRY(take_content(screen));
    copy_taken(screen);
    EBB_TRY(take_margin(screen));
    return screen->at == screen->end ? EBB_OK : expected(screen, "nothing after the root element");
}

enum ebb_status ebb_xml_screen(struct ebb_text document, enum ebb_xml_doctype doctype,
                               struct ebb_buffer *root, struct ebb_error *error)
{
    struct ebb_text text = ebb_text_without_bom(document);
    if (text.length == 0)
        return ebb_fail(error, EBB_INVALID, "the XML is empty");
    if (ebb_text_check(document, error) != EBB_OK)
        return ebb_wrap(error, "not uncompressed XML in UTF-8");
    struct screen screen = {
        .at = text.bytes, .end = text.bytes + text.length, .root = root, .error = error};
    if (take_document(&screen, doctype) == EBB_OK)
        return EBB_OK;
    size_t line = 1;
    for (const char *at = text.bytes; at < screen.at; at++)
        line += *at == '\n';
    return ebb_wrap(error, "line %zu", line);
}
