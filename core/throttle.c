#include "core/throttle.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/text.h"

enum { ACCOUNTS = 128 }; /* For texts, and as many for kinds. */

struct account {
    uint64_t key;
    int64_t paid_until; /* Each turn that is taken moves this on; time catches up with it. */
    struct ebb_log_entry held;
    char *held_text; /* NULL if it holds none. */
    int64_t held_number;
};

struct ledger {
    int64_t burst;
    struct account accounts[ACCOUNTS];
};

struct ebb_throttle {
    ebb_log_entry_fn *write;
    void *context;
    int64_t offers;
    struct ledger texts, kinds;
};

struct ebb_throttle *ebb_throttle_new(ebb_log_entry_fn *write, void *context)
{
    struct ebb_throttle *throttle = ebb_alloc(sizeof *throttle);
    throttle->write = write;
    throttle->context = context;
    throttle->texts.burst = EBB_SAME_TEXT_BURST;
    throttle->kinds.burst = EBB_SAME_KIND_BURST;
    return throttle;
}

static bool has_turn(const struct ledger *ledger, const struct account *account, int64_t now)
{
    return account->paid_until - (ledger->burst - 1) * EBB_THROTTLE_TURN_MS <= now;
}

static void take_turn(struct account *account, int64_t now)
{
    account->paid_until =
        (account->paid_until > now ? account->paid_until : now) + EBB_THROTTLE_TURN_MS;
}

static void release(struct ebb_throttle *throttle, struct account *account)
{
    if (account->held_text != NULL)
        throttle->write(throttle->context, &account->held);
    free(account->held_text);
    account->held_text = NULL;
}

static struct account *find(struct ebb_throttle *throttle, struct ledger *ledger, uint64_t key)
{
    struct account *quietest = ledger->accounts;
    for (struct account *each = ledger->accounts; each < ledger->accounts + ACCOUNTS; each++) {
        if (each->key == key)
            return each;
        quietest = each->paid_until < quietest->paid_until ? each : quietest;
    }
    release(throttle, quietest);
    *quietest = (struct account){.key = key};
    return quietest;
}

static void hold(struct ebb_throttle *throttle, struct account *account,
                 const struct ebb_log_entry *entry)
{
    int64_t others = account->held_text != NULL ? account->held.others + 1 : 0;
    free(account->held_text);
    account->held = *entry;
    account->held.text = account->held_text = ebb_strdup(entry->text);
    account->held.others = others;
    account->held_number = throttle->offers;
}

void ebb_throttle_offer(struct ebb_throttle *throttle, const struct ebb_log_entry *entry,
                        int64_t now)
{
    ebb_throttle_tick(throttle, now);
    throttle->offers++;
    struct account *text =
        find(throttle, &throttle->texts, ebb_text_hash(ebb_text_of(entry->text)));
    struct account *kind = find(throttle, &throttle->kinds, (uintptr_t)entry->kind);
    if (!has_turn(&throttle->texts, text, now)) {
        hold(throttle, text, entry);
    } else if (!has_turn(&throttle->kinds, kind, now)) {
        hold(throttle, kind, entry);
    } else {
        take_turn(text, now);
        take_turn(kind, now);
        throttle->write(throttle->context, entry);
    }
}

static struct account *oldest_due(struct ledger *ledger, struct account *oldest, int64_t now)
{
    for (struct account *each = ledger->accounts; each < ledger->accounts + ACCOUNTS; each++) {
        if (each->held_text != NULL && has_turn(ledger, each, now) &&
            (oldest == NULL || each->held_number < oldest->held_number))
            oldest = each;
    }
    return oldest;
}

void ebb_throttle_tick(struct ebb_throttle *throttle, int64_t now)
{
    struct account *due;
    while ((due = oldest_due(&throttle->texts, oldest_due(&throttle->kinds, NULL, now), now)) !=
           NULL) {
        take_turn(due, now);
        release(throttle, due);
    }
}

void ebb_throttle_free(struct ebb_throttle **throttle)
{
    if (*throttle != NULL)
        ebb_throttle_tick(*throttle, INT64_MAX / 2);
    free(*throttle);
    *throttle = NULL;
}
