#include "fusion/epc/records.h"

#include "core/memory.h"

/* A quote that is not closed within this many bytes is an ordinary character. */
enum { LONGEST_QUOTED = 64 * 1024 };

#define UNDECIDED SIZE_MAX /* It depends on text that is still to come. */

/* The offset of the first `wanted` from `from` on, or the length. */
static size_t find(struct ebb_text text, size_t from, char wanted)
{
    const char *at =
        from < text.length ? memchr(text.bytes + from, wanted, text.length - from) : NULL;
    return at != NULL ? (size_t)(at - text.bytes) : text.length;
}

static struct ebb_text first(struct ebb_text text, size_t length)
{
    return (struct ebb_text){text.bytes, length < text.length ? length : text.length};
}

void ebb_epc_mend_lines(char *bytes, size_t length, bool final)
{
    struct ebb_text text = {bytes, length};
    for (size_t at = find(text, 0, '\r'); at < length; at = find(text, at + 1, '\r'))
        if (at + 1 < length ? bytes[at + 1] != '\n' : final)
            bytes[at] = '\n';
}

/* The offset after the quote that closes the one at `open`. If none does so at the end of a cell,
 * that after `open` itself, so that a stray quote spoils only its own row. */
static size_t skip_quoted(struct ebb_text text, size_t open, char separator, bool final)
{
    struct ebb_text near = first(text, open + LONGEST_QUOTED);
    bool settled = final || near.length < text.length;
    size_t close = find(near, open + 1, '"');
    while (close + 1 < near.length && near.bytes[close + 1] == '"')
        close = find(near, close + 2, '"');
    if (close == near.length)
        return settled ? open + 1 : UNDECIDED;
    size_t next = close + 1;
    while (next < near.length && near.bytes[next] == ' ' && separator != ' ')
        next++;
    if (next == near.length)
        return settled ? close + 1 : UNDECIDED;
    char after = near.bytes[next];
    return after == separator || after == '\n' || after == '\r' ? close + 1 : open + 1;
}

static bool starts_cell(struct ebb_text row, size_t at, char separator)
{
    while (at > 0 && row.bytes[at - 1] == ' ' && separator != ' ')
        at--;
    return at == 0 || row.bytes[at - 1] == separator;
}

/* Each of these gives the length of the first record, or UNDECIDED. */

static size_t line_length(struct ebb_text text, size_t end, bool final)
{
    return end < text.length ? end + 1 : final ? end : UNDECIDED;
}

static size_t row_length(struct ebb_text text, char separator, bool final, bool *spans_lines)
{
    size_t end = find(text, 0, '\n');
    for (size_t at = 0; (at = find(first(text, end), at, '"')) < end;) {
        at = starts_cell(text, at, separator) ? skip_quoted(text, at, separator, final) : at + 1;
        if (at == UNDECIDED)
            return UNDECIDED;
        if (at > end) {
            end = find(text, at, '\n');
            *spans_lines = true;
        }
    }
    return line_length(text, end, final);
}

/* What lies between objects is a record too. */
static size_t object_length(struct ebb_text text, bool final)
{
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.length; at++) {
        char c = text.bytes[at];
        if (text.bytes[0] != '{') {
            if (c == '{' || c == '\n')
                return c == '{' ? at : at + 1;
        } else if (c == '"' || in_string) {
            in_string ^= c == '"';
            at += c == '\\';
        } else if (c == '{') {
            depth++;
        } else if (c == '}' && --depth == 0) {
            return at + 1;
        }
    }
    return final ? text.length : UNDECIDED;
}

bool ebb_epc_record_take(struct ebb_epc_dialect dialect, struct ebb_text *rest, bool final,
                         struct ebb_epc_record *record)
{
    if (rest->length == 0)
        return false;
    bool spans_lines = dialect.kind == EBB_EPC_JSON;
    size_t length =
        dialect.kind == EBB_EPC_TABLE  ? row_length(*rest, dialect.separator, final, &spans_lines)
        : dialect.kind == EBB_EPC_JSON ? object_length(*rest, final)
                                       : line_length(*rest, find(*rest, 0, '\n'), final);
    if (length == UNDECIDED)
        return false;
    *record = (struct ebb_epc_record){first(*rest, length), rest->bytes[length - 1] == '\n'};
    for (size_t at = 0; spans_lines && at + 1 < length; at++)
        record->breaks += rest->bytes[at] == '\n';
    *rest = (struct ebb_text){rest->bytes + length, rest->length - length};
    return true;
}

size_t ebb_epc_whole_records(struct ebb_epc_dialect dialect, struct ebb_text text)
{
    if (dialect.kind == EBB_EPC_JSON ||
        (dialect.kind == EBB_EPC_TABLE && find(text, 0, '"') < text.length)) {
        struct ebb_text rest = text;
        for (struct ebb_epc_record record; ebb_epc_record_take(dialect, &rest, false, &record);)
            continue;
        return text.length - rest.length;
    }
    const char *last = text.length > 0 ? memrchr(text.bytes, '\n', text.length) : NULL;
    return last != NULL ? (size_t)(last - text.bytes) + 1 : 0;
}

static inline bool take_cell(char separator, struct ebb_text *row, struct ebb_text *cell)
{
    size_t start = 0;
    while (start < row->length && row->bytes[start] == ' ')
        start++;
    if (start == row->length)
        return false;
    size_t from = row->bytes[start] == '"' ? skip_quoted(*row, start, separator, true) : start;
    size_t end = find(*row, from, separator), taken = end < row->length ? end + 1 : end;
    *cell = (struct ebb_text){row->bytes + start, end - start};
    *row = (struct ebb_text){row->bytes + taken, row->length - taken};
    return true;
}

bool ebb_epc_cell_take(char separator, struct ebb_text *row, struct ebb_text *cell)
{
    return take_cell(separator, row, cell);
}

struct ebb_text ebb_epc_cell_at(char separator, struct ebb_text row, size_t column)
{
    for (struct ebb_text cell; take_cell(separator, &row, &cell); column--)
        if (column == 0)
            return cell;
    return EBB_TEXT("");
}

enum { PLAIN, WRAPPING, UNSURE };

static unsigned class_of(char c)
{
    static const uint8_t classes[256] = {
        ['\0'] = WRAPPING, ['\t'] = WRAPPING, ['\n'] = WRAPPING, ['\r'] = WRAPPING,
        [0x1A] = WRAPPING, [' '] = WRAPPING,  ['"'] = WRAPPING,  ['\''] = WRAPPING,
        [','] = WRAPPING,  [';'] = WRAPPING,  ['='] = WRAPPING,  ['|'] = WRAPPING};
    return (unsigned char)c < 0x80 ? classes[(unsigned char)c] : UNSURE;
}

/* How many bytes of an invisible character are at the start or the end of `text`. */
static size_t invisible_length(struct ebb_text text, bool at_end)
{
    static const char *const invisible[] = {"\xEF\xBB\xBF", "\xE2\x80\x8B", "\xC2\xA0", "\xA0"};
    for (size_t i = 0; i < EBB_COUNT(invisible); i++) {
        size_t length = strlen(invisible[i]);
        if (length <= text.length &&
            memcmp(text.bytes + (at_end ? text.length - length : 0), invisible[i], length) == 0)
            return length;
    }
    return 0;
}

static inline size_t wrapping_length(struct ebb_text text, bool at_end)
{
    unsigned class = text.length > 0 ? class_of(text.bytes[at_end ? text.length - 1 : 0]) : PLAIN;
    return class == UNSURE ? invisible_length(text, at_end) : class == WRAPPING;
}

struct ebb_text ebb_epc_bare(struct ebb_text value)
{
    for (size_t length; (length = wrapping_length(value, true)) > 0;)
        value.length -= length;
    for (size_t length; (length = wrapping_length(value, false)) > 0;)
        value = (struct ebb_text){value.bytes + length, value.length - length};
    return value;
}

enum ebb_status ebb_epc_read_value(struct ebb_text value, struct ebb_epc_fields *tag,
                                   struct ebb_error *error)
{
    value = ebb_epc_bare(value);
    EBB_TRY(ebb_epc_read_fields(value, tag, error));
    if (tag->scheme != EBB_EPC_RAW || ebb_text_starts_with(value, "urn:"))
        return EBB_OK;
    struct ebb_epc epc;
    EBB_TRY(ebb_epc_read(value, &epc, error));
    if (epc.bits < 96)
        return ebb_fail(error, EBB_INVALID,
                        "cannot read \"%.*s\" as an EPC: it has %d hex digits, not 24",
                        EBB_QUOTE(value), epc.bits / 4);
    return EBB_OK;
}
