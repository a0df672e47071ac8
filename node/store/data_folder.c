#include "node/store/data_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "eventmgr/bookmarks.h"
#include "node/store/aftermath.h"
#include "node/store/damage.h"
#include "node/store/schemas.h"

struct ebb_data_folder {
    int lock; /* The folder itself. The kernel lets go of it however the process ends. */
    struct ebb_buffer database;
    struct ebb_db *db;
};

/* A new folder's name is in its parent, which must be synced before anything inside counts. One
 * that exists may be from a start that was cut short, but its parent need not be open to us. */
static bool make_synced(char *path, unsigned mode)
{
    bool is_new = mkdir(path, mode) == 0;
    if (!is_new && errno != EEXIST)
        return false;
    char *copy = ebb_strdup(path);
    int parent = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    bool synced = parent >= 0 && fsync(parent) == 0;
    if (parent >= 0)
        close(parent);
    return synced || !is_new;
}

enum ebb_status ebb_make_folders(const char *path, unsigned mode, struct ebb_error *error)
{
    char *prefix = ebb_strdup(path);
    for (size_t end = strlen(prefix); end > 1 && prefix[end - 1] == '/'; end--)
        prefix[end - 1] = '\0';
    bool made = true;
    for (char *slash = prefix; made && (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        made = make_synced(prefix, 0750);
    }
    enum ebb_status status =
        made && make_synced(prefix, mode)
            ? EBB_OK
            : ebb_fail(error, EBB_IO, "cannot create the folder %s: %s", path, strerror(errno));
    free(prefix);
    return status;
}

void ebb_data_file_path(struct ebb_buffer *out, const char *folder, const char *name)
{
    /* Debian's SQLite would read a path that starts with "file:" as a URI. */
    ebb_buffer_printf(out, "%s%s/%s", folder[0] == '/' ? "" : "./", folder, name);
}

static enum ebb_status open_folder(struct ebb_data_folder *folder, const char *path,
                                   struct ebb_error *error)
{
    EBB_TRY(ebb_make_folders(path, 0750, error));
    folder->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0 || flock(folder->lock, LOCK_EX | LOCK_NB) != 0)
        return ebb_fail(error, EBB_CONFLICT, "cannot use the data folder %s: %s", path,
                        errno == EWOULDBLOCK
                            ? "it is already in use, locked by another running node"
                            : strerror(errno));
    if (faccessat(folder->lock, EBB_DATABASE_DRAFT, F_OK, 0) == 0)
        return ebb_fail(error, EBB_INVALID, "%s is a backup that was never finished; use another",
                        path);
    ebb_data_file_path(&folder->database, path, EBB_DATABASE);
    EBB_TRY(ebb_damage_open(folder->lock, folder->database.bytes, &folder->db, error));
    if (ebb_schemas_migrate(folder->db, error) != EBB_OK)
        return ebb_wrap(error, "%s", folder->database.bytes);
    EBB_TRY(ebb_aftermath_settle(folder->db, error));
    EBB_TRY(ebb_bookmarks_apply(folder->db, error));
    /* SQLite syncs the name of a new write-ahead log too, but ignores a failure of that. */
    if (fsync(folder->lock) != 0)
        return ebb_fail(error, EBB_IO, "cannot sync the data folder %s: %s", path, strerror(errno));
    return EBB_OK;
}

enum ebb_status ebb_data_folder_open(const char *path, struct ebb_data_folder **folder,
                                     struct ebb_error *error)
{
    *folder = ebb_alloc(sizeof **folder);
    (*folder)->lock = -1;
    enum ebb_status status = open_folder(*folder, path, error);
    if (status != EBB_OK)
        ebb_data_folder_close(folder);
    return status;
}

void ebb_data_folder_close(struct ebb_data_folder **folder)
{
    if (*folder == NULL)
        return;
    ebb_db_close(&(*folder)->db);
    if ((*folder)->lock >= 0)
        close((*folder)->lock);
    ebb_buffer_free(&(*folder)->database);
    free(*folder);
    *folder = NULL;
}

const char *ebb_data_folder_database(const struct ebb_data_folder *folder)
{
    return folder->database.bytes;
}

struct ebb_db *ebb_data_folder_writer(const struct ebb_data_folder *folder)
{
    return folder->db;
}
