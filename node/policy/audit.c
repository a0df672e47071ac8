#include "node/policy/audit.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/memory.h"
#include "eventmgr/policy/tokens.h"

enum { MOST_VALUE_BYTES = 1024 };

/* Someone may have typed a token where a name or a topic belongs. */
static void hide_secrets(char *text)
{
    while ((text = strstr(text, EBB_SECRET_PREFIX)) != NULL) {
        text += strlen(EBB_SECRET_PREFIX);
        size_t digits = strspn(text, "0123456789abcdef");
        memset(text, '*', digits >= EBB_SECRET_DIGITS / 4 ? digits : 0);
    }
}

void ebb_audit(struct ebb_pipeline *pipeline, const struct ebb_audit_entry *entry)
{
    char dropped[24] = "";
    if (entry->dropped > 0)
        snprintf(dropped, sizeof dropped, "%" PRId64, entry->dropped);
    const struct ebb_part given[] = {{EBB_TEXT("action"), ebb_text_of(entry->action)},
                                     {EBB_TEXT("who"), ebb_text_of(entry->who)},
                                     {EBB_TEXT("address"), ebb_text_of(entry->address)},
                                     {EBB_TEXT("subject"), entry->subject},
                                     {EBB_TEXT("detail"), entry->detail},
                                     {EBB_TEXT("dropped"), ebb_text_of(dropped), EBB_NUMBER}};
    struct ebb_part parts[EBB_COUNT(given)];
    char values[EBB_COUNT(given)][MOST_VALUE_BYTES];
    size_t count = 0;
    for (const struct ebb_part *part = given; part < given + EBB_COUNT(given); part++) {
        if (part->value.length == 0)
            continue;
        snprintf(values[count], MOST_VALUE_BYTES, "%.*s", (int)part->value.length,
                 part->value.bytes);
        ebb_text_scrub_line(values[count]); /* It may come from a stranger, or have been cut. */
        hide_secrets(values[count]);
        parts[count] = (struct ebb_part){part->key, ebb_text_of(values[count]), part->kind};
        count++;
    }
    ebb_pipeline_announce(pipeline, EBB_AUDIT_TOPIC, parts, count);
}
