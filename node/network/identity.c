#include "node/network/identity.h"

#include "core/report.h"
#include "eventmgr/forwarding.h"

static enum ebb_status claim(struct ebb_identity *identity, const struct ebb_settings *settings,
                             struct ebb_db *db, struct ebb_self *self, struct ebb_error *error)
{
    if (ebb_key_equal(&self->key, &identity->keys.key) &&
        (self->has_parent || self->has_children) && strcmp(self->name, settings->name) != 0)
        return ebb_fail(error, EBB_CONFLICT,
                        "its network knows this node as %s; use that name, or remove %s/node.key "
                        "to make it a new node that must be joined again",
                        self->name, settings->data);
    EBB_TRY(ebb_self_claim(db, &identity->keys.key, settings->name, error));
    EBB_TRY(ebb_self_read(db, self, error));
    identity->has_parent = self->has_parent || settings->invitations[EBB_PARENT] != NULL;
    identity->skew = self->skew;
    if (!identity->has_parent && settings->invitations[EBB_FALLBACK] != NULL)
        return ebb_fail(error, EBB_INVALID, "a fallback needs a parent; give --join as well");
    EBB_TRY(identity->has_parent
                ? ebb_forwarding_choose(db, settings->forward, !self->has_parent, error)
                : ebb_forwarding_let_go(db, error));
    return ebb_db_commit(db, error);
}

enum ebb_status ebb_identity_open(struct ebb_identity *identity, struct ebb_settings *settings,
                                  struct ebb_db *db, ebb_keys_fn *get_keys, struct ebb_error *error)
{
    struct ebb_self self;
    EBB_TRY(ebb_self_read(db, &self, error));
    *identity =
        (struct ebb_identity){.is_networked = self.name[0] != '\0' || settings->overlay != NULL ||
                                              settings->invitations[EBB_PARENT] != NULL ||
                                              settings->invitations[EBB_FALLBACK] != NULL};
    memcpy(identity->name, self.name, sizeof self.name);
    if (settings->name == NULL)
        settings->name = self.name[0] != '\0' ? identity->name : settings->host_name;
    if (identity->is_networked) {
        EBB_TRY(get_keys(settings->data, &identity->keys, error));
        EBB_TRY(ebb_db_begin(db, true, error));
        enum ebb_status status = claim(identity, settings, db, &self, error);
        ebb_db_rollback(db);
        EBB_TRY(status);
    }
    if (settings->role == NULL)
        settings->role = identity->has_parent ? "gateway" : "central";
    if (self.has_children && settings->overlay == NULL)
        ebb_report(EBB_WARNING, "without --overlay this node's children cannot reach it");
    return EBB_OK;
}
