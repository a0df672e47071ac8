/* Hydra's sessions: a name for the calls between two HIDs, with parameters that their users share.
 * They live in the memory of one node, and belong to one thread. `now` is monotonic. */
#ifndef EBB_NETMGR_SESSIONS_H
#define EBB_NETMGR_SESSIONS_H

#include "core/text.h"

/* What Hydra's operations take or give in place of a session. */
#define EBB_NO_SESSION "0"
#define EBB_BAD_SESSION "-1"

enum {
    EBB_MAX_SESSIONS = 10000,
    EBB_SESSION_IDLE_MS = 30 * 60 * 1000,
    EBB_SESSION_NAME_SIZE = 128, /* Of an id, a sender or a receiver, with its NUL. */
    EBB_MAX_SESSION_PARAMETERS = 64,
    EBB_MAX_SESSION_BYTES = 64 * 1024, /* Of one session's keys and values. */
    EBB_MAX_ALL_SESSIONS_BYTES = 16 * 1024 * 1024,
};

struct ebb_sessions;
struct ebb_session; /* Valid until the next call that takes `now`, or its close. */

struct ebb_session_parties {
    struct ebb_text sender;
    struct ebb_text receiver;
};

struct ebb_session_totals {
    int64_t open;
    int64_t expired;
    int64_t displaced;
    int64_t refused;
};

struct ebb_sessions *ebb_sessions_new(void);
void ebb_sessions_free(struct ebb_sessions **sessions);

/* Opens one with a random id; EBB_BUSY at the limit. A session that nobody `asked_for` gives way
 * to a new one at the limit, unless it has been used since. */
enum ebb_status ebb_sessions_open(struct ebb_sessions *sessions, struct ebb_session_parties parties,
                                  bool asked_for, int64_t now, struct ebb_session **session,
                                  struct ebb_error *error);

/* Opens one with an id from elsewhere. EBB_CONFLICT if other parties have that id. */
enum ebb_status ebb_sessions_adopt(struct ebb_sessions *sessions, struct ebb_text id,
                                   struct ebb_session_parties parties, int64_t now,
                                   struct ebb_error *error);

/* Returns NULL unless it is open. This counts as a use. */
struct ebb_session *ebb_sessions_find(struct ebb_sessions *sessions, struct ebb_text id,
                                      int64_t now);

/* Passes EBB_NO_SESSION, and an open session to which `hid` is a party. */
enum ebb_status ebb_sessions_admit(struct ebb_sessions *sessions, struct ebb_text id,
                                   struct ebb_text hid, int64_t now, struct ebb_error *error);

void ebb_sessions_close(struct ebb_sessions *sessions, struct ebb_session *session);

/* Visits the id of each session that the sender has with the receiver. */
void ebb_sessions_each(struct ebb_sessions *sessions, struct ebb_session_parties parties,
                       int64_t now, void (*visit)(void *context, struct ebb_text id),
                       void *context);

struct ebb_session_totals ebb_sessions_totals(struct ebb_sessions *sessions, int64_t now);

/* It holds nothing that XML or a URL would have to escape. */
struct ebb_text ebb_session_id(const struct ebb_session *session);

/* NULL bytes stand for no value, in both. A failure changes nothing. */
struct ebb_text ebb_session_get(const struct ebb_session *session, struct ebb_text key);
enum ebb_status ebb_session_set(struct ebb_sessions *sessions, struct ebb_session *session,
                                struct ebb_text key, struct ebb_text value,
                                struct ebb_error *error);

#endif
