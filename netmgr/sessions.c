#include "netmgr/sessions.h"

#include <search.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "core/memory.h"
#include "netmgr/attributes.h"
#include "wsdl/hid.h"

#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.:_-"

enum { RANDOM_ID_BYTES = 16 };
enum standing { UNCLAIMED, CLAIMED, STANDINGS };

_Static_assert((int)EBB_MAX_SESSION_PARAMETERS == (int)EBB_MAX_ATTRIBUTES, "they are packed alike");

struct ebb_session {
    char id[EBB_SESSION_NAME_SIZE]; /* First, so that a session is its own key in the tree. */
    char sender[EBB_SESSION_NAME_SIZE];
    char receiver[EBB_SESSION_NAME_SIZE];
    struct ebb_buffer parameters; /* Packed like attributes. */
    int64_t used;
    enum standing standing;
    TAILQ_ENTRY(ebb_session) link;
};

struct ebb_sessions {
    void *by_id;
    TAILQ_HEAD(, ebb_session) by_use[STANDINGS]; /* The longest idle first. */
    size_t parameter_bytes;
    struct ebb_session_totals totals;
};

static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool copy_name(char out[EBB_SESSION_NAME_SIZE], struct ebb_text text)
{
    if (text.length >= EBB_SESSION_NAME_SIZE)
        return false;
    if (text.length > 0)
        memcpy(out, text.bytes, text.length);
    out[text.length] = '\0';
    return true;
}

/* A party that is left out is "0", Hydra's name for the node itself. */
static bool copy_party(char out[EBB_SESSION_NAME_SIZE], struct ebb_text party)
{
    char hid[EBB_HID_SIZE];
    party = ebb_text_trim(party);
    return copy_name(out, party.length > 0 ? ebb_hid_canonical(party, hid) : EBB_TEXT("0"));
}

static bool copy_parties(struct ebb_session *session, struct ebb_session_parties parties)
{
    return copy_party(session->sender, parties.sender) &&
           copy_party(session->receiver, parties.receiver);
}

static bool have_same_parties(const struct ebb_session *a, const struct ebb_session *b)
{
    return strcmp(a->sender, b->sender) == 0 && strcmp(a->receiver, b->receiver) == 0;
}

struct ebb_sessions *ebb_sessions_new(void)
{
    struct ebb_sessions *sessions = ebb_alloc(sizeof *sessions);
    for (int i = 0; i < STANDINGS; i++)
        TAILQ_INIT(&sessions->by_use[i]);
    return sessions;
}

void ebb_sessions_close(struct ebb_sessions *sessions, struct ebb_session *session)
{
    tdelete(session, &sessions->by_id, compare_ids);
    TAILQ_REMOVE(&sessions->by_use[session->standing], session, link);
    sessions->parameter_bytes -= session->parameters.length;
    sessions->totals.open--;
    ebb_buffer_free(&session->parameters);
    free(session);
}

static void expire(struct ebb_sessions *sessions, int64_t now)
{
    for (int i = 0; i < STANDINGS; i++) {
        for (struct ebb_session *session = TAILQ_FIRST(&sessions->by_use[i]), *next;
             session != NULL && session->used <= now - EBB_SESSION_IDLE_MS; session = next) {
            next = TAILQ_NEXT(session, link);
            ebb_sessions_close(sessions, session);
            sessions->totals.expired++;
        }
    }
}

void ebb_sessions_free(struct ebb_sessions **sessions)
{
    if (*sessions == NULL)
        return;
    expire(*sessions, INT64_MAX);
    free(*sessions);
    *sessions = NULL;
}

static enum ebb_status make_room(struct ebb_sessions *sessions, struct ebb_error *error)
{
    if (sessions->totals.open < EBB_MAX_SESSIONS)
        return EBB_OK;
    struct ebb_session *oldest = TAILQ_FIRST(&sessions->by_use[UNCLAIMED]);
    if (oldest == NULL) {
        sessions->totals.refused++;
        return ebb_fail(error, EBB_BUSY,
                        "the node is at its limit of %d sessions; close those no longer in use",
                        EBB_MAX_SESSIONS);
    }
    ebb_sessions_close(sessions, oldest);
    sessions->totals.displaced++;
    return EBB_OK;
}

static enum ebb_status add(struct ebb_sessions *sessions, const struct ebb_session *model,
                           struct ebb_session **added, struct ebb_error *error)
{
    EBB_TRY(make_room(sessions, error));
    struct ebb_session *session = *added = ebb_alloc(sizeof *session);
    *session = *model;
    ebb_must(tsearch(session, &sessions->by_id, compare_ids));
    TAILQ_INSERT_TAIL(&sessions->by_use[session->standing], session, link);
    sessions->totals.open++;
    return EBB_OK;
}

static enum ebb_status set_parties(struct ebb_session *session, struct ebb_session_parties parties,
                                   struct ebb_error *error)
{
    if (!copy_parties(session, parties))
        return ebb_fail(error, EBB_TOO_LARGE, "the limit of a sender or a receiver is %d bytes",
                        EBB_SESSION_NAME_SIZE - 1);
    return EBB_OK;
}

enum ebb_status ebb_sessions_open(struct ebb_sessions *sessions, struct ebb_session_parties parties,
                                  bool asked_for, int64_t now, struct ebb_session **session,
                                  struct ebb_error *error)
{
    struct ebb_session model = {.used = now, .standing = asked_for ? CLAIMED : UNCLAIMED};
    EBB_TRY(set_parties(&model, parties, error));
    unsigned char random[RANDOM_ID_BYTES];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(model.id, sizeof model.id, random, sizeof random);
    expire(sessions, now);
    return add(sessions, &model, session, error);
}

enum ebb_status ebb_sessions_adopt(struct ebb_sessions *sessions, struct ebb_text id,
                                   struct ebb_session_parties parties, int64_t now,
                                   struct ebb_error *error)
{
    struct ebb_session model = {.used = now, .standing = CLAIMED};
    id = ebb_text_trim(id);
    if (id.length == 0 || !copy_name(model.id, id) || strspn(model.id, ID_CHARACTERS) < id.length ||
        ebb_text_is(id, EBB_NO_SESSION) || ebb_text_is(id, EBB_BAD_SESSION))
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" is not a session's id, which has up to %d letters, digits and "
                        "\".:_-\", and is neither 0 nor -1",
                        EBB_QUOTE(id), EBB_SESSION_NAME_SIZE - 1);
    EBB_TRY(set_parties(&model, parties, error));
    struct ebb_session *session = ebb_sessions_find(sessions, id, now);
    if (session == NULL)
        return add(sessions, &model, &session, error);
    if (!have_same_parties(session, &model))
        return ebb_fail(error, EBB_CONFLICT, "the session %s is between other HIDs", model.id);
    return EBB_OK;
}

struct ebb_session *ebb_sessions_find(struct ebb_sessions *sessions, struct ebb_text id,
                                      int64_t now)
{
    char key[EBB_SESSION_NAME_SIZE];
    expire(sessions, now);
    struct ebb_session *const *found =
        copy_name(key, ebb_text_trim(id)) ? tfind(key, &sessions->by_id, compare_ids) : NULL;
    if (found == NULL)
        return NULL;
    struct ebb_session *session = *found;
    TAILQ_REMOVE(&sessions->by_use[session->standing], session, link);
    session->standing = CLAIMED;
    session->used = now;
    TAILQ_INSERT_TAIL(&sessions->by_use[CLAIMED], session, link);
    return session;
}

enum ebb_status ebb_sessions_admit(struct ebb_sessions *sessions, struct ebb_text id,
                                   struct ebb_text hid, int64_t now, struct ebb_error *error)
{
    if (ebb_text_is(id, EBB_NO_SESSION))
        return EBB_OK;
    const struct ebb_session *session = ebb_sessions_find(sessions, id, now);
    char party[EBB_SESSION_NAME_SIZE];
    if (session == NULL)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "the session \"%.*s\" is not open at this node; open one, or give 0",
                        EBB_QUOTE(id));
    if (!copy_party(party, hid) ||
        (strcmp(party, session->receiver) != 0 && strcmp(party, session->sender) != 0))
        return ebb_fail(error, EBB_INVALID, "the session %s is with %s, not with \"%.*s\"",
                        session->id, session->receiver, EBB_QUOTE(hid));
    return EBB_OK;
}

void ebb_sessions_each(struct ebb_sessions *sessions, struct ebb_session_parties parties,
                       int64_t now, void (*visit)(void *context, struct ebb_text id), void *context)
{
    struct ebb_session model = {0};
    if (!copy_parties(&model, parties))
        return;
    expire(sessions, now);
    for (int i = 0; i < STANDINGS; i++) {
        for (const struct ebb_session *session = TAILQ_FIRST(&sessions->by_use[i]); session != NULL;
             session = TAILQ_NEXT(session, link)) {
            if (have_same_parties(session, &model))
                visit(context, ebb_session_id(session));
        }
    }
}

struct ebb_session_totals ebb_sessions_totals(struct ebb_sessions *sessions, int64_t now)
{
    expire(sessions, now);
    return sessions->totals;
}

struct ebb_text ebb_session_id(const struct ebb_session *session)
{
    return ebb_text_of(session->id);
}

struct ebb_text ebb_session_get(const struct ebb_session *session, struct ebb_text key)
{
    struct ebb_attributes parameters;
    ebb_attributes_unpack(ebb_buffer_text(&session->parameters), &parameters);
    return ebb_attribute_value(parameters.items, parameters.count, key);
}

static enum ebb_status check_size(size_t count, size_t bytes, size_t bytes_of_others,
                                  struct ebb_error *error)
{
    if (count > EBB_MAX_SESSION_PARAMETERS || bytes > EBB_MAX_SESSION_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the limit of a session is %d parameters in %d bytes",
                        EBB_MAX_SESSION_PARAMETERS, EBB_MAX_SESSION_BYTES);
    if (bytes + bytes_of_others > EBB_MAX_ALL_SESSIONS_BYTES)
        return ebb_fail(error, EBB_BUSY,
                        "the parameters of all sessions are at their limit of %d "
                        "bytes; close those no longer in use",
                        EBB_MAX_ALL_SESSIONS_BYTES);
    return EBB_OK;
}

enum ebb_status ebb_session_set(struct ebb_sessions *sessions, struct ebb_session *session,
                                struct ebb_text key, struct ebb_text value, struct ebb_error *error)
{
    struct ebb_attributes old;
    struct ebb_buffer packed = {0};
    size_t count = 0, others = sessions->parameter_bytes - session->parameters.length;
    ebb_attributes_unpack(ebb_buffer_text(&session->parameters), &old);
    for (size_t i = 0; i < old.count; i++) {
        if (!ebb_text_equal(old.items[i].key, key)) {
            ebb_attributes_pack(&packed, &old.items[i], 1);
            count++;
        }
    }
    if (value.bytes != NULL) {
        ebb_attributes_pack(&packed, &(struct ebb_part){key, value}, 1);
        count++;
    }
    enum ebb_status status = check_size(count, packed.length, others, error);
    if (status != EBB_OK) {
        sessions->totals.refused++;
        ebb_buffer_free(&packed);
        return status;
    }
    ebb_buffer_free(&session->parameters);
    session->parameters = packed;
    sessions->parameter_bytes = others + packed.length;
    return EBB_OK;
}
