/* A data folder that is a backup: how one is written, and how a node first starts on it.
 *
 *   (1) Nothing that exists is overwritten.
 *   (2) The database gets its name last, once all is checked and synced. Until then a node refuses
 *       the folder.
 *   (3) Only the owner can read it: it holds the node's key and its subscribers' passwords. */
#ifndef EBB_NODE_STORE_BACKUP_H
#define EBB_NODE_STORE_BACKUP_H

#include "core/db.h"

struct ebb_backup_folder;

/* What a backup has besides the database. */
struct ebb_backup_label {
    struct ebb_text name; /* Of the node. */
    struct ebb_text key;  /* The text of its key file; empty if it has none. */
};

enum { EBB_MAX_KEY_FILE_BYTES = 256 };

/* Reads the key file of the data folder at `path`, if there is one, into `bytes`. */
enum ebb_status ebb_backup_read_key(const char *path, char bytes[EBB_MAX_KEY_FILE_BYTES],
                                    struct ebb_text *key, struct ebb_error *error);

/* Creates the folder, or takes an empty one. Close it whatever the result. */
enum ebb_status ebb_backup_folder_create(const char *path, struct ebb_backup_folder **folder,
                                         struct ebb_error *error);

/* Unless it was finished, removes all that was made. */
void ebb_backup_folder_close(struct ebb_backup_folder **folder);

/* The database's draft, to be filled by its path or with ebb_backup_folder_append. */
const char *ebb_backup_folder_draft(const struct ebb_backup_folder *folder, int *descriptor);
enum ebb_status ebb_backup_folder_append(struct ebb_backup_folder *folder, struct ebb_text bytes,
                                         struct ebb_error *error);

enum ebb_status ebb_backup_folder_finish(struct ebb_backup_folder *folder,
                                         const struct ebb_backup_label *label,
                                         struct ebb_error *error);

/* Before a node takes its identity. Started under a `name` (which may be NULL) other than its
 * original's, a backup gives up what would let it pass for that node: its key and its sessions at
 * brokers. It does nothing to any other folder, or a second time. */
enum ebb_status ebb_backup_adopt(const char *path, const char *name, struct ebb_db *db,
                                 struct ebb_error *error);

#endif
