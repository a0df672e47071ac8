#include "netmgr/overlay/card.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/horizon.h"
#include "core/memory.h"
#include "netmgr/overlay/frames.h"

void ebb_card_add(struct ebb_card *card, const struct ebb_tie *tie)
{
    card->ties = ebb_grow(card->ties, &card->tie_capacity, card->tie_count + 1, sizeof *tie);
    card->ties[card->tie_count++] = *tie;
}

const struct ebb_tie *ebb_card_find(const struct ebb_card *card, const struct ebb_key *key)
{
    for (size_t i = 0; i < card->tie_count; i++) {
        if (ebb_key_equal(&card->ties[i].key, key))
            return &card->ties[i];
    }
    return NULL;
}

const struct ebb_tie *ebb_card_parent(const struct ebb_card *card, enum ebb_standing rank)
{
    for (size_t i = 0; i < card->tie_count; i++) {
        if (card->ties[i].standing == rank)
            return &card->ties[i];
    }
    return NULL;
}

void ebb_card_free(struct ebb_card *card)
{
    free(card->ties);
    ebb_buffer_free(&card->forward);
    *card = (struct ebb_card){0};
}

void ebb_put_card(struct ebb_buffer *out, const struct ebb_card *card)
{
    ebb_put_text(out, ebb_text_of(card->name));
    ebb_put_text(out, ebb_text_of(card->role));
    ebb_put_text(out, ebb_text_of(card->http_address));
    ebb_put_text(out, ebb_text_of(card->address));
    ebb_put_text(out, ebb_buffer_text(&card->forward));
    ebb_put_count(out, card->tie_count);
    for (size_t i = 0; i < card->tie_count; i++) {
        ebb_put_key(out, &card->ties[i].key);
        ebb_put_text(out, ebb_text_of(card->ties[i].name));
        ebb_put_count(out, card->ties[i].standing);
    }
}

bool ebb_get_card(struct ebb_reader *in, struct ebb_card *card)
{
    ebb_get_node_name(in, card->name);
    ebb_get_node_name(in, card->role);
    struct ebb_text http = ebb_get_text(in);
    if (ebb_require(in, http.length < sizeof card->http_address))
        snprintf(card->http_address, sizeof card->http_address, "%.*s", (int)http.length,
                 http.bytes);
    ebb_get_address(in, card->address);
    ebb_buffer_add_text(&card->forward, ebb_get_forward(in));
    for (uint64_t left = ebb_get_count(in, EBB_MAX_TIES); left > 0 && !in->failed; left--) {
        struct ebb_tie tie = {.key = ebb_get_key(in)};
        ebb_get_node_name(in, tie.name);
        tie.standing = (enum ebb_standing)ebb_get_count(in, EBB_REVOKED);
        ebb_card_add(card, &tie);
    }
    return !in->failed;
}
