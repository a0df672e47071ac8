#include "core/json_member.h"

/* Gives the comma or the brace after the member that starts at `at`. */
static const char *member_end(const char *at, const char *end)
{
    bool in_string = false;
    for (int depth = 0; at < end; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\' ? 1 : 0;
        else if (depth == 0 && (*at == ',' || *at == '}'))
            return at;
        else
            depth += *at == '[' || *at == '{' ? 1 : *at == ']' || *at == '}' ? -1 : 0;
    }
    return end;
}

struct ebb_text ebb_json_member(struct ebb_text object, struct ebb_text key)
{
    const char *end = object.bytes + object.length;
    for (const char *at = object.bytes; at < end;) {
        const char *start = at + 1;
        at = member_end(start, end);
        struct ebb_text member = {start, (size_t)(at - start)};
        if (member.length > key.length && memcmp(start, key.bytes, key.length) == 0)
            return ebb_text_after(member, key.length);
    }
    return EBB_TEXT("");
}
